"""Real work as a whole question with `--grant write`, beside the same line in plain bash."""

import random
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from .confinement import FILES_IN_A_FOLDER
from .contestants import Arena, Contestant
from .provider import LINES, NEEDLE
from .report import Finding, added_by_each, milliseconds
from .stopwatch import FEWEST_SAMPLES, check, interleave

ROUNDS = 11
PAUSE_SECONDS = 0.5
# ash may take so many times as long as bash, and then so many milliseconds more.
FACTOR, ALLOWANCE = 1.5, 100
C_FILES = 40
GIGABYTE = 10**9


@dataclass(frozen=True)
class Work:
    title: str
    # Its key in the provider's `LINES`.
    line: str
    plant: Callable[[Path], None]
    # Fails unless the real files show the work, and then puts them back.
    check_and_reset: Callable[[Path], None]


def require(is_so: bool, what: str) -> None:
    if not is_so:
        raise SystemExit(f"bench: {what}")


def git(project: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"]
    done = subprocess.run(["git", *identity, *arguments], cwd=project, check=True, capture_output=True, text=True)
    return done.stdout


def plant_sources(project: Path) -> None:
    for index in range(30_000):
        folder = project / "src" / str(index // FILES_IN_A_FOLDER)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{index}.c").write_text(f"int value_{index} = {index};\n" * 20)


def check_clean(project: Path) -> None:
    require(git(project, "status", "--short") == "", "a command that only reads has changed the project")


def plant_c_files(project: Path) -> None:
    for index in range(C_FILES):
        functions = (f'int f{index}_{n}(int x) {{ return printf("%d", x * {n}); }}\n' for n in range(20))
        (project / f"{index}.c").write_text("#include <stdio.h>\n#include <stdlib.h>\n" + "".join(functions))


def remove_objects(project: Path) -> None:
    objects = list(project.glob("*.o"))
    require(len(objects) == C_FILES, "not every file was compiled")
    for file in objects:
        file.unlink()


def plant_archive(project: Path) -> None:
    # Links that lead out of the project would be a sensitive change, which no grant applies.
    options = ["--dereference", "--hard-dereference", "--ignore-failed-read"]
    subprocess.run(["tar", "cf", project / "include.tar", *options, "-C", "/usr", "include"], check=True)


def put_unpacked_away(project: Path) -> None:
    compared = subprocess.run(["tar", "df", "include.tar"], cwd=project, capture_output=True, text=True)
    differences = [line for line in compared.stdout.splitlines() if not line.endswith("id differs")]
    require(not differences and not compared.stderr, f"the archive was not unpacked: {compared.stderr[:200]}")
    # Not removed yet: ext4 is slow to make files for some seconds after many are deleted.
    (project / "include").rename(project.with_name(f"unpacked-{time.monotonic_ns()}"))


def plant_large_file(project: Path) -> None:
    megabyte = random.Random(1).randbytes(10**6)
    with (project / "old.bin").open("wb") as file:
        file.writelines([megabyte] * (GIGABYTE // len(megabyte)))


def rename_back(project: Path) -> None:
    is_renamed = not (project / "old.bin").exists() and (project / "new.bin").stat().st_size == GIGABYTE
    require(is_renamed, "the file was not renamed")
    (project / "new.bin").rename(project / "old.bin")


SEARCHING = Work("git status and git grep in 30,000 files", "search", plant_sources, check_clean)
COMPILING = Work(f"compiling {C_FILES} C files", "build", plant_c_files, remove_objects)
UNPACKING = Work("unpacking /usr/include", "unpack", plant_archive, put_unpacked_away)
RENAMING = Work("renaming a file of 1 GB", "rename", plant_large_file, rename_back)


def by_ash(ash: Contestant, line: str, *flags: str) -> None:
    check("ash", ash.run(*flags, f"say chunks=20 line={line}").encode(), 20)


def by_bash(bash: Contestant, command: str) -> None:
    require(NEEDLE in bash.run("-c", command), "bash did not run the line")


def timed(do: Callable[[], None], afterwards: Callable[[], object]) -> float:
    # Or this trial would pay for the last one's writes, and for the removal of its view.
    time.sleep(PAUSE_SECONDS)
    subprocess.run(["sync"], check=True)
    began = time.perf_counter()
    do()
    seconds = time.perf_counter() - began
    afterwards()
    return seconds


@contextmanager
def in_project(arena: Arena, work: Work) -> Iterator[Path]:
    """A repository with a secret file, which is the current folder meanwhile."""
    project = arena.folder / work.line / "project"
    project.mkdir(parents=True)
    git(project, "init", "--quiet")
    (project / "notes").write_text(f"{NEEDLE}\n")
    (project / ".gitignore").write_text(".env\ninclude.tar\nold.bin\n")
    (project / ".env").write_text("KEY=unused\n")
    work.plant(project)
    git(project, "add", "--all")
    git(project, "commit", "--quiet", "--message", "first")
    with chdir(project):
        yield project
    shutil.rmtree(project.parent)


def measure(arena: Arena, work: Work, settings: str = "", rounds: int = ROUNDS) -> Iterator[Finding]:
    with in_project(arena, work) as project, arena.ash(arena.provider.plain) as ash:
        ash.configure(settings)
        reset = partial(work.check_and_reset, project)
        trials = {
            "ash": partial(timed, partial(by_ash, ash, work.line, "--grant", "write"), reset),
            "bash": partial(timed, partial(by_bash, arena.bash(), LINES[work.line]), reset),
        }
        medians = interleave(trials, rounds)
    most = round(medians["bash"] * FACTOR + ALLOWANCE)
    yield Finding(work.title, milliseconds(medians), medians["ash"], most, " ms")


def unpack_breakdown(arena: Arena) -> Iterator[Finding]:
    """Each row is what one step adds to the step before."""
    bash = arena.bash()
    line = UNPACKING.line
    with in_project(arena, UNPACKING) as project, arena.ash(arena.provider.plain) as ash:
        reset = partial(put_unpacked_away, project)
        dropping = partial(by_ash, ash, "unpack-and-drop")

        def apply_and_reset() -> None:
            ash.run("changes", "apply", "--yes")
            reset()

        steps = {
            "plain bash": partial(timed, partial(by_bash, bash, LINES[line]), reset),
            "in a view, with nothing kept": partial(timed, dropping, lambda: check_clean(project)),
            "compared, judged and stored as a pending set": partial(timed, partial(by_ash, ash, line), apply_and_reset),
            "applied": partial(timed, partial(by_ash, ash, line, "--grant", "write"), reset),
        }
        synced = partial(timed, partial(by_bash, bash, f"{LINES[line]} && sync -f ."), reset)
        medians = interleave(steps | {"synced": synced}, FEWEST_SAMPLES)
    yield from added_by_each("unpacking", list(steps), medians, "plain bash")
    yield Finding("unpacking: plain bash, and then a sync", "which ash waits for too", medians["synced"], None, " ms")


def search(arena: Arena) -> Iterator[Finding]:
    return measure(arena, SEARCHING)


def build(arena: Arena) -> Iterator[Finding]:
    return measure(arena, COMPILING)


def unpack(arena: Arena) -> Iterator[Finding]:
    return measure(arena, UNPACKING)


def rename(arena: Arena) -> Iterator[Finding]:
    return measure(arena, RENAMING)


def work_in_a_copy(arena: Arena) -> Iterator[Finding]:
    """The same where there are no namespaces, with no target."""
    for work in [SEARCHING, COMPILING, UNPACKING, RENAMING]:
        for finding in measure(arena, work, 'sandbox.view = "copy"', rounds=3):
            yield replace(finding, work=f"{finding.work}, in a copy", most=None)
