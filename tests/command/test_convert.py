"""catalog convert. What it writes is decoded here as the format's own tool would."""
import csv
import json
import subprocess

import pytest
from harness import linux_tree, reference, run, run_json

EVENTS = [
    {"EventName": "PLAIN", "EventCode": "0xc4", "UMask": "0x20", "Counter": "0,1,2,3"},
    {"EventName": "TIED", "EventCode": "0x48", "UMask": "0x1", "Counter": "2,3"},
    {"EventName": "MASKED", "EventCode": "0xa3", "CounterMask": "12", "Invert": "1"},
    {"EventName": "FRONT", "EventCode": "0xc6", "UMask": "1", "MSRIndex": "0x3F7",
     "MSRValue": "0x11", "SampleAfterValue": "100007"},
    {"EventName": "WIDE", "EventCode": "0xc4", "UMask": "0x101"},
    {"EventName": "BOX", "EventCode": "0x34", "Unit": "CBOX"},
    {"MetricName": "ratio", "MetricExpr": "PLAIN / TIED"},
]


@pytest.fixture
def events(tmp_path):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(EVENTS))
    return path


def convert(*words, **options):
    return run("catalog", "convert", *words, **options)


def config_lines(text):
    lines = (line.split(" ", 1) for line in text.splitlines() if line and line[0] != "#")
    return {name: spelling for spelling, name in lines}


def as_nanobench_programs_it(spelling):
    code, umask, *options = spelling.split(".")
    config = (int(code, 16) & 0xff) | int(code, 16) >> 8 << 32 | int(umask, 16) << 8
    config1 = 0
    for key, _, value in (option.partition("=") for option in options):
        if key == "CMSK":
            config |= int(value, 0) << 24
        elif key.startswith("MSR_"):
            config1 = int(value, 0)
            assert "TakenAlone" in options
        else:
            config |= {"EDG": 1 << 18, "AnyT": 1 << 21, "INV": 1 << 23, "CTR": 0,
                       "TakenAlone": 0}[key]
    return config, config1


def test_a_config_has_what_fits_and_the_rest_is_named(events):
    done = convert("--to", "nanobench", events)
    assert config_lines(done.stdout) == {
        "PLAIN": "C4.20", "TIED": "48.01.CTR=2", "MASKED": "A3.00.CMSK=12.INV",
        "FRONT": "C6.01.MSR_PF=0x11.TakenAlone"}
    for words in ("no second umask (WIDE)", "only the core's events (BOX)", "no metrics (ratio)",
                  "SampleAfterValue (FRONT)"):
        assert words in done.stderr


@pytest.mark.parametrize("field, value", [("CounterMask", "256"), ("Invert", "2")])
def test_a_value_that_nanobench_would_cut_is_left_out(tmp_path, field, value):
    path = tmp_path / "wide.json"
    path.write_text(json.dumps([EVENTS[0], {"EventName": "BAD", "EventCode": "1", field: value}]))
    done = convert("--to", "nanobench", path)
    assert list(config_lines(done.stdout)) == ["PLAIN"] and "1 event left out" in done.stderr


def test_the_report_is_also_json(events, tmp_path):
    report = run_json("catalog convert", "--to", "perfctr", "-o", tmp_path / "out.c", events)
    assert (report["events"], report["metrics"]) == (2, 0)
    left_out = {name for loss in report["losses"] if loss["kind"] == "event"
                for name in loss["names"]}
    assert left_out == {"MASKED", "FRONT", "WIDE", "BOX"}


def test_perfmon_gets_its_own_spelling(events):
    written = {event["EventName"]: event
               for event in json.loads(convert("--to", "perfmon", events).stdout)["Events"]}
    assert (written["WIDE"]["UMask"], written["WIDE"]["UMaskExt"]) == ("0x01", "0x01")
    assert written["BOX"]["Unit"] == "CBO"


@pytest.mark.parametrize("model, pmu", [
    ("haswell", "cpu"), ("skylake", "cpu"), ("sapphirerapids", "cpu"), ("amdzen4", "cpu"),
    ("alderlake", "cpu_core"), ("alderlake", "cpu_atom")])
def test_a_models_config_programs_what_perf_would(model, pmu):
    with reference(f"expected/encodings/{model}.tsv").open() as table:
        expected = {row["event"].upper(): (int(row["config"], 0), int(row["config1"], 0))
                    for row in csv.DictReader(table, delimiter="\t") if row["pmu"] == pmu}
    done = convert("--to", "nanobench", "--model", model, "--pmu", pmu, "--catalog", linux_tree())
    written = {name.upper(): as_nanobench_programs_it(spelling)
               for name, spelling in config_lines(done.stdout).items()}
    left_out = expected.keys() - written.keys()
    assert len(left_out) <= 3 and all(name in done.stderr for name in left_out)
    assert all(written[name] == expected[name] for name in expected.keys() - left_out)


def test_perfctr_tables_compile_and_keep_cyrixs_spread_codes(tmp_path):
    convert("--to", "perfctr", "--model", "cyrix-mii", "-o", tmp_path / "set.c")
    assert '{ 0x408, 0x3, NULL, "INSTRUCTIONS_DECODED"' in (tmp_path / "set.c").read_text()
    (tmp_path / "libperfctr.h").write_text("""
        enum { PERFCTR_X86_CYRIX_MII };
        struct perfctr_event { unsigned code, counters; void *mask; const char *name, *text; };
        struct perfctr_event_set { int cpu_type; const char *event_prefix;
            const struct perfctr_event_set *include; unsigned nevents;
            const struct perfctr_event *events; };""")
    (tmp_path / "event_set.h").write_text("#define ARRAY_SIZE(a) (sizeof(a) / sizeof(*(a)))\n")
    subprocess.run(["cc", "-Werror", "-fsyntax-only", tmp_path / "set.c"], check=True)


def test_a_failure_leaves_the_earlier_file(events, tmp_path):
    out = tmp_path / "out"
    out.write_text("earlier")
    done = convert("--to", "nanobench", "--pmu", "uncore_cbox", "-o", out, events, status=1)
    assert "nothing was written" in done.stderr
    events.write_text('[{"EventName": "A"},\n{')
    assert "mine.json:2:" in convert("--to", "linux", "-o", out, events, status=1).stderr
    assert out.read_text() == "earlier"


def test_a_full_disk_is_reported(events):
    assert "No space left" in convert("--to", "linux", "-o", "/dev/full", events, status=1).stderr


def test_bad_usage(events):
    assert "--to" in convert(events, status=2).stderr
    assert "not 'xml'" in convert("--to", "xml", events, status=2).stderr
    assert "--model" in convert("--to", "linux", reference("vendor/perfmon"), status=2).stderr


@pytest.mark.parametrize("model, name", [("pentium-mmx", "P5MMX_FLOPS"), ("cyrix-mii", "mii_flops"),
                                         ("cyrix-mii", "P5_FLOPS")])
def test_converted_tables_take_the_prefix_of_any_set_in_the_chain(model, name, tmp_path):
    convert("--to", "perfctr", "--model", model, "-o", tmp_path / "set.c")
    [event] = run_json("encode", "--model", model, "--catalog", tmp_path / "set.c", name)["events"]
    assert event["config"] == "0x22"
