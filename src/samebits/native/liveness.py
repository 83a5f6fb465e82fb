"""Which values and stores of an explored function matter, and the memory that they need.

Outputs, tests, checks and supplied calls matter. So does whatever a value that matters is made
from, and every store that a load which matters could read. The windows of those loads are all the
memory that is left, and they are packed side by side into one small space.
"""

from dataclasses import dataclass, field

from samebits.ir.operators import Operator as Op
from samebits.native import values
from samebits.native.cpu import Access, Check, Effect, HostCall
from samebits.native.explorer import Segment
from samebits.native.memory import merged, overlap
from samebits.native.values import Value

_ALIGNMENT = 16
"""Packing keeps an address's remainder by this, so that words stay aligned."""


@dataclass
class Liveness:
    segments: list[Segment]
    """Those that can be reached."""
    live: set[Value] = field(default_factory=set)
    arrivals: dict[Value, dict[Segment, Value]] = field(default_factory=dict)
    """For each phi that matters, its value from each source."""
    aliases: dict[Value, Value] = field(default_factory=dict)
    """Phis that turned out to have only one value."""
    packed: dict[range, int] = field(default_factory=dict)
    """The offset in the space of each stretch of guest memory."""
    _stores: set[int] = field(default_factory=set)

    def keeps(self, effect: Effect) -> bool:
        if not isinstance(effect, Access):
            return True
        return id(effect) in self._stores if effect.is_store else effect.value in self.live

    def offset_of(self, access: Access) -> Value:
        """The access's address in the packed space."""
        stretches = [s for s in self.packed if any(overlap(s, w) for w in access.windows)]
        offset = access.address + (self.packed[stretches[0]] - stretches[0].start)
        for stretch in stretches[1:]:
            there = access.address + (self.packed[stretch] - stretch.start)
            offset = values.select(
                values.apply(Op.UGE, access.address, stretch.start), there, offset
            )
        return offset


def find_liveness(entry: Segment) -> Liveness:
    segments = [entry]
    seen = {entry}
    for segment in segments:
        segments += [each for each in dict.fromkeys(segment.successors) if each not in seen]
        seen.update(segment.successors)
    found = Liveness(segments)
    effects = [effect for segment in segments for effect in segment.effects]
    accesses = [each for each in effects if isinstance(each, Access)]
    loads = {each.value: each for each in accesses if not each.is_store}
    stores = [each for each in accesses if each.is_store]
    phis = {
        value: (segment, phi)
        for segment in segments
        for phi, value in (segment.confluence.phis.items() if segment.confluence else ())
    }
    pending = [each.condition for each in effects if isinstance(each, Check)]
    pending += [v for each in effects if isinstance(each, HostCall) for v in each.arguments]
    pending += [v for each in segments for v in (each.test, *(each.outputs or ())) if v]
    read: list[range] = []
    written: list[range] = []
    while pending:
        while pending:
            if (value := pending.pop()) in found.live:
                continue
            found.live.add(value)
            pending += value.operands
            if value in loads:
                pending.append(loads[value].address)
                read += loads[value].windows
            elif value in phis:
                segment, phi = phis[value]
                sources = (each for each in segment.sources if each in seen)
                found.arrivals[value] = {s: phi.read(s.exit) for s in sources if s.exit}
                pending += found.arrivals[value].values()
        read = list(merged(read))
        for store in stores:
            if not found.keeps(store) and any(overlap(a, b) for a in store.windows for b in read):
                found._stores.add(id(store))
                pending += [store.address, store.value]
                written += store.windows
    _drop_needless_phis(found)
    end = 0
    for stretch in merged(read + written):
        found.packed[stretch] = end + (stretch.start - end) % _ALIGNMENT
        end = found.packed[stretch] + len(stretch)
    return found


def _drop_needless_phis(found: Liveness) -> None:
    def resolved(value: Value) -> Value:
        while value in found.aliases:
            value = found.aliases[value]
        return value

    has_changed = True
    while has_changed:
        has_changed = False
        for phi, arrivals in list(found.arrivals.items()):
            others = {resolved(each) for each in arrivals.values()} - {phi}
            if len(others) == 1:
                found.aliases[phi] = others.pop()
                del found.arrivals[phi]
                has_changed = True
    found.aliases = {phi: resolved(phi) for phi in found.aliases}
