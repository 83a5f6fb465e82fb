"""How far code follows the pointers that it is given.

An access at a pointer plus a constant, or plus an index with known bounds, reaches that far. A call
reaches as far as its callee does. Any other use, such as storing the pointer, leaves it open.
"""

from collections import defaultdict
from collections.abc import Collection

from samebits.decompile.algebra import split_sum
from samebits.decompile.expressions import (
    UNKNOWN_REACH,
    Access,
    FrameAddress,
    Invocation,
    Reach,
    Variable,
    WordList,
)
from samebits.decompile.ranges import Bounds, limits, value_range
from samebits.decompile.statements import Assignment, FlowBlock, Simple, inputs, statements_of
from samebits.decompile.variables.counters import counter_ranges
from samebits.ir.expressions import Const, Expr, Operation, walk
from samebits.ir.operators import COMPARISONS, Operator

_LARGEST_INDEX = 1 << 12
"""In bytes. Beyond it, a bound comes from the index's type and not from the array."""


def pointer_reaches(
    blocks: list[FlowBlock], parameters: Collection[Variable] = ()
) -> dict[Expr, Reach]:
    """For these variables, and each frame address that is more than loaded from or stored to."""
    follower = _Follower(blocks, parameters)
    for statement in statements_of(blocks):
        if isinstance(statement, Assignment) and isinstance(statement.target, Access):
            follower.access(statement.target, statement, is_written=True)
        for value in (statement.value,) if isinstance(statement, Assignment) else inputs(statement):
            follower.visit(value, statement)
    return follower.reaches


class _Follower:
    def __init__(self, blocks: list[FlowBlock], parameters: Collection[Variable]) -> None:
        self.reaches: dict[Expr, Reach] = defaultdict(Reach)
        self._blocks, self._parameters = blocks, parameters
        self._counters: dict[Expr, dict[Simple, Bounds]] = {}

    def access(self, load: Access, statement: Simple, *, is_written: bool) -> None:
        if not isinstance(load.address, FrameAddress):
            self._follow(load.address, Reach(load.cell.size, False, is_written), statement)

    def visit(self, expr: Expr, statement: Simple) -> None:
        if isinstance(expr, Access):
            self.access(expr, statement, is_written=False)
        elif isinstance(expr, Invocation):
            for position, argument in enumerate(expr.operands):
                self._follow(argument, _argument_reach(expr, position), statement)
        elif isinstance(expr, WordList):
            for argument in expr.operands:
                self._follow(argument, UNKNOWN_REACH, statement)
        elif isinstance(expr, Operation):
            for part in expr.operands:
                if expr.op in COMPARISONS:
                    self._follow(part, Reach(), statement)
                else:
                    self.visit(part, statement)
        elif self._is_root(expr):
            self._follow(expr, UNKNOWN_REACH, statement)

    def _is_root(self, expr: Expr) -> bool:
        return isinstance(expr, FrameAddress) or (
            isinstance(expr, Variable) and expr in self._parameters
        )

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

    def _source_range(self, value: Expr, statement: Simple) -> Bounds:
        """Only a scaled index is followed. Bounding every value would be slow, and seldom help."""
        match value:
            case Operation(Operator.SHL | Operator.MUL):
                return self._range(value, statement)
        return limits(value.type)

    def _range(self, index: Expr, statement: Simple) -> Bounds:
        known = {}
        for node in walk(index):
            is_slot = (
                isinstance(node, Access)
                and isinstance(node.address, FrameAddress)
                and not node.cell.is_narrow
            )
            if is_slot or isinstance(node, Variable):
                if node not in self._counters:
                    # Nothing is known of it while it is being worked out, which ends any cycle.
                    self._counters[node] = {}
                    self._counters[node] = counter_ranges(self._blocks, node, self._source_range)
                known[node] = self._counters[node].get(statement, limits(node.type))
        return value_range(index, known)


def _argument_reach(call: Invocation, position: int) -> Reach:
    routine = call.routine
    if routine.length_argument is not None:
        length = call.operands[routine.length_argument]
        if not isinstance(length, Const):
            return UNKNOWN_REACH
        return Reach(length.word, is_written=position == 0)
    return routine.reaches[position] if position < len(routine.reaches) else UNKNOWN_REACH
