"""slices map, with this kernel's huge pages and physical addresses above a fake cache."""
import os
import platform
import random

import pytest
from harness import BUILD, reference, run, strict_json
from slice_functions import eight_slices, lookup, real_tables

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has C-Boxes")

FAKE = BUILD / "tests" / "fake"
CPU = min(os.sched_getaffinity(0))
SERVER = "machine model=0x55 cpus=64\ncore\nuncore name=uncore_cha type=20 boxes=24 cpus=0\n"


def measure(tmp_path, settings, *words, status=0):
    done = run("slices", "map", "--sysroot", tmp_path / "root", "-o", tmp_path / "map", "-C", CPU,
               "--memory", "64M", "--format", "json", *words, status=None,
               program=FAKE / "pmuscope-fake-slices", env=settings)
    if "no privilege" in done.stderr or "no huge pages" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == status, done.stderr
    return done


def on_perf(tmp_path, description, slices):
    if "uncore_cha" in description:
        formats = tmp_path / "root/sys/bus/event_source/devices/uncore_cha_0/format"
        formats.mkdir(parents=True)
        (formats / "filter_state").write_text("config1:17-26\n")
    return {"FAKE_PERF": description, "FAKE_PERF_ROOT": str(tmp_path / "root"),
            "FAKE_SLICES": slices}


def work_registers(tmp_path, *words):
    return run("fake", *words, program=FAKE / "pmuscope-fake-msr",
               env={"FAKE_MSR_ROOT": str(tmp_path / "root")}).stdout


def on_registers(tmp_path, model, cores):
    if CPU >= cores:
        pytest.skip("the fake machine lacks the CPUs that this process may use")
    work_registers(tmp_path, "create", model, cores)
    return {"FAKE_MSR_ROOT": str(tmp_path / "root"), "FAKE_SLICES": "8"}


def assert_right(tmp_path, samples, function):
    """On all of every page that was probed, and wherever else the map answers."""
    rng = random.Random(1)
    pages = {int(row.split(",")[0], 16) >> 21 for row in samples.splitlines()[2:]}
    inside = [page << 21 | rng.getrandbits(21) for page in pages for _ in range(500)]
    assert lookup(tmp_path / "map", inside) == [str(function(address)) for address in inside]
    around = [address ^ rng.getrandbits(30) for address in inside]
    for address, answer in zip(around, lookup(tmp_path / "map", around)):
        assert answer in ("unknown", str(function(address)))


def test_a_server_is_measured_through_the_kernel(tmp_path):
    settings = {**on_perf(tmp_path, SERVER, "SKX_24"),
                "FAKE_TABLES": str(reference("vendor/slice-maps"))}
    found = strict_json(measure(tmp_path, settings, "--samples", tmp_path / "rows").stdout)
    assert (found["slices"], len(found["sequence"])) == (24, 512)
    assert found["evidence"]["agreeing"] >= 1995 and found["evidence"]["probes"] <= 100_000
    assert_right(tmp_path, (tmp_path / "rows").read_text(), real_tables("SKX_24").slice)

    run("slices", "solve", "-o", tmp_path / "again", tmp_path / "rows")
    again, first = (strict_json((tmp_path / name).read_text()) for name in ("again", "map"))
    assert {**again, "cpu": first["cpu"]} == first


def test_an_interrupted_run_restores_the_registers_and_resumes(tmp_path):
    settings = on_registers(tmp_path, "coffeelake", 8)
    before = work_registers(tmp_path, "controls")
    done = measure(tmp_path, {**settings, "FAKE_INTERRUPT_AT": "34000"}, "--backend", "msr",
                   status=130)
    assert "resumes" in done.stderr and not (tmp_path / "map").exists()
    assert work_registers(tmp_path, "controls") == before

    journal = tmp_path / "map.partial"
    samples = journal.read_text()
    journal.write_text(samples + "0x12")  # as a run that was killed leaves it
    done = measure(tmp_path, settings, "--backend", "msr")
    found = strict_json(done.stdout)
    assert "resuming" in done.stderr and not journal.exists()
    assert found["form"] == "linear" and found["evidence"]["probes"] < 4000
    assert_right(tmp_path, samples, eight_slices)
    assert work_registers(tmp_path, "controls") == before


def test_samples_of_another_machine_are_not_built_on(tmp_path):
    (tmp_path / "map.partial").write_text("address,slice\n0x40,1\n")
    done = measure(tmp_path, on_perf(tmp_path, SERVER, "8"), status=1)
    assert "does not hold samples of this machine" in done.stderr
    assert (tmp_path / "map.partial").read_text() == "address,slice\n0x40,1\n"


@pytest.mark.parametrize("description, words, not_words", [
    ("machine model=0x55 cpus=64\ncore\n", "no counters", "virtual machine's physical"),
    (SERVER + "machine hypervisor=1\n", "virtual machine's physical addresses", "no counters"),
    (SERVER.replace("boxes=24", "boxes=7"), "an unseen slice: none of the 7 boxes", "no counters"),
], ids=["counters", "guest", "unseen"])
def test_each_obstacle_has_its_own_message(tmp_path, description, words, not_words):
    done = measure(tmp_path, on_perf(tmp_path, description, "8"), status=1)
    assert words in done.stderr and not_words not in done.stderr
    assert not (tmp_path / "map").exists()


def test_a_part_with_more_slices_than_counters_is_refused(tmp_path):
    done = measure(tmp_path, on_registers(tmp_path, "cometlake", 10), "--backend", "msr", status=1)
    assert "only 8 of 10" in done.stderr
