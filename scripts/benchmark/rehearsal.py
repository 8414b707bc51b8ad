"""What a turn's first shell call adds to a question, what each later one adds, and the time for a large change set."""

import os
import time
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from .confinement import plant
from .contestants import Arena, Contestant
from .provider import NEEDLE
from .report import Finding, added_by_each, milliseconds
from .stopwatch import ask, interleave

TOOLCHAINS = [".cargo", ".rustup", ".pyenv", ".nvm", ".npm", ".cache/pip"]
LATER_CALLS = 10


def run_in_codex(codex: Contestant) -> float:
    """Seconds for the same command as ash's, in a sandbox that can write the project."""
    began = time.perf_counter()
    printed = codex.run("sandbox", "--permission-profile", ":workspace", "--", "bash", "-c", "cat notes")
    taken = time.perf_counter() - began
    if printed.strip() != NEEDLE:
        raise SystemExit(f"bench: codex did not run the command: {printed[:200]!r}")
    return taken


def shell(arena: Arena) -> Iterator[Finding]:
    user = "root" if os.geteuid() == 0 else "an ordinary user"
    with arena.ash(arena.provider.plain) as ash:
        trials = {
            "no call": partial(ask, ash, 20),
            "one call": partial(ask, ash, 20, "shell,cat,notes"),
            "more calls": partial(ask, ash, 20, "shell,cat,notes", f"calls={1 + LATER_CALLS}"),
            "codex": partial(run_in_codex, arena.codex()),
        }
        for files, toolchains, rounds, most in [(1000, 0, 100, 0.2), (100_000, 0, 50, 0.3), (1000, 6, 100, 0.3)]:
            for toolchain in TOOLCHAINS[:toolchains]:
                Path(ash.env["HOME"], toolchain).mkdir(parents=True)
            with chdir(plant(arena.folder / f"shell-{files}-{toolchains}", files)):
                unsearched = trials["one call"]() * 1000
                medians = interleave(trials, rounds)
            none, one, more, codex = (medians[name] for name in trials)
            place = f"among {files:,} files, {toolchains} toolchains"

            times = {"with": one, "without": none, "codex sandbox": codex, "the project's first question": unsearched}
            measured = f"{milliseconds(times)}, as {user}"
            yield Finding(f"a turn's first shell call {place}", measured, (one - none) / codex, most, " of codex")

            measured = milliseconds({f"{1 + LATER_CALLS} calls": more, "1 call": one, "codex sandbox": codex})
            added = (more - one) / LATER_CALLS
            yield Finding(f"each later shell call {place}", measured, added / codex, 0.1, " of codex")


def shell_breakdown(arena: Arena) -> Iterator[Finding]:
    """Each row is what one step adds to the step before."""
    with arena.ash(arena.provider.plain) as ash, arena.ash(arena.provider.plain) as free:
        free.configure('sandbox.mode = "off"')
        steps = {
            "a question with no call": partial(ask, ash, 20),
            "a round, with cat run outside any sandbox": partial(ask, free, 20, "cat,notes"),
            "the search for secrets, Landlock and seccomp": partial(ask, ash, 20, "cat,notes"),
            "bash, in a view": partial(ask, ash, 20, "shell,cat,notes"),
        }
        with chdir(plant(arena.folder / "shell-breakdown", 1000)):
            medians = interleave(steps | {"codex": partial(run_in_codex, arena.codex())}, 100)
    yield from added_by_each("a shell call", list(steps), medians, "codex")


def copy(arena: Arena) -> Iterator[Finding]:
    with arena.ash(arena.provider.plain) as ash:
        ash.configure('sandbox.view = "copy"')
        trials = {
            "no call": partial(ask, ash, 20),
            "one call": partial(ask, ash, 20, "shell,cat,notes"),
            "more calls": partial(ask, ash, 20, "shell,cat,notes", f"calls={1 + LATER_CALLS}"),
        }
        for files, rounds, most in [(1000, 30, 50), (100_000, 5, 500)]:
            with chdir(plant(arena.folder / f"copy-{files}", files)):
                uncopied = trials["one call"]() * 1000
                medians = interleave(trials, rounds)
            none, one, more = (medians[name] for name in trials)
            place = f"in a copy of {files:,} files"

            measured = milliseconds({"with": one, "without": none, "the project's first question": uncopied})
            yield Finding(f"a turn's first shell call {place}", measured, one - none, most, " ms more")

            measured = milliseconds({f"{1 + LATER_CALLS} calls": more, "1 call": one})
            yield Finding(f"each later shell call {place}", measured, (more - one) / LATER_CALLS, most, " ms more")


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
