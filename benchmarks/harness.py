"""What every benchmark shares: timing, the Perlin unit, and a figure beside its target."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )


def best_seconds(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The fastest of several runs, which is the one least disturbed by other processes."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def best_in_turn(*works: Callable[[], object], repeats: int = 7) -> list[float]:
    """The fastest run of each. They take turns, so that a busy spell slows them all."""
    rounds = [[best_seconds(work, 1) for work in works] for _ in range(repeats)]
    return np.min(rounds, axis=0).tolist()


def perlin_seconds() -> float:
    """The time of one 2D Perlin sample in pyfastnoiselite: the unit of most targets."""
    from pyfastnoiselite.pyfastnoiselite import FastNoiseLite, NoiseType

    noise = FastNoiseLite(1)
    noise.noise_type = NoiseType.NoiseType_Perlin
    noise.frequency = 1 / 32
    points = np.mgrid[:512, :512].reshape(2, -1).astype(np.float32)
    return best_seconds(lambda: noise.gen_from_coords(points), 400) / points.shape[1]
