"""catalog lint."""
import json

import pytest
from harness import linux_tree, reference, run, run_json


def lint(*words, status=1):
    return run_json("catalog lint", *words, status=status)["findings"]


def brief(findings):
    return [(f["line"], f["name"], f["check"], f["value"], f["expected"]) for f in findings]


def records(tmp_path, *rows):
    """A file with its Nth record on line N + 1."""
    path = tmp_path / "mine.json"
    path.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
    return path


@pytest.fixture(params=["linux", "perfmon"])
def catalog(request):
    return "--catalog", linux_tree() if request.param == "linux" else reference("vendor/perfmon")


def test_the_wrong_lines_of_the_haswell_config(catalog):
    findings = lint(*catalog, reference("samples/haswell.cfg.txt"))
    assert {f["line"] for f in findings} == {25, 27, 30, 35, 123, 124, 125, 126, 127, 184, 191, 197}
    assert brief(findings)[0] == (25, "L2_RQSTS.DEMAND_DATA_RD_HIT", "disagreement",
                                  "event=0x24,umask=0x41", "event=0x24,umask=0xc1")


def test_nineteen_front_end_events_have_one_encoding(catalog):
    findings = lint(*catalog, reference("vendor/nanobench/cfg_Skylake_all_core.txt"))
    [collision] = [f for f in findings if f["check"] == "same-encoding"]
    assert collision["message"].startswith("19 events")
    assert collision["message"].count("FRONTEND_RETIRED.") == 18
    assert sum(f["check"] == "missing-register" for f in findings) == 19


@pytest.mark.parametrize("name", [
    "samples/spr-memory.json", "samples/skylake-uncore-cache.json", "samples/event_set_p5.c",
    "vendor/nanobench/cfg_Skylake_common.txt", "vendor/perfmon/SPR"])
def test_a_clean_file_gets_no_word(name):
    done = run("catalog", "lint", "--catalog", reference("vendor/perfmon"), reference(name))
    assert done.stdout + done.stderr == ""


def test_a_config_needs_no_cpu_for_most_checks(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text("C0.00 A\nC4.00 a\n3C.00 B\n3C.00 C\n0E.101 D\n0E.01.CMSK=256 E\n"
                    "48.01.CTR=37 F\nB7.01 OFFCORE_RESPONSE.G\n"
                    "BB.01.MSR_RSP0=1 OFFCORE_RESPONSE.H\n79.04.CMASK=1 I\n")
    assert brief(lint(path)) == [
        (2, "a", "repeated-name", "event=0xc4", "event=0xc0"),
        (3, "B", "same-encoding", "event=0x3c", None),
        (5, "D", "too-wide", "umask=0x101", "umask=0xff"),
        (6, "E", "too-wide", "cmask=0x100", "cmask=0xff"),
        (7, "F", "impossible-counter", "37", None),
        (8, "OFFCORE_RESPONSE.G", "missing-register", None, "MSR 0x1a6"),
        (9, "OFFCORE_RESPONSE.H", "missing-register", "MSR 0x1a6", "MSR 0x1a7"),
        (10, "I", "unknown-field", "CMASK", None)]
    assert f"{path}:2: error: a: is event=0xc4" in run("catalog", "lint", path, status=1).stdout


def test_the_cpu_decides_what_fits(tmp_path):
    path = records(tmp_path,
                   {"EventName": "A", "EventCode": "0xc4", "UMask": "0x101"},
                   {"EventName": "B", "EventCode": "0xc5", "Counter": "8,9"},
                   {"EventName": "C", "EventCode": "0xc7", "Equal": "1"})
    assert lint("--model", "lunarlake", path, status=0) == []
    assert brief(lint("--model", "haswell", path)) == [
        (2, "A", "too-wide", "umask=0x101", "umask=0xff"),
        (3, "B", "impossible-counter", "8,9", "0,1,2,3,4,5,6,7 or fixed 0,1,2"),
        (4, "C", "unknown-field", "eq=0x1", None)]


def test_counters_and_registers_are_held_against_the_catalogue(tmp_path):
    theirs = records(tmp_path,
                     {"EventName": "TIED", "EventCode": "0x48", "Counter": "2"},
                     {"EventName": "FAR", "EventCode": "0xb7,0xbb", "UMask": "1",
                      "MSRIndex": "0x1a6,0x1a7", "MSRValue": "5"})
    path = tmp_path / "mine.txt"
    path.write_text("48.00 TIED\nBB.01.MSR_RSP1=5 FAR\nB7.01 ANOTHER\n")
    findings = lint("--model", "haswell", "--catalog", theirs, path)
    assert brief(findings) == [(1, "TIED", "disagreement", "any", "2"),
                               (3, "ANOTHER", "missing-register", None, "MSR 0x1a6")]
    assert [f["severity"] for f in findings] == ["warning", "error"]


def test_formulas_name_what_exists(tmp_path):
    path = records(tmp_path,
                   {"EventName": "A.B", "EventCode": "0xc4"},
                   {"MetricName": "good", "MetricExpr": r"cpu@a.b\,cmask\=1@ / cycles + msr@smi@"},
                   {"MetricName": "typo", "MetricExpr": "good / A.C"},
                   {"MetricName": "open", "MetricExpr": "(good"},
                   {"MetricName": "good", "MetricExpr": "A.B"})
    assert [row[:4] for row in brief(lint("--model", "skylake", path))] == [
        (4, "typo", "unknown-name", "A.C"), (5, "open", "bad-formula", "(good"),
        (6, "good", "repeated-name", "A.B")]


def test_metrics_in_a_circle_are_found_once_and_those_that_only_meet_are_not(tmp_path):
    formulas = {"a": "b + d", "b": "c * 2", "c": "a / cycles", "d": "e + f", "e": "f",
                "f": "cycles"}
    path = records(tmp_path, *({"MetricName": name, "MetricExpr": formula,
                                "MetricThreshold": "a > 1"}
                               for name, formula in formulas.items()))
    (finding,) = lint("--model", "skylake", path)
    assert (finding["line"], finding["check"]) == (4, "bad-formula")
    assert "names a, which is defined in terms of c" in finding["message"]


def test_a_formula_needs_a_name_and_a_modifier_is_none(tmp_path):
    path = records(tmp_path, {"EventName": "K", "EventCode": "0xc4"},
                   {"MetricName": "fixed", "MetricExpr": "1 + 2"},
                   {"MetricName": "typo", "MetricExpr": "NOPE:k"},
                   {"MetricName": "kernels", "MetricExpr": r"topdown\-retiring / K:u"})
    assert [(f["name"], f["severity"]) for f in lint(path)] == [
        ("fixed", "warning"), ("typo", "error")]


def test_the_right_value_in_the_wrong_register_or_fixed_counter(tmp_path):
    done = {"EventName": "DONE", "EventCode": "0xc0"}
    (tmp_path / "theirs").mkdir()
    theirs = records(tmp_path / "theirs", {**done, "Counter": "Fixed counter 0"},
                     {"EventName": "FAR", "EventCode": "0xb7,0xbb", "UMask": "1",
                      "MSRIndex": "0x1a6,0x1a7", "MSRValue": "5"})
    (tmp_path / "mine.txt").write_text("B7.01.MSR_RSP1=5 FAR\n")
    path = records(tmp_path, {**done, "Counter": "Fixed counter 2"})
    assert brief(lint("--model", "haswell", "--catalog", theirs, path, tmp_path / "mine.txt")) == [
        (2, "DONE", "disagreement", "fixed 2", "fixed 0"),
        (1, "FAR", "missing-register", "MSR 0x1a7", "MSR 0x1a6")]


def test_a_register_named_without_a_value_needs_no_cpu(tmp_path):
    path = records(tmp_path,
                   {"EventName": "A", "EventCode": "0xb7", "UMask": "1", "MSRIndex": "0x1a6"})
    assert brief(lint(path)) == [(2, "A", "missing-register", None, "MSR 0x1a6")]


def test_a_small_cores_file_is_held_against_the_small_core(tmp_path):
    theirs = records(tmp_path,
                     {"EventName": "LATENCY", "Unit": "cpu_core", "EventCode": "0xcd", "UMask": "1",
                      "MSRIndex": "0x3f6", "MSRValue": "4"},
                     {"EventName": "SMALL", "Unit": "cpu_atom", "EventCode": "0x71"})
    path = tmp_path / "mine.txt"
    path.write_text("71.00 SMALL\nCD.01 DIVIDER\n72.00.CTR=7 FAR_OUT\n")
    assert brief(lint("--model", "alderlake", "--catalog", theirs, path)) == [
        (3, "FAR_OUT", "impossible-counter", "7", "0,1,2,3,4,5")]


def test_one_code_on_different_counters_may_be_two_events(tmp_path):
    assert lint(records(tmp_path, {"EventName": "A", "EventCode": "0x2a", "Counter": "0"},
                        {"EventName": "B", "EventCode": "0x2a", "Counter": "1"}), status=0) == []


@pytest.mark.parametrize("option", ["CMSK", "CTR"])
def test_an_option_given_twice_fails_but_hides_no_other_file(tmp_path, option):
    (tmp_path / "a.txt").write_text(f"C4.00.{option}=1 A\nC0.00.{option}=1.{option}=2 B\n")
    (tmp_path / "b.txt").write_text("C0.00 A\nC0.00 A\n")
    done = run("catalog", "lint", "a.txt", "b.txt", cwd=tmp_path, status=1)
    assert f"a.txt:2: {option} is given twice" in done.stderr and "b.txt:2: warning" in done.stdout


def test_a_warning_is_not_a_failure_and_names_stay_text(tmp_path):
    path = records(tmp_path, {"EventName": '=A,"B"', "EventCode": "1", "Notes": "mine"})
    done = run("catalog", "lint", "--format", "csv", path)
    assert done.stdout.splitlines()[1].startswith(f'{path},2,"\'=A,""B""",warning,unknown-field,')


def test_a_file_may_come_through_a_pipe():
    done = run("catalog", "lint", "/dev/stdin", input="C0.00 A\nC4.00 A\n", status=1)
    assert "/dev/stdin:2: error: A" in done.stdout


def test_a_nul_character_is_named_in_plain_words(tmp_path):
    path = records(tmp_path, {"EventName": "A", "BriefDescription": "\0"})
    assert "mine.json:2: a string holds \\u0000" in run("catalog", "lint", path, status=1).stderr


def test_a_broken_file_fails():
    done = run("catalog", "lint", reference("samples/pasted/spr-memory.txt"), status=1)
    assert done.stdout == "" and "spr-memory.txt:1: not valid JSON" in done.stderr
