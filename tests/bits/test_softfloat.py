"""The software reference against this processor's own x87 and SSE units."""

import ctypes
import platform
import random
from pathlib import Path

import pytest

from samebits.bits import softfloat
from samebits.bits.softfloat import BINARY32, BINARY64, EXTENDED, FloatMode, Rounding, Unit
from samebits.codegen.toolchains import C_COMPILER, compile_files, load_library

ROUNDINGS = [Rounding.NEAREST, Rounding.DOWN, Rounding.UP, Rounding.ZERO]
"""In the order of their control bits."""
PRECISIONS = {24: 0, 53: 2, 64: 3}
SHARED_OPERATIONS = [
    softfloat.add,
    softfloat.subtract,
    softfloat.multiply,
    softfloat.divide,
    lambda form, a, _, mode: softfloat.square_root(form, a, mode),
    lambda form, a, _, mode: softfloat.round_to_whole(form, a, mode),
]
TO_F32, TO_F64, FUSED = 6, 7, 8


@pytest.fixture(scope="module")
def units(program):
    if platform.machine() != "x86_64":
        pytest.skip("this processor has no x87")
    program("cc")
    files = {"units.c": Path(__file__).with_name("real_units.c").read_text()}
    arguments = ["-O1", "-shared", "-fPIC", "units.c", "-o", "units.so"]
    return load_library(compile_files(C_COMPILER, arguments, files, "units.so", "the test"))


def awkward_word(form, chance):
    """Near the ends of each range, with few significand bits set, so that ties are common."""
    top = (1 << form.exponent_bits) - 1
    near = chance.choice([0, top, form.bias, form.bias, form.bias // 2, form.bias - 126])
    exponent = min(max(near + chance.choice([0, 0, 0, 1, -1, 24, -24, 53, 127]), 0), top)
    few_bits = sum(1 << bit for bit in chance.sample(range(form.precision), chance.randrange(4)))
    fraction = chance.choice([few_bits, ~few_bits, 0, chance.getrandbits(64)])
    word = exponent << form.stored_bits | fraction & form.leading_bit - 1
    if form.stores_leading_bit and (exponent != 0) != (chance.random() < 0.02):
        word |= form.leading_bit
    return word | chance.choice([0, form.sign_bit])


def on_hardware(unit, operation, control, *words):
    buffers = [ctypes.create_string_buffer(word.to_bytes(16, "little"), 16) for word in words]
    unit(operation, control, *buffers)
    return int.from_bytes(buffers[2].raw, "little")


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_the_x87_agrees_at_every_precision_and_rounding(units, precision, rounding):
    chance = random.Random(precision)
    mode = FloatMode(rounding, precision, unit=Unit.X87)
    control = 0x7F | PRECISIONS[precision] << 8 | ROUNDINGS.index(rounding) << 10
    for _ in range(1500):
        a, b = awkward_word(EXTENDED, chance), awkward_word(EXTENDED, chance)
        ours = [compute(EXTENDED, a, b, mode) for compute in SHARED_OPERATIONS]
        for form in (BINARY32, BINARY64):
            ours.append(softfloat.convert(EXTENDED, form, a, FloatMode(rounding, unit=Unit.X87)))
        real = [on_hardware(units.x87, each, control, a, b, 0) for each in range(TO_F64 + 1)]
        assert ours == real, (hex(a), hex(b))


@pytest.mark.parametrize("flush", [False, True])
@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("form", [BINARY32, BINARY64], ids=["f32", "f64"])
def test_sse_agrees_with_and_without_flushing(units, form, rounding, flush):
    chance = random.Random(form.precision)
    unit = units.sse32 if form is BINARY32 else units.sse64
    mode = FloatMode(rounding, flush=flush)
    control = 0x1F80 | ROUNDINGS.index(rounding) << 13 | (0x8040 if flush else 0)
    for _ in range(1500):
        a, b, c = (awkward_word(form, chance) for _ in range(3))
        ours = [compute(form, a, b, mode) for compute in SHARED_OPERATIONS]
        ours.append(softfloat.multiply_add(form, a, b, c, mode))
        real = [on_hardware(unit, each, control, a, b, c) for each in (*range(TO_F32), FUSED)]
        assert ours == real, (hex(a), hex(b), hex(c))
