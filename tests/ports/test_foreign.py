import shlex
import subprocess
import sys

import numpy as np
import pytest

import samebits
from samebits import BadInput, Capture, check, load_port
from tests.resources import REPOSITORY

EXAMPLES = REPOSITORY / "examples" / "foreign"
DRAG = EXAMPLES / "drag.csv"
COUNTING = Capture({"n": np.arange(3000, dtype=np.int32), "result": np.arange(3000, dtype="i4")})

AWKWARD_C = r"""
#include <stdio.h>
int crashes(int n) { if (n == 1234) *(volatile int *)0 = 1; return n; }
int hangs(int n) { for (volatile int stuck = n == 77; stuck;) {} return n; }
float chatty(float x) { puts("hello"); fflush(stdout); return x; }
unsigned long long wide(signed char a, unsigned short b, long long c) { return c + a * b; }
void split(double x, unsigned n, float *half, int *odd) { *half = x / 2; *odd = n & 1; }
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory, program):
    folder = tmp_path_factory.mktemp("library")
    (folder / "awkward.c").write_text(AWKWARD_C)
    flags = ["-O1", "-ffp-contract=off", "-shared", "-fPIC", "-o", folder / "port.so"]
    subprocess.run([program("gcc"), *flags, folder / "awkward.c", EXAMPLES / "drag.c"], check=True)
    return folder / "port.so"


def python_command(tmp_path, body):
    """A command that holds its answers in a buffer, as C's stdio does."""
    (tmp_path / "port.py").write_text(
        "import json, os, sys, time\nout = open(1, 'w', buffering=4096)\n"
        f"for line in sys.stdin:\n    n = json.loads(line)['n']\n    {body}\n"
        "    print(json.dumps({'result': n}), file=out)\nout.flush()\n"
    )
    return "cmd:" + shlex.join([sys.executable, "-S", str(tmp_path / "port.py")])


def test_the_c_example_matches_and_takes_constants(library):
    assert check(f"{library}:drag", DRAG).exact == 100
    trials = samebits.ablate(f"{library}:drag_with", DRAG, {"friction": [5.5, 6.0]})
    assert [trial.exact == 100 for trial in trials] == [False, True]


def test_the_rust_example_matches(tmp_path, program):
    build = [program("rustc"), "--crate-type", "cdylib", EXAMPLES / "drag.rs"]
    subprocess.run([*build, "-o", tmp_path / "drag.so"], check=True)
    assert check(f"{tmp_path}/drag.so:drag", DRAG).exact == 100


def test_the_javascript_example_matches_the_library_at_the_edges(program, library):
    node = "cmd:" + shlex.join([program("node"), str(EXAMPLES / "drag.mjs")])
    assert check(node, DRAG).exact == 100
    edges = Capture({"speed": np.float32([-0.0, 3e38, np.inf]), "dt": np.float32([-1, -1, 1])})
    recorded = samebits.capture(load_port(f"{library}:drag"), rows=edges)
    assert check(node, recorded, ignore_nan_payload=True).exact == 3


def test_several_outputs_go_through_pointers(library):
    columns = {"x": np.array([3.0]), "n": np.uint32([2**31 + 1])}
    columns |= {"out.half": np.float32([1.5]), "out.odd": np.int32([1])}
    assert check(f"{library}:split", Capture(columns))


def test_a_library_takes_and_returns_integers_of_every_width(library):
    columns = {"a": np.int8([-128]), "b": np.uint16([65535]), "c": np.int64([-(2**62) - 1])}
    result = np.uint64([(-(2**62) - 1 - 128 * 65535) % 2**64])
    assert check(f"{library}:wide", Capture(columns | {"result": result}))


def test_a_library_keeps_a_signalling_nan_and_may_print(library):
    signalling = np.uint32([0x7F80_0001]).view(np.float32)
    assert check(f"{library}:chatty", Capture({"x": signalling, "result": signalling}))


def test_a_library_that_crashes_or_hangs_names_the_row(library):
    with pytest.raises(BadInput, match=r"row 1235: crashes\(n=1234\) crashed"):
        check(f"{library}:crashes", COUNTING)
    with pytest.raises(BadInput, match=r"row 78: hangs\(n=77\) gave no answer"):
        check(load_port(f"{library}:hangs", timeout=1.5), COUNTING)
    with pytest.raises(BadInput, match="no symbol 'absent'"):
        check(f"{library}:absent", COUNTING)


def test_a_command_need_not_flush(tmp_path):
    assert check(python_command(tmp_path, "pass"), COUNTING).exact == 3000


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if n == 1234: os._exit(3)", r'row 1235: on \{"n": 1234\}.*status 3'),
        ("if n == 0: time.sleep(60)", r'row 1: on \{"n": 0\}.*no answer for 2 s'),
        ("if n == 5: print('oops', file=out)", r"row 6: .*answered 'oops'"),
    ],
)
def test_a_command_that_fails_names_the_row(tmp_path, body, message):
    with pytest.raises(BadInput, match=message):
        check(load_port(python_command(tmp_path, body), timeout=2), COUNTING)
