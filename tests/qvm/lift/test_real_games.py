"""A part of what `python -m benchmarks.acceptance.lifting` runs."""

import pytest

from samebits.qvm import load_image
from samebits.qvm.cases import read_cases
from samebits.qvm.runner import run_cases
from tests.qvm.lift.replaying import replay_all


def matches(image, paths, language):
    cases = [case for path in paths for case in read_cases(path)]
    return [result.same for result in run_cases(image, cases, engine=f"lifted-{language}")]


def test_urban_terrors_captured_cases_match(game_file, shared, runnable):
    paths = (shared / "captures" / "qvm" / "urt434-qagame").iterdir()
    assert matches(load_image(game_file("urt434-qagame")), paths, runnable) == [True] * 2612


@pytest.mark.parametrize(("name", "count"), [("qvmd-qagame", 135), ("defrag-qagame", 94)])
def test_library_cases_match(game_file, shared, name, count):
    path = shared / "captures" / "qvm" / "library" / f"{name}.jsonl.gz"
    assert matches(load_image(game_file(name)), [path], "python") == [True] * count


def test_lifted_c_of_pmove_replays_every_frame(game_file, shared, program, tmp_path):
    program("cc")
    image = load_image(game_file("urt434-qagame"))
    assert replay_all(image, shared, tmp_path, "-O0") == [True] * 4310


@pytest.mark.parametrize("language", ["python", "c", "rust", "typescript"])
def test_accelerate_reads_as_about_a_dozen_lines(cli, game_file, language):
    source = cli("qvm", "lift", game_file("urt434-qagame"), 40275, "--to", language).out
    lines = source.partition("Instructions 40275 to")[2].splitlines()[1:]
    assert 9 <= len(lines) <= 16
    assert sum("velocity" in line for line in lines) >= 2
