"""QVM cases on the IR's interpreter, with the QVM interpreter's own memory and traps."""

import struct

from samebits.ir.interpreter import Interpreter, Stopped
from samebits.ir.types import I32
from samebits.qvm.cases import Outcome
from samebits.qvm.engines import Engine
from samebits.qvm.faults import Fault
from samebits.qvm.memory import PAGE, Memory
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.to_ir import Translator
from samebits.qvm.trap_tables import trap_number
from samebits.qvm.traps import TrapHost


class IrEngine(Engine):
    def __init__(self, image, profile, budget):
        super().__init__(image, profile, budget)
        self.memory = Memory(image, profile)
        self.module = Translator(image, profile).module()
        self.interpreter = Interpreter(self.module, {"memory": self.memory.buffer}, self._trap)
        self.interpreter.on_write = self._mark_dirty

    def _mark_dirty(self, _, offset, length):
        self.memory.dirty.update(range(offset // PAGE, (offset + length) // PAGE + 1))

    def _trap(self, call, address, arguments):
        if I32.signed(address) >= 0:
            raise Fault("a call that starts no function")
        first = arguments[0] + FIRST_ARGUMENT
        content = self.memory.buffer[first : first + 16].ljust(16, b"\0")
        return [self.traps.call(trap_number(I32.signed(address)), struct.unpack("<4I", content))]

    def run(self, case):
        memory = self.memory
        memory.reset()
        self.traps = TrapHost(self.image.module, self.profile, memory, case.supplied)
        for address, content in case.memory:
            memory.write(address, content)
        top = memory.size - self.profile.entry_frame
        memory.write(top + FIRST_ARGUMENT, struct.pack(f"<{len(case.args)}I", *case.args))
        try:
            (word,), ending = self.interpreter.run(self.module.function_at(case.entry), [top])
        except Stopped as stop:
            raise Fault(stop.reason) from stop
        read = {address: memory.read(address, length) for address, length in case.read}
        return Outcome(None if ending.is_void else word, read, tuple(self.traps.calls))
