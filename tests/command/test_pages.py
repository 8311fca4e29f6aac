"""report: pages, scans and many files."""
import csv
import io
import json
import statistics
from html.parser import HTMLParser

import pytest

from fake_msr import FakeMsr
from harness import run, run_json
from saved import AWKWARD, count, save


class Page(HTMLParser):
    """Checks that a page is well nested and self-contained."""

    def __init__(self, *words, **options):
        super().__init__()
        self.source = run(*words, "--html", **options).stdout
        self.open, self.texts, self.elements = [], [], []
        self.feed(self.source)
        assert not self.open and "url(" not in self.source

    def handle_starttag(self, tag, attributes):
        assert tag != "script" and not {"src", "href"} & dict(attributes).keys()
        assert not any("nan" in (value or "") for _, value in attributes)
        self.elements.append(dict(attributes))
        self.open += [tag] * (tag != "meta")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.texts.append(data)


def scan_file(path, *samples, event="LOOKUPS"):
    path.write_text(json.dumps({
        "schema": 1, "event": event, "slices_present": 9, "slices_observed": len(samples[0]),
        "samples": [{"elapsed_ns": 1000, "counts": each} for each in samples]}))
    return path


def test_names_stay_text_on_every_page(tmp_path):
    values = {"counts": [count(AWKWARD, 1, 3, reason=AWKWARD, unit=AWKWARD)],
              "metrics": [{"name": AWKWARD, "value": 5, "unit": AWKWARD, "level": 1,
                           "status": "exact", "bottleneck": True, "pmu": AWKWARD}]}
    path = save(tmp_path / "<script>", **values, command=[AWKWARD], notes=[AWKWARD],
                machine={"host": AWKWARD}, aggregation=AWKWARD,
                places=[{"name": AWKWARD, **values}],
                intervals=[{"end_ns": 5, "elapsed_ns": 5, **values}])
    scan = scan_file(tmp_path / "scan", [1], event=AWKWARD)
    for words in (["report", path], ["report", path, path, path], ["report", scan],
                  ["compare", path, path]):
        assert any(AWKWARD in text for text in Page(*words).texts)


def test_the_tree_is_nested_whatever_the_order(tmp_path):
    nodes = [("inner", 30, 2, "second"), ("first", 60, 1, None), ("second", 40, 1, None)]
    page = Page("report", save(tmp_path / "r", metrics=[
        {"name": name, "value": value, "unit": "%", "level": level, "parent": parent,
         "status": "exact"} for name, value, level, parent in nodes]))
    assert [each["width"] for each in page.elements if each.get("class") == "bar"] \
        == ["60.0%", "40.0%", "30.0%"]
    assert "     inner" in page.texts


def test_a_long_timeline_stays_small_and_keeps_its_peak_and_its_gap(tmp_path):
    def values(i):
        return [count("cs") if 5000 <= i < 6000 else count("cs", 8000 if i == 77 else 1)]
    page = Page("report", save(tmp_path / "r", count("cs", 1), intervals=[
        {"end_ns": (i + 1) * 10**9, "elapsed_ns": 10**9, "counts": values(i)}
        for i in range(20000)]))
    line, = (each["d"] for each in page.elements if each.get("class") == "line")
    assert len(page.source) < 30000 and "8 k" in page.texts and line.count("M") == 2


def test_the_heat_map_follows_the_rates(tmp_path):
    page = Page("report", scan_file(tmp_path / "s", [100, 25], [0, 50]))
    assert [(each["d"].split("H")[0], each["fill-opacity"]) for each in page.elements
            if "fill-opacity" in each] == [("M0 0", "1.00"), ("M0 1", "0.25"), ("M500 1", "0.50")]
    assert len(Page("report", scan_file(tmp_path / "s", *[[1, 2]] * 20000)).source) < 40000


def test_a_saved_scan_reads_back(tmp_path):
    scan = FakeMsr(tmp_path, "skylake", lookups_per_read=100).scan("-I", 1, "-n", 2)
    assert run_json("report", "-", input=json.dumps(scan)) == scan
    assert "2,000 in all" in run("report", "-", input=json.dumps(scan)).stdout
    assert "newer" in run("report", "-", input=json.dumps({**scan, "schema": 2}), status=1).stderr
    assert "sample 2" in run("report", scan_file(tmp_path / "s", [1, 2], [3]), status=1).stderr


def test_many_files_with_differing_events(tmp_path):
    values = [5000 if rank == 1234 else 1000 + rank % 7 for rank in range(2000)]
    files = [save(tmp_path / str(rank), count("faults" if rank % 2 else "page-faults", value),
                  *[count("rare", rank)] * (rank < 3), rank=rank,
                  machine={"host": f"node{rank // 100}"}).name for rank, value in enumerate(values)]
    faults, rare = run_json("report", *files, cwd=tmp_path)["merged"]
    assert (faults["minimum"]["value"], faults["maximum"]["value"]) == (1000, 5000)
    assert faults["mean"] == pytest.approx(statistics.mean(values))
    assert faults["standard_deviation"] == pytest.approx(statistics.stdev(values))
    assert (faults["outlier"]["rank"], faults["stands_out"]) == (1234, True)
    assert (rare["files"], rare["mean"], rare["stands_out"]) == (3, 1, False)
    text = run("report", *files, cwd=tmp_path).stdout
    assert "node12 rank 1234" in text and "3 of 2000" in text


def test_a_damaged_file_is_named_and_the_rest_are_merged(tmp_path):
    files = [save(tmp_path / str(value), count("faults", value), machine={"host": AWKWARD})
             for value in (2, 4, 12)]
    (tmp_path / "cut").write_text('{"schema": 1, "cou')
    done = run("report", "--format", "csv", "-M", "half=faults/2", tmp_path / "cut", *files,
               status=1)
    _, half = csv.DictReader(io.StringIO(done.stdout))
    assert (half["mean"], half["outlier_host"]) == ("3", "'" + AWKWARD)
    assert "cut:1" in done.stderr and "1 of 4" in done.stderr
