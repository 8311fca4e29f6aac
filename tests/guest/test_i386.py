"""The 32-bit build under qemu-i386, whose CPUID can describe the oldest CPUs."""
import json
import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = (HERE.parents[1] / os.environ.get("BUILD", "build")).resolve() / "guest-i386"
FAKE = BUILD / "tests/guest/pmuscope-fake-msr"


@pytest.fixture(scope="module", autouse=True)
def built():
    subprocess.run([HERE / "build", "i386", BUILD], check=True)


def emulate(program, *words, cpu="max", root=""):
    return subprocess.run(["qemu-i386", "-cpu", cpu, program, *map(str, words)], text=True,
                          capture_output=True, env={**os.environ, "FAKE_MSR_ROOT": str(root)})


# Debian's C library needs the conditional moves that these CPUs lack.
@pytest.mark.parametrize("cpu, mmx_events, cyrix_events", [
    ("pentium,+cmov,-mmx,model=2", False, False),
    ("pentium,+cmov", True, False),
    ("pentium,+cmov,vendor=CyrixInstead,family=6,model=2", True, True),
])
def test_cpuid_tells_the_pentiums_and_cyrix_apart(cpu, mmx_events, cyrix_events):
    def plan(event):
        return emulate(BUILD / "pmuscope", "plan", "--backend", "msr", "--format", "json", "-e",
                       event, cpu=cpu)
    assert json.loads(plan("instructions:u").stdout)["groups"][0]["registers"] == {"0x11": "0x96"}
    assert (plan("MMX_INSTRUCTIONS_EXECUTED_V_PIPE").returncode == 0) == mmx_events
    assert (plan("cpu/event=0x48/").returncode == 0) == cyrix_events


def test_a_quark_is_family_5_but_no_pentium():
    done = emulate(BUILD / "pmuscope", "plan", "--backend", "msr", "-e", "instructions",
                   cpu="pentium,+cmov,-mmx,model=9")
    assert done.returncode == 1 and "unknown CPU model GenuineIntel-5-9" in done.stderr


@pytest.mark.parametrize("model, rate", [("pentium", 0x16), ("skylake", 0xc0), ("zen4", 0xc0)])
def test_counts_keep_64_bits(tmp_path, model, rate):
    emulate(FAKE, "fake", "create", model, 1, root=tmp_path)
    done = emulate(FAKE, "stat", "--sysroot", tmp_path, "--backend", "msr", "--format", "json",
                   "-e", "instructions", "qemu-i386", FAKE, "fake", "run", 0, 2**33, 0,
                   root=tmp_path)
    assert json.loads(done.stderr)["counts"][0]["value"] == rate * 2**33


def test_scan_keeps_64_bits(tmp_path):
    emulate(FAKE, "fake", "create", "haswell", 1, root=tmp_path)
    emulate(FAKE, "fake", "fault", "lookups_per_read", 2**43, root=tmp_path)
    done = emulate(FAKE, "scan", "--sysroot", tmp_path, "--backend", "msr", "-c", 1, "-I", 1,
                   root=tmp_path)
    assert done.stdout == "Number of cores: 1\n" + f"  {2**43}\n" * 20


def test_amds_registers_beyond_2_gib_are_reached_through_pread(tmp_path):
    emulate(FAKE, "fake", "create", "k10", 1, root=tmp_path)
    with open(tmp_path / "dev/cpu/0/msr", "wb") as device:
        device.seek(0xc0010000)
        device.write((0x430076).to_bytes(32, "little"))
    done = emulate(BUILD / "pmuscope", "stat", "--sysroot", tmp_path, "--backend", "msr",
                   "--dry-run", "-e", "instructions", "true")
    assert "0xc0010001 PERF_CTL1" in done.stdout and "PERF_CTL0" not in done.stdout
