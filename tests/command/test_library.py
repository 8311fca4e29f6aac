"""The library as another program sees it: the examples, the header, the symbols and the ABI."""
import json
import re
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT, run

HEADER = ROOT / "include/pmuscope.h"
DECLARED = set(re.findall(r"^PMUSCOPE_API [^;(]*?(pmuscope_\w+)\(", HEADER.read_text(), re.M))


def example(name, *words, **options):
    done = run(*words, program=BUILD / "examples" / name, status=None, **options)
    if "cannot count" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_example_encode():
    assert example("encode", "INST_RETIRED.ANY_P:c=1", "skylake") == \
        "INST_RETIRED.ANY_P:c=1 on cpu: type=4 config=0x10000c0 config1=0\n"


def test_example_region():
    faults = re.match(r"page-faults: (\d+) \(exact\)\ninstructions: .", example("region"))
    assert 1000 <= int(faults[1]) < 1300


def test_example_metric():
    assert 1 <= float(example("metric", "thousands=faults/1000").split()[1]) < 1.3


def test_example_slice():
    assert example("slice", "intel-4", "0xc0", "0x8000000000") == \
        "0xc0: slice 3 of 4\n0x8000000000: outside the map\n"


def test_report_reads_the_regions_of_example_threads(tmp_path):
    example("threads", cwd=tmp_path)
    shown = run("report", "-M", "thousands=faults/1000", "--format", "json",
                tmp_path / "regions.json").stdout
    places = {place["name"]: place for place in json.loads(shown)["places"]}
    assert [places[name]["entries"] for name in ("solve", "solve/step")] == [4, 40]
    assert 6 <= places["solve"]["metrics"][0]["value"] < 8
    assert 4 <= places["solve/step"]["metrics"][0]["value"] < 5.5


@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11"])
def test_the_header_stands_alone_in_c_and_cxx(compiler, tmp_path):
    sources = [HEADER, *(ROOT / "examples" / name for name in ("slice.c", "region.c"))]
    subprocess.run([*compiler.split(), "-D_GNU_SOURCE", "-pedantic-errors", "-Wall", "-Wextra",
                    "-Werror", "-I", HEADER.parent, "-c", *sources], cwd=tmp_path, check=True)
    assert "pmuscope_slice_lookup" in symbols("--undefined-only", tmp_path / "slice.o")


def test_no_function_hides_a_type_from_cxx():
    types = set(re.findall(r"(?:enum|struct) (pmuscope_\w+)", HEADER.read_text()))
    assert "pmuscope_status" in types and not types & DECLARED


def symbols(*words):
    listed = subprocess.check_output(["nm", "--extern-only", *words], text=True)
    return {line.split()[-1] for line in listed.splitlines() if " " in line}


def test_only_the_declared_functions_are_visible():
    assert "pmuscope_encode" in DECLARED
    # Names that start with two underscores are the compiler's, as under a sanitizer.
    static = symbols("--defined-only", BUILD / "libpmuscope.a")
    assert {name for name in static if not name.startswith("__")} == DECLARED
    assert symbols("--defined-only", "--dynamic", BUILD / "libpmuscope.so") == \
        {f"{name}@@PMUSCOPE_1" for name in DECLARED} | {"PMUSCOPE_1"}


@pytest.mark.parametrize("before, after, verdict", [
    ("", "", None),
    ("PMUSCOPE_SCOPE_PROCESS = 3", "PMUSCOPE_SCOPE_PROCESS = 4", "PMUSCOPE_SCOPE_PROCESS"),
    ("uint64_t count;", "uint64_t inserted, count;", "inserted"),
    ("PMUSCOPE_API int pmuscope_slice_count", "int pmuscope_slice_count", "Removed function"),
], ids=["unchanged", "constant", "layout", "removal"])
def test_a_break_of_the_abi_is_caught(before, after, verdict, tmp_path):
    if not shutil.which("abidiff"):
        pytest.skip("abidiff is not installed")
    assert before in HEADER.read_text()
    (tmp_path / "pmuscope.h").write_text(HEADER.read_text().replace(before, after))
    subprocess.run(["cc", "-g", "-shared", "-fPIC", "-fvisibility=hidden", "-D_GNU_SOURCE",
                    '-DPMUSCOPE_VERSION_TEXT=""', "-I", tmp_path, "-I", ROOT / "lib",
                    f"-Wl,--version-script={ROOT}/lib/api/pmuscope.map",
                    "-Wl,-soname,libpmuscope.so.1", "-o", tmp_path / "changed.so",
                    *ROOT.glob("lib/api/*.c"), ROOT / "lib/base/error.c"], check=True)
    done = run(tmp_path / "changed.so", program=ROOT / "tools/check-abi", status=int(bool(verdict)))
    assert not verdict or verdict in done.stdout
