"""A sample of the planted divergences. benchmarks/acceptance/logs.py runs all 200."""

import pytest

import samebits
from samebits.logs import log_file
from tests.logs.planted import GENERATORS, KINDS, observed, plant

DRAWS = [KINDS.index("random draws") + len(KINDS) * n for n in range(len(GENERATORS))]


@pytest.mark.parametrize("seed", sorted({*range(len(KINDS)), *DRAWS}))
def test_the_planted_frame_fields_and_draws_are_found(seed, tmp_path, monkeypatch):
    if seed % 4 == 1:
        monkeypatch.setattr(log_file, "BLOCK_CHARACTERS", 3000)
    case = plant(seed, tmp_path)
    report = samebits.diff(case.mine, case.game).to_json()
    assert observed(report, case) == (case.expected, case.late), case.description


@pytest.mark.parametrize("seed", range(8))
def test_equal_logs_in_different_forms_are_the_same(seed, tmp_path):
    case = plant(seed, tmp_path, is_equal=True)
    report = samebits.diff(case.mine, case.game).to_json()
    assert observed(report, case) == (case.expected, case.late), case.description
