"""Where a question's time goes. Each row is what one step adds to the step before, all timed in the same rounds."""

import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from .contestants import Arena, Contestant
from .provider import text
from .report import Finding, added_by_each
from .stopwatch import ask, interleave, launch

USAGE_ERROR = 2
Steps = dict[str, Callable[[], float]]


def timed(contestant: Contestant, question: str, status: int) -> float:
    began = time.perf_counter()
    launch(contestant, question, quiet=True).finish(status)
    return time.perf_counter() - began


def receive(connection: socket.socket, chunks: int) -> float:
    """The provider's own time: its reply on an open connection, read and not parsed."""
    body, room = b"chunks=%d" % chunks, memoryview(bytearray(len(text(chunks))))
    began = time.perf_counter()
    connection.sendall(b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
    while room:
        if not (count := connection.recv_into(room)):
            raise SystemExit("bench: the provider hung up")
        room = room[count:]
    return time.perf_counter() - began


def breakdown(arena: Arena) -> Iterator[Finding]:
    endpoint, address = arena.provider.plain, urlsplit(arena.provider.plain)
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as memory,
        arena.ash(endpoint) as ash,
        arena.ash(endpoint) as diskless,
        socket.create_connection((address.hostname, address.port or 80)) as connection,
    ):
        diskless.env["ASH_HOME"] = f"{memory}/ash"
        aichat = arena.aichat(endpoint)
        # The daemon turns its question away as soon as it has read the settings.
        misconfigured = replace(ash, env=ash.env | {"AI_TIMEOUT": "never"})
        short: Steps = {
            "starting and reaping any process": partial(timed, arena.nothing(), "", 0),
            "loading the client, which finds no question": partial(timed, ash, "", USAGE_ERROR),
            "reaching the daemon, which reads the settings": partial(timed, misconfigured, "say", USAGE_ERROR),
            "asking, relaying and storing, on tmpfs": partial(ask, diskless, 20),
            "waiting for the disk": partial(ask, ash, 20),
        }
        long: Steps = {
            "a short answer": partial(ask, ash, 20),
            "20,000 events, sent as one HTTP chunk": partial(ask, ash, 20_000, wish="joined"),
            "an HTTP chunk for each": partial(ask, ash, 20_000),
        }
        for chunks, steps, rounds in [(20, short, 500), (20_000, long, 30)]:
            others = {"provider": partial(receive, connection, chunks), "aichat": partial(ask, aichat, chunks)}
            medians = interleave(steps | others, rounds)
            yield from added_by_each(f"{chunks:,} chunks", list(steps), medians, "aichat")
            beside = f"aichat takes {medians['aichat']:.2f} ms"
            yield Finding(f"{chunks:,} chunks: the provider's own share", beside, medians["provider"], None, " ms")
