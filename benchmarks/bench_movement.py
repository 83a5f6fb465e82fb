"""A frame of Urban Terror's movement with collision, and the time to start."""

import os
import time
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from benchmarks.harness import Figure, best_seconds, perlin_seconds, run_command
from samebits.urt import Command, Simulator
from tests import resources

ROLLOUTS, FRAMES = 64, 500
HELD_FRAMES = 25


def _roaming(seed: int) -> Command:
    """Players who run, turn, jump and crouch at random, and so meet walls, stairs and curves."""
    generator = np.random.default_rng(seed)

    def held(*choices: float) -> np.ndarray:
        picks = generator.choice(choices, (ROLLOUTS, FRAMES // HELD_FRAMES))
        return np.repeat(picks, HELD_FRAMES, axis=1)

    return Command(
        milliseconds=16,
        forward=held(127, 127, 127, 0),
        right=held(-127, 0, 0, 127),
        up=held(0, 0, 0, 127, 127, -127),
        buttons=held(0, 256),
        yaw=generator.uniform(0, 360, (ROLLOUTS, 1)) + held(-2, -0.5, 0, 0.5, 2).cumsum(axis=1),
    )


def frame_seconds(qvm: os.PathLike[str], level: str, threads: int | None) -> float:
    """Over rollouts from every spawn point."""
    spawns = len(Simulator(qvm, level).map.spawn_points)
    runs = [(Simulator(qvm, level, spawn=spawn), _roaming(spawn)) for spawn in range(spawns)]
    clock = time.process_time if threads == 1 else time.perf_counter
    total = sum(
        best_seconds(lambda run=run: run[0].rollouts(run[1], threads=threads), clock=clock)
        for run in runs
    )
    return total / (spawns * ROLLOUTS * FRAMES)


def _start_seconds(qvm: os.PathLike[str], level: str) -> tuple[float, float]:
    """A whole `urt move` process, with an empty cache and then with a full one."""
    script = resources.REPOSITORY / "examples" / "urt" / "strafe.txt"
    run = partial(run_command, "urt", "move", script, "--qvm", qvm, "--map", level)
    with TemporaryDirectory() as caches:
        cold = best_seconds(lambda: run(cache=mkdtemp(dir=caches)), 3)
        return cold, best_seconds(lambda: run(cache=caches), 4)


def figures() -> Iterator[Figure]:
    qvm, level = resources.game_file("urt434-qagame"), f"{resources.openarena_maps()}:oa_dm3"
    frame = frame_seconds(qvm, level, 1)
    name = "a frame on oa_dm3 in a batch, one thread"
    yield Figure(name, frame / perlin_seconds(), "Perlin samples", at_most=220)
    yield Figure(name, frame * 1e6, "microseconds")
    yield Figure("the same on all cores", frame_seconds(qvm, level, None) * 1e6, "microseconds")
    cold, warm = _start_seconds(qvm, level)
    yield Figure("urt move with an empty cache", cold, "s", at_most=10)
    yield Figure("urt move with a warm cache", warm, "s", at_most=2)
