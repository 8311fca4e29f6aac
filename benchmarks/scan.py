#!/usr/bin/python3
"""How well `pmuscope scan` keeps its schedule, and its memory over many samples.

A plain file stands in for the registers. The peer is a loop that sleeps for the interval, as
msr-uncore-cbo's scan does.
"""
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PMUSCOPE = Path(__file__).resolve().parents[1] / os.environ.get("BUILD", "build") / "pmuscope"
INTERVAL_NS = 10_000_000
SAMPLES = 300


def scan_command(root: Path) -> list[str]:
    (root / "proc").mkdir()
    (root / "proc/cpuinfo").write_text("vendor_id : GenuineIntel\ncpu family : 6\nmodel : 94\n")
    (root / "dev/cpu/0").mkdir(parents=True)
    registers = bytearray(0x1000)
    registers[0x396] = 5
    (root / "dev/cpu/0/msr").write_bytes(registers)
    return [str(PMUSCOPE), "scan", "--backend", "msr", "--sysroot", str(root), "--format", "json"]


def measure_schedule(scan: list[str]) -> None:
    printed = subprocess.check_output([*scan, "-I", str(INTERVAL_NS / 1e6), "-n", str(SAMPLES)])
    times = [sample["time_ns"] for sample in json.loads(printed)["samples"]]
    late = [each % INTERVAL_NS / 1e6 for each in times]
    start = time.monotonic_ns()
    for _ in range(SAMPLES):
        time.sleep(INTERVAL_NS / 1e9)
    drift = (time.monotonic_ns() - start - SAMPLES * INTERVAL_NS) / 1e6
    print(f"{SAMPLES} samples of {INTERVAL_NS / 1e6:g} ms: median {statistics.median(late):.3f} ms "
          f"late, the last {late[-1]:.3f} ms, {times[-1] // INTERVAL_NS - SAMPLES} periods missed; "
          f"a sleeping loop ends {drift:.1f} ms late ({drift / late[-1]:.0f} times)")


def measure_memory(scan: list[str]) -> None:
    for samples in 100, 100_000:
        done = subprocess.run(["/usr/bin/time", "-f", "%M %U %S", *scan, "-I", "0.001", "-n",
                               str(samples)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                              text=True, check=True)
        peak, user, system = map(float, done.stderr.split())
        print(f"{samples:,} samples of 4 boxes: peak {peak:,.0f} KiB, {user + system:.2f} s of CPU")


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        scan = scan_command(Path(root))
        measure_schedule(scan)
        measure_memory(scan)


if __name__ == "__main__":
    main()
