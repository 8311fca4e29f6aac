"""Every vendor event against what perf computes, and back to its name."""
import csv
import re

import pytest
from harness import linux_tree, reference, run, run_json

MACHINES = ["alderlake", "amdzen3", "amdzen4", "haswell", "icelakex", "sapphirerapids", "skylake",
            "skylakex"]
IN_PERFMON = ["alderlake", "haswell", "sapphirerapids", "skylake", "skylakex"]


def table(path):
    with open(path, newline="") as rows:
        return list(csv.DictReader(rows, delimiter="\t"))


def words_of(row):
    return tuple(int(row[word], 16) for word in ("config", "config1", "config2"))


def expected_for(machine):
    rows = table(reference(f"expected/encodings/{machine}.tsv"))
    return {(row["pmu"], row["event"]): words_of(row) for row in rows}


def encoded(names, *options):
    events = run_json("encode", *options, *sorted(set(names)))["events"]
    return {(event["pmu"], event["name"]): words_of(event) for event in events}


def differences(expected, actual):
    return {key: (words, actual.get(key)) for key, words in expected.items()
            if actual.get(key) != words}


@pytest.mark.parametrize("machine", MACHINES)
def test_linux_files_encode_as_under_perf(machine):
    expected = expected_for(machine)
    actual = encoded([name for _, name in expected], "--catalog", linux_tree(),
                     "--sysroot", reference(f"machines/{machine}"))
    assert expected and not differences(expected, actual)


@pytest.mark.parametrize("machine", MACHINES)
def test_a_model_alone_encodes_the_same_from_the_index(machine):
    linux_tree()
    expected = expected_for(machine)
    model = table(reference(f"expected/encodings/{machine}.tsv"))[0]["cpuid"]
    assert not differences(expected, encoded([name for _, name in expected], "--model", model))


def test_intels_files_encode_as_under_perf_but_for_the_corrections():
    corrections = table(reference("expected/from-perfmon.tsv"))
    checked = 0
    for machine in IN_PERFMON:
        options = ["--catalog", reference("vendor/perfmon"),
                   "--sysroot", reference(f"machines/{machine}")]
        expected = expected_for(machine)
        expected.update({(row["pmu"], row["event"]): words_of(row)
                         for row in corrections if row["machine"] == machine})
        defined = {(event["pmu"], event["name"].upper())
                   for event in run_json("list", *options)["events"]
                   if event["source"].startswith("perfmon")}
        expected = {(pmu, name): words for (pmu, name), words in expected.items()
                    if (pmu, name.upper()) in defined}
        assert not differences(expected, encoded([name for _, name in expected], *options))
        checked += len(expected)
    assert checked == 4744


@pytest.mark.parametrize("machine", ["alderlake", "amdzen4", "skylakex", "sapphirerapids"])
def test_the_spelling_for_perf_encodes_to_the_same_words(machine):
    options = ["--catalog", linux_tree(), "--sysroot", reference(f"machines/{machine}")]
    events = run_json("encode", *options, *{name for _, name in expected_for(machine)})["events"]
    again = encoded([event["perf"] for event in events], *options)
    assert not differences({(e["pmu"], e["perf"]): words_of(e) for e in events}, again)
    assert not any(re.search(r"/[^=]*/", event["perf"]) for event in events)


def linux_models():
    """The directories that Linux's map files name, read without the product."""
    models = set()
    for architecture in ("x86", "arm64"):
        for line in (linux_tree() / architecture / "mapfile.csv").read_text().splitlines():
            if line and not line.startswith(("#", "Family-model")):
                models.add(line.split(",")[2].split("/")[-1])
    return sorted(models)


def test_every_event_of_every_model_decodes_to_its_name():
    for model in linux_models():
        listed = [event for event in run_json("list", "--model", model)["events"]
                  if event["source"].startswith("linux")]
        assert listed, model
        assert all("impossible to encode" in e["problem"] for e in listed if e["problem"])
        wanted = {(event["pmu"], event["name"]) for event in listed if not event["problem"]}
        spellings = {(event["pmu"], event["name"]): event["perf"] for event in run_json(
            "encode", "--model", model, *{name for _, name in wanted})["events"]}
        assert wanted <= set(spellings), model
        decoded = run_json("decode", "--model", model, *{spellings[key] for key in wanted})
        found = {(event["input"], event["name"]) for event in decoded["events"]}
        assert not [key for key in wanted if (spellings[key], key[1]) not in found], model


def test_an_event_that_cannot_be_encoded_says_so(tmp_path):
    events = tmp_path / "events.json"
    events.write_text('[{"EventName": "WIDE", "EventCode": "0x3c", "CounterMask": "300"}]')
    done = run("encode", "--model", "skylake", "--catalog", events, "WIDE", status=1)
    assert "impossible to encode" in done.stderr and not done.stdout
