#!/usr/bin/env python3
"""The CPU time and memory of `stat -a -I 10` with 100 events, beside perf.

Usage: intervals.py [INTERVALS]. Needs the right to count whole CPUs.
"""
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / os.environ.get("BUILD", "build")
KINDS = ["cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
         "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"]
LAYOUTS: dict[str, list[str]] = {"text": [], "-x,": ["-x,"], "-j": ["-j"]}
GOAL_RATIO = 0.5


def hundred_events() -> str:
    """No two are the same, since pmuscope would count such a pair once."""
    modes = ["u", "k", "h", "uk", "uh", "kh", "ukh", "uI", "kI", "ukI"]
    return ",".join(f"{kind}:{mode}" for kind in KINDS for mode in modes)


def cost(program: str, layout: list[str], intervals: int) -> tuple[float, float]:
    """Milliseconds of CPU time, and the peak in MiB."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(["/usr/bin/time", "-f", "%M", program, "stat", "-a", "-I", "10",
                           "--interval-count", str(intervals), "-e", hundred_events(), *layout,
                           "-o", os.devnull], capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds * 1000, int(done.stderr.split()[-1]) / 1024


def main() -> None:
    intervals = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    pmuscope, perf = str(BUILD / "pmuscope"), shutil.which("perf")
    print(f"{intervals} intervals of 10 ms, 100 events, {os.cpu_count()} CPUs")
    for name, layout in LAYOUTS.items():
        ours, size = cost(pmuscope, layout, intervals)
        print(f"  {name:5} pmuscope {ours:6.0f} ms {size:5.1f} MiB", end="")
        if perf:
            theirs, size = cost(perf, layout, intervals)
            print(f"   perf {theirs:6.0f} ms {size:5.1f} MiB   "
                  f"{ours / theirs:.2f} of perf's time (goal: {GOAL_RATIO})", end="")
        print()
    short, long = (cost(pmuscope, ["--format", "json"], n)[1] for n in (intervals // 10, intervals))
    print(f"  JSON: {short:.1f} MiB after a tenth of the intervals, {long:.1f} MiB after all")


if __name__ == "__main__":
    main()
