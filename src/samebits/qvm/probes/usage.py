"""Learning what an unknown function reads and writes, and as what, by watching it run.

Each word that a run reads before writing it is a source. A source is followed only while it is
copied or offset, so the instruction that consumes it tells its type: an address makes it a pointer,
float arithmetic a float, a BAND with a constant a set of flags.
"""

import math
from dataclasses import dataclass, field

from samebits.qvm.arithmetic import as_float
from samebits.qvm.image import Image
from samebits.qvm.interpreter import QvmInterpreter
from samebits.qvm.observer import Handling
from samebits.qvm.opcodes import (
    BRANCHES,
    FIRST_ARGUMENT,
    FLOAT_ARITHMETIC,
    FLOAT_BRANCHES,
    LOAD_BYTES,
    STORE_BYTES,
    WORD_MASK,
    Op,
    signed,
)
from samebits.qvm.probes.generation.tracer import Flows
from samebits.qvm.probes.traces import TRACE_ARGUMENTS
from samebits.qvm.trap_tables import MATH_TRAPS, trap_names, trap_number

_IS_FLOAT = 1
"""The bit of a word that float arithmetic made. The higher bits are sources."""
_LARGEST_OFFSET = 4096
"""An address this far past a word is taken for a field of what the word points to."""
_COPIED_WORDS = 16
"""Enough for a trace. A longer copy would use up the sources on words that nothing looks at."""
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
    """Some of: pointer, function, trace, float, signed, number, index."""
    bits: int = 0
    """The constants that it is masked with."""
    reach: float = 0
    """The largest constant that it is compared with."""

    def consumed_by(self, image: Image, instruction: int, constant: int | None) -> None:
        """`constant` is the instruction's other operand, if it is known to be one."""
        op = Op(image.ops[instruction])
        if constant is not None and op in (Op.BAND, Op.BOR, Op.BXOR):
            # A mask of mostly ones clears a few flags, and says nothing about the others.
            self.bits |= constant if constant.bit_count() <= 16 else ~constant & WORD_MASK
            return
        self.uses.add(_USES.get(op, "number"))
        if op == Op.CALL and image.argument_count(instruction) == TRACE_ARGUMENTS:
            self.uses.add("trace")
        self.compared_by(op, constant)

    def compared_by(self, op: Op, constant: int | None) -> None:
        if constant is not None and op in BRANCHES:
            size = abs(as_float(constant) if op in FLOAT_BRANCHES else signed(constant))
            self.reach = max(self.reach, size if math.isfinite(size) else 0)


class Usage(Flows):
    def __init__(self, interpreter: QvmInterpreter, most_sources: int, ignored: range) -> None:
        super().__init__(interpreter)
        self._most_sources, self._ignored = most_sources, ignored
        self.settled: set[int] = set()
        """Loads and stores whose places are all known. Any other is an index that ran wild."""
        self._first_operands: dict[int, int] = {}
        """By instruction. An operand that has no source may be a counter, and then it changes."""
        self._owners: dict[int, Source] = {}
        """By byte."""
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
            self._consume(masks, words)
        return _IS_FLOAT if op in _GIVE_FLOATS else 0

    def _consume(self, masks: list[int], words: list[int]) -> None:
        for mask, other_mask, other in zip(masks, masks[::-1], words[::-1], strict=True):
            for source in self._sources(mask):
                at = self._run.instruction
                is_constant = not other_mask and self._first_operands.setdefault(at, other) == other
                source.consumed_by(self._run.image, at, other if is_constant else None)

    def _discover(self, address: int, width: int) -> None:
        run = self._run
        is_local = run.stack_pointer <= address < self._arguments
        if is_local or run.instruction in self.settled:
            return
        if self.memory.keys().isdisjoint(range(address, address + width)):
            self.source_at(address, width)

    def source_at(self, address: int, width: int) -> Source | None:
        """Makes one if need be. Initialised data counts as constant, so it has none."""
        run, span = self._run, range(address, address + width)
        if known := next((self._owners[byte] for byte in span if byte in self._owners), None):
            return known
        is_variable = len(run.image.data) <= address <= run.memory.size - width
        if not is_variable or address in self._ignored or len(self.sources) >= self._most_sources:
            return None
        source = Source(address, width)
        self._mark(len(self.sources), source)
        self.sources.append(source)
        self._owners |= dict.fromkeys(span, source)
        return source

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
        if address < self._run.stack_pointer and length and address not in self._ignored:
            width = 4 if length % 4 == 0 else 2 if length == 2 else 1
            for start in range(address, address + length, width)[: self._most_sources]:
                if self._run.instruction not in self.settled:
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
