"""Recognise numbers: short decimals, ratios, and ratios of pi and its like.

Any number is near some ratio. So each name has a cost, the bits that it takes to say, and a match
counts only if it fits to more bits than that.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

# Each with the bits that it takes to name it. A ratio costs the bits of its two whole numbers.
_BASES = {
    "1": (1.0, 0), "pi": (math.pi, 2), "1/pi": (1 / math.pi, 3), "sqrt(2)": (math.sqrt(2), 4),
    "sqrt(3)": (math.sqrt(3), 5), "ln(2)": (math.log(2), 6), "1/ln(2)": (1 / math.log(2), 6),
    "e": (math.e, 6), "1/e": (1 / math.e, 7), "ln(10)": (math.log(10), 7),
    "1/ln(10)": (1 / math.log(10), 7), "sqrt(5)": (math.sqrt(5), 7), "pi**2": (math.pi**2, 8),
    "sqrt(pi)": (math.sqrt(math.pi), 8),
}  # fmt: skip
_ALONE = {
    "(sqrt(3) - 1)/2": (math.sqrt(3) - 1) / 2, "(3 - sqrt(3))/6": (3 - math.sqrt(3)) / 6,
    "(sqrt(5) + 1)/2": (math.sqrt(5) + 1) / 2, "(sqrt(5) - 1)/2": (math.sqrt(5) - 1) / 2,
    "(sqrt(5) - 1)/4": (math.sqrt(5) - 1) / 4, "(5 - sqrt(5))/20": (5 - math.sqrt(5)) / 20,
    "sqrt(2) - 1": math.sqrt(2) - 1, "1/sqrt(2*pi)": 1 / math.sqrt(math.tau),
    "sqrt(2*pi)": math.sqrt(math.tau), "sqrt(2/pi)": math.sqrt(2 / math.pi),
    "log10(2)": math.log10(2), "log2(10)": math.log2(10),
    "pi*(3 - sqrt(5))": math.pi * (3 - math.sqrt(5)),
}  # fmt: skip
_ALONE_COST = 8
"""The bits to pick one of these, and to say that it is one of these."""
_LARGEST_TERM = 4096
"""A ratio whose two terms are both larger takes more bits to say than a binary32 has."""
BITS_PER_DIGIT = 3.33
SHORT_DECIMAL = 9
"""With no more digits than this, a number reads better as a decimal than by any name."""
_ROUND_NUMBERS = {
    **{2**power - 1: 6.0 for power in (7, 8, 10, 12, 15, 16, 24, 31, 32)},
    **{2**power: 4 + math.log2(power) / 2 for power in range(6, 33)},
    **dict.fromkeys((60, 90, 100, 180, 360, 1000), 4.5),
    **dict.fromkeys((120, 720, 3600, 5040, 40320, 362880), 6.5),
}


@dataclass(frozen=True)
class Known:
    name: str
    value: float
    cost: float
    """About how many bits it takes to say. It means little unless the match is closer than that."""


def known_near(value: float, tolerance: float) -> list[Known]:
    """The constants within `tolerance`, simplest first."""
    size, sign = abs(value), "-" if value < 0 else ""
    if not (1e-12 < size < 1e12 and 0 < tolerance < size):
        return []
    found = [Known(name, known, _ALONE_COST) for name, known in _ALONE.items()]
    for name, (base, cost) in _BASES.items():
        for top, bottom in _ratios(size / base, tolerance / base):
            exact = (
                top * base / bottom
                if not name.startswith("1/")
                else top / (bottom * _BASES[name[2:]][0])
            )
            found.append(Known(_name(top, bottom, name), exact, cost + _bits(top) + _bits(bottom)))
    near = sorted(
        (each for each in found if abs(each.value - size) <= tolerance),
        key=lambda each: (each.cost, each.name),
    )
    return [Known(sign + each.name, math.copysign(each.value, value), each.cost) for each in near]


def _ratios(value: float, tolerance: float) -> set[tuple[int, int]]:
    """The simplest within the tolerance, and those that have a round number above or below."""
    ratios = {_simplest_between(value - tolerance, value + tolerance)}
    for whole in (1, *_ROUND_NUMBERS):
        for top, bottom in ((round(value * whole), whole), (whole, max(round(whole / value), 1))):
            if abs(top / bottom - value) <= 2 * tolerance:
                ratios.add((top // math.gcd(top, bottom), bottom // math.gcd(top, bottom)))
    return {ratio for ratio in ratios if 0 < min(ratio) <= _LARGEST_TERM}


def _simplest_between(low: float, high: float) -> tuple[int, int]:
    """Expand both ends as continued fractions, until a whole number fits between them."""
    (a, b), (c, d) = low.as_integer_ratio(), high.as_integer_ratio()
    top, bottom, earlier_top, earlier_bottom = 1, 0, 0, 1
    while (ceiling := -(-a // b)) * d > c:
        whole = a // b
        top, earlier_top = whole * top + earlier_top, top
        bottom, earlier_bottom = whole * bottom + earlier_bottom, bottom
        a, b, c, d = d, c - whole * d, b, a - whole * b
    return ceiling * top + earlier_top, ceiling * bottom + earlier_bottom


def _bits(whole: int) -> float:
    return min(math.log2(whole), _ROUND_NUMBERS.get(whole, math.inf))


def _name(top: int, bottom: int, base: str) -> str:
    if base.startswith("1/"):
        return f"{top}/{base[2:]}" if bottom == 1 else f"{top}/({bottom}*{base[2:]})"
    factors = [factor for factor in (str(top), base) if factor != "1"] or ["1"]
    return "*".join(factors) + (f"/{bottom}" if bottom > 1 else "")


def convincing(value: float, tolerance: float, *, spare_bits: float = 7) -> list[Known]:
    """The matches that are too simple to be chance, and simpler than the decimal itself."""
    precision = math.log2(abs(value) / tolerance) if value and tolerance else 0
    decimal_cost = BITS_PER_DIGIT * digit_count(next(decimals_near(value, tolerance)))
    limit = min(precision - spare_bits, decimal_cost)
    return [
        each
        for each in known_near(value, tolerance)
        if each.cost <= limit and not each.name.lstrip("-").isdigit()
    ]


def decimals_near(value: float, tolerance: float) -> Iterator[float]:
    """Roundings of `value` within `tolerance` of it, shortest first, ending with itself."""
    if abs(value) <= tolerance:
        yield 0.0
    for rounded in dict.fromkeys(float(f"{value:.{digits}g}") for digits in range(1, 18)):
        if not abs(rounded - value) > tolerance:
            yield rounded


def digit_count(value: float) -> int:
    """The significant digits of the shortest decimal that reads back as `value`."""
    return len(Decimal(repr(value)).normalize().as_tuple().digits) if value else 0


def last_place(value: float) -> float:
    """What the last significant digit is worth."""
    return 10.0 ** int(Decimal(repr(value)).normalize().as_tuple().exponent)


def single_ulp(value: float) -> float:
    return max(math.ulp(value) * 2.0**29, 2.0**-149)


def alias_of(value: float, period: float, turns: int) -> float:
    """`value - turns * period`, without the error of that subtraction."""
    alias = value - turns * period
    return next(decimals_near(alias, 4 * math.ulp(abs(value) + abs(alias)))) if turns else value


def short(value: float) -> str:
    return repr(value).removesuffix(".0")


def number_words(value: float) -> str:
    known = [each.name for each in convincing(value, single_ulp(value)) if each.value == value]
    return known[0] if known else short(value)


def alias_words(spelling: str, value: float, turns: int, period: float) -> str:
    periods = f"{'-' if turns < 0 else '+'} {abs(turns)} x {number_words(period)}"
    words = f"{spelling} is {short(value)} {periods}"
    return f"{words}: this term is not there" if value == 0 else f"{words}, an alias"
