"""Rewriting a copy of a port so that it reports to us as it runs."""

import ast
import copy
from collections.abc import Callable
from typing import TypeVar, cast

from samebits.ports.source import ModuleSource, PortSource
from samebits.repair.python.reloader import rebuild
from samebits.repair.python.traced import Callee

_Syntax = TypeVar("_Syntax", bound=ast.AST)
HOOKS = "_samebits_"
NOT_ARITHMETIC = (
    ast.JoinedStr,
    ast.pattern,
    ast.arg,
    ast.Assert,
    ast.Raise,
    ast.Delete,
    ast.expr_context,
)
_ANNOTATIONS = ("annotation", "returns", "decorator_list", "bases")


def children(node: ast.AST) -> list[ast.AST]:
    """The parts of a node that may hold the port's arithmetic."""
    parts = [value for name, value in ast.iter_fields(node) if name not in _ANNOTATIONS]
    flat = [item for part in parts for item in (part if isinstance(part, list) else [part])]
    return [
        item for item in flat if isinstance(item, ast.AST) and not isinstance(item, NOT_ARITHMETIC)
    ]


def hook(name: str, *arguments: ast.AST | int) -> ast.Call:
    """A call of the method of that name, on the object that `instrumented` is given."""
    function = ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load())
    values = [ast.Constant(item) if isinstance(item, int) else item for item in arguments]
    return ast.Call(function, cast(list[ast.expr], values), [])


def in_context(
    target: ast.Name | ast.Attribute | ast.Subscript, context: ast.expr_context
) -> ast.expr:
    """A copy of an assignment's target, to be read or assigned."""
    twin = copy.deepcopy(target)
    twin.ctx = context
    return twin


class Instrumenter:
    """Rewrites a copy of a module. A subclass's `rewrite` sees each node beside its original."""

    def __init__(self, module: ModuleSource, left_alone: frozenset[ast.AST]) -> None:
        self.tree, self.originals = module.fresh_tree()
        self._left_alone = left_alone

    def rewrite(self, node: ast.AST, original: ast.AST) -> ast.AST:
        raise NotImplementedError

    def visit(self, node: ast.AST) -> ast.AST:
        original = self.originals[node]
        if original in self._left_alone:
            return node
        return ast.copy_location(self.rewrite(node, original), node)

    def descend(self, node: _Syntax) -> _Syntax:
        """Rewrite a node's parts, in place."""
        replaced = {child: self.visit(child) for child in children(node)}
        for name, value in ast.iter_fields(node):
            if isinstance(value, list):
                setattr(node, name, [replaced.get(item, item) for item in value])
            elif isinstance(value, ast.AST):
                setattr(node, name, replaced.get(value, value))
        return node


def instrumented(
    source: PortSource, rewriter: Callable[[ModuleSource], Instrumenter], hooks: object
) -> Callee:
    """The port, rewritten to call the methods of `hooks`."""
    rewriters = {module: rewriter(module) for module in source.modules}
    trees = {
        module: ast.fix_missing_locations(each.descend(each.tree))
        for module, each in rewriters.items()
    }
    return rebuild(source, trees, {HOOKS: hooks})
