"""The runner, against a harness in Python."""

import sys

import numpy as np
import pytest

from samebits import check
from samebits.captures.probe import Field
from samebits.captures.table import Capture
from samebits.ports.languages.builds import cached_build
from samebits.ports.languages.harness import HarnessPort
from samebits.ports.port import PortFailure
from samebits.ports.shapes import Number, Record, Repeated, leaves, match_outputs
from samebits.support.errors import BadInput

HARNESS = """
import os, struct, sys
rows, out = open(sys.argv[1], "rb").read(), open(sys.argv[2], "wb", buffering=0)
for n, total in struct.iter_unpack("<bf", rows):
    print("chatter")
    if n == 13: sys.exit("unlucky")
    if n == 14: os._exit(0)
    while n == 15: pass
    out.write(struct.pack("<qf", 2 * n, total + n))
"""


class Doubling(HarnessPort):
    def __init__(self, timeout=30.0):
        total = Field("total")
        super().__init__("f", [Field("n", "i8"), total], [Field("result", "i64"), total], timeout)

    def command(self):
        return [sys.executable, "-S", "-c", HARNESS]


def test_a_changed_parameter_is_an_input_only_where_the_capture_says_so():
    n = np.array([1, -2], np.int32)
    plain = {"n": n, "result": 2 * n, "total": n.astype(np.float32)}
    assert check(Doubling(), Capture(plain)).status == "same"
    assert check(Doubling(), Capture({**plain, "total": plain["total"] + 1})).status == "different"
    both = {"n": n, "in.total": np.float32([5, 5]), "out.total": np.float32([6, 3])}
    assert check(Doubling(), Capture(both)).status == "same"


@pytest.mark.parametrize(
    ("n", "words"),
    [(13, "failed: unlucky"), (14, "status 0"), (15, "no answer for 1 s"), (300, "takes it as i8")],
)
def test_a_failure_names_its_row(n, words):
    with pytest.raises(PortFailure, match=words) as failure:
        Doubling(1.0 if n == 15 else 30.0).run({"n": np.array([1, 2, n, 3])}, {"result": "i64"})
    assert failure.value.row == 2


def test_columns_are_flattened_as_in_native_captures():
    shape = Record((("time", Number("i32")), ("base", Repeated(Number("f32"), 2))))
    assert [leaf.column for leaf in leaves("tr", shape)] == ["tr_time", "tr_base_0", "tr_base_1"]


def test_outputs_match_by_name_and_then_by_order():
    assert match_outputs("f", ["result_x", "result_y"], ["y", "x"]) == [1, 0]
    assert match_outputs("f", ["result_0", "result_1", "v"], ["a", "b"]) == [0, 1]
    with pytest.raises(BadInput, match="no 'c'"):
        match_outputs("f", ["a", "b"], ["b", "c"])


def test_a_build_is_made_again_only_when_a_file_that_it_read_changes(tmp_path):
    header, made = tmp_path / "header", []

    def make(folder):
        made.append(header.read_text())
        (folder / "product").write_text(made[-1])
        return [header]

    for text in ("one", "one", "two"):
        header.write_text(text)
        build = cached_build(str(tmp_path), ["product"], make)
        assert (build.folder / "product").read_text() == text
    assert made == ["one", "two"]
