"""Fixtures for what a user may not have: shared data, game files and outside programs."""

import json
import shutil
from dataclasses import dataclass
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

from samebits.cli.main import run
from tests import resources

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


collect_ignore = [] if find_spec("pypcode") else ["native"]


def pytest_addoption(parser):
    help_text = "Fail a test that skips, unless it is for want of game files or reference data."
    parser.addoption("--strict-skips", action="store_true", help=help_text)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A test or fixture that raises `Missing` is skipped, with that reason."""
    report, error = (yield), call.excinfo and call.excinfo.value
    if isinstance(error, resources.Missing):
        report.outcome = "skipped"
        report.longrepr = str(item.path), item.location[1] + 1, f"Skipped: {error}"
    if not isinstance(error, resources.NotDistributed):
        _refuse_skip(item.config, report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    _refuse_skip(collector.config, report)
    return report


def _refuse_skip(config, report):
    if report.skipped and config.getoption("--strict-skips"):
        report.outcome, report.longrepr = "failed", f"It may not be skipped: {report.longrepr}"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference captures and puzzles."""
    return resources.shared()


@pytest.fixture(scope="session")
def game_file():
    """`game_file("urt434-qagame")` is the path of that real QVM."""
    return resources.game_file


@pytest.fixture(scope="session")
def openarena_maps():
    return resources.openarena_maps()


@pytest.fixture(scope="session")
def ioq3ded():
    return resources.ioq3ded()


@pytest.fixture(scope="session")
def program():
    """`program("gcc")` is the path of that program."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def json_lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """`cli("check", port, "--against", capture)` runs the command line in this process."""

    def invoke(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return invoke
