import gzip
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from samebits import BadInput, Capture, read_capture, write_capture
from samebits.bits import to_words, type_of
from samebits.captures.names import fold
from tests.mutation import mutations

SAMPLES = Path(__file__).parent / "samples"
FORMATS = ["csv", "tsv", "jsonl", "json", "npz", "csv.gz", "jsonl.gz"]
EDGES = Capture(
    {
        "in.x": np.uint32([0x8000_0000, 1, 0x7F80_0001, 0xFF80_0000, 0x3DCC_CCCD]).view("f4"),
        "in.n": np.int32([-(2**31), -1, 0, 7, 2**31 - 1]),
        "out.wide": np.array([0.1, -0.0, 5e-324, np.inf, -np.nan]),
        "out.hash": np.uint32([0, 1, 2**31, 2**32 - 1, 5]),
    },
    {"probe": "edges", "seed": 3},
)
CLEAN = "speed:f32,time step:f32,count:i32\n1851.25928,0.5,3\n1.125,1e-05,-4000\n"


def words(capture):
    return {
        fold(name): (type_of(values), to_words(values).tolist())
        for name, values in capture.columns.items()
    }


@pytest.fixture
def read(tmp_path):
    def read_content(content, name="capture.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_capture(tmp_path / name)

    return read_content


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_keeps_every_word_and_the_provenance(tmp_path, suffix):
    write_capture(EDGES, tmp_path / f"edges.{suffix}")
    again = read_capture(tmp_path / f"edges.{suffix}")
    assert (words(again), again.provenance) == (words(EDGES), EDGES.provenance)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "npz"])
def test_version_1_files_open_whole(suffix):
    stored = read_capture(SAMPLES / f"version-1.{suffix}")
    assert (words(stored), stored.provenance) == (words(EDGES), EDGES.provenance)


def test_a_newer_version_is_refused_by_name(read):
    with pytest.raises(BadInput, match="version 2 is newer"):
        read((SAMPLES / "version-1.csv").read_text().replace('"version": 1', '"version": 2'))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        f"```csv\n{CLEAN}```\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Drag test, run 2\nRecorded in,2026\n\n" + CLEAN.replace("\n", "\n,,\n"),
        " SPEED : F32 , Time_Step:f32 , Count:i32,\n"
        "1851.25928f, 0x3f000000, 3,\n0x1.2p0,1E-5,-4000.0,",
        'speed:f32,time step:f32,count:i32\n"1,851.25928",0.5,3\n1.125,1e-05,"-4,000"\n',
        "speed:f32;time step:f32;count:i32\n1.851,25928;0,5;3\n1,125;1e-05;-4.000\n",
        ",speed:f32,time step:f32,count:i32\n0,1851.25928,0.5,3\n1,1.125,1e-05,-4000\n",
        "# speed:f32 timestep:f32 count:i32\n1851.25928 0.5  3\n1.125 1e-05 -4000\n",
        CLEAN.replace("1.125", "# second run\nspeed:f32,time step:f32,count:i32\n1.125"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_words(read, saved):
    assert words(read(saved)) == words(read(CLEAN))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "x:f32,y:f32\n", "has no rows"),
        ("a.csv", "1,2\n3,4\n", "no header"),
        ("a.csv", "x,y\n1,2\n3\n", "line 3, column y: the value is missing"),
        ("a.csv", "x,y\n1,2\n#N/A,4\n", "line 3, column x: '#N/A' is not a number"),
        ("a.csv", "x,y\n1,2\n1,5,2,5\n", "line 3: 4 values"),
        ("a.csv", "x;y\n1,234;2\n", "may be a fraction or a grouped"),
        ("a.csv", "x;y;z\n1;2;3\n\n4;5;1,234\n6;7;8\n", "line 4: '1,234' may be a fraction"),
        ("a.csv", "x:f16,y\n1,2\n", "unknown type 'f16'"),
        ("a.csv", "x:f32,y:f32\nm,s\n1,2\n", "line 2, column x: 'm' is not a number"),
        ("a.csv", "x,x\n1,2\n", "two columns are named 'x'"),
        ("a.csv", "x:f32,y\n1e50,2\n", "too large for f32"),
        ("a.csv", "x,\xe9\n1,2\n".encode("cp1252"), "not UTF-8"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "not a whole gzip file"),
        ("a.json", "[]", "has no rows"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.jsonl", '{"x": 1, "y": null}', "y is null"),
        ("a.jsonl", '{"x": 1, "y": 2}\n{"x": 1}', "line 2: 'y' is in this record or the first"),
        ("a.npz", "PK", "not a readable .npz"),
        ("a.xlsx", "PK", "is a workbook"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_bad_input_names_its_cause(read, name, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content, name)


@pytest.mark.parametrize(
    ("cells", "word_type"),
    [
        (["0.1", "851.259277"], "f32"),
        (["0.10000000149011612", "2"], "f32"),
        (["12345.677734", "2"], "f32"),
        (["0.30000000000000004", "2"], "f64"),
        (["1e300", "2"], "f64"),
        (["-3", "2"], "i32"),
        (["\u22123", "2"], "i32"),
        (["-1", "4000000000"], "i64"),
        (["0x5deece66d", "0xb"], "u64"),
        (["-0", "2"], "f32"),
        (["4000000000", "2"], "u32"),
        (["0x43dc0000", "0x00000000"], "f32"),
        (["0x40312b851eb851ec", "0x0"], "f64"),
    ],
)
def test_an_untyped_column_gets_the_narrowest_type_that_explains_it(read, cells, word_type):
    assert type_of(read("\n".join(["x", *cells])).columns["x"]) == word_type


def test_a_decimal_beside_a_binary32_tie_is_rounded_once(read):
    capture = read("x:f32\n1.00000005960464477539062500000001\n1.000000059604644775390625\n")
    assert words(capture)["x"][1] == [0x3F80_0001, 0x3F80_0000]


def test_json_records_may_nest_and_carry_labels(read):
    record = {"name": "a", "in": {"v:f32": [1, -0.0]}, "out": {"hit": True}}
    capture = read(json.dumps([record]), "a.json")
    assert list(capture.columns) == ["in.v_0", "in.v_1", "out.hit"]
    assert words(capture)["inv1"] == ("f32", [0x8000_0000])
    assert capture.labels == ("name",)


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.jsonl", '\ufeff// run 2\r{"x": 0.5}\r\r{"x": 2}'),
        ("a.json", '{"x": 0.5}\r\n{"x": 2}\r\n'),
    ],
)
def test_json_lines_as_people_save_them(read, name, saved):
    assert words(read(saved, name)) == {"x": ("f32", [0x3F00_0000, 0x4000_0000])}


def test_numpys_own_archive_is_read(tmp_path):
    np.savez(tmp_path / "a.npz", v=np.float32([[1, 2]]), n=np.int64([-5]), r=np.array([0.1]))
    types = {name: entry[0] for name, entry in words(read_capture(tmp_path / "a.npz")).items()}
    assert types == {"v0": "f32", "v1": "f32", "n": "i32", "r": "f64"}


def test_a_name_is_never_written_as_a_formula(tmp_path):
    write_capture(Capture({"=cmd()": np.int32([1])}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'=cmd():i32"


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "npz"])
def test_a_damaged_file_gives_a_capture_or_a_clear_error(read, suffix):
    refused = 600
    for damaged in mutations((SAMPLES / f"version-1.{suffix}").read_bytes(), refused):
        with suppress(BadInput):
            assert len(read(damaged, f"a.{suffix}")) > 0
            refused -= 1
    assert 0 < refused < 600
