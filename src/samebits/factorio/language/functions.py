"""The table of built-in functions, and those of them that are plain arithmetic."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce

from samebits.factorio.kernels.instructions import Op, Voronoi
from samebits.factorio.language import noises
from samebits.factorio.language.arguments import Arguments, string_seed
from samebits.factorio.language.operators import modulo, power
from samebits.factorio.language.syntax import Misplaced
from samebits.factorio.tape.graph import Node

# These decide themselves which of their arguments to read, and at which position.
SPECIAL_FORMS = {
    "if": ("condition", "true_branch", "false_branch"),
    "var": ("value",),
    "multisample": ("expression", "offset_x", "offset_y"),
}


@dataclass(frozen=True)
class Builtin:
    build: Callable[[Arguments], Node]
    # Separated by spaces. None takes any number of positional arguments.
    required: str | None
    # With None for a default, the built-in sees that the argument was left out.
    optional: Mapping[str, float | None] = field(default_factory=dict)
    # The unconfirmed rule that every use rests on.
    rule: str | None = None
    # The one that a call without argument names rests on.
    rule_if_positional: str | None = None


def _plain(op: Op, rule_if_varying: str | None = None) -> Callable[[Arguments], Node]:
    def build(call: Arguments) -> Node:
        node = call.graph.apply(op, *call.numbers())
        if rule_if_varying and node.varies:
            call.rules.add(rule_if_varying)
        return node

    return build


def _extreme(op: Op, call: Arguments) -> Node:
    if len(call.values) < 2:
        raise Misplaced(call.at, f"{op.name.lower()} needs at least two arguments")
    # In the game the second operand wins a tie or a NaN, and in our instruction the first.
    return reduce(lambda a, b: call.graph.apply(op, b, a), call.numbers())


def _pow(call: Arguments) -> Node:
    return power(call.number("value"), call.number("exponent"), call.rules)


def _margin(value: Node, low: Node, high: Node) -> Node:
    """How far inside a range a value lies, measured from the centre.

    The distance to the nearer edge is the same number, but rounds otherwise. Centre and half-width
    come from the bounds as they were written, in binary64, and only then are rounded.
    """
    a, b = (bound.value if bound.literal is None else bound.literal for bound in (low, high))
    if a is None or b is None:
        return (high - low) * 0.5 - abs(value - (high + low) * 0.5)
    return (b - a) / 2 - abs(value - (a + b) / 2)


def _expression_in_range(call: Arguments) -> Node:
    numbers, least = call.numbers(), partial(call.graph.apply, Op.MIN)
    count, spare = divmod(len(numbers) - 2, 3)
    if count < 1 or spare:
        hint = "It takes a multiplier, a cap, n values, n lower bounds and n upper bounds."
        raise Misplaced(call.at, f"expression_in_range cannot take {len(numbers)} arguments", hint)
    multiplier, cap, *ranges = numbers
    margins = [_margin(*ranges[i::count]) for i in range(count)]
    if (multiplier.value or 0) > 0:
        # Rounding keeps order, so scaling the least margin equals the least of the scaled ones.
        return least(cap, multiplier * reduce(least, margins))
    call.rules.add("expression_in_range multiplier")
    return reduce(least, (multiplier * margin for margin in margins), cap)


def _terrace(call: Arguments) -> Node:
    value, strength, offset, width = call.numbers()
    t = (value - offset) / width
    level = call.graph.apply(Op.FLOOR, t)
    fraction = t - level
    rise = (fraction > strength).choose((fraction - strength) / (1 - strength), 0)
    return (rise + level) * width + offset


def _ridge(call: Arguments) -> Node:
    value, low, high = call.numbers()
    span = high - low
    reflected = high - abs(modulo(value - low, span * 2) - span)
    return (value < low).choose(reflected, (value > high).choose(reflected, value))


def _noise_layer_id(call: Arguments) -> Node:
    if not isinstance(name := call.values["value"], str):
        raise call.fault("value", "must be a string")
    return call.graph.term(string_seed(name))


def _to_nearest_point(call: Arguments) -> tuple[Node, Node, Node]:
    """The position minus the nearest point, and the square of its length."""
    x, y, points = call.number("x"), call.number("y"), call.points("points")
    if len(points) != 1:
        call.rules.add("several points")
    steps = [(x - px, y - py) for px, py in points]
    nearest, *others = [(dx, dy, dx * dx + dy * dy) for dx, dy in steps] or [
        (call.graph.term(math.inf),) * 3
    ]
    for dx, dy, squared in others:
        pick = (squared < nearest[2]).choose
        nearest = pick(dx, nearest[0]), pick(dy, nearest[1]), pick(squared, nearest[2])
    return nearest


def _distance_from_nearest_point(call: Arguments) -> Node:
    squared, most = _to_nearest_point(call)[2], call.uniform("maximum_distance")
    distance = call.graph.apply(Op.SQRT, squared)
    if most.value == math.inf:
        return call.graph.apply(Op.MIN, most, distance)
    return (squared < most * most).choose(distance, most)


_SCALES = {"input_scale": 1, "output_scale": 1, "offset_x": 0, "offset_y": 0}
_OCTAVES = "x y persistence seed0 seed1 octaves"
_SPOTS = f"x y {' '.join(noises.SPOT_EXPRESSIONS)} seed0 seed1 basement_value"

FUNCTIONS = {
    "abs": Builtin(_plain(Op.ABS), "value"),
    "atan2": Builtin(_plain(Op.ATAN2), "y x", rule="atan2"),
    "basis_noise": Builtin(noises.basis_noise, "x y seed0 seed1", _SCALES),
    "ceil": Builtin(_plain(Op.CEIL), "value", rule="ceil"),
    "clamp": Builtin(_plain(Op.CLAMP), "value min max"),
    "cos": Builtin(_plain(Op.COS, "varying cos"), "value"),
    "distance_from_nearest_point": Builtin(
        _distance_from_nearest_point, "x y points", {"maximum_distance": math.inf}
    ),
    "distance_from_nearest_point_x": Builtin(lambda call: _to_nearest_point(call)[0], "x y points"),
    "distance_from_nearest_point_y": Builtin(lambda call: _to_nearest_point(call)[1], "x y points"),
    "expression_in_range": Builtin(_expression_in_range, None),
    "floor": Builtin(_plain(Op.FLOOR), "value", rule="floor"),
    "log2": Builtin(_plain(Op.LOG2, "varying log2"), "value"),
    "max": Builtin(partial(_extreme, Op.MAX), None),
    "min": Builtin(partial(_extreme, Op.MIN), None),
    "multioctave_noise": Builtin(noises.multioctave_noise, _OCTAVES, _SCALES),
    "noise_layer_id": Builtin(_noise_layer_id, "value", rule="noise_layer_id"),
    "pow": Builtin(_pow, "value exponent", rule="pow"),
    "pow_precise": Builtin(_plain(Op.POWER), "value exponent", rule="pow_precise"),
    "quick_multioctave_noise": Builtin(
        noises.quick_multioctave_noise,
        "x y seed0 seed1 octaves",
        {
            **_SCALES,
            "octave_input_scale_multiplier": None,
            "octave_output_scale_multiplier": None,
            "octave_seed0_shift": 1,
        },
    ),
    "random_penalty": Builtin(noises.random_penalty, "x y source", {"seed": 1, "amplitude": 1}),
    "ridge": Builtin(_ridge, "value min max", rule="ridge"),
    "sin": Builtin(_plain(Op.SIN), "value"),
    "spot_noise": Builtin(
        noises.spot_noise,
        f"{_SPOTS} maximum_spot_basement_radius",
        {
            "region_size": 512,
            "skip_offset": 0,
            "skip_span": 1,
            "hard_region_target_quantity": 1,
            "candidate_point_count": None,
            "candidate_spot_count": None,
            "suggested_minimum_candidate_point_spacing": None,
        },
    ),
    "sqrt": Builtin(_plain(Op.SQRT), "value"),
    "terrace": Builtin(_terrace, "value strength offset width", rule_if_positional="terrace order"),
    "variable_persistence_multioctave_noise": Builtin(
        noises.variable_persistence_multioctave_noise, _OCTAVES, _SCALES
    ),
} | {
    f"voronoi_{result.name.lower()}": Builtin(
        partial(noises.voronoi, result), "x y seed0 seed1 grid_size distance_type", {"jitter": 0.5}
    )
    for result in Voronoi
}
