"""Time and memory of reading, checking and converting event files, at one and ten times the size.

usage: event_files.py [PMUSCOPE]

The smaller JSON file is already several times the size of Linux's largest.
"""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable

EVENTS = 10_000
PROSE = "Counts the requests of one kind that meet one condition. " * 3


def json_file(n: int) -> str:
    return json.dumps([{"EventName": f"UNIT.EVENT_{i}", "EventCode": hex(i % 251 + 1),
                        "UMask": hex(i // 251 % 256), "CounterMask": str(i // 64256),
                        "Counter": "0,1,2,3", "BriefDescription": PROSE,
                        "PublicDescription": PROSE + "More."} for i in range(n)], indent=4)


def config(n: int) -> str:
    return "".join(f"# {PROSE}\n{i % 251 + 1:02X}.{i // 251 % 256:02X}.CMSK={i // 64256} E{i}\n"
                   for i in range(n))


def tables(n: int) -> str:
    rows = "".join(f'{{ {i}, 3, NULL, "E{i}", "{PROSE}" }},\n' for i in range(n))
    return f"struct perfctr_event events[] = {{\n{rows}}};\n"


def measure(words: list[str]) -> tuple[float, float]:
    """Seconds of CPU time and peak MiB. GNU time keeps this program's memory out of the figure."""
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *words], text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    user, system, kibibytes = map(float, done.stderr.splitlines()[-1].split())
    return user + system, kibibytes / 1024


def main() -> None:
    program = sys.argv[1] if len(sys.argv) > 1 else "build/pmuscope"
    makers: dict[str, Callable[[int], str]] = {
        "JSON": json_file, "nanoBench": config, "perfctr": tables}
    commands = {"read": ["encode", "cycles", "--catalog"], "lint": ["catalog", "lint"],
                "convert": ["catalog", "convert", "--to", "linux", "-o", os.devnull]}
    print(f"{'':18}{'MB':>7}{'s':>7}{'MiB':>7}{'10x: s':>9}{'MiB':>7}")
    with tempfile.TemporaryDirectory() as directory:
        small, large = Path(directory, "small"), Path(directory, "large")
        for name, make in makers.items():
            small.write_text(make(EVENTS))
            large.write_text(make(10 * EVENTS))
            for job, words in commands.items():
                one, ten = (measure([program, *words, str(path)]) for path in (small, large))
                print(f"{name:10}{job:8}{small.stat().st_size / 1e6:7.1f}{one[0]:7.2f}"
                      f"{one[1]:7.0f}{ten[0]:9.2f}{ten[1]:7.0f}")


if __name__ == "__main__":
    main()
