"""Writes the tables that the trainer reads: python3 -m routing.corpus SOURCES CORPUS."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from . import lexicon, sources
from .commands import Commands
from .english import English
from .passphrases import Passphrases, Sentences
from .programs import Programs
from .requests import Requests
from .text import RUSSIAN_LAYOUT, is_latin, typo, unaccented
from .words import Urn, Words

LINES = 400_000
PASSPHRASES = 300_000
SPELLINGS = 300_000
"""Of each label."""


def main(source_folder: Path, folder: Path) -> None:
    data = sources.read(source_folder)
    programs = Programs(data)
    english = English(data, programs)
    words = Words(data, english, programs, Random(1))
    requests = Requests(data, english, words)
    commands = Commands(data, english, programs, words, requests)

    folder.mkdir(exist_ok=True)
    (folder / "programs.txt").write_text(programs.table(), "utf-8")
    write(folder / "lexicon.tsv", ((entry, key) for key, entry in lexicon.build(data, english, programs).items()))
    write(folder / "spellings.tsv", spellings(data, requests, words))
    write(folder / "lines.tsv", (row for _ in range(LINES) for row in ((1, requests()), (0, commands()))))
    write(folder / "passphrases.tsv", passphrases(data, english, requests, words))


def spellings(data: sources.Sources, requests: Requests, words: Words) -> Iterator[tuple[int, str]]:
    """Words of a language, which are 1, and names and typos, which are 0."""
    random = words.random
    # A table's rarest words are mostly names.
    tables = {name: [word for word in table if len(word) > 2][:15_000] for name, table in data.frequencies.items()}
    language = Urn(random, {name: 1 if is_latin(table[0]) else 0.25 for name, table in tables.items()})
    for _ in range(SPELLINGS):
        word = random.choice(tables[language()])
        if words.chance(0.3):
            opener = random.choice(requests.translations[requests.language()])[0].lower()
            word = opener if opener.isalpha() else word
        yield 1, unaccented(word) if words.chance(0.3) else word
        name = words.invented() if words.chance(0.5) else words.program()
        name = typo(name, random) if words.chance(0.3) else name
        yield 0, name.translate(RUSSIAN_LAYOUT) if words.chance(0.04) else name


def passphrases(data: sources.Sources, english: English, requests: Requests, words: Words) -> Iterator[tuple[int, str]]:
    """Passphrases, which are 1, and requests, which are 0."""
    words.random.seed(2)
    passphrase = Passphrases(data, english, words)
    sentence = Sentences(english, words, requests)
    for _ in range(PASSPHRASES):
        yield 1, passphrase()
        yield 0, sentence()


def write(file: Path, rows: Iterable[tuple[int, str]]) -> None:
    file.write_text("".join(f"{number}\t{' '.join(text.split())}\n" for number, text in rows), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
