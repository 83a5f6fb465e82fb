"""Webs: the stores and loads of one frame slot, or one register, that can see each other.

A compiler reuses a slot for unrelated values, so a variable is a web and not a slot. Webs come from
reaching definitions: each store starts as a web of its own, as does the slot's value on entry, and
each load joins all the webs that may reach it. A set of stores is an int with a bit for each.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from samebits.decompile.algebra import substituted
from samebits.decompile.expressions import READS_FLOATS, Access, FrameAddress, Variable
from samebits.decompile.statements import (
    Assignment,
    FlowBlock,
    Simple,
    assigned,
    inputs,
    map_inputs,
    nodes_read,
    read_by,
    statements_of,
)
from samebits.ir.expressions import Expr, Operation


@dataclass(eq=False)
class Web:
    offset: int
    from_entry: bool = False
    """A load may see what the slot held when the function began."""
    stores: list[Assignment] = field(default_factory=list)
    loads: list[tuple[Simple, Access]] = field(default_factory=list)
    readers: list[Simple] = field(default_factory=list)
    """In place of `loads`, for a register."""
    exposed_to: set[int] = field(default_factory=set)
    """The frame addresses that may be followed while the slot still holds one of these stores."""

    @property
    def accesses(self) -> list[Access]:
        targets = [store.target for store in self.stores if isinstance(store.target, Access)]
        return targets + [load for _, load in self.loads]

    @property
    def end(self) -> int:
        return self.offset + max(each.cell.size for each in self.accesses)

    @property
    def operations(self) -> list[Operation]:
        """Those that take the slot as an operand."""
        return [
            node
            for statement, load in self.loads
            for node in nodes_read(statement)
            if isinstance(node, Operation) and load in node.operands
        ]

    @property
    def is_float(self) -> bool:
        is_stored = any(store.value.type.is_float for store in self.stores)
        return is_stored or any(each.op in READS_FLOATS for each in self.operations)


_Event = tuple[int, Simple, Access | Variable | FrameAddress | None]
"""A slot's offset or a register's number, and a load, an address that is taken or a store: None."""


def find_webs(blocks: list[FlowBlock], wanted: Callable[[int], bool]) -> list[Web]:
    """Of the frame slots at the wanted offsets."""
    return _joined({block: list(_events(block, wanted)) for block in blocks})


def split_variables(blocks: list[FlowBlock], registers: list[Variable]) -> None:
    """Give each web of these variables a variable of its own."""
    numbers = {variable: number for number, variable in enumerate(registers)}
    events: dict[FlowBlock, list[_Event]] = {block: [] for block in blocks}
    for block, found in events.items():
        for statement in block.statements:
            found += [(numbers[v], statement, v) for v in read_by(statement) if v in numbers]
            if (target := assigned(statement)) in numbers:
                found.append((numbers[target], statement, None))
    renamed: dict[Simple, dict[Variable, Expr]] = defaultdict(dict)
    for web in _joined(events):
        register = registers[web.offset]
        variable = Variable(register.type, preset=web.from_entry)
        for store in web.stores:
            store.target = variable
        for reader in web.readers:
            renamed[reader][register] = variable
    for statement, values in renamed.items():
        map_inputs(statement, partial(substituted, values=values))


def _joined(events: dict[FlowBlock, list[_Event]]) -> list[Web]:
    blocks = list(events)
    slots = {
        at
        for found in events.values()
        for at, _, node in found
        if not isinstance(node, FrameAddress)
    }
    offsets, kept = sorted(slots), _kept_addresses(blocks)
    webs = [Web(offset, from_entry=True) for offset in offsets]
    of_slot = {offset: 1 << index for index, offset in enumerate(offsets)}
    at_start: dict[FlowBlock, int] = defaultdict(int, {blocks[0]: sum(of_slot.values())})
    bit_of: dict[Simple, int] = {}
    last_stores: dict[FlowBlock, dict[int, int]] = defaultdict(dict)
    for block, found in events.items():
        for offset, statement, load in found:
            if load is None and isinstance(statement, Assignment):
                last_stores[block][offset] = bit_of[statement] = 1 << len(webs)
                of_slot[offset] |= bit_of[statement]
                webs.append(Web(offset, stores=[statement]))
    _propagate(blocks, at_start, last_stores, of_slot)

    merged, exposed = _Merger(webs), defaultdict[int, int](int)
    for block, found in events.items():
        reaching = at_start[block]
        for offset, statement, node in found:
            if node is None:
                reaching = reaching & ~of_slot[offset] | bit_of[statement]
            elif isinstance(node, FrameAddress):
                exposed[offset] |= reaching
            elif isinstance(node, Variable):
                merged.join(reaching & of_slot[offset]).readers.append(statement)
            else:
                merged.join(reaching & of_slot[offset]).loads.append((statement, node))
    distinct = [
        web for web in dict.fromkeys(merged.owners) if web.loads or web.readers or web.stores
    ]
    # A narrow store leaves most of the word that was there, so it does not end that word's life.
    narrow = {web.offset for web in distinct if any(each.cell.is_narrow for each in web.accesses)}
    for web in distinct:
        web.exposed_to = {
            address
            for address, stores in exposed.items()
            if stores & merged.bits[web] or web.offset in narrow or address in kept
        }
    return distinct


def _events(block: FlowBlock, wanted: Callable[[int], bool]) -> Iterator[_Event]:
    """In order of execution."""
    for statement in block.statements:
        stored: int | None
        match statement:
            case Assignment(Access(FrameAddress(offset)), value):
                stored, pending = offset, [value]
            case _:
                stored, pending = None, list(inputs(statement))
        while pending:
            match node := pending.pop():
                case Access(FrameAddress(offset)):
                    if wanted(offset):
                        yield offset, statement, node
                case FrameAddress(offset):
                    yield offset, statement, node
                case _:
                    pending += node.parts
        if stored is not None and wanted(stored):
            yield stored, statement, None


def _kept_addresses(blocks: list[FlowBlock]) -> set[int]:
    """Those that go into a variable or into memory, and so may be followed at any time."""
    kept, pending = set(), [s.value for s in statements_of(blocks) if isinstance(s, Assignment)]
    while pending:
        if isinstance(node := pending.pop(), FrameAddress):
            kept.add(node.offset)
        elif isinstance(node, Operation):
            pending += node.operands
    return kept


def _propagate(
    blocks: list[FlowBlock],
    at_start: dict[FlowBlock, int],
    last_stores: dict[FlowBlock, dict[int, int]],
    of_slot: dict[int, int],
) -> None:
    kept = {block: ~sum(of_slot[offset] for offset in last_stores[block]) for block in blocks}
    made = {block: sum(last_stores[block].values()) for block in blocks}
    changed = True
    while changed:
        changed = False
        for block in blocks:
            at_end = at_start[block] & kept[block] | made[block]
            for successor in block.successors:
                if at_end & ~at_start[successor]:
                    at_start[successor] |= at_end
                    changed = True


class _Merger:
    """Which web each store's bit belongs to by now."""

    def __init__(self, webs: list[Web]) -> None:
        self.owners = webs
        self.bits = {web: 1 << index for index, web in enumerate(webs)}

    def join(self, stores: int) -> Web:
        web = self.owners[stores.bit_length() - 1]
        while rest := stores & ~self.bits[web]:
            other = self.owners[rest.bit_length() - 1]
            web.from_entry |= other.from_entry
            web.stores += other.stores
            web.loads += other.loads
            web.readers += other.readers
            moved = self.bits[other]
            self.bits[web] |= moved
            while moved:
                self.owners[index := moved.bit_length() - 1] = web
                moved ^= 1 << index
        return web
