import itertools
import textwrap

import numpy as np
import pytest

from samebits.captures.files import write_capture
from samebits.captures.table import Capture
from samebits.compare.checker import check
from samebits.repair.explainer import explain


class Bench:
    """A port in a file, and captures of an original that is written with `f32` and `fma`."""

    def __init__(self, folder):
        self.folder = folder

    def file(self, text, name="port.py"):
        path = self.folder / name
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def capture(self, original, ranges, *, seed=0, rows=200, result_type=np.float32):
        """A range is (low, high), or a list to draw from: of ints for an integer column."""
        random = np.random.default_rng(seed)
        columns = {name: _column(random, span, rows) for name, span in ranges.items()}
        cases = zip(*(values.tolist() for values in columns.values()), strict=True)
        results = np.array([original(*case) for case in cases]).reshape(rows, -1)
        names = (
            ["result"] if results.shape[1] == 1 else [f"out{n}" for n in range(results.shape[1])]
        )
        columns |= dict(zip(names, results.T.astype(result_type, order="C"), strict=True))
        path = self.folder / f"capture{seed}.csv"
        write_capture(Capture(columns), path)
        return path

    def repair(self, text, original, ranges, *, result_type=np.float32, **options):
        """Explain, and insist that the written file is exact on rows that it has not seen."""
        port, fixed = self.file(text), self.folder / "fixed.py"
        capture = self.capture(original, ranges, result_type=result_type)
        explanation = explain(f"{port}:port", capture, **options)
        assert explanation.repaired, str(explanation)
        explanation.write(fixed)
        fresh = check(
            f"{fixed}:port", self.capture(original, ranges, seed=1, result_type=result_type)
        )
        assert fresh.same, f"{explanation}\n{fresh}"
        return explanation


def _column(random, span, rows):
    if isinstance(span, tuple):
        return random.uniform(*span, rows).astype(np.float32)
    return random.choice(span, rows).astype(np.int32 if type(span[0]) is int else np.float32)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def counted_time(monkeypatch):
    """A budget passes by a millisecond at each look at the clock, however slow the machine is."""
    monkeypatch.setattr("samebits.repair.budget.monotonic", itertools.count(0, 0.001).__next__)
