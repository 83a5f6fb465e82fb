"""Finding the first value inside the original that the port does not have.

Rows alone show that two results differ. Where samebits runs the original itself, it can also
compare everything computed on the way. Both sides run symbolically along the paths of some failing
rows, which gives each value that they compute as a term with a place. Two terms are *twins* if they
have the same value on all those rows, but perhaps for the sign.

The search then walks back from an output that is wrong, through operands that have no twin, and
stops at an operation whose operands all have one. There the two sides part. A value that has no
twin but leads to one that has, as in a regrouped sum, is never visited. If the outputs are far
apart, values that are merely close count as twins too, so that the walk passes over roundings and
finds the missing term.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache

from samebits.bits import format_number, softfloat
from samebits.ir.types import F80
from samebits.proofs.claim import Claim
from samebits.proofs.sides import Side
from samebits.proofs.verdicts import Parting
from samebits.symbolic.paths import Explorer, Row
from samebits.symbolic.semantics import compute, same
from samebits.symbolic.terms import Scalar, Term, subterms

_CLOSE = 1e-4
"""Some hundreds of roundings in binary32. A smaller missing term reads as a rounding."""
_CLOSE_SHARE = 0.75
"""Of the rows. Where a sum cancels, rounding alone can move it by any amount."""
_LONGEST_LOOP = 256
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<", "le": "<=", "eq": "=="}
_SYMBOLS |= {"and": "&", "or": "|", "xor": "^", "shl": "<<", "shr": ">>", "quot": "/", "rem": "%"}
_WORD_SYMBOLS = {"fadd": "+", "fmul": "*", "fdiv": "/"}
_ARITHMETIC = ("add", "sub", "mul", "div")
_SHOWN_DEPTH = 3
"""Of an expression in the report. What lies deeper is given by its value."""

Exact = Scalar | Fraction


class _Rows:
    """Each term's value on each row. As a proof's oracle, it lets a run follow only those rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self._values: dict[Term, list[Scalar]] = {}

    def __getitem__(self, root: Term) -> list[Scalar]:
        known = self._values
        for term in () if root in known else subterms([root]):
            if term in known:
                continue
            if term.args:
                operands = zip(*(known[each] for each in term.args), strict=True)
                known[term] = [compute(term.op, term.sort, each, term.detail) for each in operands]
            else:
                known[term] = [
                    term.detail if term.is_constant else r[term.detail] for r in self.rows
                ]
        return known[root]

    def possible(self, condition: Term) -> bool:
        return any(self[condition])

    def values(self, term: Term, condition: Term, limit: int) -> list[int]:
        pairs = zip(self[term], self[condition], strict=True)
        return sorted({int(value) for value, holds in pairs if holds})

    def numbers(self, term: Term) -> list[Exact]:
        """An x87 value is an integer term that holds its word."""
        is_extended = term.op == "opaque" and term.detail.result is F80
        return [_extended(int(each)) if is_extended else each for each in self[term]]


def _extended(word: int) -> Exact:
    form, word = F80.form, word & F80.mask
    if word & ~form.sign_bit >= form.infinity:
        return math.nan if softfloat.is_nan(form, word) else math.inf
    significand, exponent = softfloat.unpack(form, word)
    return significand * Fraction(2) ** exponent


def _are_close(a: Exact, b: Exact) -> bool:
    return math.isclose(a, b, rel_tol=_CLOSE) or (a != a and b != b)


class _Run:
    """One side, along the path of the first row."""

    def __init__(self, side: Side, variables: Mapping[str, Term], rows: _Rows) -> None:
        self.rows = rows
        explorer = Explorer(rows, _LONGEST_LOOP, follows_samples=True)
        model = side.run_symbolically(variables, explorer)
        self.places = explorer.places
        is_modelled = not rows[model.summary.in_gap][0] and not rows[model.summary.fails][0]
        reached = [each for each in model.results if rows[each.reached][0] and is_modelled]
        self.outputs = reached[0].terms if reached else ()
        self.terms = subterms(self.outputs)

    def operands(self, term: Term) -> Sequence[Term]:
        """Of a choice, only the arm that the first row takes."""
        return (
            (term.args[1 if self.rows[term.args[0]][0] else 2],) if term.op == "ite" else term.args
        )

    def place(self, trail: Sequence[Term]) -> str | None:
        """Of the last term, or else of the nearest that uses it."""
        for term in reversed(trail):
            if place := self.places.get(term.args[0] if term.op == "ite" else term):
                return place
        # A choice or a conversion that is nobody's line: its newest operand is the nearest.
        return next(filter(None, map(self.places.get, subterms(trail[-1:])[::-1])), None)

    def path_rows(self) -> set[int]:
        """The rows that make the same choices as the first."""
        kept, pending, seen = set(range(len(self.rows.rows))), list(self.outputs), set[Term]()
        while pending:
            if (term := pending.pop()) not in seen:
                seen.add(term)
                pending += self.operands(term)
                choices = self.rows[term.args[0]] if term.op == "ite" else None
                kept = {row for row in kept if choices[row] == choices[0]} if choices else kept
        return kept


class _Comparison:
    def __init__(self, rows: _Rows, chosen: Sequence[int], *, is_rough: bool) -> None:
        self._is_rough = is_rough

        @cache
        def sizes(term: Term) -> list[Exact]:
            numbers = rows.numbers(term)
            return [max(numbers[row], -numbers[row]) for row in chosen]

        self._sizes = sizes

    def are_twins(self, one: Term, other: Term) -> bool:
        pairs = list(zip(self._sizes(one), self._sizes(other), strict=True))
        if self._is_rough:
            return sum(_are_close(a, b) for a, b in pairs) >= _CLOSE_SHARE * len(pairs)
        return all(a == b or (a != a and b != b) for a, b in pairs)

    def twin(self, term: Term, other: _Run) -> Term | None:
        """The latest, which is nearest to where the sides part."""
        numbers = (each for each in reversed(other.terms) if each.sort != "bool")
        return next((each for each in numbers if self.are_twins(term, each)), None)

    def trail(self, run: _Run, start: Term, other: _Run) -> list[Term]:
        """From an output back to the first operation that has no twin."""
        trail = [start]
        while lone := [
            each
            for each in run.operands(trail[-1])
            if each.args and each.sort != "bool" and not self.twin(each, other)
        ]:
            trail.append(min(lone, key=lambda each: each.serial))
        return trail


def find_parting(claim: Claim, failing: Sequence[Row]) -> Parting | None:
    """None if the models do not show the first row's difference. Raises `Unmodelled`."""
    rows = _Rows(failing)
    ours, theirs = _run_both(claim, rows)
    if len(ours.outputs) != len(theirs.outputs):
        return None
    pairs = list(zip(ours.outputs, theirs.outputs, strict=True))
    wrong = [(a, b) for a, b in pairs if not same(rows[a][0], rows[b][0])]
    if not wrong:
        return None
    chosen = sorted(ours.path_rows() & theirs.path_rows())
    rough = _Comparison(rows, chosen, is_rough=True)
    far = [pair for pair in wrong if not rough.are_twins(*pair)]
    comparison = rough if far else _Comparison(rows, chosen, is_rough=False)
    got, expected = (far or wrong)[0]
    trail, own = comparison.trail(theirs, expected, ours), comparison.trail(ours, got, theirs)
    original_at, port_at = theirs.place(trail), ours.place(own)
    lacks = "nothing close to that" if far else "no value with those bits"
    text = (
        f"{_at('The original', original_at)} {_does(trail[-1], theirs)}, and the port has {lacks}."
    )
    if comparison.twin(own[-1], theirs) and not comparison.are_twins(got, expected):
        text += f" The two agree up to the port's value{f' at {port_at}' if port_at else ''}."
    else:
        text += f" {_at('The port', port_at)} {_does(own[-1], ours)}."
    return Parting(text, original_at, port_at, failing[0])


def count_unshared(claim: Claim, some_rows: Sequence[Row]) -> int:
    """The operations of either side that have no exact twin. Raises `Unmodelled`."""
    rows = _Rows(some_rows)
    ours, theirs = _run_both(claim, rows)
    chosen = sorted(ours.path_rows() & theirs.path_rows())
    comparison = _Comparison(rows, chosen, is_rough=False)
    return sum(
        comparison.twin(term, other) is None
        for run, other in ((ours, theirs), (theirs, ours))
        for term in run.terms
        if _operation_name(term).removeprefix("f") in _ARITHMETIC
    )


def _run_both(claim: Claim, rows: _Rows) -> tuple[_Run, _Run]:
    """The port, then the original."""
    variables = claim.domain.variables
    return _Run(claim.port, variables, rows), _Run(claim.original, variables, rows)


def _operation_name(term: Term) -> str:
    return (term.function_name or term.op).partition(" ")[0]


def _at(side: str, place: str | None) -> str:
    return f"{side}, at {place}," if place else side


def _does(term: Term, run: _Run) -> str:
    while term.op == "convert" and term.sort == "f64" and term.args[0].sort == "f32":
        term = term.args[0]
    if term.op == "ite":
        holds = "holds" if run.rows[term.args[0]][0] else "fails"
        (arm,) = run.operands(term)
        return (
            f"takes {_text(arm, run, 1)} because {_text(term.args[0], run, _SHOWN_DEPTH)} {holds}"
        )
    if not term.args:
        return f"gives {_text(term, run, 0)}"
    kind = "f80" if term.op == "opaque" and term.detail.result is F80 else term.sort
    return f"computes {_text(term, run, _SHOWN_DEPTH)} = {_text(term, run, 0)} as {kind}"


def _text(term: Term, run: _Run, depth: int) -> str:
    """In terms of the inputs, as far as `depth` allows."""
    if term.op == "var":
        return str(term.detail)
    if not term.args or (not depth and term.sort != "bool"):
        value = run.rows.numbers(term)[0]
        return (
            str(value)
            if isinstance(value, int)
            else format_number(float(value), "f32" if term.sort == "f32" else "f64")
        )
    name = _operation_name(term)
    if name in ("convert", "wrap", "f80", "fconvert", "ite"):
        return _text(run.operands(term)[0], run, depth)
    parts = [_text(each, run, max(depth - 1, 0)) for each in term.args]
    if not (symbol := _SYMBOLS.get(name) or _WORD_SYMBOLS.get(name)):
        return f"{name}({', '.join(parts)})"
    return f" {symbol} ".join(f"({each})" if " " in each else each for each in parts)
