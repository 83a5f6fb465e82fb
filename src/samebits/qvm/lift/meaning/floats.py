"""Which words are floats.

The bytecode moves untyped words, and only its operations have types. So words that are copied to
one another form a class, and the class is a float if more of its operations say so than deny it.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from samebits.qvm.lift.form.expressions import (
    FLOAT_OPERANDS,
    FLOATS,
    Call,
    Const,
    Expr,
    Form,
    Load,
    Operation,
    Routine,
    Var,
    is_float,
    split_sum,
)
from samebits.qvm.lift.form.statements import Assign, Return, Simple, Test
from samebits.qvm.lift.meaning.places import Places, cell_of
from samebits.qvm.opcodes import Op

_LONGEST_MATRIX = 48
_FLOAT_VOTE = 1.5
"""Code that looks at a float's bits is more common than the reverse."""
_HINT = 0.01
"""The vote of a constant that looks like a float, which any operation outweighs."""
_PLAUSIBLE_EXPONENTS = range(127 - 20, 127 + 24)


@dataclass(frozen=True)
class _Word:
    """The word of memory at an offset from a variable, or from 0."""

    base: Var | None
    offset: int


Kind = bool | Var | _Word | None
"""Whether a value is a float, or the class that decides it, or no evidence."""


class FloatInference:
    def __init__(self, places: Places, routine: Routine, fixed: set[Var]) -> None:
        self._places, self._routine, self._fixed = places, routine, fixed
        self._parents: dict[Hashable, Hashable] = {}
        self._votes: dict[Hashable, float] = defaultdict(float)
        self._words: dict[Var, set[_Word]] = defaultdict(set)
        self._not_vectors: set[Var] = set()
        self._variables: set[Var] = set()

    def run(self, statements: list[Simple]) -> None:
        """Mark the floats and the pointers to floats, among all but the fixed variables."""
        for statement in statements:
            if statement.value is None:
                continue
            wanted: Kind = False if isinstance(statement, Test) else None
            if isinstance(statement, Assign):
                wanted = self._kind(statement.target)
            elif isinstance(statement, Return) and self._routine.result:
                wanted = self._kind(self._routine.result)
            self._expect(statement.value, wanted)
        while vectors := [each for each in self._words if self._looks_like_vector(each)]:
            for vector in vectors:
                vector.points_to = FLOATS
                for word in self._words[vector]:
                    self._agree(word, True)
        for variable in self._variables:
            variable.is_float = self._score(variable) > 0
            variable.points_to = None if variable.is_float else variable.points_to

    def holds_float(self, access: Load) -> bool:
        word = _word_at(access)
        return word is not None and self._score(word) > 0

    def _looks_like_vector(self, pointer: Var) -> bool:
        if pointer.points_to or pointer in self._not_vectors or pointer in self._fixed:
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
            if isinstance(wanted, Var | _Word) and looks_like_float(expr.word):
                self._votes[self._root(wanted)] += _HINT
            elif looks_like_integer(expr.word):
                self._agree(wanted, False)
        elif isinstance(expr, Operation) and expr.op is Form.SELECT:
            self._expect(expr.operands[0], None)
            wanted = Var() if wanted is None else wanted
            for arm in expr.operands[1:]:
                self._expect(arm, wanted)
        else:
            self._agree(self._kind(expr), wanted)

    def _kind(self, expr: Expr) -> Kind:
        if isinstance(expr, Var):
            if expr in self._fixed:
                return expr.is_float
            self._variables.add(expr)
            return expr
        if isinstance(expr, Load):
            return self._memory_kind(expr)
        if isinstance(expr, Call):
            parameters = expr.routine.parameters
            for position, argument in enumerate(expr.operands):
                is_typed = position < len(parameters) and parameters[position].is_float
                self._expect(argument, True if is_typed else None)
        elif isinstance(expr, Operation):
            for operand in expr.operands:
                self._expect(operand, expr.op in FLOAT_OPERANDS)
        return is_float(expr)

    def _memory_kind(self, access: Load) -> Kind:
        self._expect(access.address, False)
        word = _word_at(access)
        terms, offset = split_sum(access.address)
        if not word or offset % 4 or not 0 <= offset < _LONGEST_MATRIX:
            self._not_vectors.update(term for term in terms if isinstance(term, Var))
        elif word.base:
            self._words[word.base].add(word)
        if access.cell != "i32":
            return False
        place = self._places.locate(access.address, 4)
        return cell_of(place.type) == "f32" if place else word


def _word_at(access: Load) -> _Word | None:
    """All the elements that one index reaches count as one word."""
    terms, offset = split_sum(access.address)
    match [term for term in terms if not _is_word_index(term)]:
        case [] if access.cell == "i32":
            return _Word(None, offset)
        case [Var() as base] if access.cell == "i32":
            return _Word(base, offset)
    return None


def _is_word_index(term: Expr) -> bool:
    return isinstance(term, Operation) and term.op is Op.LSH and term.operands[1] == Const(2)


def looks_like_float(word: int) -> bool:
    """A size that games use, and not a mask: neither one bit nor a run that ends a byte."""
    is_mask = (word & 0xFFFF_FFFF).bit_count() < 2 or word & 0xFFFF == 0xFFFF
    return word >> 23 & 0xFF in _PLAUSIBLE_EXPONENTS and not is_mask


def looks_like_integer(word: int) -> bool:
    """As a float it would be subnormal, or a NaN."""
    return 0 < abs(word) < 1 << 23
