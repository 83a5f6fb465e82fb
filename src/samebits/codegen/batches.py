"""Running an IR function on a table of rows: compiled, with the interpreter for the rare row."""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.codegen.llvm import Library, Source
from samebits.codegen.lowering import MOST_NOTED_STORES, REDO, RETURNED, UNDONE_BYTES, lower
from samebits.ir.expressions import Space
from samebits.ir.interpreter import DEFAULT_BUDGET, Host, Interpreter, Stopped, no_host
from samebits.ir.programs import RowProgram
from samebits.ir.statements import FaultKind

_FEWEST_COMPILED_ROWS = 8
"""For fewer, and a function without loops, compiling takes longer than interpreting."""
_ROWS_AT_ONCE = 64
"""Doubled each time. An endless loop is then found before many rows have spent their budget."""
_THOROUGH_LENGTH = 300_000
"""Characters of LLVM text up to which its whole optimiser takes about a second."""
_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * 5, ctypes.c_int64)


class Results(NamedTuple):
    columns: list[Array]
    """The words of each result. They mean nothing in a row that stopped."""
    stopped: dict[int, Stopped]
    """By row. After one that spent its budget, no more rows are run."""


class BatchRunner:
    """For a program that is one function, with one space."""

    def __init__(self, program: RowProgram, host: Host = no_host, *, any_nan: bool = False) -> None:
        self.program = program
        (self._space,) = program.module.spaces
        self._function = function = program.entry
        content = program.memory.get(self._space, b"").ljust(self._space.size + UNDONE_BYTES, b"\0")
        self._initial = np.frombuffer(content, np.uint8)
        self._memory = bytearray(content)
        self.interpreter = Interpreter(
            program.module, {self._space.name: self._memory}, host, program.models
        )
        self.interpreted_rows = 0
        self._written: list[tuple[int, int]] = []
        self.interpreter.on_write = self._note_write
        self._lowered = lower(function, self._space, any_nan=any_nan)
        self._library: Library | None = None
        self._has_loop = any(
            each.kind is FaultKind.BUDGET for each in self._lowered.faults.values()
        )

    def _note_write(self, _: Space, offset: int, length: int) -> None:
        self._written.append((offset, offset + length))

    def interpret(self, words: Sequence[int], budget: int = DEFAULT_BUDGET) -> tuple[int, ...]:
        self.interpreted_rows += 1
        try:
            return self.interpreter.run(self._function, words, budget).values
        finally:
            for start, end in self._written:
                self._memory[start:end] = self._initial[start:end].tobytes()
            self._written.clear()

    def run(self, columns: Sequence[Array], count: int, budget: int) -> Results:
        """`columns` holds each parameter's words. `budget` bounds a row's rounds of loops."""
        columns = [np.ascontiguousarray(each) for each in columns]
        results = Results([np.zeros(count, f"u{k.size}") for k in self._function.results], {})
        endings = np.full(count, REDO, np.int32)
        start, step = 0, _ROWS_AT_ONCE if self._has_loop else count
        while start < count:
            rows = slice(start, min(start + step, count))
            if count >= _FEWEST_COMPILED_ROWS or self._has_loop:
                self._run_compiled(
                    [each[rows] for each in (*columns, *results.columns)], endings[rows], budget
                )
            for row in map(int, np.flatnonzero(endings[rows] != RETURNED) + start):
                if stop := self._settle(row, int(endings[row]), columns, results, budget):
                    results.stopped[row] = stop
                    if stop.kind is FaultKind.BUDGET:
                        return Results(
                            [each[: row + 1] for each in results.columns], results.stopped
                        )
            start, step = rows.stop, 2 * step
        return results

    def _settle(
        self, row: int, ending: int, columns: list[Array], results: Results, budget: int
    ) -> Stopped | None:
        if ending != REDO:
            fault = self._lowered.faults[ending]
            return Stopped(fault.kind, fault.reason, fault.at)
        try:
            words = self.interpret(
                [int(each[row]) for each in columns], min(budget, DEFAULT_BUDGET)
            )
        except Stopped as stop:
            return stop
        for column, word in zip(results.columns, words, strict=True):
            column[row] = word
        return None

    def _run_compiled(self, columns: list[Array], endings: Array, budget: int) -> None:
        text = self._lowered.text
        if self._library is None:
            self._library = Library(text, lambda: Source(text, len(text) < _THOROUGH_LENGTH))
        pointers = np.array([each.ctypes.data for each in columns], np.uintp)
        memory, written = (
            np.frombuffer(self._memory, np.uint8),
            np.empty(MOST_NOTED_STORES, np.int64),
        )
        arrays = (pointers, endings, memory, self._initial, written)
        _SIGNATURE(self._library.address("rows"))(
            len(endings), *(a.ctypes.data for a in arrays), budget
        )
