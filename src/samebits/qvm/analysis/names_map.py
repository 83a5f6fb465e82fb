"""Symbols without types: q3asm's .map files, and the labels of our own assembly text."""

import re
from collections.abc import Iterable
from itertools import pairwise

from samebits.qvm.analysis.names import FunctionName, GlobalName, Names
from samebits.qvm.image import Image, Symbol
from samebits.qvm.opcodes import signed
from samebits.support.errors import BadInput
from samebits.support.files import MIB, StrPath, read_text

MAP_LIMIT = 64 * MIB
_LINE = re.compile(r"([0-3])\s+([0-9a-fA-F]{1,8})\s+([!-~]{1,200})")
# q3asm lists these in the code segment, though their values are offsets into bss.
_STACK_MARKS = ("_stackStart", "_stackEnd")


def read_names_map(path: StrPath, image: Image) -> Names:
    """Read lines of segment, hexadecimal value and name. Values count from a segment's start."""
    starts = (0, 0, image.data_length, len(image.data))
    entries = set(image.entries)
    symbols = []
    for number, line in enumerate(read_text(path, limit=MAP_LIMIT).splitlines(), 1):
        if not line.strip():
            continue
        found = _LINE.fullmatch(line.strip())
        if not found:
            raise BadInput(
                f"{path}, line {number}: expected a segment, a hexadecimal value and a name",
                hint="A .map file is what q3asm -m writes.",
            )
        segment, value, name = int(found[1]), signed(int(found[2], 16)), found[3]
        if name in _STACK_MARKS:
            continue
        if segment == 0 and value >= 0 and value not in entries:
            raise BadInput(
                f"{path}, line {number}: no function starts at {value}, where it puts {name}",
                hint=f"It belongs to another build than {image.name}.",
            )
        symbols.append(Symbol(name, starts[segment] + value, segment == 0))
    if not symbols:
        raise BadInput(f"{path}: has no names")
    return names_of_symbols(symbols, image)


def names_of_symbols(symbols: Iterable[Symbol], image: Image) -> Names:
    entries = set(image.entries)
    functions, labels = {}, {}
    for name, value, is_code in symbols:
        if not is_code:
            labels[value] = name
        elif value < 0 or value in entries:
            functions[value] = FunctionName(name, value)
    bounds = sorted({*labels, image.data_length, len(image.data), image.bss_end})
    following = dict(pairwise(bounds))
    globals_ = {}
    for address, name in labels.items():
        # Most of lit is strings without names, which belong to no symbol.
        in_lit = image.data_length <= address < len(image.data)
        reach = 1 if in_lit else following.get(address, address + 4) - address
        globals_[address] = GlobalName(name, address, reach=reach)
    return Names(functions, globals_)
