"""ELF's relocation types by number, for each processor, as the System V supplements give them."""

from collections.abc import Callable

from samebits.native.loaders import binary
from samebits.native.loaders.binary import Patch, Site, absolute, no_change, relative

MIPS_HI16, MIPS_LO16, MIPS_GOT16 = 5, 6, 9
THREAD_OFFSET_BIAS = 0x8000
"""MIPS and PowerPC subtract it from an offset in a thread-local block, to use all 16 bits."""


def _word(size: int, value: Callable[[Site], int], mask: int = -1) -> Patch:
    return lambda site: site.write(value(site), size, mask)


def _high(value: int) -> int:
    """The high half, for an instruction that is followed by one which adds a signed low half."""
    return value + 0x8000 >> 16


def _descriptor(site: Site) -> None:
    site.write(site.builtin("__tls_descriptor") | site.thread_offset << 64, 16)


_AMD64: dict[int, Patch] = {
    0: no_change,
    **dict.fromkeys((1, 6, 7, 8), absolute(8)),
    **dict.fromkeys((2, 4), relative(4)),
    5: lambda site: site.copy(),
    **dict.fromkeys((9, 41, 42), binary.x86_slot),
    **dict.fromkeys((10, 11), absolute(4)),
    16: _word(8, lambda site: site.thread_block),
    17: _word(8, lambda site: site.target - site.thread_block),
    18: _word(8, lambda site: site.thread_offset),
    23: _word(4, lambda site: site.thread_offset),
    24: relative(8),
    36: _descriptor,
    37: _word(8, lambda site: site.indirect(site.target)),
}
_I386: dict[int, Patch] = {
    0: no_change,
    **dict.fromkeys((1, 8), absolute(4, adds=True)),
    **dict.fromkeys((2, 4), relative(4, adds=True)),
    **dict.fromkeys((3, 43), _word(4, lambda s: s.slot(s.target) + s.read(4) - s.table)),
    5: lambda site: site.copy(),
    **dict.fromkeys((6, 7), absolute(4)),
    9: _word(4, lambda site: site.target + site.read(4) - site.table),
    10: _word(4, lambda site: site.table + site.read(4) - site.place),
    **dict.fromkeys((14, 17), _word(4, lambda s: s.thread_offset + s.read(4))),
    35: _word(4, lambda site: site.thread_block),
    36: _word(4, lambda site: site.target - site.thread_block),
    42: _word(4, lambda site: site.indirect(site.target + site.read(4))),
}
_ARM64: dict[int, Patch] = {
    0: no_change,
    **dict.fromkeys((257, 1025, 1026, 1027), absolute(8)),
    258: absolute(4),
    260: relative(8),
    261: relative(4),
    **dict.fromkeys((275, 276), binary.arm64_page),
    **dict.fromkeys((277, 278, 284, 285, 286, 299), binary.arm64_offset),
    **dict.fromkeys((273, 280), _word(4, lambda site: site.target - site.place << 3, 0xFF_FFE0)),
    **dict.fromkeys((282, 283), binary.arm64_branch),
    311: binary.arm64_slot_page,
    312: binary.arm64_slot_offset,
    1024: lambda site: site.copy(),
    1028: _AMD64[16],
    1029: _AMD64[17],
    1030: _AMD64[18],
    1031: _descriptor,
    1032: _AMD64[37],
}
_POWERPC: dict[int, Patch] = {
    0: no_change,
    **dict.fromkeys((1, 20, 21, 22), absolute(4)),
    4: absolute(2),
    5: _word(2, lambda site: site.target >> 16),
    6: _word(2, lambda site: _high(site.target)),
    **dict.fromkeys((10, 23), _word(4, lambda site: site.target - site.place, 0x03FF_FFFC)),
    # The addend of a call through the PLT tells the linker of the caller's table, and no more.
    18: _word(4, lambda site: site.target - site.addend - site.place, 0x03FF_FFFC),
    19: lambda site: site.copy(),
    26: relative(4),
    68: _I386[35],
    73: _word(4, lambda site: site.thread_offset),
    78: _word(4, lambda site: site.target - site.thread_block - THREAD_OFFSET_BIAS),
    248: _word(4, lambda site: site.indirect(site.target)),
    250: relative(2),
    252: _word(2, lambda site: _high(site.target - site.place)),
}
_MIPS: dict[int, Patch] = {
    **dict.fromkeys((0, 37), no_change),
    **dict.fromkeys((2, 3), absolute(4, adds=True)),
    4: _word(4, lambda site: (site.target >> 2) + site.read(4), 0x03FF_FFFF),
    MIPS_HI16: _word(4, lambda site: _high(site.target), 0xFFFF),
    MIPS_LO16: _word(4, lambda site: site.target, 0xFFFF),
    7: _word(4, lambda site: site.target + site.read(4) - site.table, 0xFFFF),
    **dict.fromkeys((MIPS_GOT16, 11), _word(4, lambda s: s.slot(s.target) - s.table, 0xFFFF)),
    12: _word(4, lambda site: site.target + site.read(4) - site.table),
    38: _I386[35],
    39: _word(4, lambda s: s.target + s.read(4) - s.thread_block - THREAD_OFFSET_BIAS),
    47: _I386[14],
    126: lambda site: site.copy(),
    127: absolute(4),
}
MIPS_LOCAL_PAGE = _word(4, lambda s: s.slot(_high(s.target) << 16) - s.table, 0xFFFF)
"""GOT16 for a local symbol: the slot holds only the high half."""
MIPS_TABLE_DISTANCE = {
    MIPS_HI16: _word(4, lambda site: _high(site.table - site.place + site.addend), 0xFFFF),
    MIPS_LO16: _word(4, lambda site: site.table - site.place + site.addend + 4, 0xFFFF),
}
"""For the symbol `_gp_disp`."""

PATCHES = {
    "amd64": _AMD64,
    "i386": _I386,
    "arm64": _ARM64,
    "ppc": _POWERPC,
    "mips": _MIPS,
    "mipsel": _MIPS,
}
