"""Making a translated function short and quick to run. Nothing here changes what it computes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from samebits.ir import build
from samebits.ir.expressions import Expr, Load, Space, map_parts
from samebits.ir.modules import Function
from samebits.ir.operators import Operator
from samebits.ir.statements import (
    Abort,
    Assign,
    Block,
    Copy,
    FaultIf,
    Store,
    Test,
    map_inputs,
    predecessors,
)


def tidy(function: Function, spaces: Mapping[Space, Space]) -> None:
    """`spaces` has the real space for each stand-in."""
    _failing_branches_to_faults(function)
    _join_straight_runs(function)
    _put_loops_first(function)

    def in_real_space(expr: Expr) -> Expr:
        expr = map_parts(expr, in_real_space)
        return replace(expr, space=spaces[expr.space]) if isinstance(expr, Load) else expr

    for block in function.blocks:
        for statement in block.statements:
            map_inputs(statement, in_real_space)
            if isinstance(statement, Store | Copy):
                statement.space = spaces[statement.space]


def _failing_branches_to_faults(function: Function) -> None:
    """Rust tests before every sum and index. As a `FaultIf`, that is no branch of the user's."""
    for block in function.blocks:
        test = block.statements[-1] if block.statements else None
        if not isinstance(test, Test) or block.cases is not None:
            continue
        for side, successor in enumerate(block.successors):
            if not successor.statements:
                continue
            *before, last = successor.statements
            if isinstance(last, Abort) and all(isinstance(each, Assign) for each in before):
                condition = build.apply(Operator.NOT, test.value) if side else test.value
                block.statements[-1] = FaultIf(condition, last.kind, last.reason, last.at)
                block.successors = [block.successors[1 - side]]
                break


def _join_straight_runs(function: Function) -> None:
    sources, joined = predecessors(function.blocks), set()
    for block in sources:
        while block not in joined and len(block.successors) == 1 and block.cases is None:
            if len(sources[follower := block.successors[0]]) > 1:
                break
            block.statements += follower.statements
            block.successors, block.cases = follower.successors, follower.cases
            joined.add(follower)


def _put_loops_first(function: Function) -> None:
    """Number the blocks so that a loop's body comes before what follows the loop.

    The symbolic executor merges paths in that order, and rustc often puts the exit first.
    """
    blocks = function.blocks
    sources, rank = predecessors(blocks), {block: at for at, block in enumerate(blocks)}
    depths: Counter[Block] = Counter()
    for head in blocks:
        if pending := [each for each in sources[head] if rank[each] >= rank[head]]:
            loop = {head}
            while pending:
                if (block := pending.pop()) not in loop:
                    loop.add(block)
                    pending += sources[block]
            depths.update(loop)
    for start, block in enumerate(sorted(blocks, key=lambda each: (-depths[each], rank[each]))):
        block.start = start
    for start, block in enumerate(function.blocks):
        block.start = start
