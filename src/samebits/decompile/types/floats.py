"""Which words are floats.

Compiled code moves untyped words, and only its operations have types. So words that are copied to
one another form a class, and the class is a float if more of its operations say so than deny it.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from samebits.decompile.algebra import split_sum
from samebits.decompile.expressions import (
    READS_FLOATS,
    Access,
    Invocation,
    Routine,
    Variable,
    WordList,
    float_type,
)
from samebits.decompile.layouts import FLOATS, cell_of
from samebits.decompile.statements import Assignment, Simple, inputs
from samebits.decompile.types.places import Places
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import Operator
from samebits.ir.statements import Return, Test

_LONGEST_MATRIX = 48
"""In bytes. A pointer that is followed further than four vectors leads to a structure."""
_FLOAT_VOTE = 1.5
"""Code that looks at a float's bits is more common than the reverse."""
_HINT = 0.01
"""The vote of a constant that looks like a float, which any operation outweighs."""
_PLAUSIBLE_EXPONENTS = range(-20, 24)
"""From a millionth, which is a small epsilon, to where binary32 has no fractions left."""


@dataclass(frozen=True)
class _Word:
    """The word of memory at an offset from a variable, or from 0."""

    base: Variable | None
    offset: int


Kind = bool | Variable | _Word | None
"""Whether a value is a float, or the class that decides it, or no evidence."""


class FloatInference:
    def __init__(self, places: Places, routine: Routine) -> None:
        self._places, self._routine = places, routine
        self._parents: dict[Hashable, Hashable] = {}
        self._votes: dict[Hashable, float] = defaultdict(float)
        self._words: dict[Variable, set[_Word]] = defaultdict(set)
        self._not_vectors: set[Variable] = set()
        self._variables: set[Variable] = set()

    def run(self, statements: list[Simple]) -> None:
        """Mark the floats and the pointers to floats, among all but the fixed variables."""
        for statement in statements:
            wanted: list[Kind] = [False if isinstance(statement, Test) else None]
            if isinstance(statement, Assignment):
                self._expect(statement.value, self._kind(statement.target))
                continue
            if isinstance(statement, Return):
                wanted = [self._kind(result) for result in self._routine.results]
            for value, kind in zip(inputs(statement), wanted, strict=False):
                self._expect(value, kind)
        while vectors := [each for each in self._words if self._looks_like_vector(each)]:
            for vector in vectors:
                vector.points_to = FLOATS
                for word in self._words[vector]:
                    self._agree(word, True)
        for variable in self._variables:
            if self._score(variable) > 0:
                variable.type, variable.points_to = float_type(variable.type), None

    def holds_float(self, access: Access) -> bool:
        word = _word_at(access)
        return word is not None and self._score(word) > 0

    def _looks_like_vector(self, pointer: Variable) -> bool:
        if pointer.points_to or pointer in self._not_vectors or pointer.is_fixed:
            return False
        scores = [self._score(word) for word in self._words[pointer]]
        return min(scores) >= 0 and max(scores) > 0

    def _root(self, member: Hashable) -> Hashable:
        while (parent := self._parents.get(member)) is not None:
            self._parents[member] = member = self._parents.get(parent, parent)
        return member

    def _score(self, member: Hashable) -> float:
        return self._votes.get(self._root(member), 0)

    def _agree(self, first: Kind, second: Kind) -> None:
        if first is None or second is None:
            return
        if isinstance(first, bool):
            first, second = second, first
        if isinstance(first, bool):
            return
        root = self._root(first)
        if isinstance(second, bool):
            self._votes[root] += _FLOAT_VOTE if second else -1
        elif (other := self._root(second)) != root:
            self._parents[other] = root
            self._votes[root] += self._votes.pop(other, 0)

    def _expect(self, expr: Expr, wanted: Kind) -> None:
        if isinstance(expr, Const):
            if isinstance(wanted, Variable | _Word) and looks_like_float(expr):
                self._votes[self._root(wanted)] += _HINT
            elif looks_like_integer(expr):
                self._agree(wanted, False)
        elif isinstance(expr, Operation) and expr.op is Operator.SELECT:
            self._expect(expr.operands[0], None)
            wanted = Variable(expr.type) if wanted is None else wanted
            for arm in expr.operands[1:]:
                self._expect(arm, wanted)
        else:
            self._agree(self._kind(expr), wanted)

    def _kind(self, expr: Expr) -> Kind:
        if isinstance(expr, Variable):
            if expr.is_fixed:
                return expr.type.is_float
            self._variables.add(expr)
            return expr
        if isinstance(expr, Access):
            return self._memory_kind(expr)
        if isinstance(expr, Invocation):
            parameters = expr.routine.parameters
            for position, argument in enumerate(expr.operands):
                is_typed = position < len(parameters) and parameters[position].type.is_float
                self._expect(argument, True if is_typed else None)
        elif isinstance(expr, WordList):
            for argument in expr.operands:
                self._expect(argument, None)
        elif isinstance(expr, Operation):
            for operand in expr.operands:
                self._expect(operand, expr.op in READS_FLOATS)
        return expr.type.is_float

    def _memory_kind(self, access: Access) -> Kind:
        self._expect(access.address, False)
        word = _word_at(access)
        terms, offset = split_sum(access.address)
        if not word or access.cell.size != 4 or offset % 4 or not 0 <= offset < _LONGEST_MATRIX:
            self._not_vectors.update(term for term in terms if isinstance(term, Variable))
        elif word.base:
            self._words[word.base].add(word)
        if access.cell.is_narrow:
            return False
        place = self._places.locate(access.address, access.cell.size)
        return cell_of(place.layout).is_float if place else word


def _word_at(access: Access) -> _Word | None:
    """All the elements that one index reaches count as one word."""
    terms, offset = split_sum(access.address)
    match [term for term in terms if not _is_word_index(term)]:
        case [] if not access.cell.is_narrow:
            return _Word(None, offset)
        case [Variable() as base] if not access.cell.is_narrow:
            return _Word(base, offset)
    return None


def _is_word_index(term: Expr) -> bool:
    match term:
        case Operation(Operator.SHL, (_, Const(2))):
            return True
    return False


def looks_like_float(value: Const) -> bool:
    """A size that games use, and not a mask: neither one bit nor a run that ends a byte."""
    kind, word = float_type(value.type), value.word
    if not kind.is_float or word.bit_count() < 2 or word & 0xFFFF == 0xFFFF:
        return False
    return (
        (word & ~kind.sign_bit) >> kind.form.stored_bits
    ) - kind.form.bias in _PLAUSIBLE_EXPONENTS


def looks_like_integer(value: Const) -> bool:
    """As a binary32 it would be subnormal, or a NaN."""
    return 0 < abs(value.signed) < 1 << 23
