"""A binary and its libraries, loaded and linked in a guest's memory. No code runs to do it.

Constructors do not run either, so a global holds what the file has for it. An import that no
library defines gets an address that holds no bytes, and whatever reaches it names the import.
"""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from samebits.native.architectures import ARCHITECTURES
from samebits.native.loaders.binary import Binary, Relocation, Site, Symbol, SymbolKind, aligned
from samebits.native.memory import GuestMemory, Region, merged, overlap
from samebits.native.names import find_symbol, matches, readable_name
from samebits.support.errors import BadInput

_LOWEST_ADDRESS = 0x10_0000
"""A file that can be moved goes above this, so that no small number is an address."""
_SCRATCH_ADDRESS = 0x6000_0000
"""Where the stack and the arguments go, if it is free."""
STACK_SIZE = 1 << 20
_STUB_SPACING = 64
"""So that a field of an imported structure is still told from the next import."""
_THREAD_HEADER = 0x2000
"""Windows's thread block is the largest."""
_THREAD_POINTER_BIAS = {"arm64": 16, "mips": -0x7000, "mipsel": -0x7000, "ppc": -0x7000}
"""How far above the thread pointer thread-local data starts. On x86 it ends there."""
_STAND_IN_DATA = {
    "__stack_chk_guard": None,
    "_rtld_global_ro": "glibc chose its variants for a baseline processor, so without FMA",
}
"""Imported data that is given as zeros, each with what that assumes."""
_STAND_IN_SIZE = 0x1000
_MOST_NAMED = 6
"""Globals in one line of a report."""


class Stub(NamedTuple):
    """What an address without bytes stands for."""

    name: str
    resolver: int | None = None
    """For an indirect function: the code that returns its address."""


@dataclass
class Loaded:
    name: str
    binary: Binary
    bias: int
    """What is added to the file's own addresses."""
    thread_block: int = 0

    def address_of(self, symbol: Symbol) -> int:
        bases = {SymbolKind.THREAD_LOCAL: self.thread_block, SymbolKind.ABSOLUTE: 0}
        return bases.get(symbol.kind, self.bias) + (symbol.address or 0)

    def holds(self, address: int) -> bool:
        return any(address - self.bias in region.span for region in self.binary.regions)

    @cached_property
    def _by_address(self) -> list[Symbol]:
        kinds = (SymbolKind.FUNCTION, SymbolKind.DATA)
        named = (s for s in self.binary.symbols if s.address is not None and s.kind in kinds)
        return sorted(named, key=lambda symbol: (symbol.address, symbol.is_exported))

    def symbol_at(self, address: int) -> Symbol | None:
        """The symbol that covers one of the file's own addresses."""
        index = bisect_right(self._by_address, address, key=lambda symbol: symbol.address or 0)
        symbol = self._by_address[index - 1] if index else None
        return symbol if symbol and address < (symbol.address or 0) + max(symbol.size, 1) else None


class Process:
    """Calls to the `replaced` imports are left to the caller, even if a library defines them."""

    def __init__(
        self, binaries: Sequence[tuple[str, Binary]], replaced: Sequence[str] = ()
    ) -> None:
        self.main = binaries[0][1]
        self.architecture = ARCHITECTURES[self.main.processor]
        self.memory = GuestMemory()
        self.stubs: dict[int, Stub] = {}
        self.unrelocated: list[range] = []
        """Bytes whose relocation is of a type that we do not know."""
        self.stand_ins: dict[str, range] = {}
        self._replaced = frozenset(replaced)
        self._stub_addresses: dict[Stub, int] = {}
        self._slots: dict[int, int] = {}
        self.files = [self._load(name, binary) for name, binary in binaries]
        self.bias = self.files[0].bias
        count = sum(len(each.binary.relocations) for each in self.files) + 256
        # These two are next to the code, which may reach them by a short branch or offset.
        near = self.files[0].bias + self.main.regions[0].span.start
        self._stub_start = self.memory.free_address(count * _STUB_SPACING, near)
        self.memory.reserved.append(
            range(self._stub_start, self._stub_start + count * _STUB_SPACING)
        )
        self.table = self.allocate(
            "the offset table", 8 * count, is_writable=False, near=near
        ).start
        self.stack = self.allocate("the stack", STACK_SIZE)
        self.thread_pointer = self._lay_out_thread()
        for loaded in reversed(self.files):
            for relocation in loaded.binary.relocations:
                self._relocate(loaded, relocation)
        self._fixed = merged(
            [*self.memory.fixed, *(r.span for r in self.memory.regions if not r.is_writable)]
        )

    def _load(self, name: str, binary: Binary) -> Loaded:
        if binary.processor != self.main.processor:
            raise BadInput(f"{name} is for {binary.processor}, and not for {self.main.processor}")
        start = min(region.span.start for region in binary.regions) & -0x1_0000
        size = max(region.span.stop for region in binary.regions) - start
        bias = 0
        if binary.is_movable:
            # In steps of 64 KiB, which MIPS needs.
            free = self.memory.free_address(size + 0x1_0000, max(start, _LOWEST_ADDRESS))
            bias = aligned(free, 0x1_0000) - start
        if start + size + bias > self.architecture.pointer_type.mask:
            raise BadInput(f"{name} ends past the top of the processor's memory")

        def moved(span: range) -> range:
            return range(span.start + bias, span.stop + bias)

        for region in binary.regions:
            owner, content = f"{region.name} of {name}", bytearray(region.content)
            self.memory.add(replace(region, name=owner, span=moved(region.span), content=content))
        self.memory.fixed += map(moved, binary.fixed)
        self.memory.tables += map(moved, binary.sections)
        return Loaded(name, binary, bias)

    def allocate(
        self, name: str, size: int, *, is_writable: bool = True, near: int = _SCRATCH_ADDRESS
    ) -> range:
        start = self.memory.free_address(size, near)
        return self.memory.add(Region(name, range(start, start + size), is_writable)).span

    def _lay_out_thread(self) -> int:
        """The main file's block goes where its processor's ABI says, and the others beyond it."""
        blocks = [(each, aligned(len(each.binary.thread_data), 64)) for each in self.files]
        total = sum(size for _, size in blocks) + _STAND_IN_SIZE
        span = self.allocate("thread-local storage", 2 * (total + _THREAD_HEADER))
        middle, alignment = aligned(span.start + total, 0x1000), self.main.thread_alignment
        bias = _THREAD_POINTER_BIAS.get(self.main.processor)
        is_below = bias is None and self.main.system != "windows"
        first = middle - aligned(len(self.main.thread_data), alignment) if is_below else middle
        pointer = (
            middle if bias is None else middle - (bias if bias < 0 else aligned(bias, alignment))
        )
        following = middle + (_THREAD_HEADER if bias is None else blocks[0][1])
        for loaded, size in blocks:
            if loaded is self.files[0] and self.main.system != "windows":
                loaded.thread_block = first
            else:
                loaded.thread_block, following = following, following + size
            self.memory.write(loaded.thread_block, loaded.binary.thread_data)
        self.errno = following
        if self.main.system == "windows":
            # The thread block: the stack's ends, the block itself, and the list of data blocks.
            word, blocks_at = self.architecture.pointer_type.size, following + 64
            fields = {1: self.stack.stop, 2: self.stack.start, 6: pointer, 11: blocks_at}
            for index, value in fields.items():
                self.put_pointer(pointer + index * word, value)
            self.put_pointer(blocks_at, self.files[0].thread_block)
        elif bias is None:
            self.put_pointer(pointer, pointer)
        return pointer

    def put_pointer(self, address: int, value: int) -> None:
        kind = self.architecture.pointer_type
        self.memory.write(
            address, (value & kind.mask).to_bytes(kind.size, self.architecture.byte_order)
        )

    def word_at(self, address: int, size: int) -> int:
        return int.from_bytes(self.memory.read(address, size), self.architecture.byte_order)

    def _relocate(self, loaded: Loaded, relocation: Relocation) -> None:
        place = relocation.address + loaded.bias
        if relocation.patch is None:
            self.unrelocated.append(range(place, place + 4))
        elif self.memory.holds(place, 1):
            relocation.patch(_LinkedSite(self, loaded, relocation))

    @cached_property
    def _exports(self) -> dict[str, list[tuple[Loaded, Symbol]]]:
        exports: dict[str, list[tuple[Loaded, Symbol]]] = {}
        for loaded in self.files:
            for symbol in loaded.binary.symbols:
                if symbol.is_exported and symbol.address is not None:
                    exports.setdefault(symbol.name, []).append((loaded, symbol))
        return exports

    def definition(self, wanted: Symbol, user: Loaded) -> tuple[Loaded, Symbol] | None:
        """Another file's definition of a symbol, in the version that was asked for if it has it."""
        found = [each for each in self._exports.get(wanted.name, ()) if each[0] is not user]
        found.sort(key=lambda each: (each[1].version != wanted.version, not each[1].is_default))
        return found[0] if found and not self._is_replaced(wanted.name) else None

    def _is_replaced(self, name: str) -> bool:
        return any(matches(each, name) for each in self._replaced)

    def resolve(self, symbol: Symbol, user: Loaded) -> tuple[Loaded, int]:
        """The file that defines the symbol, and its address."""
        owner, found = user, symbol
        if symbol.address is None:
            if not (definition := self.definition(symbol, user)):
                return user, self._undefined(symbol)
            owner, found = definition
        address = owner.address_of(found)
        is_indirect = found.kind is SymbolKind.INDIRECT
        return owner, self.stub(Stub(found.name, address)) if is_indirect else address

    def _undefined(self, symbol: Symbol) -> int:
        name = symbol.name
        if symbol.kind is SymbolKind.THREAD_LOCAL and name == "errno":
            return self.errno
        if name in ("_GLOBAL_OFFSET_TABLE_", "__gnu_local_gp"):
            return self.table
        if name in _STAND_IN_DATA:
            if name not in self.stand_ins:
                self.stand_ins[name] = self.allocate(name, _STAND_IN_SIZE)
            return self.stand_ins[name].start
        return 0 if symbol.is_weak and not self._is_replaced(name) else self.stub(Stub(name))

    def stub(self, stub: Stub) -> int:
        if stub not in self._stub_addresses:
            address = self._stub_start + _STUB_SPACING * len(self.stubs)
            self._stub_addresses[stub], self.stubs[address] = address, stub
        return self._stub_addresses[stub]

    def slot(self, value: int) -> int:
        if value not in self._slots:
            self._slots[value] = self.table + 8 * len(self._slots)
            self.put_pointer(self._slots[value], value)
        return self._slots[value]

    def locate(self, name: str) -> int:
        """The loaded address of a symbol of the main file, or of one of its own addresses."""
        main = self.files[0]
        if name[:2].lower() != "0x":
            return self.resolve(find_symbol(name, self.main.symbols, main.name), main)[1]
        try:
            address = int(name, 16) + self.bias
        except ValueError:
            raise BadInput(f"{name} is not an address") from None
        if not 0 <= address <= self.architecture.pointer_type.mask:
            raise BadInput(f"{name} is outside the processor's memory")
        return address

    def address_of_symbol(self, name: str) -> int | None:
        found = (
            each for each in self.main.symbols if each.name == name and each.address is not None
        )
        return next(map(self.files[0].address_of, found), None)

    def is_fixed(self, span: range) -> bool:
        """Whether the code cannot change these bytes."""
        return any(each.start <= span.start and span.stop <= each.stop for each in self._fixed)

    def is_address(self, word: int) -> bool:
        return word in self.stubs or self.memory.holds(word, 1)

    def is_unrelocated(self, span: range) -> bool:
        return any(overlap(span, each) for each in self.unrelocated)

    def describe(self, address: int) -> str:
        """An address as its own file has it, with the symbol that covers it."""
        if stub := self.stubs.get(address):
            return f"the import {readable_name(stub.name)}"
        loaded = next((each for each in self.files if each.holds(address)), None)
        if loaded is None:
            return f"{address:#x}"
        own, symbol = address - loaded.bias, loaded.symbol_at(address - loaded.bias)
        place = f"{own:#x}" if loaded is self.files[0] else f"{own:#x} of {loaded.name}"
        return f"{place} ({readable_name(symbol.name).partition('(')[0]})" if symbol else place

    def symbol_span(self, address: int) -> range | None:
        """Of the symbol that covers a loaded address, if its size is known."""
        for loaded in (each for each in self.files if each.holds(address)):
            if (symbol := loaded.symbol_at(address - loaded.bias)) and symbol.size:
                start = loaded.address_of(symbol)
                return range(start, start + symbol.size)
        return None

    def describe_bad(self, span: range) -> str:
        """Why these bytes cannot be read, or written."""
        if stub := self.stubs.get(span.start - (span.start - self._stub_start) % _STUB_SPACING):
            return f"{stub.name}, which is imported: give its library with --link"
        if span.start < 0x1000:
            return "through a null pointer: the signature may lack `this`, a convention or a global"
        if self.memory.holds(span.start, len(span)):
            return f"read-only memory at {self.describe(span.start)}"
        near = (
            r for r in self.memory.regions if overlap(r.span, range(span.start - 0x800, span.stop))
        )
        if region := next(near, None):
            return f"{span.stop - region.span.stop} bytes past the end of {region.name}"
        return f"at {span.start:#x}, where there is no memory"

    def global_assumptions(self, addresses: Collection[int]) -> list[str]:
        """What it means that the code reads these writable addresses before it writes them."""
        assumptions = [
            assumption
            for name, span in self.stand_ins.items()
            if (assumption := _STAND_IN_DATA[name]) and any(each in span for each in addresses)
        ]
        names: dict[str, None] = {}
        for address in sorted(addresses) if self.main.format != "raw" else ():
            if loaded := next((each for each in self.files if each.holds(address)), None):
                symbol = loaded.symbol_at(address - loaded.bias)
                names[readable_name(symbol.name) if symbol else self.describe(address)] = None
        if names:
            shown = ", ".join(list(names)[:_MOST_NAMED]) + (
                ", ..." if len(names) > _MOST_NAMED else ""
            )
            assumptions.append(
                f"globals are as the file has them, since no constructor ran: {shown}"
            )
        return assumptions


class _LinkedSite(Site):
    def __init__(self, process: Process, loaded: Loaded, relocation: Relocation) -> None:
        self._process, self._user, self._symbol = process, loaded, relocation.symbol
        self._owner, address = loaded, loaded.bias
        if relocation.symbol:
            self._owner, address = process.resolve(relocation.symbol, loaded)
        self.place, self.addend = relocation.address + loaded.bias, relocation.addend
        self.target = address + relocation.addend

    def read(self, size: int) -> int:
        content = self._process.memory.read(self.place, size)
        return int.from_bytes(content, self._process.architecture.byte_order, signed=True)

    def write(self, value: int, size: int, mask: int = -1) -> None:
        word = (value if mask == -1 else self.read(size) & ~mask | value & mask) % (1 << 8 * size)
        self._process.memory.write(
            self.place, word.to_bytes(size, self._process.architecture.byte_order)
        )

    def slot(self, value: int) -> int:
        return self._process.slot(value)

    @property
    def table(self) -> int:
        return self._process.table

    def indirect(self, resolver: int) -> int:
        return self._process.stub(Stub("an indirect function", resolver))

    def builtin(self, name: str) -> int:
        return self._process.stub(Stub(name))

    @property
    def thread_block(self) -> int:
        return self._owner.thread_block

    @property
    def thread_offset(self) -> int:
        # Without a symbol, the addend is an offset in the file's own block.
        address = self.target if self._symbol else self.thread_block + self.addend
        return address - self._process.thread_pointer

    def copy(self) -> None:
        process, symbol = self._process, self._symbol
        if symbol and (definition := process.definition(symbol, self._user)):
            source = definition[0].address_of(definition[1])
            if process.memory.holds(source, symbol.size):
                process.memory.write(self.place, process.memory.read(source, symbol.size))
        elif symbol and symbol.name not in _STAND_IN_DATA:
            process.unrelocated.append(range(self.place, self.place + symbol.size))
