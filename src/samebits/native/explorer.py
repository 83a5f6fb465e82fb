"""Translating every path through a function and its callees into one flow graph of values.

This is constant propagation done while decoding. A block is translated from the state in which it
is reached, and hands its final state to its successors. When a block is reached in a second state,
the two are merged, and the block is translated again, until nothing changes.

A block is translated separately for each chain of calls that reaches it, and for each float mode.
So the stack pointer, return addresses and the x87's stack are constants nearly everywhere, and
callees are inlined. The chain only tells blocks apart, and nothing's correctness rests on it: a
return whose address is not constant, as in recursion, is a computed jump like any other.

A computed jump goes to the targets that its table suggests and those that rows were seen to take.
Any other target, like any instruction that cannot be translated, stops only the rows that reach it.
"""

import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

from samebits.ir.types import Type
from samebits.native.addresses import MOST_CHOICES, likely_values
from samebits.native.cpu import Cpu, Effect, Findings, Position, Purpose, Stop, Transfer
from samebits.native.guest import Experience, Guest
from samebits.native.state import Confluence, Control, State
from samebits.native.values import FALSE, TRUE, Order, Special, Value
from samebits.support.errors import BadInput

_EAGER_BLOCKS = 1500
"""A few seconds' work. Beyond them, only code that some row has reached is translated."""
_MOST_BLOCKS = 40_000
"""A few minutes' work."""


class _Key(NamedTuple):
    position: Position
    callers: tuple[int, ...]
    """The return addresses of the calls under way, the outermost first."""
    control: Control


@dataclass(eq=False, repr=False)
class Segment:
    """A block of machine code in one context. With a `test`, it ends as an IR block does."""

    key: _Key
    sources: dict["Segment", None] = field(default_factory=dict)
    confluence: Confluence | None = None
    entry: State | None = None
    exit: State | None = None
    effects: list[Effect] = field(default_factory=list)
    successors: list["Segment"] = field(default_factory=list)
    test: Value | None = None
    cases: list[int] | None = None
    """The words for which each successor is taken. For any other, it stops."""
    outputs: list[Value] | None = None
    stop: Stop | None = None
    last: int = 0
    """The address of its last instruction."""
    loads: dict[tuple[int, Type], Value] = field(default_factory=dict)


class Exploration(NamedTuple):
    entry: Segment
    inputs: dict[str, Value]
    unset: list[Value]
    findings: Findings


def explore(guest: Guest, inputs: dict[str, Value], experience: Experience) -> Exploration:
    return _Explorer(guest, inputs, experience).run()


class _Explorer:
    def __init__(self, guest: Guest, inputs: dict[str, Value], experience: Experience) -> None:
        self._guest, self._inputs, self._experience = guest, inputs, experience
        self._findings = Findings()
        self._segments: dict[_Key, Segment] = {}
        self._leaders: set[int] = set()
        """Addresses that something jumps to, where a block has to start."""
        self._covering: dict[int, set[Segment]] = {}
        self._queue: list[tuple[tuple[int, ...], int, Segment]] = []
        self._queued: set[Segment] = set()
        self._pushes = 0

    def run(self) -> Exploration:
        guest = self._guest
        state, unset = guest.initial_state(), guest.frame.unset_values()
        entry = Segment(_Key(Position(guest.start), (), state.control), last=guest.start)
        cpu = self._cpu(entry, state)
        try:
            guest.frame.enter(cpu, guest.start, self._inputs, unset)
        except Stop as stop:
            raise BadInput(f"the arguments cannot be put in place: {stop.reason}") from None
        entry.effects, entry.exit = cpu.effects, state
        self._link(entry, [(Position(guest.start), ())])
        while self._queue:
            segment = heapq.heappop(self._queue)[-1]
            self._queued.remove(segment)
            if arrival := self._arrival(segment):
                self._translate(segment, arrival)
        return Exploration(entry, self._inputs, unset, self._findings)

    def _cpu(self, segment: Segment, state: State) -> Cpu:
        process, windows = self._guest.processor.process, self._experience.windows
        cpu = Cpu(process, state, self._findings, loads=segment.loads, windows=windows)
        cpu.at = segment.key.position.address
        if cpu.at in process.stubs and segment.sources:
            cpu.at = next(iter(segment.sources)).last
        return cpu

    def _enqueue(self, segment: Segment) -> None:
        """In the order of the code, with a callee between its call and what follows that."""
        if segment not in self._queued:
            position, callers, _ = segment.key
            order = (*(address - 1 for address in callers), position.address, position.step)
            self._pushes += 1
            heapq.heappush(self._queue, (order, self._pushes, segment))
            self._queued.add(segment)

    def _arrival(self, segment: Segment) -> State | None:
        """The state to translate the segment from, unless that has been done already."""
        states = [source.exit for source in segment.sources if source.exit]
        if not states:
            self._link(segment, [])
            segment.entry = segment.exit = None
            return None
        if len(states) > 1 and not segment.confluence:
            segment.confluence = Confluence()
        arrival = segment.confluence.meet(states) if segment.confluence else states[0]
        return None if arrival == segment.entry else arrival

    def _translate(self, segment: Segment, arrival: State) -> None:
        cpu = self._cpu(segment, arrival.copy())
        segment.entry, segment.exit, segment.effects = arrival, cpu.state, cpu.effects
        segment.test = segment.cases = segment.outputs = segment.stop = None
        try:
            targets = self._run_to_end(segment, cpu)
        except Stop as stop:
            segment.stop, targets = stop, []
        segment.last = cpu.at
        self._link(segment, targets)

    def _run_to_end(self, segment: Segment, cpu: Cpu) -> list[tuple[Position, tuple[int, ...]]]:
        position, callers, _ = segment.key
        is_known = position.address in self._experience.visited or self._guest.is_end(position)
        if len(self._segments) > _EAGER_BLOCKS and not is_known and not segment.successors:
            raise Stop(
                "no row has come this way yet, and the function is too large to follow whole"
            )
        while not self._guest.is_end(position):
            transfer = self._guest.step(cpu, position, self._inputs)
            if transfer.condition is not FALSE:
                return self._targets(segment, cpu, transfer, position)
            position = transfer.following
            if position.address in self._leaders:
                return [(position, callers)]
            self._covering.setdefault(position.address, set()).add(segment)
        segment.outputs = self._guest.leave(cpu, position)
        return []

    def _targets(
        self, segment: Segment, cpu: Cpu, transfer: Transfer, position: Position
    ) -> list[tuple[Position, tuple[int, ...]]]:
        callers, target = segment.key.callers, transfer.target
        if isinstance(target, Value) and not target.is_constant:
            words = self._experience.targets.get(position.address, set()).copy()
            if transfer.purpose is Purpose.RETURN:
                words |= set(callers[-1:]) or {self._guest.frame.return_address}
            else:
                words |= set(filter(self._is_code, likely_values(target, self._findings.choices)))
            segment.test, segment.cases = cpu.stamped(target), sorted(words)
            segment.stop = Stop("a computed jump goes to a target that was not foreseen")
            places = list(map(Position, segment.cases))
        else:
            places = [target if isinstance(target, Position) else Position(target.word)]
        if transfer.purpose is Purpose.RETURN:
            cpu.leave_frame()
        targets = [(place, _callers_at(place, callers, transfer)) for place in places]
        if transfer.condition is not TRUE:
            segment.test = cpu.stamped(transfer.condition)
            self._note_bound(transfer.condition)
            targets.append((transfer.following, callers))
        return targets

    def _is_code(self, address: int) -> bool:
        process = self._guest.processor.process
        region = process.memory.region_at(address)
        return address in process.stubs or bool(region and region.is_code)

    def _note_bound(self, condition: Value) -> None:
        """A switch compares its index with the size of its table before it jumps."""
        is_unsigned = condition.op is Special.OUTCOME and condition.order is Order.UNSIGNED
        if is_unsigned and condition.table[0] != condition.table[2]:
            index, bound = condition.operands
            if bound.is_constant and bound.word < MOST_CHOICES:
                is_included = condition.table[0] == condition.table[1]
                self._findings.choices[index] = set(range(bound.word + (1 if is_included else 0)))

    def _link(self, segment: Segment, targets: list[tuple[Position, tuple[int, ...]]]) -> None:
        for old in segment.successors:
            old.sources.pop(segment, None)
            self._enqueue(old)
        segment.successors = []
        for position, callers in targets:
            assert segment.exit
            key = _Key(position, callers, segment.exit.control)
            successor = self._segments.setdefault(key, Segment(key))
            successor.sources[segment] = None
            segment.successors.append(successor)
            self._enqueue(successor)
            if position.step == 0 and position.then is None:
                self._leaders.add(position.address)
                for covering in self._covering.pop(position.address, ()):
                    covering.entry = None
                    self._enqueue(covering)
        if len(self._segments) > _MOST_BLOCKS:
            raise BadInput(
                f"with its callees, the function is past the limit of {_MOST_BLOCKS:,} blocks"
            )


def _callers_at(place: Position, callers: tuple[int, ...], transfer: Transfer) -> tuple[int, ...]:
    if transfer.purpose is Purpose.CALL and place != transfer.following:
        address = transfer.following.address
        # A call that is under way already is recursion, which shares the first one's blocks.
        return callers[: callers.index(address) + 1] if address in callers else (*callers, address)
    if transfer.purpose is Purpose.RETURN and place.address in callers:
        return callers[: callers.index(place.address)]
    return callers
