"""Instructions whose every value depends only on the operands' values at the same place."""

import math

import numpy as np

from samebits.factorio.kernels.approximations import cosine, fast_exp2, fast_log2
from samebits.factorio.kernels.instructions import OPERATION, OUTPUT, Op
from samebits.factorio.kernels.lanes import (
    LANES,
    Lanes,
    ceil,
    first,
    floor,
    magnitude,
    maximum,
    minimum,
    narrow,
    negated,
    root,
    spread,
    store,
    where,
    widen,
)
from samebits.factorio.kernels.operands import lanes_of, operand, value_of, whole, word_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    floats_at,
    inlined_kernel,
    inner_kernel,
    words_at,
)
from samebits.factorio.kernels.taus88 import WORD

# The game moves each octave of multioctave noise this many cells further along x.
_OCTAVE_SPACING = 17.17


@inlined_kernel
def _fast_power(base: Lanes, exponent: Lanes) -> Lanes:
    power = fast_exp2(fast_log2(base) * exponent)
    return where(base > 0.0, power, where(base == 0.0, 0.0, math.nan))


@inlined_kernel
def _whole_or_fast_power(base: Lanes, exponent: Lanes) -> Lanes:
    """For an exponent that is the same in all lanes."""
    if first(exponent) == 0.5:
        return root(base)
    times = whole(first(magnitude(exponent)))
    if times != first(magnitude(exponent)):
        return _fast_power(base, exponent)
    power = spread(1.0)
    while times:
        if times & 1:
            power = power * base
        base = base * base
        times >>= 1
    return 1.0 / power if first(exponent) < 0 else power


@inlined_kernel
def _costly(operation: int, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    if operation == Op.SIN:
        return narrow(cosine(widen(a), 0.25))
    if operation == Op.COS:
        return narrow(cosine(widen(a), 0.0))
    if operation == Op.FAST_LOG2:
        return fast_log2(a)
    if operation == Op.FAST_EXP2:
        return fast_exp2(a)
    if operation == Op.FAST_POWER:
        return _fast_power(a, b)
    if operation == Op.WHOLE_OR_FAST_POWER:
        return _whole_or_fast_power(a, b)
    return narrow(widen(b) * _OCTAVE_SPACING / widen(c) + widen(a))


@inlined_kernel
def _one_vector(operation: int, a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    if operation == Op.LESS_OR_EQUAL:
        return where(a <= b, 1.0, 0.0)
    if operation == Op.EQUAL:
        return where(a == b, 1.0, 0.0)
    if operation == Op.NEGATE:
        return negated(a)
    if operation == Op.SQRT:
        return root(a)
    if operation == Op.FLOOR:
        return floor(a)
    if operation == Op.CEIL:
        return ceil(a)
    return _costly(operation, a, b, c)


@inner_kernel
def by_vectors(instruction: Pointer, memory: Pointer, count: int) -> None:
    """The operations that make up most of any tape have loops of their own."""
    operation = instruction[OPERATION]
    out = floats_at(memory, instruction[OUTPUT])
    a = operand(instruction, memory, 0)
    b = operand(instruction, memory, 1)
    c = operand(instruction, memory, 2)
    places = range(0, count, LANES)
    if operation == Op.ADD:
        for i in places:
            store(out, i, lanes_of(a, i) + lanes_of(b, i))
    elif operation == Op.SUBTRACT:
        for i in places:
            store(out, i, lanes_of(a, i) - lanes_of(b, i))
    elif operation == Op.MULTIPLY:
        for i in places:
            store(out, i, lanes_of(a, i) * lanes_of(b, i))
    elif operation == Op.MIN:
        for i in places:
            store(out, i, minimum(lanes_of(a, i), lanes_of(b, i)))
    elif operation == Op.MAX:
        for i in places:
            store(out, i, maximum(lanes_of(a, i), lanes_of(b, i)))
    elif operation == Op.DIVIDE:
        for i in places:
            store(out, i, lanes_of(a, i) / lanes_of(b, i))
    elif operation == Op.CLAMP:
        for i in places:
            store(out, i, minimum(lanes_of(c, i), maximum(lanes_of(b, i), lanes_of(a, i))))
    elif operation == Op.IF:
        for i in places:
            store(out, i, where(lanes_of(a, i) > 0.0, lanes_of(b, i), lanes_of(c, i)))
    elif operation == Op.LESS:
        for i in places:
            store(out, i, where(lanes_of(a, i) < lanes_of(b, i), 1.0, 0.0))
    elif operation == Op.ABS:
        for i in places:
            store(out, i, magnitude(lanes_of(a, i)))
    else:
        for i in places:
            store(out, i, _one_vector(operation, lanes_of(a, i), lanes_of(b, i), lanes_of(c, i)))


@inlined_kernel
def _in_binary64(operation: int, a: float, b: float) -> float:
    if operation == Op.POWER:
        return math.pow(a, b)
    if operation == Op.LOG2:
        return math.log2(a)
    if operation == Op.ATAN2:
        return math.atan2(a, b)
    if operation == Op.REMAINDER:
        return float(np.fmod(a, b))
    if operation == Op.TIMES_ROOT:
        return a * math.sqrt(b)
    return a / math.sqrt(b)


@inner_kernel
def one_by_one(instruction: Pointer, memory: Pointer, count: int) -> None:
    operation = instruction[OPERATION]
    out = floats_at(memory, instruction[OUTPUT])
    words = words_at(out, 0)
    a = operand(instruction, memory, 0)
    b = operand(instruction, memory, 1)
    for i in range(count):
        if operation == Op.TO_WORD:
            words[i] = whole(value_of(a, i))
        elif operation == Op.FROM_WORD:
            # The second operand is the weight of the top bit: 2^31 negates it.
            out[i] = (word_of(a, i) ^ word_of(b, i)) - word_of(b, i)
        elif operation == Op.WORD_AS_SHARE:
            out[i] = word_of(a, i) / WORD
        elif operation == Op.WORD_AND:
            words[i] = word_of(a, i) & word_of(b, i)
        elif operation == Op.WORD_OR:
            words[i] = word_of(a, i) | word_of(b, i)
        elif operation == Op.WORD_XOR:
            words[i] = word_of(a, i) ^ word_of(b, i)
        else:
            out[i] = _in_binary64(operation, np.float64(value_of(a, i)), np.float64(value_of(b, i)))
