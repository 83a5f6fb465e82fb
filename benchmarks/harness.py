"""What every benchmark shares: timing, the Perlin unit, and a figure beside its target."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from tests.resources import Missing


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


def command_line(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "samebits", *map(str, arguments)]


def run_command(*arguments: object, status: int = 0, cache: str | None = None) -> bytes:
    """What samebits prints, as a process of its own. It must exit with `status`."""
    environment = {**os.environ, "SAMEBITS_CACHE": cache} if cache else None
    finished = subprocess.run(command_line(*arguments), env=environment, capture_output=True)
    if finished.returncode != status:
        raise RuntimeError(f"{finished.args} exited {finished.returncode}")
    return finished.stdout


def command_seconds(*arguments: object, repeats: int = 1, status: int = 0) -> float:
    return best_seconds(lambda: run_command(*arguments, status=status), repeats)


class Scaling(NamedTuple):
    one_thread_seconds: float
    speed_up: float
    busy_cores: float
    """Processor time over wall time on two threads. Below 2, the threads wait for each other."""

    def figures(self, name: str) -> Iterator[Figure]:
        yield Figure(f"{name}: two threads", self.speed_up, "x one thread", at_least=1.7)
        yield Figure(f"{name}: cores that two threads keep busy", self.busy_cores, "cores")


def scaling(work: Callable[[int], object], repeats: int = 9) -> Scaling:
    """`work` takes a count of threads. Ratios are medians over pairs of runs, made back to back."""
    rounds = []
    for _ in range(repeats):
        one = best_seconds(lambda: work(1), 1)
        started = time.process_time()
        two = best_seconds(lambda: work(2), 1)
        rounds.append((one, one / two, (time.process_time() - started) / two))
    return Scaling(min(rounds)[0], *np.median(rounds, axis=0)[1:])


def perlin_seconds() -> float:
    """The time of one 2D Perlin sample in pyfastnoiselite: the unit of most targets."""
    if not find_spec("pyfastnoiselite"):
        raise Missing("pyfastnoiselite, which is the unit of time, needs Python 3.13 or earlier")
    from pyfastnoiselite.pyfastnoiselite import FastNoiseLite, NoiseType

    noise = FastNoiseLite(1)
    noise.noise_type = NoiseType.NoiseType_Perlin
    noise.frequency = 1 / 32
    points = np.mgrid[:512, :512].reshape(2, -1).astype(np.float32)
    return best_seconds(lambda: noise.gen_from_coords(points), 400) / points.shape[1]


# A process starts with its parent's peak memory, so the command needs a small parent.
_MEASURE = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(json.dumps([seconds, used.ru_utime + used.ru_stime, megabytes, output.stdout]))
sys.exit(output.returncode not in (0, 1))
"""


class Usage(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float
    """At the peak, of the largest of its processes."""
    output: str


def usage_of(command: list[str], folder: str | None = None) -> Usage:
    if not hasattr(os, "wait4"):
        raise Missing("this system does not report a process's peak memory")
    report = subprocess.check_output([sys.executable, "-c", _MEASURE, *command], cwd=folder)
    return Usage(*json.loads(report))
