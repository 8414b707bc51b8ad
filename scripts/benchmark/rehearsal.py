"""What a shell call adds to a question, and how long a large change set takes."""

import os
import time
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from .confinement import plant
from .contestants import Arena, Contestant
from .report import Finding, milliseconds
from .stopwatch import ask, interleave

TOOLCHAINS = [".cargo", ".rustup", ".pyenv", ".nvm", ".npm", ".cache/pip"]


def shell(arena: Arena) -> Iterator[Finding]:
    user = "root" if os.geteuid() == 0 else "an ordinary user"
    with arena.ash(arena.provider.plain) as ash:
        for files, toolchains, rounds, most in [(1000, 0, 100, 13), (100_000, 0, 50, 20), (1000, 6, 100, 20)]:
            for toolchain in TOOLCHAINS[:toolchains]:
                Path(ash.env["HOME"], toolchain).mkdir(parents=True)
            with chdir(plant(arena.folder / f"shell-{files}-{toolchains}", files)):
                first = ask(ash, 20, "shell,cat,notes") * 1000
                trials = {"with": partial(ask, ash, 20, "shell,cat,notes"), "without": partial(ask, ash, 20)}
                medians = interleave(trials, rounds)
            measured = f"{milliseconds({**medians, 'the first': first})}, as {user}"
            added = medians["with"] - medians["without"]
            yield Finding(
                f"a shell call among {files:,} files, {toolchains} toolchains", measured, added, most, " ms more"
            )


def seconds(ash: Contestant, *arguments: str) -> float:
    began = time.perf_counter()
    ash.run(*arguments)
    return time.perf_counter() - began


def changes(arena: Arena) -> Iterator[Finding]:
    totals = []
    with arena.ash(arena.provider.plain) as ash:
        for files in [10_000, 30_000]:
            project = plant(arena.folder / f"changes-{files}", files)
            # Its last act is to print the time, from which the review is counted.
            script = "for file in src/*/*.c; do echo changed >> $file; done; cat notes; date +%s.%N > stamp\n"
            (project / "edit").write_text(script)
            with chdir(project):
                ash.run("say chunks=20 call=shell,bash,edit")
                reviewed = time.time()
                taken = {"apply": seconds(ash, "changes", "apply", "--yes")}
                if (project / "src/0/0.c").read_text() != "changed\n":
                    raise SystemExit("bench: the set was not applied")
                taken = {"review": reviewed - float((project / "stamp").read_text()), **taken}
                taken["undo"] = seconds(ash, "undo", "--yes")
            totals.append(sum(taken.values()))
            measured = ", ".join(f"{name} {value:.2f} s" for name, value in taken.items())
            yield Finding(
                f"review, apply and undo of {files:,} changed files", measured, totals[-1], files / 1000, " s"
            )
    yield Finding("three times the files", "the time against that for 10,000", totals[1] / totals[0], 4, " times")
