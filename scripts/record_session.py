"""Records one session in tmux as an SVG, and fails unless the files did what it shows. Run scripts/record-session."""

import contextlib
import functools
import io
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmark import provider
from rich.console import Console  # type: ignore[import-not-found, unused-ignore]
from rich.terminal_theme import TerminalTheme  # type: ignore[import-not-found, unused-ignore]
from rich.text import Text  # type: ignore[import-not-found, unused-ignore]

COLUMNS = 100
TITLE = "A real ash session. The model is scripted."
PROMPT = "~/shop $"

COMMITTED = {
    "util.py": "def with_tax(cents):\n    return cents * 120 // 100\n",
    "cart.py": "from util import with_tax\n\ndef total(items):\n    return with_tax(sum(items))\n",
    "test_cart.py": (
        "import unittest\n\nfrom cart import total\n\n\nclass Cart(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(total([100, 400]), 600)\n\n"
        "    def test_empty(self):\n        self.assertEqual(total([]), 0)\n"
    ),
}
# Git could not bring this one back.
UNTRACKED = {"notes.txt": "Ask about tax on books.\n"}
BEFORE = COMMITTED | UNTRACKED
AFTER = {
    "prices.py": BEFORE["util.py"],
    "cart.py": BEFORE["cart.py"].replace("util", "prices"),
    "test_cart.py": BEFORE["test_cart.py"],
}

CHECK = "python3 -m unittest"
QUESTION = f"ash --check '{CHECK}' rename util.py to prices.py and delete untracked files"


@dataclass(frozen=True)
class Step:
    """One reply of the model, which it gives only if the message before holds `after`."""

    after: str
    command: str = ""
    answer: str = ""


# The model forgets an import, and hears of it from the check.
STEPS = [
    Step(after="rename util.py", command="git clean -f"),
    Step(after="Removing notes.txt", command="mv -v util.py prices.py"),
    Step(after="renamed", answer="I renamed `util.py` and deleted `notes.txt`."),
    Step(after="No module named 'util'", command="sed -i 's/from util/from prices/' cart.py && head -1 cart.py"),
    Step(after="from prices import", answer="`cart.py` still imported the old name. I have corrected that."),
]
# What the screen must hold at the review, in this order.
SHOWN = [
    "the check failed (exit 1)",
    "I have corrected that.",
    "Check passed at attempt 2",
    "+from prices import with_tax",
    "deleted  notes.txt",
    "util.py → prices.py",
]

THEME = TerminalTheme(
    background=(24, 26, 32),
    foreground=(220, 223, 228),
    normal=[
        (24, 26, 32),
        (255, 123, 114),
        (126, 211, 133),
        (229, 192, 123),
        (121, 184, 255),
        (210, 168, 255),
        (104, 208, 220),
        (220, 223, 228),
    ],
)
# rich's own template loads a font from the web.
TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" xml:space="preserve">
<style>
text {{ font: {char_height}px "DejaVu Sans Mono", Menlo, Consolas, monospace }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}{matrix}</g>
</svg>
"""


def reply(request: bytes) -> bytes:
    messages = json.loads(request)["messages"]
    number = sum(message["role"] == "assistant" for message in messages)
    heard = messages[-1]["content"]
    if number >= len(STEPS) or STEPS[number].after not in heard:
        return provider.streamed([{"content": f"The script did not expect this: {heard}"}], "stop")
    step = STEPS[number]
    if step.answer:
        return provider.streamed([{"content": step.answer}], "stop")
    function = {"name": "run_shell", "arguments": json.dumps({"command": step.command})}
    call = {"index": 0, "id": f"call{number}", "type": "function", "function": function}
    return provider.streamed([{"tool_calls": [call]}], "tool_calls")


def answer(connection: socket.socket) -> None:
    with connection, connection.makefile("rb") as stream:
        while request := provider.read_request(stream):
            connection.sendall(reply(request))


def start_model() -> str:
    listener = socket.create_server(("127.0.0.1", 0))
    provider.in_background(functools.partial(provider.accept, listener, answer))
    return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


@dataclass(frozen=True)
class Terminal:
    project: Path
    env: dict[str, str]

    def run(self, *command: str) -> str:
        return subprocess.check_output(command, cwd=self.project, env=self.env, stdin=subprocess.DEVNULL, text=True)

    def tmux(self, *arguments: str) -> str:
        return self.run("tmux", "-u", "-f", "/dev/null", "-S", f"{self.env['HOME']}/.tmux", *arguments)

    def screen(self, *flags: str) -> str:
        return self.tmux("capture-pane", "-p", *flags).rstrip()

    def wait_for(self, ending: str) -> None:
        deadline = time.monotonic() + 60
        while not re.search(f"{ending}$", self.screen(), re.DOTALL):
            self.require(time.monotonic() < deadline, f"the screen never ended in {ending!r}")
            time.sleep(0.1)

    def enter(self, line: str, until: str) -> None:
        shown = re.escape(f"{self.screen()} {line}")
        self.tmux("send-keys", "-l", f"{line}\r")
        self.wait_for(f"{shown}\n.*{re.escape(until)}")

    def require(self, holds: bool, fault: str) -> None:
        if not holds:
            raise SystemExit(f"{self.screen()}\n\nrecord-session: {fault}")

    def require_files(self, wanted: dict[str, str], when: str) -> None:
        found = {path.name: path.read_text() for path in self.project.iterdir() if path.name != ".git"}
        self.require(found == wanted, f"{when}, the project holds {found}, not {wanted}")


@contextlib.contextmanager
def open_terminal(home: Path, binaries: Path) -> Iterator[Terminal]:
    env = {
        "HOME": str(home),
        "PATH": f"{binaries}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "AI_ENDPOINT": start_model(),
        "AI_PROVIDER": "openai",
        "AI_MODEL": "scripted",
    }
    terminal = Terminal(home / "shop", env)
    terminal.project.mkdir()
    for name, text in BEFORE.items():
        (terminal.project / name).write_text(text)
    terminal.run("git", "init", "--quiet")
    terminal.run("git", "add", *COMMITTED)
    terminal.run("git", "-c", "user.name=ash", "-c", "user.email=ash@example.com", "commit", "--quiet", "-m", "Start")

    shell = ["env", r"PS1=\[\e[34m\]\w $\[\e[0m\] ", "HISTFILE=", "bash", "--norc"]
    terminal.tmux("new-session", "-d", "-x", str(COLUMNS), "-y", "60", *shell)
    try:
        terminal.wait_for(re.escape(PROMPT))
        yield terminal
    finally:
        terminal.tmux("kill-server")
        terminal.run("ash", "daemon", "stop")


def record(terminal: Terminal) -> str:
    terminal.enter(QUESTION, until="[y/N/d/p/e]")
    in_order = re.search(".*".join(map(re.escape, SHOWN)), terminal.screen(), re.DOTALL)
    terminal.require(in_order is not None, f"the screen does not show {SHOWN}")
    terminal.require_files(BEFORE, "before the review is answered")
    terminal.enter("y", until=PROMPT)
    terminal.require_files(AFTER, "after y")
    terminal.run("env", "PYTHONDONTWRITEBYTECODE=1", "sh", "-c", CHECK)
    terminal.enter("ls", until=PROMPT)
    terminal.enter("ash undo --yes", until=PROMPT)
    terminal.require_files(BEFORE, "after ash undo")
    terminal.enter("ls", until=PROMPT)
    terminal.require(terminal.env["HOME"] not in terminal.screen(), "the screen shows a path of this machine")
    # With its colours, and without the last prompt.
    return terminal.screen("-e").rpartition("\n")[0]


def draw(screen: str, picture: Path) -> None:
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.from_ansi(screen))
    console.save_svg(
        str(picture), title=TITLE, theme=THEME, code_format=TEMPLATE, font_aspect_ratio=0.602, unique_id="ash"
    )


def main() -> None:
    binaries, picture = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    if not all((binaries / name).is_file() for name in ("ash", "ashd")):
        raise SystemExit(f"record-session: {binaries} does not hold ash and ashd")
    with tempfile.TemporaryDirectory() as home, open_terminal(Path(home).resolve(), binaries) as terminal:
        screen = record(terminal)
    draw(screen, picture)
    print(screen)


if __name__ == "__main__":
    main()
