"""q3asm's .map files: lines of segment, hexadecimal value and name."""

import re
from collections.abc import Container

from samebits.qvm.reading.names import FunctionName, GlobalName, Names
from samebits.support.errors import BadInput
from samebits.support.files import MIB, StrPath, read_text

MAP_LIMIT = 64 * MIB
_LINE = re.compile(r"([0-3])\s+([0-9a-fA-F]{1,8})\s+([!-~]{1,200})")
_CODE = 0
# q3asm lists these in the code segment, though their values are offsets into bss.
_STACK_MARKS = ("_stackStart", "_stackEnd")


def read_names_map(
    path: StrPath, *, entries: Container[int], data_length: int, lit_length: int
) -> Names:
    """Read a .map file. Its values count from the start of each segment."""
    starts = {1: 0, 2: data_length, 3: data_length + lit_length}
    functions: dict[int, FunctionName] = {}
    globals_: dict[int, GlobalName] = {}
    for number, line in enumerate(read_text(path, limit=MAP_LIMIT).splitlines(), 1):
        if not line.strip():
            continue
        found = _LINE.fullmatch(line.strip())
        if not found:
            raise BadInput(
                f"{path}, line {number}: expected a segment, a hexadecimal value and a name",
                hint="A .map file is what q3asm -m writes.",
            )
        segment, value, name = int(found[1]), int(found[2], 16), found[3]
        if segment != _CODE:
            globals_[starts[segment] + value] = GlobalName(name, starts[segment] + value)
        elif value >> 31:
            functions[value - (1 << 32)] = FunctionName(name, value - (1 << 32))
        elif name not in _STACK_MARKS:
            if value not in entries:
                raise BadInput(
                    f"{path}, line {number}: no function starts at {value}, where it puts {name}",
                    hint="The file belongs to another build.",
                )
            functions[value] = FunctionName(name, value)
    if not functions and not globals_:
        raise BadInput(f"{path}: has no names")
    return Names(functions, globals_)
