"""The IR's operators on floats, as terms.

Terms know binary32 and binary64, rounded to nearest. Any other operation, such as one that rounds
toward zero or flushes, becomes an uninterpreted function that `bits.softfloat` can compute. Two
sides that do the same such operation are then provably equal, a real difference can still be
found, and otherwise the verdict is undecided and names the operation.

An f80 is held as a binary64 term wherever that is exact, which covers what is loaded from memory
and the x87 at 53 or 24 bits of precision. Otherwise it is an integer term, the 80-bit word, on
which every operation is uninterpreted.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from samebits.bits import softfloat
from samebits.bits.softfloat import DEFAULT_MODE, FloatMode, Rounding
from samebits.ir.operators import FLOAT_COMPARISONS, Operator
from samebits.ir.semantics import FLOAT_RELATIONS, Evaluator, evaluator
from samebits.ir.types import BOOL, F32, F64, F80, I8, Type
from samebits.symbolic import build, words
from samebits.symbolic.build import all_of, any_of, apply, choose, compare_with, constant
from samebits.symbolic.semantics import word_float
from samebits.symbolic.terms import Term, WordFunction
from samebits.symbolic.words import FLOAT_SORTS

LeaveOut = Callable[[Term, str], None]
"""Notes that the result is not modelled where a condition holds, and why."""

_ARITHMETIC = {
    Operator.FADD: "add",
    Operator.FSUB: "sub",
    Operator.FMUL: "mul",
    Operator.FDIV: "div",
    Operator.FSQRT: "sqrt",
    Operator.FMA: "fma",
}
_SIGN_CHANGES = {Operator.FNEG: "neg", Operator.FABS: "abs"}
_RELATIONS = {
    Operator.FEQ: "eq",
    Operator.FNE: "ne",
    Operator.FLT: "lt",
    Operator.FLE: "le",
    Operator.FGT: "gt",
    Operator.FGE: "ge",
}
_DIRECTIONS = {
    Rounding.NEAREST: "rint",
    Rounding.ZERO: "trunc",
    Rounding.UP: "ceil",
    Rounding.DOWN: "floor",
}
_SMALLEST_NORMAL = {"f32": 2.0**-126, "f64": 2.0**-1022}
_WIDEN = evaluator(Operator.FCONVERT, F64, F80)
_NARROW = evaluator(Operator.FCONVERT, F80, F64)
_NEGATE = evaluator(Operator.FNEG, F80, F80)
_ODD = (Operator.FMUL, Operator.FDIV, Operator.FCONVERT)
_OUTCOMES = (-1, 0, 1, None)
"""Less, equal, greater and unordered."""
_SAFE_EXPONENT = 1000
"""Between 2 ** -1000 and 2 ** 1000, binary64 neither overflows nor loses bits to underflow."""


def value(term: Term, kind: Type) -> Term | None:
    """A float word as a float term. None for an f80 that binary64 may not hold."""
    if kind is not F80:
        return words.as_float(term, FLOAT_SORTS[kind.bits])
    if term.sort == "int" and term.is_constant:
        narrow = _NARROW(term.detail & F80.mask)
        is_exact = _WIDEN(narrow) == term.detail & F80.mask
        return constant(word_float(narrow, "f64"), "f64") if is_exact else None
    return term if term.sort == "f64" else None


def either(condition: Term, a: Term, b: Term, kind: Type) -> Term:
    """A choice between two words of any type."""
    if kind is not F80:
        return words.either(condition, a, b)
    first, second = value(a, F80), value(b, F80)
    if first and second:
        return choose(condition, first, second)
    return choose(condition, _extended_word(a), _extended_word(b))


def _extended_word(term: Term) -> Term:
    if term.sort == "int":
        return term
    return build.make(
        "opaque", "int", (term,), WordFunction("f80", _WIDEN, (F64,), F80, is_odd=True)
    )


def uninterpreted(
    name: str,
    function: Evaluator,
    operands: Sequence[Term],
    types: Sequence[Type],
    result: Type,
    *,
    commutes: bool = False,
    is_odd: bool = False,
) -> Term:
    """A function of words. A NaN's sign and payload are taken to matter only to another NaN's."""
    args = [
        _extended_word(term) if kind is F80 else value(term, kind) if kind.is_float else None
        for term, kind in zip(operands, types, strict=True)
    ]
    given = [arg or words.as_int(term) for arg, term in zip(args, operands, strict=True)]
    sort = FLOAT_SORTS[result.bits] if result in (F32, F64) else "int"
    term = build.make(
        "opaque", sort, given, WordFunction(name, function, tuple(types), result, commutes, is_odd)
    )
    return compare_with("ne", term, 0) if result is BOOL else term


def operate(
    op: Operator,
    source: Type,
    result: Type,
    mode: FloatMode,
    operands: Sequence[Term],
    leave_out: LeaveOut,
) -> Term:
    """Any operator that takes or gives a float. `source` is the type of its operands."""
    if (term := _interpreted(op, source, result, mode, operands, leave_out)) is not None:
        return term
    if op in FLOAT_COMPARISONS:
        return _uninterpreted_comparison(op, source, _essentials(mode, source), *operands)
    if op is Operator.FNEG:
        return negated_extended(operands[0])
    if op is Operator.FSUB:
        negated = operate(Operator.FNEG, source, source, DEFAULT_MODE, operands[1:], leave_out)
        op, operands = Operator.FADD, (operands[0], negated)
    return _uninterpreted_operation(op, source, result, _essentials(mode, result), operands)


def _essentials(mode: FloatMode, kind: Type) -> FloatMode:
    """One spelling for each mode, so that a compiler's `long double` and the x87's are one."""
    is_full = not kind.is_float or mode.precision in (None, kind.form.precision)
    unit = mode.unit if mode.flush else DEFAULT_MODE.unit
    return FloatMode(mode.rounding, None if is_full else mode.precision, mode.flush, unit)


def _uninterpreted_comparison(op: Operator, kind: Type, mode: FloatMode, a: Term, b: Term) -> Term:
    """All relations are read from one unknown outcome, so the solver knows how they exclude."""
    is_swapped = a.is_constant
    operands = (b, a) if is_swapped else (a, b)
    if (
        kind is F80
        and (other := value(operands[1], F80))
        and other.is_constant
        and not other.detail
    ):
        outcome = _against_zero(operands[0])
    else:
        outcome = _unknown_outcome(kind, FloatMode(flush=mode.flush, unit=mode.unit), operands)
    held = (-each if each and is_swapped else each for each in FLOAT_RELATIONS[op])
    return any_of(
        *(compare_with("eq", outcome, _OUTCOMES.index(each)) for each in sorted(held, key=str))
    )


def _unknown_outcome(kind: Type, mode: FloatMode, operands: Sequence[Term]) -> Term:
    name, function = f"comparing {kind.label}", _outcome_of(kind, mode)
    return build.wrap(uninterpreted(name, function, operands, [kind] * 2, I8), 2, signed=False)


@lru_cache(maxsize=4096)
def _against_zero(word: Term) -> Term:
    """How an f80 compares with zero. For a root, and for a sum of one sign, its operands tell.

    So a test of a length, and a compiler's test of its square, are found to be one test.
    """
    less, equal, greater, unordered = map(constant, range(len(_OUTCOMES)))
    if number := value(word.args[0] if _is_widened(word) else word, F80):
        outcome = choose(compare_with("gt", number, 0), greater, unordered)
        outcome = choose(compare_with("eq", number, 0), equal, outcome)
        return choose(compare_with("lt", number, 0), less, outcome)
    unknown = _unknown_outcome(F80, DEFAULT_MODE, (word, constant(0)))
    function = word.detail.function if word.op == "opaque" else None
    if function is evaluator(Operator.FSQRT, F80, F80, DEFAULT_MODE):
        square = _against_zero(word.args[0])
        return choose(build.compare("eq", square, less), unordered, square)
    if function is not evaluator(Operator.FADD, F80, F80, DEFAULT_MODE):
        return unknown
    a, b = map(_against_zero, word.args)
    takes_a = any_of(build.compare("eq", a, b), build.compare("eq", b, equal))
    return choose(takes_a, a, choose(build.compare("eq", a, equal), b, unknown))


@cache
def _outcome_of(kind: Type, mode: FloatMode) -> Evaluator:
    return lambda a, b: _OUTCOMES.index(softfloat.compare(kind.form, a, b, mode))


def _uninterpreted_operation(
    op: Operator, source: Type, result: Type, mode: FloatMode, operands: Sequence[Term]
) -> Term:
    details = [
        *([mode.rounding.value] if mode.rounding is not Rounding.NEAREST else []),
        *([f"{mode.precision} bits"] if mode.precision else []),
        *(["flushing"] if mode.flush else []),
    ]
    name = f"{op.value} of {source.label}" + (f" ({', '.join(details)})" if details else "")
    function = evaluator(op, source, result, mode)
    types, commutes = [source] * len(operands), op in (Operator.FADD, Operator.FMUL)
    is_odd = op in _ODD and mode.rounding in (Rounding.NEAREST, Rounding.ZERO)
    return uninterpreted(name, function, operands, types, result, commutes=commutes, is_odd=is_odd)


def negated_extended(word: Term) -> Term:
    if word.op == "opaque" and word.detail.function is _NEGATE:
        return word.args[0]
    return build.make("opaque", "int", (word,), WordFunction("fneg of f80", _NEGATE, (F80,), F80))


def is_negated_extended(word: Term) -> bool:
    if word.is_constant:
        return bool(word.detail & F80.sign_bit)
    return word.op == "opaque" and word.detail.function is _NEGATE


def _interpreted(
    op: Operator,
    source: Type,
    result: Type,
    mode: FloatMode,
    operands: Sequence[Term],
    leave_out: LeaveOut,
) -> Term | None:
    if op in (Operator.SITOF, Operator.UITOF):
        (term,) = operands
        whole = words.as_int(term) if op is Operator.SITOF else words.as_unsigned(term, source)
        reach = 1 << min(F64.form.precision, mode.precision or result.form.precision)
        is_exact = whole.range.within(-reach, reach)
        return _converted(whole, result) if is_exact or _is_plain(mode, result) else None
    args = [arg for term in operands if (arg := value(term, source))]
    if op in _SIGN_CHANGES and args:
        return apply(_SIGN_CHANGES[op], *args)
    if mode.flush:
        return None
    if len(args) < len(operands):
        is_narrowing = op is Operator.FCONVERT and result is F32 and _is_plain(mode, F32)
        return _narrowed_once(operands[0]) if is_narrowing else None
    if op in FLOAT_COMPARISONS:
        return _comparison(op, *args)
    if op in _ARITHMETIC:
        if result is F80:
            return _extended(_ARITHMETIC[op], args, mode, leave_out)
        return apply(_ARITHMETIC[op], *args) if _is_plain(mode, result) else None
    if op not in (Operator.FROUND, Operator.FCONVERT):
        return _to_integer(op, args[0], result)
    if mode.precision:
        return None
    if op is Operator.FROUND:
        return _whole(args[0], mode.rounding)
    is_exact = result.bits >= min(source.bits, F64.bits)
    return _converted(args[0], result) if is_exact or _is_plain(mode, result) else None


def _is_plain(mode: FloatMode, kind: Type) -> bool:
    """Whether the mode rounds as terms do. The unit decides only which NaN comes out."""
    is_nearest = mode.rounding is Rounding.NEAREST and not mode.flush
    return is_nearest and kind is not F80 and mode.precision in (None, kind.form.precision)


def _converted(term: Term, kind: Type) -> Term:
    return build.convert(term, "f32" if kind is F32 else "f64")


def _comparison(op: Operator, a: Term, b: Term) -> Term:
    if op is Operator.FUNORDERED:
        return any_of(build.is_nan(a), build.is_nan(b))
    if op is Operator.FLG:
        return any_of(build.compare("lt", a, b), build.compare("gt", a, b))
    return build.compare(_RELATIONS[op], a, b)


def _whole(x: Term, rounding: Rounding) -> Term:
    if rounding in _DIRECTIONS:
        return apply(_DIRECTIONS[rounding], x)
    # The part that truncation drops is exact, so ties can be sent away from zero by looking at it.
    is_far = compare_with("ge", apply("abs", apply("sub", x, apply("trunc", x))), 0.5)
    away = choose(compare_with("lt", x, 0), apply("floor", x), apply("ceil", x))
    return choose(is_far, away, apply("trunc", x))


def _to_integer(op: Operator, x: Term, kind: Type) -> Term:
    low, beyond = (0, 1 << kind.bits) if op is Operator.FTOUI else (-kind.sign_bit, kind.sign_bit)
    fits = all_of(compare_with("ge", x, low), compare_with("lt", x, beyond))
    # A value just below `low` truncates to it, which is also what each operator gives for a misfit.
    misfit = words.word(low, kind)
    if op is not Operator.FTOSI_OR_MIN:
        misfit = choose(compare_with("lt", x, 0), misfit, constant(0))
        misfit = choose(compare_with("gt", x, 0), words.word(beyond - 1, kind), misfit)
    return choose(fits, build.wrap(build.to_int(x), kind.bits), misfit)


def _extended(op: str, args: Sequence[Term], mode: FloatMode, leave_out: LeaveOut) -> Term | None:
    """x87 arithmetic at 24 or 53 bits is binary32's or binary64's, but with a wider exponent."""
    narrow = [single for arg in args if (single := build.as_f32(arg))]
    is_narrow = len(narrow) == len(args)
    if op == "mul" and is_narrow and mode.precision in (None, 53, 64):
        return apply("mul", *args)  # 48 bits, so nothing is rounded.
    is_single = mode.precision == F32.form.precision and is_narrow
    is_double = mode.precision == F64.form.precision
    if mode.rounding is not Rounding.NEAREST or op == "fma" or not (is_single or is_double):
        return None
    args = narrow if is_single else args
    result = apply(op, *args)
    lowest, highest = _exponents(result)
    if op != "sqrt" and (is_single or max(-lowest, highest) > _SAFE_EXPONENT):
        ordinary = [all_of(build.is_finite(arg), compare_with("ne", arg, 0)) for arg in args]
        # A tiny sum is exact, but a tiny product or quotient has lost bits that the x87 keeps.
        is_tiny = compare_with("le", apply("abs", result), _SMALLEST_NORMAL[result.sort])
        beyond = any_of(build.is_infinite(result), *([is_tiny] if op in ("mul", "div") else []))
        reason = (
            f"an x87 result at {mode.precision} bits that is outside the range of {result.sort}"
        )
        leave_out(all_of(*ordinary, beyond), reason)
    return build.convert(result, "f64")


@lru_cache(maxsize=4096)
def _exponents(term: Term) -> tuple[float, float]:
    """Powers of two that bound the size of every value that is finite and not zero."""
    if term.sort != "f64":
        return (-149, 128) if term.sort == "f32" else (0, 64)
    if term.is_constant:
        exponent = math.frexp(term.detail)[1]
        return exponent - 1, exponent
    if term.op not in ("convert", "neg", "abs", "ite", "add", "sub", "mul", "div", "sqrt"):
        return -math.inf, math.inf
    bounds = [_exponents(arg) for arg in term.args if arg.sort != "bool"]
    (a_low, a_high), (b_low, b_high) = bounds[0], bounds[-1]
    match term.op:
        case "mul":
            return a_low + b_low, a_high + b_high
        case "div":
            return a_low - b_high, a_high - b_low
        case "add" | "sub":
            # Cancellation leaves at least one unit in the last place of the smaller operand.
            return min(a_low, b_low) - F64.form.precision, max(a_high, b_high) + 1
    return min(a_low, b_low, 0), max(a_high, b_high, 0)


def _narrowed_once(extended: Term) -> Term | None:
    """One x87 operation on binary32 values, stored as binary32, is the binary32 operation.

    Rounding twice is harmless here, because 64 bits is more than twice 24.
    """
    if extended.op != "opaque":
        return None
    widened = [arg.args[0] if _is_widened(arg) else value(arg, F80) for arg in extended.args]
    narrow = [single for arg in widened if arg and (single := build.as_f32(arg))]
    for op in (Operator.FADD, Operator.FDIV, Operator.FSQRT):
        is_op = extended.detail.function is evaluator(op, F80, F80, DEFAULT_MODE)
        if is_op and len(narrow) == len(widened):
            return apply(_ARITHMETIC[op], *narrow)
    return None


def _is_widened(term: Term) -> bool:
    return term.op == "opaque" and term.detail.function is _WIDEN
