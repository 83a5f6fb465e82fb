"""An image at a glance: its header and traps, its functions, and its strings."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from samebits.qvm.analysis.constants import TAKES_FLOATS, meaning_of
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.flow import function_at
from samebits.qvm.opcodes import Op
from samebits.qvm.trap_tables import trap_number


def summary(program: NamedImage) -> dict[str, Any]:
    image = program.image
    traps = sorted((target for target in program.call_sites if target < 0), reverse=True)
    return {
        "sha256": image.sha256,
        "bytes": len(image.content),
        "version": image.version,
        "module": image.module,
        "module_guessed": image.stated_module is None,
        "instructions": len(image.ops),
        "functions": len(image.entries),
        "named_functions": len(program.entries.intersection(program.names.functions)),
        "data": image.data_length,
        "lit": image.lit_length,
        "bss": image.bss_length,
        "memory": image.memory_size(),
        "traps": [
            {
                "number": trap_number(target),
                "name": program.label(target),
                "calls": len(program.call_sites[target]),
            }
            for target in traps
        ],
    }


def function_rows(program: NamedImage) -> list[dict[str, Any]]:
    """A row a function. Float operations and few callees mark the math among them."""
    rows = []
    for entry in program.image.entries:
        function = function_at(program.image, entry)
        ops = program.image.ops[entry : function.end]
        rows.append(
            {
                "entry": entry,
                "name": program.label(entry),
                "instructions": len(ops),
                "float_operations": sum(map(ops.count, TAKES_FLOATS)),
                "callers": len(program.callers(entry)),
                "callees": len(program.callees(entry)),
            }
        )
    return rows


@dataclass(frozen=True)
class String:
    address: int
    text: str
    functions: list[str]
    """Those that use it."""
    tables: list[int]
    """The addresses of the data words that point to it."""


def strings(program: NamedImage, containing: str = "") -> list[String]:
    """The strings of lit that hold `containing`, in either case. Each byte is one character."""
    image = program.image
    texts = {
        image.data_length + found.start(): found[0]
        for found in re.finditer("[^\0]+", image.data[image.data_length :].decode("latin-1"))
        if containing.lower() in found[0].lower()
    }
    users: dict[int, dict[str, None]] = defaultdict(dict)
    for index in image.find(Op.CONST):
        if image.operands[index] in texts:
            entry = program.entry_of(index)
            if meaning_of(program, program.facts(entry), index).kind in ("string", "address"):
                users[image.operands[index]][program.label(entry)] = None
    tables = defaultdict(list)
    for position, word in enumerate(program.data_words):
        tables[word].append(4 * position)
    return [String(at, text, list(users[at]), tables[at]) for at, text in texts.items()]
