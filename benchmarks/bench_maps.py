"""Factorio maps: the cost of a terrain pixel, a second thread, and the memory of a large map."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from time import process_time

from benchmarks.harness import Figure, best_seconds, command_line, perlin_seconds, scaling, usage_of
from samebits.factorio import draw_map, find_entities, open_surface

SEED = 123456
PIXELS = 1024 * 1024
TERRAIN_TARGETS = {"nauvis": 40, "fulgora": 40, "vulcanus": 80}
PLANETS = ("nauvis", "vulcanus", "fulgora", "gleba", "aquilo")


def peak_memory(layers: str) -> Figure:
    """Of the whole command, from its start to the written file."""
    with TemporaryDirectory() as folder:
        options = ["--seed", str(SEED), "--size", "8192", "--layers", layers, "--threads", "2"]
        command = command_line("factorio", "map", *options)
        megabytes = usage_of(command, folder).megabytes
    return Figure(f"peak memory of an 8192x8192 map, {layers}", megabytes, "MB", at_most=1000)


def figures() -> Iterator[Figure]:
    unit = perlin_seconds()
    for planet, target in TERRAIN_TARGETS.items():
        draw = partial(draw_map, open_surface(planet, seed=SEED), layers="terrain", threads=1)
        cost = best_seconds(draw, 4, process_time) / PIXELS / unit
        yield Figure(f"terrain pixel, {planet}", cost, "Perlin samples", at_most=target)
    nauvis = open_surface(seed=SEED)
    for layers in ("terrain,ore,cliffs", "all"):
        seconds = best_seconds(partial(draw_map, nauvis, layers=layers, threads=1), 2)
        yield Figure(f"pixel of {layers}, nauvis", seconds / PIXELS / unit, "Perlin samples")
    for planet in PLANETS:
        surface = open_surface(planet, seed=SEED)
        generate = partial(find_entities, surface, (-512, -512, 512, 512), threads=1)
        cost = best_seconds(generate, 3, process_time) / PIXELS / unit
        yield Figure(f"tile of a generated surface, {planet}", cost, "Perlin samples", at_most=100)
        # A copy of a surface has compiled nothing yet.
        first = partial(find_entities, replace(surface), *generate.args[1:], threads=1)
        cost = best_seconds(first, 1, process_time) / PIXELS / unit
        yield Figure("  with compiling its expressions", cost, "Perlin samples")
    draw = partial(draw_map, nauvis, size=3072, layers="terrain")
    yield from scaling(lambda threads: draw(threads=threads)).figures("terrain")
    yield peak_memory("terrain")
