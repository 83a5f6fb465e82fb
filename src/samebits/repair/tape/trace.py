"""Recording traces, and the store that holds them."""

import ctypes
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from samebits.bits import f32
from samebits.repair.tape.machine import GUARD, PRIMITIVE, PRIMITIVES, RESULT
from samebits.repair.tape.steps import Growing
from samebits.repair.tape.traced import Traced, unwrapped

NUMBERS = (float, int, np.floating, np.integer, np.bool_)
_INTEGERS = (int, np.integer, np.bool_)
_TAGS = {name: tag for tag, name in enumerate(PRIMITIVES)}
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, ctypes.POINTER(ctypes.c_double))
_EXACT_INTS = 2**53
LONGEST_TRACE = 200_000


class TooLong(Exception):
    """A reading may turn a loop of the port's into one that never ends."""


class Tape:
    """Every row's traces. The trace of importing the port runs before each of them."""

    def __init__(self) -> None:
        self.code = Growing(np.int32)
        self.constants = Growing(np.float64)
        self.traces = Growing(np.int64, 2)
        """Where each starts in `code`, and the next newer trace of its row."""
        self.oldest = Growing(np.int64)
        self.registers = self.operands = 4
        self.calls: list[Callable[[Any], float]] = []
        self.callback = _CALLBACK(lambda tag, arguments: self.calls[tag](arguments))
        self.moduli: set[float] = set()
        """What the port takes remainders by."""
        self._constant_index: dict[float | str, int] = {}
        self.on_import = self.current = Trace(self, 0)

    def constant(self, value: float) -> int:
        key = value if value and value == value else repr(value)
        if (index := self._constant_index.get(key)) is None:
            index = self._constant_index[key] = self.constants.extend([value])
        return ~index

    def begin(self) -> "Trace":
        self.current = Trace(self, self.on_import.register)
        return self.current

    def finish(self, trace: "Trace", results: Sequence[Any]) -> int:
        """Store a trace, and give where it starts."""
        trace.emit(RESULT, 0, results)
        trace.register -= 1
        trace.is_open = False
        self.registers = max(self.registers, trace.register + 1)
        return self.code.extend(trace.code)

    def file_under(self, row: int, start: int) -> None:
        """Last, since the later a trace was needed, the stranger the reading that needed it."""
        added, last = self.traces.extend([(start, -1)]), self.oldest.data[row]
        if last < 0:
            self.oldest.data[row] = added
            return
        while self.traces.data[last, 1] >= 0:
            last = self.traces.data[last, 1]
        self.traces.data[last, 1] = added

    def forget_after(self, count: int) -> None:
        """Keep only the first `count` traces."""
        self.traces.size = count
        for links in (self.oldest.data, self.traces.data[:, 1]):
            links[links >= count] = -1


class Trace:
    def __init__(self, tape: Tape, register: int) -> None:
        self.tape, self.register = tape, register
        self.code: list[int] = []
        self.is_open = True
        self.made: list[Traced] = []
        self.parents: dict[int, list[int]] = defaultdict(list)
        """Of the import's trace only: the registers that each register was computed from."""
        self.used: set[int] = set()
        self.looked_at: set[int] = set()

    def _operand(self, value: Any) -> int:
        if type(value) is not Traced:
            return self.tape.constant(float(value))
        if value.trace is self.tape.on_import:
            if self is value.trace:
                self.parents[self.register].append(value.register)
            else:
                value.trace.used.add(value.register)
        elif value.trace is not self:
            # Kept from an earlier row, in a cache of the port's own.
            return self.tape.constant(float(value.value))
        return value.register

    def emit(self, operation: int, tag: int, operands: Sequence[Any]) -> int:
        self.code += (operation, tag, len(operands), *map(self._operand, operands))
        if len(operands) > self.tape.operands:
            self.tape.operands = len(operands)
        self.register += 1
        if self.register > LONGEST_TRACE:
            raise TooLong(f"one call takes more than {LONGEST_TRACE:,} steps")
        return self.register - 1

    def result(
        self,
        operation: int,
        tag: int,
        operands: Sequence[Any],
        value: float,
        kind: type,
        origin: int | None = None,
    ) -> Traced:
        made = Traced(self, self.emit(operation, tag, operands), value, kind, origin)
        if self is self.tape.on_import:
            self.made.append(made)
        return made

    def look_at(self, traced: Traced) -> Any:
        if self.is_open:
            self.emit(GUARD, 0, (traced, traced.value))
            if traced.trace is self.tape.on_import and traced.kind is not bool:
                traced.trace.looked_at.add(traced.register)
        return unwrapped(traced)

    def operate(self, name: str, *operands: Any) -> Any:
        """One of Python's operators, outside any formula."""
        function = getattr(operator, name)
        if not all(isinstance(operand, NUMBERS) for operand in operands):
            return function(*map(self._plain, operands))
        return self.primitive(name, function, operands)

    def primitive(self, name: str, function: Callable[..., Any], operands: Sequence[Any]) -> Any:
        plain = [unwrapped(operand) for operand in operands]
        value = function(*plain)
        if not self.is_open:
            return value
        if not all(map(is_exact, (*plain, value))):
            return function(*map(self._plain, operands))
        if name in ("mod", "and_"):
            self.tape.moduli.add(abs(float(plain[1])) + (name == "and_"))
        is_test = isinstance(value, bool | np.bool_)
        made = self.result(
            PRIMITIVE, _TAGS[name], operands, float(value), bool if is_test else type(value)
        )
        if name in ("min", "max", "abs", "neg"):
            chosen = operands[-1 if plain[0] != value else 0]
            made.origin = chosen.origin if type(chosen) is Traced else None
        elif made.kind is np.float32 and name != "sqrt":
            made = self.result(PRIMITIVE, _TAGS["f32"], (made,), f32(made.value), np.float32)
        return self.look_at(made) if is_test else made

    def _plain(self, value: Any) -> Any:
        return self.look_at(value) if type(value) is Traced else value

    def upstream(self, registers: set[int]) -> set[int]:
        """The formulas of the import's trace that these registers depend on."""
        reached = set(registers)
        for register in range(self.register, -1, -1):
            if register in reached:
                reached.update(self.parents.get(register, ()))
        return {
            made.origin
            for made in self.made
            if made.register in reached and made.origin is not None
        }


def is_exact(value: Any) -> bool:
    """Whether a register can hold it."""
    return isinstance(value, NUMBERS) and (
        not isinstance(value, _INTEGERS) or abs(int(value)) < _EXACT_INTS
    )
