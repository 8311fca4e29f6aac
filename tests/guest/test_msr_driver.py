"""The MSR back end on Linux's own driver. QEMU's Haswell drops writes to its PMU."""
import pytest

STAT = "pmuscope stat --backend msr -e branches true"
LOAD = "test -e /dev/cpu/0/msr || insmod /lib/msr.ko\n"
ALLOW_WRITES = "/sys/module/msr/parameters/allow_writes"


def assert_refused(outcome, words):
    assert outcome.status == 1 and not outcome.stdout
    assert words in outcome.stderr and outcome.stderr.count("\n") == 1


@pytest.mark.amd64(f"! test -e /dev/cpu/0/msr || rmmod msr\n{STAT}")
def test_without_the_module(outcome):
    assert_refused(outcome, "modprobe msr")


@pytest.mark.amd64(f"{LOAD}su nobody -c '{STAT}'")
def test_without_access_to_the_file(outcome):
    assert_refused(outcome, "file's mode")


@pytest.mark.amd64(f"{LOAD}trap 'chmod 600 /dev/cpu/0/msr' EXIT\nchmod 666 /dev/cpu/0/msr\n"
                   f"su nobody -c '{STAT}'")
def test_without_the_capability(outcome):
    assert_refused(outcome, "CAP_SYS_RAWIO")


@pytest.mark.amd64(f"{LOAD}trap 'echo default >{ALLOW_WRITES}' EXIT\n"
                   f"echo off >{ALLOW_WRITES}\n{STAT}")
def test_with_writes_turned_off(outcome):
    assert_refused(outcome, "has allow_writes=off")


@pytest.mark.amd64(f"{LOAD}pmuscope scan --backend msr --dry-run\npmuscope doctor\n"
                   "echo taint $(($(cat /proc/sys/kernel/tainted) & 4))")
def test_a_dry_run_and_doctor_do_not_taint_the_kernel(outcome):
    assert outcome.status == 0
    assert "UNC_CBO_0_PERFEVTSEL0" in outcome.stdout and "the device opens" in outcome.stdout
    assert outcome.stdout.endswith("taint 0\n")


@pytest.mark.amd64(f"{LOAD}trap 'ls /run/pmuscope' EXIT\n{STAT}")
def test_dropped_writes_give_a_message_not_zeros_and_leave_no_journal(outcome):
    assert_refused(outcome, "reads back 0x0 after 0x4300c4")


@pytest.mark.amd64(f"{LOAD}pmuscope scan --backend msr -c 1")
def test_scan_gives_no_zeros_either(outcome):
    assert_refused(outcome, "UNC_CBO_0_PERFEVTSEL0 0x700 on CPU 0 reads back")


@pytest.mark.amd64("pmuscope scan")
def test_scan_says_why_a_guest_has_no_uncore(outcome):
    assert_refused(outcome, "hypervisor")


@pytest.mark.amd64(f"{LOAD}mkdir proc\nln -s /dev dev\n"
                   "sed 's/^model\\t.*/model : 94/' /proc/cpuinfo >proc/cpuinfo\n"
                   "pmuscope scan --backend msr --sysroot .")
def test_a_root_that_describes_another_cpu_cannot_reach_the_real_device(outcome):
    assert_refused(outcome, "this machine's own device")


# Lockdown cannot be undone, so this comes last.
@pytest.mark.amd64(f"{LOAD}mount -t securityfs none /sys/kernel/security\n"
                   f"echo integrity >/sys/kernel/security/lockdown\n{STAT}")
def test_under_lockdown(outcome):
    assert_refused(outcome, "kernel lockdown is on")
