#!/usr/bin/env python3
"""Prints the figures in docs/routing.md, by sending lines through `ash route`. No line is ever run."""

import argparse
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def row(ash: Path, title: str, file: Path, *flags: str, every: int = 1) -> None:
    lines = file.read_bytes().splitlines()[every - 1 :: every]
    verdicts = subprocess.run([ash, "route", *flags], input=b"\n".join(lines), stdout=subprocess.PIPE, check=True)
    asked = verdicts.stdout.split().count(b"ask")
    print(f"| {title} | {asked:,} of {len(lines):,} | {asked / max(len(lines), 1):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ash", type=Path, default=ROOT / "target/debug/ash", help="default: the debug build")
    parser.add_argument("--nl2bash", type=Path, nargs=2, metavar=("all.cm", "all.nl"), help="the corpus's two files")
    parser.add_argument("--every", type=int, default=10, metavar="N", help="take every Nth line of them (default: 10)")
    arguments = parser.parse_args()
    ash, every = arguments.ash.absolute(), arguments.every

    print("| Lines | Asked | Share |\n|---|---|---|")
    for kind, title in (("requests", "Short requests"), ("commands", "Missing programs and typos")):
        for part in ("held-out", "tuning"):
            row(ash, f"{title}, {part}", ROOT / f"tests/shell/lines/{part}-{kind}.txt", "--first=missing")
    missing = ROOT / "tests/shell/lines/held-out-commands.txt"
    row(ash, "Missing programs and typos, held-out, after an answer", missing, "--first=missing", "--after-answer")
    if arguments.nl2bash:
        commands, requests = arguments.nl2bash
        row(ash, "NL2Bash requests", requests, every=every)
        row(ash, "NL2Bash commands", commands, every=every)
        row(ash, "NL2Bash commands, as if nothing were installed", commands, "--first=missing", every=every)
    size = sum(file.stat().st_size for file in (ROOT / "client/src/route/model").iterdir())
    print(f"\nThe model takes {size:,} bytes.")


if __name__ == "__main__":
    main()
