"""`samebits explain` as a user runs it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.resources import REPOSITORY

EXAMPLES = REPOSITORY / "examples" / "explain"


@pytest.fixture
def example(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return "swell.py:swell", "--against", "swell.csv"


def test_the_json_keeps_its_first_version_s_keys(cli, example):
    outcome = cli("explain", *example, "--json")
    sample = json.loads((Path(__file__).parent / "explanation-v1.json").read_text())
    assert (outcome.status, outcome.json["status"], outcome.json["version"]) == (0, "repaired", 1)
    assert outcome.json.keys() >= sample.keys()
    assert outcome.json["ablation"][0].keys() >= sample["ablation"][0].keys()
    assert [each["kind"] for each in outcome.json["findings"]] == ["precision", "alias"]
    written, rounded, unaliased, both = outcome.json["ablation"]
    assert rounded["worst_abs"] > 5 * written["worst_abs"]
    assert max(rounded["exact"], unaliased["exact"]) < 50
    assert both["exact"] == both["total"]


def test_the_emitted_test_passes_and_fails_once_the_repair_is_undone(cli, example):
    def run_guard():
        script = (
            "import test_swell as t; [f() for n, f in vars(t).items() if n.startswith('test_')]"
        )
        return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (
        cli("explain", *example, "--write", "fixed.py", "--emit-test", "test_swell.py").status == 0
    )
    assert run_guard().returncode == 0
    shutil.copy("fixed.py", "test_swell_data/without_1.py")
    assert "These wrong models pass" in run_guard().stderr
    shutil.copy("swell.py", "fixed.py")
    assert "DIFFERENT" in run_guard().stderr


def test_a_repaired_port_needs_no_repair(cli, example):
    cli("explain", *example, "--write", "swell.py")
    repaired = Path("swell.py").read_text()
    outcome = cli("explain", *example, "--write", "again.py")
    assert (outcome.status, outcome.out.split(":")[0]) == (0, "SAME BITS")
    assert Path("again.py").read_text() == repaired


def test_no_repair_writes_no_source_but_draws_the_residual(cli, example):
    arguments = "--write", "fixed.py", "--plot", "left.png", "--html", "page.html"
    outcome = cli("explain", "glide.py:glide", "--against", "glide.csv", *arguments)
    assert outcome.status == 1
    assert not Path("fixed.py").exists()
    assert Path("left.png").read_bytes().startswith(b"\x89PNG")
    assert "as if that term were missing" in Path("page.html").read_text()


def test_source_stays_text_on_the_page(cli, example):
    Path("swell.py").write_text(Path("swell.py").read_text().replace("# one octave", "# <script>"))
    cli("explain", *example, "--html", "page.html")
    assert "&lt;script&gt;" in Path("page.html").read_text()


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: f"# coding: latin-1\n# \xe9\n{text}".encode("latin-1"),
    ],
)
def test_a_port_is_read_however_it_was_saved(cli, example, encode):
    Path("swell.py").write_bytes(encode(Path("swell.py").read_text()))
    assert cli("explain", *example, "--write", "fixed.py").status == 0
    assert cli("check", "fixed.py:swell", *example[1:]).status == 0
    assert "Ã" not in Path("fixed.py").read_bytes().decode("latin-1")


@pytest.mark.parametrize(
    "option",
    [
        ("--budget", "0"),
        ("--budget", "nan"),
        ("--plot", "x.txt"),
        ("--write", "no/such.py"),
        ("--write", "swell.csv"),
    ],
)
def test_bad_options_are_refused_before_the_search(cli, example, option):
    outcome = cli("explain", *example, *option)
    assert (outcome.status, outcome.out) == (2, "")


@pytest.mark.parametrize("command", ["fit", "constant"])
def test_the_other_commands_keep_their_first_version_s_keys(cli, example, command):
    sample = json.loads((Path(__file__).parent / f"{command}-v1.json").read_text())
    answer = cli(command, *(example if command == "fit" else [1014763457]), "--json").json
    assert answer.keys() >= sample.keys()
    assert (answer["format"], answer["version"]) == (sample["format"], 1)
