"""Learning what an unknown function reads and writes, and as what, by watching it run.

Each word that a run reads before writing it is a source. A source is followed only while it is
copied or offset, so the instruction that consumes it tells its type: an address makes it a pointer,
float arithmetic a float, a BAND with a constant a set of flags.
"""

import math
from dataclasses import dataclass, field

from samebits.qvm.arithmetic import as_float
from samebits.qvm.interpreter import Interpreter
from samebits.qvm.observer import Handling
from samebits.qvm.opcodes import (
    BRANCHES,
    FIRST_ARGUMENT,
    FLOAT_ARITHMETIC,
    FLOAT_BRANCHES,
    LOAD_BYTES,
    STORE_BYTES,
    Op,
    signed,
)
from samebits.qvm.probes.generation.tracer import Flows
from samebits.qvm.trap_tables import MATH_TRAPS, trap_names, trap_number

MOST_SOURCES = 96
_IS_FLOAT = 1
"""The bit of a word that float arithmetic made. The higher bits are sources."""
_LARGEST_OFFSET = 4096
_COPIED_WORDS = 16
_TAKE_FLOATS = frozenset({Op.NEGF, Op.CVFI, *FLOAT_ARITHMETIC, *FLOAT_BRANCHES})
_GIVE_FLOATS = frozenset({Op.NEGF, Op.CVIF, *FLOAT_ARITHMETIC})
_USES = {
    **dict.fromkeys(_TAKE_FLOATS, "float"),
    Op.SEX8: "signed",
    Op.SEX16: "signed",
    Op.CALL: "function",
}
_POINTER_ARGUMENTS = {"memset": 1, "memcpy": 2, "strncpy": 2, "SnapVector": 1, "Print": 1}


@dataclass
class Source:
    address: int
    width: int
    uses: set[str] = field(default_factory=set)
    """Some of: pointer, function, float, signed, number."""
    bits: int = 0
    """The constants that it is masked with."""
    reach: float = 0
    """The largest constant that it is compared with."""


class Usage(Flows):
    def __init__(self, interpreter: Interpreter) -> None:
        super().__init__(interpreter)
        self.sources: list[Source] = []
        self.written: dict[int, int] = {}
        """The width of each store outside the stack, by address."""
        self.float_words: set[int] = set()
        """The addresses that were given a float."""
        self.traps: set[int] = set()
        self._run = interpreter
        self._arguments = (
            interpreter.image.entry_stack_pointer(interpreter.profile) + FIRST_ARGUMENT
        )

    def begin(self) -> None:
        self.stack.clear()
        self.memory.clear()
        for number, source in enumerate(self.sources):
            self._mark(number, source)

    def is_float(self, mask: int) -> bool:
        return bool(mask & _IS_FLOAT) or any("float" in each.uses for each in self._sources(mask))

    def _mark(self, number: int, source: Source) -> None:
        span = range(source.address, source.address + source.width)
        self.memory |= dict.fromkeys(span, 2 << number)

    def _sources(self, mask: int) -> list[Source]:
        found = []
        mask >>= 1
        while mask:
            found.append(self.sources[(mask & -mask).bit_length() - 1])
            mask &= mask - 1
        return found

    def _use(self, mask: int, use: str) -> None:
        for source in self._sources(mask):
            source.uses.add(use)

    def _use_as_address(self, mask: int, address: int) -> None:
        """In `p + i` the first is taken for the pointer, and in `table + i` neither is."""
        sources = [source for source in self._sources(mask) if source.width == 4]
        if sources and not any("pointer" in source.uses for source in sources):
            start = sources[0].address
            value = int.from_bytes(self._run.memory.buffer[start : start + 4], "little")
            if 0 <= signed(address - value) < _LARGEST_OFFSET:
                sources[0].uses.add("pointer")

    def produce(self, op: Op, masks: list[int]) -> int:
        words = self._run.stack[-len(masks) :]
        if op in LOAD_BYTES or op in STORE_BYTES or op == Op.BLOCK_COPY:
            for position in range(2 if op == Op.BLOCK_COPY else 1):
                self._use_as_address(masks[position], words[position])
            return masks[1] if op in STORE_BYTES else 0
        if op in (Op.ARG, Op.ADD, Op.SUB):
            return masks[0] | masks[-1]
        if any(masks) and op != Op.POP:
            self._consume(op, masks, words)
        return _IS_FLOAT if op in _GIVE_FLOATS else 0

    def _consume(self, op: Op, masks: list[int], words: list[int]) -> None:
        for mask, other_mask, other in zip(masks, masks[::-1], words[::-1], strict=True):
            is_constant = not other_mask
            for source in self._sources(mask):
                if op == Op.BAND and is_constant:
                    source.bits |= other
                    continue
                source.uses.add(_USES.get(op, "number"))
                size = abs(as_float(other) if op in FLOAT_BRANCHES else signed(other))
                if op in BRANCHES and is_constant and math.isfinite(size):
                    source.reach = max(source.reach, size)

    def _discover(self, address: int, width: int) -> None:
        run = self._run
        is_local = run.stack_pointer <= address < self._arguments
        is_variable = len(run.image.data) <= address <= run.memory.size - width
        is_new = not any(byte in self.memory for byte in range(address, address + width))
        if is_new and is_variable and not is_local and len(self.sources) < MOST_SOURCES:
            self.sources.append(Source(address, width))
            self._mark(len(self.sources) - 1, self.sources[-1])

    def reading(self, address: int, length: int) -> None:
        if self._run.running and length in (1, 2, 4):
            self._discover(address, length)
            super().reading(address, length)

    def copying(self, destination: int, source: int, content: bytes) -> None:
        for word in range(min(len(content) // 4, _COPIED_WORDS)):
            self._discover(source + 4 * word, 4)
        super().copying(destination, source, content)
        self._note_written(destination, len(content))

    def writing(self, address: int, content: bytes) -> None:
        super().writing(address, content)
        if self._run.running:
            self._note_written(address, len(content))

    def _note_written(self, address: int, length: int) -> None:
        if address < self._run.stack_pointer and length:
            width = 4 if length % 4 == 0 else 2 if length == 2 else 1
            for start in range(address, address + length, width)[:MOST_SOURCES]:
                self.written.setdefault(start, width)
                if self.is_float(self.memory.get(start, 0)):
                    self.float_words.add(start)

    def calling(self, target: int, handling: Handling) -> None:
        if target >= 0:
            return
        run = self._run
        self.traps.add(target)
        name = trap_names(run.image.module).get(trap_number(target), "")
        for number, word in enumerate(run.call_arguments()):
            mask = self.memory.get(run.stack_pointer + FIRST_ARGUMENT + 4 * number, 0)
            if name in MATH_TRAPS:
                self._use(mask, "float")
            elif number < _POINTER_ARGUMENTS.get(name, 0):
                self._use_as_address(mask, word)
        self.current = _IS_FLOAT if name in MATH_TRAPS else 0
