"""Rewriting nested statements. None is changed in place, since one may stand in several places."""

from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import replace

from samebits.decompile.expressions import Variable
from samebits.decompile.statements import (
    Body,
    CountedLoop,
    Declaration,
    If,
    Loop,
    Simple,
    Statement,
    Switch,
    descend,
    map_bodies,
    map_inputs,
    read_by,
)
from samebits.ir.expressions import Expr, map_parts


def map_each_body(body: Body, change: Callable[[Body], Body]) -> Body:
    """The innermost bodies first."""
    return change(tuple(map_bodies(s, lambda inner: map_each_body(inner, change)) for s in body))


def with_inputs(statement: Statement, change: Callable[[Expr], Expr]) -> Statement:
    """With each of the statement's own `inputs` changed."""
    if isinstance(statement, CountedLoop):
        return replace(statement, start=change(statement.start), stop=change(statement.stop))
    if isinstance(statement, If | Switch | Loop | Declaration) and statement.value:
        return replace(statement, value=change(statement.value))
    if isinstance(statement, Simple):
        map_inputs(statement := copy(statement), change)
    return statement


def map_each_node(body: Body, change: Callable[[Expr], Expr]) -> Body:
    """Every node that is read, each after its operands."""

    def rewritten(expr: Expr) -> Expr:
        return change(map_parts(expr, rewritten))

    return map_each_body(body, lambda own: tuple(with_inputs(each, rewritten) for each in own))


def count_reads(body: Body) -> Counter[Variable]:
    return Counter(variable for statement in descend(body) for variable in read_by(statement))
