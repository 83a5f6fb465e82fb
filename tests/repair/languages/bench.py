"""Ports in files, and originals written with `f32` and `fma`."""

import shutil
import textwrap

import numpy as np

from samebits import check, explain
from samebits.captures.table import Samples
from tests.resources import Missing

_TOOLS = {
    ".c": "clang", ".cpp": "clang", ".h": "clang", ".rs": "rustc", ".js": "node", ".ts": "node",
    ".java": "javac", ".cs": "mcs",
}  # fmt: skip


def require_tools(path):
    if not shutil.which(tool := _TOOLS[path.suffix]):
        raise Missing(f"{tool} is not installed")


def saved(folder, name, text):
    path = folder / name
    require_tools(path)
    is_bytes = isinstance(text, bytes)
    path.write_bytes(text if is_bytes else textwrap.dedent(text).lstrip("\n").encode())
    return path


def rows(original, ranges, seed=0, result=np.float32):
    """A range of integers gives an integer column."""
    random, inputs = np.random.default_rng(seed), {}
    for name, (low, high) in ranges.items():
        is_whole = isinstance(low, int)
        values = (random.integers if is_whole else random.uniform)(low, high, 400)
        inputs[name] = values.astype(np.int32 if is_whole else np.float32)
    cases = zip(*(each.tolist() for each in inputs.values()), strict=True)
    results = np.array([original(*case) for case in cases]).reshape(400, -1).T
    names = ["result"] if len(results) == 1 else [f"out{n}" for n in range(len(results))]
    return Samples(inputs, dict(zip(names, results.astype(result, order="C"), strict=True)))


def repaired(port, original, ranges, result=np.float32, **options):
    """The explanation, once the port is repaired in place and exact on rows it has not seen."""
    explanation = explain(f"{port}:f", rows(original, ranges, 0, result), **options)
    assert explanation.repaired, str(explanation)
    explanation.write(port)
    assert check(f"{port}:f", rows(original, ranges, 1, result)).same, str(explanation)
    return explanation
