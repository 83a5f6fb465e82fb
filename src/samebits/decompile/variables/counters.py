"""Bounds on a loop's counter, which show how far an index goes.

This is interval analysis of one variable. A constant assignment sets both bounds, a test narrows
them on each edge, and paths that meet take the wider of their bounds. A temporary such as
`i << 2` takes its bounds from those of what it is computed from.
"""

from collections.abc import Callable

from samebits.decompile.algebra import negated, split_sum
from samebits.decompile.ranges import Bounds, limits, within
from samebits.decompile.statements import Assignment, FlowBlock, Simple
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import Operator


def counter_ranges(
    blocks: list[FlowBlock], counter: Expr, range_at: Callable[[Expr, Simple], Bounds]
) -> dict[Simple, Bounds]:
    """What a variable, or a slot that nothing points to, may hold before each statement."""
    before: dict[Simple, Bounds] = {}
    at_start, pending = {blocks[0]: limits(counter.type)}, [blocks[0]]
    while pending:
        block = pending.pop()
        bounds = at_start[block]
        for statement in block.statements:
            before[statement] = bounds
            if isinstance(statement, Assignment) and statement.target == counter:
                bounds = _after(statement, bounds, range_at)
        tests = (block.test, negated(block.test)) if block.is_branch else ()
        for index, successor in enumerate(block.successors):
            low, high = _given(tests[index], counter, bounds) if tests else bounds
            known = at_start.get(successor)
            if low <= high and not (known and within((low, high), known)):
                at_start[successor] = (
                    (min(low, known[0]), max(high, known[1])) if known else (low, high)
                )
                pending.append(successor)
    return before


def _after(
    assignment: Assignment, bounds: Bounds, range_at: Callable[[Expr, Simple], Bounds]
) -> Bounds:
    """A step gives up the bound that it moves toward, so the search ends. A test restores it."""
    terms, offset = split_sum(assignment.value)
    lowest, highest = widest = limits(assignment.target.type)
    low, high = bounds[0] + offset, bounds[1] + offset
    if not terms:
        return offset, offset
    if terms != [assignment.target]:
        return range_at(assignment.value, assignment)
    if not within((low, high), widest):
        return widest
    return (low, highest) if offset > 0 else (lowest, high)


def _given(test: Expr, counter: Expr, bounds: Bounds) -> Bounds:
    low, high = bounds
    match test:
        case Operation(Operator.SLT | Operator.SLE as op, (subject, Const(signed=limit))) if (
            subject == counter
        ):
            return low, min(high, limit - 1 if op is Operator.SLT else limit)
        case Operation(Operator.SGT | Operator.SGE as op, (subject, Const(signed=limit))) if (
            subject == counter
        ):
            return max(low, limit + 1 if op is Operator.SGT else limit), high
    return bounds
