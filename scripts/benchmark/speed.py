"""How long a question takes, as a ratio to something timed in the same rounds."""

import functools
import time
from collections.abc import Callable, Iterator

from .contestants import Arena, Contestant
from .provider import UNCLOSED
from .reconnect import PAUSE
from .report import Finding, milliseconds
from .stopwatch import ask, ask_in_plain_words, interleave
from .terminal import Terminal


def race(arena: Arena, endpoint: str, chunks: int, rounds: int) -> tuple[str, float]:
    peers = arena.peers(endpoint)
    with arena.ash(endpoint) as ash:
        trials = {entry.name: functools.partial(ask, entry, chunks) for entry in [ash, *peers]}
        nothing = arena.nothing()
        medians = interleave({**trials, nothing.name: lambda: ask(nothing, 0)}, rounds)
    return milliseconds(medians), medians["ash"] / min(medians[peer.name] for peer in peers)


def short(arena: Arena) -> Iterator[Finding]:
    yield Finding("20 chunks on loopback", *race(arena, arena.provider.plain, 20, 300), 0.33, " of the fastest")


def rested(arena: Arena) -> Iterator[Finding]:
    """As people really ask: after a pause, in which the daemon has given back its memory."""

    def after_a_pause(trial: Callable[[], float]) -> float:
        time.sleep(PAUSE)
        return trial()

    aichat = arena.aichat(arena.provider.plain)
    with arena.ash(arena.provider.plain) as ash:
        trials = {
            "ash": lambda: after_a_pause(lambda: ask(ash, 20)),
            "in plain words": lambda: after_a_pause(lambda: ask_in_plain_words(ash)),
            "aichat": lambda: after_a_pause(lambda: ask(aichat, 20)),
        }
        medians = interleave(trials, 7)
    yield Finding("the same after a pause", milliseconds(medians), medians["ash"] / medians["aichat"], 1, " of aichat")


def distant(arena: Arena) -> Iterator[Finding]:
    yield Finding(
        "the same over TLS, 40 ms away", *race(arena, arena.provider.distant, 20, 30), 0.35, " of the fastest"
    )


def long(arena: Arena) -> Iterator[Finding]:
    yield Finding("20,000 chunks into a pipe", *race(arena, arena.provider.plain, 20_000, 20), 0.05, " of the fastest")


def markdown(arena: Arena) -> Iterator[Finding]:
    def show(ash: Contestant, kind: str) -> float:
        began = time.perf_counter()
        with Terminal(ash, f"say chunks=1000 unclosed={kind}") as terminal:
            shown = terminal.read_all()
        if shown.count(b"q") != UNCLOSED[kind].count("q") * 1000:
            raise SystemExit(f"bench: ash did not show all of the answer: {shown[-200:]!r}")
        return (time.perf_counter() - began) * 1000 / len(UNCLOSED[kind])

    with arena.ash(arena.provider.plain) as ash:
        medians = interleave({kind: functools.partial(show, ash, kind) for kind in UNCLOSED}, 7)
    yield Finding("a MB of unclosed Markdown, on a terminal", milliseconds(medians), max(medians.values()), 400, " ms")


def cold(arena: Arena) -> Iterator[Finding]:
    aichat = arena.aichat(arena.provider.plain)

    def stopped(ash: Contestant) -> Contestant:
        ash.run("daemon", "stop")
        return ash

    def install_and_ask() -> float:
        with arena.ash(arena.provider.plain) as new:
            return ask(new, 20)

    with arena.ash(arena.provider.plain) as ash:
        trials = {
            "ash": lambda: ask(stopped(ash), 20),
            "in plain words": lambda: ask_in_plain_words(stopped(ash)),
            "with no ASH_HOME yet": install_and_ask,
            "aichat": lambda: ask(aichat, 20),
        }
        medians = interleave(trials, 40)
    yield Finding("daemon not running", milliseconds(medians), medians["ash"] / medians["aichat"], 5, " times aichat")
