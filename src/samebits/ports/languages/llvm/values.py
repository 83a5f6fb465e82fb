"""The instructions that only compute: from the words of their operands to those of their result."""

from collections.abc import Sequence

from samebits.ir import build
from samebits.ir.expressions import Const, Expr
from samebits.ir.operators import Operator as Op
from samebits.ir.types import I64
from samebits.ports.languages.llvm import arithmetic, types
from samebits.ports.languages.llvm.emitter import Emitter, Words
from samebits.ports.languages.llvm.instructions import BINARY, CASTS, Instruction, Operand
from samebits.ports.languages.llvm.library import Library
from samebits.ports.languages.llvm.pointers import steps
from samebits.ports.languages.llvm.types import Array, LlvmType, Struct
from samebits.symbolic.terms import Unmodelled


def computed(
    out: Emitter, library: Library, instruction: Instruction, values: Sequence[Words]
) -> Words:
    opcode, kind = instruction.opcode, instruction.operands[0].type if values else types.VOID
    if opcode == "frem":
        return library.call("llvm.fmod", [*values[0], *values[1]], out.layout(kind))
    if opcode in BINARY and isinstance(kind, Array):
        lanes = zip(*values, strict=True)
        return tuple(
            word
            for a, b in lanes
            for word in arithmetic.binary(out, instruction, kind.element, (a,), (b,))
        )
    if opcode in BINARY:
        return arithmetic.binary(out, instruction, kind, *values)
    if opcode in CASTS and not isinstance(kind, Array):
        return arithmetic.cast(out, opcode, kind, instruction.type, values[0])
    match opcode:
        case "icmp" | "fcmp":
            return (arithmetic.comparison(out, instruction, *values),)
        case "fneg":
            return tuple(out.apply(Op.FNEG, each) for each in values[0])
        case "freeze":
            return values[0]
        case "select" if len(values[0]) == 1:
            pairs = zip(values[1], values[2], strict=True)
            return tuple(out.apply(Op.SELECT, values[0][0], a, b) for a, b in pairs)
        case "getelementptr":
            return _element_address(out, instruction, values)
        case "extractvalue":
            return values[0][_part(out, kind, instruction.indices)]
        case "insertvalue":
            part = _part(out, kind, instruction.indices)
            return *values[0][: part.start], *values[1], *values[0][part.stop :]
        case "extractelement" | "insertelement" if isinstance(lane := values[-1][0], Const):
            part = _part(out, kind, [lane.word])
            if opcode == "extractelement":
                return values[0][part]
            return *values[0][: part.start], *values[1], *values[0][part.stop :]
        case "shufflevector":
            both = (*values[0], *values[1])
            return tuple(both[lane.word] for lane in values[2] if isinstance(lane, Const))
    raise Unmodelled(f"the compiler's {opcode.strip('[]')} is not modelled here")


def _element_address(out: Emitter, instruction: Instruction, values: Sequence[Words]) -> Words:
    words: dict[Operand, Words] = dict(zip(instruction.operands, values, strict=True))
    offset, variable = steps(instruction)
    pointer = out.moved(values[0], offset)
    for index, stride in variable:
        wide: Expr = out.resize(words[index][0], I64, signed=True)
        pointer = out.moved(
            pointer, wide if stride == 1 else build.apply(Op.MUL, wide, stride, at=out.at)
        )
    return pointer


def _part(out: Emitter, kind: LlvmType, indices: Sequence[int]) -> slice:
    """Which of an aggregate's words a member has."""
    start = 0
    for index in indices:
        assert isinstance(kind, Array | Struct)
        members = [member for _, member in types.members_of(kind)]
        if index >= len(members):
            raise Unmodelled("a lane beyond the end of a vector is not modelled")
        start, kind = start + sum(len(out.layout(each)) for each in members[:index]), members[index]
    return slice(start, start + len(out.layout(kind)))
