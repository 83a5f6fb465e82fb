"""One function's loads and stores.

Locals are ordinary memory that any pointer may reach, so every store really happens. But the
locals that loops use are also mirrored in registers, and loads read the mirror. Whatever might
have changed them behind our back refreshes the mirrors: a call, a copy, or a computed store that
turns out to land among them.
"""

from collections import Counter

from samebits.qvm.flow import Function
from samebits.qvm.jit.code import Area, Code, Operand
from samebits.qvm.jit.operations import Local, Word, bits
from samebits.qvm.jit.target import PAGE_BITS, Stop
from samebits.qvm.opcodes import WORD_MASK, Op

_MOST_MIRRORS = 24
_READ_LOCAL = bytes([Op.LOCAL, Op.LOAD4])


class Frame:
    def __init__(self, code: Code, function: Function) -> None:
        self._code = code
        self._target = target = code.target
        # The engine's own frame lies above the outermost function's, so this much is in memory.
        self._reach = function.frame_size + target.profile.entry_frame
        self._mirrors = {offset: code.variable("i32") for offset in self._busiest_locals(function)}
        self.refresh()

    def _busiest_locals(self, function: Function) -> list[int]:
        image = self._target.image
        loop_edges: Counter[int] = Counter()
        for block in function.reachable:
            if (head := min(block.successors, default=block.end)) <= block.start:
                loop_edges.update({head: 1, block.end: -1})
        uses: Counter[int] = Counter()
        nesting = 0
        for index in range(function.entry, function.end):
            nesting += loop_edges.get(index, 0)
            if nesting and image.ops[index : index + 2] == _READ_LOCAL:
                uses[image.operands[index]] += nesting**2
        offsets = [offset for offset, _ in uses.most_common() if 0 <= offset <= self._reach - 4]
        return offsets[:_MOST_MIRRORS]

    def refresh(self, offsets: list[int] | None = None) -> None:
        code = self._code
        for offset in self._mirrors if offsets is None else offsets:
            word = code.load("i32", code.offset("%frame", offset), Area.STACK)
            code.emit(f"store i32 {word}, ptr {self._mirrors[offset]}")

    def _in_frame(self, address: Word, length: int) -> int | None:
        is_inside = isinstance(address, Local) and 0 <= address.offset <= self._reach - length
        return address.offset if isinstance(address, Local) and is_inside else None

    def _global(self, address: Word, length: int) -> int | None:
        is_global = isinstance(address, int) and 0 <= address <= self._target.stack_floor - length
        return address if isinstance(address, int) and is_global else None

    def _computed(self, address: Word, *, may_fault: bool = True) -> str:
        code, word = self._code, bits(self._code, address)
        if may_fault and self._target.profile.beyond_mask == "fault":
            beyond = code.value(f"icmp ugt i32 {word}, {self._target.size - 1}")
            code.stop_if(beyond, Stop.BEYOND_MEMORY, word)
        return code.masked(word)

    def load(self, address: Word, width: int) -> str:
        code, kind = self._code, f"i{8 * width}"
        if (offset := self._in_frame(address, width)) is not None:
            if width == 4 and offset in self._mirrors:
                return code.value(f"load i32, ptr {self._mirrors[offset]}")
            value = code.load(kind, code.offset("%frame", offset), Area.STACK)
        elif (place := self._global(address, width)) is not None:
            value = code.load(kind, code.offset("%memory", place), Area.GLOBAL)
        else:
            value = code.load(kind, code.offset("%memory", self._computed(address)), Area.ANYWHERE)
        return value if width == 4 else code.value(f"zext {kind} {value} to i32")

    def store(self, address: Word, word: Word, width: int, *, may_fault: bool = True) -> None:
        code, kind = self._code, f"i{8 * width}"
        value = bits(code, word)
        if width < 4:
            value = code.value(f"trunc i32 {value} to {kind}")
        if (offset := self._in_frame(address, width)) is not None:
            code.store(kind, value, code.offset("%frame", offset), Area.STACK)
            self.refresh([other for other in self._mirrors if -4 < other - offset < width])
        elif (place := self._global(address, width)) is not None:
            code.store(kind, value, code.offset("%memory", place), Area.GLOBAL)
            code.mark(place)
        else:
            computed = self._computed(address, may_fault=may_fault)
            code.store(kind, value, code.offset("%memory", computed), Area.ANYWHERE)
            code.mark(computed)
            self._refresh_if_reached(computed)

    def _refresh_if_reached(self, address: str) -> None:
        if self._mirrors:
            code, low, high = self._code, min(self._mirrors) - 3, max(self._mirrors) + 3
            distance = code.value(f"sub i64 {address}, {code.value(f'add i64 %sp, {low}')}")
            with code.when(code.value(f"icmp ule i64 {distance}, {high - low}"), rare=True):
                self.refresh()

    def copy(self, destination: Word, source: Word, length: int) -> None:
        code, length = self._code, length & WORD_MASK
        to, origin = bits(code, destination), bits(code, source)
        arguments = f"ptr %context, ptr %memory, i32 {to}, i32 {origin}, i64 {length}"
        if length % 4 or length > 1 << PAGE_BITS or not length:
            self._copy_carefully(arguments)
        else:
            self._copy_small(to, origin, length, arguments)
        self.refresh()

    def _copy_carefully(self, arguments: str) -> None:
        at_top = self._code.value(f"call fastcc i1 @BLOCK_COPY({arguments})")
        self._code.stop_if(at_top, Stop.COPY_AT_TOP)

    def _copy_small(self, to: Operand, origin: Operand, length: int, arguments: str) -> None:
        code = self._code
        highest = code.wide(code.value(f"call i32 @llvm.umax.i32(i32 {to}, i32 {origin})"))
        is_edge = code.value(f"icmp sge i64 {highest}, {self._target.size - length}")
        if self._target.profile.copy_unit == "words":
            smears = code.value(f"icmp ult i32 {code.value(f'sub i32 {to}, {origin}')}, {length}")
            is_edge = code.value(f"or i1 {is_edge}, {smears}")
        with code.when(is_edge, rare=True):
            self._copy_carefully(arguments)
        with code.when(code.value(f"xor i1 {is_edge}, true")):
            start = code.wide(to)
            source = code.offset("%memory", code.wide(origin))
            code.move(code.offset("%memory", start), source, length)
            code.mark(start)
            code.mark(code.value(f"add i64 {start}, {length - 1}"))
