"""Could the captures have refuted the other readings of each built-in that we call confirmed?

Each rival reading is put in the place of ours, and run on the captured values until one differs.
A rival that no value refutes means that the built-in needs a rule in `factorio/rules.py`, or a
line in the documentation's list of what an expression's text cannot show.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from unittest.mock import patch

import numpy as np

from samebits.factorio import load_data, open_surface
from samebits.factorio.kernels.instructions import Op
from samebits.factorio.language import operators
from samebits.factorio.language.functions import FUNCTIONS
from samebits.factorio.language.variables import VARIABLES
from samebits.factorio.tape import octaves
from tests import resources
from tests.factorio.captured import later, records, surface_of


def captured_series() -> Iterator[tuple]:
    """Each as its name, surface, expression, x, y and values."""
    shared = resources.shared()
    native = later(shared, "native-ops")
    for text, words in native["bits"].items():
        values = np.array([int(word, 16) for word in words.split()], np.uint32).view(np.float32)
        yield text, open_surface(seed=1), text, native["x"], 0, values
    if folder := os.environ.get("SAMEBITS_FACTORIO_2_0"):
        old = later(shared, "nauvis-2.0.77-values")
        surface = open_surface(seed=old["seed"], data=load_data(folder))
        for name, values in old["values"].items():
            yield name, surface, name, *np.transpose(old["positions"]), np.float32(values)
    for group in ("primitive", "fulgora", "nauvis", "vulcanus"):
        for it in records(shared, f"series-{group}.jsonl.gz"):
            values = np.array(it["value"], np.uint32).view(np.float32)
            yield it["name"], surface_of(it), it["expression"], it["x"], it["y"], values


def _function(name, build):
    def adapted(call):
        return build(call.graph.apply, *call.numbers())

    return patch.dict(FUNCTIONS, {name: replace(FUNCTIONS[name], build=adapted)})


def _operator(symbol, build):
    return patch.dict(operators._BINARY, {symbol: lambda a, b: build(a.graph.apply, a, b)})


def _variable(name, build):
    return patch.dict(VARIABLES, {name: lambda graph, _: build(graph)})


def _from_the_edges(apply, multiplier, cap, *ranges):
    count, least = len(ranges) // 3, partial(apply, Op.MIN)
    parts = (ranges[i::count] for i in range(count))
    return least(cap, multiplier * reduce(least, (least(v - a, b - v) for v, a, b in parts)))


def _from_rounded_bounds(apply, multiplier, cap, *ranges):
    count, least = len(ranges) // 3, partial(apply, Op.MIN)
    parts = (ranges[i::count] for i in range(count))
    margins = ((b - a) / 2 - abs(v - (a + b) / 2) for v, a, b in parts)
    return least(cap, multiplier * reduce(least, margins))


def _terrace_in_tiles(apply, value, strength, offset, width):
    t = (value - offset) / width
    level = apply(Op.FLOOR, t)
    rise = apply(Op.MAX, (t - level - strength) / (1 - strength), 0)
    return rise * width + (level * width + offset)


def _offsets_first(noise, k, scale):
    u, v = noise.scaled(scale)
    return u.graph.apply(Op.OCTAVE_SHIFT, u, k, 1), v


def _offsets_scaled_apart(noise):
    scale = noise.input_scale
    u = noise.x.whole * scale + noise.offset_x * scale
    return noise.octave(u, noise.scaled(scale)[1], -0.0, noise.output_scale)


def _always_power(op):
    return patch.object(operators, "power", lambda a, b, _: a.graph.apply(op, a, b))


RIVALS = {
    "/ multiplies by the reciprocal": _operator("/", lambda _, a, b: a * (1 / b)),
    "< holds at a tie": _operator("<", lambda apply, a, b: apply(Op.LESS_OR_EQUAL, a, b)),
    "> holds at a tie": _operator(">", lambda apply, a, b: apply(Op.LESS_OR_EQUAL, b, a)),
    ">= fails at a tie": _operator(">=", lambda _, a, b: a > b),
    "== has a tolerance": _operator("==", lambda _, a, b: abs(a - b) < 1e-6),
    "& is logical": _operator("&", lambda _, a, b: (a > 0) * (b > 0)),
    "^ is always accurate": _always_power(Op.POWER),
    "^ is never accurate": _always_power(Op.WHOLE_OR_FAST_POWER),
    "sqrt is the fast power": _function("sqrt", lambda apply, a: apply(Op.FAST_POWER, a, 0.5)),
    "log2 is the fast one": _function("log2", lambda apply, a: apply(Op.FAST_LOG2, a)),
    "sin is a cosine turned in binary32": _function(
        "sin", lambda apply, a: apply(Op.COS, a - np.pi / 2)
    ),
    "cos is a sine turned in binary32": _function(
        "cos", lambda apply, a: apply(Op.SIN, a + np.pi / 2)
    ),
    "clamp tests its upper bound first": _function(
        "clamp", lambda apply, v, low, high: apply(Op.MAX, low, apply(Op.MIN, high, v))
    ),
    "max keeps its first operand beside a NaN": _function(
        "max", lambda apply, *values: reduce(partial(apply, Op.MAX), values)
    ),
    "expression_in_range works from the edges": _function("expression_in_range", _from_the_edges),
    "expression_in_range rounds its bounds": _function("expression_in_range", _from_rounded_bounds),
    "terrace scales rise and level apart": _function("terrace", _terrace_in_tiles),
    "multioctave offsets come first": patch.object(octaves, "_shifted_position", _offsets_first),
    "basis_noise scales offset_x apart": patch.object(octaves, "basis", _offsets_scaled_apart),
    "map_seed_normalized divides by 2^32": _variable(
        "map_seed_normalized", lambda graph: graph.from_word(graph.seed) / 2**32
    ),
    "map_seed_small has 15 bits": _variable(
        "map_seed_small",
        lambda graph: graph.from_word(graph.apply(Op.WORD_AND, graph.seed, graph.word(0x7FFF))),
    ),
}


def first_difference(series) -> str | None:
    for name, surface, text, x, y, values in series:
        if (surface.compile([text]).at(x, y, threads=1)[0] != values).any():
            return name
    return None


def main() -> None:
    series = list(captured_series())
    if wrong := first_difference(series):
        raise SystemExit(f"our own reading is refuted by {wrong}")
    for name, rival in RIVALS.items():
        with rival:
            refuter = first_difference(series)
        print(f"{name}: {f'refuted by {refuter}' if refuter else 'NOT REFUTED'}")


if __name__ == "__main__":
    main()
