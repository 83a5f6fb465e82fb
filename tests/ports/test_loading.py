"""Each port sees its own modules, and nothing that it does is taken for a verdict."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from samebits import BadInput, Capture, check, load_port, prove
from samebits.ports.process import split_command

SIX = Capture({"x": np.float32([1]), "result": np.float32([6])})
SAMEBITS = [sys.executable, "-m", "samebits"]
WAYS_TO_IMPORT = {
    "at the top": ("consts.py", "from consts import K\ndef f(x): return x * K"),
    "in the function": ("consts.py", "def f(x):\n from consts import K\n return x * K"),
    "a folder": ("lib/consts.py", "import lib.consts\ndef f(x): return x * lib.consts.K"),
    "its own path": (
        "lib/consts.py",
        "import sys, os\nsys.path.append(os.path.dirname(__file__) + '/lib')\n"
        "import consts\ndef f(x): return x * consts.K",
    ),
}


def project(folder, way, constant):
    helper, source = WAYS_TO_IMPORT[way]
    (folder / helper).parent.mkdir(parents=True, exist_ok=True)
    (folder / helper).write_text(f"K = {constant}\n")
    os.utime(folder / helper, (0, 0))
    (folder / "port.py").write_text(source)
    return f"{folder}/port.py:f"


@pytest.mark.parametrize("way", WAYS_TO_IMPORT)
def test_two_ports_do_not_share_a_helpers_name(tmp_path, way):
    old, new = (load_port(project(tmp_path / str(k), way, k)) for k in (6.0, 8.0))
    assert [check(port, SIX).same for port in (old, new, old)] == [True, False, True]
    assert type(prove(new, old)).__name__ != "Proved"


@pytest.mark.parametrize("way", WAYS_TO_IMPORT)
def test_an_edit_is_seen_though_its_size_and_time_are_the_same(tmp_path, monkeypatch, way):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    assert check(project(tmp_path, way, 6.0), SIX)
    assert not check(project(tmp_path, way, 8.0), SIX)


def test_the_programs_own_module_is_neither_used_nor_lost(tmp_path, monkeypatch):
    (tmp_path / "programs_own.py").write_text("def f(x): return x * 6")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    mine = __import__("programs_own")
    (tmp_path / "programs_own.py").write_text("def f(x): return x * 8")
    assert not check("programs_own:f", SIX)
    assert sys.modules.pop("programs_own") is mine


def test_a_helper_with_a_loaded_librarys_name_is_not_passed_over(tmp_path):
    (tmp_path / "random.py").write_text("def random(): return 6")
    (tmp_path / "port.py").write_text("from random import random\ndef f(x): return random()")
    with pytest.raises(BadInput, match=r"Rename random\.py"):
        load_port(f"{tmp_path}/port.py:f")


def spin(x):
    while True:
        try:  # noqa: SIM105
            x += 1
        except Exception:
            pass


def test_a_function_with_a_timeout_is_stopped_and_the_next_one_runs():
    with pytest.raises(BadInput, match=r"row 1: spin\(x=1.0\) gave no answer for 0.2 s"):
        check(load_port(spin, timeout=0.2), SIX)
    slow = load_port(lambda x: time.sleep(0.05) or x, timeout=1)
    rows = np.arange(25, dtype=np.float32)
    assert check(slow, Capture({"x": rows, "result": rows}))


def run_port(tmp_path, source, verb="check", *options):
    (tmp_path / "port.py").write_text(f"import ctypes, os, time\n{source}\n")
    (tmp_path / "rows.csv").write_text("x:f32,result:f32\n1,1\n2,2\n")
    arguments = [verb, "port.py:f", "--against", "rows.csv", *options]
    return subprocess.run([*SAMEBITS, *arguments], cwd=tmp_path, capture_output=True, text=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("verb", "deed", "message"),
    [
        ("check", "while x: pass", "gave no answer for 0.5 s, at port.py line 4"),
        ("check", "time.sleep(600)", "gave no answer for 0.5 s"),
        ("check", "ctypes.string_at(0)", "crashed (Segmentation fault)"),
        ("ablate", "os._exit(0)", "exited with status 0"),
        ("explain", "os._exit(1)", "exited with status 1"),
    ],
)
def test_a_python_port_that_hangs_or_dies_gives_status_2_and_its_row(tmp_path, verb, deed, message):
    source = f"def f(x, on=True):\n if x == 2:\n  {deed}\n return x"
    done = run_port(tmp_path, source, verb, "--timeout", "0.5")
    assert (done.returncode, done.stdout) == (2, "")
    assert f"error: row 2: f(x=2.0) {message}" in done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_port_cannot_choose_the_exit_status(tmp_path):
    leaving = run_port(tmp_path, "os._exit(0)")
    assert (leaving.returncode, leaving.stderr) == (
        2,
        "error: loading port.py exited with status 0\n",
    )
    wrong = run_port(tmp_path, "import atexit; atexit.register(os._exit, 0)\ndef f(x): return 0")
    assert (wrong.returncode, wrong.stdout[:9]) == (1, "DIFFERENT")


HANGING_C = """#include <stdio.h>
#include <unistd.h>
float f(float x) { FILE *to = fopen("pid", "w"); fprintf(to, "%d\\n", getpid()); fclose(to);
  sleep(60); return x; }"""
HANGING_PYTHON = """import os, time
def f(x):
    with open("pid", "w") as to: print(os.getpid(), file=to)
    time.sleep(60)"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("port", "ending"),
    [
        ("./port.so:f", signal.SIGKILL),
        ("cmd:sh -c 'sleep 60 & echo $! > pid; wait'", signal.SIGKILL),
        ("port.py:f", signal.SIGKILL),
        ("port.py:f", signal.SIGINT),
    ],
)
def test_no_worker_outlives_samebits(tmp_path, program, port, ending):
    (tmp_path / "rows.csv").write_text("x:f32,result:f32\n1,1\n")
    (tmp_path / "port.py").write_text(HANGING_PYTHON)
    if ".so" in port:
        build = [program("gcc"), "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "port.so"]
        subprocess.run(build, input=HANGING_C, text=True, check=True)
    arguments, pid = ["check", port, "--against", "rows.csv", "--timeout", "60"], tmp_path / "pid"
    with subprocess.Popen([*SAMEBITS, *arguments], cwd=tmp_path) as samebits:
        assert soon(lambda: pid.exists() and pid.read_text().endswith("\n"))
        assert is_running(int(pid.read_text()))
        samebits.send_signal(ending)
    assert soon(lambda: not is_running(int(pid.read_text())))


def test_a_quoted_windows_path_is_one_word():
    line = r'"C:\Program Files\nodejs\node.exe" C:\O' + "'" + r"Brien\port.js #1"
    words = [r"C:\Program Files\nodejs\node.exe", r"C:\O'Brien\port.js", "#1"]
    assert split_command(line, windows=True) == words


def test_piped_output_is_utf_8_whatever_the_code_page(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = run_port(tmp_path, "f = lambda x: x\nf.__name__ = '\\u0394v'")
    assert done.stdout.startswith("SAME BITS: \u0394v")


def test_a_port_that_powershell_saved_is_told_so(tmp_path):
    (tmp_path / "port.py").write_text("def f(x): return x * 6", "utf-16")
    with pytest.raises(BadInput, match=r"port\.py is saved as UTF-16"):
        load_port(f"{tmp_path / 'port.py'}:f")
