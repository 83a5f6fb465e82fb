"""Ports that rebuild the faults of public bug reports."""

import pytest

from samebits import check, explain
from tests.repair.languages.bench import require_tools
from tests.resources import shared

_PUZZLES = [
    "advance", "bonus", "boost", "bulge", "coast", "compass", "compose", "debris", "direction",
    "dungeon", "fall", "forecast", "friction", "girth", "lattice", "matchup", "minimap", "rating",
    "rebound", "scatter", "stride", "strike", "swivel", "ticket", "tumble",
]  # fmt: skip


@pytest.mark.parametrize("name", _PUZZLES)
def test_the_written_repair_matches_rows_that_it_has_not_seen(name, tmp_path):
    folder = shared() / "puzzles" / name
    (port,) = folder.glob("[Pp]ort.*")
    require_tools(port)
    explanation = explain(f"{port}:f", folder / "capture.csv.gz")
    assert explanation.repaired, str(explanation)
    assert all(each.positions or each.kind != "order" for each in explanation.findings)
    explanation.write(tmp_path / port.name)
    assert check(f"{tmp_path / port.name}:f", folder / "fresh.csv.gz").same
