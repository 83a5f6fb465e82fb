"""A short cut for start-up loops such as `for (i = 0; i < 65536; i++) SIN[i] = Math.sin(i * K)`.

Translating each round of such a loop would take half a minute. If a round changes nothing but its
own elements, and reads nothing of the arrays that it fills, then all rounds are one expression of
the counter. So one round is translated, with an unknown counter, and that IR is worked out for all
of the counter's values at once. In any other case nothing is changed, and the loop runs as usual.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple

from samebits.ir import statements as ir
from samebits.ir.expressions import Const, Expr, Intrinsic, Operation, Var, map_parts
from samebits.ir.semantics import evaluator
from samebits.ir.types import F64, I32, Type
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.flow import KEPT, Path, PathEnded
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.managed.scalars import constant, from_word, known
from samebits.ports.languages.managed.translator import Translator
from samebits.ports.languages.managed.tree import Node
from samebits.ports.languages.managed.values import BIGINT, DOUBLE, INT, LENGTH, Instance, Scalar

_MOST_ROUNDS = 1 << 20
_FEWEST_ROUNDS = 300
"""A shorter loop is quick as it is."""
_COUNTERS = {I32: Var(I32, "counter"), F64: Var(F64, "counter")}
_LARGEST_EXPRESSION = 2000
"""Nodes, once every variable is written out."""


class Fill(NamedTuple):
    """A loop that has the form of one."""

    counter: tree.Name
    limit: Node
    includes_limit: bool
    declarations: list[Node]
    stores: list[tuple[Node, Node]]
    """Each array, and the value of its element."""


def _fill_in(loop: tree.Loop) -> Fill | None:
    match loop:
        case tree.Loop(
            condition=tree.BinaryOperation(
                symbol="<" | "<=" as symbol, left=tree.Name() as counter
            ) as test,
            step=[tree.Increment(target=tree.Name(name=stepped), symbol="+")],
            tests_first=True,
        ) if stepped == counter.name and _is_plain(test.right, stepped):
            body = loop.body.statements if isinstance(loop.body, tree.Compound) else [loop.body]
        case _:
            return None
    fill = Fill(counter, test.right, symbol == "<=", [], [])
    for statement in body:
        match statement:
            case tree.Declaration(
                target=tree.Name(name=name), keyword="" | "let" | "const" | "final"
            ) if name != stepped and not fill.stores:
                fill.declarations.append(statement)
            case tree.Assignment(
                target=tree.Index(owner=array, indices=[tree.Name(name=name)]), symbol=""
            ) if name == stepped and _is_plain(array, stepped):
                fill.stores.append((array, statement.value))
            case _:
                return None
    return fill if fill.stores else None


def _is_plain(node: Node, counter: str) -> bool:
    """Whether it is a literal or a variable, other than the counter."""
    if isinstance(node, tree.Member):
        return _is_plain(node.owner, counter)
    return isinstance(node, tree.Literal) or (isinstance(node, tree.Name) and node.name != counter)


def fill_at_once(translator: Translator, loop: tree.Loop) -> None:
    """If it can, do all of the loop's rounds, and leave the counter where the loop ends."""
    if not translator.flow.start_up or not (fill := _fill_in(loop)):
        return
    flow, counter = translator.flow, translator.scope.find(fill.counter.name)
    nodes = [fill.counter, fill.limit, *(array for array, _ in fill.stores)]
    start_up = flow.start_up
    with _on_trial(translator):
        first, limit, *arrays = map(translator.evaluate, nodes)
        if not (counter and isinstance(first, Scalar) and isinstance(limit, Scalar)):
            return
        start, end = known(first), known(limit)
        if first.kind not in (INT, DOUBLE) or start is None or end is None:
            return
        if not (0 <= start <= end - _FEWEST_ROUNDS <= _MOST_ROUNDS and start % 1 == end % 1 == 0):
            return
        rounds = range(int(start), int(end) + (1 if fill.includes_limit else 0))
        targets = [each.element_cells(rounds) for each in arrays]
        held = [cell for each in arrays for cell in each.held_cells()]
        is_own = all(c.start_up is start_up and not c.frozen for c in (counter, *held))
        if flow.path.written or not all(targets) or len(set(held)) < len(held) or not is_own:
            return
        # The arrays may be asked for their lengths, and for nothing else.
        lengths = {each.cells[LENGTH] for each in arrays if isinstance(each, Instance)}
        hidden = {cell: KEPT for cell in held if cell not in lengths}
        flow.resume(
            Path(
                block := flow.path.block,
                hidden | {counter: Scalar(first.kind, _COUNTERS[first.kind.type])},
            )
        )
        before, stored = dict(flow.path.written), []
        with translator.inside(translator.scope):
            translator.run_all(fill.declarations)
            for (array, value), known_array, cells in zip(
                fill.stores, arrays, targets, strict=True
            ):
                # The first element is stored as usual, which converts the value for its array.
                index = tree.Literal(None, first)
                translator.run(tree.Assignment(None, tree.Index(None, array, [index]), value))
                if translator.evaluate(array) is not known_array:
                    return
                stored.append(flow.read(cells[0]))
                flow.write(cells[0], KEPT)
        changed = {c for c, value in flow.path.written.items() if before.get(c) is not value}
        if flow.path.block is not block or any(cell.start_up for cell in changed):
            return
        columns = [
            (each.kind, words)
            for each in stored
            if isinstance(each, Scalar) and each.kind is not BIGINT
            if (words := _worked_out(block.statements, each.expr, rounds, translator.math))
        ]
        if len(columns) == len(stored):
            for cells, (kind, words) in zip(targets, columns, strict=True):
                for cell, word in zip(cells, words, strict=True):
                    cell.value = from_word(word, kind, flow.at)
            counter.value = constant(rounds.stop, first.kind)


@contextmanager
def _on_trial(translator: Translator) -> Iterator[None]:
    """The block is translated as if it were part of a call, and leaves no trace of that."""
    flow = translator.flow
    observe, kept, refusals = translator.observe, set(flow.kept), list(flow.refusals)
    outer, flow.on_trial_for, translator.observe = flow.on_trial_for, flow.start_up, None
    try:
        with flow.aside(None), suppress(PathEnded):
            yield
    finally:
        flow.on_trial_for = outer
        translator.observe, flow.kept, flow.refusals = observe, kept, refusals


def _worked_out(
    statements: Sequence[ir.Statement], result: Expr, rounds: range, math: RuntimeMath
) -> Sequence[int] | None:
    """The result's word in each round. None unless the statements only compute."""
    definitions = {each.target: each.value for each in statements if isinstance(each, ir.Assign)}
    if len(definitions) < len(statements):
        return None
    whole = _written_out(result, definitions, [_LARGEST_EXPRESSION])
    return None if whole is None else _words(whole, rounds, math)


def _written_out(expr: Expr, definitions: Mapping[Var, Expr], room: list[int]) -> Expr | None:
    room[0] -= 1
    if isinstance(expr, Var) and expr in definitions:
        return _written_out(definitions[expr], definitions, room)
    is_computed = isinstance(expr, Const | Operation | Intrinsic) or expr in _COUNTERS.values()
    if room[0] < 0 or not is_computed:
        return None
    parts = [_written_out(part, definitions, room) for part in expr.parts]
    found = iter(filter(None, parts))
    return None if None in parts else map_parts(expr, lambda _: next(found))


@lru_cache(maxsize=32)
def _words(expr: Expr, rounds: range, math: RuntimeMath) -> Sequence[int]:
    """It is remembered, since `explain` translates a port many times."""
    columns = [_words(part, rounds, math) for part in expr.parts]
    match expr:
        case Const():
            return [expr.word] * len(rounds)
        case Operation():
            evaluate = evaluator(expr.op, expr.operands[0].type, expr.type, expr.mode)
            return list(map(evaluate, *columns))
        case Intrinsic():
            return math.of_columns(expr.name, columns)
    return [_counter_word(each, expr.type) for each in rounds]


def _counter_word(value: int, kind: Type) -> int:
    return constant(value, DOUBLE if kind is F64 else INT).word or 0
