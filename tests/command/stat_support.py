"""What the tests of `stat` share."""
import contextlib
import functools
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from harness import BUILD, PMUSCOPE, run, strict_json

WORKLOAD = BUILD / "tests" / "command" / "workload"


def stat(*words, **options):
    """The JSON document, read from standard error, which must hold nothing else."""
    return strict_json(run("stat", "--format", "json", *words, **options).stderr)


def counts(block):
    """By the name as typed: without root the kernel may allow only user mode, which adds ":u"."""
    return {count["event"].removesuffix(":u"): count for count in block["counts"]}


def value(block, event):
    return counts(block)[event]["value"]


@functools.cache
def allowed(*words):
    """Asks the command itself whether this user may count so, with the kernel's part included."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "result.json"
        done = run("stat", "--format", "json", "-o", path, *words, "true", status=None)
        if done.returncode:
            assert "cannot count" in done.stderr, done.stderr
            return False
        return strict_json(path.read_text())["counts"][0]["status"] != "unsupported"


def need_counting():
    if not allowed("-e", "faults"):
        pytest.skip("this user may not count even a command of their own")


def need_whole_cpus():
    if not allowed("-a", "-e", "faults"):
        pytest.skip("this user may not count whole CPUs")


def run_with_mount(mount, *words, **options):
    """Runs the command in a mount namespace of its own, after `mount MOUNT`; skips if it cannot."""
    unshare = ["--mount", "sh", "-c", f'mount {mount} && exec "$@"', "sh"]
    tried = shutil.which("unshare") and run(*unshare, "true", program="unshare", status=None)
    if not tried or tried.returncode:
        pytest.skip("this user cannot make that mount")
    return run(*unshare, *words, program="unshare", **options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return answer


@contextlib.contextmanager
def background(*words, **options):
    """A process with pipes, which is killed if the test leaves it running."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, words)), text=True, **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def background_stat(*words, **options):
    return background(PMUSCOPE, "stat", *words, **options)


def python(code):
    return [sys.executable, "-c", code]
