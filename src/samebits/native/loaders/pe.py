"""Windows libraries and executables (PE), and their objects (COFF)."""

import re
import struct

from lief import COFF, PE

from samebits.native.loaders.binary import (
    Binary,
    Patch,
    Relocation,
    Site,
    Symbol,
    SymbolKind,
    absolute,
    aligned,
    no_change,
    text_of,
)
from samebits.native.memory import MOST_MEMORY, Region
from samebits.support.errors import BadInput

MACHINES = {0x8664: "amd64", 0x14C: "i386", 0xAA64: "arm64"}
_EXECUTE, _WRITE, _DISCARDED = 0x2000_0000, 0x8000_0000, 0x0200_0A00
_BASE_RELOCATIONS = {0: no_change, 3: absolute(4, adds=True), 10: absolute(8, adds=True)}
_IMPORT_PREFIX = "__imp_"


def _from_end(distance: int) -> Patch:
    """Relative to the end of the instruction, which is `distance` bytes after the place."""
    return lambda site: site.write(site.target + site.read(4) - site.place - distance, 4)


_OBJECT_PATCHES: dict[str, dict[int, Patch]] = {
    "amd64": {
        1: absolute(8, adds=True),
        2: absolute(4, adds=True),
        **{4 + extra: _from_end(4 + extra) for extra in range(6)},
    },
    "i386": {6: absolute(4, adds=True), 20: _from_end(4)},
    "arm64": {},
}


def processor_of(content: bytes) -> str:
    header = struct.unpack_from("<I", content, 0x3C)[0] + 4 if content[:2] == b"MZ" else 0
    (machine,) = struct.unpack_from("<H", content, header)
    if machine not in MACHINES:
        raise BadInput(f"it is for a processor that we do not run (PE machine {machine:#x})")
    return MACHINES[machine]


def _plain_name(name: str, processor: str) -> str:
    """Without the marks of i386's conventions: `_f`, `_f@8` and `@f@8`."""
    return re.sub(r"^[_@]|@\d+$", "", name) if processor == "i386" and name[:1] != "?" else name


def _stored(content: bytes, offset: int, size: int) -> bytearray:
    if offset + size > len(content):
        raise BadInput("a section ends past the end of the file", hint="It looks truncated.")
    return bytearray(content[offset : offset + size] if offset else b"")


def _kind_at(binary: Binary, address: int) -> SymbolKind:
    is_code = any(address in region.span and region.is_code for region in binary.regions)
    return SymbolKind.FUNCTION if is_code else SymbolKind.DATA


def load(content: bytes) -> Binary:
    binary = Binary("PE", processor_of(content), "windows")
    if not (parsed := PE.parse(content)):
        raise BadInput("its PE headers are damaged")
    base, word = parsed.optional_header.imagebase, 4 if binary.processor == "i386" else 8
    starts = []
    for section in parsed.sections:
        start, flags = base + section.virtual_address, section.characteristics
        span = range(start, start + (section.virtual_size or section.sizeof_raw_data))
        stored = _stored(content, section.pointerto_raw_data, section.sizeof_raw_data)
        region = Region(
            text_of(section.name), span, bool(flags & _WRITE), bool(flags & _EXECUTE), stored
        )
        binary.regions += [region] if span else []
        starts.append(start)
    exports = parsed.get_export()
    for entry in exports.entries if exports else ():
        name, address = text_of(entry.name) or f"#{entry.ordinal}", base + entry.address
        if not entry.is_forwarded:
            binary.symbols.append(
                Symbol(name, address, _kind_at(binary, address), is_exported=True)
            )
    for symbol in parsed.symbols:
        if 0 < symbol.section_idx <= len(starts) and not text_of(symbol.name).startswith("."):
            address = starts[symbol.section_idx - 1] + symbol.value
            name = _plain_name(text_of(symbol.name), binary.processor)
            binary.symbols.append(Symbol(name, address, _kind_at(binary, address)))
    for block in parsed.relocations:
        for fixup in block.entries:
            address = base + block.virtual_address + (fixup.data & 0xFFF)
            binary.relocations.append(Relocation(address, _BASE_RELOCATIONS.get(fixup.data >> 12)))
    binary.is_movable = bool(binary.relocations)
    for library in parsed.imports:
        for imported in library.entries:
            name = text_of(imported.name) or f"{text_of(library.name)}#{imported.ordinal}"
            slot = base + imported.iat_address
            binary.symbols.append(Symbol(name, None))
            binary.relocations.append(Relocation(slot, absolute(word), binary.symbols[-1]))
            binary.fixed.append(range(slot, slot + word))
    if (thread := parsed.tls) and thread.sizeof_zero_fill < MOST_MEMORY:
        binary.thread_data = bytes(thread.data_template) + bytes(thread.sizeof_zero_fill)
    return binary


def load_object(content: bytes) -> Binary:
    binary = Binary("COFF", processor_of(content), "windows", is_movable=True)
    if not (parsed := COFF.parse(content)):
        raise BadInput("its COFF headers are damaged")
    starts, end = {}, 0
    for number, section in enumerate(parsed.sections, 1):
        flags, size = section.characteristics, section.sizeof_raw_data
        if size and not flags & _DISCARDED:
            start = starts[number] = aligned(end, 64)
            end, offset = start + size, section.pointerto_raw_data
            stored = _stored(content, offset, size) if offset else bytearray()
            is_writable, is_code = bool(flags & _WRITE), bool(flags & _EXECUTE)
            name = text_of(section.name)
            binary.regions.append(Region(name, range(start, end), is_writable, is_code, stored))

    def symbol_of(symbol: COFF.Symbol) -> Symbol:
        name = _plain_name(text_of(symbol.name).removeprefix(_IMPORT_PREFIX), binary.processor)
        if symbol.section_idx not in starts:
            return Symbol(name, None)
        address = starts[symbol.section_idx] + symbol.value
        return Symbol(name, address, _kind_at(binary, address), is_exported=True)

    named = (
        each for each in parsed.symbols if text_of(each.name)[:1] != "." and each.section_idx >= 0
    )
    binary.symbols = list(map(symbol_of, named))
    for number, section in enumerate(parsed.sections, 1):
        for index, each in enumerate(section.relocations if number in starts else ()):
            # LIEF's own names leave out some types, so the number is read from the record.
            (kind,) = struct.unpack_from(
                "<H", content, section.pointerto_relocation + 10 * index + 8
            )
            patch = _OBJECT_PATCHES[binary.processor].get(kind) if each.symbol else None
            if patch and each.symbol and text_of(each.symbol.name).startswith(_IMPORT_PREFIX):
                patch = _through_slot(patch)
            symbol = symbol_of(each.symbol) if each.symbol else None
            binary.relocations.append(Relocation(starts[number] + each.address, patch, symbol))
    return binary


def _through_slot(patch: Patch) -> Patch:
    """`__imp_f` is the slot of the import table that holds the address of `f`."""

    def patched(site: Site) -> None:
        site.target = site.slot(site.target)
        patch(site)

    return patched
