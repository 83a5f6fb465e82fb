"""What kind of difference two words show."""

import math
from enum import StrEnum

import numpy as np

from samebits.bits import DTYPES, ulp_distance
from samebits.logs.rules import FloatRule, Rule, Word

# A changed rounding or order of operations moves a result by a few ULPs, and seldom by more.
_LAST_BITS_ULPS = 16
_F32_EPSILON = 2.0**-23
_TURNS = (360.0, 2 * math.pi, 65536.0)


class Kind(StrEnum):
    """Where fields differ in several ways on one frame, the first of these is reported."""

    MINE_ENDS = "mine ends early"
    GAME_ENDS = "game ends early"
    FRAME_MISSING = "frame missing"
    FRAME_EXTRA = "frame extra"
    ENTITY_MISSING = "entity missing"
    ENTITY_EXTRA = "entity extra"
    ROW_MISSING = "row missing"
    ROW_EXTRA = "row extra"
    DRAWS = "random draws"
    VALUE_MISSING = "value missing"
    NAN = "nan"
    WRAP = "wrap"
    LATE = "one frame late"
    EARLY = "one frame early"
    JUMP = "jump"
    TEXT = "text"
    PRECISION = "precision"
    LAST_BIT = "last bit"
    ZERO_SIGN = "sign of zero"
    CHECKSUM = "checksum"


def ulps_between(ours: Word, theirs: Word) -> int | None:
    if isinstance(ours.value, int) and isinstance(theirs.value, int):
        return abs(ours.value - theirs.value)
    if ours.bits is None or theirs.bits is None or ours.type is None:
        return None
    dtype = DTYPES[ours.type]
    words = np.array([[ours.bits], [theirs.bits]], f"u{dtype.itemsize}").view(dtype)
    return int(ulp_distance(words[0], words[1])[0])


def classify(rule: Rule, ours: Word, theirs: Word, before: Word | None) -> Kind:
    """`before` is GAME's word on the frame before."""
    a, b = ours.value, theirs.value
    if a is None or b is None:
        return Kind.VALUE_MISSING
    if isinstance(a, str) or isinstance(b, str):
        return Kind.TEXT
    if isinstance(a, int) and isinstance(b, int):
        return Kind.WRAP if _is_integer_wrap(a, b) else Kind.JUMP
    if math.isnan(a) or math.isnan(b):
        return Kind.NAN
    if a == b == 0:
        return Kind.ZERO_SIGN
    error = abs(a - b)
    if not math.isfinite(error):
        return Kind.JUMP
    # A sum that cancels keeps the absolute error of its operands, which is many of its own ULPs.
    earlier = before.value if before and isinstance(before.value, float) else 0.0
    size = max(abs(a), abs(b), abs(earlier) if math.isfinite(earlier) else 0.0)
    epsilon = _F32_EPSILON if ours.type == "f32" else 2.0**-52
    printings = rule.printings if isinstance(rule, FloatRule) else ()
    step = max((float(each.step(np.array([size]))[0]) for each in printings if each), default=0)
    if (
        error <= max(_LAST_BITS_ULPS * epsilon * size, 1.5 * step)
        or ulps_between(ours, theirs) == 1
    ):
        return Kind.LAST_BIT
    if ours.type == "f64" and error <= _F32_EPSILON * size and _is_one_f32(rule):
        return Kind.PRECISION
    slack = max(step, 4 * _F32_EPSILON * size)
    is_turn = any(abs(error - turn) <= slack for turn in _TURNS)
    is_whole = a == int(a) and b == int(b)
    return Kind.WRAP if is_turn or (is_whole and _is_integer_wrap(int(a), int(b))) else Kind.JUMP


def _is_one_f32(rule: Rule) -> bool:
    return any(each.may_be_f32 or each.float_bits == "f32" for each in (rule.mine, rule.game))


def _is_integer_wrap(a: int, b: int) -> bool:
    """Whether one value is the other cut to 8, 16, 32 or 64 bits, with or without a sign."""
    return any(
        (a - b) % (1 << bits) == 0
        and any(-(1 << bits - 1) <= each < 1 << bits for each in (a, b))
        and (bits > 8 or abs(a - b) == 256)
        for bits in (8, 16, 32, 64)
    )
