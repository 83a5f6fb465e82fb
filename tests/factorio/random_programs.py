"""A Hypothesis strategy for noise expressions, each with its meaning in plain NumPy.

A meaning maps a `Place` to a value: a scalar if the game would fold it, and otherwise an array.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import numpy as np
from hypothesis import strategies as st

from tests.factorio import reference_noise as reference
from tests.factorio.reference_noise import f32, f64


@dataclass(frozen=True)
class Place:
    x: np.ndarray
    y: np.ndarray
    seed: int
    chunk: tuple | None = None

    def spread(self, value):
        return np.broadcast_to(value, self.x.shape).astype(f32)

    def in_chunks(self):
        cx, cy = np.floor(self.x / 32) * 32, np.floor(self.y / 32) * 32
        return replace(self, chunk=(cx, cy, self.x - cx, self.y - cy))

    def moved(self, dx, dy):
        x, y = (self.x + dx if dx else self.x), (self.y + dy if dy else self.y)
        chunk = self.chunk and (*self.chunk[:2], self.chunk[2] + dx, self.chunk[3] + dy)
        return Place(x, y, self.seed, chunk)


@dataclass(frozen=True)
class Expression:
    text: str
    meaning: Callable = field(repr=False)


def _is(value, number):
    return np.ndim(value) == 0 and value == number


def _sum(a, b):
    if np.ndim(a) != np.ndim(b) and (_is(a, 0) or _is(b, 0)):
        return a if np.ndim(a) else b
    return a + b


def _product(a, b):
    constant, other = sorted((a, b), key=np.ndim)
    if np.ndim(other) and (_is(constant, 0) or _is(constant, 1)):
        return other if constant else constant
    return a * b


def _power(a, b):
    if not np.ndim(a) and not np.ndim(b):
        return f32(f64(a) ** f64(b))
    if _is(b, 0.5):
        return np.sqrt(a)
    if not np.ndim(b) and abs(b) < 9e18 and b == int(b):
        power = np.ones_like(a)
        for bit in reversed(f"{abs(int(b)):b}"):
            power, a = power * a if bit == "1" else power, a * a
        return 1 / power if b < 0 else power
    fast = reference.fast_exp2(reference.fast_log2(a) * b)
    return np.where(a > 0, fast, np.where(a == 0, f32(0), f32(np.nan)))


def _word(a):
    return np.where(abs(a) < 9e18, f64(a), 0).astype(np.int64).astype(np.int32)


def _min(a, b):
    return np.where(b < a, b, a)[()]


def _max(a, b):
    return np.where(b > a, b, a)[()]


def _if(c, a, b):
    return np.where(c > 0, a, b) if np.ndim(c) else a if c > 0 else b


FORMS = {
    "(-{})": np.negative,
    "abs({})": np.abs,
    "sqrt({})": np.sqrt,
    "floor({})": np.floor,
    "ceil({})": np.ceil,
    "log2({})": lambda a: f32(np.log2(f64(a))),
    "sin({})": lambda a: f32(reference.cosine_f64(a, 0.25)),
    "cos({})": lambda a: f32(reference.cosine_f64(a)),
    "({} + {})": _sum,
    "({} - {})": np.subtract,
    "({} * {})": _product,
    "({} / {})": np.divide,
    "({} ^ {})": _power,
    "({} % {})": lambda a, b: a - _product(np.floor(a / b), b),
    "({} %% {})": np.fmod,
    "({} < {})": lambda a, b: f32(a < b),
    "({} >= {})": lambda a, b: f32(a >= b),
    "({} != {})": lambda a, b: f32(a != b),
    "(floor({}) & floor({}))": lambda a, b: f32(_word(np.floor(a)) & _word(np.floor(b))),
    "min({}, {})": lambda a, b: _min(b, a),
    "max({}, {})": lambda a, b: _max(b, a),
    "atan2({}, {})": lambda a, b: f32(np.arctan2(f64(a), f64(b))),
    "clamp({}, {}, {})": lambda a, low, high: _min(high, _max(low, a)),
    "if({}, {}, {})": _if,
}

X, Y = Expression("x", lambda p: p.x), Expression("y", lambda p: p.y)
numbers = st.sampled_from([0, 0.5, 1, 2, 3, 0.1, 0.37, 1.5, 7.25, 100, 1234.5])
scales = st.sampled_from([1 / 500, 1 / 32, 0.07, 1 / 6, 0.9, 3.3])
offsets = st.sampled_from([0, 0, 10000 / 1.5, -3.7])
salts = st.sampled_from([0, 1, 255, 256, 99584, 0xDEADBEEF])


def _lake_distance(p):
    x, y = reference.starting_lake(p.seed)
    return np.sqrt((p.x - x) * (p.x - x) + (p.y - y) * (p.y - y))


leaves = st.sampled_from(
    [X, Y, Expression("distance_from_nearest_point(x, y, starting_lake_positions)", _lake_distance)]
) | numbers.map(lambda number: Expression(repr(number), lambda _: f32(number)))


def _call(name, **arguments):
    return f"{name}{{{', '.join(f'{key} = {value}' for key, value in arguments.items())}}}"


@st.composite
def operations(draw, parts):
    form = draw(st.sampled_from(list(FORMS)))
    operands = [draw(parts) for _ in range(form.count("{}"))]
    text = form.format(*(operand.text for operand in operands))
    return Expression(text, lambda p: FORMS[form](*(operand.meaning(p) for operand in operands)))


@st.composite
def positions(draw, parts):
    """The bare variables, or those pushed about by at most 50 tiles."""
    if draw(st.booleans()):
        return X, Y

    def warped(axis, part):
        def meaning(p):
            return _sum(axis.meaning(p), _min(f32(50), _max(f32(-50), part.meaning(p))))

        return Expression(f"({axis.text} + min(50, max(-50, {part.text})))", meaning)

    return warped(X, draw(parts)), warped(Y, draw(parts))


@st.composite
def gradient_noises(draw, parts):
    (x, y), seed1, octaves = draw(positions(parts)), draw(salts), draw(st.integers(1, 4))
    shared = {"input_scale": draw(scales), "output_scale": draw(scales)}
    shared |= {"offset_x": draw(offsets), "offset_y": draw(offsets)}
    name = draw(st.sampled_from(["basis", "quick", "variable_persistence", "multioctave"]))
    if name == "basis":
        function, own, more = reference.basis_noise, {}, lambda _: ()
    elif name == "quick":
        name, function = "quick_multioctave", reference.quick_noise
        own = {"octaves": octaves, "octave_input_scale_multiplier": 0.3}
        own["octave_output_scale_multiplier"] = 1.7
        more = lambda _: (octaves, f32(0.3), f32(1.7))  # noqa: E731
    elif name == "multioctave":
        function, persistence = reference.multioctave_noise, draw(st.sampled_from([0.5, 0.7, 1, 2]))
        own = {"octaves": octaves + draw(st.sampled_from([0, 0, 0.25])), "persistence": persistence}
        more = lambda _: (own["octaves"], f32(persistence))  # noqa: E731
    else:
        name, function = "variable_persistence_multioctave", reference.variable_persistence_noise
        own = {"octaves": octaves, "persistence": "(0.5 + x / 9000)"}
        more = lambda p: (octaves, f32(0.5) + p.x / 9000)  # noqa: E731

    def meaning(p):
        u, v = x.meaning(p), y.meaning(p)
        chunk = p.chunk if u is p.x and v is p.y else None
        return function(u, v, chunk, p.seed, seed1, *map(f32, shared.values()), *more(p))

    arguments = {"x": x.text, "y": y.text, "seed0": "map_seed", "seed1": seed1, **shared, **own}
    return Expression(_call(f"{name}_noise", **arguments), meaning)


@st.composite
def voronois(draw, parts):
    (x, y), seed1 = draw(positions(parts)), draw(salts)
    result = draw(st.sampled_from(["pyramid_noise", "cell_id", "spot_noise", "facet_noise"]))
    kinds = ["manhattan", "chebyshev", "euclidean", "minkowski3"]
    kind = draw(st.sampled_from(kinds[:3] if result == "pyramid_noise" else kinds))
    size = draw(st.sampled_from([3, 21.9, 175]))
    jitter = draw(st.sampled_from([0, 0.35, 0.6, 0.66, 0.8, 1]))
    own = {"grid_size": size, "distance_type": repr(kind), "jitter": jitter}

    def meaning(p):
        u, v = x.meaning(p), y.meaning(p)
        return reference.voronoi(result, u, v, p.seed + seed1, f32(size), kind, f32(jitter))

    text = _call(f"voronoi_{result}", x=x.text, y=y.text, seed0="map_seed", seed1=seed1, **own)
    return Expression(text, meaning)


@st.composite
def spot_noises(draw, parts):
    (x, y), seed1, favorability = draw(positions(parts)), draw(salts), draw(parts)
    size, reach = draw(st.sampled_from([(150, 40), (301, 128)]))
    count, span, hard = draw(st.integers(1, 9)), draw(st.integers(1, 3)), draw(st.integers(0, 1))
    offset, spacing = draw(st.integers(0, span - 1)), draw(st.sampled_from([1, 45.25, 400]))

    def spots(seed, region):
        points = reference.spot_candidates(region, seed, seed1, size, count * span, spacing)
        at = Place(*points[offset::span].T.copy(), seed)
        rank = at.spread(_max(f32(-9), favorability.meaning(at)))
        quantity = reference.random_penalty(at.x, at.y, at.spread(900), 1, 1000)
        fields = at.spread(0.05), quantity, abs(at.y) / 9, rank
        return reference.place_spots(points[offset::span], *fields, size, reach, hard)

    def meaning(p):
        u, v = x.meaning(p), y.meaning(p)
        ends = [(round((w.min() - reach) / size), round((w.max() + reach) / size)) for w in (u, v)]
        regions = product(*(range(first, last + 1) for first, last in ends))
        placed = [spot for region in regions for spot in spots(p.seed, region)]
        return reference.spot_noise(u, v, placed, -20, reach)

    text = _call(
        "spot_noise",
        x=x.text,
        y=y.text,
        seed0="map_seed",
        seed1=seed1,
        density_expression=0.05,
        spot_quantity_expression="random_penalty(x, y, 900, 1, 1000)",
        spot_radius_expression="abs(y) / 9",
        spot_favorability_expression=f"max(-9, {favorability.text})",
        region_size=size,
        candidate_spot_count=count,
        skip_span=span,
        skip_offset=offset,
        suggested_minimum_candidate_point_spacing=spacing,
        hard_region_target_quantity=hard,
        basement_value=-20,
        maximum_spot_basement_radius=reach,
    )
    return Expression(text, meaning)


@st.composite
def penalties(draw, parts):
    source, seed = draw(parts), draw(numbers)

    def meaning(p):
        return reference.random_penalty(p.x, p.y, p.spread(source.meaning(p)), f32(seed), f32(0.37))

    return Expression(f"random_penalty(x, y, {source.text}, {seed}, 0.37)", meaning)


@st.composite
def multisamples(draw, parts):
    part, dx, dy = draw(parts), draw(st.integers(-2, 33)), draw(st.integers(-1, 1))
    return Expression(
        f"multisample({part.text}, {dx}, {dy})", lambda p: part.meaning(p.moved(dx, dy))
    )


def _any_of(makers, parts):
    return st.one_of([make(parts) for make in makers])


KERNELS = (gradient_noises, voronois, spot_noises, penalties, multisamples)
programs = st.recursive(leaves, partial(_any_of, (operations, operations, *KERNELS)), max_leaves=8)
