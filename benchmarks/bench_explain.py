"""How long `explain` and `fit` take on the reference puzzles, and on ports of growing length."""

import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, command_seconds
from samebits import explain
from samebits.captures.table import Samples
from tests import resources

LIMITS = dict.fromkeys(("drag", "blend", "fade", "turn", "ripple", "unfinished"), 30) | {
    "octaves": 120,
    "persistence": 120,
}
SCANS = {"octaves": "-1774.83", "persistence": "-7936"}


def _seconds(command: str, name: str, *options: str) -> float:
    folder = resources.shared() / "puzzles" / name
    puzzle = f"{folder}/port.py:{name}", "--against", folder / "capture.csv"
    return command_seconds(command, *puzzle, *options, status=int(name == "unfinished"))


def long_port_seconds(lines: int, budget: float | None = None) -> float:
    """CPU time to repair a port of five operations a line, whose original is all binary32."""
    choose = random.Random(0)
    pairs = [(choose.uniform(0.5, 1.1), choose.uniform(0.1, 1)) for _ in range(lines)]
    body = "".join(f"    v = (v + x) * K({a:.2f}) - y / K({b:.2f}) + x\n" for a, b in pairs)
    text, scope = f"def f(x, y):\n    v = x\n{body}    return v\n", {"K": np.float32}
    exec(text, scope)
    x, y = np.random.default_rng(0).uniform(-10, 10, (2, 1000)).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        port = Path(folder) / "port.py"
        port.write_text(text.replace("K(", "("))
        samples, started = Samples({"x": x, "y": y}, {"v": scope["f"](x, y)}), time.process_time()
        assert explain(f"{port}:f", samples, budget=budget).repaired or budget
        return time.process_time() - started


def figures() -> Iterator[Figure]:
    _seconds("explain", "drag")  # Compiles the kernel, if no run has yet.
    for name, limit in LIMITS.items():
        yield Figure(f"explain, {name}", _seconds("explain", name), "s", at_most=limit)
    long_port_seconds(1)
    short, long = long_port_seconds(10), long_port_seconds(100)
    yield Figure("explain, 500 operations against 50", long / short, "x", at_most=12)
    yield Figure(
        "explain, 5,000 operations with --budget 5", long_port_seconds(1000, 5), "s", at_most=10
    )
    for name, literal in SCANS.items():
        yield Figure(
            f"fit, wide scan of {name}",
            _seconds("fit", name, f"--constant={literal}=-8000..8000"),
            "s",
        )
