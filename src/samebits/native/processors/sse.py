"""x86's vector unit, SSE to AVX2: its operands, and the instructions that compute on floats.

An AVX instruction is the SSE one of the same name with a `v` in front. It names its destination
apart from its first source, and clears the rest of the register where SSE leaves it alone. So each
rule below is written once, on `sources`, and `put` knows the difference.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from samebits.ir.operators import Operator as Op
from samebits.ir.types import BOOL, F32, F64, I32, INTEGER_OF_SIZE, Type
from samebits.native import values
from samebits.native.architectures import Instruction
from samebits.native.cpu import Cpu
from samebits.native.processors import lanes
from samebits.native.processors.base import not_modelled, split_operands
from samebits.native.processors.x86_operands import (
    ROUNDINGS,
    address_of,
    is_memory,
    memory_size,
    set_comparison_flags,
    sse_mode,
)
from samebits.native.state import Bank
from samebits.native.values import Pieces, Value, apply, convert, select

HALF, FULL = 16, 32
"""The bytes of an XMM and of a YMM register."""


class VectorInstruction:
    def __init__(self, cpu: Cpu, instruction: Instruction) -> None:
        self.cpu = cpu
        self.is_avx = instruction.mnemonic.startswith("v")
        self.name = instruction.mnemonic.removeprefix("v")
        self.operands = split_operands(instruction.operands)
        has_immediate = re.fullmatch(r"-?(0x[0-9a-f]+|\d+)", self.operands[-1])
        self.immediate = int(self.operands.pop(), 0) & 0xFF if has_immediate else None
        self.destination = self.operands[0]
        self.sources = self.operands[1:] if self.is_avx else self.operands
        """For an instruction with two of them. One with a single source has it last."""
        self.width = FULL if any("ymm" in each for each in self.operands) else HALF

    def bits(self, position: int, count: int = 1) -> int:
        """A field of the immediate."""
        return (self.immediate or 0) >> position & (1 << count) - 1

    def size_of(self, operand: str) -> int:
        if is_memory(operand):
            return memory_size(operand) or self.width
        return self.cpu.architecture.register(operand)[1]

    def pieces(self, operand: str, size: int | None = None) -> Pieces:
        size = size or self.size_of(operand)
        if is_memory(operand):
            return self.cpu.load_pieces(address_of(self.cpu, operand), size)
        return values.cut(self.cpu.register(operand), 0, size)

    def lanes(self, operand: str, kind: Type, count: int | None = None) -> Pieces:
        count = count or self.width // kind.size
        if not is_memory(operand):
            return values.lanes(self.pieces(operand, count * kind.size), kind)
        address = address_of(self.cpu, operand)
        return [self.cpu.load(address + lane * kind.size, kind) for lane in range(count)]

    def scalar(self, operand: str, kind: Type) -> Value:
        return self.lanes(operand, kind, 1)[0]

    def put(self, pieces: Pieces) -> None:
        """To the destination. Fewer than 16 bytes are followed by zeros in a register."""
        cpu, destination = self.cpu, self.destination
        if is_memory(destination):
            cpu.store(address_of(cpu, destination), pieces)
        elif "mm" in destination:
            padding = (FULL if self.is_avx else HALF) - values.size_of(pieces)
            offset = cpu.architecture.register(destination)[0]
            cpu.write(Bank.REGISTERS, offset, pieces + values.constant_pieces(0, padding))
        else:
            # Writing a 32-bit register clears the top of the 64-bit one.
            pointer = cpu.architecture.pointer_type
            result = values.resize(values.whole(pieces), pointer)
            cpu.write(Bank.REGISTERS, cpu.architecture.register(destination)[0], [result])

    def put_low(self, value: Value) -> None:
        """One lane, with the rest from the first source."""
        size = value.type.size
        self.put([value, *values.cut(self.pieces(self.sources[0], HALF), size, HALF - size)])

    def by_halves(self, kind: Type, combine: Callable[[Pieces, Pieces, int], Pieces]) -> None:
        """AVX treats a YMM register as two XMM registers. `combine` gets each, numbered."""
        first, second = (self.lanes(each, kind) for each in (self.sources[0], self.sources[-1]))
        count = HALF // kind.size
        starts = enumerate(range(0, len(first), count))
        halves = (combine(first[i : i + count], second[i : i + count], n) for n, i in starts)
        self.put([lane for half in halves for lane in half])


_ARITHMETIC = {"add": Op.FADD, "sub": Op.FSUB, "mul": Op.FMUL, "div": Op.FDIV}
_ONE_SOURCE = ("sqrt", "rsqrt", "rcp", "round")
_PREDICATES = {
    "eq": (0, 1, 0, 0),
    "lt": (1, 0, 0, 0),
    "le": (1, 1, 0, 0),
    "unord": (0, 0, 0, 1),
    "neq": (1, 0, 1, 1),
    "nlt": (0, 1, 1, 1),
    "nle": (0, 0, 1, 1),
    "ord": (1, 1, 1, 0),
    "nge": (1, 0, 0, 1),
    "ngt": (1, 1, 0, 1),
    "ge": (0, 1, 1, 0),
    "gt": (0, 0, 1, 0),
    "false": (0, 0, 0, 0),
    "true": (1, 1, 1, 1),
}
"""Whether each holds for less, equal, greater and unordered."""
_FUSED = re.compile(r"f(n?)m(addsub|subadd|add|sub)(132|213|231)")
_CONVERSION = re.compile(r"cvt(t?)(ss|sd|ps|pd|si|dq)2(ss|sd|ps|pd|si|dq)")
_LANE_TYPES = {"ss": F32, "ps": F32, "sd": F64, "pd": F64, "dq": I32}


def translate_float(vector: VectorInstruction) -> bool:
    if conversion := _CONVERSION.fullmatch(vector.name):
        _convert(vector, *conversion.groups())
        return True
    stem, suffix = vector.name[:-2], vector.name[-2:]
    if suffix not in ("ss", "sd", "ps", "pd"):
        return False
    kind, is_scalar = _LANE_TYPES[suffix], suffix[0] == "s"
    if stem in ("comi", "ucomi"):
        a, b = (vector.scalar(each, kind) for each in vector.operands)
        set_comparison_flags(vector.cpu, a, b, sse_mode(vector.cpu))
    elif stem in ("hadd", "hsub"):
        vector.by_halves(kind, lambda a, b, _: _pairwise(vector, _ARITHMETIC[stem[1:]], a + b))
    elif stem == "dp":
        vector.by_halves(kind, lambda a, b, _: _dot_product(vector, a, b))
    elif compute := _lane_rule(vector, stem, kind):
        operands = vector.operands if _FUSED.fullmatch(stem) else vector.sources
        operands = operands[-1:] if stem in _ONE_SOURCE else operands
        columns = [vector.lanes(each, kind, 1 if is_scalar else None) for each in operands]
        results = [compute(number, *row) for number, row in enumerate(zip(*columns, strict=True))]
        vector.sources = operands if len(operands) == 3 else vector.sources
        if is_scalar:
            vector.put_low(results[0])
        else:
            vector.put(results)
    else:
        return False
    return True


def _lane_rule(vector: VectorInstruction, stem: str, kind: Type) -> Callable[..., Value] | None:
    """A function of a lane's number and its operands."""
    if stem in _ARITHMETIC or stem == "addsub":
        ops = (Op.FSUB, Op.FADD) if stem == "addsub" else (_ARITHMETIC[stem],) * 2
        return lambda lane, a, b: apply(ops[lane % 2], a, b, mode=sse_mode(vector.cpu))
    if stem in ("min", "max"):
        return lambda _, a, b: _extreme(vector.cpu, Op.FLT if stem == "min" else Op.FGT, a, b)
    if stem == "sqrt":
        return lambda _, a: apply(Op.FSQRT, a, mode=sse_mode(vector.cpu))
    if stem in ("rsqrt", "rcp"):
        return lambda _, a: vector.cpu.intrinsic(f"{stem}ss", F32, a)
    if stem == "round":
        mode = sse_mode(vector.cpu)
        mode = mode if vector.bits(2) else replace(mode, rounding=ROUNDINGS[vector.bits(0, 2)])
        return lambda _, a: apply(Op.FROUND, a, mode=mode)
    if fused := _FUSED.fullmatch(stem):
        return lambda lane, *operands: _fused(vector.cpu, lane, operands, *fused.groups())
    if stem.startswith("cmp"):
        predicate, _, variant = stem.removeprefix("cmp").partition("_")
        if predicate not in _PREDICATES:
            raise not_modelled()
        table = _PREDICATES[predicate]
        if variant[:1] in ("o", "u"):
            table = (*table[:3], int(variant[0] == "u"))
        return lambda _, a, b: lanes.mask(
            values.compare(a, b, table, BOOL, sse_mode(vector.cpu)), kind
        )
    return None


def _extreme(cpu: Cpu, beyond: Op, a: Value, b: Value) -> Value:
    """The second operand, unless the first is strictly beyond it."""
    mode = sse_mode(cpu)
    chosen = select(apply(beyond, a, b, mode=mode), a, b)
    if not mode.flush:
        return chosen
    zero = values.bitcast(values.as_integer(chosen) & chosen.type.sign_bit, chosen.type)
    return select(apply(Op.FEQ, chosen, 0, mode=mode), zero, chosen)


def _fused(
    cpu: Cpu, lane: int, operands: tuple[Value, ...], negated: str, kind: str, order: str
) -> Value:
    a, b, c = (operands[int(digit) - 1] for digit in order)
    subtracts = {"add": False, "sub": True, "addsub": lane % 2 == 0, "subadd": lane % 2 == 1}[kind]
    a = lanes.negated_number(a) if negated else a
    c = lanes.negated_number(c) if subtracts else c
    return apply(Op.FMA, a, b, c, mode=sse_mode(cpu))


def _pairwise(vector: VectorInstruction, op: Op, row: Pieces) -> Pieces:
    mode = sse_mode(vector.cpu)
    return [apply(op, a, b, mode=mode) for a, b in zip(row[::2], row[1::2], strict=True)]


def _dot_product(vector: VectorInstruction, first: Pieces, second: Pieces) -> Pieces:
    vector.cpu.assume("of several NaNs, dpps and dppd pass on that of the lowest lane")
    zero, mode = values.constant(0, first[0].type), sse_mode(vector.cpu)
    sums = [
        apply(Op.FMUL, a, b, mode=mode) if vector.bits(4 + lane) else zero
        for lane, (a, b) in enumerate(zip(first, second, strict=True))
    ]
    while len(sums) > 1:
        sums = _pairwise(vector, Op.FADD, sums)
    return [sums[0] if vector.bits(lane) else zero for lane in range(len(first))]


def _convert(vector: VectorInstruction, truncates: str, source: str, target: str) -> None:
    mode, operand = sse_mode(vector.cpu), vector.operands[-1]
    before = _LANE_TYPES.get(source) or INTEGER_OF_SIZE[vector.size_of(operand)]
    after = _LANE_TYPES.get(target) or INTEGER_OF_SIZE[vector.size_of(vector.destination)]

    def converted(value: Value) -> Value:
        if after.is_float:
            return convert(Op.FCONVERT if before.is_float else Op.SITOF, value, after, mode)
        whole = value if truncates else apply(Op.FROUND, value, mode=mode)
        return convert(Op.FTOSI_OR_MIN, whole, after)

    if target == "si":
        vector.put([converted(vector.scalar(operand, before))])
    elif target in ("ss", "sd"):
        vector.put_low(converted(vector.scalar(operand, before)))
    else:
        count = vector.width // max(before.size, after.size)
        vector.put([converted(each) for each in vector.lanes(operand, before, count)])
