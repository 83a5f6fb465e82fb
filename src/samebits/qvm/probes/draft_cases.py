"""Function cases for a function that has no probe."""

from dataclasses import replace

from samebits.qvm.cases import Case
from samebits.qvm.faults import Fault
from samebits.qvm.image import Image
from samebits.qvm.interpreter import QvmInterpreter
from samebits.qvm.lookup import Lookup
from samebits.qvm.memory import PAGE, bytes_of
from samebits.qvm.observer import Observer
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.probes.draft import BUDGET, EFFORT, Drafter
from samebits.qvm.probes.generation.inputs import generate
from samebits.qvm.probes.rows import to_rows
from samebits.qvm.profiles import DEFAULT
from samebits.qvm.runner import InterpreterEngine


class _StackGuard(Observer):
    """Faults on a read of stack bytes that their frame never wrote, since engines differ there."""

    def __init__(self, interpreter: QvmInterpreter) -> None:
        self.written: set[int] = set()
        self._run = interpreter
        self._top = interpreter.image.entry_stack_pointer() + FIRST_ARGUMENT
        self.lowest = self._top
        """The deepest that the stack has been."""

    def reading(self, address: int, length: int) -> None:
        on_stack = min(self.lowest, self._run.stack_pointer) <= address < self._top
        if on_stack and not self.written.issuperset(range(address, address + length)):
            raise Fault("a read of an uninitialised local")

    def writing(self, address: int, content: bytes) -> None:
        if address >= self._run.stack_pointer:
            self.written.update(range(address, address + len(content)))

    def leaving(self, stack_pointer: int, frame_size: int) -> None:
        self.lowest = min(self.lowest, stack_pointer)
        self.written = {byte for byte in self.written if byte >= stack_pointer + frame_size}


def function_cases(image: Image, entry: int, count: int, *, seed: int = 0) -> list[Case]:
    """Up to `count` cases that aim at the function's branches, and read all that they store.

    Those that fault or read an uninitialised local are left out. Unmodelled traps are supplied.
    """
    drafter = Drafter(Lookup(image), entry, quick=True)
    probe = drafter.draft()
    arguments = image.entry_stack_pointer() + FIRST_ARGUMENT
    pointers = {at: bytes_of(word) for at, word in drafter.memory.pointers.items()}
    contents = [pointers]
    if probe.inputs:
        plan = drafter.plan()
        rows = to_rows(plan.inputs, generate(plan, 2 * count, seed=seed, effort=EFFORT)).tolist()
        contents = [
            pointers
            | {
                cell.at: bytes_of(word)[: cell.width]
                for cell, word in zip(plan.inputs, row, strict=True)
            }
            for row in rows
        ]
    engine = InterpreterEngine(image, DEFAULT, BUDGET)
    run = engine.machine.interpreter
    guard = _StackGuard(run)
    run.observers.append(guard)
    cases: list[Case] = []
    for content in contents:
        words = range(arguments, min(max(content, default=0) + 1, run.memory.size), 4)
        case = Case(
            f"{probe.name}/{len(cases)}",
            entry,
            args=tuple(int.from_bytes(content.get(at, b""), "little") for at in words),
            memory=tuple(item for item in content.items() if item[0] < arguments),
            supplied=drafter.supplied,
        )
        guard.written.clear()
        try:
            engine.run(case)
        except Fault:
            continue
        stack = guard.lowest // PAGE * PAGE
        pages = (page * PAGE for page in sorted(run.memory.dirty))
        cases.append(replace(case, read=tuple((page, PAGE) for page in pages if page < stack)))
        if len(cases) == count:
            break
    return cases
