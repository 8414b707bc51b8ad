"""A scripted Chat Completions server on loopback: plain, and over TLS behind a slow link.

The question says what it wants: `chunks=N` is the answer's length, `together=N` holds each answer half-way until
N are in progress, and `call=PROGRAM,ARGUMENT,...` first runs a command, which must print the needle.
`call=shell,WORD,...` runs it in the shell, and `calls=N` does so in N rounds. `unclosed=KIND` answers in Markdown that
is never closed. `hang-up` closes the connection after the answer, and `resumed` gets an answer only on a resumed TLS
session. `joined` sends all events in one HTTP chunk. `line=NAME` runs one of `LINES` in the shell. `PLAIN_WORDS` is
`chunks=20` in words that could not hold a secret.
"""

import contextlib
import functools
import json
import multiprocessing
import queue
import re
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

ROUND_TRIP = 0.040
NEEDLE = "what the command printed"
PLAIN_WORDS = "say twenty words"
LINES = {
    "search": "git status --short && git grep -l value_29999 && cat notes",
    "build": "cc -O2 -c *.c && cat notes",
    "unpack": "tar xf include.tar && cat notes",
    # ash never keeps a folder of this name.
    "unpack-and-drop": "mkdir __pycache__ && tar xf include.tar -C __pycache__ && cat notes",
    "rename": "mv old.bin new.bin && cat notes",
}
UNCLOSED = {kind: piece * 150 for kind, piece in [("none", "q q "), ("stars", "*q "), ("links", "[q]( ")]}
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


@dataclass(frozen=True)
class Provider:
    plain: str
    distant: str
    authority: Path


def words(chunks: int) -> list[str]:
    return [f"w{index} " for index in range(chunks)]


def streamed(deltas: Sequence[Mapping[str, object]], finish: str, joined: bool = False) -> bytes:
    """Unless joined, each event is an HTTP chunk of its own. It has the fields that OpenAI sends."""

    def event(choices: list[object], usage: object = None) -> str:
        fixed = {"id": "chatcmpl-0123456789abcdef", "object": "chat.completion.chunk", "created": 1, "model": "bench"}
        return json.dumps({**fixed, "choices": choices, "usage": usage}, separators=(",", ":"))

    def delta(fields: Mapping[str, object], finish: str | None = None) -> str:
        return event([{"index": 0, "delta": fields, "logprobs": None, "finish_reason": finish}])

    events = [
        delta({"role": "assistant", "content": ""}),
        *map(delta, deltas),
        delta({}, finish),
        event([], {"prompt_tokens": 9, "completion_tokens": len(deltas), "total_tokens": 9 + len(deltas)}),
        "[DONE]",
    ]
    frames = [f"data: {data}\n\n".encode() for data in events]
    frames = [b"".join(frames), b""] if joined else [*frames, b""]
    return HEAD + b"".join(b"%x\r\n%b\r\n" % (len(frame), frame) for frame in frames)


@functools.cache
def text(chunks: int, joined: bool = False) -> bytes:
    return streamed([{"content": word} for word in words(chunks)], "stop", joined)


def response(request: bytes, chunks: int) -> bytes:
    if unclosed := re.search(rb"unclosed=(\w+)", request):
        return streamed([{"content": UNCLOSED[unclosed[1].decode()]}] * chunks, "stop")
    if not (call := re.search(rb"\b(call|line)=([\w,-]+)", request)):
        return text(chunks, b"chunks=%d joined" % chunks in request)
    results = [message["content"] for message in json.loads(request)["messages"] if message["role"] == "tool"]
    if results and NEEDLE not in results[-1]:
        return streamed([{"content": results[-1]}], "stop")
    calls = re.search(rb"calls=(\d+)", request)
    if len(results) == (int(calls[1]) if calls else 1):
        return text(chunks)
    number = len(results) + 1
    wanted = call[2].decode()
    program, *arguments = ["shell", LINES[wanted]] if call[1] == b"line" else wanted.split(",")
    function = {"name": "run_unix_command", "arguments": json.dumps({"command": program, "args": arguments})}
    if program == "shell":
        # The comment keeps it from counting as a repeat.
        function = {"name": "run_shell", "arguments": json.dumps({"command": f"{' '.join(arguments)} # {number}"})}
    tool_call = {"index": 0, "id": str(number), "type": "function", "function": function}
    return streamed([{"tool_calls": [tool_call]}], "tool_calls")


def read_request(stream: BinaryIO) -> bytes | None:
    length = 0
    while (line := stream.readline()) != b"\r\n":
        if not line:
            return None
        name, _, value = line.partition(b":")
        if name.lower() == b"content-length":
            length = int(value)
    return stream.read(length)


def answer(connection: socket.socket, barriers: dict[int, threading.Barrier]) -> None:
    with connection, connection.makefile("rb") as stream:
        while (body := read_request(stream)) is not None:
            body = body.replace(PLAIN_WORDS.encode(), b"chunks=20", 1)
            if not (wish := re.search(rb"chunks=(\d+)(?: together=(\d+))?", body)):
                connection.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
                continue
            if b"hang-up resumed" in body and not (isinstance(connection, ssl.SSLSocket) and connection.session_reused):
                return
            reply = memoryview(response(body, int(wish[1])))
            if together := int(wish[2] or 0):
                half = len(reply) // 2
                connection.sendall(reply[:half])
                barriers.setdefault(together, threading.Barrier(together, timeout=120)).wait()
                reply = reply[half:]
            connection.sendall(reply)
            if b" hang-up" in body:
                return


def delay(source: socket.socket, sink: socket.socket, not_before: float) -> None:
    """Copies bytes, each arriving half a round trip after it was sent."""
    in_flight: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def deliver() -> None:
        for due, data in iter(in_flight.get, (0.0, b"")):
            time.sleep(max(0.0, due - time.monotonic()))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)

    in_background(deliver)
    try:
        while data := source.recv(1 << 16):
            in_flight.put((max(time.monotonic(), not_before) + ROUND_TRIP / 2, data))
    finally:
        in_flight.put((0.0, b""))


def answer_from_afar(connection: socket.socket, tls: ssl.SSLContext) -> None:
    near, far = socket.socketpair()
    # The kernel has accepted at once; a real TCP handshake would take one round trip.
    connected = time.monotonic() + ROUND_TRIP
    in_background(lambda: delay(connection, near, connected))
    in_background(lambda: delay(near, connection, connected))
    answer(tls.wrap_socket(far, server_side=True), {})


def in_background(work: Callable[[], None]) -> None:
    def run() -> None:
        # A client may hang up at any point. Its output is what gets checked.
        with contextlib.suppress(OSError):
            work()

    threading.Thread(target=run, daemon=True).start()


def accept(listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
    while True:
        connection, _ = listener.accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        in_background(functools.partial(handle, connection))


def serve(plain: socket.socket, distant: socket.socket, folder: Path) -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.pem", folder / "server.key")
    in_background(lambda: accept(distant, functools.partial(answer_from_afar, tls=tls)))
    accept(plain, functools.partial(answer, barriers={}))


def make_certificates(folder: Path) -> None:
    def issue(name: str, options: str) -> None:
        command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} {options}"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(command.split() + files, cwd=folder, check=True, capture_output=True)

    issue("authority", "-addext keyUsage=keyCertSign")
    leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    issue("server", f"-CA authority.pem -CAkey authority.key {leaf}")


@contextlib.contextmanager
def start(folder: Path) -> Iterator[Provider]:
    """Serves from a process of its own, so that it shares no interpreter lock with the stopwatch."""
    make_certificates(folder)
    plain, distant = (socket.create_server(("127.0.0.1", 0), backlog=4096) for _ in range(2))
    server = multiprocessing.get_context("fork").Process(target=serve, args=(plain, distant, folder))
    server.start()
    try:
        yield Provider(
            plain=f"http://127.0.0.1:{plain.getsockname()[1]}/v1",
            distant=f"https://127.0.0.1:{distant.getsockname()[1]}/v1",
            authority=folder / "authority.pem",
        )
    finally:
        server.kill()
