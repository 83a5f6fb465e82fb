"""Where the traces are kept, in the arrays that the machine reads."""

import ctypes
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from samebits.bits import Array
from samebits.repair.tape.codes import Instruction
from samebits.repair.tape.step_pool import GrowingArray

_NONE = np.zeros(0, np.int64)
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, ctypes.POINTER(ctypes.c_double))


class TraceStore:
    """Every row's traces. The first in `code` is the port's start-up, which precedes each row."""

    def __init__(self) -> None:
        self.code = GrowingArray(np.int32)
        self.constants = GrowingArray(np.float64)
        self.traces = GrowingArray(np.int64, 2)
        """Where each starts in `code`, and the next newer trace of its row."""
        self._oldest: dict[bytes, Array] = {}
        self.registers = self.operands = 4
        """How many the machine must have room for."""
        self.calls: list[Callable[[Sequence[float]], float]] = []
        """The functions that the machine calls back, by the tag of a CALL."""
        self.callback = _CALLBACK(lambda tag, arguments: self.calls[tag](arguments))
        self._constant_index: dict[float | str, int] = {}

    def constant(self, value: float) -> int:
        """The operand that stands for a value."""
        # As keys, -0.0 would equal 0.0, and a NaN nothing.
        key = value if value and value == value else repr(value)
        if (index := self._constant_index.get(key)) is None:
            index = self._constant_index[key] = self.constants.extend([value])
        return ~index

    def oldest(self, program: bytes, row_count: int) -> Array:
        """By row, its first trace, or -1.

        `program` stands for a candidate's discrete formulas. Those that differ share no traces.
        """
        known = self._oldest.get(program, _NONE)
        if len(known) < row_count:
            known = self._oldest[program] = np.concatenate(
                [known, np.full(row_count - len(known), -1)]
            )
        return known

    def file_under(self, oldest: Array, row: int, start: int) -> None:
        """Last, since the later a trace was needed, the stranger the candidate that needed it."""
        added, last = self.traces.extend([(start, -1)]), oldest[row]
        if last < 0:
            oldest[row] = added
            return
        while self.traces.data[last, 1] >= 0:
            last = self.traces.data[last, 1]
        self.traces.data[last, 1] = added

    def forget_after(self, count: int) -> None:
        """Keep only the first `count` traces."""
        self.traces.size = count
        for links in (*self._oldest.values(), self.traces.data[:count, 1]):
            links[links >= count] = -1
        self._oldest = {key: links for key, links in self._oldest.items() if (links >= 0).any()}

    def instructions(self, start: int) -> Iterator[tuple[int, int, list[int]]]:
        """Each instruction, tag and operands, of the trace that starts there in `code`.

        They write one register each: those of the start-up from 0 upwards, and a row's after them.
        """
        code, at, end = self.code.data.data, start, int(Instruction.RESULT)
        while code[at] != end:
            following = at + 3 + code[at + 2]
            yield code[at], code[at + 1], code[at + 3 : following].tolist()
            at = following
