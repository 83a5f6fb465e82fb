"""Find the variables that only name part of a later formula, as `inverse` in `x * inverse`.

The original may fuse or regroup across such a name, or across a run of `total += ...`. So the later
formula is also given the earlier one's leaves, and a reading may put the earlier formula in place
of the name. That is sound only if those leaves still have, at the later line, the same values.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable

from samebits.repair.sites.formulas import Formula, Role, Sites
from samebits.repair.sites.trees import LEAF, PRODUCTS, SUMS, refs

_MOST_LEAVES = 32


def link_temporaries(sites: Sites) -> None:
    by_function: dict[ast.FunctionDef, list[Formula]] = defaultdict(list)
    for formula in sites.formulas:
        is_arithmetic = formula.tree.op in SUMS + PRODUCTS and formula.role is not Role.SUM
        if isinstance(formula.function, ast.FunctionDef) and is_arithmetic:
            by_function[formula.function].append(formula)
    for function, formulas in by_function.items():
        _Linker(sites, function).link(formulas)


def _names(nodes: Iterable[ast.AST]) -> list[ast.Name]:
    return [part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)]


def _stored(statements: Iterable[ast.AST]) -> set[str]:
    """The names that are assigned, or whose items or attributes are."""
    parts = (part for statement in statements for part in ast.walk(statement))
    targets = (part for part in parts if isinstance(getattr(part, "ctx", None), ast.Store))
    return {name.id for name in _names(targets)}


def _reads(name: str, statements: Iterable[ast.AST]) -> set[ast.AST]:
    parts = [part for statement in statements for part in ast.walk(statement)]
    updated = {part.target for part in parts if isinstance(part, ast.AugAssign)}
    found = (part for part in parts if isinstance(part, ast.Name) and part.id == name)
    return {part for part in found if isinstance(part.ctx, ast.Load) or part in updated}


class _Linker:
    def __init__(self, sites: Sites, function: ast.FunctionDef) -> None:
        self._sites, self._function = sites, function
        blocks = (
            getattr(node, part, None) for node in ast.walk(function) for part in ("body", "orelse")
        )
        self._blocks = {
            line: block for block in blocks if isinstance(block, list) for line in block
        }

    def link(self, formulas: list[Formula]) -> None:
        for place, later in enumerate(formulas):
            for leaf in refs(later.tree, LEAF):
                name = getattr(self._sites.leaves[leaf].node, "id", "")
                assigning = [
                    each
                    for each in formulas[:place]
                    if each.target == name and each.statement is not later.statement
                ]
                if assigning and len(later.leaves) + len(assigning[-1].leaves) <= _MOST_LEAVES:
                    self._try_link(assigning[-1], later, leaf)

    def _try_link(self, earlier: Formula, later: Formula, leaf: int) -> None:
        between = self._between(earlier, later)
        if between is None or earlier.target in _stored(between):
            return
        earlier.readers = self._readers(earlier)
        is_sole_reader = earlier.readers == {self._sites.leaves[leaf].node}
        if not self._holds(earlier, later, {earlier.statement} if is_sole_reader else set()):
            return
        later.temporaries[leaf] = earlier.index
        later.borrows.append(earlier.index)
        later.leaves += earlier.leaves
        # A statement whose only reader takes its place goes away, and its store with it.
        chain = [earlier, *(self._sites.formulas[index] for index in earlier.temporaries.values())]
        gone = {each.statement for each in chain if is_sole_reader and len(each.readers) == 1}
        for deeper_leaf, deeper in earlier.temporaries.items():
            if self._holds(self._sites.formulas[deeper], later, gone):
                later.temporaries[deeper_leaf] = deeper

    def _holds(self, earlier: Formula, later: Formula, gone: set[ast.stmt]) -> bool:
        between = self._between(earlier, later)
        leaves = (self._sites.leaves[leaf].node for leaf in refs(earlier.tree, LEAF))
        passed = (each for each in (earlier.statement, *(between or ())) if each not in gone)
        return between is not None and _stored(passed).isdisjoint(
            name.id for name in _names(leaves)
        )

    def _following(self, formula: Formula) -> list[ast.stmt]:
        block = self._blocks[formula.statement]
        return block[block.index(formula.statement) + 1 :]

    def _between(self, earlier: Formula, later: Formula) -> list[ast.stmt] | None:
        """What may run between the two. None unless `later` always follows `earlier`."""
        following = self._following(earlier)
        for place, statement in enumerate(following):
            if later.node in ast.walk(statement):
                # A plain assignment stores only after its formulas are evaluated.
                return following[: place + (not _is_plain_assignment(statement))]
        return None

    def _readers(self, formula: Formula) -> set[ast.AST]:
        """Every name that may read the value which this formula assigns."""
        name, following = formula.target or "", self._following(formula)
        for place, statement in enumerate(following):
            if any(isinstance(part, ast.Break | ast.Continue) for part in ast.walk(statement)):
                break
            targets = getattr(statement, "targets", [getattr(statement, "target", None)])
            if _is_plain_assignment(statement) and getattr(targets[0], "id", None) == name:
                return _reads(name, following[: place + 1])
        is_last_word = self._blocks[formula.statement] is self._function.body
        return _reads(name, following if is_last_word else [self._function])


def _is_plain_assignment(statement: ast.stmt) -> bool:
    binds_inside = any(
        isinstance(node, ast.comprehension | ast.NamedExpr) for node in ast.walk(statement)
    )
    return isinstance(statement, ast.Assign | ast.AugAssign) and not binds_inside
