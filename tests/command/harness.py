"""What the tests of the command share: where things are, and how to run it."""
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("BUILD", "build")).resolve()
PMUSCOPE = BUILD / "pmuscope"


def reference(relative):
    """A file of the reference material beside the checkout; skips the test if it is absent."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"the reference material has no {relative}")
    return path


def linux_tree():
    """Linux's pmu-events/arch directory, as `make events` caches it; skips if it is absent."""
    if not LINUX_EVENTS.is_dir():
        pytest.skip("Linux's event files are not cached; run 'make events'")
    return LINUX_EVENTS


CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pmuscope"
LINUX_EVENTS = CACHE / "linux-6.12" / "pmu-events" / "arch"


def run(*words, status=0, program=PMUSCOPE, env=None, timeout=120, **options):
    """Runs the command and checks its exit status, unless that is None."""
    done = subprocess.run([str(program), *map(str, words)], capture_output=True, text=True,
                          env={**os.environ, **(env or {})}, timeout=timeout, **options)
    assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def strict_json(text):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")
    return json.loads(text, parse_constant=refuse)


def run_json(command, *words, **options):
    """The document of a command that writes to standard output, such as "catalog status"."""
    document = strict_json(run(*command.split(), "--format", "json", *words, **options).stdout)
    assert document["schema"] == 1
    return document
