"""Find the sites that change what a port computes with: integers, loops' orders and draws.

A *draw* is a call that changes some state and so gives the next of a sequence, or a statement such
as `seed = seed * A + C` that steps one. Which is which is guessed from the source.
"""

import ast
import math
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from samebits.ports.source import ModuleSource
from samebits.repair.model.integers import REMAINDER_TOWARD_ZERO, SMALLEST_SCALED_CONSTANT, WRAP
from samebits.repair.model.sites import (
    DRAWN_EARLIER,
    EXTRA_DRAW_AFTER,
    EXTRA_DRAW_BEFORE,
    IN_ORDER,
    NO_DRAW,
    REVERSED,
    TURNS,
    FormulaRole,
    LiteralSite,
    Reach,
)
from samebits.repair.model.trees import LEAF, LITERAL, NUMBER, Tree
from samebits.repair.python.instrumentation import children
from samebits.repair.python.sites import PythonFormula, PythonLeaf, PythonSites
from samebits.repair.python.survey import HugeInt, TypeSurvey
from samebits.repair.python.syntax import is_read, name_of, number_of, position_of
from samebits.repair.python.type_inference import FLOATS, TypeInference

_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
}
_WRAPS: dict[tuple[str, object], int] = {
    masking: bits for bits in (8, 16, 32, 64) for masking in (("&", 2**bits - 1), ("%", 2**bits))
}
_LIBRARY_DRAWS = {
    "random", "randint", "randrange", "uniform", "getrandbits", "gauss", "choice", "integers",
    "next",
}  # fmt: skip
_INTEGERS = (int, HugeInt, np.integer)
_MOST_TURNS_TO_PERMUTE = 4
"""A vector's components. Their 23 other orders must each be traced."""
_FURTHEST_EARLIER = 3
"""Statements with draws that a draw may be moved in front of: the arguments of one call, say."""
_LARGEST_LITERAL = 2**1000
"""A candidate holds each literal's value as a float too."""


def add_discrete_sites(
    sites: PythonSites, module: ModuleSource, survey: TypeSurvey, types: TypeInference
) -> None:
    _DiscreteFinder(sites, module, survey, types).visit(module.tree, module.tree)


def _stateful_functions(sites: PythonSites, survey: TypeSurvey) -> set[str]:
    """The names of those that store integers outside themselves, or that call one which does.

    One that stores floats is a step of the game, and to call it once more would be to add logic.
    """
    nodes = (node for module in sites.source.modules for node in ast.walk(module.tree))
    parts = {node.name: list(ast.walk(node)) for node in nodes if isinstance(node, ast.FunctionDef)}
    found = set(_LIBRARY_DRAWS) - parts.keys()
    for name, own in parts.items():
        declarations = (part for part in own if isinstance(part, ast.Global | ast.Nonlocal))
        outer = {each for part in declarations for each in part.names}
        stored: set[type] = set()
        for part in own:
            match part:
                case ast.Assign(targets=[target]) | ast.AugAssign(target=target) if (
                    isinstance(target, ast.Attribute | ast.Subscript) or name_of(target) in outer
                ):
                    stored |= survey.types.get(part.value, set())
                    stored |= survey.types.get(part, set())
        if stored and stored.isdisjoint(FLOATS):
            found.add(name)
    calls = {name: {_called_name(part) for part in own} for name, own in parts.items()}
    while callers := {name for name in calls.keys() - found if calls[name] & found}:
        found |= callers
    return found


def _called_name(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return None


class _DiscreteFinder:
    def __init__(
        self, sites: PythonSites, module: ModuleSource, survey: TypeSurvey, types: TypeInference
    ) -> None:
        self._sites, self._module, self._survey, self._types = sites, module, survey, types
        self._stateful = _stateful_functions(sites, survey)
        self._statement: ast.stmt = ast.Pass()
        self._block: ast.AST = module.tree
        self._draws: dict[ast.AST, list[PythonFormula]] = {}
        """By the statement or module whose body holds them."""
        self._draw_counts: set[ast.AST] = set()
        """The bounds of the loops that draw."""
        self._factors: set[ast.AST] = set()
        functions = (each for each in ast.walk(module.tree) if isinstance(each, ast.FunctionDef))
        scaled = {function: set(self._scaled_names(function)) for function in functions}
        self._multipliers = {
            (function.name, place)
            for function, names in scaled.items()
            for place, parameter in enumerate(function.args.args)
            if parameter.arg in names
        }
        """Each function's name with the place of a parameter that it multiplies by."""
        floats = [each for each in sites.formulas if each.module is module]
        self._sums = {each.node for each in floats if each.role is FormulaRole.SUM}
        self._totals = {each.statement for each in floats if self._adds_to_itself(each)}
        self._in_floats = {node for each in floats for node in self._inner_nodes(each)}

    def _adds_to_itself(self, formula: PythonFormula) -> bool:
        leaves = [self._sites.leaves[leaf].text for leaf in formula.leaves]
        return formula.tree.op in ("+", "-") and formula.target in leaves

    def _inner_nodes(self, formula: PythonFormula) -> Iterator[ast.AST]:
        """The operations of a float formula, some of which may be on integers."""
        leaves = {self._sites.leaves[leaf].node for leaf in formula.leaves}
        pending: list[ast.AST] = [formula.node]
        for node in pending:
            if node not in leaves:
                # The result of a conversion is an integer like any other, which may wrap.
                is_result = node is formula.node and formula.role is FormulaRole.CONVERSION
                yield from [] if is_result else [node]
                pending += children(node)

    def visit(self, node: ast.AST, parent: ast.AST, *, is_leaf: bool = False) -> None:
        if node in self._sites.left_alone:
            return
        outer = self._statement, self._block
        if isinstance(node, ast.stmt):
            self._statement, self._block = node, parent
        self._note_draw_count(node)
        self._note_factors(node)
        self._add_order(node)
        self._add_draw(node)
        if (
            not is_leaf
            and isinstance(node, ast.expr | ast.AugAssign)
            and self._is_formula(node, parent)
        ):
            leaves: list[int] = []
            subtrees: dict[Tree, ast.expr] = {}
            tree = self._tree(node, leaves, subtrees)
            formula = self._add(node, parent, FormulaRole.INTEGER, tree, leaves)
            formula.subtrees, formula.counts_draws = subtrees, node in self._draw_counts
            formula.is_factor = node in self._factors
            for leaf in (self._sites.leaves[index].node for index in leaves):
                if leaf is not node:
                    self.visit(leaf, node, is_leaf=True)
            parts = children(node) if tree.op == LEAF else []
        else:
            parts = children(node)
        for part in parts:
            self.visit(part, node)
        self._statement, self._block = outer

    def _add(
        self,
        node: ast.expr | ast.AugAssign,
        parent: ast.AST,
        role: FormulaRole,
        tree: Tree,
        leaves: list[int],
    ) -> PythonFormula:
        formula = PythonFormula(
            index=len(self._sites.formulas),
            position=position_of(node, self._module),
            role=role,
            tree=tree,
            leaves=leaves,
            reach=Reach.ROWS,
            module=self._module,
            node=node,
            parent=parent,
            statement=self._statement,
            function=None,
            types=frozenset(),
        )
        self._sites.formulas.append(formula)
        return formula

    # Integers.

    def _is_integer(self, node: ast.AST) -> bool:
        types = self._types.of(node)
        return (
            bool(types) and all(issubclass(each, _INTEGERS) for each in types) and bool not in types
        )

    def _is_formula(self, node: ast.expr | ast.AugAssign, parent: ast.AST) -> bool:
        if node in self._draw_counts or node in self._factors:
            return True
        is_index = isinstance(parent, ast.Subscript) and isinstance(node, ast.Name)
        if node not in self._survey.at_run_time or node in self._in_floats or is_index:
            return False
        is_computed = not isinstance(node, ast.AugAssign) or self._operation(node) is not None
        return is_read(node) and is_computed and self._is_integer(node) and not _is_number(node)

    def _scaled_names(self, function: ast.FunctionDef) -> Iterator[str | None]:
        """The `a` and `b` of `a * b >> 16`."""
        for node in ast.walk(function):
            op, operands = self._operation(node) or ("", [])
            for part in ast.walk(operands[0]) if op in (">>", "//") else ():
                if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Mult):
                    yield from map(name_of, (part.left, part.right))

    def _note_factors(self, node: ast.AST) -> None:
        """The `6553` of `fixed_mul(x, 6553)`."""
        if isinstance(node, ast.Call) and node in self._survey.at_run_time:
            for place, each in enumerate(node.args):
                is_factor = (_called_name(node), place) in self._multipliers
                value = self._constant(each) if is_factor else None
                if isinstance(value, int) and abs(value) >= SMALLEST_SCALED_CONSTANT:
                    self._factors.add(each)

    def _operation(self, node: ast.AST) -> tuple[str, list[ast.expr]] | None:
        match node:
            case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
                op, operands = _OPERATORS.get(type(node.op)), [left, right]
            case ast.UnaryOp(op=ast.USub() | ast.Invert(), operand=operand):
                op, operands = "neg" if isinstance(node.op, ast.USub) else "~", [operand]
            case ast.Call(args=[_, _], keywords=[]) if self._types.callee(node) in (min, max):
                op, operands = "min" if self._types.callee(node) is min else "max", node.args
            case ast.Call(args=[ast.Call(args=[_, _]) as inner]) if (
                self._types.callee(node) is int and self._types.callee(inner) is math.fmod
            ):
                op, operands = REMAINDER_TOWARD_ZERO, inner.args
            case _:
                return None
        return (op, operands) if op and all(map(self._is_integer, operands)) else None

    def _tree(
        self, node: ast.expr | ast.AugAssign, leaves: list[int], subtrees: dict[Tree, ast.expr]
    ) -> Tree:
        text = " ".join(self._module.segment(node).split())
        position, value = position_of(node, self._module), number_of(node)
        if value is not None and abs(value) < _LARGEST_LITERAL:
            tree = Tree(LITERAL, ref=len(self._sites.literals))
            self._sites.literals.append(LiteralSite(text=text, position=position, value=value))
        elif not _is_number(node) and (operation := self._operation(node)):
            op, operands = operation
            bits = _WRAPS.get((op, self._constant(operands[-1])))
            args = tuple(
                self._tree(each, leaves, subtrees) for each in operands[: 1 if bits else 2]
            )
            tree = Tree(WRAP, args, ref=bits) if bits else self._as_signed_wrap(Tree(op, args))
        else:
            assert isinstance(node, ast.expr)
            tree = Tree(LEAF, ref=len(self._sites.leaves))
            leaves.append(len(self._sites.leaves))
            is_constant = text.isupper() and name_of(node) in self._module.namespace
            self._sites.leaves.append(
                PythonLeaf(
                    text=text,
                    position=position,
                    is_constant=is_constant,
                    node=node,
                    types=frozenset({int}),
                )
            )
        if isinstance(node, ast.expr):
            subtrees[tree] = node
        return tree

    def _constant(self, node: ast.expr) -> object:
        """The value of such as `0xFF`, `2**32`, `(1 << 48) - 1` or `MASK`."""
        if _is_number(node) and self._is_integer(node):
            return eval(compile(ast.Expression(node), self._module.filename, "eval"), {})
        value = self._types.value(node) if (name_of(node) or "").isupper() else None
        return value if isinstance(value, int) else None

    def _as_signed_wrap(self, tree: Tree) -> Tree:
        """`((x & 0xFF) ^ 0x80) - 0x80` and `(x + 128) % 256 - 128`. Any other tree stays."""
        if tree.op != "-" or not (half := self._sites.constant(tree.args[1])):
            return tree
        match tree.args[0]:
            case Tree("^", (Tree("wrap", (value,), _, bits), other)):
                pass
            case Tree("wrap", (Tree("+", (value, other)),), _, bits):
                pass
            case _:
                return tree
        is_wrap = self._sites.constant(other) == half == 2 ** (bits - 1)
        return Tree(WRAP, (value,), ref=-bits) if is_wrap else tree

    # The order of a sum.

    def _add_order(self, node: ast.AST) -> None:
        match node:
            case ast.For(target=target, iter=turns) if self._is_summing(node, target):
                pass
            case ast.Call(args=[turns, *_]) if (
                node in self._sums and node in self._survey.at_run_time
            ):
                pass
            case _:
                return
        options = [Tree(REVERSED)]
        if isinstance(turns, ast.GeneratorExp | ast.ListComp) and len(turns.generators) == 1:
            node, turns = turns.generators[0], turns.generators[0].iter
        match turns:
            case ast.Call(func=ast.Name(id="range"), args=[ast.Constant(value=int(size))]) if (
                size <= _MOST_TURNS_TO_PERMUTE
            ):
                orders = list(permutations(range(size)))[1:]
                options = [
                    Tree(TURNS, tuple(Tree(NUMBER, ref=turn) for turn in each)) for each in orders
                ]
        self._add(turns, node, FormulaRole.LOOP, Tree(IN_ORDER), []).options = tuple(options)

    def _is_summing(self, loop: ast.For, target: ast.expr) -> bool:
        parts = [part for statement in loop.body for part in ast.walk(statement)]
        variables = set(map(name_of, ast.walk(target))) - {None}
        is_run = any(part in self._survey.at_run_time for part in parts)
        uses_turn = not variables.isdisjoint(map(name_of, parts))
        return is_run and uses_turn and not self._totals.isdisjoint(parts)

    # Draws.

    def _note_draw_count(self, node: ast.AST) -> None:
        match node:
            case ast.For(iter=turns) | ast.ListComp(generators=[ast.comprehension(iter=turns)]):
                pass
            case ast.GeneratorExp(generators=[ast.comprehension(iter=turns)]):
                pass
            case _:
                return
        match turns:
            case ast.Call(func=ast.Name(id="range"), args=[bound] | [_, bound]) if any(
                map(self._is_draw, ast.walk(node))
            ):
                self._draw_counts.add(bound)

    def _is_draw(self, node: ast.AST) -> bool:
        if isinstance(node, ast.stmt):
            return self._steps_a_state(node)
        return _called_name(node) in self._stateful and node in self._survey.at_run_time

    def _add_draw(self, node: ast.AST) -> None:
        statement, is_step = self._statement, isinstance(node, ast.stmt)
        if not self._is_draw(node) or not self._stands_alone(statement):
            return
        options = [Tree(EXTRA_DRAW_BEFORE)]
        if not isinstance(statement, ast.If | ast.For | ast.Return):
            options.append(Tree(EXTRA_DRAW_AFTER))
        earlier = self._draws.setdefault(self._block, [])
        if is_step or (isinstance(statement, ast.Expr) and statement.value is node):
            options.append(Tree(NO_DRAW))
        else:
            firsts = {each.statement: each.index for each in reversed(earlier)}
            options += [
                Tree(DRAWN_EARLIER, ref=index)
                for index in list(firsts.values())[:_FURTHEST_EARLIER]
            ]
        site = node.value if isinstance(node, ast.Assign | ast.AugAssign) else node
        assert isinstance(site, ast.expr)
        formula = self._add(site, node, FormulaRole.DRAW, Tree(IN_ORDER), [])
        formula.options = tuple(options)
        earlier.append(formula)

    def _steps_a_state(self, statement: ast.stmt) -> bool:
        """`seed = (seed * A + C) & MASK`, or `seed, value = next_random(seed)`."""
        match statement:
            case ast.Assign(targets=[target], value=value) if value in self._survey.at_run_time:
                targets = target.elts if isinstance(target, ast.Tuple) else [target]
            case _:
                return False
        parts = list(ast.walk(value))
        texts = self._module.segment
        states = {
            texts(part)
            for part in parts
            if isinstance(part, ast.Name | ast.Attribute) and self._is_integer(part)
        }
        mixes = any(isinstance(part, ast.Call | ast.Mult | ast.BitXor) for part in parts)
        return mixes and not states.isdisjoint(map(texts, targets))

    def _stands_alone(self, statement: ast.stmt) -> bool:
        """Whether a line can be put before it, and after it, that runs just as often."""
        start, end = self._module.span(statement)
        text = self._module.text
        before, after = (
            text[text.rfind("\n", 0, start) + 1 : start],
            text[end : text.find("\n", end)],
        )
        is_kind = isinstance(
            statement, ast.Assign | ast.AugAssign | ast.Expr | ast.Return | ast.If | ast.For
        )
        is_alone = not before.strip() and not after.strip().startswith(";")
        return is_kind and is_alone and not text.startswith("elif", start)


def _is_number(node: ast.AST) -> bool:
    """Such as `1 << 48`."""
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))
