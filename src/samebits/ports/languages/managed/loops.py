"""A loop whose number of rounds the inputs decide, as a loop in the IR.

One translation of the body must hold for every round, so each cell that a round changes has to be
a variable at the loop's head. Which cells those are is found by trying: translate a round, and see
whether the head's values cover those at its end. If not, widen the head's values, throw the attempt
away, and try again. Each try gives up some knowledge, of which there is little, so this ends.

A cell may also hold a new object in each round, as with `v = v.add(w)`. The head then gets a copy
of the object, whose fields are variables. A copy and its original would drift apart if either were
changed, so both are frozen.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from samebits.ir.expressions import Var
from samebits.ir.statements import Assign
from samebits.ports.languages.managed.flow import Arrival, Flow, Path, PathEnded
from samebits.ports.languages.managed.scalars import convert, hull, is_within, variable, whole_of
from samebits.ports.languages.managed.values import (
    BIGINT,
    INT,
    LONG,
    UINT,
    ULONG,
    Cell,
    Choice,
    Instance,
    ManagedValue,
    Opaque,
    Scalar,
    is_same,
)

_VARYING = Opaque("a value whose type or shape changes as a loop goes round", is_trap=True)
_FROZEN = "a change to an object that a loop hands from one round to the next"
_DEEPEST_COPY = 4
"""Enough for a matrix in a struct, and it stops at an object that refers to itself."""
_WHOLE_RANGES = ((INT, INT.limits), (UINT, UINT.limits), (LONG, (-(1 << 33), 1 << 33)))
"""What is still known about an integer. The last has room for a sum of two 32-bit words."""
_BIGINT_RANGES = (UINT.limits, (0, LONG.limits[1]), ULONG.limits, LONG.limits)

_Moves = list[tuple[Scalar, Scalar]]


def close_loop(flow: Flow, one_round: Callable[[], None], exits: Sequence[list[Arrival]]) -> None:
    """Translate all further rounds. Every path out of them arrives in one of `exits`."""
    before, sizes = flow.path, [len(each) for each in exits]
    at_head: dict[Cell, ManagedValue] = {}
    while True:
        head = flow.new_block()
        flow.resume(Path(head, before.written | at_head))
        first_epoch, start = flow.epoch, flow.path.written
        try:
            one_round()
        except PathEnded:
            break
        moves: _Moves = []
        widened = {}
        for cell, value in list(flow.path.written.items()):
            general = start.get(cell, cell.value)
            if cell.is_dead or cell.epoch >= first_epoch or is_same(general, value):
                continue
            if cell not in at_head or not _covers(flow, general, value, moves):
                widened[cell] = _widened(flow, general, value, 0)
        if not widened:
            _go_to_head(flow, moves, Path(head, {}))
            break
        at_head |= widened
        for arrivals, size in zip(exits, sizes, strict=True):
            del arrivals[size:]
    flow.resume(before)
    moves = []
    for cell, general in at_head.items():
        if not _covers(flow, general, flow.peek(cell), moves):
            flow.refuse(_VARYING.what)
    _go_to_head(flow, moves, Path(head, {}))


def _go_to_head(flow: Flow, moves: _Moves, head: Path) -> None:
    # One variable's new value may be another's old one, so all are read before any is written.
    held = [Var(value.kind.type) for _, value in moves]
    for copy, (_, value) in zip(held, moves, strict=True):
        flow.emit(Assign(copy, value.expr, flow.at))
    for copy, (target, _) in zip(held, moves, strict=True):
        assert isinstance(target.expr, Var)
        flow.emit(Assign(target.expr, copy, flow.at))
    flow.path.block.successors = [head.block]


def _widened(flow: Flow, a: ManagedValue, b: ManagedValue, depth: int) -> ManagedValue:
    """A value of the head's own that covers both."""
    if isinstance(a, Scalar) and isinstance(b, Scalar) and a.kind is b.kind:
        result = variable(a.kind)
        if a.kind is BIGINT:
            result.bounds = next((r for r in _BIGINT_RANGES if is_within(hull([a, b]), r)), None)
        first, second = whole_of(a), whole_of(b)
        for kind, bounds in _WHOLE_RANGES if first and second else ():
            assert first and second
            may_be_minus_zero = LONG in (first.kind, second.kind)
            if is_within(hull([first, second]), bounds) and (kind is LONG or not may_be_minus_zero):
                result.whole = replace(variable(kind), bounds=bounds)
                break
        return result
    pattern = a.options[0] if isinstance(a, Choice) else a
    if not isinstance(pattern, Instance) or depth >= _DEEPEST_COPY:
        return _VARYING
    olds, news = _fields(flow, pattern, a), _fields(flow, pattern, b)
    if olds is None or news is None:
        return _VARYING
    copy = flow.instance(pattern.family)
    copy.is_array, copy.is_copy, copy.birth.frozen = pattern.is_array, True, _FROZEN
    for key, old in olds.items():
        # Only what is the same in every round, which no variable of the loop is, may be kept.
        is_fixed = is_same(old, news[key]) and not _varies(old)
        value = old if is_fixed else _widened(flow, old, news[key], depth + 1)
        copy.cells[key] = replace(pattern.cells[key], value=value, frozen=_FROZEN, start_up=None)
    return copy


def _varies(value: ManagedValue) -> bool:
    if isinstance(value, Instance):
        return value.is_copy
    return isinstance(value, Choice) or (isinstance(value, Scalar) and value.word is None)


def _covers(flow: Flow, general: ManagedValue, value: ManagedValue, moves: _Moves) -> bool:
    """Whether the head's value can stand for this one. If so, `moves` gets what makes it do so."""
    if general is _VARYING or is_same(general, value):
        return True
    if isinstance(general, Scalar):
        if general.word is not None or not isinstance(value, Scalar):
            return False
        if value.kind is not general.kind:
            return False
        moves.append((general, value))
        if general.whole is None:
            return general.bounds is None or is_within(value.bounds, general.bounds)
        whole = whole_of(value)
        if whole is None or (whole.kind is LONG and general.whole.kind is not LONG):
            return False
        moves.append((general.whole, convert(whole, general.whole.kind, None)))
        return general.whole.bounds is not None and is_within(whole.bounds, general.whole.bounds)
    if not isinstance(general, Instance) or not general.is_copy:
        return False
    fields = _fields(flow, general, value)
    return fields is not None and all(
        _covers(flow, general.cells[key].value, each, moves) for key, each in fields.items()
    )


def _fields(
    flow: Flow, pattern: Instance, value: ManagedValue
) -> dict[str | int, ManagedValue] | None:
    """What an object of the pattern's class and shape holds. It is frozen from now on."""
    options = value.options if isinstance(value, Choice) else (value,)
    objects = [
        each
        for each in options
        if isinstance(each, Instance)
        and type(each) is Instance
        and (each.family, each.cells.keys()) == (pattern.family, pattern.cells.keys())
    ]
    if len(objects) < len(options):
        return None
    for each in objects:
        for cell in (each.birth, *each.cells.values()):
            cell.frozen = cell.frozen or _FROZEN
    held = {key: [flow.peek(each.cells[key]) for each in objects] for key in pattern.cells}
    if isinstance(value, Choice):
        return {key: flow.pick(value.selector, values) for key, values in held.items()}
    return {key: values[0] for key, values in held.items()}
