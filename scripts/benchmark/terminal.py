"""A program on a terminal of its own."""

import contextlib
import os
import pty
import select
from typing import Self

from .contestants import Contestant

PATIENCE = 60


class Terminal:
    def __init__(self, contestant: Contestant, *arguments: str) -> None:
        self.name = contestant.name
        self.pid, self.master = pty.fork()
        if self.pid == 0:
            os.execve(contestant.program, [str(contestant.program), *arguments], contestant.env | {"TERM": "xterm"})

    def read(self) -> bytes:
        """Empty once the program has ended."""
        if not select.select([self.master], [], [], PATIENCE)[0]:
            raise SystemExit(f"bench: {self.name} has gone silent")
        with contextlib.suppress(OSError):
            return os.read(self.master, 1 << 16)
        return b""

    def read_until(self, text: str) -> None:
        shown = b""
        while text.encode() not in shown:
            if not (more := self.read()):
                raise SystemExit(f"bench: {self.name} ended without showing {text}: {shown[-200:]!r}")
            shown += more

    def read_all(self) -> bytes:
        return b"".join(iter(self.read, b""))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.read_all()
        os.close(self.master)
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        if status and failure is None:
            raise SystemExit(f"bench: {self.name} exited with {status}")
