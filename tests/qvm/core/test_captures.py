"""The interpreter against what four real engines gave."""

import pytest

from samebits.qvm import Fault, load_image
from samebits.qvm.cases import read_cases
from samebits.qvm.profiles import PROFILES
from samebits.qvm.runner import run_cases
from samebits.support.files import read_json_lines
from tests.qvm.core.programs import operation, run

COLUMNS = {
    "default": "q3e-interp",
    "ioq3-interpreter": "ioq3-interp",
    "ioq3-jit": "ioq3-jit",
    "quake3e-interpreter": "q3e-interp",
    "quake3e-jit": "q3e-jit",
}
COUNTS = {
    "urt434-qagame": 2612,
    "qvmd-qagame": 135,
    "qvmd-cgame": 46,
    "qvmd-ui": 55,
    "defrag-qagame": 94,
}


def cases_of(shared, name):
    folder = shared / "captures" / "qvm"
    files = [*folder.glob(f"{name}/*.jsonl.gz"), *folder.glob(f"library/{name}.jsonl.gz")]
    return [case for path in sorted(files) for case in read_cases(path)]


@pytest.mark.parametrize("name", COUNTS)
def test_every_function_case_matches_and_none_depends_on_the_profile(shared, game_file, name):
    image = load_image(game_file(name))
    assert image.module == name.rpartition("-")[2].removeprefix("qa")
    results = list(run_cases(image, cases_of(shared, name)))
    assert len(results) == COUNTS[name]
    assert [result.to_json() for result in results if not result.same or result.dependence] == []


@pytest.mark.parametrize("profile", PROFILES)
def test_cases_match_under_every_profile(shared, game_file, profile):
    image, cases = load_image(game_file("qvmd-ui")), cases_of(shared, "qvmd-ui")
    assert all(result.same for result in run_cases(image, cases, profile=profile))


@pytest.mark.parametrize("profile", PROFILES)
def test_all_94_opcode_edges(shared, profile):
    edges = [edge for _, edge in read_json_lines(shared / "captures/qvm/opcode_edges.jsonl.gz")]

    def result(edge):
        try:
            operands = [f"CONST {word}" for word in edge["operands"]]
            return run(operation(edge["op"], operands), profile=profile)
        except Fault as fault:
            assert fault.reason.startswith("divide fault")
            return "fault"

    assert len(edges) == 94
    assert [edge for edge in edges if result(edge) != edge["result"][COLUMNS[profile]]] == []
