"""Factorio maps: the cost of a terrain pixel, a second thread, and the memory of a large map."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure, best_in_turn, best_seconds, perlin_seconds
from samebits.factorio import draw_map, open_surface
from tests.resources import Missing

SEED = 123456
PIXELS = 1024 * 1024
TERRAIN_TARGETS = {"nauvis": 40, "fulgora": 40, "vulcanus": 80}


def peak_memory(layers: str) -> Figure:
    """Of the whole command, from its start to the written file."""
    if not hasattr(os, "wait4"):
        raise Missing("this system does not report a process's peak memory")
    with TemporaryDirectory() as folder:
        options = ["--seed", str(SEED), "--size", "8192", "--layers", layers, "--threads", "2"]
        command = [sys.executable, "-m", "samebits", "factorio", "map", *options]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet) as process:
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Figure(f"peak memory of an 8192x8192 map, {layers}", megabytes, "MB", at_most=1000)


def figures() -> Iterator[Figure]:
    unit = perlin_seconds()
    for planet, target in TERRAIN_TARGETS.items():
        draw = partial(draw_map, open_surface(planet, seed=SEED), layers="terrain", threads=1)
        cost = best_seconds(draw, 4) / PIXELS / unit
        yield Figure(f"terrain pixel, {planet}", cost, "Perlin samples", at_most=target)
    nauvis = open_surface(seed=SEED)
    for layers in ("terrain,ore,cliffs", "all"):
        seconds = best_seconds(partial(draw_map, nauvis, layers=layers, threads=1), 2)
        yield Figure(f"pixel of {layers}, nauvis", seconds / PIXELS / unit, "Perlin samples")
    draw = partial(draw_map, nauvis, size=3072, layers="terrain")
    one, two = best_in_turn(*(partial(draw, threads=threads) for threads in (1, 2)), repeats=15)
    yield Figure("terrain, two threads against one", one / two, "times", at_least=1.7)
    yield peak_memory("terrain")
