"""Which roundings need writing.

One that can change no value would only be clutter. But that the rows never needed it is no reason
to leave it out: other inputs may, and the repair could then not be proved. So a rounding is only
left out where the formula itself shows it to be idle.
"""

from samebits.bits import f32
from samebits.repair.model.sites import Reach
from samebits.repair.model.trees import LEAF, LITERAL, Candidate, Tree, can_round, is_constant, walk
from samebits.repair.search.space import SearchSpace


def inexact_nodes(space: SearchSpace, candidate: Candidate) -> list[frozenset[Tree]]:
    """By formula, the nodes that rounding to binary32 may change."""
    all_marks, found = space.evaluator.marks(candidate, space.rows), []
    for formula, tree, marks in zip(space.sites.formulas, candidate.trees, all_marks, strict=True):
        is_settled = formula.role.is_discrete or formula.reach is Reach.START_UP
        varying = (each for each in walk(tree) if not (marks.runs and is_constant(each)))
        suspects = (each for each in varying if _may_be_inexact(each, space, candidate))
        found.append(marks.inexact if is_settled else marks.inexact.union(suspects))
    return found


def _may_be_inexact(node: Tree, space: SearchSpace, candidate: Candidate) -> bool:
    if node.op == LITERAL:
        return f32(candidate.values[int(node.ref)]) != candidate.values[int(node.ref)]
    if node.op == LEAF:
        return node.ref in space.flow.foreign or node.ref in space.flow.large_integers
    if space.sites.is_whole(node):
        return any(
            each.op == LEAF and _may_be_inexact(each, space, candidate) for each in walk(node)
        )
    return can_round(node)
