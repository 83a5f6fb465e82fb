"""Small questions about Python's syntax trees."""

import ast
from collections.abc import Iterator

from samebits.ports.source import ModuleSource
from samebits.repair.model.sites import Position

_TARGETS = (ast.Name, ast.Attribute, ast.Subscript, ast.Starred, ast.List, ast.Tuple)


def is_read(node: ast.AST) -> bool:
    """False for what is assigned or deleted."""
    return not isinstance(node, _TARGETS) or isinstance(node.ctx, ast.Load)


def name_of(node: ast.AST) -> str | None:
    return node.id if isinstance(node, ast.Name) else None


def bound_names(tree: ast.AST) -> Iterator[str]:
    """The parameters and the assigned variables, anywhere inside."""
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def number_of(node: ast.AST) -> float | None:
    """The value of a literal, with its minus sign."""
    match node:
        case ast.Constant(value=int() | float() as value) if type(value) is not bool:
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
            size = number_of(operand)
            return None if size is None else -size
    return None


def position_of(node: ast.expr | ast.stmt, module: ModuleSource) -> Position:
    start = module.span(node)[0]
    return Position(module.label, node.lineno, start - module.text.rfind("\n", 0, start))
