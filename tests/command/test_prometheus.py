"""Prometheus's text format, and its way through node_exporter and Prometheus to a query."""
import contextlib
import json
import os
import shutil
import socket
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from fake_perf import SKYLAKE, VIRTUAL_MACHINE, FakePerf
from harness import ROOT
from stat_support import WORKLOAD, background, background_stat, need_counting, wait_until


def samples(path):
    lines = path.read_text().splitlines()
    return dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))


def test_counters_are_totals_and_metrics_are_of_the_last_interval(tmp_path):
    path = tmp_path / "counts.prom"
    FakePerf(tmp_path, SKYLAKE).run(
        "stat", "--format", "prometheus", "-o", path, "-C", "1", "-A", "-e", "cycles,cycles",
        "-M", "m=cycles/4", "-I", "1", "--interval-count", "3", env={"SLURM_PROCID": "5"})
    where = 'place="CPU1",target="CPU 1",rank="5"'
    assert samples(path) == {
        f'pmuscope_events_total{{event="cycles",pmu="cpu",{where}}}': "3000000",
        f'pmuscope_running_ratio{{event="cycles",pmu="cpu",{where}}}': "1",
        f'pmuscope_metric{{metric="m",{where}}}': "250000"}
    assert path.read_text().count("pmuscope_events_total{") == 1


def test_a_missing_count_has_no_sample(tmp_path):
    path = tmp_path / "counts.prom"
    FakePerf(tmp_path, VIRTUAL_MACHINE).run("stat", "--format", "prometheus", "-o", path,
                                            "-e", "cycles", "true")
    assert samples(path) == {'pmuscope_running_ratio{event="cycles",pmu="cpu",target="true"}': "0"}


def test_the_file_is_replaced_and_never_rewritten(tmp_path):
    need_counting()
    path = tmp_path / "counts.prom"
    with background_stat("--format", "prometheus", "-o", path, "-I", "5", "-e", "faults", "cat"):
        wait_until(path.exists)
        with open(path) as held:
            first = held.read()
            wait_until(lambda: os.fstat(held.fileno()).st_nlink == 0)
            held.seek(0)
            assert held.read() == first and first.endswith("# TYPE pmuscope_metric gauge\n")


@pytest.fixture(scope="module")
def servers():
    """Unpacked and not installed, which would start them as services on every address."""
    if not shutil.which("apt-get"):
        pytest.skip("Debian's Prometheus cannot be had here")
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    done = subprocess.run([ROOT / "tests/guest/fetch", architecture, "prometheus",
                           "prometheus-node-exporter"], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        pytest.skip("Debian's Prometheus could not be fetched")
    return Path(done.stdout.strip()) / "usr/bin"


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return "127.0.0.1:{}".format(probe.getsockname()[1])


def query(address, expression):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    with contextlib.suppress(OSError), opener.open(url, timeout=10) as answer:
        return json.load(answer)["data"]["result"]
    return []


def test_prometheus_returns_our_counts(servers, tmp_path):
    need_counting()
    textfiles = tmp_path / "textfiles"
    textfiles.mkdir()
    names = ['<script>"a", b\\n', "=1+1"]
    (tmp_path / "config.txt").write_text(f"10.00 {names[0]}\n11.00 {names[1]}\n")
    FakePerf(tmp_path, SKYLAKE + "event config=0x10 rate=42\n").run(
        "stat", "--format", "prometheus", "-o", textfiles / "fake.prom",
        "--event-file", tmp_path / "config.txt", "true")

    exporter, server = free_address(), free_address()
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [
        {"job_name": "node", "scrape_interval": "200ms",
         "static_configs": [{"targets": [exporter]}]}]}))
    quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    with background_stat("--format", "prometheus", "-o", textfiles / "real.prom", "-I", "50",
                         "-e", "faults", WORKLOAD, "touch=20000", "wait"), \
            background(servers / "prometheus-node-exporter", f"--web.listen-address={exporter}",
                       "--collector.disable-defaults", "--collector.textfile",
                       f"--collector.textfile.directory={textfiles}", **quiet), \
            background(servers / "prometheus", f"--web.listen-address={server}",
                       "--config.file=prometheus.yml", "--storage.tsdb.path=data", **quiet):
        (faults,) = wait_until(
            lambda: query(server, 'pmuscope_events_total{event=~"faults.*"} > 20000'))
        assert int(faults["value"][1]) < 20500
        found = query(server, 'pmuscope_events_total{target="true"}')
        assert {each["metric"]["event"]: each["value"][1] for each in found} == \
            {names[0]: "42", names[1]: "1000000"}
        assert query(server, "node_textfile_scrape_error")[0]["value"][1] == "0"
