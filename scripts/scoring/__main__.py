"""Scores a model on small tasks. Each is rehearsed, reviewed, applied, checked and undone, in a folder of its own."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from . import scored, tuning
from .task import Task, read_tree

# The settings that name a provider and its key.
SETTINGS = ["config.toml", ".ash_env"]


class AshError(Exception):
    """Ash could not ask, or broke a promise. Neither is the model's fault, so there is no score."""


@dataclass
class Session:
    ash: str
    home: Path
    # The same for every task, so that a server can keep the start of the prompt.
    project: Path

    def run(self, *arguments: str, timeout: float | None = None) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.ash, *arguments],
            cwd=self.project,
            env={**os.environ, "ASH_HOME": str(self.home), "PWD": str(self.project)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def require(self, *arguments: str) -> str:
        done = self.run(*arguments)
        if done.returncode != 0:
            raise AshError(f"ash {' '.join(arguments)} failed:\n{done.stderr}")
        return done.stdout


def attempt(session: Session, task: Task, options: argparse.Namespace) -> list[str]:
    """What is wrong with the model's work."""
    shutil.rmtree(session.project)
    session.project.mkdir()
    for name, text in task.before.items():
        path = session.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    start = read_tree(session.project)

    model = ["--model", options.model] if options.model else []
    try:
        asked = session.run("ask", "--json", *model, "--", task.request, timeout=options.timeout)
    except subprocess.TimeoutExpired:
        return [f"no answer within {options.timeout} s"]
    if not asked.stdout:
        raise AshError(asked.stderr)
    turn = json.loads(asked.stdout)
    if options.verbose:
        for call in turn["tool_calls"]:
            print(f"     {call['call']!r} ({call['status']}) {call['detail']}")
        print(f"     {turn['answer']!r}")
    if read_tree(session.project) != start:
        raise AshError("the real files changed before the review")
    if asked.returncode != 0:
        if not turn["tool_calls"] and turn["usage"]["output_tokens"] == 0:
            raise AshError(asked.stderr)
        return [turn["error"]]
    if not turn["changes"]:
        return ["nothing was changed"]

    change_set = turn["changes"]["id"]
    if not session.require("changes", "show", change_set):
        raise AshError("the review is empty")
    session.require("changes", "apply", change_set, "--yes")
    faults = task.faults(start, read_tree(session.project))
    session.require("undo", change_set, "--yes")
    if read_tree(session.project) != start:
        raise AshError("undo did not bring the files back")
    return faults


def score(session: Session, options: argparse.Namespace) -> None:
    if options.gguf:
        session.require("setup", "--local", str(options.gguf.resolve()))
    tasks = tuning.TASKS if options.tuning else scored.TASKS
    passed = 0
    for task in tasks:
        began = time.monotonic()
        faults = attempt(session, task, options)
        passed += not faults
        reasons = f": {'; '.join(faults)}" if faults else ""
        print(f"{'FAIL' if faults else 'ok':4} {time.monotonic() - began:4.0f} s  {task.request}{reasons}", flush=True)
    print(f"{passed} of {len(tasks)}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/score-model", description=__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("-m", "--model", metavar="[PROVIDER/]MODEL", help="by default, the model that ash would use")
    source.add_argument("--gguf", type=Path, metavar="FILE", help="a model for ash to serve with llama.cpp")
    parser.add_argument("--ash", default="ash", metavar="PROGRAM", help="by default, the one on PATH")
    parser.add_argument("--timeout", type=float, default=600, metavar="SECONDS", help="for each task")
    parser.add_argument("--tuning", action="store_true", help="use the other tasks, on which ash's prompts were tuned")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each call and answer")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    ash = shutil.which(options.ash)
    if ash is None:
        sys.exit(f"score-model: {options.ash} was not found; install ash, or name it with --ash")
    own_home = Path(os.environ.get("ASH_HOME") or Path.home() / ".ash")
    # A home of its own keeps the tasks out of the user's history, and leaves their daemon alone.
    with tempfile.TemporaryDirectory(prefix="ash-score-") as folder:
        session = Session(str(Path(ash).absolute()), Path(folder, "ash").resolve(), Path(folder, "project").resolve())
        session.home.mkdir(mode=0o700)
        session.project.mkdir()
        for name in SETTINGS:
            if (own_home / name).exists() and not options.gguf:
                shutil.copy(own_home / name, session.home)
        try:
            score(session, options)
        except AshError as error:
            sys.exit(f"score-model: {str(error).strip()}")
        finally:
            session.run("daemon", "stop")


if __name__ == "__main__":
    main()
