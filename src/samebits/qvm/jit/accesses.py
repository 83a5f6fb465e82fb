"""One function's loads, stores and copies. Only an address that is not known is masked."""

from collections.abc import Iterator

from samebits.qvm.flow import BytecodeFunction
from samebits.qvm.jit.code import Area, Code, Operand
from samebits.qvm.jit.loops import Loops
from samebits.qvm.jit.operations import Local, Word, binary, bits
from samebits.qvm.jit.promoted_locals import PromotedLocals
from samebits.qvm.jit.target import PAGE_BITS, Stop
from samebits.qvm.opcodes import WORD_MASK, Op

_VECTOR_LENGTHS = (4, 8, 12, 16)


class Accesses:
    def __init__(self, code: Code, function: BytecodeFunction, loops: Loops, inlined: bool) -> None:
        self._code, self._target, self._function = code, code.target, function
        self._inlined = inlined
        # The engine's own frame lies above the outermost function's, so this much is in memory.
        self._reach = function.frame_size + code.target.profile.entry_frame
        self._loops = loops
        self._in_loop = False
        inside = (offset for offset in self._loops.locals if 0 <= offset <= self._reach - 4)
        self.promoted = PromotedLocals(code, inside)

    def begin_block(self, start: int) -> None:
        quiet = self._loops.quiet
        if start not in quiet:
            self.promoted.lagging = not quiet.isdisjoint(self._function.predecessors[start])
            self.promoted.flush()
        self.promoted.lagging = start in quiet
        self._in_loop = start in self._loops.blocks

    def _in_frame(self, address: Word, length: int) -> int | None:
        is_inside = isinstance(address, Local) and 0 <= address.offset <= self._reach - length
        return address.offset if isinstance(address, Local) and is_inside else None

    def _global(self, address: Word, length: int) -> int | None:
        is_global = isinstance(address, int) and 0 <= address <= self._target.stack_floor - length
        return address if isinstance(address, int) and is_global else None

    def load(self, address: Word, width: int) -> str:
        code, promoted, kind = self._code, self.promoted, f"i{8 * width}"
        if (offset := self._in_frame(address, width)) is not None:
            if width == 4 and offset in promoted:
                return promoted.read(offset)
            promoted.flush(promoted.overlapping(offset, width))
            value = code.load(kind, code.offset("%frame", offset), Area.STACK)
        elif (place := self._global(address, width)) is not None:
            value = code.load(kind, code.offset("%memory", place), Area.GLOBAL)
        else:
            value = self._load_computed(bits(code, address), kind)
        return value if width == 4 else code.value(f"zext {kind} {value} to i32")

    def store(self, address: Word, word: Word, width: int, *, may_fault: bool = True) -> None:
        code, promoted, kind = self._code, self.promoted, f"i{8 * width}"
        value = bits(code, word)
        if width < 4:
            value = code.value(f"trunc i32 {value} to {kind}")
        offset = self._in_frame(address, width)
        if offset is not None and width == 4 and offset in promoted:
            promoted.write(offset, value)
        elif offset is not None:
            promoted.flush(overlapping := promoted.overlapping(offset, width))
            code.store(kind, value, code.offset("%frame", offset), Area.STACK)
            promoted.refresh(overlapping)
        elif (place := self._global(address, width)) is not None:
            code.store(kind, value, code.offset("%memory", place), Area.GLOBAL)
            code.mark(place)
        else:
            for computed, area in self._ways(bits(code, address), writes=True, may_fault=may_fault):
                code.store(kind, value, code.offset("%memory", computed), area)
                code.mark(computed)

    def _load_computed(self, word: Operand, kind: str) -> str:
        code = self._code
        result = code.variable(kind)
        for computed, area in self._ways(word, writes=False, may_fault=True):
            value = code.load(kind, code.offset("%memory", computed), area)
            code.emit(f"store {kind} {value}, ptr {result}")
        return code.value(f"load {kind}, ptr {result}")

    def _ways(self, word: Operand, *, writes: bool, may_fault: bool) -> Iterator[tuple[str, Area]]:
        """Each path that a computed access may take, for the caller to write the access into.

        Where promoted locals need watching, one comparison shows that an address needs no mask and
        misses the stack, as most do. In an inlined helper, it shows that a store leaves the
        arguments alone.
        """
        code = self._code
        watches_promoted = self._in_loop and self.promoted.are_at_risk(writes=writes)
        if not (watches_promoted or (self._inlined and writes)):
            yield from self._anywhere(word, writes, may_fault)
            return
        address = code.settled(code.wide(word))
        is_global = code.value(f"icmp ult i64 {address}, {max(self._target.stack_floor - 3, 0)}")
        with code.either(is_global) as otherwise:
            yield address, Area.GLOBAL
            otherwise()
            yield from self._anywhere(word, writes, may_fault)

    def _anywhere(self, word: Operand, writes: bool, may_fault: bool) -> Iterator[tuple[str, Area]]:
        code = self._code
        if may_fault and self._target.profile.beyond_mask == "fault":
            beyond = code.value(f"icmp ugt i32 {word}, {self._target.size - 1}")
            code.stop_if(beyond, Stop.BEYOND_MEMORY, word)
        address = code.masked(word)
        with self.promoted.around_access(address, writes=writes):
            yield address, Area.ANYWHERE

    def copy(self, destination: Word, source: Word, length: int) -> None:
        code, length = self._code, length & WORD_MASK
        if length in _VECTOR_LENGTHS and self._are_apart(destination, source, length):
            # One wide load of a vector that was just stored by words would stall the processor.
            for offset in range(0, length, 4):
                word = self.load(binary(code, Op.ADD, source, offset), 4)
                self.store(binary(code, Op.ADD, destination, offset), word, 4)
            return
        to, origin = bits(code, destination), bits(code, source)
        arguments = f"ptr %context, ptr %memory, i32 {to}, i32 {origin}, i64 {length}"
        self.promoted.flush()
        if length % 4 or length > 1 << PAGE_BITS or not length:
            self._copy_carefully(arguments)
        else:
            self._copy_small(to, origin, length, arguments)
        self.promoted.refresh()

    def _are_apart(self, one: Word, other: Word, length: int) -> bool:
        """Whether both ranges are known, short of the top of memory, and share no byte."""
        if isinstance(one, Local) and isinstance(other, Local):
            distance = abs(one.offset - other.offset)
        elif isinstance(one, int) and isinstance(other, int):
            distance = abs(one - other)
        else:
            distance = length
        return distance >= length and all(
            self._in_frame(end, length + 1) is not None or self._global(end, length) is not None
            for end in (one, other)
        )

    def _copy_carefully(self, arguments: str) -> None:
        self._code.fail_if_negative(self._code.value(f"call fastcc i64 @BLOCK_COPY({arguments})"))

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
