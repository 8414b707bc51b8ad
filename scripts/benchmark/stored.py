"""What a long history costs: converting it from format 6, asking beside it, searching it and removing from it."""

import contextlib
import json
import random
import shutil
import sqlite3
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .contestants import Arena, Contestant
from .provider import words
from .report import Finding, milliseconds
from .stopwatch import ask, interleave

FORMAT_6 = Path(__file__).resolve().parents[2] / "tests/fixtures/releases/format-6/ash.db"
STORED = 100_000
LONG_TURNS = 2_000


def history(arena: Arena) -> Iterator[Finding]:
    with arena.ash(arena.provider.plain) as empty, arena.ash(arena.provider.plain) as full:
        database = Path(full.env["HOME"], ".ash/ash.db")
        write_format_6(database)
        size = f"{database.stat().st_size / 1e6:.0f} MB"
        yield Finding("converting 100,000 stored conversations", size, seconds(full, "daemon", "start"), 10, " s")
        if (listed := len(json.loads(full.run("history", "list", "--json", "--limit", "0")))) <= STORED:
            raise SystemExit(f"bench: ash lists {listed} conversations")

        medians = interleave({"with them": lambda: ask(full, 20), "with none": lambda: ask(empty, 20)}, 300)
        ratio = medians["with them"] / medians["with none"]
        yield Finding("a question beside them", milliseconds(medians), ratio, 1.2, " times")

        searches = {"a common word": "say", "an absent word": "pelican"}
        medians = interleave(
            {name: partial(seconds, full, "history", "search", "--json", word) for name, word in searches.items()}, 7
        )
        yield Finding("searching them", milliseconds(medians), max(medians.values()) / 1000, 2, " s")
        yield Finding("removing a conversation", "2,000 turns", seconds(full, "history", "rm", "long"), 1, " s")


def seconds(ash: Contestant, *arguments: str) -> float:
    began = time.perf_counter()
    ash.run(*arguments)
    return time.perf_counter() - began


def write_format_6(database: Path) -> None:
    """Adds to the fixture: conversations of one turn, under ids as scattered as ash's own, and one called `long`."""
    database.parent.mkdir(mode=0o700)
    shutil.copyfile(FORMAT_6, database)
    database.chmod(0o600)
    letters = random.Random(1)
    ids = ["".join(letters.choices("abcdefghjkmnpqrstuvwxyz23456789", k=10)) for _ in range(STORED)]
    said = json.dumps([{"role": "user", "text": "say this"}, {"role": "assistant", "text": "".join(words(200))}])
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        db.executemany(
            "INSERT INTO conversations VALUES (?, NULL, 'say this', 0, 0, 0, '{}')", ([each] for each in [*ids, "long"])
        )
        db.executemany(
            "INSERT INTO turns VALUES (NULL, ?, 0, 'bench', 'stop', 10, 200, 0, ?)",
            ((each, said) for each in ids + ["long"] * LONG_TURNS),
        )
