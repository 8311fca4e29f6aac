"""Events on machines whose PMUs are many, mixed or oddly named."""
import json

import pytest
from harness import run, run_json

PMUS = "sys/bus/event_source/devices"


def write(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(f"{content}\n")


def add_pmu(root, name, kind, **files):
    write(root / PMUS / name, {"type": kind, "format/event": "config:0-15", **files})


def encoded(*words):
    return [(event["pmu"], event["config"]) for event in run_json("encode", *words)["events"]]


@pytest.fixture
def mixed_arm(tmp_path):
    """Two small cores and two big ones, whose files give one name two numbers."""
    def events(**codes):
        return json.dumps([{"EventName": name, "EventCode": code} for name, code in codes.items()])
    write(tmp_path / "arch/arm64", {
        "mapfile.csv": "0x00000000410fd050,v1,arm/small,core\n0x00000000410fd0b0,v1,arm/big,core",
        "arm/small/events.json": events(INST_RETIRED="0x08", TWICE="0xc0", SMALL="0xc1"),
        "arm/big/events.json": events(INST_RETIRED="0x08", TWICE="0xd0", BIG="0xc1"),
    })
    run("catalog", "import", "--index", tmp_path / "index", tmp_path / "arch")
    write(tmp_path, {"proc/cpuinfo": "\n".join(
        f"processor\t: {cpu}\nCPU implementer\t: 0x41\nCPU part\t: {part}\n"
        for cpu, part in enumerate(["0xd05", "0xd05", "0xd0b", "0xd0b"]))})
    add_pmu(tmp_path, "armv8_cortex_a55", 8, cpus="0-1")
    add_pmu(tmp_path, "armv8_cortex_a76", 9, cpus="2-3")
    return ["--sysroot", tmp_path, "--catalog", tmp_path / "index"]


def test_each_kind_of_arm_core_has_its_own_events(mixed_arm):
    small, big = "armv8_cortex_a55", "armv8_cortex_a76"
    assert encoded(*mixed_arm, "INST_RETIRED") == [(small, "0x8"), (big, "0x8")]
    assert encoded(*mixed_arm, "TWICE") == [(small, "0xc0"), (big, "0xd0")]
    assert encoded(*mixed_arm, "SMALL", "BIG") == [(small, "0xc1"), (big, "0xc1")]
    for command in ("list", "SMALL", "BIG"), ("decode", "rc1"):
        found = run_json(command[0], *mixed_arm, *command[1:])["events"]
        assert [(event["name"], event["pmu"]) for event in found] == \
            [("SMALL", small), ("BIG", big)]


def test_arms_common_events_need_neither_a_file_nor_sysfs():
    found = encoded("--model", "0x410fdff0", "INST_RETIRED,CPU_CYCLES,BR_RETIRED,STALL_SLOT")
    assert [config for _, config in found] == ["0x8", "0x11", "0x21", "0x3f"]


@pytest.mark.parametrize("name", ["xe_0000_03_00.0", "CCI_400_r1"])
def test_a_pmus_name_may_have_dots_and_capitals(tmp_path, name):
    add_pmu(tmp_path, name, 20, cpumask=0)
    assert encoded("--sysroot", tmp_path, f"{name}/event=5/") == [(name, "0x5")]


def test_boxes_that_are_named_by_address_are_one_unit(tmp_path):
    for kind, address in enumerate(["27ffe02", "ff88840"]):
        add_pmu(tmp_path, f"smmuv3_pmcg_{address}", 20 + kind, **{"events/requests": "event=1"})
    assert encoded("--sysroot", tmp_path, "requests") == [("smmuv3_pmcg", "0x1")]


@pytest.mark.parametrize("spelling, boxes", [
    ("uncore_cha_1?/event=1/", [10, 11]), ("skx_unc_cha1::UNC_CHA:TICKS", [1])])
def test_perfs_spelling_names_just_the_chosen_boxes(tmp_path, spelling, boxes):
    for box in range(12):
        add_pmu(tmp_path, f"uncore_cha_{box}", 20 + box, cpumask=0)
    write(tmp_path, {"events.json": '[{"EventName": "UNC_CHA.TICKS", "EventCode": "1", '
                                    '"Unit": "CHA"}]'})
    (event,) = run_json("encode", "--sysroot", tmp_path, "--catalog", tmp_path / "events.json",
                        spelling)["events"]
    assert event["perf"] == ",".join(f"uncore_cha_{box}/event=0x1/" for box in boxes)


def test_a_saved_arm_guest_is_still_a_guest(tmp_path):
    write(tmp_path / "root", {"proc/cpuinfo": "CPU implementer\t: 0x41\nCPU part\t: 0xd0c",
                              "sys/firmware/devicetree/base/compatible": "linux,dummy-virt"})
    run("doctor", "--sysroot", tmp_path / "root", "--save", tmp_path / "saved")
    assert run_json("doctor", "--sysroot", tmp_path / "saved")["machine"]["hypervisor"]


def test_an_event_of_one_box_stays_there_without_sysfs(tmp_path):
    write(tmp_path, {"events.json": '[{"EventName": "A", "EventCode": "0xff", "Unit": "cbox_0"}]'})
    (event,) = run_json("encode", "--model", "skylake", "--event-file",
                        tmp_path / "events.json")["events"]
    assert (event["pmu"], event["perf"]) == ("uncore_cbox", "uncore_cbox_0/event=0xff/")
