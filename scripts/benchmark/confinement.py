"""What the sandbox adds to a tool call: the same question with it on and off."""

import os
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from .contestants import Arena
from .provider import NEEDLE
from .report import Finding, milliseconds
from .stopwatch import ask, interleave

FILES_IN_A_FOLDER = 25


def plant(project: Path, files: int) -> Path:
    for index in range(files):
        folder = project / "src" / str(index // FILES_IN_A_FOLDER)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{index}.c").touch()
    # Or the project would be the checkout around it.
    (project / ".git").mkdir()
    # A secret makes ash grant its folder entry by entry.
    (project / ".env").write_text("KEY=unused\n")
    (project / "notes").write_text(f"{NEEDLE}\n")
    return project


def sandbox(arena: Arena) -> Iterator[Finding]:
    ordinary, huge = plant(arena.folder / "ordinary", 1000), plant(arena.folder / "huge", 100_000)
    user = "root" if os.geteuid() == 0 else "an ordinary user"
    # ash cannot tell what grep -r will open, so it searches the whole project however little is named.
    with arena.ash(arena.provider.plain) as confined, arena.ash(arena.provider.plain) as free:
        free.configure('sandbox.mode = "off"')
        for work, project, call, rounds, most in [
            ("sandbox, one named file", ordinary, "cat,notes", 100, 5),
            ("sandbox, one named file among 100,000", huge, "cat,notes", 20, 150),
            ("sandbox, a tree of 1,000 files", ordinary, "grep,-r,e,notes", 100, 5),
            ("sandbox, a tree of 100,000 files", huge, "grep,-r,e,notes", 20, 150),
        ]:
            trials = {"on": partial(ask, confined, 20, call), "off": partial(ask, free, 20, call)}
            with chdir(project):
                medians = interleave(trials, rounds)
            measured = f"{milliseconds(medians)}, as {user}"
            yield Finding(work, measured, medians["on"] - medians["off"], most, " ms more")
