"""What follows from knowing, at each statement, which variables may still be read.

A store to a variable that is not live is dropped. Two variables of one name, which were one slot
of the original, become one again if one is computed from the other and they are never both live.
The walk goes backwards. All that a loop reads counts as live throughout it, which is safe.
"""

from dataclasses import replace

from samebits.decompile.expressions import Invocation, Variable, variables_in
from samebits.decompile.objects.bodies import count_reads, map_each_body, map_each_node
from samebits.decompile.objects.nodes import ObjectVariable, is_reference, place_of, root_of
from samebits.decompile.statements import (
    Assignment,
    Body,
    Break,
    Continue,
    CountedLoop,
    Evaluation,
    If,
    Loop,
    Statement,
    Switch,
    descend,
    map_bodies,
    read_by,
)
from samebits.ir.expressions import Expr, walk
from samebits.ir.statements import Abort, Return

_Live = frozenset[Variable]


class _Walk:
    def __init__(self) -> None:
        self.clashes: set[frozenset[Expr]] = set()
        """Pairs of which one is assigned while the other is live."""

    def body(self, body: Body, live: _Live, in_loop: _Live) -> tuple[Body, _Live]:
        """Without its dead stores, and what is live before it. A jump leads to `in_loop`."""
        kept: Body = ()
        for statement in reversed(body):
            own, live = self._statement(statement, live, in_loop)
            kept = own + kept
        return kept, live

    def _statement(self, statement: Statement, live: _Live, in_loop: _Live) -> tuple[Body, _Live]:
        match statement:
            case Assignment(target, value):
                root = root_of(place_of(target))
                is_dead = root not in live and not is_reference(root)
                if is_dead and (calls := calls_in(value)) is not None:
                    return calls, live.union(*map(read_by, calls))
                self.clashes.update(frozenset((root, each)) for each in live)
                live -= {target}
            case Return() | Abort():
                live = frozenset()
            case Break() | Continue():
                live = in_loop
            case If() | Switch() | Loop() | CountedLoop():
                if isinstance(statement, Loop | CountedLoop):
                    live = in_loop = live.union(count_reads((statement,)))
                starts = [live] if isinstance(statement, Loop | CountedLoop) else []

                def inside(body: Body) -> Body:
                    kept, start = self.body(body, live, in_loop)
                    starts.append(start)
                    return kept

                statement = map_bodies(statement, inside)
                live = _Live().union(*starts)
        return (statement,), live.union(read_by(statement))


def calls_in(value: Expr) -> Body | None:
    """What is left of evaluating it, or None if that cannot be said."""
    if isinstance(value, Invocation):
        return (Evaluation(value),)
    return None if any(isinstance(node, Invocation) for node in walk(value)) else ()


def without_dead_stores(body: Body) -> Body:
    return _Walk().body(body, frozenset(), frozenset())[0]


def with_slots_rejoined(body: Body, parameters: list[Variable]) -> Body:
    (walker := _Walk()).body(body, frozenset(), frozenset())
    counters = {each.counter for each in descend(body) if isinstance(each, CountedLoop)}
    for statement in descend(body):
        match statement:
            case Assignment(Variable() as new, value) if new.name and new not in parameters:
                for old in variables_in(value):
                    is_alike = old is not new and (old.name, old.type) == (new.name, new.type)
                    is_odd = new.preset or old in counters or isinstance(old, ObjectVariable)
                    if is_alike and not is_odd and frozenset((old, new)) not in walker.clashes:
                        return with_slots_rejoined(_renamed(body, new, old), parameters)
    return body


def _renamed(body: Body, lost: Variable, kept: Variable) -> Body:
    def statement(each: Statement) -> Statement:
        is_store = isinstance(each, Assignment) and each.target is lost
        return replace(each, target=kept) if isinstance(each, Assignment) and is_store else each

    body = map_each_node(body, lambda node: kept if node is lost else node)
    return map_each_body(body, lambda own: tuple(map(statement, own)))
