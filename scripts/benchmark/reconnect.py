"""Questions that come after the provider has closed the last one's connection."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

from .contestants import Arena, Contestant
from .provider import words
from .report import Finding, milliseconds
from .stopwatch import ask, check
from .terminal import Terminal

ROUNDS = 7
QUESTION = "say chunks=20"
# For 5 s ash takes a connection that it has used to be open still. Then the daemon rests.
PAUSE = 6.0
# For which a pipe stays open, or a question is being typed.
FILLING = 0.5


def asked(contestant: Contestant, wish: str) -> float:
    return ask(contestant, 20, wish=wish)


def piped(contestant: Contestant, wish: str) -> float:
    """From the end of its input."""
    command = [str(contestant.program), f"{QUESTION} {wish}"]
    with subprocess.Popen(command, env=contestant.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        time.sleep(FILLING)
        began = time.perf_counter()
        printed, _ = process.communicate(b"a line of a log\n")
    seconds = time.perf_counter() - began
    check(contestant.name, printed if process.returncode == 0 else b"", 20)
    return seconds


def typed(ash: Contestant, wish: str) -> float:
    """From Enter to the answer's last word."""
    with Terminal(ash, "chat") as chat:
        chat.read_until("\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}")
        os.write(chat.master, f"{QUESTION} {wish}".encode())
        time.sleep(FILLING)
        began = time.perf_counter()
        os.write(chat.master, b"\r")
        chat.read_until(words(20)[-1].strip())
        seconds = time.perf_counter() - began
        chat.read_until("\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}")
        os.write(chat.master, b"/exit\r")
    return seconds


def reconnect(arena: Arena) -> Iterator[Finding]:
    aichat = arena.aichat(arena.provider.distant)
    with contextlib.ExitStack() as daemons:
        # A daemon for each, so that they share one pause.
        ways: list[tuple[Callable[[Contestant, str], float], Contestant]] = [
            (way, daemons.enter_context(arena.ash(arena.provider.distant))) for way in [asked, piped, typed]
        ]
        for _, ash in ways:
            asked(ash, "hang-up")
        ways += [(asked, aichat), (piped, aichat)]
        samples: dict[tuple[str, str], list[float]] = {}
        for _ in range(ROUNDS):
            time.sleep(PAUSE)
            for way, contestant in ways:
                wish = "hang-up" if contestant is aichat else "hang-up resumed"
                samples.setdefault((way.__name__, contestant.name), []).append(way(contestant, wish))
    median = {key: statistics.median(seconds) * 1000 for key, seconds in samples.items()}
    for work, own, peers, most in [
        ("a question, with the TLS session resumed", "asked", "asked", 1.1),
        ("from the end of a slow pipe", "piped", "piped", 0.4),
        ("from Enter in ash chat, beside aichat's whole question", "typed", "asked", 0.4),
    ]:
        pair = {"ash": median[own, "ash"], "aichat": median[peers, "aichat"]}
        yield Finding(
            f"connection closed: {work}", milliseconds(pair), pair["ash"] / pair["aichat"], most, " of aichat"
        )
