"""`check` must cost the same a row at any size, and `--help` must be instant."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import samebits
from benchmarks.harness import Figure, best_seconds, command_seconds


def drag(speed: float, dt: float) -> float:
    return speed - speed * 6 * dt


def _seconds_to_check(rows: int, folder: str) -> float:
    speed, dt = np.random.default_rng(0).uniform(0, 1, (2, rows)).astype(np.float32)
    path = Path(folder, f"{rows}.csv")
    table = np.column_stack([speed, dt, speed - speed * 6 * dt])
    np.savetxt(path, table, "%.9g", ",", header="speed:f32,dt:f32,result:f32", comments="")
    return best_seconds(lambda: samebits.check(drag, path), 3)


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        small, large = _seconds_to_check(100_000, folder), _seconds_to_check(1_000_000, folder)
    yield Figure("check, 100,000 rows of CSV", small, "s")
    yield Figure("check, 1,000,000 rows of CSV", large, "s")
    yield Figure("cost a row, 1,000,000 against 100,000", large / small / 10, "x", at_most=1.5)
    yield Figure("samebits --help", command_seconds("--help", repeats=5), "s", at_most=0.3)
