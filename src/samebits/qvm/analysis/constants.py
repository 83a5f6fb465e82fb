"""What a CONST is: a float, a string, an address, a function or only a number.

The bytecode does not say, so the answer comes from the instruction that takes the word.
"""

import json
from typing import Literal, NamedTuple

from samebits.bits import format_number, from_word
from samebits.decompile.layouts import FLOAT, DataType, Pointer
from samebits.qvm.analysis.dataflow import Facts
from samebits.qvm.analysis.locations import locate
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.analysis.values import NUMBER, AbstractValue
from samebits.qvm.opcodes import (
    FIRST_ARGUMENT,
    FLOAT_ARITHMETIC,
    FLOAT_BRANCHES,
    STORE_BYTES,
    WORD_MASK,
    Op,
)
from samebits.qvm.trap_tables import MATH_TRAPS, trap_names, trap_number

TAKES_FLOATS = FLOAT_ARITHMETIC | FLOAT_BRANCHES | {Op.NEGF, Op.CVFI}
SMALLEST_LIKELY_ADDRESS = 1024
"""Below this, a word that is only passed on is far more often a number than an address."""

# A .map file's names cover all memory, so any buffer size would look like a field of something.
_NEAR_A_NAME = 512
_PASSES_ON = frozenset({Op.ARG, Op.LEAVE, Op.STORE4})
_LIKELY_FLOATS = range(0x3300_0000, 0x5000_0000)
_LONGEST_QUOTE = 120


class Meaning(NamedTuple):
    kind: Literal["target", "float", "string", "address", "function", "number"]
    text: str = ""


_NUMBER = Meaning("number")


def float_text(word: int) -> str:
    return format_number(from_word(word & WORD_MASK))


def quote(text: str, longest: int = _LONGEST_QUOTE) -> str:
    return json.dumps(text[:longest]) + ("..." if len(text) > longest else "")


def meaning_of(program: NamedImage, facts: Facts, index: int) -> Meaning:
    """The meaning of the CONST at `index`. `facts` are those of its function."""
    value, use = program.image.operands[index], facts.uses.get(index)
    if use is None:
        return _NUMBER
    op = program.image.ops[use.consumer]
    if op in (Op.CALL, Op.JUMP):
        return Meaning("target")
    if index in facts.addresses:
        return Meaning("address")
    if op in TAKES_FLOATS:
        return Meaning("float", float_text(value))
    if op in _PASSES_ON:
        return _passed_on(program, value, _declared_type(program, facts, use.consumer))
    if op == Op.ADD and value >= SMALLEST_LIKELY_ADDRESS and (text := program.string_at(value)):
        return Meaning("string", quote(text))
    return _NUMBER


def _passed_on(program: NamedImage, value: int, declared: DataType | None) -> Meaning:
    if declared is FLOAT:
        return Meaning("float", float_text(value))
    if (text := program.string_at(value)) is not None and not _is_number(declared):
        return Meaning("string", quote(text))
    if value & 0x7FFF_FFFF in _LIKELY_FLOATS and declared is None:
        return Meaning("float", float_text(value))
    if value >= SMALLEST_LIKELY_ADDRESS or (value and isinstance(declared, Pointer)):
        if value in program.entries and not isinstance(declared, Pointer):
            return Meaning("function", f"&{program.label(value)}")
        location = locate(AbstractValue(NUMBER, value), 0, program.names)
        is_near_a_name = location and (location.places or location.offset <= _NEAR_A_NAME)
        if location and is_near_a_name and not _is_number(declared):
            return Meaning("address", f"&{location.text}")
    return _NUMBER


def _is_number(declared: DataType | None) -> bool:
    return declared is not None and not isinstance(declared, Pointer)


def _declared_type(program: NamedImage, facts: Facts, consumer: int) -> DataType | None:
    """The type of the field, parameter or result that the word becomes."""
    image = program.image
    if image.ops[consumer] in STORE_BYTES:
        access = facts.accesses.get((consumer, "write"))
        return access.location.type if access and access.location else None
    if image.ops[consumer] == Op.LEAVE:
        function = program.names.functions.get(program.entry_of(consumer))
        return function.returns if function else None
    target = callee_of(program, consumer)
    if target is not None and trap_names(image.module).get(trap_number(target)) in MATH_TRAPS:
        return FLOAT
    callee = None if target is None else program.names.functions.get(target)
    position = argument_position(program, consumer)
    if callee and 0 <= position < len(callee.parameters):
        return callee.parameters[position].type
    return None


def argument_position(program: NamedImage, arg: int) -> int:
    return (program.image.operands[arg] - FIRST_ARGUMENT) // 4


def callee_of(program: NamedImage, arg: int) -> int | None:
    """The target that the ARG at `arg` is for. lcc finishes inner calls before the first ARG."""
    ops = program.image.ops
    call = ops.find(Op.CALL, arg, arg + 4096)
    return program.image.operands[call - 1] if call > 0 and ops[call - 1] == Op.CONST else None
