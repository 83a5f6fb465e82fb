"""REPAIRED is a claim about the written file, and writing it loses nothing of the user's."""

import stat
import subprocess
import sys

import pytest

from samebits import check, explain, f32
from samebits.support.errors import BadInput

RANGES = {"v": (0, 900), "dt": (0, 0.2)}
STEP = "def port(v, dt):\n    return v - v * v * K * dt\n"
PORT = f"K = 0.0013\n{STEP}"
WITH_HELPER = "from drag_of_test import drop\n\ndef port(v, dt):\n    return v - drop(v, dt)\n"
HELPER = "def drop(v, dt):\n    return v * v * 0.0013 * dt\n"


def original(v, dt):
    return f32(v - f32(f32(f32(v * v) * f32(0.0013)) * dt))


@pytest.fixture
def capture(bench):
    return bench.capture(original, RANGES)


@pytest.mark.parametrize(
    "ending",
    [
        "for K in (0.0013, 0.002):\n    print(port(300.0, 0.1))\n",
        "K = 0.002 if port(1.0, 0.0) else K\n",
        "assert port(300.0, 0.1) == 300.0 - 300.0 * 300.0 * 0.0013 * 0.1\n",
    ],
)
def test_top_level_code_that_spoils_the_repair_spoils_the_claim(bench, capture, ending):
    explanation = explain(f"{bench.file(PORT + ending)}:port", capture)
    assert explanation.status == "unexplained"
    assert "whole file" in explanation.notes[0] or "AssertionError" in explanation.notes[0]


def test_harmless_top_level_calls_do_not(bench):
    bench.repair(f"{PORT}print(port(300.0, 0.1))\n", original, RANGES)


def test_a_script_may_explain_and_rewrite_its_own_port(bench, capture):
    call = f"import samebits\nsamebits.explain(port, {str(capture)!r}).write(__file__)\n"
    script = bench.file(PORT + call)
    subprocess.run([sys.executable, script], check=True, timeout=120)
    assert "f32(0.0013)" in script.read_text()


def test_a_file_that_fails_where_it_is_written_is_taken_back(bench, capture):
    bench.file("0.0013", "k.txt")
    reads = "import pathlib\nK = float(pathlib.Path(__file__).with_name('k.txt').read_text())\n"
    explanation = explain(f"{bench.file(reads + STEP)}:port", capture)
    (bench.folder / "elsewhere").mkdir()
    bench.file("0.002", "elsewhere/k.txt")
    earlier = bench.file("# An earlier repair.\n", "elsewhere/fixed.py")
    with pytest.raises(BadInput, match="in that place it matches"):
        explanation.write(earlier)
    assert earlier.read_text() == "# An earlier repair.\n"


def test_an_edit_made_during_the_search_is_kept(bench, capture):
    port = bench.file(PORT)
    explanation = explain(f"{port}:port", capture)
    port.write_text(f"{PORT}# New work.\n")
    with pytest.raises(BadInput, match="has changed since it was read"):
        explanation.write(port)
    assert port.read_text() == f"{PORT}# New work.\n"


def test_a_helper_s_copy_never_takes_another_file_s_name(bench, capture):
    helper = bench.file(HELPER, "drag_of_test.py")
    precious = bench.file("WORK = 1\n", "fixed_drag_of_test.py")
    explanation = explain(f"{bench.file(WITH_HELPER)}:port", capture)
    fixed = bench.folder / "fixed.py"
    assert explanation.write(fixed) == explanation.write(fixed)
    assert (precious.read_text(), helper.read_text()) == ("WORK = 1\n", HELPER)
    assert check(f"{fixed}:port", capture).same
    with pytest.raises(BadInput, match="would overwrite"):
        explanation.write(helper)


@pytest.mark.parametrize("name", ["port.py", "fixed.py"])
def test_the_mode_and_line_endings_are_kept(bench, capture, name):
    port, target = bench.folder / "port.py", bench.folder / name
    port.write_bytes(PORT.replace("\n", "\r\n").encode())
    port.chmod(0o700)
    explain(f"{port}:port", capture).write(target)
    content = target.read_bytes()
    assert b"f32" in content
    assert content.count(b"\n") == content.count(b"\r\n")
    assert stat.S_IMODE(target.stat().st_mode) == 0o700


@pytest.mark.parametrize("option", ["--emit-test", "--html"])
def test_no_other_output_replaces_the_port(cli, bench, capture, option):
    port = bench.file(PORT)
    assert cli("explain", f"{port}:port", "--against", capture, option, port).status == 2
    assert port.read_text() == PORT


def test_a_guard_s_data_goes_in_a_new_folder(cli, bench, capture):
    (bench.folder / "test_port_data").mkdir()
    mine = bench.file("mine", "test_port_data/capture.csv")
    test = bench.folder / "test_port.py"
    outcome = cli("explain", f"{bench.file(PORT)}:port", "--against", capture, "--emit-test", test)
    assert (outcome.status, mine.read_text()) == (0, "mine")
    assert "test_port_data-2/capture.csv" in test.read_text()
