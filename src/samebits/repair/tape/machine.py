"""The compiled interpreter of traces.

A trace is a run of instructions `operation, tag, count, operands...`. Each writes the next
register. An operand is a register, or if negative, `~index` into the constants. A formula is a
run of rows `step, a, b, c, rounds`, each of which writes the next temporary.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from samebits.support.kernels import kernel

FORMULA, INT_FORMULA, GUARD, RESULT, CALL, PRIMITIVE = range(6)

STEPS = (
    "leaf", "literal", "+", "-", "*", "/", "end", "number", "neg", "fma", "fmaf", "**",
    "trunc", "floor", "ceil", "nearest", "away", "<", "<=", "not",
)  # fmt: skip
(
    _LEAF, _LITERAL, _ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _END, _NUMBER, _NEGATE, _FMA, _FMAF,
    _POWER,
    _TRUNC, _FLOOR, _CEIL, _NEAREST, _AWAY, _LESS, _LESS_OR_EQUAL, _NOT,
) = range(len(STEPS))  # fmt: skip

PRIMITIVES = (
    "add", "sub", "mul", "truediv", "mod", "floordiv", "and_", "neg", "abs", "min", "max", "f32",
    "lt", "le", "eq", "sqrt", "sin", "cos", "exp", "log", "atan2", "pow",
)  # fmt: skip

FINISHED, HOPELESS, UNTRACED = range(3)
_WORST_COST = 64.0
_ROWS_TRACED_AT_ONCE = 6


@intrinsic  # type: ignore[untyped-decorator]
def _fused(_context: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda _context, builder, _signature, values: builder.fma(*values)


@intrinsic  # type: ignore[untyped-decorator]
def _call_back(_context: Any, address: Any, tag: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[2])(context, builder, values[2]).data
        kind = ir.FunctionType(ir.DoubleType(), [values[1].type, data.type])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), [values[1], data])

    return types.float64(types.int64, types.int64, arguments), emit


@kernel(_nrt=False, forceinline=True)
def run_formula(steps: Any, start: Any, leaves: Any, values: Any, work: Any, inexact: Any) -> Any:
    """If `inexact` is not empty, mark in it each step whose exact value is not a binary32.

    The last step's mark counts the runs.
    """
    done = 0
    while True:
        step, a, b = steps[start + done, 0], steps[start + done, 1], steps[start + done, 2]
        if step == _LEAF:
            value = leaves[a]
        elif step == _LITERAL:
            value = values[a]
        elif step == _ADD:
            value = work[a] + work[b]
        elif step == _SUBTRACT:
            value = work[a] - work[b]
        elif step == _MULTIPLY:
            value = work[a] * work[b]
        elif step == _DIVIDE:
            value = work[a] / work[b]
        elif step == _END:
            if inexact.size:
                inexact[start + done] += 1
            return work[done - 1]
        elif step == _NUMBER:
            value = a * 0.5
        else:
            value = _rare_step(step, work[a], work[b], work[steps[start + done, 3]])
        if inexact.size and (step == _FMAF or abs(np.float32(value) - value) > 0):
            inexact[start + done] = 1
        work[done] = np.float64(np.float32(value)) if steps[start + done, 4] else value
        done += 1


@kernel(_nrt=False)
def _rare_step(step: int, a: float, b: float, c: float) -> Any:
    if step == _NEGATE:
        return -a
    if step == _FMAF and np.float32(a) == a and np.float32(b) == b and np.float32(c) == c:
        return np.float64(_fused(np.float32(a), np.float32(b), np.float32(c)))
    if step <= _FMAF:
        return _fused(a, b, c)
    if step == _POWER:
        return math.pow(a, b)
    if step == _TRUNC:
        return np.trunc(a)
    if step == _FLOOR:
        return np.floor(a)
    if step == _CEIL:
        return np.ceil(a)
    if step == _NEAREST:
        return np.rint(a)
    if step == _AWAY:
        return np.trunc(a + math.copysign(0.5, a))
    if step == _LESS:
        return 1.0 if a < b else 0.0
    if step == _LESS_OR_EQUAL:
        return 1.0 if a <= b else 0.0
    return 1.0 - a


@kernel(_nrt=False)
def _primitive(tag: int, a: float, b: float) -> Any:
    """In the order of PRIMITIVES."""
    if tag == 0:
        return a + b
    if tag == 1:
        return a - b
    if tag == 2:
        return a * b
    if tag == 3:
        return a / b
    if tag == 4:
        return a % b
    if tag == 5:
        return a // b
    if tag == 6:
        return np.float64(np.int64(a) & np.int64(b))
    if tag == 7:
        return -a
    if tag == 8:
        return abs(a)
    if tag == 9:
        return b if b < a else a
    if tag == 10:
        return b if b > a else a
    if tag == 11:
        return np.float64(np.float32(a))
    if tag <= 14:
        return 1.0 if (a < b and tag != 14) or (a == b and tag != 12) else 0.0
    if tag == 15:
        return math.sqrt(a)
    if tag == 16:
        return math.sin(a)
    if tag == 17:
        return math.cos(a)
    if tag == 18:
        return math.exp(a)
    if tag == 19:
        return math.log(a)
    return math.atan2(a, b) if tag == 20 else math.pow(a, b)


@kernel(_nrt=False)
def _run_trace(
    code: Any, at: Any, register: Any, constants: Any, steps: Any, starts: Any, values: Any,
    registers: Any, operands: Any, work: Any, inexact: Any, callback: int,
) -> Any:  # fmt: skip
    """Give RESULT, with the results in `operands`, or GUARD; and the registers used."""
    while True:
        operation, tag, count = code[at], code[at + 1], code[at + 2]
        for place in range(count):
            operand = code[at + 3 + place]
            operands[place] = registers[operand] if operand >= 0 else constants[~operand]
        at += 3 + count
        if operation <= INT_FORMULA:
            value = run_formula(steps, np.int64(starts[tag]), operands, values, work, inexact)
            registers[register] = value + 0.0 if operation == INT_FORMULA else value
        elif operation == PRIMITIVE:
            registers[register] = _primitive(tag, operands[0], operands[1])
        elif operation == CALL:
            registers[register] = _call_back(callback, tag, operands)
        elif operation != GUARD or operands[0] < operands[1] or operands[0] > operands[1]:
            return np.int64(operation), register
        register += 1


@kernel(_nrt=False)
def _output_cost(got: float, expected: float, bits: int, zero_sign_cost: float) -> Any:
    """0 for the same word, and then the logarithm of the distance. An integer has 0 `bits`."""
    if bits == 0:
        wrapped = abs(np.trunc(got) - expected) % 2.0**32
        distance = min(wrapped, 2.0**32 - wrapped)
    elif got == expected:
        return 0.0 if math.copysign(1, got) == math.copysign(1, expected) else zero_sign_cost
    elif got != got and expected != expected:
        return 0.0
    else:
        size = max(abs(expected), abs(got), 1e-300)
        distance = max(abs(got - expected) / size * 2.0 ** (bits - 0.5), 1.0)
    return math.log2(1 + 3 * distance) if distance < 2.0**60 else _WORST_COST


@kernel(_nrt=False)
def run_readings(
    code: Any, constants: Any, traces: Any, oldest: Any, steps: Any, callback: int,
    expected: Any, bits: Any, zero_sign_cost: float, rows: Any,
    starts: Any, values: Any, baseline: Any, margin: float,
    registers: Any, operands: Any, work: Any, inexact: Any, outputs: Any, costs: Any, summary: Any,
) -> None:  # fmt: skip
    """Score readings, each a row of `starts` and `values`, against the per-row costs `baseline`.

    A reading is dropped once it is worse by more than chance allows, in units of `margin`. A row
    that no trace covers gets the cost -1. `summary` gets the outcome, the rows run and the effort.
    If `outputs` has room for one reading only, it gets the last one's.
    """
    for reading in range(len(starts)):
        own_starts, own_values = starts[reading], values[reading]
        outcome, first = _run_trace(
            code, np.int64(0), np.int64(0), constants, steps, own_starts, own_values,
            registers, operands, work, inexact, callback,
        )  # fmt: skip
        state = FINISHED if outcome == RESULT else HOPELESS
        done, effort, untraced, loss, changed = 0, first, 0, 0.0, 0
        while state != HOPELESS and done < len(rows) and untraced < _ROWS_TRACED_AT_ONCE:
            row = rows[done]
            trace, outcome = oldest[row], GUARD
            while trace >= 0 and outcome == GUARD:
                outcome, last = _run_trace(
                    code, traces[trace, 0], first, constants, steps, own_starts, own_values,
                    registers, operands, work, inexact, callback,
                )  # fmt: skip
                effort += last - first + 1
                trace = traces[trace, 1]
            cost = 0.0
            for column in range(len(bits)):
                got = operands[column] if outcome == RESULT else np.nan
                outputs[min(reading, len(outputs) - 1), done, column] = got
                got = np.float64(np.float32(got)) if bits[column] == 24 else got
                cost += _output_cost(got, expected[row, column], bits[column], zero_sign_cost)
            if outcome == GUARD:
                cost, state, untraced = -1.0, UNTRACED, untraced + 1
            costs[reading, done] = cost
            if cost >= 0 and cost != baseline[done]:
                # One row that takes another branch must not decide it.
                loss, changed = loss + min(cost - baseline[done], 2.5 * margin), changed + 1
                if loss > margin * (2 + math.sqrt(changed)):
                    state = HOPELESS
            done += 1
        summary[reading, 0], summary[reading, 1], summary[reading, 2] = state, done, effort
