"""Values that have one type on some inputs and another on the rest.

`total = 0` followed by float additions leaves an int or a float, and Python treats them
differently: `-total` is 0 for one and -0.0 for the other. Such a variable is stored as one float
and a flag, and is read as a `Choice` between the int that the float holds (a `Whole`) and the
float. Each operation is then carried out for both. Nearly always the two results are the same
expression, so the choice vanishes and the flag is never read. Where they are not, the flag stays.
"""

from collections.abc import Iterator
from typing import NamedTuple

from samebits.export.draft import Whole
from samebits.ports.symbolic.numbers import EXACT_INTEGERS
from samebits.ports.symbolic.values import SORTS, Choice, Number, lift, value_of
from samebits.symbolic import build
from samebits.symbolic.terms import Sort, Term, Unmodelled, subterms

_SAME_ON_FLOATS = ("add", "sub", "abs", "min", "max")
"""On whole floats that are not -0, these give the integer result exactly, and never -0."""
_ROUNDINGS = ("floor", "ceil", "rint")


class _Refusal(NamedTuple):
    reason: str


def unknown(reason: str) -> Choice:
    """A value that may be copied or dropped. Any other use branches on it, and is refused."""
    return Choice(build.variable(_Refusal(reason), "bool"), None, None)


def reason_unknown(condition: Term) -> str | None:
    return condition.detail.reason if isinstance(condition.detail, _Refusal) else None


def require_known(condition: Term) -> None:
    if reason := reason_unknown(condition):
        raise Unmodelled(reason)


def alternatives(value: object) -> Iterator[object]:
    if isinstance(value, Choice):
        yield from alternatives(value.then)
        yield from alternatives(value.otherwise)
    else:
        yield value


def as_number(value: object) -> Number | None:
    """Unlike `lift`, it leaves an enum's member what it is."""
    return lift(value) if isinstance(value, Number) or type(value) in SORTS else None


def is_numeric(value: object) -> bool:
    return all(as_number(each) is not None for each in alternatives(value))


def in_sort(term: Term, sort: Sort) -> Term:
    if term.sort == "bool" and sort != "bool":
        return build.choose(term, build.constant(1, sort), build.constant(0, sort))
    return build.convert(term, sort)


def merge(condition: Term, a: object, b: object) -> object:
    """`a if condition else b`."""
    x, y = as_number(a), as_number(b)
    if a is b:
        return a
    if x is not None and y is not None and x.kind is y.kind:
        return value_of(pick(condition, x.term, y.term), x.kind)
    if isinstance(a, tuple) and isinstance(b, tuple) and (type(a), len(a)) == (type(b), len(b)):
        return tuple.__new__(type(a), [merge(condition, *pair) for pair in zip(a, b, strict=True)])
    return Choice(condition, a, b)


def pick(condition: Term, a: Term, b: Term) -> Term:
    """A conditional expression, unless its sides differ only in taking a float for an int."""
    if not (_has_whole(a) or _has_whole(b)):
        return build.choose(condition, a, b)
    for whole, other in ((a, b), (b, a)):
        if isinstance(whole.detail, Whole) and _is_rounding_of(other, whole.detail.value):
            return other
    common = _on_floats(a)
    if common is not _on_floats(b):
        return build.choose(condition, a, b)
    return next((each for each in (a, b) if not _has_whole(each)), common)


def _has_whole(term: Term) -> bool:
    return any(isinstance(part.detail, Whole) for part in subterms([term]))


def _is_rounding_of(term: Term, value: Term) -> bool:
    if term.op != "to_int":
        return False
    (operand,) = term.args
    return value is (operand.args[0] if operand.op in _ROUNDINGS else operand)


def _on_floats(root: Term) -> Term:
    """The same value, with integer arithmetic on wholes done in binary64 where that is exact."""
    same: dict[Term, Term] = {}
    floats: dict[Term, Term] = {}
    for term in subterms([root]):
        args = [same[arg] for arg in term.args]
        numbers = [floats.get(arg) for arg in term.args if arg.sort == "int"]
        wide = [each for each in numbers if each is not None] if all(numbers) else []
        if term.sort == "int":
            same[term] = term
            if term.range.within(*EXACT_INTEGERS[:2]) and (exact := _as_float(term, args, wide)):
                floats[term] = exact
        elif wide and term.op == "convert":
            same[term] = build.convert(wide[0], term.sort)
        elif wide and term.op in ("eq", "lt", "le"):
            same[term] = build.compare(term.op, *wide)
        else:
            same[term] = _remade(term, args) if args else term
    return same[root]


def _as_float(term: Term, args: list[Term], wide: list[Term]) -> Term | None:
    if isinstance(term.detail, Whole):
        return build.convert(term.detail.value, "f64")
    if term.is_constant:
        return build.constant(term.detail, "f64")
    is_scaled = term.op == "mul" and any(arg.range.low > 0 for arg in term.args)
    if wide and (term.op in _SAME_ON_FLOATS or is_scaled):
        return _spelled_out(term.op, wide) or build.apply(term.op, *wide)
    return build.choose(args[0], *wide) if wide and term.op == "ite" else None


def _remade(term: Term, args: list[Term]) -> Term:
    return _spelled_out(term.op, args) or build.make(term.op, term.sort, args, term.detail)


def _spelled_out(op: str, args: list[Term]) -> Term | None:
    """`min` of an int and a float is a choice, so that of two floats has to look like one."""
    if op not in ("min", "max"):
        return None
    a, b = args
    return build.choose(build.compare("lt" if op == "min" else "gt", b, a), b, a)
