"""The game's gradient noises over arrays. They need no game data.

They round as `calculate_tile_properties` does, and take `x` and `y` as the binary32 numbers that
they are, without the cut to 1/256 tile that the game gives a position.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from samebits.factorio.language.arguments import Arguments, Position, Value
from samebits.factorio.language.functions import FUNCTIONS
from samebits.factorio.language.syntax import Misplaced
from samebits.factorio.tape.graph import Graph
from samebits.factorio.tape.octaves import Axis
from samebits.factorio.tape.runner import Floats, Runner
from samebits.support.errors import BadInput


@lru_cache(maxsize=32)
def _runner(function: str, inputs: tuple[str, ...], **constants: float | str) -> Runner:
    graph = Graph()
    values: dict[str, Value] = {name: graph.input(number) for number, name in enumerate(inputs)}
    values["seed0"] = graph.from_word(graph.seed)
    for name, value in constants.items():
        values[name] = value if isinstance(value, str) else graph.term(value)
    call = Arguments(graph, Position(Axis(graph.x), Axis(graph.y)), values, {}, 0, set())
    try:
        return Runner([FUNCTIONS[function].build(call)])
    except Misplaced as fault:
        raise BadInput(fault.message, fault.hint) from None


def _evaluate(
    function: str,
    arrays: Sequence[ArrayLike],
    seed0: int,
    threads: int | None,
    **constants: float | str,
) -> Floats:
    runner = _runner(function, ("x", "y", "persistence")[: len(arrays)], **constants)
    inputs = [np.asarray(array, np.float32) for array in arrays]
    return runner.points(inputs, seed0, threads, cut=False)[0, ...]


def basis_noise(
    x: ArrayLike,
    y: ArrayLike,
    *,
    seed0: int,
    seed1: int | str,
    input_scale: float = 1,
    output_scale: float = 1,
    offset_x: float = 0,
    offset_y: float = 0,
    threads: int | None = None,
) -> Floats:
    """One octave of gradient noise."""
    scales = _scales(input_scale, output_scale, offset_x, offset_y)
    return _evaluate("basis_noise", (x, y), seed0, threads, seed1=seed1, **scales)


def multioctave_noise(
    x: ArrayLike,
    y: ArrayLike,
    *,
    seed0: int,
    seed1: int | str,
    octaves: float,
    persistence: float,
    input_scale: float = 1,
    output_scale: float = 1,
    offset_x: float = 0,
    offset_y: float = 0,
    threads: int | None = None,
) -> Floats:
    """Octaves from the finest to the coarsest, scaled so that their sum is as strong as one."""
    options = _scales(input_scale, output_scale, offset_x, offset_y)
    options |= {"octaves": octaves, "persistence": persistence}
    return _evaluate("multioctave_noise", (x, y), seed0, threads, seed1=seed1, **options)


def variable_persistence_multioctave_noise(
    x: ArrayLike,
    y: ArrayLike,
    *,
    seed0: int,
    seed1: int | str,
    octaves: int,
    persistence: ArrayLike,
    input_scale: float = 1,
    output_scale: float = 1,
    offset_x: float = 0,
    offset_y: float = 0,
    threads: int | None = None,
) -> Floats:
    """Octaves whose persistence may differ from point to point."""
    function, arrays = "variable_persistence_multioctave_noise", (x, y, persistence)
    scales = _scales(input_scale, output_scale, offset_x, offset_y)
    return _evaluate(function, arrays, seed0, threads, seed1=seed1, octaves=octaves, **scales)


def _scales(*values: float) -> dict[str, float]:
    return dict(zip(FUNCTIONS["basis_noise"].optional, values, strict=True))
