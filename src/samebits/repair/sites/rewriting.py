"""The part of instrumenting a port that the survey and the tracer share."""

import ast
import copy
from collections.abc import Callable
from typing import Any

from samebits.ports.modules import describe_exception
from samebits.ports.source import ModuleSource, PortSource
from samebits.ports.source.rebuilder import rebuild
from samebits.support.errors import BadInput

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


class Untraceable(BadInput):
    """The port does something that stops working once its source is instrumented."""


def children(node: ast.AST) -> list[ast.AST]:
    """The parts of a node that may hold the port's arithmetic."""
    parts = [value for name, value in ast.iter_fields(node) if name not in _ANNOTATIONS]
    flat = [item for part in parts for item in (part if isinstance(part, list) else [part])]
    return [
        item for item in flat if isinstance(item, ast.AST) and not isinstance(item, NOT_ARITHMETIC)
    ]


def hook(name: str, *arguments: ast.expr | int) -> ast.Call:
    function = ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load())
    values = [ast.Constant(item) if isinstance(item, int) else item for item in arguments]
    return ast.Call(function, values, [])


def as_load(target: Any) -> Any:
    """An assignment's target as an expression that reads it."""
    loaded = copy.deepcopy(target)
    loaded.ctx = ast.Load()
    return loaded


class Rewriter:
    """Rewrites a copy of a module. A subclass's `rewrite` sees each node beside its original."""

    def __init__(self, module: ModuleSource, left_alone: frozenset[ast.AST]) -> None:
        self.tree, self.originals = module.fresh_tree()
        self._left_alone = left_alone

    def rewrite(self, node: Any, original: Any) -> Any:
        raise NotImplementedError

    def visit(self, node: Any) -> Any:
        original = self.originals[node]
        if original in self._left_alone:
            return node
        return ast.copy_location(self.rewrite(node, original), node)

    def descend(self, node: Any) -> Any:
        replaced = {child: self.visit(child) for child in children(node)}
        for name, value in ast.iter_fields(node):
            if isinstance(value, list):
                setattr(node, name, [replaced.get(item, item) for item in value])
            elif isinstance(value, ast.AST):
                setattr(node, name, replaced.get(value, value))
        return node


def instrumented(
    source: PortSource, rewriter: Callable[[ModuleSource], Rewriter], hooks: object
) -> Callable[..., Any]:
    """The port, rewritten to call the methods of `hooks`."""
    rewriters = {module: rewriter(module) for module in source.modules}
    trees = {
        module: ast.fix_missing_locations(each.descend(each.tree))
        for module, each in rewriters.items()
    }
    try:
        return rebuild(source, trees, {HOOKS: hooks})
    except (Exception, SystemExit) as error:
        raise Untraceable(f"importing the port again raised {describe_exception(error)}") from error
