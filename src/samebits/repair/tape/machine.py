"""The compiled interpreter of traces.

A trace is a run of instructions `instruction, tag, count, operands...`. Each writes the next
register. An operand is a register, or if negative, `~index` into the constants. A formula is a
run of steps `step, a, b, c, rounds`, each of which writes the next temporary. A candidate is a row
of *settings*: for each formula the place where its steps start, and then each literal's value.
"""

import math
from collections.abc import Callable
from enum import IntEnum, auto

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from samebits.bits import Array
from samebits.support.kernels import kernel


class Instruction(IntEnum):
    FORMULA = 0
    INT_FORMULA = auto()
    """A formula whose result is an integer, and so is never -0."""
    GUARD = auto()
    RESULT = auto()
    CALL = auto()
    PRIMITIVE = auto()


class Step(IntEnum):
    LEAF = 0
    LITERAL = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    END = auto()
    HALVES = auto()
    """The number `a / 2`."""
    NEGATE = auto()
    FMA = auto()
    FMA_SINGLE = auto()
    POWER = auto()
    TRUNC = auto()
    FLOOR = auto()
    CEIL = auto()
    NEAREST = auto()
    AWAY = auto()
    LESS = auto()
    LESS_OR_EQUAL = auto()
    NOT = auto()


class Primitive(IntEnum):
    """An operation outside every formula, in binary64."""

    ADD = 0
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    REMAINDER = auto()
    """With the sign of the divisor."""
    FLOOR_DIVIDE = auto()
    BIT_AND = auto()
    NEGATE = auto()
    ABS = auto()
    MIN = auto()
    MAX = auto()
    """Both keep the first operand unless the second is beyond it."""
    TO_SINGLE = auto()
    LESS = auto()
    LESS_OR_EQUAL = auto()
    EQUAL = auto()
    SQRT = auto()
    SIN = auto()
    COS = auto()
    EXP = auto()
    LOG = auto()
    ATAN2 = auto()
    POWER = auto()


class Outcome(IntEnum):
    FINISHED = 0
    HOPELESS = auto()
    """Dropped, for being clearly worse than the baseline."""
    UNTRACED = auto()
    """It takes a path on some row that no trace covers."""


_WORST_COST = 64.0
"""Above the cost of any finite distance, for a NaN or an infinity where a number should be."""
_ROWS_TRACED_AT_ONCE = 6
"""A candidate that misses this many traces stops, since the first few may show it hopeless."""
_Emitter = Callable[[BaseContext, ir.IRBuilder, Signature, list[ir.Value]], ir.Value]


@intrinsic  # type: ignore[untyped-decorator]
def _fused(_: object, a: types.Type, b: types.Type, c: types.Type) -> tuple[Signature, _Emitter]:
    return a(a, b, c), lambda _context, builder, _signature, values: builder.fma(*values)


@intrinsic  # type: ignore[untyped-decorator]
def _call_back(
    _: object, address: types.Type, tag: types.Type, arguments: types.Type
) -> tuple[Signature, _Emitter]:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        data = context.make_array(signature.args[2])(context, builder, values[2]).data
        kind = ir.FunctionType(ir.DoubleType(), [values[1].type, data.type])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), [values[1], data])

    return types.float64(types.int64, types.int64, arguments), emit


@kernel(_nrt=False, forceinline=True)
def _single(value: float) -> float:
    return np.float64(np.float32(value))


@kernel(_nrt=False, forceinline=True)
def run_formula(
    steps: Array, start: int, leaves: Array, settings: Array, work: Array, marks: Array
) -> float:
    """If `marks` is not empty, mark in it each step whose exact value is not a binary32.

    The last step's mark counts the runs.
    """
    done = 0
    value: float
    while True:
        step, a, b = steps[start + done, 0], steps[start + done, 1], steps[start + done, 2]
        if step == Step.LEAF:
            value = leaves[a]
        elif step == Step.LITERAL:
            value = settings[a]
        elif step == Step.ADD:
            value = work[a] + work[b]
        elif step == Step.SUBTRACT:
            value = work[a] - work[b]
        elif step == Step.MULTIPLY:
            value = work[a] * work[b]
        elif step == Step.DIVIDE:
            value = work[a] / work[b]
        elif step == Step.END:
            if marks.size:
                marks[start + done] += 1
            return float(work[done - 1])
        elif step == Step.HALVES:
            value = a * 0.5
        else:
            value = _rare_step(step, work[a], work[b], work[steps[start + done, 3]])
        if marks.size and (step == Step.FMA_SINGLE or abs(_single(value) - value) > 0):
            marks[start + done] = 1
        work[done] = _single(value) if steps[start + done, 4] else value
        done += 1


@kernel(_nrt=False)
def _rare_step(step: int, a: float, b: float, c: float) -> float:
    if step == Step.NEGATE:
        return -a
    if step == Step.FMA_SINGLE and _single(a) == a and _single(b) == b and _single(c) == c:
        return np.float64(_fused(np.float32(a), np.float32(b), np.float32(c)))
    if step in (Step.FMA, Step.FMA_SINGLE):
        return np.float64(_fused(a, b, c))
    if step == Step.POWER:
        return math.pow(a, b)
    if step == Step.TRUNC:
        return np.float64(np.trunc(a))
    if step == Step.FLOOR:
        return np.float64(np.floor(a))
    if step == Step.CEIL:
        return np.float64(np.ceil(a))
    if step == Step.NEAREST:
        return np.float64(np.rint(a))
    if step == Step.AWAY:
        return np.float64(np.trunc(a + math.copysign(0.5, a)))
    if step == Step.LESS:
        return 1.0 if a < b else 0.0
    if step == Step.LESS_OR_EQUAL:
        return 1.0 if a <= b else 0.0
    return 1.0 - a


@kernel(_nrt=False)
def _primitive(primitive: int, a: float, b: float) -> float:
    if primitive == Primitive.ADD:
        return a + b
    if primitive == Primitive.SUBTRACT:
        return a - b
    if primitive == Primitive.MULTIPLY:
        return a * b
    if primitive == Primitive.DIVIDE:
        return a / b
    if primitive == Primitive.REMAINDER:
        return a % b
    if primitive == Primitive.FLOOR_DIVIDE:
        return a // b
    if primitive == Primitive.BIT_AND:
        return np.float64(np.int64(a) & np.int64(b))
    if primitive == Primitive.NEGATE:
        return -a
    if primitive == Primitive.ABS:
        return abs(a)
    if primitive == Primitive.MIN:
        return b if b < a else a
    if primitive == Primitive.MAX:
        return b if b > a else a
    if primitive == Primitive.TO_SINGLE:
        return _single(a)
    if primitive == Primitive.LESS:
        return 1.0 if a < b else 0.0
    if primitive == Primitive.LESS_OR_EQUAL:
        return 1.0 if a <= b else 0.0
    if primitive == Primitive.EQUAL:
        return 1.0 if a == b else 0.0
    if primitive == Primitive.SQRT:
        return math.sqrt(a)
    if primitive == Primitive.SIN:
        return math.sin(a)
    if primitive == Primitive.COS:
        return math.cos(a)
    if primitive == Primitive.EXP:
        return math.exp(a)
    if primitive == Primitive.LOG:
        return math.log(a)
    if primitive == Primitive.ATAN2:
        return math.atan2(a, b)
    return math.pow(a, b)


@kernel(_nrt=False)
def _run_trace(
    code: Array, at: int, register: int, constants: Array, steps: Array, settings: Array,
    registers: Array, operands: Array, work: Array, marks: Array, callback: int,
) -> tuple[bool, int]:  # fmt: skip
    """Whether it passed its guards, leaving its results in `operands`; and the registers used."""
    while True:
        instruction, tag, count = code[at], code[at + 1], code[at + 2]
        for place in range(count):
            operand = code[at + 3 + place]
            operands[place] = registers[operand] if operand >= 0 else constants[~operand]
        at += 3 + count
        if instruction <= Instruction.INT_FORMULA:
            value = run_formula(steps, int(settings[tag]), operands, settings, work, marks)
            registers[register] = value + 0.0 if instruction == Instruction.INT_FORMULA else value
        elif instruction == Instruction.PRIMITIVE:
            registers[register] = _primitive(tag, operands[0], operands[1])
        elif instruction == Instruction.CALL:
            registers[register] = _call_back(callback, tag, operands)
        elif instruction == Instruction.RESULT:
            return True, register
        elif operands[0] < operands[1] or operands[0] > operands[1]:
            return False, register
        register += 1


@kernel(_nrt=False)
def _output_cost(got: float, expected: float, bits: int, zero_sign_cost: float) -> float:
    """0 for the same word, 2 for one ULP, and then the logarithm of the distance.

    `bits` are a float's significant bits, or minus an integer's width.
    """
    if bits < 0:
        modulus = 2.0**-bits
        wrapped = abs(np.trunc(got) - expected) % modulus
        distance = min(wrapped, modulus - wrapped)
    elif got == expected:
        return 0.0 if math.copysign(1, got) == math.copysign(1, expected) else zero_sign_cost
    elif got != got and expected != expected:
        return 0.0
    else:
        size = max(abs(expected), abs(got), 1e-300)
        distance = max(abs(got - expected) / size * 2.0 ** (bits - 0.5), 1.0)
    return math.log2(1 + 3 * distance) if distance < 2.0**60 else _WORST_COST


@kernel(_nrt=False)
def run_candidates(
    code: Array, constants: Array, traces: Array, oldest: Array, steps: Array, callback: int,
    expected: Array, bits: Array, zero_sign_cost: float, rows: Array,
    base: Array, settings: Array, offsets: Array, slots: Array, values: Array,
    baseline: Array, margin: float,
    registers: Array, operands: Array, work: Array, marks: Array,
    outputs: Array, costs: Array, summary: Array,
) -> None:  # fmt: skip
    """Score a `CandidateBatch` against the per-row costs `baseline`.

    Most neighbours of a good candidate are worse, and show it within a few rows. So each is dropped
    once its summed loss is more than chance allows: a random walk with steps of size `margin`
    strays about `margin * sqrt(rows)`.

    A row that no trace covers gets the cost -1. `summary` gets the outcomes, the rows run and the
    efforts. If `outputs` has room for one candidate only, it gets the last one's.
    """
    start_up = offsets[0]  # Zero, but not as a literal, for which Numba would compile twice.
    for candidate in range(len(offsets) - 1):
        for change in range(offsets[candidate], offsets[candidate + 1]):
            settings[slots[change]] = values[change]
        has_passed, first = _run_trace(
            code, start_up, start_up, constants, steps, settings,
            registers, operands, work, marks, callback,
        )  # fmt: skip
        is_hopeless = not has_passed
        done, effort, untraced, loss, changed = 0, first, 0, 0.0, 0
        while not is_hopeless and done < len(rows) and untraced < _ROWS_TRACED_AT_ONCE:
            row = rows[done]
            trace, has_passed = oldest[row], False
            while trace >= 0 and not has_passed:
                has_passed, last = _run_trace(
                    code, traces[trace, 0], first, constants, steps, settings,
                    registers, operands, work, marks, callback,
                )  # fmt: skip
                effort += last - first + 1
                trace = traces[trace, 1]
            cost = 0.0
            for column in range(len(bits)):
                got = operands[column] if has_passed else np.nan
                outputs[min(candidate, len(outputs) - 1), done, column] = got
                got = _single(got) if bits[column] == 24 else got
                cost += _output_cost(got, expected[row, column], bits[column], zero_sign_cost)
            if not has_passed:
                cost, untraced = -1.0, untraced + 1
            costs[candidate, done] = cost
            if cost >= 0 and cost != baseline[done]:
                # One row that takes another branch must not decide it.
                loss, changed = loss + min(cost - baseline[done], 2.5 * margin), changed + 1
                is_hopeless = loss > margin * (2 + math.sqrt(changed))
            done += 1
        outcome = Outcome.UNTRACED if untraced else Outcome.FINISHED
        summary[0, candidate] = Outcome.HOPELESS.value if is_hopeless else outcome.value
        summary[1, candidate], summary[2, candidate] = done, effort
        for change in range(offsets[candidate], offsets[candidate + 1]):
            settings[slots[change]] = base[slots[change]]
