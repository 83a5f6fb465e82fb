"""Which slots of a frame become variables, and which stay in memory.

A slot is a variable if no pointer can reach it. Slots that stay keep their addresses, so the host
sees the same pointers as with the original.
"""

from collections.abc import Collection, Mapping

from samebits.decompile.algebra import narrowed, offset_from, simplified
from samebits.decompile.expressions import (
    Access,
    FrameAddress,
    Reach,
    Routine,
    Variable,
    declared_variable,
)
from samebits.decompile.layouts import CELLS, VEC3, ArrayOf, Member, Pointer, Scalar, Struct
from samebits.decompile.platform import CodePlatform, FrameLayout, FrameObject
from samebits.decompile.statements import (
    Assignment,
    FlowBlock,
    Simple,
    map_inputs,
    nodes_read,
    statements_of,
)
from samebits.decompile.variables.pointer_calls import link_pointer_calls
from samebits.decompile.variables.reaches import pointer_reaches
from samebits.decompile.variables.temporaries import fold
from samebits.decompile.webs import Web, find_webs
from samebits.ir.expressions import Expr, map_parts

_MOST_OBJECTS = 128
"""A frame with more stays in memory whole, since judging each against each is quadratic."""


class FrameSlots:
    """Call its three methods in order."""

    def __init__(self, frame: FrameLayout, routine: Routine) -> None:
        self._frame, self._routine = frame, routine
        self._word = frame.pointer.type
        self._arguments: dict[int, Variable] = {}
        """The variables that start as an argument, by its offset."""
        self._starts: list[int] = []
        """Where each thing that stays in memory starts."""

    def promote(self, blocks: list[FlowBlock], platform: CodePlatform) -> None:
        """Replace the accesses of every slot that can be a variable."""
        frame = self._frame
        # An array or structure that a person declared stays whole, though nothing points to it.
        whole = {at for at, each in frame.locals.items() if isinstance(each.type, ArrayOf | Struct)}
        taken = {*_addresses_taken(blocks), *whole}
        # Outgoing arguments go first, since folding them brings each address to the call that takes
        # it. Folding more would blur the habits by which the other slots are judged.
        first_local = min(frame.size, frame.outgoing_end, *taken) if taken else frame.size
        webs = find_webs(blocks, lambda _: True)
        irregular = _irregular_offsets(webs)
        lowest_taken = min((at for at in taken if at >= frame.size), default=self._word.sign_bit)
        first = lowest_taken if frame.first_argument is None else frame.first_argument
        arguments = range(first, lowest_taken, self._word.size)
        passed = dict(zip(arguments, self._routine.parameters, strict=False))
        link_pointer_calls(blocks, webs, passed, platform)
        early = [web for web in webs if web.offset < first_local or web.offset in arguments]
        scalars = [web for web in early if web.offset not in irregular]
        preset = _promote(blocks, scalars, passed, frame.locals)
        self._arguments = {at: preset[at] for at in sorted(preset) if at in arguments}
        objects = []
        if 0 < len(taken) <= _MOST_OBJECTS:
            fold(blocks)
            webs = find_webs(blocks, lambda offset: first_local <= offset < frame.size)
            irregular |= _irregular_offsets(webs)
            reaches = _addresses_taken(blocks)
            objects = self._declared_objects({*reaches, *whole}, webs)
            inferred = {
                at: r for at, r in reaches.items() if not any(at in o.span for o in objects)
            }
            objects += platform.frame_objects(inferred, webs, frame)
            held = {web for each in objects for web in each.webs}
            scalars = [web for web in webs if web.offset not in irregular and web not in held]
            _promote(blocks, scalars, {}, frame.locals)
        self._starts = _object_starts(blocks, objects)

    def _declared_objects(self, taken: Collection[int], webs: list[Web]) -> list[FrameObject]:
        """A pointer into a declared local reaches all of it, and nothing else."""
        objects = []
        for at, local in self._frame.locals.items():
            span = range(at, at + local.type.size)
            if any(offset in span for offset in taken):
                inside = [web for web in webs if web.offset < span.stop and web.end > span.start]
                if local.type == VEC3:
                    inside = [web for web in inside if not _is_lodger(web, span)]
                objects.append(FrameObject(span, inside))
        return objects

    def bind_arguments(self, blocks: list[FlowBlock]) -> None:
        """If an argument is used in memory, all come there, and the function has no parameters."""
        frame, routine, first = self._frame, self._routine, self._frame.first_argument
        if first is None:
            return
        nodes = (node for statement in statements_of(blocks) for node in nodes_read(statement))
        if all(each in routine.parameters for each in self._arguments.values()) and not any(
            isinstance(node, FrameAddress) and node.offset >= frame.size for node in nodes
        ):
            return
        loads = []
        for offset, variable in self._arguments.items():
            variable.preset = False
            variable.name = variable.name or f"arg{(offset - first) // self._word.size}"
            slot = Access(FrameAddress(offset, self._word), CELLS[self._word.label])
            loads.append(Assignment(variable, slot))
        blocks[0].statements[:0] = loads
        routine.parameters, routine.push = [], frame.push
        self._starts = [*(start for start in self._starts if start < frame.size), first]

    def name_objects(self, blocks: list[FlowBlock]) -> list[Assignment]:
        """Give each thing in the frame a variable for its address. The result assigns those."""
        objects: dict[int, Variable] = {}

        def rewritten(expr: Expr) -> Expr:
            if not isinstance(expr, FrameAddress):
                return map_parts(expr, rewritten)
            start = max((each for each in self._starts if each <= expr.offset), default=expr.offset)
            if start not in objects:
                variable = Variable(self._word, "passed" if start > self._frame.size else "")
                if local := self._frame.locals.get(start):
                    variable = declared_variable(local.name, Pointer(local.type), self._word)
                objects[start], variable.in_frame = variable, True
            return offset_from(objects[start], expr.offset - start)

        for statement in statements_of(blocks):
            map_inputs(statement, rewritten)
        pointer = self._frame.pointer
        return [Assignment(objects[at], offset_from(pointer, at)) for at in sorted(objects)]


def _addresses_taken(blocks: list[FlowBlock]) -> dict[int, Reach]:
    reaches = pointer_reaches(blocks)
    return {root.offset: reach for root, reach in reaches.items() if isinstance(root, FrameAddress)}


def _is_lodger(web: Web, vector: range) -> bool:
    """Blocks that are not nested share their slots, so an integer may lie where a vector does."""
    is_exposed = web.from_entry or any(offset in vector for offset in web.exposed_to)
    return bool(web.loads) and not (is_exposed or web.is_float)


def _irregular_offsets(webs: list[Web]) -> set[int]:
    """Slots that overlap, or whose loads and stores differ in width, as in a union."""
    irregular, ends = set(), dict[int, int]()
    for web in webs:
        ends[web.offset] = max(ends.get(web.offset, web.end), web.end)
        stored = [each.cell.size for each in web.accesses[: len(web.stores)]]
        is_overread = stored and any(load.cell.size > min(stored) for _, load in web.loads)
        if is_overread or len({each.type for each in web.accesses}) > 1:
            irregular.add(web.offset)
    for offset, end in ends.items():
        if inside := ends.keys() & range(offset + 1, end):
            irregular |= {offset, *inside}
    return irregular


def _object_starts(blocks: list[FlowBlock], objects: list[FrameObject]) -> list[int]:
    starts = {each.span.start for each in objects if not each.is_part}
    members = {each.span.start for each in objects if each.is_part}
    slots = [range(web.offset, web.end) for web in find_webs(blocks, lambda _: True)]
    end = None
    for span in sorted([each.span for each in objects] + slots, key=lambda each: each.start):
        if (end is None or span.start >= end) and span.start not in members:
            starts.add(span.start)
        end = span.stop if end is None else max(end, span.stop)
    return sorted(starts)


def _promote(
    blocks: list[FlowBlock],
    webs: list[Web],
    passed: dict[int, Variable],
    locals_: Mapping[int, Member],
) -> dict[int, Variable]:
    """Return the variables that are read before any store, by offset."""
    preset: dict[int, Variable] = {}
    reads: dict[int, Expr] = {}
    writes: dict[Simple, tuple[Variable, Scalar]] = {}
    for web in webs:
        kind = web.accesses[0].type
        variable, local = Variable(kind), locals_.get(web.offset)
        if web.from_entry and web.offset in passed:
            variable = passed[web.offset]
        elif local and isinstance(local.type, Scalar | Pointer):
            variable = declared_variable(local.name, local.type, kind)
        variable.preset = web.from_entry
        cells = {load.cell for _, load in web.loads}
        # If every load agrees, the variable holds what they see. If not, each narrows for itself.
        held = cells.pop() if len(cells) == 1 and not web.from_entry else CELLS[kind.label]
        for _, load in web.loads:
            reads[id(load)] = variable if load.cell == held else narrowed(variable, load.cell)
        writes.update(dict.fromkeys(web.stores, (variable, held)))
        if web.from_entry:
            preset[web.offset] = variable

    def rewritten(expr: Expr) -> Expr:
        return reads.get(id(expr)) or simplified(map_parts(expr, rewritten))

    for statement in statements_of(blocks) if webs else ():
        map_inputs(statement, rewritten)
        if isinstance(statement, Assignment) and statement in writes:
            statement.target, cell = writes[statement]
            statement.value = narrowed(statement.value, cell)
    return preset
