#!/usr/bin/env python3
"""Pipes the text files under some folders through ash, and prints each line that it masks, then the totals.

Nothing is sent: it reads what `ash --dry-run` would send. The lines are printed in clear, so that they can be judged.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

MASK = "[masked secret]"
BATCH_CHARACTERS = 4 << 20
# So that half of a key at the end of one file does not reach into the next.
BETWEEN_FILES = "\n" * 10
CONTEXT = 60

Text = tuple[Path, str]


def texts(folders: list[Path]) -> Iterator[Text]:
    for path in sorted(Path(top, name) for folder in folders for top, _, names in os.walk(folder) for name in names):
        if path.is_symlink() or not path.is_file():
            continue
        try:
            text = path.read_text(encoding="utf-8")
        except (OSError, UnicodeDecodeError):
            continue
        if "\0" not in text:
            yield path, text


def batches(files: Iterator[Text]) -> Iterator[list[Text]]:
    batch: list[Text] = []
    size = 0
    for file in files:
        batch.append(file)
        size += len(file[1])
        if size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def mask(ash: Path, env: dict[str, str], text: str) -> tuple[str, int]:
    """The text as it would be sent, and the number of secrets that ash reports."""
    argv = [str(ash.absolute()), "ask", "--dry-run", "--no-tools"]
    # In an empty folder, so that no secret file adds its values.
    done = subprocess.run(argv, env=env, cwd=env["HOME"], input=text.encode(), capture_output=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr.decode())
    count = re.search(r"masked (\d+) secret", done.stderr.decode())
    return json.loads(done.stdout)["body"]["messages"][-1]["content"], int(count[1]) if count else 0


def masked_lines(batch: list[Text], sent: str) -> Iterator[str]:
    sent_lines = iter(sent.split("\n"))
    for path, text in batch:
        lines = (text + BETWEEN_FILES).split("\n")[:-1]
        for number, (line, shown) in enumerate(zip(lines, sent_lines, strict=False), 1):
            if shown.count(MASK) > line.count(MASK):
                at = shown.index(MASK)
                yield f"{path}:{number}\t{line[max(0, at - CONTEXT) : at].lstrip()}«{line[at : at + CONTEXT]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ash", type=Path, default=Path("target/release/ash"), help="the program")
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    arguments = parser.parse_args()
    size = lines = secrets = 0
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.toml").touch(0o600)
        Path(home, "config.toml").write_text(f"limits.max_input_bytes = {64 << 20}\n")
        env = {"HOME": home, "ASH_HOME": home, "AI_ENDPOINT": "http://localhost:9/v1", "AI_MODEL": "none"}
        try:
            for batch in batches(texts(arguments.folders)):
                sent, count = mask(arguments.ash, env, "".join(text + BETWEEN_FILES for _, text in batch))
                for line in masked_lines(batch, sent):
                    print(line)
                size += sum(len(text.encode()) for _, text in batch)
                lines += sum(text.count("\n") for _, text in batch)
                secrets += count
        finally:
            subprocess.run([arguments.ash, "daemon", "stop"], env=env, capture_output=True)
    print(f"{secrets} masked in {size / 1e6:.0f} MB, {lines} lines", file=sys.stderr)


if __name__ == "__main__":
    main()
