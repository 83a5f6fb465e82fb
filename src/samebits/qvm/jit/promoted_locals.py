"""Promoted locals: registers that stand in for the locals that loops use.

Locals are ordinary memory, which any pointer may reach, and results must not change if one does.
So loads read the registers, and whatever may have written the memory refreshes them: a call, a
copy, or a computed store that turns out to land on one. In a loop without calls, stores stop at the
registers too. They are flushed when the loop ends, or when a computed address reaches them.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from samebits.qvm.jit.code import Area, Code, Operand

MOST_PROMOTED = 24


class PromotedLocals:
    def __init__(self, code: Code, offsets: Iterable[int]) -> None:
        self._code = code
        self._slots: dict[int, str] = {}
        for offset in offsets:
            if len(self._slots) < MOST_PROMOTED and not self.overlapping(offset, 4):
                self._slots[offset] = code.variable("i32")
        self.lagging = False
        """Whether memory may be behind the registers, in the block being written."""
        self.refresh()

    def __contains__(self, offset: int) -> bool:
        return offset in self._slots

    def overlapping(self, offset: int, width: int) -> list[int]:
        return [other for other in self._slots if -4 < other - offset < width]

    def read(self, offset: int) -> str:
        return self._code.value(f"load i32, ptr {self._slots[offset]}")

    def write(self, offset: int, word: Operand) -> None:
        self._code.emit(f"store i32 {word}, ptr {self._slots[offset]}")
        if not self.lagging:
            self._code.store("i32", word, self._code.offset("%frame", offset), Area.STACK)

    def refresh(self, offsets: Iterable[int] | None = None) -> None:
        code = self._code
        for offset in self._slots if offsets is None else offsets:
            word = code.load("i32", code.offset("%frame", offset), Area.STACK)
            code.emit(f"store i32 {word}, ptr {self._slots[offset]}")

    def flush(self, offsets: Iterable[int] | None = None) -> None:
        if self.lagging:
            code = self._code
            for offset in self._slots if offsets is None else offsets:
                code.store("i32", self.read(offset), code.offset("%frame", offset), Area.STACK)

    def are_at_risk(self, *, writes: bool) -> bool:
        """Whether a computed access here could see stale memory, or leave a register stale."""
        return bool(self._slots) and (writes or self.lagging)

    @contextmanager
    def around_access(self, address: str, *, writes: bool) -> Iterator[None]:
        """Keep registers and memory in step across an access of up to four bytes."""
        if self.lagging and self._slots:
            with self._when_reached(address):
                self.flush()
        yield
        if writes and self._slots:
            with self._when_reached(address):
                self.refresh()

    @contextmanager
    def _when_reached(self, address: str) -> Iterator[None]:
        code = self._code

        def within(low: int, high: int) -> str:
            distance = code.value(f"sub i64 {address}, {code.value(f'add i64 %sp, {low - 3}')}")
            return code.value(f"icmp ule i64 {distance}, {high - low + 6}")

        with code.when(within(min(self._slots), max(self._slots)), rare=True):
            # A local array often lies between promoted ones, and is no reason to stop.
            reached = "false"
            firsts = [offset for offset in sorted(self._slots) if offset - 4 not in self._slots]
            lasts = [offset for offset in sorted(self._slots) if offset + 4 not in self._slots]
            for first, last in zip(firsts, lasts, strict=True):
                reached = code.value(f"or i1 {reached}, {within(first, last)}")
            with code.when(reached, rare=True):
                yield
