"""The machine's evaluation of one formula: a run of steps, each of which writes the next temporary.

If `marks` is not empty, each step whose exact value is not a binary32 is marked in it, and the last
step's mark counts the runs.
"""

import math

import numpy as np

from samebits.bits import Array
from samebits.repair.model.trees import ArithmeticMode
from samebits.repair.tape.codes import Step, StepField
from samebits.repair.tape.intrinsics import call_function, fused, single
from samebits.repair.tape.modes import (
    flushed,
    for_conversion,
    pair_product,
    pair_quotient,
    pair_root,
    pair_sum,
    pair_to_single,
    to_x87,
    toward_zero,
)
from samebits.support.kernels import kernel

# Numba takes plain integers as constants, but cannot index with or mask by an enum.
_STEP, _A, _B, _C, _IS_SINGLE, _IS_CONSTANT, _EXTRA = map(int, StepField)
_TOWARD_ZERO, _FLUSH = int(ArithmeticMode.TOWARD_ZERO), int(ArithmeticMode.FLUSH)
_X87, X87_VARIABLES = int(ArithmeticMode.X87), int(ArithmeticMode.X87_VARIABLES)


@kernel(_nrt=False, forceinline=True)
def run_formula(
    steps: Array, start: int, leaves: Array, settings: Array, work: Array, marks: Array
) -> float:
    if settings[-1] != 0:
        return _run_in_mode(steps, start, leaves, settings, work, marks)
    done = 0
    value: float
    while True:
        at = start + done
        step, a, b = steps[at, _STEP], steps[at, _A], steps[at, _B]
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
                marks[at] += 1
            return single(work[done - 1]) if steps[at, _IS_SINGLE] else float(work[done - 1])
        elif step == Step.RATIO:
            value = a / b
        else:
            value = _rare_step(step, work[a], work[b], work[steps[at, _C]], steps[at, _EXTRA])
        if marks.size and (step == Step.FMA_SINGLE or abs(single(value) - value) > 0):
            marks[at] = 1
        work[done] = single(value) if steps[at, _IS_SINGLE] else value
        done += 1


@kernel(_nrt=False)
def _run_in_mode(
    steps: Array, start: int, leaves: Array, settings: Array, work: Array, marks: Array
) -> float:
    """The same in pairs (see `modes.py`), whose low parts are in the second half of `work`.

    With X87_VARIABLES so are those of `leaves`. The result's is left in the last place of `work`.
    """
    mode, lows, done = int(settings[-1]), len(work) // 2, 0
    while True:
        at = start + done
        step, a, b = steps[at, _STEP], steps[at, _A], steps[at, _B]
        is_single, own_mode = steps[at, _IS_SINGLE] != 0, 0 if steps[at, _IS_CONSTANT] else mode
        if step == Step.END:
            if marks.size:
                marks[at] += 1
            high, low = work[done - 1], work[lows + done - 1]
            work[-1] = 0.0 if is_single else low
            return pair_to_single(high, low) if is_single else float(high)
        # Each branch sets `low`. With one reset above them, Numba kept the last step's.
        if step == Step.LEAF:
            high, low = leaves[a], leaves[len(leaves) // 2 + a] if mode & X87_VARIABLES else 0.0
        elif step == Step.LITERAL:
            high, low = settings[a], 0.0
        elif step == Step.RATIO:
            high, low = a / b, 0.0
        elif step == Step.NEGATE:
            high, low = -work[a], -work[lows + a]
        elif Step.ADD <= step <= Step.DIVIDE or step == Step.SQRT:
            x, y = work[a], work[b]
            if own_mode & _FLUSH:
                x, y = flushed(x, is_single), flushed(y, is_single)
            high, low = _pair_step(step, x, work[lows + a], y, work[lows + b])
        elif Step.TRUNC <= step <= Step.HALF_UP:
            operand = for_conversion(work[a], work[lows + a])
            high, low = _rare_step(step, operand, 0.0, 0.0, steps[at, _EXTRA]), 0.0
        else:
            # A library, and a fused multiply-add, round in their own way.
            high = _rare_step(step, work[a], work[b], work[steps[at, _C]], steps[at, _EXTRA])
            low, own_mode = 0.0, 0
        if marks.size and (step == Step.FMA_SINGLE or low != 0 or abs(single(high) - high) > 0):
            marks[at] = 1
        if own_mode & _X87:
            high, low = to_x87(high, low)
        if own_mode & _TOWARD_ZERO:
            high = toward_zero(high, low, is_single)
        if is_single:
            high = pair_to_single(high, low) if own_mode & _X87 else single(high)
        if own_mode & _FLUSH and (is_single or step != Step.LEAF):
            high = flushed(high, is_single)
        work[done], work[lows + done] = high, low if own_mode & _X87 and not is_single else 0.0
        done += 1


@kernel(_nrt=False)
def _pair_step(step: int, a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    if step == Step.ADD:
        return pair_sum(a, a_low, b, b_low)
    if step == Step.SUBTRACT:
        return pair_sum(a, a_low, -b, -b_low)
    if step == Step.MULTIPLY:
        return pair_product(a, a_low, b, b_low)
    if step == Step.DIVIDE:
        return pair_quotient(a, a_low, b, b_low)
    return pair_root(a, a_low)


@kernel(_nrt=False)
def _rare_step(step: int, a: float, b: float, c: float, extra: int) -> float:
    if step == Step.NEGATE:
        return -a
    if step == Step.FMA_SINGLE and single(a) == a and single(b) == b and single(c) == c:
        return np.float64(fused(np.float32(a), np.float32(b), np.float32(c)))
    if step in (Step.FMA, Step.FMA_SINGLE):
        return np.float64(fused(a, b, c))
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
        return math.copysign(np.floor(abs(a)) + (abs(a) - np.floor(abs(a)) >= 0.5), a)
    if step == Step.HALF_UP:
        return math.copysign(np.floor(a) + (a - np.floor(a) >= 0.5), a)
    if step == Step.LESS:
        return 1.0 if a < b else 0.0
    if step == Step.LESS_OR_EQUAL:
        return 1.0 if a <= b else 0.0
    if step in (Step.SQRT, Step.CALLED_ROOT):
        return math.sqrt(a)
    if step == Step.SINE_TABLE:
        return math.sin(a % extra * math.pi * 2 / extra)
    if step == Step.CALL:
        return np.float64(call_function(extra, a, b, c))
    if step == Step.CALL_SINGLE:
        return np.float64(call_function(extra, np.float32(a), np.float32(b), np.float32(c)))
    return 1.0 - a
