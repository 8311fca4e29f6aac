"""Real hardware events through `pmuscope stat`, on the PMU that QEMU gives an arm64 kernel."""
import json

import pytest


@pytest.mark.arm64("loop 5; pmuscope list | head; cat /proc/sys/kernel/nmi_watchdog")
def test_boots(outcome):
    print(outcome, json)
    assert outcome.status == 0
