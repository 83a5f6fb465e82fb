import pytest

from tests.bsp.building import yard
from tests.game.puppet import QVM


@pytest.fixture
def play(cli, tmp_path, monkeypatch):
    """`play("run", "a.txt")` runs a game command in a new folder, with the small game and map."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "yard.bsp").write_bytes(yard())
    return lambda *arguments: cli("game", *arguments, "--qvm", QVM, "--map", "yard.bsp")
