"""How long a question takes, as a ratio to something timed in the same rounds."""

import contextlib
import functools
import json
import random
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from .contestants import Arena, Contestant
from .report import Finding, milliseconds
from .stopwatch import ask, interleave

STORED = 100_000


def race(arena: Arena, endpoint: str, chunks: int, rounds: int) -> tuple[str, float]:
    peers = arena.peers(endpoint)
    with arena.ash(endpoint) as ash:
        trials = {entry.name: functools.partial(ask, entry, chunks) for entry in [ash, *peers]}
        nothing = Contestant("an empty process", Path("/bin/true"), ash.env)
        medians = interleave({**trials, nothing.name: lambda: ask(nothing, 0)}, rounds)
    return milliseconds(medians), medians["ash"] / min(medians[peer.name] for peer in peers)


def short(arena: Arena) -> Iterator[Finding]:
    yield Finding("20 chunks on loopback", *race(arena, arena.provider.plain, 20, 300), 0.5, " of the fastest")


def distant(arena: Arena) -> Iterator[Finding]:
    yield Finding("the same over TLS, 40 ms away", *race(arena, arena.provider.distant, 20, 30), 0.4, " of the fastest")


def long(arena: Arena) -> Iterator[Finding]:
    yield Finding("20,000 chunks into a pipe", *race(arena, arena.provider.plain, 20_000, 20), 0.15, " of the fastest")


def cold(arena: Arena) -> Iterator[Finding]:
    aichat = arena.aichat(arena.provider.plain)

    def start_and_ask(ash: Contestant) -> float:
        ash.run("daemon", "stop")
        return ask(ash, 20)

    def install_and_ask() -> float:
        with arena.ash(arena.provider.plain) as new:
            return ask(new, 20)

    with arena.ash(arena.provider.plain) as ash:
        trials = {"ash": lambda: start_and_ask(ash), "with no ASH_HOME yet": install_and_ask}
        medians = interleave({**trials, "aichat": lambda: ask(aichat, 20)}, 40)
    yield Finding("daemon not running", milliseconds(medians), medians["ash"] / medians["aichat"], 5, " times aichat")


def history(arena: Arena) -> Iterator[Finding]:
    with arena.ash(arena.provider.plain) as empty, arena.ash(arena.provider.plain) as full:
        ask(full, 200)
        full.run("daemon", "stop")
        multiply_conversation(Path(full.env["HOME"], ".ash/ash.db"))
        if (listed := len(json.loads(full.run("history", "list", "--json", "--limit", "0")))) != STORED + 1:
            raise SystemExit(f"bench: ash lists {listed} conversations")
        medians = interleave({"with them": lambda: ask(full, 20), "with none": lambda: ask(empty, 20)}, 300)
    ratio = medians["with them"] / medians["with none"]
    yield Finding("100,000 stored conversations", milliseconds(medians), ratio, 1.2, " times")


def multiply_conversation(database: Path) -> None:
    """Copies the one conversation that ash has stored, under ids as scattered as its own."""
    letters = random.Random(1)
    ids = [("".join(letters.choices("abcdefghjkmnpqrstuvwxyz23456789", k=10)),) for _ in range(STORED)]
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        steps = db.execute("SELECT time, kind, text, body FROM steps ORDER BY id").fetchall()
        db.executemany(
            "INSERT INTO conversations SELECT ?, name, title, created, updated, tainted, turn_count"
            " FROM conversations LIMIT 1",
            ids,
        )
        for number, (conversation,) in enumerate(ids, start=1):
            turn = number * len(steps) + 1
            db.executemany("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?)", ((conversation, turn, *s) for s in steps))
