"""Run one frame again in the interpreter, to learn who wrote what, and to cut a call out of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from samebits.qvm.cases import Case
from samebits.qvm.faults import DEFAULT_BUDGET
from samebits.qvm.machine import Machine
from samebits.qvm.observer import Handling, Observer
from samebits.qvm.opcodes import FIRST_ARGUMENT, Op
from samebits.qvm.runner import InterpreterEngine, case_profile
from samebits.urt.movement.pmove import Pmove
from samebits.urt.movement.world import stand_ins

_MOST_ARGUMENTS = 13


@dataclass(frozen=True)
class Invocation:
    """One call of a function, with memory as it was at that moment."""

    entry: int
    args: tuple[int, ...]
    stack_pointer: int
    pages: Mapping[int, bytes]


@dataclass(frozen=True)
class Write:
    address: int
    after: bytes
    instruction: int
    trap: int | None
    """The call target, if a trap did the writing."""
    calls: tuple[Invocation, ...]
    """The active calls, the outermost first."""


class _Witness(Observer):
    def __init__(self, machine: Machine, first: Invocation) -> None:
        self.writes: list[Write] = []
        self._run = machine.interpreter
        self._calls = [first]
        self._callee = 0

    def calling(self, target: int, handling: Handling) -> None:
        run, self._callee = self._run, target
        if target >= 0:
            args = run.call_arguments()[:_MOST_ARGUMENTS]
            self._calls.append(Invocation(target, args, run.stack_pointer, run.memory.changes()))

    def returned(self, target: int, word: int | None) -> None:
        if target >= 0:
            self._calls.pop()

    def writing(self, address: int, content: bytes) -> None:
        run = self._run
        if address < run.stack_floor:
            trap = self._callee if run.image.ops[run.instruction] == Op.CALL else None
            calls = tuple(self._calls)
            self.writes.append(Write(address, content, run.instruction, trap, calls))


def watch_frame(pmove: Pmove, command: bytes) -> list[Write]:
    """Every store outside the stack that `pmove`'s next frame would make."""
    start, machine = pmove.start, Machine(pmove.image, profile=pmove.profile)
    for target, stand_in in stand_ins(pmove.image, pmove.level).items():
        machine.supply(target, stand_in)
    machine.memory.reset(pmove.pages())
    machine.write(start.pm_address, start.pm_with(command))
    machine.start(start.entry, args=[start.pm_address])
    run = machine.interpreter
    # The structures may lie at the very bottom of the stack's reserve.
    run.stack_floor = max(run.stack_floor, _scratch(pmove))
    first = Invocation(start.entry, (start.pm_address,), machine.frame, machine.memory.changes())
    run.observers.append(witness := _Witness(machine, first))
    machine.resume()
    return witness.writes


def _scratch(pmove: Pmove) -> int:
    """The first aligned address after both structures."""
    start = pmove.start
    end = max(start.ps_address + len(start.ps), start.pm_address + len(start.pm))
    return -(-end // 16) * 16


class _Footprint(Observer):
    """The bytes that a run read before writing them, and those that it wrote."""

    def __init__(self, machine: Machine) -> None:
        self._run = machine.interpreter
        self.inputs: set[int] = set()
        self.outputs: set[int] = set()

    def reading(self, address: int, length: int) -> None:
        self.inputs.update(set(range(address, address + length)) - self.outputs)

    def writing(self, address: int, content: bytes) -> None:
        if self._run.running:
            self.outputs.update(range(address, address + len(content)))


def _ranges(addresses: Iterable[int]) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for address in sorted(addresses):
        if ranges and sum(ranges[-1]) == address:
            ranges[-1] = ranges[-1][0], ranges[-1][1] + 1
        else:
            ranges.append((address, 1))
    return ranges


def cut_case(pmove: Pmove, call: Invocation, name: str) -> Case:
    """The call as a case that holds only the memory it reads, and expects what it writes.

    A case starts at the top of the stack, where its callers' frames were. So those frames move to
    spare memory, and each argument that points into them follows.
    """
    image, profile = pmove.image, case_profile(pmove.profile)
    supplied = stand_ins(image, pmove.level)
    engine = InterpreterEngine(image, profile, DEFAULT_BUDGET, supplied=supplied)
    before = Machine(image, profile=pmove.profile).memory
    before.reset(call.pages)
    callers = range(call.stack_pointer + FIRST_ARGUMENT, before.size)
    shift = _scratch(pmove) - callers.start
    before.write(callers.start + shift, before.read(callers.start, len(callers)))
    top = max(image.stack_floor(profile), callers.stop + shift)
    pages = [(at, page[: top - at]) for at, page in before.changes().items() if at < top]
    args = tuple(word + shift if word in callers else word for word in call.args)

    case = Case(name, call.entry, args, tuple(pages))
    engine.machine.interpreter.observers.append(footprint := _Footprint(engine.machine))
    engine.run(case)
    fresh = Machine(image, profile=profile).memory
    read = _ranges(at for at in footprint.outputs if at < top)
    needed = _ranges(at for at in footprint.inputs if at < top)
    memory = [(at, before.read(at, length)) for at, length in needed]
    kept = tuple((at, content) for at, content in memory if content != fresh.read(at, len(content)))
    case = replace(case, memory=kept, read=tuple(read))
    return replace(case, expect=engine.run(case).to_json())
