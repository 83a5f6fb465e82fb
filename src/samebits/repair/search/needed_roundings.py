"""Which roundings need writing. One that changes no value would only be clutter."""

import numpy as np

from samebits.bits import Array, f32
from samebits.repair.model.sites import Reach
from samebits.repair.model.trees import (
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    SINGLE,
    Candidate,
    Tree,
    can_round,
    is_power_of_two,
    walk,
)
from samebits.repair.search.space import SearchSpace
from samebits.repair.tape.step_pool import Marks

_RUNS_TO_TRUST = 150
"""An operation that is exact this often, on inputs of every size, is exact for a reason."""


def inexact_nodes(
    space: SearchSpace, candidate: Candidate, invented: Array
) -> list[frozenset[Tree]]:
    """By formula, the nodes that rounding to binary32 may change."""
    all_marks = space.evaluator.marks(candidate, np.concatenate([space.rows, invented]))
    found = []
    for formula, tree, marks in zip(space.sites.formulas, candidate.trees, all_marks, strict=True):
        is_well_tried = marks.runs >= _RUNS_TO_TRUST and len(invented) > 0
        if is_well_tried or formula.role.is_discrete or formula.reach is Reach.START_UP:
            found.append(marks.inexact)
        else:
            suspects = (
                each for each in walk(tree) if _may_be_inexact(each, space, candidate, marks)
            )
            found.append(marks.inexact.union(suspects))
    return found


def _may_be_inexact(node: Tree, space: SearchSpace, candidate: Candidate, marks: Marks) -> bool:
    if node.op == LITERAL:
        return f32(candidate.values[int(node.ref)]) != candidate.values[int(node.ref)]
    if node.op == LEAF:
        return node.ref in space.flow.foreign or node in marks.inexact
    if node.op == NUMBER:
        return can_round(node)
    if all(_is_integer(each, space) for each in walk(node)):
        return False
    if node.op in ("*", "/") and node.width != FUSED:
        for scale, scaled in [node.args[::-1], node.args] if node.op == "*" else [node.args[::-1]]:
            if is_power_of_two(scale, candidate):
                return scaled.width != SINGLE and _may_be_inexact(scaled, space, candidate, marks)
    return can_round(node)


def _is_integer(node: Tree, space: SearchSpace) -> bool:
    if node.op == LEAF:
        return space.sites.leaves[int(node.ref)].is_integer
    return space.sites.literals[int(node.ref)].is_int if node.op == LITERAL else node.op in "+-*"
