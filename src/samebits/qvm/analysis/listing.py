"""The annotated disassembly: a line an instruction, under a few lines about each function."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from samebits.decompile.layouts import FLOAT
from samebits.qvm.analysis.constants import (
    TAKES_FLOATS,
    argument_position,
    callee_of,
    float_text,
    meaning_of,
)
from samebits.qvm.analysis.dataflow import Access, Facts
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.flow import BytecodeFunction, Switch, function_at
from samebits.qvm.opcodes import FIRST_ARGUMENT, OPERAND_BYTES, WORD_MASK, Op

_MOST_LISTED = 8
_BITWISE = frozenset({Op.BAND, Op.BOR, Op.BXOR})
_MNEMONICS = [op.name for op in Op]
_HAS_OPERAND = [OPERAND_BYTES[op] > 0 for op in Op]


def header_lines(program: NamedImage, entry: int) -> list[str]:
    function, named = function_at(program.image, entry), program.names.functions.get(entry)
    typed = named and (named.parameters or named.returns)
    title = named.signature if named and typed else program.label(entry)
    lines = [f"{title}: instructions {entry}-{function.end - 1}, frame {function.frame_size}"]
    if named and named.note:
        lines.append(" ".join(named.note.split()))
    if callers := program.callers(entry):
        lines.append("called by " + ", ".join(map(program.label, callers)))
    if function.irregularity:
        lines.append(f"irregular: {function.irregularity}")
    return lines


def function_text(program: NamedImage, entry: int) -> str:
    header = [f"; {line}" for line in header_lines(program, entry)]
    span = program.image.function_range(entry)
    return "\n".join([*header, *instruction_lines(program, span, comments(program, entry))])


def instruction_lines(program: NamedImage, span: range, notes: dict[int, str]) -> Iterator[str]:
    ops, operands = program.image.ops, program.image.operands
    for index in span:
        op = ops[index]
        code = f"{_MNEMONICS[op]} {operands[index]}" if _HAS_OPERAND[op] else _MNEMONICS[op]
        note = notes.get(index)
        yield f"{index:7}  {code:17} ; {note}" if note else f"{index:7}  {code}"


def function_records(program: NamedImage, entry: int) -> Iterator[dict[str, object]]:
    """The same content as data, one record an instruction."""
    image, name = program.image, program.label(entry)
    notes = comments(program, entry)
    for index in image.function_range(entry):
        op = image.ops[index]
        yield {
            "index": index,
            "op": _MNEMONICS[op],
            "operand": image.operands[index] if _HAS_OPERAND[op] else None,
            "function": name,
            "comment": "; ".join(header_lines(program, entry))
            if index == entry
            else notes.get(index),
        }


def comments(program: NamedImage, entry: int) -> dict[int, str]:
    function, facts = function_at(program.image, entry), program.facts(entry)
    notes: dict[int, str] = {}
    for source in (
        _labels(function),
        _operand_notes(program, function, facts),
        _access_notes(program, facts),
    ):
        for index, text in source:
            notes[index] = f"{notes[index]}; {text}" if index in notes else text
    return notes


def listed(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    more = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def cases_by_target(switch: Switch) -> dict[int, list[int]]:
    cases = defaultdict(list)
    for value, target in enumerate(switch.targets, switch.low):
        cases[target].append(value)
    return cases


def _labels(function: BytecodeFunction) -> Iterator[tuple[int, str]]:
    sources = defaultdict(list)
    for block in function.reachable:
        last = block.end - 1
        if switch := block.switch:
            high = switch.low + len(switch.targets) - 1
            targets = " ".join(map(str, switch.targets))
            yield last, f"switch {switch.low}..{high}, table at {switch.table}: {targets}"
            for target, values in cases_by_target(switch).items():
                yield target, f"case {listed(values)} of {last}"
            continue
        for successor in block.successors:
            if successor != block.end:
                sources[successor].append(last)
    for target, jumps in sources.items():
        yield target, f"from {listed(jumps)}"


def _operand_notes(
    program: NamedImage, function: BytecodeFunction, facts: Facts
) -> Iterator[tuple[int, str]]:
    ops, operands = program.image.ops, program.image.operands
    first_argument = function.frame_size + FIRST_ARGUMENT
    local, const, arg = int(Op.LOCAL), int(Op.CONST), int(Op.ARG)
    for index in range(function.entry, function.end):
        op, text = ops[index], None
        if op == local and operands[index] >= first_argument:
            position = (operands[index] - first_argument) // 4
            text = _parameter_name(program, function.entry, position) or f"argument {position}"
        elif op == const:
            text = _constant_note(program, facts, index)
        elif op == arg and (callee := callee_of(program, index)) is not None:
            text = _parameter_name(program, callee, argument_position(program, index))
        if text:
            yield index, text
    for call in function.calls:
        if call.target is not None:
            yield call.index, program.label(call.target)


def _parameter_name(program: NamedImage, entry: int, position: int) -> str | None:
    named = program.names.functions.get(entry)
    if named and 0 <= position < len(named.parameters):
        return named.parameters[position].name
    return None


def _constant_note(program: NamedImage, facts: Facts, index: int) -> str:
    value, use = program.image.operands[index], facts.uses.get(index)
    if use and program.image.ops[use.consumer] in _BITWISE and not 0 <= value < 10:
        return f"~{~value:#x}" if value < 0 else f"{value & WORD_MASK:#x}"
    return meaning_of(program, facts, index).text


def _access_notes(program: NamedImage, facts: Facts) -> Iterator[tuple[int, str]]:
    for access in facts.accesses.values():
        text = access.location.text if access.location else ""
        if access.kind == "address":
            # A constant's own line already says what it is, if it is an address at all.
            text = f"&{text}" if text and access.address.constant is None else ""
        elif access.kind == "write":
            text = text and f"{text} = ..."
        elif start := _initial_float(program, facts, access):
            text = f"{text} starts as {start}".lstrip()
        if text:
            yield access.instruction, text


def _initial_float(program: NamedImage, facts: Facts, read: Access) -> str | None:
    """The image's value of a float global, which is often a tuning constant."""
    address, use = read.address.constant, facts.uses.get(read.instruction)
    if address is None or read.size != 4 or address % 4:
        return None
    is_float = (read.location and read.location.type is FLOAT) or (
        use and program.image.ops[use.consumer] in TAKES_FLOATS
    )
    in_data = 0 <= address // 4 < len(program.data_words)
    return float_text(program.data_words[address // 4]) if is_float and in_data else None
