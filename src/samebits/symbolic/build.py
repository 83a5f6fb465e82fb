"""Making terms. Every simplification here keeps each bit, and the order of the operands.

The one that matters most: binary64 `+ - * / sqrt` of binary32 operands, rounded to binary32, is
the binary32 operation. It turns `f32(a * b)` into what a QVM, C or Rust computes.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from samebits.bits import f32
from samebits.symbolic.ranges import ANY_FLOAT, range_of
from samebits.symbolic.semantics import compute
from samebits.symbolic.terms import FLOAT_BITS, Range, Sort, Term, word_range

_made: WeakValueDictionary[Any, Term] = WeakValueDictionary()
_serials = count()
_ROUNDS_LIKE_BINARY32 = ("add", "sub", "mul", "div", "sqrt")
_KEEPS_BINARY32 = ("neg", "abs", "min", "max", "copysign", "floor", "ceil", "trunc", "rint")
_CONSTANT_TREE_DEPTH = 16


def _leaf(op: str, sort: Sort, detail: Any, bounds: Range, key: Any) -> Term:
    return _made.setdefault((op, sort, key), Term(op, sort, (), detail, bounds, next(_serials)))


def constant(value: Any, sort: Sort = "int") -> Term:
    if sort not in FLOAT_BITS:
        value = bool(value) if sort == "bool" else int(value)
        return _leaf("const", sort, value, Range(value, value), value)
    value = f32(float(value)) if sort == "f32" else float(value)
    if math.isnan(value):
        return _leaf("const", sort, math.nan, ANY_FLOAT, "nan")
    return _leaf("const", sort, value, Range(value, value), value.hex())


def variable(name: Any, sort: Sort, bounds: Range | None = None) -> Term:
    bounds = bounds or (Range(False, True) if sort == "bool" else ANY_FLOAT)
    return _leaf("var", sort, name, bounds, (name, bounds))


TRUE, FALSE = constant(True, "bool"), constant(False, "bool")


def make(op: str, sort: Sort, args: Sequence[Term], detail: Any = None) -> Term:
    args = tuple(args)
    key = (op, sort, args, detail)
    if known := _made.get(key):
        return known
    if all(arg.is_constant for arg in args) and not _reads_nan_word(op, args):
        return constant(compute(op, sort, [arg.detail for arg in args], detail), sort)
    rule = _RULES.get(op)
    if simpler := rule and rule(op, sort, args, detail):
        return simpler
    bounds = range_of(op, sort, args, detail)
    if sort == "int" and bounds.low == bounds.high:
        return constant(bounds.low)
    term = _made[key] = Term(op, sort, args, detail, bounds, next(_serials))
    return term


def _reads_nan_word(op: str, args: Sequence[Term]) -> bool:
    return op in ("bits", "copysign") and args[-1].range.nan


def apply(op: str, *args: Term) -> Term:
    """An operation whose result has the sort of its operands."""
    return make(op, args[0].sort, args)


def compare(op: str, a: Term, b: Term) -> Term:
    """`op` is eq, ne, lt, le, gt, ge or same."""
    if op == "ne":
        return negate(compare("eq", a, b))
    if op in ("gt", "ge"):
        return make("lt" if op == "gt" else "le", "bool", (b, a))
    return make(op, "bool", (a, b))


def compare_with(op: str, a: Term, value: Any) -> Term:
    return compare(op, a, constant(value, a.sort))


def negate(condition: Term) -> Term:
    return make("not", "bool", (condition,))


def all_of(*conditions: Term) -> Term:
    return make("all", "bool", conditions)


def any_of(*conditions: Term) -> Term:
    return make("any", "bool", conditions)


def choose(condition: Term, a: Term, b: Term) -> Term:
    return make("ite", a.sort, (condition, a, b))


def convert(value: Term, sort: Sort) -> Term:
    return value if value.sort == sort else make("convert", sort, (value,))


def to_int(value: Term) -> Term:
    return make("to_int", "int", (value,))


def wrap(value: Term, bits: int = 32, *, signed: bool = True) -> Term:
    return make("wrap", "int", (value,), (bits, signed))


def bits_of(value: Term) -> Term:
    # Two NaNs that are the same term may differ in payload, so each reading is its own term.
    return make("bits", "int", (value,), (value.sort, next(_serials) if value.range.nan else 0))


def from_bits(word: Term, sort: Sort) -> Term:
    return make("from_bits", sort, (word,))


def remainder(x: Term, y: Term) -> Term:
    """C's `fmod`, which is exact in either width."""
    wide = make("call", "f64", (convert(x, "f64"), convert(y, "f64")), math.fmod)
    return convert(wide, x.sort)


def is_nan(value: Term) -> Term:
    return compare("ne", value, value)


def is_infinite(value: Term) -> Term:
    return compare_with("eq", apply("abs", value), math.inf)


def is_finite(value: Term) -> Term:
    return compare_with("lt", apply("abs", value), math.inf)


def outside(value: Term, bounds: Range) -> Term:
    return any_of(compare_with("lt", value, bounds.low), compare_with("gt", value, bounds.high))


def as_f32(value: Term, depth: int = _CONSTANT_TREE_DEPTH) -> Term | None:
    """The binary32 term with exactly this float term's value, where that is plain to see."""
    if value.sort == "f32":
        return value
    if value.is_constant:
        exact = math.isnan(value.detail) or f32(value.detail) == value.detail
        return constant(value.detail, "f32") if exact else None
    if value.op == "convert":
        (source,) = value.args
        exact = source.sort == "f32" or source.range.within(-(1 << 24), 1 << 24)
        return convert(source, "f32") if exact else None
    if value.op == "ite" and depth and (arms := _all_f32(value.args[1:], depth - 1)):
        return choose(value.args[0], *arms)
    return None


def _all_f32(values: Iterable[Term], depth: int = _CONSTANT_TREE_DEPTH) -> list[Term] | None:
    narrow = []
    for value in values:
        if not (single := as_f32(value, depth)):
            return None
        narrow.append(single)
    return narrow


def _is_widened(value: Term) -> bool:
    return value.op == "convert" and value.args[0].sort == "f32"


Args = tuple[Term, ...]


def _not(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    return args[0].args[0] if args[0].op == "not" else None


def _connective(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    neutral, decisive = (TRUE, FALSE) if op == "all" else (FALSE, TRUE)
    parts = dict.fromkeys(arg for arg in args if arg is not neutral)
    if decisive in parts or any(part.op == "not" and part.args[0] in parts for part in parts):
        return decisive
    if len(parts) == 1:
        return next(iter(parts))
    return make(op, sort, list(parts)) if len(parts) < len(args) else None


def _ite(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    condition, a, b = args
    if condition.is_constant or a is b:
        return b if condition is FALSE else a
    if a.op == "ite" and a.args[0] is condition:
        return choose(condition, a.args[1], b)
    if b.op == "ite" and b.args[0] is condition:
        return choose(condition, a, b.args[2])
    if sort == "bool" and a.is_constant:
        return any_of(condition, b) if a.detail else all_of(negate(condition), b)
    if sort == "bool" and b.is_constant:
        return any_of(negate(condition), a) if b.detail else all_of(condition, a)
    if sort == "f64" and (_is_widened(a) or _is_widened(b)) and (arms := _all_f32((a, b))):
        return convert(choose(condition, *arms), "f64")
    return None


def _comparison(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    a, b = args
    if op == "same" and a.sort == "int":
        return compare("eq", a, b)
    if a is b and (op in ("same", "lt") or not a.range.nan):
        return constant(op != "lt", "bool")
    if op != "same" and (settled := _by_ranges(op, a.range, b.range)):
        return settled
    if a.op == "ite" and b.is_constant and a.args[1].is_constant and a.args[2].is_constant:
        return choose(a.args[0], compare(op, a.args[1], b), compare(op, a.args[2], b))
    if not (_is_widened(a) or _is_widened(b)):
        return None
    if narrow := _all_f32(args):
        return compare(op, *narrow)
    return _against_wide_constant(op, a, b) if a.is_constant or b.is_constant else None


def _by_ranges(op: str, a: Range, b: Range) -> Term | None:
    if a.low > b.high or (op == "lt" and a.low >= b.high) or (op == "eq" and a.high < b.low):
        return FALSE
    if a.nan or b.nan:
        return None
    if op == "eq":
        return TRUE if a.low == a.high == b.low == b.high else None
    return TRUE if a.high < b.low or (op == "le" and a.high <= b.low) else None


def _against_wide_constant(op: str, a: Term, b: Term) -> Term:
    """A binary32 value against a constant that lies between two binary32 neighbours."""
    if op in ("eq", "same"):
        return FALSE
    wide, value = (a.detail, b.args[0]) if a.is_constant else (b.detail, a.args[0])
    nearest = f32(wide)
    if a.is_constant:
        return compare("le" if nearest > wide else "lt", constant(nearest, "f32"), value)
    return compare("le" if nearest < wide else "lt", value, constant(nearest, "f32"))


def _convert(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    (value,) = args
    if value.sort != "f64":
        return None
    if narrow := as_f32(value):
        return narrow
    if value.op in _ROUNDS_LIKE_BINARY32 and (operands := _all_f32(value.args)):
        return apply(value.op, *operands)
    if value.op == "convert" and value.args[0].range.within(-(1 << 53), 1 << 53):
        return convert(value.args[0], "f32")
    if value.op in ("neg", "abs"):
        return apply(value.op, convert(value.args[0], "f32"))
    return None


def _exact(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    """Operations that round nothing, and so may as well be done in binary32."""
    if op == "neg" and args[0].op == "neg":
        return args[0].args[0]
    if sort == "f64" and any(map(_is_widened, args)) and (narrow := _all_f32(args)):
        return convert(apply(op, *narrow), "f64")
    return None


def _to_int(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    (value,) = args
    if value.op == "ite" and value.args[1] is constant(math.nan, value.sort):
        # `int(x // 1)`: the NaN that stands for an infinite x gives 0, as its floor would.
        condition, _, floor = value.args
        if floor.op == "floor" and condition is is_infinite(floor.args[0]):
            return to_int(floor)
    return to_int(value.args[0]) if _is_widened(value) or value.op == "trunc" else None


def _wrap(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    (value,) = args
    if value.range.within(*word_range(*detail)[:2]):
        return value
    if value.op == "wrap" and value.detail[0] >= detail[0]:
        return make(op, sort, value.args, detail)
    return None


def _from_bits(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    (word,) = args
    if word.op == "wrap" and word.detail[0] >= FLOAT_BITS[sort]:
        return from_bits(word.args[0], sort)
    return word.args[0] if word.op == "bits" and word.args[0].sort == sort else None


def _identity(op: str, sort: Sort, args: Args, detail: Any) -> Term | None:
    """Integers only: for floats, adding 0 is not nothing, since it turns -0 into 0."""
    if sort != "int":
        return None
    neutral = constant(1 if op == "mul" else 0)
    if args[1] is neutral:
        return args[0]
    return args[1] if args[0] is neutral and op in ("add", "mul", "or", "xor") else None


_RULES: dict[str, Callable[[str, Sort, Args, Any], Term | None]] = {
    "not": _not,
    "all": _connective,
    "any": _connective,
    "ite": _ite,
    "convert": _convert,
    "to_int": _to_int,
    "wrap": _wrap,
    "from_bits": _from_bits,
    **dict.fromkeys(("eq", "lt", "le", "same"), _comparison),
    **dict.fromkeys(_KEEPS_BINARY32, _exact),
    **dict.fromkeys(("add", "sub", "mul", "or", "xor", "shl", "shr"), _identity),
}
