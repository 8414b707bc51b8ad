"""Runs the named measurements, or all, and prints a Markdown table. Exits 1 if a target is missed."""

import argparse
import os
import resource
import sys
import tempfile
from pathlib import Path

from . import breakdown, confinement, footprint, provider, reconnect, rehearsal, report, speed, stored, work
from .contestants import Arena

TIMED = [speed.short, speed.rested, speed.distant, speed.long, breakdown.breakdown, reconnect.reconnect, speed.markdown]
TIMED += [speed.cold, stored.history, confinement.sandbox, rehearsal.shell, rehearsal.copy, rehearsal.changes]
TIMED += [rehearsal.shell_breakdown, work.search, work.build, work.unpack, work.unpack_breakdown, work.rename]
TIMED += [work.work_in_a_copy]
SIZED = [footprint.client, footprint.pipe, footprint.idle, footprint.crowd]
MEASUREMENTS = {each.__name__: each for each in TIMED + SIZED}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--binaries", type=Path, required=True, help="the folder of ash and ashd")
    parser.add_argument("--peers", type=Path, required=True, help="the folder of aichat, mods, llm and codex")
    parser.add_argument("--scratch", type=Path, required=True, help="a folder on a real disk, as commits are synced")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MEASUREMENTS))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MEASUREMENTS):
        parser.error(f"no measurement is named {', '.join(unknown)}")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))

    missed = False
    with tempfile.TemporaryDirectory(dir=arguments.scratch.resolve()) as folder, provider.start(Path(folder)) as server:
        arena = Arena(Path(folder), arguments.binaries.resolve(), arguments.peers.resolve(), server)
        os.chdir(folder)
        print(report.HEADER)
        for name in arguments.names or MEASUREMENTS:
            for finding in MEASUREMENTS[name](arena):
                print(finding.row(), flush=True)
                missed |= not finding.met
    return int(missed)


sys.exit(main())
