import pytest

from samebits.urt import Simulator
from tests.bsp.building import yard
from tests.urt.movement.toy import LAYOUT, QVM


@pytest.fixture
def yard_path(tmp_path):
    (tmp_path / "yard.bsp").write_bytes(yard())
    return tmp_path / "yard.bsp"


@pytest.fixture
def toy(yard_path):
    """`toy(**options)` is a simulator of the toy game on our own map."""
    return lambda **options: Simulator(QVM, yard_path, layout=LAYOUT, **options)


@pytest.fixture
def urt(cli, yard_path, tmp_path, monkeypatch):
    """`urt("move", "10 forward", ...)` writes the input and runs that command on the toy game."""
    monkeypatch.chdir(tmp_path)

    def run(command, content, *options, name="run.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        layout = [] if command == "replay" else ["--layout", LAYOUT]
        return cli("urt", command, name, "--qvm", QVM, "--map", yard_path, *layout, *options)

    return run
