"""How far code follows the pointers that it is given."""

from collections import defaultdict
from collections.abc import Collection

from samebits.qvm.lift.form.algebra import INT_RANGE, Range, value_range
from samebits.qvm.lift.form.expressions import (
    CELL_BYTES,
    UNKNOWN_REACH,
    Call,
    Const,
    Expr,
    Frame,
    Load,
    Operation,
    Reach,
    Var,
    split_sum,
    walk,
)
from samebits.qvm.lift.form.statements import Assign, Block, Simple, statements_of
from samebits.qvm.lift.variables.counters import counter_ranges
from samebits.qvm.opcodes import BRANCHES, WORD_MASK

_LARGEST_INDEX = 1 << 12
"""In bytes. Beyond it, a bound comes from the index's type and not from the array."""


def pointer_reaches(blocks: list[Block], parameters: Collection[Var] = ()) -> dict[Expr, Reach]:
    """For these variables, and each frame address that is more than loaded from or stored to."""
    follower = _Follower(blocks, parameters)
    for statement in statements_of(blocks):
        if isinstance(statement, Assign) and isinstance(statement.target, Load):
            follower.access(statement.target, statement, is_written=True)
        if statement.value is not None:
            follower.visit(statement.value, statement)
    return follower.reaches


class _Follower:
    def __init__(self, blocks: list[Block], parameters: Collection[Var]) -> None:
        self.reaches: dict[Expr, Reach] = defaultdict(Reach)
        self._blocks, self._parameters = blocks, parameters
        self._counters: dict[Expr, dict[Simple, Range]] = {}

    def access(self, load: Load, statement: Simple, *, is_written: bool) -> None:
        if not isinstance(load.address, Frame):
            self._follow(load.address, Reach(CELL_BYTES[load.cell], False, is_written), statement)

    def visit(self, expr: Expr, statement: Simple) -> None:
        if isinstance(expr, Load):
            self.access(expr, statement, is_written=False)
        elif isinstance(expr, Call):
            for position, argument in enumerate(expr.operands):
                self._follow(argument, _argument_reach(expr, position), statement)
        elif isinstance(expr, Operation):
            for part in expr.operands:
                if expr.op in BRANCHES:
                    self._follow(part, Reach(), statement)
                else:
                    self.visit(part, statement)
        elif self._is_root(expr):
            self._follow(expr, UNKNOWN_REACH, statement)

    def _is_root(self, expr: Expr) -> bool:
        return isinstance(expr, Frame) or (isinstance(expr, Var) and expr in self._parameters)

    def _follow(self, pointer: Expr, reach: Reach, statement: Simple) -> None:
        terms, offset = split_sum(pointer)
        for position, term in enumerate(terms):
            if not self._is_root(term):
                self.visit(term, statement)
                continue
            indices = [
                self._range(each, statement) for each in terms[:position] + terms[position + 1 :]
            ]
            low, high = (offset + sum(each[end] for each in indices) for end in (0, 1))
            is_bounded = low >= 0 and high - offset < _LARGEST_INDEX
            size = (high if is_bounded else max(offset, 0)) + reach.size
            found = Reach(size, reach.is_open or not is_bounded, reach.is_written)
            self.reaches[term] = self.reaches[term].joined(found)

    def _range(self, index: Expr, statement: Simple) -> Range:
        known = {}
        for node in walk(index):
            is_slot = (
                isinstance(node, Load) and isinstance(node.address, Frame) and node.cell == "i32"
            )
            if is_slot or isinstance(node, Var):
                if node not in self._counters:
                    self._counters[node] = counter_ranges(self._blocks, node)
                known[node] = self._counters[node].get(statement, INT_RANGE)
        return value_range(index, known)


def _argument_reach(call: Call, position: int) -> Reach:
    routine = call.routine
    if routine.length_argument is not None:
        length = call.operands[routine.length_argument]
        if not isinstance(length, Const):
            return UNKNOWN_REACH
        return Reach(length.word & WORD_MASK, is_written=position == 0)
    return routine.reaches[position] if position < len(routine.reaches) else UNKNOWN_REACH
