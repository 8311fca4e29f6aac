"""The vendors' metrics: every formula, its value, and the events that it costs."""
import csv
import io
import json
import random
import re

import pytest

from fake_perf import FakePerf
from formulas import BOXES, CONSTANTS, IntelMetrics, LinuxMetrics
from harness import LINUX_EVENTS, linux_tree, reference, run, run_json

N2 = "0x00000000410fd490"
ARM_CORES = {"arm/neoverse-n1": "0x00000000410fd0c0", "arm/neoverse-n2-v2": N2,
             "arm/neoverse-v1": "0x00000000410fd400", "ampere/ampereone": "0x00000000c00fac30",
             "ampere/ampereonex": "0x00000000c00fac40", "hisilicon/hip08": "0x00000000480fd010"}
X86_MODELS = sorted(path.name for path in LINUX_EVENTS.glob("x86/*/")
                    if any("MetricExpr" in each.read_text() for each in path.glob("*.json")))
INTEL_FILES = {"HSW/metrics/haswell_metrics.json": "haswell",
               "SKL/metrics/skylake_metrics.json": "skylake",
               "SKX/metrics/skylakex_metrics.json": "skylakex",
               "SPR/metrics/sapphirerapids_metrics.json": "sapphirerapids",
               "SPR/metrics/sapphirerapidshbm_metrics.json": "sapphirerapids",
               "ADL/metrics/alderlake_metrics_goldencove_core.json": "alderlake",
               "LNL/metrics/lunarlake_metrics_lioncove_core.json": "lunarlake"}
UNCORES = ("cha", "cbox", "imc", "arb", "clock", "pcu", "upi", "qpi")


class RandomCounts(dict):
    """Makes up a count for each event that is asked for, and writes them as perf would."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def __call__(self, name, core):
        name = re.sub(r"^cpu/(.*)/(\w*)$", lambda m: m[1] + (m[2] and ":" + m[2]), name) \
            if "," not in name else name
        if core and not re.match(r"UNC_|TSC$|\w+/", name):
            name = re.sub(r"([^:]*):?(.*)", rf"{core}/\1/\2", name, count=1)
        return self.setdefault(name.lower(), self.random.randrange(10**6, 10**9))

    def save(self, path):
        path.write_text("".join(f"{count},,{name},1000,100.00,,\n" for name, count in self.items()))
        return path


def compare_with(vendor, counts, constants, tmp_path, *machine):
    expected = {key: vendor.value(*key) for key in vendor.metrics}
    thresholds = {key: vendor.over_threshold(*key) for key in vendor.metrics}
    constants = {**constants, **{f"uncore_{name}": BOXES for name in UNCORES}}
    options = [f"--constant={name}={value}" for name, value in constants.items()]
    document = run_json("report", counts.save(tmp_path / "counts.csv"), "-M", "all", *options,
                        *machine)
    found = {}
    for metric in document["metrics"]:
        found[metric["name"], metric.get("pmu")] = metric
        found.setdefault((metric["name"], None), metric)
    for key, value in expected.items():
        metric = found[key]
        assert metric["value"] == (value and pytest.approx(value, rel=1e-9, abs=1e-12)), metric
        if value is not None and thresholds[key] is not None:
            assert metric.get("over_threshold", False) == bool(thresholds[key]), metric
    assert sum(value is not None for value in expected.values()) > 0.8 * len(expected)


@pytest.mark.parametrize("directory", [f"x86/{name}" for name in X86_MODELS]
                         + [f"arm64/{name}" for name in ARM_CORES])
def test_linux_formulas_equal_an_independent_evaluation(directory, linux_index, tmp_path):
    name = directory.split("/", 1)[1]
    for smt in (0, 1):
        constants = {**CONSTANTS, "smt_on": smt, "midr": int(N2, 16)}
        counts = RandomCounts(f"{directory}{smt}")
        compare_with(LinuxMetrics(linux_tree() / directory, constants, counts), counts, constants,
                     tmp_path, "--model", ARM_CORES.get(name, name), "--catalog", linux_index)


@pytest.mark.parametrize("smt", [0, 1])
@pytest.mark.parametrize("file", INTEL_FILES)
def test_intel_formulas_equal_an_independent_evaluation(file, smt, tmp_path):
    path = reference("vendor/perfmon") / file
    constants, counts = {**CONSTANTS, "smt_on": smt}, RandomCounts(f"{file}{smt}")
    compare_with(IntelMetrics(path, constants, counts), counts, constants, tmp_path,
                 "--model", INTEL_FILES[file], "--catalog", path)


def test_every_formula_parses(tmp_path):
    """With no events in the catalogue, the only complaints left are about events."""
    files = [*linux_tree().glob("x86/**/*.json"), *linux_tree().glob("arm64/**/*.json"),
             *reference("vendor/perfmon").glob("*/metrics/perf/*.json")]
    formulas = {record[key] for path in files if "Metric" in path.read_text()
                for record in json.loads(path.read_text()) if isinstance(record, dict)
                for key in ("MetricExpr", "MetricThreshold") if record.get(key)}
    path = tmp_path / "all.json"
    path.write_text(json.dumps([{"MetricName": f"m{index}", "MetricExpr": formula} for
                                index, formula in enumerate([*sorted(formulas), "1 +"])]))
    metrics = run_json("list", "--metrics", "--model", "skylakex", "--catalog", path)["metrics"]
    assert len(metrics) == len(formulas) + 1 > 1500
    assert [metric["name"] for metric in metrics if metric["problem"] and not
            re.match("unknown event|event '", metric["problem"])] == [f"m{len(formulas)}"]


@pytest.mark.parametrize("model", sorted(set(INTEL_FILES.values())))
def test_every_metric_of_intel_finds_its_events(model):
    metrics = run_json("list", "--metrics", "--model", model,
                       "--catalog", reference("vendor/perfmon"))["metrics"]
    assert len(metrics) > 100
    assert [metric for metric in metrics if metric["problem"]] == []


def planned_events(*words):
    plan = run_json("plan", *words)
    return [[event["name"] for event in group["events"]] for group in plan["groups"]]


def test_the_operands_of_a_formula_share_a_group():
    groups = planned_events("--model", "skylake", "-M", "cycles:k / cycles")
    assert [sorted(group) for group in groups] == [["cycles", "cycles:k"]]


def test_intels_pseudo_events_are_led_by_slots():
    [group] = planned_events("--model", "sapphirerapids", "--catalog", reference("vendor/perfmon"),
                             "-M", "Retiring")
    assert group[0] == "slots"
    assert sorted(group[1:]) == ["topdown-bad-spec", "topdown-be-bound", "topdown-fe-bound",
                                 "topdown-retiring"]


def test_a_retire_latency_gives_way_to_the_typical_one(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("1000,,MEM_INST_RETIRED.STLB_HIT_LOADS\n100000,,CPU_CLK_UNHALTED.THREAD\n"
                    "3000,,DTLB_LOAD_MISSES.WALK_ACTIVE\n")
    words = ["--model", "lunarlake", "--catalog", reference("vendor/perfmon"), "-M", "DTLB_Load"]
    [metric] = run_json("report", path, *words)["metrics"]
    assert (metric["value"], metric["status"]) == (pytest.approx(10), "estimated")
    assert not [name for group in planned_events(*words) for name in group if "latency" in name]


def test_rare_spellings_of_intels_dialect(tmp_path):
    def metric(name, formula, threshold=""):
        return {"MetricName": name, "LegacyName": f"metric_TMA_..{name}(%)", "Formula": formula,
                "UnitOfMeasure": "percent", "Threshold": {"Formula": threshold}, "Constants": [],
                "Events": [{"Name": "UNC_X", "Alias": "a"}]}
    path = tmp_path / "metrics.json"
    path.write_text(json.dumps({"Header": {}, "Metrics": [
        metric("Low", "a[0]", "metric_TMA_..Low(%) >0.20 && metric_TMA_..High(%) >0.20"),
        metric("High", "a / DURATIONTIMEINSECONDS", "metric_TMA_..High(%) >0.20 || 0")]}))
    metrics = run_json("report", "-", "--model", "skylakex", "--catalog", path, "-M", "all",
                       input="5,,UNC_X:one_unit\n60,,UNC_X\n2000000000,ns,duration_time\n")
    assert [(each["value"], "over_threshold" in each) for each in metrics["metrics"]] == [
        (5, False), (30, True)]


def test_errata_are_shown_with_the_metric(linux_index):
    for catalog, name in ((linux_index, "tma_l2_bound"), (reference("vendor/perfmon"), "L2_Bound")):
        assert "HSM63" in run("list", "--metrics", "-v", name, "--model", "haswell",
                              "--catalog", catalog).stdout


def test_either_sources_names_select_from_the_other(linux_index):
    intel = ["--catalog", reference("vendor/perfmon")]
    linux = ["--catalog", linux_index]

    def selected(spelling, *catalogs):
        document = run_json("report", "-", "-M", spelling, "--model", "skylake", *catalogs,
                            input="1,,cycles\n")
        return [metric["name"] for metric in document["metrics"]]
    assert selected("tma_l1_bound", *intel) == ["L1_Bound"]
    assert selected("L1_Bound", *linux) == ["tma_l1_bound"]
    assert selected("TopdownL1", *intel, *linux) == ["Frontend_Bound", "Bad_Speculation",
                                                     "Backend_Bound", "Retiring"]
    assert selected("tma_port_[01]*", *linux) == ["tma_port_0", "tma_port_1"]


def test_the_list_has_metrics_and_groups(tmp_path):
    path = tmp_path / "metrics.json"
    path.write_text(json.dumps([
        {"MetricName": "ipc", "MetricExpr": "instructions / cycles", "MetricGroup": "Speed;Basic",
         "BriefDescription": "Work done, each cycle"},
        {"MetricName": "lost", "MetricExpr": "NO.SUCH", "MetricGroup": "Basic"}]))
    words = ["--metrics", "--model", "skylake", "--catalog", path]
    assert run("list", *words, "--names").stdout.split() == ["ipc", "lost", "Basic", "Speed"]
    assert re.search(r"lost +no value here: unknown event 'NO.SUCH'", run("list", *words).stdout)
    [metric] = run_json("list", *words, "-v", "work")["metrics"]
    assert (metric["formula"], metric["events"]) == ("instructions / cycles",
                                                     "instructions, cycles")
    [row] = csv.DictReader(io.StringIO(run("list", *words, "--format", "csv", "speed").stdout))
    assert row["description"] == "Work done, each cycle"


def test_a_system_pmus_metrics_are_offered_only_on_their_chip(tmp_path):
    path = tmp_path / "metrics.json"
    path.write_text(json.dumps([
        {"MetricName": name, "MetricExpr": "1", "Unit": "imx8_ddr", "Compat": compat}
        for name, compat in [("here", "i.MX8M[MN]"), ("prefix", "i.MX8"), ("other", "i.MX8MQ")]]))
    root = tmp_path / "root"
    device = root / "sys/bus/event_source/devices/imx8_ddr0"
    device.mkdir(parents=True)
    for name, content in {"type": "12", "cpumask": "0", "identifier": "i.MX8MM"}.items():
        (device / name).write_text(content + "\n")
    FakePerf(tmp_path, "machine midr=0x410fd034\ncore general=6 fixed=1\n").run("list")

    def listed(*words):
        metrics = run_json("list", "--metrics", "--catalog", path, *words)["metrics"]
        return [metric["name"] for metric in metrics]
    assert listed("--sysroot", root) == ["here"]
    assert listed("--model", N2) == []
    by_name = run_json("report", "-", "--catalog", path, "--model", N2, "-M", "other",
                       input="5,,cycles\n")
    assert [metric["value"] for metric in by_name["metrics"]] == [1]
