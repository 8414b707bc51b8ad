"""Where a question's time goes. Each row is what one step adds to the step before, all timed in the same rounds."""

import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from urllib.parse import urlsplit

from .contestants import Arena, Contestant
from .provider import text
from .report import Finding
from .stopwatch import ask, interleave, launch


def command(contestant: Contestant, *arguments: str) -> float:
    began = time.perf_counter()
    launch(contestant, *arguments).finish()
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
        ash.run("daemon", "start")
        aichat, nothing = arena.aichat(endpoint), arena.nothing()
        for chunks, rounds in [(20, 500), (20_000, 20)]:
            steps: dict[str, Callable[[], float]] = {
                "starting and reaping any process": partial(command, nothing),
                "loading the client": partial(command, ash, "--version"),
                "one call to the daemon": partial(command, ash, "daemon", "status"),
                "settings, the provider, relaying and storing": partial(ask, diskless, chunks),
                "waiting for the disk": partial(ask, ash, chunks),
            }
            others = {"provider": partial(receive, connection, chunks), "aichat": partial(ask, aichat, chunks)}
            medians = interleave(steps | others, rounds)
            for (_, before), (step, reached) in pairwise([("", 0.0), *((step, medians[step]) for step in steps)]):
                measured = f"{reached:.2f} ms so far, {reached / medians['aichat']:.2f} of aichat"
                yield Finding(f"{chunks:,} chunks: {step}", measured, reached - before, None, " ms more")
            yield Finding(
                f"{chunks:,} chunks: the provider alone", "its reply, unparsed", medians["provider"], None, " ms"
            )
