"""A request, the files that it begins with, and what must become of them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class File:
    text: str
    is_executable: bool = False


# By path. A folder's path ends in a slash, and only an empty one is listed.
Tree = dict[str, File]
# The text, apart from blank space at its end; or a test; or None for a file that must be gone.
Expected = str | Callable[[File], bool] | None


@dataclass(frozen=True)
class Task:
    request: str
    before: Mapping[str, str] = field(default_factory=dict)
    # Every other file must stay as it was, and no other may appear.
    after: Mapping[str, Expected] = field(default_factory=dict)

    def faults(self, start: Tree, end: Tree) -> list[str]:
        faults = []
        for path in sorted({*start, *end, *self.after}):
            if path in self.after:
                if not is_as_expected(end.get(path), self.after[path]):
                    faults.append(f"{path} is {'wrong' if path in end else 'missing'}")
            elif path not in start:
                # Moving a folder's last file leaves the folder.
                if not any(old.startswith(path) for old in start):
                    faults.append(f"{path} was not asked for")
            elif start[path] != end.get(path):
                faults.append(f"{path} was to stay as it was")
        return faults


def is_as_expected(file: File | None, expected: Expected) -> bool:
    if file is None or expected is None:
        return file is None and expected is None
    return file.text.rstrip() == expected.rstrip() if isinstance(expected, str) else expected(file)


def json_value(value: object) -> Callable[[File], bool]:
    def is_equal(file: File) -> bool:
        try:
            return bool(json.loads(file.text) == value)
        except ValueError:
            return False

    return is_equal


def executable(text: str) -> Callable[[File], bool]:
    return lambda file: file == File(text, is_executable=True)


def read_tree(folder: Path) -> Tree:
    tree = {}
    for path in folder.rglob("*"):
        name = str(path.relative_to(folder))
        if path.is_symlink():
            tree[name] = File(f"-> {path.readlink()}")
        elif path.is_file():
            tree[name] = File(path.read_bytes().decode(errors="backslashreplace"), bool(path.stat().st_mode & 0o100))
        elif path.is_dir() and not any(path.iterdir()):
            tree[f"{name}/"] = File("")
    return tree
