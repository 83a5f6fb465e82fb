"""Moving values to and from the places that a calling convention gives them."""

from samebits.ir.types import I32, Type
from samebits.native import values
from samebits.native.c_types import CType, Pointer, Scalar
from samebits.native.conventions import Part, Passing
from samebits.native.cpu import Cpu
from samebits.native.processors.base import Processor
from samebits.native.state import Cells
from samebits.native.values import Value


def _in_slot(cpu: Cpu, kind: Type) -> Type:
    """A short integer takes a whole word on the stack. Only on a big-endian one does that show."""
    return I32 if cpu.architecture.byte_order == "big" and kind.size < I32.size else kind


def put(
    processor: Processor, cpu: Cpu, part: Part, value: Value, stack: Value, kind: CType
) -> None:
    is_signed = isinstance(kind, Scalar) and kind.is_signed
    if isinstance(part.place, str):
        processor.write_register(cpu, part.place, value, signed=is_signed)
    elif cpu.process.main.system == "macos" or value.type.size >= I32.size:
        cpu.store(stack + part.place, value)
    else:
        cpu.store(stack + part.place, values.resize(value, I32, signed=is_signed))


def take(processor: Processor, cpu: Cpu, part: Part, stack: Value) -> Value:
    if isinstance(part.place, str):
        return processor.read_register(cpu, part.place, part.type)
    return values.resize(cpu.load(stack + part.place, _in_slot(cpu, part.type)), part.type)


def take_bytes(processor: Processor, cpu: Cpu, passing: Passing, stack: Value) -> Cells:
    """The bytes of a value that is passed directly."""
    cells = Cells(cpu.architecture.byte_order)
    for part in passing.parts:
        if isinstance(part.place, str) and part.place.startswith("xmm"):
            # Two floats in one register stay apart.
            cells.write(part.offset, values.cut(cpu.register(part.place), 0, part.type.size))
        else:
            cells.write(part.offset, [take(processor, cpu, part, stack)])
    return cells


def scalar_in(cells: Cells, offset: int, kind: Scalar | Pointer | Part) -> Value:
    return values.whole(cells.read(offset, kind.type.size), kind.type)
