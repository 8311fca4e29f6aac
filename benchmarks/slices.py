#!/usr/bin/python3
"""Times `pmuscope slices solve` on 30 pages with 0.5% wrong entries, and checks the answers.

No other tool solves such data, so the figure stands beside its goal.
"""
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PMUSCOPE = Path(__file__).resolve().parents[1] / os.environ.get("BUILD", "build") / "pmuscope"
PAGE_LINES = 32768


class Function:
    """A seeded function of McCalpin's family."""

    def __init__(self, n_slices: int, bits: int) -> None:
        rng = random.Random(n_slices)
        self.sequence = rng.choices(range(n_slices), k=1 << bits)
        self.masks = [rng.getrandbits(32 - bits) << (6 + bits) for _ in range(bits)]

    def permutation(self, address: int) -> int:
        return sum(bin(address & mask).count("1") % 2 << bit for bit, mask in enumerate(self.masks))

    def slice(self, address: int) -> int:
        return self.sequence[(address >> 6) % len(self.sequence) ^ self.permutation(address)]

    def page(self, address: int) -> bytearray:
        length = len(self.sequence)
        blocks = range(address, address + 64 * PAGE_LINES, 64 * length)
        return bytearray(self.sequence[entry ^ permutation] for permutation in
                         map(self.permutation, blocks) for entry in range(length))


def measure(n_slices: int, bits: int, directory: Path) -> None:
    function, rng = Function(n_slices, bits), random.Random(1)
    pages = []
    for _ in range(30):
        address = rng.getrandbits(17) << 21
        page = function.page(address)
        for line in rng.sample(range(PAGE_LINES), PAGE_LINES // 200):
            page[line] = (page[line] + rng.randrange(1, n_slices)) % n_slices
        pages.append(directory / f"PADDR_{address:#x}.map")
        pages[-1].write_bytes(page)

    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([PMUSCOPE, "slices", "solve", "-o", directory / "map", *pages], check=True,
                       stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - start)
    addresses = [rng.getrandbits(38) for _ in range(50_000)]
    answers = subprocess.run([PMUSCOPE, "slices", "lookup", "--map", directory / "map", "-"],
                             input="\n".join(map(str, addresses)), check=True, text=True,
                             capture_output=True).stdout.split()
    right = sum(answer == str(function.slice(a)) for a, answer in zip(addresses, answers))
    print(f"solve {n_slices} slices, {1 << bits:5} entries: {statistics.median(seconds):.2f} s "
          f"(goal: about 1 s); {right} of {len(addresses)} addresses right")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for case in ((24, 9), (28, 12), (60, 14)):
            measure(*case, Path(scratch))
