"""Strict mode: stop at anything that the result would owe to a value nobody supplied."""

from collections.abc import Callable

from samebits.qvm.arithmetic import SIGN, as_float, is_finite
from samebits.qvm.faults import Fault
from samebits.qvm.interpreter import QvmInterpreter
from samebits.qvm.memory import PagedBytes
from samebits.qvm.observer import Observer
from samebits.qvm.opcodes import FLOAT_ARITHMETIC, Op
from samebits.qvm.trap_tables import MATH_TRAPS, trap_names, trap_number

_KNOWN = b"\1"


class Strictness(Observer):
    """A byte is known if the file holds it, the user wrote it, or the run computed it.

    Copying moves unknown bytes along, since structures are often copied whole, padding included.
    """

    def __init__(self, interpreter: QvmInterpreter, describe: Callable[[int], str]) -> None:
        self.known = PagedBytes(interpreter.memory.size, _KNOWN * len(interpreter.image.data))
        self._interpreter = interpreter
        self._describe = describe

    def reading(self, address: int, length: int) -> None:
        unknown = self.known.buffer.find(b"\0", address, address + length)
        if unknown >= 0 and self._interpreter.running:
            raise Fault(f"strict: {self._describe(unknown)} was not supplied, but is read")

    def writing(self, address: int, content: bytes) -> None:
        self.known.put(address, _KNOWN * len(content))

    def copying(self, destination: int, source: int, content: bytes) -> None:
        self.known.put(destination, self.known.buffer[source : source + len(content)])

    def leaving(self, stack_pointer: int, frame_size: int) -> None:
        # The next call finds these bytes still there, and must not rely on them.
        start = max(stack_pointer, 0)
        self.known.put(start, bytes(max(min(frame_size, self.known.size - start), 0)))

    def computed(self, op: Op, a: int, b: int, result: int) -> None:
        if op == Op.DIVF and not b & ~SIGN:
            raise Fault("strict: DIVF by zero")
        if op in FLOAT_ARITHMETIC and not is_finite(result):
            raise Fault(f"strict: {op.name} of {as_float(a)} and {as_float(b)} is not finite")

    def returned(self, target: int, word: int | None) -> None:
        if word is None:
            if self._interpreter.result_is_used():
                raise Fault(f"strict: callee {target} gave no result, but one is used")
            return
        name = trap_names(self._interpreter.image.module).get(trap_number(target))
        if name in MATH_TRAPS and not is_finite(word):
            raise Fault(f"strict: the result of {name} is not finite")
