"""Rewrite a module so that its sites call the methods of a `PythonTracer`."""

import ast
from collections import defaultdict
from typing import cast

from samebits.ports.source import ModuleSource
from samebits.repair.model.sites import DRAWN_EARLIER, EXTRA_DRAW_BEFORE, NO_DRAW, FormulaRole
from samebits.repair.model.trees import LEAF, refs
from samebits.repair.python.instrumentation import HOOKS, Instrumenter, hook, in_context
from samebits.repair.python.sites import PythonFormula, PythonSites


def _tracers(attribute: str) -> ast.expr:
    return ast.Attribute(ast.Name(HOOKS, ast.Load()), attribute, ast.Load())


def _is_carried_out(formula: PythonFormula) -> ast.expr:
    return ast.Compare(ast.Constant(formula.index), [ast.In()], [_tracers("carried_out")])


def _drawn(formula: PythonFormula, context: ast.expr_context) -> ast.expr:
    return ast.Subscript(_tracers("drawn"), ast.Constant(formula.index), context)


class TraceHooks(Instrumenter):
    def __init__(self, module: ModuleSource, sites: PythonSites) -> None:
        super().__init__(module, sites.left_alone)
        self._sites = sites
        self._copies = {original: copy for copy, original in self.originals.items()}
        self._formulas: dict[ast.AST, PythonFormula] = {}
        self._sums: dict[ast.AST, PythonFormula] = {}
        self._discrete: dict[ast.AST, list[PythonFormula]] = defaultdict(list)
        self._draws: dict[ast.AST, list[PythonFormula]] = defaultdict(list)
        """By statement."""
        for formula in sites.formulas:
            if formula.role is FormulaRole.DRAW:
                self._draws[formula.statement].append(formula)
            if formula.role.is_discrete:
                self._discrete[formula.node].append(formula)
            else:
                home = self._sums if formula.role is FormulaRole.SUM else self._formulas
                home.setdefault(formula.node, formula)
        self._rewritten: dict[ast.AST, ast.AST] = {}
        self._draw_calls: dict[ast.AST, ast.Call] = {}
        self._early_draws: dict[ast.AST, ast.If] = {}

    def rewrite(self, node: ast.AST, original: ast.AST) -> ast.AST:
        """One node may be several sites, which nest: a draw in a float in an integer in a loop."""
        rewritten = self._rewrite_floats(node, original)
        self._rewritten[original] = rewritten
        for formula in self._discrete.get(original, ()):
            if formula.role is FormulaRole.INTEGER:
                rewritten = self._integer(formula, rewritten)
            elif formula.role is FormulaRole.LOOP:
                rewritten = hook("turns", formula.index, rewritten)
        if isinstance(node, ast.While):
            node.body.insert(0, ast.Expr(hook("turn")))
        return (
            self._with_draws(rewritten, original) if isinstance(rewritten, ast.stmt) else rewritten
        )

    def _integer(self, formula: PythonFormula, usual: ast.AST) -> ast.AST:
        """The port's own code runs unless the formula has changed, which is far quicker."""
        leaves = [self._sites.leaves[leaf].node for leaf in formula.leaves]
        operands = [self._rewritten[leaf] for leaf in leaves]
        is_changed = _is_carried_out(formula)
        if not isinstance(usual, ast.AugAssign):
            return ast.IfExp(
                is_changed, hook("integer", formula.index, *operands), cast(ast.expr, usual)
            )
        call = hook("integer", formula.index, in_context(usual.target, ast.Load()), *operands[1:])
        return ast.If(is_changed, [ast.Assign([usual.target], call)], [usual])

    def _with_draws(self, statement: ast.stmt, original: ast.AST) -> ast.stmt:
        """The statement, between the draws that a candidate may add around it."""
        if not (draws := self._draws.get(original)):
            return statement
        before: list[ast.stmt] = []
        after: list[ast.stmt] = []
        again = statement
        early = self._early_draws[original] = ast.If(ast.Constant(True), [ast.Pass()], [])
        for formula in draws:
            is_step = formula.parent is original
            draw = again if is_step else ast.Expr(self._draw_calls[formula.node])
            for place, option in enumerate(formula.options):
                chosen = hook("chose", formula.index, place)
                if option.op == NO_DRAW:
                    statement = ast.If(chosen, [ast.Pass()], [statement])
                elif option.op == DRAWN_EARLIER:
                    kept = ast.Assign(
                        [_drawn(formula, ast.Store())], self._draw_calls[formula.node]
                    )
                    host = self._early_draws[self._sites.formulas[int(option.ref)].statement]
                    host.body.insert(0, ast.If(chosen, [kept], []))
                else:
                    (before if option.op == EXTRA_DRAW_BEFORE else after).append(
                        ast.If(chosen, [draw], [])
                    )
        return ast.If(ast.Constant(True), [early, *before, statement, *after], [])

    def _draw(self, formula: PythonFormula, call: ast.Call) -> ast.expr:
        self._draw_calls[formula.node] = call
        rewritten: ast.expr = call
        for place, option in enumerate(formula.options):
            if option.op == DRAWN_EARLIER:
                chosen = hook("chose", formula.index, place)
                rewritten = ast.IfExp(chosen, _drawn(formula, ast.Load()), rewritten)
        return rewritten

    def _rewrite_floats(self, node: ast.AST, original: ast.AST) -> ast.AST:
        formula = self._formulas.get(original)
        if formula is None:
            return self._rewrite_parts(node, original)
        if isinstance(node, ast.Compare):
            return hook("compare", formula.index, *map(self.visit, [node.left, *node.comparators]))
        # Copied first, since rewriting the leaves changes the target's own nodes.
        targets = [in_context(node.target, ast.Store())] if isinstance(node, ast.AugAssign) else []
        leaves = [self._leaf(leaf, formula) for leaf in sorted(set(refs(formula.tree, LEAF)))]
        call = hook("array_formula" if formula.is_array else "formula", formula.index, *leaves)
        if targets and formula.is_array:
            call = hook("update", leaves[0], call)
        return ast.Assign(targets, call) if targets else call

    def _leaf(self, index: int, formula: PythonFormula) -> ast.AST:
        leaf = self._sites.leaves[index]
        if not leaf.subscript:
            return self._whole_leaf(leaf.node, formula)
        part = cast(ast.Subscript, ast.parse(f"array{leaf.subscript}", mode="eval").body)
        whole = self._whole_leaf(leaf.node, formula)
        return ast.Subscript(cast(ast.expr, whole), part.slice, ast.Load())

    def _whole_leaf(self, original: ast.AST, formula: PythonFormula) -> ast.AST:
        if original in self._rewritten:
            return self._rewritten[original]
        copy = self._copies[original]
        if isinstance(copy, ast.Name | ast.Attribute | ast.Subscript):
            copy.ctx = ast.Load()
        rewrite = self._rewrite_parts if original is formula.node else self.rewrite
        return rewrite(copy, original)

    def _rewrite_parts(self, node: ast.AST, original: ast.AST) -> ast.AST:
        self.descend(node)
        if not isinstance(node, ast.Call):
            return node
        if original in self._sums:
            call = hook("total", self._sums[original].index, *node.args)
            call.keywords = node.keywords
            return call
        node.func = hook("wrap", node.func)
        for formula in self._discrete.get(original, ()):
            if formula.role is FormulaRole.DRAW and formula.parent is original:
                return self._draw(formula, node)
        return node
