"""Runs the command on fake registers; tests/fake/registers.h says what they count."""
import os
import subprocess
import time

from harness import BUILD, run, strict_json

PROGRAM = BUILD / "tests" / "fake" / "pmuscope-fake-msr"
PACKAGE = 0  # the CPU under which the registers that all CPUs share are listed


class FakeMsr:
    """One machine, which lasts from run to run."""

    def __init__(self, directory, model, cores=4, **faults):
        self.root = directory / model
        self.journal = self.root / "run/pmuscope/msr-journal.json"
        self.env = {"FAKE_MSR_ROOT": str(self.root)}
        self.work("create", model, cores)
        self.fault(**faults)

    def work(self, *words):
        return run("fake", *words, program=PROGRAM, env=self.env).stdout

    def fault(self, **faults):
        for name, value in faults.items():
            self.work("fault", name, int(value))

    def put(self, relative, content):
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)

    def listed(self, what):
        return [tuple(map(int, line.split())) for line in self.work(what).splitlines()]

    def controls(self):
        """{(cpu, address): value} for every register that is not a counter."""
        return {(cpu, address): value for cpu, address, value in self.listed("controls")}

    def writes(self):
        """[(address, value)] of every write so far."""
        return [(address, value) for _, address, value in self.listed("writes")]

    def script(self, *steps):
        """A command that works the machine, as in script("run 0 1000 10")."""
        return ["--", "sh", "-c", " && ".join(f"'{PROGRAM}' fake {step}" for step in steps)]

    def arguments(self, command, words):
        backend = [] if command == "doctor" else ["--backend", "msr"]
        return [command, "--sysroot", str(self.root), *backend, *map(str, words)]

    def run(self, command, *words, **options):
        return run(*self.arguments(command, words), program=PROGRAM, env=self.env, **options)

    def stat(self, *words):
        return strict_json(self.run("stat", "--format", "json", *words).stderr)

    def values(self, *words):
        return [count["value"] for count in self.stat(*words)["counts"]]

    def scan(self, *words, **options):
        return strict_json(self.run("scan", "--format", "json", *words, **options).stdout)

    def start(self, command, *words):
        """Returns a process that has taken the registers."""
        before = self.controls()
        process = subprocess.Popen([PROGRAM, *self.arguments(command, words)], text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=self.root,
                                   stdin=subprocess.PIPE, env={**os.environ, **self.env})
        enables = [key for key in before if key[1] in (0x38f, 0xe01)]
        while all(self.controls()[key] == before[key] for key in enables):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        return process
