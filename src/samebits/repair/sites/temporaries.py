"""Find the variables that only name part of a later formula, as `inverse` in `x * inverse`.

The original may fuse or regroup across such a name, so the later formula is also given the
earlier one's leaves. That is sound only if they still have the values that they had.
"""

import ast
from collections import defaultdict
from typing import Any

from samebits.repair.sites.formulas import Formula, Role, Sites
from samebits.repair.sites.trees import PRODUCTS, SUMS


def link_temporaries(sites: Sites) -> None:
    by_function: dict[ast.AST, list[Formula]] = defaultdict(list)
    for formula in sites.formulas:
        if isinstance(formula.function, ast.FunctionDef) and formula.tree.op in SUMS + PRODUCTS:
            by_function[formula.function].append(formula)
    own_leaves = {formula.index: list(formula.leaves) for formula in sites.formulas}
    for function, formulas in by_function.items():
        stores = _stores(function)
        for earlier in formulas:
            nodes = [sites.leaves[leaf].node for leaf in own_leaves[earlier.index]]
            names = [node.id for node in nodes if isinstance(node, ast.Name)]
            if len(names) < len(nodes) or not _is_only_store(earlier, stores):
                continue
            changes = [store for name in names for store in stores[name]]
            for later in formulas:
                uses = [
                    leaf
                    for leaf in own_leaves[later.index]
                    if getattr(sites.leaves[leaf].node, "id", None) == earlier.target
                ]
                if uses and later.role is not Role.SUM and _holds_until(earlier, later, changes):
                    later.temporaries |= dict.fromkeys(uses, earlier.index)
                    later.leaves += own_leaves[earlier.index]


def _stores(function: ast.AST) -> dict[str, list[Any]]:
    """Each assigned name, with the statements or targets that assign it."""
    stores: dict[str, list[Any]] = defaultdict(list)
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            stores[node.id].append(node)
        elif isinstance(node, ast.arg):
            stores[node.arg].append(node)
    return stores


def _is_only_store(formula: Formula, stores: dict[str, list[Any]]) -> bool:
    return (
        isinstance(formula.statement, ast.Assign) and len(stores.get(formula.target or "", ())) == 1
    )


def _holds_until(earlier: Formula, later: Formula, changes: list[Any]) -> bool:
    """Whether `later` always follows `earlier`, with none of `changes` between them."""
    assert earlier.function is not None
    for owner in ast.walk(earlier.function):
        for block in (getattr(owner, "body", None), getattr(owner, "orelse", None)):
            if isinstance(block, list) and earlier.statement in block:
                passed: set[ast.AST] = set()
                for statement in block[block.index(earlier.statement) + 1 :]:
                    inside = set(ast.walk(statement))
                    # The targets of the later assignment itself are stored after it is evaluated.
                    if statement is not later.statement or not _is_plain_assignment(statement):
                        passed |= inside
                    if later.node in inside:
                        return passed.isdisjoint(changes)
    return False


def _is_plain_assignment(statement: ast.stmt) -> bool:
    binds_inside = any(
        isinstance(node, ast.comprehension | ast.NamedExpr) for node in ast.walk(statement)
    )
    return isinstance(statement, ast.Assign | ast.AugAssign) and not binds_inside
