"""ELF libraries, executables and objects."""

import struct
from collections.abc import Iterator

from lief import ELF

from samebits.native.loaders import elf_relocations as types
from samebits.native.loaders.binary import (
    Binary,
    Relocation,
    Symbol,
    SymbolKind,
    absolute,
    aligned,
    text_of,
)
from samebits.native.memory import MOST_MEMORY, Region
from samebits.support.errors import BadInput

_PROCESSORS = {
    # By machine, word size and byte order, as the header numbers them.
    (62, 2, 1): "amd64",
    (3, 1, 1): "i386",
    (183, 2, 1): "arm64",
    (8, 1, 2): "mips",
    (8, 1, 1): "mipsel",
    (20, 1, 2): "ppc",
}
_KINDS = {2: SymbolKind.FUNCTION, 6: SymbolKind.THREAD_LOCAL, 10: SymbolKind.INDIRECT}
_SECTION_SYMBOL, _FILE_SYMBOL, _LOCAL, _WEAK = 3, 4, 0, 2
_UNDEFINED, _ABSOLUTE, _COMMON = 0, 0xFFF1, 0xFFF2
_WRITE, _ALLOCATE, _EXECUTE, _THREAD_LOCAL = 1, 2, 4, 0x400
_HIDDEN_VERSION = 0x8000
_MIPS_N32, _MIPS_FP64, _MIPS_NAN2008, _MIPS_RELEASE_6 = 0x20, 0x200, 0x400, 9
_IMPORT_TABLES = (".got", ".got.plt", ".plt", ".data.rel.ro", ".got2")


def processor_of(content: bytes) -> str:
    size, order = content[4], content[5]
    (machine,) = struct.unpack_from(">H" if order == 2 else "<H", content, 18)
    if (machine, size, order) not in _PROCESSORS:
        raise BadInput(f"it is for a processor that we do not run (ELF machine {machine})")
    return _PROCESSORS[machine, size, order]


def load(content: bytes) -> Binary:
    binary = Binary("ELF", processor_of(content), "linux")
    if not (parsed := ELF.parse(content)):
        raise BadInput("its ELF headers are damaged")
    flags = parsed.header.processor_flag
    if binary.processor.startswith("mips"):
        if flags & (_MIPS_N32 | _MIPS_NAN2008) or flags >> 28 >= _MIPS_RELEASE_6:
            raise BadInput("it needs MIPS n32, release 6 or the 2008 NaNs, which we do not run")
        binary.has_wide_float_registers = bool(flags & _MIPS_FP64)
    is_object = parsed.header.file_type == ELF.Header.FILE_TYPE.REL
    binary.is_movable = is_object or parsed.header.file_type == ELF.Header.FILE_TYPE.DYN
    (_Object if is_object else _Linked)(content, parsed, binary).read()
    return binary


class _Reader:
    def __init__(self, content: bytes, parsed: ELF.Binary, binary: Binary) -> None:
        self.content, self.parsed, self.binary = content, parsed, binary
        self.patches = types.PATCHES[binary.processor]
        self.is_mips = binary.processor.startswith("mips")

    def bytes_at(self, offset: int, size: int) -> bytearray:
        if offset + size > len(self.content):
            raise BadInput(
                f"it has {len(self.content):,} bytes, but its headers speak of {offset + size:,}",
                hint="It looks truncated.",
            )
        return bytearray(self.content[offset : offset + size])

    def type_of(self, relocation: ELF.Relocation) -> int:
        """LIEF's own names leave out some types."""
        elf_class = self.parsed.header.identity_class
        return relocation.r_info(elf_class) & (0xFF if self.content[4] == 1 else 0xFFFF_FFFF)

    def address_of(self, symbol: ELF.Symbol) -> int:
        return symbol.value

    def symbol(self, symbol: ELF.Symbol) -> Symbol:
        info, version = symbol.information, symbol.symbol_version
        kind = _KINDS.get(info & 0xF, SymbolKind.DATA)
        named_version = version.symbol_version_auxiliary if version else None
        return Symbol(
            text_of(symbol.name).partition("@")[0],
            None if symbol.shndx == _UNDEFINED else self.address_of(symbol),
            SymbolKind.ABSOLUTE if symbol.shndx == _ABSOLUTE else kind,
            symbol.size,
            text_of(named_version.name) if named_version else "",
            is_default=not (version and version.value & _HIDDEN_VERSION),
            is_weak=info >> 4 == _WEAK,
            is_exported=info >> 4 != _LOCAL,
        )

    def named_symbols(self) -> list[Symbol]:
        # Arm marks code and data with symbols such as `$x`.
        return [
            self.symbol(each)
            for each in self.parsed.symbols
            if each.information & 0xF not in (_SECTION_SYMBOL, _FILE_SYMBOL)
            and text_of(each.name)[:1] not in ("", "$")
        ]

    def symbol_of(self, relocation: ELF.Relocation) -> Symbol | None:
        has_symbol = relocation.info and relocation.symbol
        return self.symbol(relocation.symbol) if has_symbol and relocation.symbol else None


class _Linked(_Reader):
    def read(self) -> None:
        binary = self.binary
        for segment in self.parsed.segments:
            span = range(segment.virtual_address, segment.virtual_address + segment.virtual_size)
            if segment.type == ELF.Segment.TYPE.LOAD and span:
                content = self.bytes_at(segment.file_offset, segment.physical_size)
                is_writable, is_code = bool(segment.raw_flags & 2), bool(segment.raw_flags & 1)
                binary.regions.append(Region("a segment", span, is_writable, is_code, content))
            elif segment.type == ELF.Segment.TYPE.GNU_RELRO:
                binary.fixed.append(span)
            elif segment.type == ELF.Segment.TYPE.TLS and segment.virtual_size < MOST_MEMORY:
                content = self.bytes_at(segment.file_offset, segment.physical_size)
                binary.thread_data = bytes(content).ljust(segment.virtual_size, b"\0")
                binary.thread_alignment = segment.alignment
        for section in self.parsed.sections:
            span = range(section.virtual_address, section.virtual_address + section.size)
            if section.flags & _ALLOCATE and not section.flags & _THREAD_LOCAL:
                binary.sections.append(span)
                binary.fixed += [span] if section.name in _IMPORT_TABLES else []
        binary.symbols = self.named_symbols()
        binary.relocations = list(self._mips_table()) if self.is_mips else []
        for each in (*self.parsed.dynamic_relocations, *self.parsed.pltgot_relocations):
            if each.is_relatively_encoded:
                patch = absolute(4 * self.content[4], adds=True)
                binary.relocations.append(Relocation(each.address, patch))
            else:
                known = self.patches.get(self.type_of(each))
                symbol = self.symbol_of(each)
                binary.relocations.append(Relocation(each.address, known, symbol, each.addend))

    def _mips_table(self) -> Iterator[Relocation]:
        """MIPS has no relocations for its global offset table: local entries, then one a symbol."""
        tag = ELF.DynamicEntry.TAG
        wanted = (tag.PLTGOT, tag.MIPS_LOCAL_GOTNO, tag.MIPS_GOTSYM)
        entries = [entry.value for each in wanted if (entry := self.parsed.get(each))]
        if len(entries) < len(wanted):
            return
        table, local_count, first_symbol = entries
        if 4 * local_count > len(self.content):
            raise BadInput("its global offset table is larger than the file")
        self.binary.symbols.append(Symbol("_gp", table + 0x7FF0, SymbolKind.DATA))
        for number in range(local_count):
            yield Relocation(table + 4 * number, absolute(4, adds=True))
        for number, symbol in enumerate(list(self.parsed.dynamic_symbols)[first_symbol:]):
            yield Relocation(table + 4 * (local_count + number), absolute(4), self.symbol(symbol))


class _Object(_Reader):
    """An object's sections have no addresses yet, so they are laid out one after another."""

    def read(self) -> None:
        binary = self.binary
        self._starts: dict[int, int] = {}
        self._by_offset: dict[int, Region] = {}
        self._common: dict[str, int] = {}
        self._end = 0
        for number, section in enumerate(self.parsed.sections):
            if not section.flags & _ALLOCATE or not section.size:
                continue
            is_stored = section.type != ELF.Section.TYPE.NOBITS
            content = self.bytes_at(section.offset, section.size) if is_stored else bytearray()
            if section.flags & _THREAD_LOCAL and section.size < MOST_MEMORY:
                binary.thread_alignment = max(binary.thread_alignment, section.alignment)
                start = self._starts[number] = aligned(len(binary.thread_data), 64)
                binary.thread_data = binary.thread_data.ljust(start, b"\0")
                binary.thread_data += bytes(content).ljust(section.size, b"\0")
                continue
            region = self._place(
                text_of(section.name), section.size, section.alignment, section.flags
            )
            region.content, self._starts[number] = content, region.span.start
            binary.fixed += [region.span] if region.name.startswith(_IMPORT_TABLES) else []
            if is_stored:
                self._by_offset[section.offset] = region
        binary.symbols = self.named_symbols()
        binary.relocations = list(self._relocations())

    def _place(self, name: str, size: int, alignment: int, flags: int) -> Region:
        start = aligned(self._end, alignment)
        self._end = start + size
        span = range(start, self._end)
        region = Region(name, span, bool(flags & _WRITE), bool(flags & _EXECUTE))
        self.binary.regions.append(region)
        return region

    def address_of(self, symbol: ELF.Symbol) -> int:
        if symbol.shndx != _COMMON:
            return self._starts.get(symbol.shndx, 0) + symbol.value
        if (name := text_of(symbol.name)) not in self._common:
            self._common[name] = self._place(name, symbol.size, symbol.value, _WRITE).span.start
        return self._common[name]

    def _relocations(self) -> Iterator[Relocation]:
        listed = list(self.parsed.object_relocations)
        for position, each in enumerate(listed):
            if not each.section or not (region := self._by_offset.get(each.section.offset)):
                continue
            kind, symbol, addend = self.type_of(each), self.symbol_of(each), each.addend
            patch = self.patches.get(kind)
            is_local_page = kind == types.MIPS_GOT16 and symbol and not symbol.is_exported
            if self.is_mips and (kind in types.MIPS_TABLE_DISTANCE or is_local_page):
                addend = self._mips_addend(region, listed[position:])
                patch = types.MIPS_LOCAL_PAGE if is_local_page else patch
                if symbol and symbol.name == "_gp_disp":
                    patch = types.MIPS_TABLE_DISTANCE[kind]
            yield Relocation(region.span.start + each.address, patch, symbol, addend)

    def _mips_addend(self, region: Region, following: list[ELF.Relocation]) -> int:
        """A high half's addend has its low 16 bits in the next LO16 for the same symbol."""

        def half(relocation: ELF.Relocation) -> int:
            layout = ">2xh" if self.binary.processor == "mips" else "<h"
            return int(struct.unpack_from(layout, region.content, relocation.address)[0])

        first = following[0]
        lows = (r for r in following if self.type_of(r) == types.MIPS_LO16 and r.info == first.info)
        low = next(lows, None)
        return half(first) if low is first else (half(first) << 16) + (half(low) if low else 0)
