"""Removing two kinds of copy that the compiler makes and that folding cannot."""

from collections import Counter

from samebits.decompile.algebra import split_sum, substituted
from samebits.decompile.expressions import Variable
from samebits.decompile.statements import (
    Assignment,
    FlowBlock,
    Simple,
    assigned,
    map_inputs,
    read_by,
    statements_of,
)
from samebits.ir.expressions import Expr

_FURTHEST_USE = 8
"""In statements. The use is in the same statement of the source, so it is never far."""


def merge_parameter_copies(blocks: list[FlowBlock]) -> None:
    """Some compilers start a function by copying its parameters to locals."""
    statements = statements_of(blocks)
    mentions = Counter(each for s in statements for each in (*read_by(s), assigned(s)))
    merged: dict[Variable, Variable] = {}
    for statement in list(blocks[0].statements):
        match statement:
            case Assignment(Variable(preset=False) as local, Variable(preset=True) as parameter):
                if mentions[parameter] == 1 and local not in merged:
                    merged[local] = parameter
                    blocks[0].statements.remove(statement)
    for statement in statements if merged else ():
        map_inputs(statement, lambda expr: substituted(expr, merged))
        if isinstance(statement, Assignment) and isinstance(statement.target, Variable):
            statement.target = merged.get(statement.target, statement.target)


def sink_increments(blocks: list[FlowBlock]) -> None:
    """`use(p++)` is compiled as `t = p; p = t + 1; use(t)`. Stepping `p` last lets `t` fold."""
    reads = Counter(each for statement in statements_of(blocks) for each in read_by(statement))
    for block in blocks:
        for index in reversed(range(len(block.statements) - 2)):
            match block.statements[index : index + 2]:
                case [
                    Assignment(Variable() as old, Variable() as stepped),
                    Assignment(target, value) as step,
                ] if target is stepped and _is_step(value, old):
                    after = block.statements[index + 2 : index + 2 + _FURTHEST_USE]
                    if distance := _last_use(after, old, reads[old] - 1, stepped):
                        block.statements.remove(step)
                        block.statements.insert(index + 1 + distance, step)


def _is_step(value: Expr, old: Variable) -> bool:
    return split_sum(value)[0] == [old]


def _last_use(statements: list[Simple], old: Variable, reads: int, stepped: Variable) -> int:
    """How many statements hold all the reads of `old`, or 0 if the step cannot pass them."""
    for distance, statement in enumerate(statements, 1):
        read = read_by(statement)
        if (
            not isinstance(statement, Assignment)
            or {stepped, old} & {assigned(statement)}
            or stepped in read
        ):
            break
        if (reads := reads - read.count(old)) == 0:
            return distance
    return 0
