"""The library's reads from user space, on the PMU that QEMU gives an arm64 kernel."""
import json

import pytest

ACCESS = "/proc/sys/kernel/perf_user_access"


def check_counts(seen):
    assert seen["cost_with_work"] == seen["cost"]
    assert seen["allocations"] == 0
    assert 2_000_000 < seen["instructions"] < 2_500_000
    assert 2_000_000 < seen["cycles"] < 2_500_000


@pytest.mark.arm64(f"echo 1 >{ACCESS}; peek || true; echo 0 >{ACCESS}")
def test_a_read_from_user_space_is_at_most_40_instructions(outcome):
    assert outcome.stdout, outcome.stderr
    seen = json.loads(outcome.stdout)
    print(seen)
    check_counts(seen)
    assert seen["system_calls"] == 1  # the one that stops counting them
    assert seen["cost"] <= 40


@pytest.mark.arm64("peek")
def test_without_user_access_the_kernel_reads(outcome):
    assert outcome.stdout, outcome.stderr
    seen = json.loads(outcome.stdout)
    check_counts(seen)
    assert seen["system_calls"] > 400
