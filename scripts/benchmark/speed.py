"""How long a question takes, as a ratio to something timed in the same rounds."""

import functools
from collections.abc import Iterator
from pathlib import Path

from .contestants import Arena, Contestant
from .report import Finding, milliseconds
from .stopwatch import ask, interleave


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
