import pkgutil
import re

from samebits.cli import commands


def test_help_lists_every_command_under_a_job(cli):
    text = cli("--help").out.partition("Start:")[2]
    listed = re.findall(r"^  (\w+)  ", text, re.MULTILINE)
    assert sorted(listed) == [each.name for each in pkgutil.iter_modules(commands.__path__)]


def test_doctor_says_what_a_missing_toolchain_would_allow(cli, monkeypatch, program, tmp_path):
    def node():
        return next(p for p in cli("doctor", "--json").json["parts"] if p["name"] == "Node.js")

    assert node()["found"] == program("node")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert node()["found"] is None and "JavaScript" in node()["allows"]
    assert "Node.js: Install" in cli("doctor").out
