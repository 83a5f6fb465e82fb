"""A function as it is to be run: its code, its call, and what stands in for its callees.

It can take one step on any state. `explorer` uses that to translate every path. `run_one_row` uses
it on constants, where translating *is* running: that is slow, but needs no guesses, so it settles
what a translation could not know, and gives the exact cause of a fault.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from samebits.ir.statements import FaultKind
from samebits.native import imports, values
from samebits.native.call_frame import CallFrame
from samebits.native.cpu import Cpu, Findings, Position, Stop, Transfer, Windows
from samebits.native.processors.base import FloatSettings, Processor
from samebits.native.state import Bank, Cells, State
from samebits.native.values import Value

MOST_SLOW_STEPS = 30_000
"""About ten seconds of `run_one_row`."""


@dataclass
class Experience:
    """What rows have shown of the function, for its next translation."""

    visited: set[int] = field(default_factory=set)
    targets: dict[int, set[int]] = field(default_factory=dict)
    """Where each computed jump went."""
    windows: Windows = Windows.TABLE
    """It is widened when a guess at where an address points proves wrong."""

    @property
    def amount(self) -> tuple[int, int, Windows]:
        return len(self.visited), sum(map(len, self.targets.values())), self.windows


def initial_state(processor: Processor, settings: FloatSettings) -> State:
    order = processor.architecture.byte_order
    banks = {
        Bank.REGISTERS: Cells(order),
        Bank.FLOATS: Cells("little"),
        Bank.TEMPORARIES: Cells(order),
        Bank.MEMORY: Cells(order, processor.process.memory.read),
    }
    return State(banks, processor.control(settings))


@dataclass
class Guest:
    processor: Processor
    frame: CallFrame
    start: int
    stop: int | None
    """Where a slice ends."""
    settings: FloatSettings
    supplied: Mapping[int, imports.Supplied]
    """By the address that is called."""
    _resolved: dict[int, int] = field(default_factory=dict)

    def initial_state(self) -> State:
        return initial_state(self.processor, self.settings)

    def is_end(self, position: Position) -> bool:
        return position.step == 0 and position.address in (self.frame.return_address, self.stop)

    def leave(self, cpu: Cpu, position: Position) -> list[Value]:
        if self.stop is not None and position.address != self.stop:
            raise Stop("the function returns before the end of the slice", FaultKind.INSTRUCTION)
        return self.frame.leave(cpu)

    def step(self, cpu: Cpu, position: Position, inputs: dict[str, Value]) -> Transfer:
        address, processor = position.address, self.processor
        if position.step == 0:
            cpu.state.banks[Bank.TEMPORARIES].held.clear()
        if address in self.supplied:
            return imports.call_supplied(processor, cpu, address, self.supplied[address], inputs)
        if not (stub := processor.process.stubs.get(address)):
            cpu.at = address
            return processor.translate(cpu, position)
        if stub.resolver is None:
            return imports.call_import(processor, cpu, stub.name, position)
        target = self._resolve(stub.resolver, cpu.findings)
        processor.jump_through(cpu, target)
        return Transfer(Position(target), Position(target))

    def explained(self, reason: str, at: int) -> str:
        """A fault's reason, with its place and instruction."""
        instruction = self.processor.instruction_at(at)
        place = self.processor.process.describe(at)
        return f"at {place}, `{instruction}`: {reason}" if instruction else f"at {place}: {reason}"

    def _resolve(self, resolver: int, findings: Findings) -> int:
        """Run an indirect function's resolver, which gets 0 for the processor's features."""
        if resolver not in self._resolved:
            processor, process = self.processor, self.processor.process
            cpu = Cpu(process, self.initial_state(), findings, is_concrete=True)
            cpu.set(process.architecture.stack_pointer, process.stack.stop - 256)
            processor.begin_call(cpu, resolver, self.frame.return_address)
            if self._follow(cpu, resolver, {}, Experience()) is None:
                raise Stop("the resolver of an indirect function does not return")
            self._resolved[resolver] = cpu.get(process.architecture.result_register).word
        findings.assumptions["an indirect function took its variant for a baseline processor"] = (
            None
        )
        return self._resolved[resolver]

    def run_one_row(self, words: Mapping[str, Value], experience: Experience) -> list[int] | None:
        """The outputs, or None if it takes too long. A fault raises `Stop`, with its place."""
        cpu = Cpu(self.processor.process, self.initial_state(), Findings(), is_concrete=True)
        cpu.at = self.start
        try:
            self.frame.enter(cpu, self.start, dict(words), [])
            end = self._follow(cpu, self.start, dict(words), experience)
            return None if end is None else [each.word for each in self.leave(cpu, end)]
        except Stop as stop:
            raise Stop(self.explained(stop.reason, cpu.at), stop.kind) from None

    def _follow(
        self, cpu: Cpu, start: int, inputs: dict[str, Value], experience: Experience
    ) -> Position | None:
        position = Position(start)
        for _ in range(MOST_SLOW_STEPS):
            if self.is_end(position):
                return position
            experience.visited.add(position.address)
            transfer = self.step(cpu, position, inputs)
            cpu.effects.clear()
            if transfer.condition is values.FALSE:
                position = transfer.following
            elif isinstance(transfer.target, Position):
                position = transfer.target
            else:
                experience.targets.setdefault(position.address, set()).add(transfer.target.word)
                position = Position(transfer.target.word)
        return None
