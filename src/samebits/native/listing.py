"""Reading a binary without running it: an overview, and a function's instructions."""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from pypcode import OpCode

from samebits.native.architectures import Instruction
from samebits.native.function import BinaryFiles, digest
from samebits.native.loaders.binary import SymbolKind
from samebits.native.names import readable_name
from samebits.native.process import Process
from samebits.native.processors import processor_for
from samebits.native.processors.base import Processor
from samebits.support.errors import BadInput

_MOST_INSTRUCTIONS = 200_000
"""Far more than any one function has. A wrong address can lead through a whole binary."""
_LEAVING = (OpCode.BRANCH, OpCode.BRANCHIND, OpCode.RETURN)


class RegionEntry(TypedDict):
    name: str
    start: int
    end: int
    access: str


class FunctionEntry(TypedDict):
    name: str
    symbol: str
    address: int
    size: int


class Overview(TypedDict):
    format: str
    version: int
    binary_format: str
    processor: str
    sha256: str
    regions: list[RegionEntry]
    imports: list[str]
    functions: list[FunctionEntry]


def overview(files: BinaryFiles, containing: str = "") -> Overview:
    binary = files.load().main
    named = [(each, readable_name(each.name)) for each in binary.symbols if each.name]
    named = [(each, name) for each, name in named if containing.lower() in name.lower()]
    functions = {
        (each.address, name): FunctionEntry(
            name=name, symbol=each.name, address=each.address, size=each.size
        )
        for each, name in named
        if each.address is not None and each.kind in (SymbolKind.FUNCTION, SymbolKind.INDIRECT)
    }
    regions = [
        RegionEntry(
            name=each.name,
            start=each.span.start,
            end=each.span.stop,
            access=f"r{'w' if each.is_writable else '-'}{'x' if each.is_code else '-'}",
        )
        for each in binary.regions
    ]
    return Overview(
        format="samebits-binary",
        version=1,
        binary_format=binary.format,
        processor=binary.processor,
        sha256=digest(files.path),
        regions=regions,
        imports=sorted({name for each, name in named if each.address is None}),
        functions=[functions[key] for key in sorted(functions)],
    )


class ListedInstruction(NamedTuple):
    address: int
    code: str
    text: str
    target: str = ""
    """What a call reaches."""


def disassemble(process: Process, place: str) -> Iterator[ListedInstruction]:
    """Addresses are the file's own, in operands too."""
    processor, bias = processor_for(process), process.bias
    first, _, last = place.partition("..")
    start = process.locate(first)
    start = (process.stubs[start].resolver or start) if start in process.stubs else start
    region = process.memory.region_at(start)
    if not region or not region.is_code:
        raise BadInput(f"there is no code at {first}")
    symbol = process.files[0].symbol_at(start - bias)
    if last or (symbol and symbol.size):
        end = (symbol.address or 0) + symbol.size + bias if symbol and not last else 0
        found = _in_order(
            processor, range(start, min(end or process.locate(last), region.span.stop))
        )
    else:
        found = _reachable(processor, start)
    for address, instruction in sorted(found.items()):
        if instruction is None:
            yield ListedInstruction(address - bias, "", "(no instruction)")
            continue
        own = process.architecture.decode(instruction.code, address - bias) or instruction
        callees = map(process.describe, _targets(processor, instruction, OpCode.CALL))
        yield ListedInstruction(own.address, own.code.hex(), str(own), ", ".join(callees))


def _in_order(processor: Processor, span: range) -> dict[int, Instruction | None]:
    found: dict[int, Instruction | None] = {}
    address, alignment = span.start, 1 if processor.architecture.language.startswith("x86") else 4
    while address < span.stop and len(found) < _MOST_INSTRUCTIONS:
        instruction = found[address] = processor.instruction_at(address)
        address = instruction.end if instruction else address + alignment
    return found


def _targets(processor: Processor, instruction: Instruction, *codes: OpCode) -> list[int]:
    operations = processor.architecture.pcode(instruction) or ()
    places = (each.inputs[0] for each in operations if each.code in codes)
    return [place.offset for place in places if place.space == "ram"]


def _reachable(processor: Processor, start: int) -> dict[int, Instruction | None]:
    found: dict[int, Instruction | None] = {}
    pending, has_delay_slots = [start], processor.architecture.name.startswith("mips")
    while pending and len(found) < _MOST_INSTRUCTIONS:
        if (address := pending.pop()) in found:
            continue
        if not (instruction := found.setdefault(address, processor.instruction_at(address))):
            continue
        pending += _targets(processor, instruction, OpCode.BRANCH, OpCode.CBRANCH)
        codes = [each.code for each in processor.architecture.pcode(instruction) or ()]
        if not codes or codes[-1] not in _LEAVING or OpCode.CBRANCH in codes:
            pending.append(instruction.end)
        elif has_delay_slots:
            found[instruction.end] = processor.instruction_at(instruction.end)
    return found
