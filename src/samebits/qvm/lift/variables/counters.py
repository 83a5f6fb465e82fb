"""Bounds on a loop's counter, which show how far an index goes."""

from samebits.qvm.lift.form.algebra import INT_RANGE, Range, negated, within
from samebits.qvm.lift.form.expressions import Const, Expr, Operation, split_sum
from samebits.qvm.lift.form.statements import Assign, Block, Simple
from samebits.qvm.opcodes import Op

_LOWEST, _HIGHEST = INT_RANGE


def counter_ranges(blocks: list[Block], counter: Expr) -> dict[Simple, Range]:
    """What a variable, or a slot that nothing points to, may hold before each statement."""
    before: dict[Simple, Range] = {}
    at_start, pending = {blocks[0]: INT_RANGE}, [blocks[0]]
    while pending:
        block = pending.pop()
        bounds = at_start[block]
        for statement in block.statements:
            before[statement] = bounds
            if isinstance(statement, Assign) and statement.target == counter:
                bounds = _after(statement, bounds)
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


def _after(assignment: Assign, bounds: Range) -> Range:
    """A step gives up the bound that it moves toward, so the search ends. A test restores it."""
    terms, offset = split_sum(assignment.value)
    low, high = bounds[0] + offset, bounds[1] + offset
    if not terms:
        return offset, offset
    if terms != [assignment.target] or not within((low, high), INT_RANGE):
        return INT_RANGE
    return (low, _HIGHEST) if offset > 0 else (_LOWEST, high)


def _given(test: Expr, counter: Expr, bounds: Range) -> Range:
    low, high = bounds
    match test:
        case Operation(Op.LTI | Op.LEI as op, (subject, Const(limit))) if subject == counter:
            return low, min(high, limit - (op is Op.LTI))
        case Operation(Op.GTI | Op.GEI as op, (subject, Const(limit))) if subject == counter:
            return max(low, limit + (op is Op.GTI)), high
    return bounds
