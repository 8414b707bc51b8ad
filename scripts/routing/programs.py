"""The programs that the model knows, and what each takes."""

import re
from collections import Counter
from pathlib import Path

from .sources import Sources

# No source says which programs take a sentence as their operands, or which are typed, and so mistyped, all day.
TAKE_TEXT = (
    *("aider", "banner", "claude", "codex", "cowsay", "ddgr", "echo", "espeak", "figlet", "gemini", "googler"),
    *("howdoi", "jrnl", "llm", "logger", "lolcat", "notify-send", "printf", "sgpt", "toilet", "trans", "wall"),
)
EVERYDAY = (
    *("apt", "apt-get", "brew", "cargo", "cat", "cd", "code", "cp", "curl", "docker", "git", "go", "grep", "kubectl"),
    *("less", "ls", "make", "man", "mkdir", "mv", "nano", "node", "npm", "pip", "python", "rm", "ssh", "sudo"),
    *("systemctl", "tar", "touch", "vim", "yarn"),
)


class Programs:
    def __init__(self, sources: Sources) -> None:
        self.ambiguous = ambiguous()
        self.names = sorted({*sources.specs, *sources.examples, *TAKE_TEXT, *EVERYDAY, *self.ambiguous})
        self.subcommands = {
            program: sorted({name for subcommand in spec.subcommands for name in subcommand.names if is_name(name)})
            for program, spec in sources.specs.items()
        }
        self.subcommand_uses = Counter(
            name
            for spec in sources.specs.values()
            for name in sorted({name for top in spec.subcommands for part in top.walk() for name in part.names})
            if is_name(name)
        )
        """How many programs have a subcommand of each name, at any depth."""

    def table(self) -> str:
        """As client/src/route/programs.rs reads it."""
        letters = (self.takes(name).upper() if name in EVERYDAY else self.takes(name) for name in self.names)
        return "".join(f"{letter}{name}\n" for letter, name in zip(letters, self.names, strict=True))

    def takes(self, program: str) -> str:
        if program in self.ambiguous:
            return "a"
        return "t" if program in TAKE_TEXT else "s" if len(self.subcommands.get(program, ())) > 2 else "o"


def is_name(text: str) -> bool:
    return re.fullmatch(r"[a-z][a-z0-9-]*", text) is not None


def ambiguous() -> list[str]:
    """The router's own list of commands that can begin a sentence."""
    source = (Path(__file__).parents[2] / "client/src/route/vocabulary.rs").read_text("utf-8")
    return re.findall(r'"(\w+)"', source.partition("const AMBIGUOUS")[2].partition(";")[0])
