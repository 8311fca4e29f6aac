#!/usr/bin/python3
"""Times `pmuscope plan`, whole process, and shows how the time grows with the events.

Needs the catalogue that `make events` builds, and GNU time.
"""
import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

ROOT = Path(__file__).resolve().parents[1]
LEVELS_1_TO_3 = "TopdownL1,TopdownL2,TopdownL3"

# What is planned, for which model, and the goals in milliseconds and MiB.
GOALS = [
    ("top-down levels 1-3", "skylakex", LEVELS_1_TO_3, 20, 20),
    ("top-down levels 1-3", "sapphirerapids", LEVELS_1_TO_3, 20, 20),
    ("every metric", "sapphirerapids", "all", 250, 20),
]


def milliseconds(command: list[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def peak_mebibytes(command: list[str]) -> float:
    """Through GNU time, because a child of Python inherits Python's own peak."""
    done = subprocess.run(["time", "-f", "%M", *command], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return int(done.stderr.split()[-1]) / 1024


def passes(command: list[str]) -> str:
    done = subprocess.run([*command, "--format", "json"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    plan = json.loads(done.stdout)
    return f"{plan['passes']} (bound {plan['lower_bound']})"


def event_file(directory: Path, n: int) -> Path:
    """A nanoBench file with a real core's mix of free, confined and offcore events."""
    generator = random.Random(n)
    lines = []
    for i in range(n):
        code = f"{i % 255 + 1:02X}.CMSK={i // 255}"
        lines.append(generator.choices(
            [f"C4.{code}", f"24.{code}", f"C5.{code}.CTR={i % 4}", f"2A.01.MSR_RSP0={i + 1:#x}"],
            weights=[45, 40, 5, 10])[0] + f" E{i}\n")
    path = directory / f"events-{n}.txt"
    path.write_text("".join(lines))
    return path


def plain_events(directory: Path, n: int) -> list[str]:
    return ["--event-file", str(event_file(directory, n))]


def overlapping_metrics(directory: Path, n: int) -> list[str]:
    """As many metrics as events, each a sum of two to five of them."""
    generator = random.Random(n)
    words = ["--catalog", str(event_file(directory, n))]
    for i in range(n):
        operands = generator.sample(range(n), generator.randint(2, 5))
        words += ["-M", f"m{i}=" + "+".join(f"E{operand}" for operand in operands)]
    return words


def show_goals(program: str, repeats: int) -> None:
    print(f"{'':38}{'passes':>16}{'ms':>8}{'goal':>6}{'MiB':>7}{'goal':>6}")
    for what, model, metrics, time_goal, memory_goal in GOALS:
        command = [program, "plan", "--model", model, "-M", metrics]
        print(f"{what + ', ' + model:38}{passes(command):>16}{milliseconds(command, repeats):8.1f}"
              f"{time_goal:6}{peak_mebibytes(command):7.1f}{memory_goal:6}")


def show_growth(program: str, repeats: int, what: str, sizes: list[int],
                words_for: Callable[[Path, int], list[str]]) -> None:
    print(f"\n{what:30}{'passes':>24}{'ms':>8}{'growth':>8}{'MiB':>7}")
    previous = 0.0
    with tempfile.TemporaryDirectory() as directory:
        for n in sizes:
            command = [program, "plan", "--model", "sapphirerapids", *words_for(Path(directory), n)]
            spent = milliseconds(command, repeats)
            growth = f"{spent / previous:.1f}x" if previous else ""
            print(f"{n:<30}{passes(command):>24}{spent:8.1f}{growth:>8}"
                  f"{peak_mebibytes(command):7.1f}")
            previous = spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(ROOT / "build" / "pmuscope"))
    parser.add_argument("--repeats", type=int, default=11, help="runs for each median")
    options = parser.parse_args()
    show_goals(options.program, options.repeats)
    show_growth(options.program, options.repeats, "events", [400, 4000, 40000], plain_events)
    show_growth(options.program, options.repeats, "metrics", [300, 3000], overlapping_metrics)


if __name__ == "__main__":
    main()
