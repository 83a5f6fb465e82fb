"""Which roundings need writing. One that changes no value would only be clutter."""

import math

from samebits.bits import Array, f32
from samebits.repair.search.space import Space
from samebits.repair.sites.trees import FUSED, LEAF, LITERAL, SINGLE, Node, Reading, can_round, walk
from samebits.repair.tape.steps import Marks

_RUNS_TO_TRUST = 150
"""An operation that is exact this often, on inputs of every size, is exact for a reason."""


def inexact_nodes(space: Space, reading: Reading, rows: Array) -> list[frozenset[Node]]:
    """By formula, the nodes that rounding to binary32 may change."""
    found = []
    for formula, tree, marks in zip(
        space.sites.formulas, reading.trees, space.evaluator.marks(reading, rows), strict=True
    ):
        is_trusted = marks.runs >= _RUNS_TO_TRUST or not (formula.at_run_time or not formula.types)
        suspects = (
            ()
            if is_trusted
            else (node for node in walk(tree) if _may_be_inexact(node, space, reading, marks))
        )
        found.append(marks.inexact.union(suspects))
    return found


def _may_be_inexact(node: Node, space: Space, reading: Reading, marks: Marks) -> bool:
    if node.op == LITERAL:
        return f32(reading.values[int(node.ref)]) != reading.values[int(node.ref)]
    if node.op == LEAF:
        return node.ref in space.flow.foreign or node in marks.inexact
    if all(_is_integer(each, space) for each in walk(node)):
        return False
    if node.op in ("*", "/") and node.width != FUSED:
        for scale, scaled in (node.args[::-1], node.args)[: 1 + (node.op == "*")]:
            if is_power_of_two(scale, reading):
                return scaled.width != SINGLE and _may_be_inexact(scaled, space, reading, marks)
    return can_round(node)


def _is_integer(node: Node, space: Space) -> bool:
    if node.op == LEAF:
        return space.sites.leaves[int(node.ref)].types == {int}
    return space.sites.literals[int(node.ref)].is_int if node.op == LITERAL else node.op in "+-*"


def is_power_of_two(node: Node, reading: Reading) -> bool:
    return node.op == LITERAL and abs(math.frexp(reading.values[int(node.ref)])[0]) == 0.5
