"""Reads the public data from the folder where scripts/route-model installed it."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgpack  # type: ignore[import-not-found, import-untyped, unused-ignore]

CATALOGUES = ("cms", "django", "horizon", "openstack_dashboard", "wagtail")
PO_ENTRY = re.compile(r'^msgid ((?:".*"\n)+)msgstr ((?:".*"\n)+)', re.MULTILINE)


@dataclass
class Spec:
    """A program or a subcommand, as Fig describes it for completion."""

    names: list[str]
    descriptions: list[str]
    flags: list[str]
    operands: list[str]
    subcommands: list["Spec"]

    def walk(self) -> Iterator["Spec"]:
        yield self
        for subcommand in self.subcommands:
            yield from subcommand.walk()


@dataclass
class Sources:
    specs: dict[str, Spec]
    examples: dict[str, list[str]]
    """Command lines, by program."""
    frequencies: dict[str, dict[str, float]]
    """By language, each word's Zipf frequency (3 is once in a million words), commonest first."""
    messages: dict[str, list[str]]
    """The texts of user interfaces, by language."""
    chat: dict[str, list[str]]
    """Small talk, by language."""


def read(folder: Path) -> Sources:
    specs = {name: spec(fields) for name, fields in json.loads((folder / "fig.json").read_bytes()).items()}
    return Sources(specs, examples(folder), frequencies(folder), messages(folder), chat(folder))


def spec(fields: dict[str, Any]) -> Spec:
    return Spec(**{**fields, "subcommands": [spec(subcommand) for subcommand in fields["subcommands"]]})


def examples(folder: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for page in sorted([*folder.glob("eg/examples/*.md"), *folder.glob("linux-command/command/*.md")]):
        # Lines with Chinese before any comment are synopses.
        example = rf"^(?:    )?(?:\$ |\[root.*# )?({re.escape(page.stem)} +[!-\"$-~][ -\"$-~]*?)(?:\s+#.*)?$"
        found[page.stem] += re.findall(example, page.read_text("utf-8"), re.MULTILINE)
    return {name: lines for name, lines in found.items() if re.fullmatch(r"[\w-]*\w", name)}


def frequencies(folder: Path) -> dict[str, dict[str, float]]:
    tables = {}
    # The large English list replaces the small one, to show which rare words are inflected as verbs.
    for file in [*sorted(folder.glob("wordfreq/data/small_*")), folder / "wordfreq/data/large_en.msgpack.gz"]:
        # After a header, bucket n holds the words whose frequency is n centibels below 1.
        _, *buckets = msgpack.unpackb(gzip.decompress(file.read_bytes()))
        language = re.split("[_.]", file.name)[1]
        tables[language] = {
            word: 9 - n / 100
            for n, bucket in enumerate(buckets)
            for word in bucket
            if not re.search(r"[\x00-&(-`{-\x7f]", word) and word[0].isalpha()
        }
    return tables


def messages(folder: Path) -> dict[str, list[str]]:
    found = defaultdict(set)
    for file in (file for package in CATALOGUES for file in (folder / package).rglob("LC_MESSAGES/*.po")):
        language = re.split("[_@-]", file.parent.parent.name)[0]
        for entry in PO_ENTRY.findall(file.read_text("utf-8", errors="replace")):
            english, translated = (re.sub(r'^"|"\n"?|\\[n"]', "", text) for text in entry)
            found["en"].add(english)
            if translated != english:
                found[language].add(translated)
    return {language: sorted(found[language]) for language in sorted(found)}


def chat(folder: Path) -> dict[str, list[str]]:
    found = defaultdict(set)
    for file in folder.glob("chatterbot_corpus/data/*/*.yml"):
        found[file.parent.name].update(re.findall(r"^[- ] - ['\"]?(.*?)['\"]?$", file.read_text("utf-8"), re.MULTILINE))
    return {language: sorted(found[language]) for language in sorted(found)}
