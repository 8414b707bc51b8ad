"""Times whole processes, from spawn to exit, and checks what each printed."""

import os
import random
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO

from .contestants import Contestant
from .provider import PLAIN_WORDS, words

WARM_UP_ROUNDS = 2
# A contestant sits out the remaining rounds once it has used this many seconds, and been timed this often.
ALLOWANCE, FEWEST_SAMPLES = 8.0, 7


@dataclass(frozen=True)
class Running:
    name: str
    pid: int
    output: int

    def finish(self, expected: int = 0) -> bytes:
        with open(self.output, "rb") as pipe:  # noqa: PTH123 (a descriptor, not a path)
            printed = pipe.read()
        if (status := os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])) != expected:
            raise SystemExit(f"bench: {self.name} exited with {status}")
        return printed


def launch(contestant: Contestant, question: str, quiet: bool = False, stdin: IO[bytes] | None = None) -> Running:
    reading, writing = os.pipe()
    plumbing = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_DUP2, writing, 1)]
    if stdin is not None:
        plumbing[0] = (os.POSIX_SPAWN_DUP2, stdin.fileno(), 0)
    if quiet:
        plumbing.append((os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0))
    pid = os.posix_spawn(contestant.program, [str(contestant.program), question], contestant.env, file_actions=plumbing)
    os.close(writing)
    return Running(contestant.name, pid, reading)


def check(name: str, printed: bytes, chunks: int) -> None:
    if printed.decode().strip() != "".join(words(chunks)).strip():
        raise SystemExit(f"bench: {name} printed {len(printed)} bytes that are not the answer: {printed[:200]!r}")


def ask(contestant: Contestant, chunks: int, call: str = "", wish: str = "") -> float:
    """Seconds for one right answer."""
    question = f"say chunks={chunks}" + (call and f" call={call}") + (wish and f" {wish}")
    return time_answer(contestant, question, chunks, quiet=bool(call))


def ask_in_plain_words(contestant: Contestant) -> float:
    """ash searches the whole project for secrets only if the question could hold one."""
    return time_answer(contestant, PLAIN_WORDS, 20)


def time_answer(contestant: Contestant, question: str, chunks: int, quiet: bool = False) -> float:
    began = time.perf_counter()
    printed = launch(contestant, question, quiet).finish()
    seconds = time.perf_counter() - began
    check(contestant.name, printed, chunks)
    return seconds


def interleave(trials: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Median milliseconds. Each round runs every trial in a new order, so that drift favours none."""
    shuffler = random.Random(1)
    samples: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(WARM_UP_ROUNDS):
        for trial in trials.values():
            trial()
    for _ in range(rounds):
        for name in shuffler.sample(list(trials), len(trials)):
            if len(samples[name]) < FEWEST_SAMPLES or sum(samples[name]) < ALLOWANCE:
                samples[name].append(trials[name]())
    return {name: statistics.median(seconds) * 1000 for name, seconds in samples.items()}
