"""The findings about integers, loops and draws, in words."""

from collections import Counter

from samebits.repair.model.integers import (
    CLAMPS,
    DIVIDE_TOWARD_ZERO,
    REMAINDER_TOWARD_ZERO,
    SATURATE,
    WRAP,
)
from samebits.repair.model.notation import Notation
from samebits.repair.model.sites import (
    DRAWN_EARLIER,
    EXTRA_DRAW_AFTER,
    EXTRA_DRAW_BEFORE,
    NO_DRAW,
    ONE_FEWER_TURN,
    ONE_MORE_TURN,
    REVERSED,
    Formula,
    FormulaRole,
    Sites,
)
from samebits.repair.model.trees import Candidate, Tree, smallest_difference, walk
from samebits.repair.search.integer_edits import is_one_off

_DRAWS = {
    EXTRA_DRAW_BEFORE: "there is one more draw before this one",
    EXTRA_DRAW_AFTER: "there is one more draw after this one",
    NO_DRAW: "this draw is not made",
    ONE_MORE_TURN: "the loop draws once more",
    ONE_FEWER_TURN: "the loop draws one time fewer",
}
_DIVISIONS = {
    DIVIDE_TOWARD_ZERO: "the division truncates",
    REMAINDER_TOWARD_ZERO: "the remainder has the dividend's sign",
    "//": "the division rounds down",
    "%": "the remainder has the divisor's sign",
}


def discrete_words(sites: Sites, candidate: Candidate, formula: Formula) -> tuple[str, str]:
    """The finding's kind and text."""
    tree = candidate.trees[formula.index]
    if formula.role is FormulaRole.LOOP:
        turns = ", ".join(str(turn.ref) for turn in tree.args)
        return "order", "the sum runs " + (
            "backwards" if tree.op == REVERSED else f"in the order {turns}"
        )
    if formula.role is FormulaRole.FACTOR:
        return "integer", f"a constant is one off: the original's is {tree.op}"
    if tree.op == DRAWN_EARLIER:
        other = sites.formulas[int(tree.ref)].position
        return "draw", f"this draw is made before that of line {other.line}, column {other.column}"
    if formula.role is FormulaRole.DRAW:
        return "draw", _DRAWS[tree.op]
    if formula.counts_draws and is_one_off(tree) and tree.args[0] == formula.tree:
        return "draw", f"the loop draws {'once more' if tree.op == '+' else 'one time fewer'}"
    added = Counter(map(_cause, walk(tree))) - Counter(map(_cause, walk(formula.tree)))
    clamps = [sum(node.op in CLAMPS for node in walk(each)) for each in (tree, formula.tree)]
    unclamped = ["a value is not clamped"] if clamps[0] < clamps[1] else []
    causes = ", and ".join([*unclamped, *filter(None, added)]) or "a value keeps all its bits"
    now, was = (
        Notation(sites, candidate).print(each).text
        for each in smallest_difference(tree, formula.tree)
    )
    return "integer", f"{causes}: `{was}` is `{now}`"


def _cause(node: Tree) -> str:
    if node.op in (WRAP, SATURATE):
        how = "wraps to" if node.op == WRAP else "saturates at"
        return f"a value {how} {abs(node.ref)} bits, {'signed' if node.ref < 0 else 'unsigned'}"
    return "a constant is one off" if is_one_off(node) else _DIVISIONS.get(node.op, "")
