"""Webs: the stores and loads of one frame slot that can see each other.

The compiler reuses a slot for unrelated values, so a variable is a web and not a slot.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from samebits.qvm.lift.form.expressions import CELL_BYTES, Frame, Load, Operation, parts
from samebits.qvm.lift.form.statements import Assign, Block, Simple, inputs, statements_of


@dataclass(eq=False)
class Web:
    offset: int
    from_entry: bool = False
    """A load may see what the slot held when the function began."""
    stores: list[Assign] = field(default_factory=list)
    loads: list[tuple[Simple, Load]] = field(default_factory=list)
    exposed_to: set[int] = field(default_factory=set)
    """The frame addresses that may be followed while the slot still holds one of these stores."""

    @property
    def accesses(self) -> list[Load]:
        targets = [store.target for store in self.stores if isinstance(store.target, Load)]
        return targets + [load for _, load in self.loads]

    @property
    def end(self) -> int:
        return self.offset + max(CELL_BYTES[each.cell] for each in self.accesses)


def find_webs(blocks: list[Block], wanted: Callable[[int], bool]) -> list[Web]:
    """By reaching definitions. A set of stores is an int, with a bit for each."""
    events = {block: list(_events(block, wanted)) for block in blocks}
    slots = {
        at for found in events.values() for at, _, node in found if not isinstance(node, Frame)
    }
    offsets, kept = sorted(slots), _kept_addresses(blocks)
    webs = [Web(offset, from_entry=True) for offset in offsets]
    of_slot = {offset: 1 << index for index, offset in enumerate(offsets)}
    at_start: dict[Block, int] = defaultdict(int, {blocks[0]: sum(of_slot.values())})
    bit_of: dict[Simple, int] = {}
    last_stores: dict[Block, dict[int, int]] = defaultdict(dict)
    for block, found in events.items():
        for offset, statement, load in found:
            if load is None and isinstance(statement, Assign):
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
            elif isinstance(node, Frame):
                exposed[offset] |= reaching
            else:
                merged.join(reaching & of_slot[offset]).loads.append((statement, node))
    distinct = [web for web in dict.fromkeys(merged.owners) if web.loads or web.stores]
    # A narrow store leaves most of the word that was there, so it does not end that word's life.
    narrow = {web.offset for web in distinct if any(each.cell != "i32" for each in web.accesses)}
    for web in distinct:
        web.exposed_to = {
            address
            for address, stores in exposed.items()
            if stores & merged.bits[web] or web.offset in narrow or address in kept
        }
    return distinct


def _events(
    block: Block, wanted: Callable[[int], bool]
) -> Iterator[tuple[int, Simple, Load | Frame | None]]:
    """In order of execution: loads, addresses that are taken, and stores, which have None."""
    for statement in block.statements:
        stored: int | None
        match statement:
            case Assign(Load(Frame(offset)), value):
                stored, pending = offset, [value]
            case _:
                stored, pending = None, list(inputs(statement))
        while pending:
            match node := pending.pop():
                case Load(Frame(offset)):
                    if wanted(offset):
                        yield offset, statement, node
                case Frame(offset):
                    yield offset, statement, node
                case _:
                    pending += parts(node)
        if stored is not None and wanted(stored):
            yield stored, statement, None


def _kept_addresses(blocks: list[Block]) -> set[int]:
    """Those that go into a variable or into memory, and so may be followed at any time."""
    kept, pending = set(), [s.value for s in statements_of(blocks) if isinstance(s, Assign)]
    while pending:
        if isinstance(node := pending.pop(), Frame):
            kept.add(node.offset)
        elif isinstance(node, Operation):
            pending += node.operands
    return kept


def _propagate(
    blocks: list[Block],
    at_start: dict[Block, int],
    last_stores: dict[Block, dict[int, int]],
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
            moved = self.bits[other]
            self.bits[web] |= moved
            while moved:
                self.owners[index := moved.bit_length() - 1] = web
                moved ^= 1 << index
        return web
