#!/usr/bin/env python3
"""Prints what the shell hook adds to an ordinary command and to a shell's start: hook_cost.py [PATH_OF_ASH]."""

import os
import pty
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMANDS = 300
STARTS = 15
# Each prompt is written so that its own text does not hold the mark.
SETTINGS = {
    "bash": (".bashrc", r"PS1='\074ready>'"),
    "zsh": (".zshrc", r"PS1=$'\074ready>'"),
    "fish": (".config/fish/config.fish", r"function fish_prompt; printf '\074ready>'; end"),
}


def await_prompt(terminal: int, after: bytes) -> None:
    seen = b""
    while b"<ready>" not in seen.partition(after)[2]:
        seen += os.read(terminal, 65536)


def command_ms(shell: str, env: dict[str, str]) -> float:
    process, terminal = pty.fork()
    if process == 0:
        os.execvpe(shell, [shell, "-i"], env)
    samples = []
    for count in range(COMMANDS):
        began = time.perf_counter()
        os.write(terminal, f"echo ran'-'{count}\r".encode())
        await_prompt(terminal, f"ran-{count}".encode())
        samples.append(time.perf_counter() - began)
    os.close(terminal)
    os.waitpid(process, 0)
    return statistics.median(samples) * 1000


def start_ms(shell: str, env: dict[str, str]) -> float:
    samples = []
    for _ in range(STARTS):
        began = time.perf_counter()
        subprocess.run([shell, "-ic", "true"], env=env, capture_output=True, check=True, start_new_session=True)
        samples.append(time.perf_counter() - began)
    return statistics.median(samples) * 1000


def main() -> None:
    ash = Path(sys.argv[1] if len(sys.argv) > 1 else "target/release/ash").resolve()
    print("| Milliseconds added | To a command | To the shell's start |\n|---|---|---|")
    for shell, (file, prompt) in SETTINGS.items():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            env = {"HOME": home, "PATH": "/usr/bin:/bin", "TERM": "xterm", "LANG": "C.UTF-8"}
            # Without this folder, fish reads every man page in the background.
            Path(home, ".local/share/fish/generated_completions").mkdir(parents=True)
            Path(home, file).parent.mkdir(parents=True, exist_ok=True)
            Path(home, file).write_text(prompt + "\n")
            command, start = command_ms(shell, env), start_ms(shell, env)
            subprocess.run([ash, "install", "--shell", shell], env=env, capture_output=True, check=True)
            print(f"| {shell} | {command_ms(shell, env) - command:.1f} | {start_ms(shell, env) - start:.0f} |")


if __name__ == "__main__":
    main()
