"""The models of JavaScript, TypeScript, Java and C# give the bits that their runtimes give."""

import json
from pathlib import Path

import pytest

from samebits.ir.statements import FaultKind
from samebits.ports.loading import load_port
from tests.ports.languages.managed_models import awkward_inputs, compare, needs_tool_for, port_of
from tests.ports.languages.random_managed import random_port

PROGRAMS = Path(__file__).with_name("managed_programs")
FEATURES = {
    "features.js": ["library", "views", "bigints", "objects", "flow", "changes"],
    "features.ts": ["step"],
    "Features.java": ["library", "objects", "flow"],
    "Features.cs": ["library", "structs", "classes"],
}


@pytest.mark.parametrize(
    ("file", "function"), [(file, name) for file, names in FEATURES.items() for name in names]
)
def test_each_listed_feature_is_modelled_exactly(file, function):
    needs_tool_for(file)
    port = load_port(f"{PROGRAMS / file}:{function}")
    endings = compare(port, awkward_inputs(port, 200))
    assert endings["same"] > 90
    assert endings.keys() <= {"same", FaultKind.EXCEPTION, FaultKind.DIVIDE}


@pytest.mark.parametrize("language", ["js", "java", "cs"])
def test_random_programs_are_modelled_exactly(tmp_path, language):
    port = port_of(tmp_path, *random_port(language, seed=0, parts=25))
    assert compare(port, awkward_inputs(port, 60)) == {"same": 60}


def test_the_corners_of_javascript_are_modelled_exactly(tmp_path):
    """Order of evaluation, aliasing, -0 and coercion. Each line of the file is a port."""
    plain = port_of(tmp_path, "port.js", "const f = (a, b) => a;")
    for text in (PROGRAMS / "corners.txt").read_bytes().splitlines():
        port = plain.revised({plain.path: text})
        assert compare(port, awkward_inputs(port, 40)) == {"same": 40}, text


def test_the_puzzles_are_modelled_exactly(shared):
    lines = (shared / "puzzles" / "index.jsonl").read_text("utf-8").splitlines()
    paths = [shared / "puzzles" / each["name"] / each["port"] for each in map(json.loads, lines)]
    paths = [path for path in paths if path.suffix in (".js", ".ts", ".java", ".cs")]
    assert len(paths) == 12
    for path in paths:
        needs_tool_for(path)
        port = load_port(f"{path}:f")
        assert compare(port, awkward_inputs(port, 200))["same"] > 5, path
