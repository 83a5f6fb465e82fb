"""The built-ins that make noise: from checked arguments to nodes."""

import math

from samebits.factorio.kernels.instructions import MOST_REGIONS_IN_REACH, Distance, Op, Voronoi
from samebits.factorio.language.arguments import Arguments
from samebits.factorio.tape import octaves
from samebits.factorio.tape.graph import Node, SpotRules
from samebits.factorio.tape.octaves import Axis, Noise
from samebits.support.errors import suggest

# Past 64 halvings an octave is flat. Placing candidates takes time by the square of their count,
# and binary32 holds whole positions only up to 2^24.
MOST_OCTAVES = 64
MOST_CANDIDATES = 16_384
LARGEST_REGION = 1 << 24

_DEFAULT_CANDIDATES = 256
_QUICK_DEFAULTS = {"octave_input_scale_multiplier": 0.5, "octave_output_scale_multiplier": 2}
SPOT_EXPRESSIONS = (
    "density_expression",
    "spot_quantity_expression",
    "spot_radius_expression",
    "spot_favorability_expression",
)


def _noise(call: Arguments) -> Noise:
    x, y = Axis(call.number("x")), Axis(call.number("y"))
    # In a chunk the game has other roundings, but only for the bare variables.
    if (x.whole, y.whole) == (call.position.x.whole, call.position.y.whole):
        x, y = call.position.x, call.position.y
    if x.corner:
        call.rules.add("grid kernel")
    offsets = call.uniform("offset_x"), call.uniform("offset_y")
    seeds = call.seed("seed0"), call.seed("seed1")
    return Noise(x, y, *offsets, *seeds, call.uniform("input_scale"), call.uniform("output_scale"))


def basis_noise(call: Arguments) -> Node:
    if call.uniform("offset_y").value != 0:
        call.rules.add("basis_noise offset_y")
    return octaves.basis(_noise(call))


def multioctave_noise(call: Arguments) -> Node:
    count, persistence = call.constant("octaves", 0, MOST_OCTAVES), call.uniform("persistence")
    if persistence.value in (1, math.inf) or not count.is_integer():
        call.rules.add("multioctave_noise limits")
    if call.uniform("offset_x").value != 0:
        call.rules.add("multioctave_noise offset_x")
    return octaves.multioctave(_noise(call), count, persistence)


def variable_persistence_multioctave_noise(call: Arguments) -> Node:
    count = call.whole("octaves", 0, MOST_OCTAVES)
    return octaves.variable_persistence(_noise(call), count, call.number("persistence"))


def quick_multioctave_noise(call: Arguments) -> Node:
    if not _QUICK_DEFAULTS.keys() <= call.values.keys():
        call.rules.add("quick_multioctave_noise defaults")
    input_factor, output_factor = (
        call.uniform(name) if name in call.values else call.graph.term(default)
        for name, default in _QUICK_DEFAULTS.items()
    )
    if (shift := call.whole("octave_seed0_shift", -(2**24), 2**24)) != 1:
        call.rules.add("octave_seed0_shift")
    count = call.whole("octaves", 0, MOST_OCTAVES)
    return octaves.quick(_noise(call), count, input_factor, output_factor, shift)


def random_penalty(call: Arguments) -> Node:
    if call.position.x.corner:
        call.rules.add("random_penalty in chunks")
    x, y = call.number("x"), call.number("y") + call.uniform("seed")
    return call.graph.node(Op.RANDOM_PENALTY, x, y, call.number("source"), call.number("amplitude"))


def _distance_type(call: Arguments) -> Distance:
    given = call.values["distance_type"]
    if not isinstance(given, str):
        return Distance(call.whole("distance_type", 0, len(Distance) - 1))
    known = {kind.name.lower(): kind for kind in Distance}
    if given not in known:
        raise call.fault("distance_type", f"{given[:40]!r} is unknown", suggest(given, known))
    return known[given]


def voronoi(result: Voronoi, call: Arguments) -> Node:
    graph, distance_type = call.graph, _distance_type(call)
    if result is Voronoi.PYRAMID_NOISE and distance_type is Distance.MINKOWSKI3:
        raise call.fault("distance_type", "cannot be minkowski3 for pyramid noise, as in the game")
    size = graph.apply(Op.FLOOR, call.uniform("grid_size"))
    if size.value is not None and not size.value >= 1:
        raise call.fault("grid_size", "must be at least 1")
    jitter = call.uniform("jitter").value
    if distance_type is not Distance.CHEBYSHEV and (jitter is None or 0.5 < jitter < 1):
        call.rules.add("voronoi search")
    u, v = call.number("x") / size, call.number("y") / size
    operands = u, v, call.seed("seed0"), call.seed("seed1"), call.uniform("jitter")
    return graph.node(Op.VORONOI, *operands, immediates=(result, distance_type))


def _spot_rules(call: Arguments) -> SpotRules:
    span = call.whole("skip_span", 1, MOST_CANDIDATES)
    if "candidate_point_count" in call.values:
        count = call.whole("candidate_point_count", 0, MOST_CANDIDATES)
    elif "candidate_spot_count" in call.values:
        count = call.whole("candidate_spot_count", 0, MOST_CANDIDATES // span) * span
    else:
        count = _DEFAULT_CANDIDATES
    return SpotRules(
        call.whole("region_size", 1, LARGEST_REGION),
        count,
        span,
        call.whole("skip_offset", 0, MOST_CANDIDATES),
        call.constant("hard_region_target_quantity", -(2**31), 2**31) > 0,
        *(call.number(name) for name in SPOT_EXPRESSIONS),
    )


def spot_noise(call: Arguments) -> Node:
    graph, rules = call.graph, _spot_rules(call)
    if "suggested_minimum_candidate_point_spacing" in call.values:
        spacing = call.uniform("suggested_minimum_candidate_point_spacing")
    else:
        call.rules.add("default spot spacing")
        spacing = graph.apply(Op.SQRT, rules.region_size**2 // max(rules.point_count, 1)) / 2
    reach = call.uniform("maximum_spot_basement_radius")
    if (reach.value or 0) > MOST_REGIONS_IN_REACH * rules.region_size:
        complaint = f"is over the limit of {MOST_REGIONS_IN_REACH} times region_size"
        raise call.fault("maximum_spot_basement_radius", complaint)
    seeds = call.seed("seed0"), call.seed("seed1")
    field = graph.node(Op.SPOT_FIELD, *seeds, spacing, reach, rules=rules)
    basement = call.uniform("basement_value")
    return graph.node(Op.SPOT_NOISE, call.number("x"), call.number("y"), basement, field)
