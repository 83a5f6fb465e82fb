import subprocess
import sys
from html.parser import HTMLParser

import pytest

from tests.resources import REPOSITORY

PORT = f"{REPOSITORY}/examples/foreign/drag.py:drag"
CAPTURE = REPOSITORY / "examples/foreign/drag.csv"
REPAIRED = ["--set", "round_product=true", "--set", "round_drop=true"]


def test_the_exit_status_follows_the_verdict(cli):
    wrong = cli("check", PORT, "--against", CAPTURE, "--json")
    assert wrong.status == 1 and wrong.json["exact"] < wrong.json["total"] == 100
    assert cli("check", PORT, "--against", CAPTURE, *REPAIRED).status == 0
    assert cli("ablate", PORT, "--against", CAPTURE, "--json").json["trials"][-1]["exact"] == 100


def test_a_recording_is_reproducible_and_checks_against_its_source(cli, tmp_path):
    for name in ("a.npz", "b.npz"):
        assert cli("capture", PORT, "--inputs", "dt=0..0.2", "-o", tmp_path / name).status == 0
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert cli("check", PORT, "--against", tmp_path / "a.npz", "--json").json["exact"] == 1000


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "import math\ndef drag(speed, dt):\n    return math.exp(speed * 200)\n",
            "raised OverflowError: math range error, at port.py line 3: return math.exp",
        ),
        ("def drag(speed, dt)\n", "at port.py line 1"),
        ("import absent\n", "No module named 'absent', at port.py line 1"),
        ("def drags(speed, dt): ...\n", "Did you mean drags?"),
        ("def drag(speed, dt): ...\n", "row 1: drag returned None for result"),
        ("def drag(speed, dt): raise SystemExit(0)\n", "raised SystemExit"),
        ("drag = 3\n", "not a function"),
    ],
)
def test_a_broken_port_gets_one_line_and_status_2(cli, tmp_path, source, message):
    (tmp_path / "port.py").write_text(source)
    outcome = cli("check", f"{tmp_path}/port.py:drag", "--against", CAPTURE)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_a_port_may_print_import_its_neighbour_and_start_with_a_bom(cli, tmp_path):
    (tmp_path / "drag_tuning.py").write_text("FRICTION = 6\n")
    (tmp_path / "port.py").write_text(
        "\ufefffrom drag_tuning import FRICTION\r\ndef drag(speed, dt):\r\n print(1)\r\n return 0"
    )
    assert cli("check", f"{tmp_path}/port.py:drag", "--against", CAPTURE, "--json").json["total"]


def test_a_hostile_name_stays_text_in_the_page_and_the_terminal(cli, tmp_path):
    name = "<script>$\\x\x1b[2J"
    (tmp_path / "capture.csv").write_text(f"speed,dt,{name}\n1.5,0.5,7.5\n2.5,0.25,7.5\n")
    page = tmp_path / "report.html"
    outcome = cli("check", PORT, "--against", tmp_path / "capture.csv", "--html", page)
    assert "\x1b" not in outcome.out and "\\x1b[2J" in outcome.out
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(page.read_text())
    assert "img" in tags and "script" not in tags and "&lt;script&gt;" in page.read_text()


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from samebits.cli.main import run; run(['--help']);"
        "print(sorted({'numpy', 'numba', 'llvmlite', 'lupa', 'z3', 'rich'} & set(sys.modules)))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "check" in printed and printed.endswith("[]\n")


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "port.py:f", "--against", "rows.csv", "--html", "rows.csv"],
        ["check", "port:f", "--against", "rows.csv", "--html", "port.py"],
        ["check", "cmd:python 'port.py'", "--against", "rows.csv", "--html", "./port.py"],
        ["capture", "port.py:f", "-o", "link.csv"],
        ["capture", "port.py:f", "--rows", "rows.csv", "-o", "rows.csv"],
        ["qvm", "asm", "rows.csv", "-o", "a.qvm", "--map", "rows.csv"],
    ],
)
def test_no_command_writes_over_its_own_input(cli, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    files = {"port.py": "def f(x): return x", "rows.csv": "x,result\n1,1\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link.csv").symlink_to("port.py")
    outcome = cli(*arguments)
    assert outcome.status == 2 and "would overwrite the input" in outcome.err
    assert {name: (tmp_path / name).read_text() for name in files} == files
