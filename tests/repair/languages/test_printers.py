"""The printers and their helpers, against the search's machine, in every language."""

from pathlib import Path

import pytest

from samebits.repair.model.trees import MODES
from tests.repair.causes.author import make_case
from tests.repair.causes.trials import LANGUAGES, build_original, capture
from tests.repair.languages.agreement import Proposals
from tests.repair.languages.bench import saved

_SEEDS = {"c": 1, "c++": 2, "rust": 3, "javascript": 4, "typescript": 5, "java": 6, "c#": 7}


@pytest.mark.parametrize("language", _SEEDS)
def test_printed_candidates_give_what_their_traces_gave(language, tmp_path: Path):
    (name, source), seed = LANGUAGES[language], _SEEDS[language]
    case = make_case(seed, ["normalise", "halves", "division", "flush"])
    port = saved(tmp_path, name, source(case))
    samples = capture(case, build_original(case, tmp_path), 0, 200)
    proposals = Proposals(f"{port}:port", samples)
    for mode in (MODES[0], MODES[1], MODES[2 + seed % 3]):
        text, differing = proposals.compare(proposals.candidate(seed + mode, mode))
        assert text != port.read_text()
        assert differing == 0, text
