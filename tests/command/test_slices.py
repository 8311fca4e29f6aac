"""slices solve, lookup and show, against an evaluation of the tables in Python."""
import json
import random

import pytest
from harness import ROOT, run, run_json
from slice_functions import MASKS, Tables, eight_slices, lookup, real_tables, table_path

VECTORS = ["0x40", "0x12345680", "0x1FEDCBA9C0"]


def write_pages(directory, tables, n_pages, rng):
    for _ in range(n_pages):
        address = rng.getrandbits(17) << 21
        page = tables.page(address)
        for line in rng.sample(range(len(page)), len(page) // 200):
            page[line] = rng.randrange(max(tables.sequence) + 1)
        (directory / f"PADDR_0x{address:012x}.map").write_bytes(page)
    return sorted(directory.glob("*.map"))


@pytest.mark.parametrize("name, slices", [
    ("SKX_16", "1 5 14"), ("SKX_24", "3 17 20"), ("SKX_28", "1 21 22"), ("ICX_40", "11 33 28"),
    ("SPR_60", "1 50 59")])
def test_either_table_of_a_pair_is_a_map(name, slices):
    for kind in ("BaseSequence", "PermSelectMasks"):
        done = run("slices", "lookup", "--map", table_path(name, kind), *VECTORS, 1 << 38)
        assert done.stdout.split() == slices.split() + ["unknown"]


def test_published_functions_have_names():
    for name, slices in (("intel-8", "1 5 6"), ("Intel-4", "1 1 2"), ("intel-2", "1 1 0")):
        assert run("slices", "lookup", "--map", name, *VECTORS).stdout.split() == slices.split()
    assert "intel-8" in run("slices", "lookup", "--map", "intel-6", "0", status=1).stderr


def test_noisy_pages_are_solved_and_written_in_both_formats(tmp_path):
    rng, tables = random.Random(1), real_tables("SKX_28")
    pages = write_pages(tmp_path, tables, 30, rng)
    shown = run("slices", "solve", "-o", tmp_path / "own", *pages).stdout
    assert "28 slices, a base sequence B of 4096 entries" in shown and "below 2^38" in shown
    addresses = [rng.getrandbits(38) for _ in range(20000)]
    expected = [tables.slice(address) for address in addresses]
    assert lookup(tmp_path / "own", addresses) == list(map(str, expected))

    run("slices", "show", "--map", tmp_path / "own", "-o", tmp_path / "mine.tbl")
    written = Tables(tmp_path / "BaseSequence_mine.tbl", tmp_path / "PermSelectMasks_mine.tbl")
    assert (tmp_path / "PermSelectMasks_mine.tbl").read_text().startswith("18 37\n")
    assert [written.slice(address) for address in addresses] == expected


def test_two_pages_determine_only_themselves(tmp_path):
    tables = real_tables("SKX_24")
    pages = write_pages(tmp_path, tables, 2, random.Random(2))
    assert "undetermined" in run("slices", "solve", "-o", tmp_path / "map", *pages).stdout
    inside = int(pages[0].stem[6:], 16) + 0x12340
    assert lookup(tmp_path / "map", [inside, inside ^ 1 << 30]) == \
        [str(tables.slice(inside)), "unknown"]
    assert "unknown" in run("slices", "solve", "-o", tmp_path / "x.tbl", *pages, status=1).stderr
    assert not list(tmp_path.glob("*.tbl"))


ROW_STYLES = {
    "plain": ("", "{:#x},{}\n"),
    "decimal, with a title": ("Run of 2 May\n\naddress,slice\n", "{},{}\n"),
    "spreadsheet": ("\ufeffAddress;Slice;\r\n;;\r\n", '"0X{:X}";"{}";\r\n'),
    "data frame, pasted": ("```\naddress,slice\n", "{},{}.0\n"),
    "bare hex and blanks": ("# lines\n", "  {:012x}   {}\n"),
    "columns named and swapped": ("slice\tcount\tpaddr\n", "{1}\t1000\t{0:#x}\n"),
}


@pytest.mark.parametrize("style", ROW_STYLES)
def test_rows_as_people_save_them_give_the_same_masks(tmp_path, style):
    heading, row = ROW_STYLES[style]
    rng = random.Random(3)
    addresses = [rng.getrandbits(38) for _ in range(400)]
    rows = [row.format(address, eight_slices(address) ^ (index % 100 == 0))
            for index, address in enumerate(addresses)]
    (tmp_path / "rows").write_text(heading + "".join(rows), encoding="utf-8", newline="")
    solved = run_json("slices solve", tmp_path / "rows")
    assert [int(mask, 16) for mask in solved["masks"]] == MASKS
    assert (solved["form"], solved["evidence"]["outvoted"]) == ("linear", 4)


def test_a_linear_map_becomes_the_published_tables(tmp_path):
    run("slices", "show", "intel-8", "-o", tmp_path / "BaseSequence_8.tbl")
    written = Tables(tmp_path / "BaseSequence_8.tbl", tmp_path / "PermSelectMasks_8.tbl")
    assert [written.slice(int(address, 16)) for address in VECTORS] == [1, 5, 6]


@pytest.mark.parametrize("name, content, words", [
    ("rows", b"0x40,1\n0x80,one\n", "rows:2: 'one' is not a slice"),
    ("rows", b"64,1\n1.23E+11,2\n", "rows:2: '1.23E+11' is not a physical address"),
    ("rows", b"address,slice\n1.23E+11,2\n64,1\n", "rows:2: '1.23E+11' is not a physical address"),
    ("rows", b"0x40,1,1000\n", "needs a header"),
    ("rows", b"0x40,1\n0x80,2\n", "undetermined"),
    ("rows", b"", "has no row"),
    ("PADDR_0x200000.map", b"\1" * 100, "has 100 bytes"),
    ("PADDR_0x201000.map", b"\1" * 32768, "not the physical address of a 2 MiB page"),
    ("page.bin", b"\0\1" * 16384, "PADDR_0x<address>.map"),
    ("PADDR_0x0.map", bytes(random.Random(4).choices(range(12), k=32768)), "fit no function"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_measurements_name_the_cause_and_leave_the_old_map(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "map").write_text("earlier")
    assert words in run("slices", "solve", "-o", tmp_path / "map", tmp_path / name, status=1).stderr
    assert (tmp_path / "map").read_text() == "earlier"


def test_a_range_gives_each_slices_share():
    tables = real_tables("SKX_14")
    shares = run_json("slices lookup", "--map", table_path("SKX_14"), "--range", "0x40000000+2M")
    page = tables.page(0x40000000)
    assert shares["lines"] == [page.count(number) for number in range(14)]
    shares = run_json("slices lookup", "--map", "intel-4", "--range", "0-1T")
    assert (shares["lines"], shares["unknown"]) == ([1 << 30] * 4, 3 << 32)
    assert "25.000%" in run("slices", "lookup", "--map", "intel-4", "--range", "4k-8k").stdout
    run("slices", "lookup", "--map", "intel-4", "--range", "8-4", status=2)


def test_addresses_as_typed_or_piped():
    words = ["slices", "lookup", "--map", "intel-8"]
    assert run(*words, "-", input="\ufeffaddress\r\n0X40\r\n\r\n305419904\r\n").stdout == "1\n5\n"
    assert "input:2: 'abc'" in run(*words, "-", input="0x40\nabc\n", status=1).stderr
    assert "input:1: 'abc'" in run(*words, "-", input="abc\n0x40\n", status=1).stderr
    assert not run(*words, "0x40", "zz", status=2).stdout
    assert run_json("slices lookup", "--map", "intel-8", "0x40", 1 << 40)["addresses"] == \
        [{"address": "0x40", "slice": 1}, {"address": "0x10000000000", "slice": None}]


def test_a_map_of_version_1_opens_and_a_damaged_or_newer_one_does_not(tmp_path):
    stored = ROOT / "tests/data/slice-map-v1.json"
    assert lookup(stored, [0x800000, 0x800040, 0x800400, 0x900000, 0x40, 0x1800000]) == \
        ["2", "0", "1", "unknown", "unknown", "unknown"]
    for change, words in (({"schema": 2}, "newer"), ({"table": [0]}, '"table"'),
                          ({"masks": ["0x1", "0x80"]}, '"masks"'), ({"kind": "x"}, "not a slice")):
        (tmp_path / "map").write_text(json.dumps({**json.loads(stored.read_text()), **change}))
        assert words in run("slices", "show", tmp_path / "map", status=1).stderr


def test_only_the_addresses_of_a_table_are_looked_up():
    words = ["slices", "lookup", "--map", "intel-8", "-"]
    assert run(*words, input="address,slice\n0x40,7\n0x12345680,7\n").stdout == "1\n5\n"
    assert run(*words, input='"count";"paddr"\n9;0x40\n9;0x12345680\n').stdout == "1\n5\n"
    assert run(*words, input="Hot addresses\n0x40, 0x12345680\n").stdout == "1\n5\n"


def test_measurements_are_never_replaced_by_the_map(tmp_path):
    pages = [tmp_path / f"PADDR_{page << 21:#x}.map" for page in range(3)]
    rows = tmp_path / "rows"
    for path in *pages, rows:
        path.write_bytes(bytes(32768))
    for words in pages, [f"{tmp_path}/./rows", rows]:
        assert "would replace" in run("slices", "solve", "-o", *words, status=2).stderr
    assert pages[0].read_bytes() == rows.read_bytes() == bytes(32768)
