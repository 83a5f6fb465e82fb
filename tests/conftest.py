"""Fixtures for what a user may not have: shared data, game files and outside programs."""

import json
import shutil
from dataclasses import dataclass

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test that finds something missing is skipped, with that reason."""
    try:
        return (yield)
    except resources.Missing as reason:
        pytest.skip(str(reason))


def _or_skip(find, *arguments):
    try:
        return find(*arguments)
    except resources.Missing as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def shared():
    """The folder of reference captures and puzzles."""
    return _or_skip(resources.shared)


@pytest.fixture(scope="session")
def game_file():
    """`game_file("urt434-qagame")` is the path of that real QVM."""
    return lambda name: _or_skip(resources.game_file, name)


@pytest.fixture(scope="session")
def openarena_maps():
    return _or_skip(resources.openarena_maps)


@pytest.fixture(scope="session")
def ioq3ded():
    return _or_skip(resources.ioq3ded)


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
