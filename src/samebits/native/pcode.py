"""Translating an instruction from its P-code: integers, addresses and control flow.

pypcode's float operations are wrong in too many ways to be used, so one of them stops the
translation, as does any operation that P-code leaves without a meaning.
"""

from collections.abc import Callable, Sequence

from pypcode import OpCode

from samebits.ir.operators import Operator as Op
from samebits.ir.statements import FaultKind
from samebits.ir.types import I64, INTEGER_OF_SIZE
from samebits.native import values
from samebits.native.architectures import Division, PcodeOperation, Varnode
from samebits.native.cpu import Cpu, Position, Purpose, Stop, Transfer
from samebits.native.state import Bank
from samebits.native.values import Pieces, Value, apply, as_byte, is_set, resize, whole

_BANKS = {"register": Bank.REGISTERS, "unique": Bank.TEMPORARIES}
_PURPOSES = {
    OpCode.BRANCH: Purpose.JUMP,
    OpCode.CBRANCH: Purpose.JUMP,
    OpCode.CALL: Purpose.CALL,
    OpCode.BRANCHIND: Purpose.JUMP,
    OpCode.CALLIND: Purpose.CALL,
    OpCode.RETURN: Purpose.RETURN,
}
_INDIRECT = frozenset({OpCode.BRANCHIND, OpCode.CALLIND, OpCode.RETURN})
_BITWISE: dict[OpCode, Callable[..., Value]] = {
    OpCode.INT_AND: Value.__and__,
    OpCode.INT_OR: Value.__or__,
    OpCode.INT_XOR: Value.__xor__,
    OpCode.INT_NEGATE: Value.__invert__,
}
_ARITHMETIC = {
    OpCode.INT_ADD: Op.ADD,
    OpCode.INT_SUB: Op.SUB,
    OpCode.INT_MULT: Op.MUL,
    OpCode.INT_2COMP: Op.NEG,
    OpCode.POPCOUNT: Op.POPCOUNT,
    OpCode.LZCOUNT: Op.CLZ,
    OpCode.INT_EQUAL: Op.EQ,
    OpCode.INT_NOTEQUAL: Op.NE,
    OpCode.INT_LESS: Op.ULT,
    OpCode.INT_LESSEQUAL: Op.ULE,
    OpCode.INT_SLESS: Op.SLT,
    OpCode.INT_SLESSEQUAL: Op.SLE,
}
_DIVISIONS = {
    OpCode.INT_DIV: Op.UDIV,
    OpCode.INT_SDIV: Op.SDIV,
    OpCode.INT_REM: Op.UREM,
    OpCode.INT_SREM: Op.SREM,
}
_SHIFTS = {OpCode.INT_LEFT: Op.SHL, OpCode.INT_RIGHT: Op.LSHR, OpCode.INT_SRIGHT: Op.ASHR}
_LOGIC = {OpCode.BOOL_AND: Op.AND, OpCode.BOOL_OR: Op.OR, OpCode.BOOL_XOR: Op.XOR}
_WITHOUT_EFFECT = frozenset(
    {"LOCK", "UNLOCK", "setISAMode", "SYNC", "sync", "instructionSynchronize", "prefetch"}
    | {"DataMemoryBarrier", "DataSynchronizationBarrier", "Hint_Prefetch", "dataCacheBlockTouch"}
)
"""Barriers and hints, which mean nothing to one thread."""
_TRAPS = frozenset(
    {"trap", "trapWord", "invalidInstructionException", "UndefinedInstructionException"}
    | {"SoftwareBreakpoint"}
)


def translate(
    cpu: Cpu, operations: Sequence[PcodeOperation], position: Position, following: Position
) -> Transfer | None:
    """From the position's step to the instruction's end, or to the first jump that may be taken."""
    step = position.step
    while step < len(operations):
        operation = operations[step]
        step += 1
        if operation.code not in _PURPOSES:
            _perform(cpu, operation)
            continue
        destination, *conditions = operation.inputs
        condition = is_set(whole(_read(cpu, conditions[0]))) if conditions else values.TRUE
        if condition is values.FALSE:
            continue
        target: Position | Value = Position(destination.offset)
        if operation.code in _INDIRECT:
            target = resize(whole(_read(cpu, destination)), cpu.architecture.pointer_type)
        elif destination.space == "const":
            landing = step - 1 + INTEGER_OF_SIZE[destination.size].signed(destination.offset)
            if condition is values.TRUE and landing >= step:
                step = landing
                continue
            target = position._replace(step=landing) if landing < len(operations) else following
        elif destination.offset == following.address:
            target = following
        is_midway = conditions and step < len(operations)
        otherwise = position._replace(step=step) if is_midway else following
        return Transfer(target, otherwise, condition, _PURPOSES[operation.code])
    return None


def _read(cpu: Cpu, node: Varnode) -> Pieces:
    if node.space == "const":
        return values.constant_pieces(node.offset, node.size)
    if node.space in _BANKS:
        return cpu.read(_BANKS[node.space], node.offset, node.size)
    return cpu.load_pieces(cpu.pointer(node.offset), node.size)


def _perform(cpu: Cpu, operation: PcodeOperation) -> None:
    code, output = operation.code, operation.output
    if code == OpCode.CALLOTHER:
        if operation.name in _TRAPS:
            raise Stop("the code traps", FaultKind.INSTRUCTION)
        if operation.name not in _WITHOUT_EFFECT:
            raise Stop("this instruction is not modelled")
        return
    if code in (OpCode.LOAD, OpCode.STORE):
        address = resize(whole(_read(cpu, operation.inputs[1])), cpu.architecture.pointer_type)
        if output is None:
            cpu.store(address, _read(cpu, operation.inputs[2]))
            return
        result = cpu.load_pieces(address, output.size)
    else:
        assert output
        result = _compute(cpu, code, [_read(cpu, each) for each in operation.inputs], output.size)
    if output.space in _BANKS:
        cpu.write(_BANKS[output.space], output.offset, result)
    else:
        cpu.store(cpu.pointer(output.offset), result)


def _compute(cpu: Cpu, code: OpCode, operands: list[Pieces], size: int) -> Pieces:
    first, first_size = operands[0], values.size_of(operands[0])
    if code == OpCode.COPY:
        return first
    if code == OpCode.SUBPIECE:
        return _extended(values.cut(first, whole(operands[1]).word, size), size, signed=False)
    if code == OpCode.PIECE:
        return operands[1] + first
    if code in (OpCode.INT_ZEXT, OpCode.INT_SEXT):
        return _extended(first, size, signed=code == OpCode.INT_SEXT)
    if code in _DIVISIONS:
        return _divide(cpu, _DIVISIONS[code], first, operands[1])
    if first_size not in INTEGER_OF_SIZE:
        return _compute_wide(code, operands)
    result = _compute_scalar(code, list(map(whole, operands)))
    return [resize(result, INTEGER_OF_SIZE[size])]


def _extended(pieces: Pieces, size: int, *, signed: bool) -> Pieces:
    held = values.size_of(pieces)
    if held in INTEGER_OF_SIZE and size in INTEGER_OF_SIZE:
        return [resize(whole(pieces), INTEGER_OF_SIZE[size], signed=signed)]
    if not signed:
        return pieces + values.constant_pieces(0, size - held)
    top = values.as_integer(pieces[-1])
    fill = resize(apply(Op.ASHR, top, top.type.bits - 1), I64, signed=True)
    return values.cut(pieces + [fill] * size, 0, size)


def _compute_scalar(code: OpCode, operands: list[Value]) -> Value:
    a, b = operands[0], operands[-1]
    if code in _BITWISE:
        return _BITWISE[code](*operands)
    if code in _ARITHMETIC:
        return apply(_ARITHMETIC[code], *operands)
    if code in _SHIFTS:
        if b.type.bits > a.type.bits:
            b = values.select(
                apply(Op.ULT, b, a.type.bits), b, values.constant(a.type.bits, b.type)
            )
        return apply(_SHIFTS[code], a, resize(b, a.type))
    if code in _LOGIC:
        return apply(_LOGIC[code], is_set(a), is_set(b))
    match code:
        case OpCode.BOOL_NEGATE:
            return ~is_set(a)
        case OpCode.INT_CARRY:
            return apply(Op.ULT, a + b, a)
        case OpCode.INT_SCARRY:
            return apply(Op.SLT, a + b, a) ^ apply(Op.SLT, b, 0)
        case OpCode.INT_SBORROW:
            # Written so that "the sign differs from the overflow" cancels down to `a < b`.
            return apply(Op.SLT, a, b) ^ apply(Op.SLT, a - b, 0)
    raise Stop("this instruction is not modelled")


def _divide(cpu: Cpu, op: Op, dividend: Pieces, divisor: Pieces) -> Pieces:
    """x86 divides a double-width number, and faults if the quotient does not fit in half of it."""
    size, signed = values.size_of(dividend), op in (Op.SDIV, Op.SREM)
    rule = cpu.architecture.division
    # No instruction divides one byte. P-code does, to reduce the count of x86's `rcl`.
    if rule is Division.TOTAL or size == 1:
        return [apply(op, whole(dividend), whole(divisor))]
    kind = INTEGER_OF_SIZE[size // 2 if rule is Division.DOUBLE_WIDTH else size]
    (a, *rest), b = values.lanes(dividend, kind), values.lanes(divisor, kind)[0]
    cpu.fault_if(apply(Op.EQ, b, 0), FaultKind.DIVIDE, "an integer division by zero")
    overflow = "a quotient that does not fit"
    is_wide = values.FALSE
    if rest:
        extension = values.lanes(_extended([a], size, signed=signed), kind)[1]
        is_wide = apply(Op.NE, rest[0], extension)
    if is_wide is not values.FALSE and kind is not I64:
        quotient = apply(Op.SDIV if signed else Op.UDIV, whole(dividend), whole(divisor))
        kept = resize(resize(quotient, kind), quotient.type, signed=signed)
        cpu.fault_if(apply(Op.NE, quotient, kept), FaultKind.DIVIDE, overflow)
        return [apply(op, whole(dividend), whole(divisor))]
    cpu.fault_if(is_wide, FaultKind.UNTRANSLATED, "a dividend of over 64 bits")
    if signed and rule is not Division.ZERO_UNDEFINED:
        overflows = apply(Op.EQ, a, kind.sign_bit) & apply(Op.EQ, b, -1)
        cpu.fault_if(overflows, FaultKind.DIVIDE, overflow)
    return _extended([apply(op, a, b)], size, signed=signed)


def _compute_wide(code: OpCode, operands: list[Pieces]) -> Pieces:
    """On more than 64 bits: the steps of a double-width multiply, and whole vectors."""
    if code in _BITWISE:
        return values.bitwise(_BITWISE[code], *operands)
    if values.size_of(operands[0]) != 2 * I64.size:
        raise Stop("this instruction is not modelled")
    low, high = values.lanes(operands[0], I64)
    if code in _SHIFTS:
        count = whole(values.cut(operands[1], 0, I64.size))
        return _shift_wide(_SHIFTS[code], low, high, resize(count, I64))
    other_low, other_high = values.lanes(operands[-1], I64)
    match code:
        case OpCode.INT_EQUAL | OpCode.INT_NOTEQUAL:
            same = apply(Op.EQ, low, other_low) & apply(Op.EQ, high, other_high)
            return [as_byte(same if code == OpCode.INT_EQUAL else ~same)]
        case OpCode.INT_MULT:
            crossed = low * other_high + high * other_low
            return [low * other_low, apply(Op.UMULH, low, other_low) + crossed]
    raise Stop("this instruction is not modelled")


def _shift_wide(op: Op, low: Value, high: Value, count: Value) -> Pieces:
    """A shift by 64 or more gives 0 in the IR, so of the two ways across, only one adds bits."""
    short, beyond = values.constant(64, I64) - count, count - 64
    if op is Op.SHL:
        return [low << count, high << count | low >> short | low << beyond]
    is_beyond = apply(Op.UGE, count, 64)
    within = low >> count | high << short
    return [values.select(is_beyond, apply(op, high, beyond), within), apply(op, high, count)]
