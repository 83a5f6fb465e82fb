"""macOS libraries, executables and objects (Mach-O)."""

import struct
from collections.abc import Iterator

from lief import MachO

from samebits.native.loaders import binary as patches
from samebits.native.loaders.binary import (
    Binary,
    Patch,
    Relocation,
    Site,
    Symbol,
    SymbolKind,
    absolute,
    no_change,
    text_of,
)
from samebits.native.memory import MOST_MEMORY, Region
from samebits.support.errors import BadInput

MAGICS = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa\xce")
UNIVERSAL_MAGIC = b"\xca\xfe\xba\xbe"
_PROCESSORS = {0x0100_0007: "amd64", 7: "i386", 0x0100_000C: "arm64"}
_OBJECT, _DEBUGGING, _IN_SECTION, _EXTERNAL = 1, 0xE0, 0xE, 1
_ZERO_FILLED, _THREAD_DATA, _POINTER_TABLES = (1, 0xC, 0x12), (0x11, 0x12), (6, 7)
"""Types of section."""
_ARM64_ADDEND = 10
_SUBTRACTOR = {"amd64": 5, "arm64": 1}


def _x86_relative(site: Site) -> None:
    site.write(site.target + site.read(4) - site.place - 4, 4)


def _x86_slot(site: Site) -> None:
    site.write(site.slot(site.target) + site.read(4) - site.place - 4, 4)


_OBJECT_PATCHES: dict[str, dict[int, Patch]] = {
    "amd64": {**dict.fromkeys((1, 2, 6, 7, 8), _x86_relative), 3: _x86_slot, 4: _x86_slot},
    "arm64": {
        2: patches.arm64_branch,
        3: patches.arm64_page,
        4: patches.arm64_offset,
        5: patches.arm64_slot_page,
        6: patches.arm64_slot_offset,
    },
}


def slices(content: bytes) -> dict[str, bytes]:
    """The file for each processor that we run: several, if it is a universal binary."""
    parts = [content]
    if content[:4] == UNIVERSAL_MAGIC:
        count = int.from_bytes(content[4:8], "big")
        entries = (struct.unpack_from(">8xII", content, 8 + 20 * index) for index in range(count))
        parts = [content[offset : offset + size] for offset, size in entries]
    kinds = (int.from_bytes(part[4:8], "little") for part in parts)
    found = {_PROCESSORS[k]: part for k, part in zip(kinds, parts, strict=True) if k in _PROCESSORS}
    if not found:
        raise BadInput("it is for a processor that we do not run in Mach-O files")
    return found


def load(content: bytes, processor: str) -> Binary:
    binary = Binary("Mach-O", processor, "macos")
    if not (universal := MachO.parse(content)) or not (parsed := universal.at(0)):
        raise BadInput("its Mach-O headers are damaged")
    is_object = int.from_bytes(content[12:16], "little") == _OBJECT
    for section in parsed.sections:
        _add_section(binary, content, section)
    table = list(parsed.symbols)
    symbols = [_symbol(binary, each) for each in table]
    binary.symbols = [
        symbol
        for symbol, entry in zip(symbols, table, strict=True)
        if symbol.name and not entry.raw_type & _DEBUGGING and not symbol.name.startswith("ltmp")
    ]
    word = 4 if processor == "i386" else 8
    if is_object:
        binary.is_movable = processor != "i386"
        for section in parsed.sections:
            if not text_of(section.segment_name).startswith(("__LD", "__DWARF")):
                binary.relocations += _object_relocations(binary, content, section, symbols)
        return binary
    for rebase in parsed.relocations:
        if isinstance(rebase, MachO.RelocationFixup):
            binary.relocations.append(
                Relocation(rebase.address, absolute(word), None, rebase.target)
            )
        else:
            binary.relocations.append(Relocation(rebase.address, absolute(word, adds=True)))
    binary.is_movable = parsed.imagebase == 0
    for binding in parsed.bindings:
        if binding and binding.symbol:
            symbol = _symbol(binary, binding.symbol)
            binary.relocations.append(
                Relocation(binding.address, absolute(word), symbol, binding.addend)
            )
    return binary


def _add_section(binary: Binary, content: bytes, section: MachO.Section) -> None:
    kind, segment = section.type.value, text_of(section.segment_name)
    span = range(section.virtual_address, section.virtual_address + section.size)
    if not span or segment.startswith(("__LD", "__DWARF")):
        return
    stored = b"" if kind in _ZERO_FILLED else content[section.offset :][: section.size]
    if kind not in _ZERO_FILLED and len(stored) < section.size:
        raise BadInput("a section ends past the end of the file", hint="It looks truncated.")
    if kind in _THREAD_DATA and section.size < MOST_MEMORY:
        binary.thread_data += stored.ljust(section.size, b"\0")
    is_code = segment == "__TEXT"
    binary.regions.append(
        Region(text_of(section.name), span, not is_code, is_code, bytearray(stored))
    )
    if kind in _POINTER_TABLES or segment == "__DATA_CONST":
        binary.fixed.append(span)


def _symbol(binary: Binary, entry: MachO.Symbol) -> Symbol:
    name = text_of(entry.name).removeprefix("_")
    if entry.raw_type & _IN_SECTION != _IN_SECTION:
        return Symbol(name, None)
    is_code = any(entry.value in each.span and each.name == "__text" for each in binary.regions)
    kind = SymbolKind.FUNCTION if is_code else SymbolKind.DATA
    return Symbol(name, entry.value, kind, is_exported=bool(entry.raw_type & _EXTERNAL))


def _object_relocations(
    binary: Binary, content: bytes, section: MachO.Section, symbols: list[Symbol]
) -> Iterator[Relocation]:
    """Read from the records themselves, since some of them only qualify the next."""
    start, count = section.relocation_offset, section.numberof_relocations
    addend, subtracted = 0, None
    for offset, bits in struct.iter_unpack("<II", content[start : start + 8 * count]):
        index, is_relative, size = bits & 0xFF_FFFF, bits >> 24 & 1, 1 << (bits >> 25 & 3)
        symbol, kind = symbols[index] if bits >> 27 & 1 else None, bits >> 28
        address = section.virtual_address + offset
        if binary.processor == "i386":
            # It stays where it is, so only a reference to an import would have to change.
            yield from [Relocation(address, None)] if symbol and offset >> 31 == 0 else []
        elif binary.processor == "arm64" and kind == _ARM64_ADDEND:
            addend = (index ^ 0x80_0000) - 0x80_0000
        elif kind == _SUBTRACTOR[binary.processor]:
            subtracted = symbol or Symbol("", 0)
        else:
            patch = _OBJECT_PATCHES[binary.processor].get(kind)
            if subtracted:
                patch = _difference(symbol or Symbol("", 0), subtracted, size)
            elif kind == 0:
                patch = absolute(size, adds=True)
            elif is_relative and not symbol:
                patch = no_change
            yield Relocation(address, patch, symbol, addend)
            addend, subtracted = 0, None


def _difference(first: Symbol, second: Symbol, size: int) -> Patch | None:
    if first.address is None or second.address is None:
        return None
    distance = first.address - second.address
    return lambda site: site.write(site.read(size) + distance, size)
