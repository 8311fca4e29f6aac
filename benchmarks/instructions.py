#!/usr/bin/python3
"""Compares `pmuscope bench` with the latencies and throughputs that LLVM publishes for this CPU.

Each case runs 20 times on one CPU, first with the others idle and then with a second one busy. It
passes if 19 runs come within 0.05 cycles, or 1.5%, of llvm-mca's figure. Needs the package llvm.
"""
import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ON_X86 = platform.machine() == "x86_64"

CORRECTIONS = {
    # A load with a simple address takes 4 cycles here; LLVM's models have 5 for every load.
    **{(model, "latency", "mov rax, [rax]"): 4.0
       for model in ("haswell", "broadwell", "skylake", "skylake-avx512", "cascadelake", "znver3")},
    # There are two FMA pipes. LLVM 14 has 1.00, and later versions 0.50.
    ("znver3", "throughput", "vfmadd231pd ymm0, ymm14, ymm15"): 0.5,
}


@dataclass
class Case:
    kind: str  # the column of llvm-mca's table: "latency" or "throughput"
    instructions: list[str]
    options: list[str]


def latency(instruction: str, init: str = "") -> Case:
    return Case("latency", [instruction], ["-asm_init", init] if init else [])


def throughput(pattern: str, registers: list[str], copies: int = 100) -> Case:
    """Independent copies, few enough to stay in the cache of decoded instructions."""
    return Case("throughput", [pattern.replace("@", name) for name in registers],
                ["-unroll_count", str(copies)])


def x86_cases() -> list[Case]:
    general = ["rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r15"]
    vector = [f"ymm{number}" for number in range(12)]
    return [
        latency("add rax, rbx"),
        latency("imul rax, rax"),
        latency("popcnt rax, rax"),
        latency("crc32 rax, rax"),
        latency("ror rax, 3"),
        latency("mov rax, [rax]", "mov rax, r14; mov [rax], rax"),
        latency("paddd xmm0, xmm0"),
        latency("pshufb xmm0, xmm0"),
        latency("pmuludq xmm0, xmm0"),
        latency("mulpd xmm0, xmm0"),
        latency("vaddps ymm0, ymm0, ymm0"),
        latency("vfmadd231pd ymm0, ymm0, ymm0"),
        latency("aesenc xmm0, xmm0"),
        throughput("add @, rbx", general),
        throughput("imul @, rbx", general),
        throughput("mov @, [r14]", general),
        throughput("vmovdqa @, [r14]", vector),
        throughput("vpshufb @, ymm14, ymm15", vector),
        throughput("vpmuludq @, ymm14, ymm15", vector),
        throughput("vmulps @, ymm14, ymm15", vector),
        throughput("vaddps @, ymm14, ymm15", vector),
        throughput("vfmadd231pd @, ymm14, ymm15", vector),
        throughput("vpaddd @, ymm14, ymm15", vector, copies=50),
    ]


def arm64_cases() -> list[Case]:
    general = [f"x{number}" for number in range(12)]
    vector = [f"v{number}" for number in range(12)]
    return [
        latency("add x0, x0, x1"),
        latency("mul x0, x0, x0"),
        latency("clz x0, x0"),
        latency("ror x0, x0, 3"),
        latency("crc32cx w0, w0, x0"),
        latency("ldr x0, [x0]", "mov x0, x27; str x0, [x0]"),
        latency("add v0.4s, v0.4s, v0.4s"),
        latency("mul v0.4s, v0.4s, v0.4s"),
        latency("fadd d0, d0, d0"),
        latency("fmul v0.2d, v0.2d, v0.2d"),
        throughput("add @, @, x20", general),
        throughput("mul @, x20, x21", general),
        throughput("ldr @, [x27]", general),
        throughput("add @.4s, v20.4s, v21.4s", vector),
        throughput("fmul @.4s, v20.4s, v21.4s", vector),
    ]


def host_model() -> str:
    version = subprocess.run(["llvm-mca", "--version"], stdout=subprocess.PIPE, text=True,
                             check=True).stdout
    return version.split("Host CPU:")[1].split()[0]


def published(case: Case, cpu_model: str) -> float:
    """The figure for one instruction in llvm-mca's table of instruction information."""
    if (key := (cpu_model, case.kind, case.instructions[0])) in CORRECTIONS:
        return CORRECTIONS[key]
    source = (".intel_syntax noprefix\n" if ON_X86 else "") + case.instructions[0] + "\n"
    table = subprocess.run(["llvm-mca", f"-mcpu={cpu_model}", "-instruction-info"], input=source,
                           stdout=subprocess.PIPE, text=True, check=True).stdout
    row = re.search(r"Instructions:\n +\d+ +(\d+) +([\d.]+)", table)
    assert row, table
    return float(row[1] if case.kind == "latency" else row[2])


@dataclass
class Run:
    cycles: float  # for one instruction
    stable: bool
    seconds: float


def measure(program: Path, case: Case, cpu: int) -> Run:
    start = time.perf_counter()
    done = subprocess.run([str(program), "bench", "-asm", "; ".join(case.instructions), "-cpu",
                           str(cpu), "--format", "json", *case.options],
                          capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start
    count = json.loads(done.stdout)["counts"][0]
    return Run(count["value"] / len(case.instructions), count["stable"], seconds)


@contextmanager
def busy(cpu: int) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            os.sched_setaffinity(spinner.pid, {cpu})
            yield
        finally:
            spinner.kill()


def close_runs(runs: list[Run], expected: float) -> int:
    return sum(abs(run.cycles - expected) <= max(0.05, 0.015 * expected) for run in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "pmuscope")
    parser.add_argument("--mcpu", help="LLVM's name for this CPU")
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    cpu_model = options.mcpu or host_model()
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        sys.exit("this needs two CPUs")

    print(f"| Instruction | Figure | LLVM, {cpu_model} | Median | Close, idle | Close, busy |")
    print("|---|---|---|---|---|---|")
    cases = x86_cases() if ON_X86 else arm64_cases()
    passed = 0
    everything: list[Run] = []
    misses: list[Run] = []
    for case in cases:
        expected = published(case, cpu_model)
        idle = [measure(options.program, case, cpus[0]) for _ in range(options.runs)]
        with busy(cpus[1]):
            loaded = [measure(options.program, case, cpus[0]) for _ in range(options.runs)]
        close = [close_runs(runs, expected) for runs in (idle, loaded)]
        passed += min(close) >= 0.95 * options.runs
        everything += idle + loaded
        misses += [run for run in idle + loaded if not close_runs([run], expected)]
        median = statistics.median(run.cycles for run in idle + loaded)
        print(f"| `{case.instructions[0]}` | {case.kind} | {expected:.2f} | {median:.2f} | "
              f"{close[0]}/{options.runs} | {close[1]}/{options.runs} |", flush=True)

    seconds = sorted(run.seconds for run in everything)
    print(f"\n{passed} of {len(cases)} cases pass. {sum(not run.stable for run in everything)} of "
          f"{len(everything)} runs called themselves unstable, and so did "
          f"{sum(not run.stable for run in misses)} of the {len(misses)} that were not close. "
          f"A run takes "
          f"{statistics.median(seconds):.3f} s (median); 95% take under "
          f"{seconds[int(0.95 * len(seconds))]:.3f} s.")
    return 0 if passed >= 15 else 1


if __name__ == "__main__":
    sys.exit(main())
