"""From a translator and a signature to a whole model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from samebits.ir import statements as ir
from samebits.ir.expressions import Intrinsic, Load, Var, variables, walk
from samebits.ir.modules import Function, Module
from samebits.ir.programs import RowProgram
from samebits.ir.statements import Block, FaultKind, in_flow_order
from samebits.ports.languages.managed.flow import PathEnded, unmodelled
from samebits.ports.languages.managed.scalars import variable
from samebits.ports.languages.managed.signatures import (
    Input,
    Route,
    Slot,
    StatedSignature,
    Wishes,
    grown,
    members_of,
)
from samebits.ports.languages.managed.translator import Translator
from samebits.ports.languages.managed.values import KINDS, ManagedValue, Scalar
from samebits.ports.shapes import Number, Shape, leaves
from samebits.symbolic.terms import Unmodelled

_MOST_GROWTH = 300
"""Runs of the translator. In Java each finds one more element, and few arrays are longer."""


@contextmanager
def translating(translator: Translator) -> Iterator[None]:
    """If no path gets through the block, `Unmodelled` says what stopped them."""
    try:
        yield
    except RecursionError:
        raise unmodelled("code that is nested this deeply", translator.flow.at) from None
    except PathEnded:
        stops = translator.flow.refusals
        stop = next((each for each in stops if each.kind is FaultKind.UNTRANSLATED), None)
        stop = stop or (stops[0] if stops else None)
        error = Unmodelled(stop.reason if stop else "it never returns")
        error.place = str(stop.at) if stop and stop.at else None
        raise error from None


def program_of(translator: Translator, signature: StatedSignature, name: str) -> RowProgram:
    flow, kept = translator.flow, -1
    # A cell that a call changes is unknown to the next call, which may then change others.
    while kept < len(flow.kept):
        kept, translator.steps = len(flow.kept), 0
        entry = flow.begin_row()
        inputs, parameters = _inputs(signature.slots)
        with translating(translator):
            result, after = translator.call_entry(inputs)
            outputs = _flattened(translator, result, signature.result) if signature.result else []
            for slot, value in zip(signature.slots, after, strict=True):
                outputs += _flattened(translator, value, slot.shape) if slot.is_changed else []
            flow.emit(ir.Return(tuple(each.expr for each in outputs), at=flow.at))
    if flow.kept & flow.borrowed:
        raise unmodelled("start-up code that reads what a call changes")
    blocks = in_flow_order(entry)
    _drop_unused(blocks)
    nodes = [
        node
        for block in blocks
        for statement in block.statements
        for expr in ir.inputs(statement)
        for node in walk(expr)
    ]
    spaces = {node.space for node in nodes if isinstance(node, Load)}
    memory = {space: content for content, space in flow.tables.items() if space in spaces}
    called = {node.name for node in nodes if isinstance(node, Intrinsic)}
    function = Function(name, 0, parameters, tuple(each.kind.type for each in outputs), entry)
    models = {key: model for key, model in translator.math.models.items() if key in called}
    module = Module(tuple(memory), {0: function})
    return RowProgram(module, function, memory, models, translator.assumptions)


def settled(make: Callable[[], Translator], slots: Sequence[Slot]) -> list[Slot]:
    """The slots with the shapes that the code wishes for, and with which of them it changes."""
    slots = list(slots)
    may_change = [not isinstance(slot.shape, Number) for slot in slots]
    with suppress(Unmodelled):
        translator = make()
        for _ in range(_MOST_GROWTH):
            before, may_change = list(slots), _try_out(translator, slots)
            for (position, *route), key in translator.wishes.made:
                if not (slot := slots[int(position)]).is_settled:
                    slots[int(position)] = replace(slot, shape=grown(slot.shape, (*route,), key))
            if slots == before:
                break
    return [
        replace(slot, is_changed=slot.is_changed or changes)
        for slot, changes in zip(slots, may_change, strict=True)
    ]


def _try_out(translator: Translator, slots: Sequence[Slot]) -> list[bool]:
    """Which slots the code may change. Where it cannot be followed, that is any with parts."""
    flow = translator.flow
    flow.begin_row()
    translator.wishes, translator.steps = Wishes(), 0
    try:
        with translating(translator):
            translator.call_entry(_inputs(slots)[0])
    except Unmodelled:
        is_followed = False
    else:
        is_followed = all(each.kind is not FaultKind.UNTRANSLATED for each in flow.refusals)
    if not is_followed:
        return [not isinstance(slot.shape, Number) for slot in slots]
    changed = {
        route[0]
        for value, route in translator.wishes.routes.items()
        if any(cell.is_written for cell in value.held_cells())
    }
    return [position in changed for position in range(len(slots))]


def _inputs(slots: Sequence[Slot]) -> tuple[list[Input], tuple[Var, ...]]:
    numbers: dict[Route, Scalar] = {
        (position, *leaf.path): variable(KINDS[leaf.number.type], leaf.column)
        for position, slot in enumerate(slots)
        if slot.is_given
        for leaf in leaves(slot.name, slot.shape)
    }
    inputs = [Input((position,), slot.shape, numbers) for position, slot in enumerate(slots)]
    return inputs, tuple(each.expr for each in numbers.values() if isinstance(each.expr, Var))


def _flattened(translator: Translator, value: ManagedValue, shape: Shape) -> list[Scalar]:
    flow = translator.flow
    if isinstance(shape, Number):
        number = flow.each(value, partial(translator.output, kind=KINDS[shape.type]))
        return [translator.scalar(number)]
    members = {str(key): inner for key, inner in members_of(shape).items()}

    def part(name: str, whole: ManagedValue) -> ManagedValue:
        parts = translator.parts(whole, shape)
        if parts.keys() != members.keys():
            flow.refuse("a result of another shape")
        return parts[name]

    return [
        number
        for name, inner in members.items()
        for number in _flattened(translator, flow.each(value, partial(part, name)), inner)
    ]


def _drop_unused(blocks: Sequence[Block]) -> None:
    """Remove the assignments that nothing depends on, such as most of those at a join."""
    definitions: dict[Var, list[ir.Statement]] = {}
    pending: list[ir.Statement] = []
    for block in blocks:
        for statement in block.statements:
            if isinstance(statement, ir.Assign):
                definitions.setdefault(statement.target, []).append(statement)
            else:
                pending.append(statement)
    while pending:
        for expr in ir.inputs(pending.pop()):
            for used in variables(expr):
                pending += definitions.pop(used, ())
    for block in blocks:
        block.statements = [
            each
            for each in block.statements
            if not (isinstance(each, ir.Assign) and each.target in definitions)
        ]
