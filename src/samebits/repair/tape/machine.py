"""The compiled interpreter of traces.

A trace is a run of instructions `instruction, tag, count, operands...`. Each writes the next
register. An operand is a register, or if negative, `~index` into the constants. A candidate is a
row of *settings*: for each formula the place where its steps start, then each literal's value, and
last the arithmetic mode. The second halves of the registers and operands hold the low parts of the
x87's values (see `modes.py`).
"""

import math

import numpy as np

from samebits.bits import Array
from samebits.repair.tape.codes import Instruction, Outcome, Primitive
from samebits.repair.tape.formula_machine import X87_VARIABLES, run_formula
from samebits.repair.tape.intrinsics import call_back, single
from samebits.support.kernels import kernel

_WORST_COST = 64.0
"""Above the cost of any finite distance, for a NaN or an infinity where a number should be."""
_ROWS_TRACED_AT_ONCE = 6
"""A candidate that misses this many traces stops, since the first few may show it hopeless."""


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
    if primitive == Primitive.REMAINDER_TOWARD_ZERO:
        return np.float64(np.fmod(a, b))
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
        return single(a)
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
    has_lows = int(settings[-1]) & X87_VARIABLES
    low_registers, low_operands = len(registers) // 2, len(operands) // 2
    while True:
        instruction, tag, count = code[at], code[at + 1], code[at + 2]
        for place in range(count):
            operand = code[at + 3 + place]
            operands[place] = registers[operand] if operand >= 0 else constants[~operand]
            if has_lows:
                low = registers[low_registers + operand] if operand >= 0 else 0.0
                operands[low_operands + place] = low
        at += 3 + count
        if instruction <= Instruction.INT_FORMULA:
            value = run_formula(steps, int(settings[tag]), operands, settings, work, marks)
            registers[register] = value + 0.0 if instruction == Instruction.INT_FORMULA else value
        elif instruction == Instruction.PRIMITIVE:
            registers[register] = _primitive(tag, operands[0], operands[1])
        elif instruction == Instruction.CALL:
            registers[register] = call_back(callback, tag, operands)
        elif instruction == Instruction.RESULT:
            return True, register
        elif operands[0] < operands[1] or operands[0] > operands[1]:
            return False, register
        if has_lows:
            registers[low_registers + register] = (
                work[-1] if instruction == Instruction.FORMULA else 0.0
            )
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
        mode, settings[-1] = settings[-1], 0.0
        has_passed, first = _run_trace(
            code, start_up, start_up, constants, steps, settings,
            registers, operands, work, marks, callback,
        )  # fmt: skip
        is_hopeless, settings[-1] = not has_passed, mode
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
                got = single(got) if bits[column] == 24 else got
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
