#!/usr/bin/env python3
"""Prints the figures in docs/internals/routing.md, by sending lines through `ash route`. No line is ever run."""

import argparse
import gzip
import importlib
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from random import Random

ROOT = Path(__file__).resolve().parents[2]
LINES = ROOT / "tests/shell/lines"

PHRASES = 2000
"""Of each list, length and style."""
LENGTHS = (3, 4, 5, 6, 7, 8)
WORD_LISTS = {
    "EFF long": "xkcdpass/static/eff-long",
    "EFF short 1": "xkcdpass/static/eff-short",
    "EFF short 2, held-out": "xkcdpass/static/eff-special",
    "Diceware": "diceware/wordlists/wordlist_en_orig.asc",
    "SecureDrop, held-out": "diceware/wordlists/wordlist_en_securedrop.asc",
    "BIP 39": "mnemonic/wordlist/english.txt",
    "12Dicts": "xkcdpass/static/legacy",
}
FOREIGN_WORD_LISTS = {
    "German": "xkcdpass/static/ger-long",
    "Spanish": "xkcdpass/static/spa-mich",
    "French": "xkcdpass/static/fr-freelang",
    "Italian": "xkcdpass/static/ita-wiki",
    "Finnish, held-out": "xkcdpass/static/fin-kotus",
}

Style = Callable[[list[str], Random], str]


def lower_case(words: list[str], _: Random) -> str:
    return " ".join(words)


def capitalised(words: list[str], _: Random) -> str:
    return " ".join(word.capitalize() for word in words)


def first_capitalised(words: list[str], _: Random) -> str:
    return " ".join(words).capitalize()


def with_a_digit(words: list[str], random: Random) -> str:
    chosen = random.randrange(len(words))
    return " ".join(f"{word}{random.randrange(10)}" if at == chosen else word for at, word in enumerate(words))


def with_hyphens(words: list[str], _: Random) -> str:
    return "-".join(words)


def with_dots(words: list[str], _: Random) -> str:
    return ".".join(words)


def with_digits_between(words: list[str], random: Random) -> str:
    return words[0] + "".join(f"{random.randrange(10)}{word}" for word in words[1:])


STYLES: dict[str, Style] = {
    "correct horse battery staple": lower_case,
    "Correct Horse Battery Staple": capitalised,
    "Correct horse battery staple": first_capitalised,
    "correct horse7 battery staple": with_a_digit,
    "correct-horse-battery-staple": with_hyphens,
    "correct.horse.battery.staple": with_dots,
    "correct4horse0battery9staple": with_digits_between,
}


def count_asked(ash: Path, lines: list[bytes], *flags: str) -> int:
    verdicts = subprocess.run([ash, "route", *flags], input=b"\n".join(lines), stdout=subprocess.PIPE, check=True)
    return verdicts.stdout.split().count(b"ask")


def row(ash: Path, title: str, file: Path, *flags: str, every: int = 1) -> None:
    lines = file.read_bytes().splitlines()[every - 1 :: every]
    asked = count_asked(ash, lines, *flags)
    print(f"| {title} | {asked:,} of {len(lines):,} | {asked / max(len(lines), 1):.1%} |")


def read_word_list(file: Path) -> list[str]:
    """A list may be signed, and may give each word's throws of the dice before it."""
    text = file.read_text("utf-8")
    if text.startswith("-----BEGIN PGP"):
        text = re.split(r"\n\s*\n", text, maxsplit=1)[1].partition("-----BEGIN PGP SIGNATURE")[0]
    return [line.split()[-1].lower() for line in text.splitlines() if line.strip()]


def commonest_words(folder: Path) -> list[str]:
    sys.path.append(str(folder))
    msgpack = importlib.import_module("msgpack")
    _, *buckets = msgpack.unpackb(gzip.decompress((folder / "wordfreq/data/small_en.msgpack.gz").read_bytes()))
    return [word for bucket in buckets for word in bucket if re.fullmatch("[a-z]+", word)]


def phrase_cell(ash: Path, words: list[str], length: int, style: Style) -> str:
    """The share that is asked ordinarily, then after an answer."""
    random = Random(length)
    lines = [style(random.choices(words, k=length), random).encode() for _ in range(PHRASES)]
    ordinarily = count_asked(ash, lines, "--first=missing")
    after_answer = count_asked(ash, lines, "--first=missing", "--after-answer")
    return f"{100 * ordinarily / PHRASES:.1f} / {100 * after_answer / PHRASES:.1f}"


def print_passphrases(ash: Path, folder: Path) -> None:
    lists = {title: read_word_list(folder / file) for title, file in WORD_LISTS.items()}
    commonest = commonest_words(folder)
    lists["The 2,048 commonest words"] = commonest[:2048]
    lists["The 1,000 commonest words"] = commonest[:1000]
    lists |= {title: read_word_list(folder / file) for title, file in FOREIGN_WORD_LISTS.items()}

    print("\n| Word list |", " | ".join(f"{length} words" for length in LENGTHS), "|")
    print("|---" * (1 + len(LENGTHS)) + "|")
    for title, words in lists.items():
        print(f"| {title} |", " | ".join(phrase_cell(ash, words, length, lower_case) for length in LENGTHS), "|")

    titles = ("EFF long", "BIP 39", "The 2,048 commonest words", "German")
    print("\n| Four words, written as |", " | ".join(titles), "|")
    print("|---" * (1 + len(titles)) + "|")
    for example, style in STYLES.items():
        print(f"| `{example}` |", " | ".join(phrase_cell(ash, lists[title], 4, style) for title in titles), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ash", type=Path, default=ROOT / "target/debug/ash", help="default: the debug build")
    parser.add_argument("--nl2bash", type=Path, nargs=2, metavar=("all.cm", "all.nl"), help="the corpus's two files")
    parser.add_argument("--every", type=int, default=10, metavar="N", help="take every Nth line of them (default: 10)")
    parser.add_argument("--word-lists", type=Path, metavar="FOLDER", help="where word-lists.txt was installed")
    arguments = parser.parse_args()
    ash, every = arguments.ash.absolute(), arguments.every

    print("| Lines | Asked | Share |\n|---|---|---|")
    for kind, title in (("requests", "Short requests"), ("commands", "Missing programs and typos")):
        for part in ("held-out", "tuning"):
            row(ash, f"{title}, {part}", LINES / f"{part}-{kind}.txt", "--first=missing")
    missing = LINES / "held-out-commands.txt"
    row(ash, "Missing programs and typos, held-out, after an answer", missing, "--first=missing", "--after-answer")
    for part in ("held-out", "tuning"):
        row(ash, f"Requests of four words or more, {part}", LINES / f"{part}-sentences.txt", "--first=missing")
    row(ash, "Replies after an answer, tuning", LINES / "tuning-replies.txt", "--first=missing", "--after-answer")
    if arguments.nl2bash:
        commands, requests = arguments.nl2bash
        row(ash, "NL2Bash requests", requests, every=every)
        row(ash, "NL2Bash commands", commands, every=every)
        row(ash, "NL2Bash commands, as if nothing were installed", commands, "--first=missing", every=every)
    if arguments.word_lists:
        print_passphrases(ash, arguments.word_lists)
    size = sum(file.stat().st_size for file in (ROOT / "client/src/route/model").iterdir())
    print(f"\nThe model takes {size:,} bytes.")


if __name__ == "__main__":
    main()
