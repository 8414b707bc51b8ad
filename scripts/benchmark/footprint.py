"""Size, memory and wake-ups, read from Linux's /proc."""

import json
import re
import select
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .contestants import Arena, Contestant
from .report import Finding
from .stopwatch import ask, check, launch

# Long enough for the threads that served the last question to have retired.
SETTLE_SECONDS, WATCH_SECONDS = 15, 60
STREAMS = 1000
INPUT_BYTES = 64 << 20


def counter(status: Path, name: str) -> int:
    return sum(int(value) for value in re.findall(rf"^\w*{name}:\s*(\d+)", status.read_text(), re.MULTILINE))


def megabytes(pid: int, name: str) -> float:
    return counter(Path(f"/proc/{pid}/status"), name) * 1024 / 1e6


def switches(pid: int) -> int:
    return sum(counter(status, "ctxt_switches") for status in Path(f"/proc/{pid}/task").glob("*/status"))


def daemon(ash: Contestant) -> int:
    return int(json.loads(ash.run("daemon", "status", "--json"))["pid"])


def client(arena: Arena) -> Iterator[Finding]:
    sizes = {name: (arena.binaries / name).stat().st_size / 1e6 for name in ["ash", "ashd"]}
    yield Finding("client's file", f"ashd's is {sizes['ashd']:.1f} MB", sizes["ash"], 4, " MB")
    with arena.ash(arena.provider.plain) as ash:
        ask(ash, 20)
        # The first is held half-way until the second arrives, and can be looked at meanwhile.
        held = launch(ash, "say chunks=2000 together=2")
        time.sleep(1)
        peak = megabytes(held.pid, "VmHWM")
        for running in [launch(ash, "say chunks=2000 together=2"), held]:
            check("ash", running.finish(), 2000)
    yield Finding("client's memory", "peak resident, during an answer", peak, 8, " MB")


def pipe(arena: Arena) -> Iterator[Finding]:
    line = b"2026-01-02 03:04:05 INFO request served in 12 ms"
    # Each of these makes ash rewrite the text.
    untidy = b"\x1b[31mcaf\xe9\x1b[0m ghp_" + b"a1B2" * 9 + b"\r\n" + (line + b"\r\n") * 1000
    kinds = {"a plain log": line + b"\n", "one with CRLF, colours, secrets and bad bytes": untidy}
    for kind, piece in (kinds | {"one coloured line": b"\x1b[1m" + line + b"\x1b[0m "}).items():
        log = arena.folder / "piped"
        log.write_bytes((piece * (INPUT_BYTES // len(piece) + 1))[:INPUT_BYTES])
        with arena.ash(arena.provider.plain) as ash, subprocess.Popen(["cat", log], stdout=subprocess.PIPE) as cat:
            # It is held half-way, with its first words printed, until the second question arrives.
            held = launch(ash, "say chunks=2000 together=2", quiet=True, stdin=cat.stdout)
            select.select([held.output], [], [])
            peaks = {"client": megabytes(held.pid, "VmHWM"), "daemon": megabytes(daemon(ash), "VmHWM")}
            for running in [launch(ash, "say chunks=2000 together=2"), held]:
                check("ash", running.finish(), 2000)
        measured = ", ".join(f"the {name}'s peak {peak:.0f} MB" for name, peak in peaks.items())
        yield Finding(f"64 MiB of piped input: {kind}", measured, max(peaks.values()), 150, " MB")


def idle(arena: Arena) -> Iterator[Finding]:
    with arena.ash(arena.provider.distant) as ash:
        for _ in range(50):
            ask(ash, 20)
        pid = daemon(ash)
        in_use = megabytes(pid, "VmRSS")
        time.sleep(SETTLE_SECONDS)
        before = switches(pid)
        time.sleep(WATCH_SECONDS)
        woken, resident, private = switches(pid) - before, megabytes(pid, "VmRSS"), megabytes(pid, "RssAnon")
    measured = f"{private:.1f} MB is heap; {in_use:.1f} MB in all just after 50 questions over TLS"
    yield Finding("idle daemon's memory", measured, resident, 20, " MB")
    yield Finding("idle daemon's wake-ups", f"context switches in {WATCH_SECONDS} s", abs(woken), 0)


def crowd(arena: Arena) -> Iterator[Finding]:
    with arena.ash(arena.provider.plain) as ash:
        ask(ash, 20)
        began = time.perf_counter()
        for running in [launch(ash, f"say chunks=200 together={STREAMS}") for _ in range(STREAMS)]:
            check("ash", running.finish(), 200)
        seconds, pid = time.perf_counter() - began, daemon(ash)
        time.sleep(SETTLE_SECONDS)
        peak, after = megabytes(pid, "VmHWM"), megabytes(pid, "VmRSS")
    measured = f"none failed, {seconds:.1f} s in all; the daemon's peak, and {after:.0f} MB once idle"
    yield Finding("1,000 streams at once", measured, peak, 150, " MB")
