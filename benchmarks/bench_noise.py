"""Factorio's noise beside pyfastnoiselite's Perlin, on one thread, and the start-up of `eval`."""

from functools import partial

import numpy as np

from benchmarks.harness import Figure, best_seconds, command_seconds, perlin_seconds
from samebits import factorio

SIDE = 512
OCTAVES = 4
OCTAVE = "basis_noise{x = x, y = y, seed0 = map_seed, seed1 = 1, input_scale = 1/32}"
EVAL = "factorio eval elevation --seed 123456 --at 10,20"


def figures():
    perlin = perlin_seconds()

    def speed_up(work, octaves=1):
        work()
        return perlin * SIDE**2 * octaves / best_seconds(work, 40)

    unit, surface = "x Perlin's speed", factorio.open_surface(seed=123456)
    x, y = np.random.default_rng(0).uniform(-5000, 5000, (2, SIDE**2)).astype(np.float32)
    on_grid = partial(surface.grid, OCTAVE, 0, 0, SIDE, SIDE, threads=1)
    yield Figure("an octave on a grid", speed_up(on_grid), unit, at_least=12)
    scattered = partial(surface.at, OCTAVE, x, y, threads=1)
    yield Figure("an octave at scattered points", speed_up(scattered), unit, at_least=2.5)

    options = {"seed0": 123456, "seed1": 1, "input_scale": 1 / 32, "threads": 1}
    basis = partial(factorio.basis_noise, x, y, **options)
    yield Figure("basis_noise over arrays", speed_up(basis), unit)
    for function in (factorio.multioctave_noise, factorio.variable_persistence_multioctave_noise):
        work = partial(function, x, y, octaves=OCTAVES, persistence=0.6, **options)
        yield Figure(f"{function.__name__}, an octave", speed_up(work, OCTAVES), unit)

    seconds = command_seconds(*EVAL.split(), repeats=4)
    yield Figure("warm eval of one point, from process start", seconds, "s", at_most=1.5)
