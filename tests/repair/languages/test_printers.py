"""The printers and their helpers, against the search's machine, in every language."""

import pytest

from samebits.repair.model.trees import MODES, ArithmeticMode
from tests.repair.causes.author import make_case
from tests.repair.causes.trials import LANGUAGES, build_original, capture
from tests.repair.languages.agreement import Proposals
from tests.repair.languages.bench import rows, saved

_SEEDS = {"c": 1, "c++": 2, "rust": 3, "javascript": 4, "typescript": 5, "java": 6, "c#": 7}


@pytest.mark.parametrize("language", _SEEDS)
def test_printed_candidates_give_what_their_traces_gave(language, tmp_path):
    (name, source), seed = LANGUAGES[language], _SEEDS[language]
    case = make_case(seed, ["normalise", "halves", "division", "flush"])
    port = saved(tmp_path, name, source(case))
    samples = capture(case, build_original(case, tmp_path), 0, 200)
    proposals = Proposals(f"{port}:port", samples)
    for mode in (MODES[0], MODES[1], MODES[2 + seed % 3]):
        text, differing = proposals.compare(proposals.candidate(seed + mode, mode))
        assert text != port.read_text()
        assert differing == 0, text


def test_a_whole_number_is_not_rounded_toward_zero_again(tmp_path):
    port = saved(tmp_path, "port.js", "const f = (x) => (x * 4.1) | 0;\n")
    proposals = Proposals(f"{port}:f", rows(lambda x: x, {"x": (-9.0, 9.0)}))
    written = proposals.space.sites.written
    assert proposals.compare(written._replace(mode=ArithmeticMode.TOWARD_ZERO))[1] == 0


def test_a_clamp_in_one_arm_of_a_match_leaves_the_others_alone(tmp_path):
    text = """
        pub fn f(x: f32, n: i32) -> f32 {
            let m = match n % 3 { 0 => x * 0.3, 1 => (x + 0.1).cos(), _ => x.clamp(0.1, 5.5) };
            m * m
        }
        """
    port = saved(tmp_path, "port.rs", text)
    proposals = Proposals(f"{port}:f", rows(lambda x, n: x, {"x": (-9.0, 9.0), "n": (0, 9)}))
    assert proposals.compare(proposals.space.sites.written)[1] == 0
    assert not list(proposals.refiner.subject.unsearched_notes())
