"""The reference puzzles, originals compiled by gcc, and Urban Terror's own functions."""

from pathlib import Path

import pytest

from samebits.repair.fit.fitter import fit
from tests.repair import planted


def solve(cli, shared, name, fixed):
    folder = shared / "puzzles" / name
    return cli(
        "explain",
        f"{folder}/port.py:{name}",
        "--against",
        folder / "capture.csv",
        "--write",
        fixed,
        "--json",
    )


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("drag", {"precision"}),
        ("blend", {"precision", "order"}),
        ("fade", {"precision", "fusion"}),
        ("turn", {"precision", "constant", "reciprocal"}),
        ("ripple", {"precision", "alias"}),
    ],
)
def test_a_puzzle_s_repair_matches_fresh_inputs(cli, shared, tmp_path, name, kinds):
    outcome = solve(cli, shared, name, tmp_path / "fixed.py")
    assert (outcome.status, {each["kind"] for each in outcome.json["findings"]}) == (0, kinds)
    fresh = shared / "puzzles" / name / "fresh.csv"
    assert cli("check", f"{tmp_path}/fixed.py:{name}", "--against", fresh).status == 0


@pytest.mark.parametrize(
    ("name", "words", "rounding_alone"),
    [
        ("octaves", "-1774.83 is 17.17 - 7 x 256", "1.427e-03"),
        ("persistence", "-7936.0 is 0 - 31 x 256: this term is not there", "3.629e-01"),
    ],
)
def test_factorio_s_aliases_are_found_with_the_rounding(
    cli, shared, tmp_path, name, words, rounding_alone
):
    answer = solve(cli, shared, name, tmp_path / "fixed.py").json
    assert (answer["status"], answer["exact"]) == ("repaired", 266)
    assert words in answer["findings"][1]["text"]
    assert f"{answer['ablation'][1]['worst_abs']:.3e}" == rounding_alone


def test_the_unfinished_puzzle_is_not_repaired(cli, shared, tmp_path):
    outcome = solve(cli, shared, "unfinished", tmp_path / "fixed.py")
    assert (outcome.status, outcome.json["findings"]) == (1, [])
    assert "v * v" in outcome.json["residual"][0]["text"]


@pytest.mark.parametrize(
    ("name", "literal", "value", "aliases"),
    [
        ("octaves", "-1774.83", 17.17, {-238.83, -1774.83}),
        ("persistence", "-7936", 0, {-3840, -4864}),
    ],
)
def test_a_wide_scan_fits_factorio_s_shifts(shared, name, literal, value, aliases):
    folder = shared / "puzzles" / name
    (found,) = fit(
        f"{folder}/port.py:{name}", folder / "capture.csv", {literal: (-8000, 8000)}
    ).constants
    assert (found.value, found.period) == (value, 256)
    assert aliases <= set(found.aliases)


def test_planted_differences_are_repaired_and_missing_terms_are_not(program, tmp_path):
    cases = [planted.make_case(seed) for seed in range(3)]
    unfinished = planted.make_case(planted.FIRST_UNFINISHED_SEED + 3, missing_term=True)
    library = planted.compile_originals([*cases, unfinished], tmp_path, program("gcc"))
    assert all(planted.attempt(case, library, tmp_path)[1] for case in cases)
    assert planted.attempt(unfinished, library, tmp_path)[0].status == "unexplained"


@pytest.mark.parametrize(
    ("name", "kind"), [("accelerate", "order"), ("friction", "order"), ("noclip", "reciprocal")]
)
def test_a_naive_port_is_repaired_against_the_real_function(cli, game_file, tmp_path, name, kind):
    live = "--against", f"urt:{name}", "--qvm", game_file("urt434-qagame"), "--count", 1000
    port, fixed = Path(__file__).with_name("naive_urt.py"), tmp_path / "fixed.py"
    outcome = cli("explain", f"{port}:{name}", *live, "--write", fixed, "--json")
    assert kind in [each["kind"] for each in outcome.json["findings"]]
    assert cli("check", f"{fixed}:{name}", *live, "--seed", 1).status == 0
