"""Runs the command on a fake perf kernel; tests/fake/perf_kernel.h has the description's syntax."""
import json

from harness import BUILD, run, strict_json

PROGRAM = BUILD / "tests" / "fake" / "pmuscope-fake-perf"

SKYLAKE = "machine model=0x5e smt=1\ncore general=4 fixed=3\n"
SAPPHIRE_RAPIDS = ("machine model=0x8f cpus=8 packages=2 smt=1\ncore general=8 fixed=4\n"
                   "uncore name=uncore_cha type=20 boxes=12 cpus=0,4\n")
ZEN3 = "machine vendor=AuthenticAMD family=25 model=1\ncore general=6 fixed=0\n"
VIRTUAL_MACHINE = "machine hypervisor=1\n"


def alder_lake(big_share=100):
    """CPUs 0-1 are big cores, where a task spends this percentage of its time; 2-3 are small."""
    return ("machine model=0x97\n"
            f"core name=cpu_core type=4 general=8 fixed=4 cpus=0-1 share={big_share}\n"
            f"core name=cpu_atom type=10 general=6 fixed=3 cpus=2-3 share={100 - big_share}\n")


class FakePerf:
    """One machine. Files put under `root` before a run replace those that it would have."""

    def __init__(self, directory, description):
        self.root = directory / "root"
        self.log = directory / "opened.jsonl"
        self.description = description
        directory.mkdir(parents=True, exist_ok=True)

    def run(self, command, *words, env=None, **options):
        settings = {"FAKE_PERF": self.description, "FAKE_PERF_ROOT": str(self.root),
                    "FAKE_PERF_LOG": str(self.log), **(env or {})}
        return run(*command.split(), "--sysroot", self.root, *words, program=PROGRAM,
                   env=settings, **options)

    def stat(self, *words, **options):
        """The JSON document of `stat`."""
        path = self.log.with_name("stat.json")
        self.run("stat", "--format", "json", "-o", path, *words, **options)
        return strict_json(path.read_text())

    def opened(self):
        """Every perf_event_open() of the last run, trials and failures included."""
        return [json.loads(line) for line in self.log.read_text().splitlines()]
