"""Which slots of a frame become variables, and which stay in memory.

A slot is a variable if no pointer can reach it. Slots that stay keep their addresses, so a trap
sees the same pointers as with the bytecode.
"""

from dataclasses import dataclass, field

from samebits.qvm.flow import Function
from samebits.qvm.lift.form.algebra import narrowed, simplified
from samebits.qvm.lift.form.expressions import (
    CELL_BYTES,
    Cell,
    Expr,
    Frame,
    Reach,
    Var,
    map_parts,
)
from samebits.qvm.lift.form.statements import Assign, Block, map_inputs, statements_of
from samebits.qvm.lift.variables.extents import Extent, find_extents
from samebits.qvm.lift.variables.folding import fold
from samebits.qvm.lift.variables.reaches import pointer_reaches
from samebits.qvm.lift.variables.webs import Web, find_webs
from samebits.qvm.opcodes import FIRST_ARGUMENT

_MOST_OBJECTS = 128
"""A frame with more stays in memory whole, since judging each against each is quadratic."""


@dataclass
class FrameUse:
    arguments: dict[int, Var] = field(default_factory=dict)
    """The variables that start as an argument, by its position."""
    objects: list[int] = field(default_factory=list)
    """Where each thing that stays in memory starts, in rising order."""


def find_variables(
    blocks: list[Block], function: Function, parameters: list[Var], *, whole_frame: bool
) -> FrameUse:
    """Replace the accesses of every slot that can be a variable."""
    frame_size = function.frame_size
    first_argument = frame_size + FIRST_ARGUMENT
    taken = _addresses_taken(blocks)
    lowest_local = min((offset for offset in taken if offset < frame_size), default=frame_size)
    lowest_argument = min((offset for offset in taken if offset >= frame_size), default=1 << 31)
    outgoing = max((call.argument_count for call in function.calls), default=0)
    # Outgoing arguments go first, since folding them brings each address to the call that takes
    # it. Folding more would blur the habits by which the other slots are judged.
    first_local = min(lowest_local, FIRST_ARGUMENT + 4 * outgoing) if taken else frame_size
    webs = find_webs(blocks, lambda _: True)
    irregular = _irregular_offsets(webs, first_argument)
    early = [
        web
        for web in webs
        if web.offset < first_local or first_argument <= web.offset < lowest_argument
    ]
    passed = {first_argument + 4 * index: each for index, each in enumerate(parameters)}
    preset = _promote(blocks, [web for web in early if web.offset not in irregular], passed)
    extents = []
    if 0 < len(taken) <= _MOST_OBJECTS:
        fold(blocks)
        reaches = _addresses_taken(blocks)
        webs = find_webs(blocks, lambda offset: first_local <= offset < frame_size)
        irregular |= _irregular_offsets(webs, first_argument)
        extents = find_extents(reaches, webs, frame_size)
        held = [range(lowest_local, frame_size)] if whole_frame else []
        scalars = [
            web
            for web in webs
            if not (web.offset in irregular or any(web.offset in span for span in held))
            and not any(extent.may_reach(web) for extent in extents)
        ]
        _promote(blocks, scalars, {})
    arguments = {(at - first_argument) // 4: preset[at] for at in preset if at >= first_argument}
    return FrameUse(arguments, _object_starts(blocks, extents))


def _addresses_taken(blocks: list[Block]) -> dict[int, Reach]:
    reaches = pointer_reaches(blocks)
    return {root.offset: reach for root, reach in reaches.items() if isinstance(root, Frame)}


def _irregular_offsets(webs: list[Web], first_argument: int) -> set[int]:
    """Slots that overlap, or whose loads are wider than their stores, as in a union."""
    irregular, ends = set(), dict[int, int]()
    for web in webs:
        ends[web.offset] = max(ends.get(web.offset, web.end), web.end)
        stored = [CELL_BYTES[each.cell] for each in web.accesses[: len(web.stores)]]
        if any(CELL_BYTES[load.cell] > min(stored, default=4) for _, load in web.loads):
            irregular.add(web.offset)
        if web.offset >= first_argument and (web.offset - first_argument) % 4:
            irregular.add(web.offset)
    for offset, end in ends.items():
        if inside := ends.keys() & range(offset + 1, end):
            irregular |= {offset, *inside}
    return irregular


def _object_starts(blocks: list[Block], extents: list[Extent]) -> list[int]:
    wholes = {each.start for each in extents if not each.is_part}
    members = {each.start for each in extents if each.is_part}
    slots = [range(web.offset, web.end) for web in find_webs(blocks, lambda _: True)]
    starts, end = set(wholes), -(1 << 31)
    for span in sorted([each.span for each in extents] + slots, key=lambda each: each.start):
        if span.start >= end and span.start not in members:
            starts.add(span.start)
        end = max(end, span.stop)
    return sorted(starts)


def _promote(blocks: list[Block], webs: list[Web], passed: dict[int, Var]) -> dict[int, Var]:
    """Return the variables that are read before any store, by offset."""
    preset: dict[int, Var] = {}
    reads: dict[int, Expr] = {}
    writes: dict[Assign, tuple[Var, Cell]] = {}
    for web in webs:
        variable = passed.get(web.offset, Var()) if web.from_entry else Var()
        variable.preset = web.from_entry
        cells = {load.cell for _, load in web.loads}
        # If every load agrees, the variable holds what they see. If not, each narrows for itself.
        held = cells.pop() if len(cells) == 1 and not web.from_entry else "i32"
        for _, load in web.loads:
            reads[id(load)] = variable if load.cell == held else narrowed(variable, load.cell)
        writes.update(dict.fromkeys(web.stores, (variable, held)))
        if web.from_entry:
            preset[web.offset] = variable

    def rewritten(expr: Expr) -> Expr:
        return reads.get(id(expr)) or simplified(map_parts(expr, rewritten))

    for statement in statements_of(blocks) if webs else ():
        map_inputs(statement, rewritten)
        if isinstance(statement, Assign) and statement in writes:
            statement.target, cell = writes[statement]
            statement.value = narrowed(statement.value, cell)
    return preset
