"""doctor: what can be counted, why not the rest, and the fix."""
import csv
import ctypes
import errno
import io
import platform
import struct
import subprocess

import pytest

from fake_perf import SAPPHIRE_RAPIDS, SKYLAKE, VIRTUAL_MACHINE, ZEN3, FakePerf, alder_lake
from harness import run, run_json, strict_json


def examine(directory, description):
    document = strict_json(FakePerf(directory, description).run("doctor", "--format=json").stdout)
    return {finding["name"]: finding for finding in document["findings"]}


def test_a_healthy_server_lists_its_counters_and_boxes(tmp_path):
    found = examine(tmp_path, SAPPHIRE_RAPIDS)
    for name in "software", "hardware", "kernel-mode", "whole-cpus", "uncore", "user-reads":
        assert [found[name][key] for key in ("status", "cause", "fix")] == ["ok", None, None]
    assert found["hardware"]["detail"] == "cpu: 8 general and 4 fixed counters"
    assert found["uncore"]["detail"] == "uncore_cha (12)"


def test_each_core_type_has_its_line(tmp_path):
    text = FakePerf(tmp_path, alder_lake(50)).run("doctor").stdout
    assert "cpu_core: 8 general and 4 fixed" in text and "cpu_atom: 6 general and 3 fixed" in text


@pytest.mark.parametrize("description, cause", [(VIRTUAL_MACHINE, "hypervisor"), ("", "driver")])
def test_a_missing_pmu_is_blamed_on_the_hypervisor_only_under_one(tmp_path, description, cause):
    found = examine(tmp_path, description)
    assert (found["hardware"]["status"], found["hardware"]["cause"]) == ("unavailable", cause)
    assert found["software"]["status"] == "ok"


@pytest.mark.parametrize("refusal", [errno.EPERM, errno.ENOSYS])
def test_a_seccomp_filter_is_named_once_and_no_sysctl_is_advised(tmp_path, refusal):
    description = SKYLAKE + f"access paranoid=2 perfmon=1 seccomp={refusal}"
    assert examine(tmp_path, description)["software"]["cause"] == "seccomp"
    text = FakePerf(tmp_path, description).run("doctor").stdout
    assert text.count("seccomp filter blocks") == 1 and "sysctl" not in text


def refuse_perf_event_open():
    """In a child: installs the filter of a container's default profile."""
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    load_number, jump_if_equal, give, refuse, allow = 0x20, 0x15, 0x06, 0x50000, 0x7fff0000
    steps = [(load_number, 0, 0, 0), (jump_if_equal, 0, 1, number),
             (give, 0, 0, refuse | errno.EPERM), (give, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl, no_new_privileges, set_seccomp = ctypes.CDLL(None).prctl, 38, 22
    assert prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert prctl(set_seccomp, ctypes.c_ulong(2), program) == 0


def test_a_real_filter_is_recognised():
    try:
        document = run_json("doctor", preexec_fn=refuse_perf_event_open)
    except subprocess.SubprocessError:
        pytest.skip("no seccomp filter can be installed here")
    assert document["access"]["seccomp"] and document["findings"][0]["cause"] == "seccomp"


@pytest.mark.parametrize("level, without_capability, with_perfmon", [
    # The level that the fix names for own tasks, kernel mode and whole CPUs; "-": it works.
    (-1, "---", "---"), (0, "---", "---"), (1, "--0", "---"), (2, "-10", "---"),
    (3, "210", "222"), (4, "210", "222"),
])
def test_each_paranoid_level_gets_the_smallest_fix(tmp_path, level, without_capability,
                                                   with_perfmon):
    for perfmon, expected in enumerate([without_capability, with_perfmon]):
        found = examine(tmp_path / str(perfmon),
                        SKYLAKE + f"access paranoid={level} perfmon={perfmon}")
        assert [found[name]["fix"] for name in ("hardware", "kernel-mode", "whole-cpus")] == [
            None if fix == "-" else f"run 'sudo sysctl kernel.perf_event_paranoid={fix}'"
            for fix in expected]


def test_the_watchdog_accounts_for_its_own_counter(tmp_path):
    found = examine(tmp_path, ZEN3 + "machine watchdog=1")
    assert "nmi_watchdog=0" in found["watchdog"]["fix"]
    assert found["hardware"]["status"] == "ok"


def test_counters_that_others_hold_are_noticed(tmp_path):
    hardware = examine(tmp_path, "machine smt=1\ncore taken=0x8")["hardware"]
    assert hardware["status"] == "limited" and "3 of 4" in hardware["detail"]


def test_lockdown_explains_a_refused_tracepoint(tmp_path):
    tracepoint = tmp_path / "root/sys/kernel/tracing/events/sched/sched_switch/id"
    tracepoint.parent.mkdir(parents=True)
    tracepoint.write_text("300\n")
    found = examine(tmp_path, SKYLAKE + "access lockdown=1 admin=1")
    assert found["tracepoints"]["cause"] == "lockdown"
    assert "confidentiality" in found["lockdown"]["detail"]


def test_a_cpu_that_no_file_covers_is_reported(tmp_path):
    catalog = examine(tmp_path, "machine family=6 model=0xfe\ncore")["catalog"]
    assert catalog["status"] == "limited" and "catalog" in catalog["detail"]


def test_csv_holds_the_same_findings(tmp_path):
    printed = FakePerf(tmp_path, VIRTUAL_MACHINE).run("doctor", "--format=csv").stdout
    assert {row["name"]: row["detail"] for row in csv.DictReader(io.StringIO(printed))} == {
        name: finding["detail"] for name, finding in examine(tmp_path, VIRTUAL_MACHINE).items()}


def test_a_saved_machine_reads_back_the_same(tmp_path):
    here = run_json("doctor", "--save", tmp_path / "saved")
    saved = run_json("doctor", "--sysroot", tmp_path / "saved")
    for key in "id", "kernel", "cpus", "smt":
        assert saved["machine"][key] == here["machine"][key]
    assert saved["access"]["paranoid"] == here["access"]["paranoid"]


def test_a_saved_machine_is_judged_by_its_own_settings(tmp_path):
    level = tmp_path / "root/proc/sys/kernel/perf_event_paranoid"
    level.parent.mkdir(parents=True)
    level.write_text("4\n")
    found = examine(tmp_path, SKYLAKE)  # the kernel that runs allows everything
    assert found["software"]["cause"] == found["hardware"]["cause"] == "paranoid"


def test_this_machine_fits_one_screen():
    lines = run("doctor").stdout.splitlines()
    assert len(lines) <= 40 and any(line.startswith("Hardware events") for line in lines)


def test_a_described_cpu_has_only_a_catalogue():
    findings = run_json("doctor", "--model", "skylake")["findings"]
    assert [finding["name"] for finding in findings] == ["catalog"]


def test_an_argument_is_refused():
    assert "no argument" in run("doctor", "everything", status=2).stderr


def test_tracepoints_are_available_exactly_when_stat_counts_one(tmp_path):
    (found,) = [f for f in run_json("doctor")["findings"] if f["name"] == "tracepoints"]
    done = run("stat", "--format=json", "-e", "sched:sched_switch", "true", status=None)
    counted = done.returncode == 0 and '"exact"' in done.stderr and "switch:u" not in done.stderr
    assert (found["status"] == "ok") == counted, (found, done.stderr)
    assert "tracepoints" not in examine(tmp_path, SKYLAKE)
