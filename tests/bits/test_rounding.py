import ctypes
import ctypes.util
import math
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samebits import f32, fma
from samebits.bits import format_number, parse_number, to_word, ulp_distance
from samebits.bits.narrowing import narrow
from samebits.bits.spelling import parse_word


@pytest.mark.parametrize(
    ("value", "word"),
    [
        (0.1, 0x3DCC_CCCD),
        (-0.0, 0x8000_0000),
        (-1e-50, 0x8000_0000),
        (1e-45, 1),
        (3.4028235e38, 0x7F7F_FFFF),
        (-1e39, 0xFF80_0000),
        (10**400, 0x7F80_0000),
        # Through binary64 this lands on a tie and goes down.
        (2**60 + 2**36 + 1, 0x5D80_0001),
        (np.float64(16_777_217), 0x4B80_0000),
    ],
)
def test_f32_of_a_scalar_is_a_python_float_rounded_once(value, word):
    assert type(f32(value)) is float
    assert struct.pack(">f", f32(value)) == word.to_bytes(4)


def test_f32_of_an_array_is_a_float32_array():
    rounded = f32(np.array([0.1, -1e39, -0.0]))
    assert rounded.view(np.uint32).tolist() == [0x3DCC_CCCD, 0xFF80_0000, 0x8000_0000]


@pytest.fixture(scope="module")
def libm():
    library = ctypes.CDLL(ctypes.util.find_library("m") or pytest.skip("there is no libm"))
    for function, kind in ((library.fma, ctypes.c_double), (library.fmaf, ctypes.c_float)):
        function.restype, function.argtypes = kind, [kind] * 3
    return library


@pytest.mark.parametrize("bits", [32, 64])
@settings(max_examples=400)
@given(data=st.data())
def test_fma_agrees_with_the_c_library(libm, bits, data):
    a, b, c = (data.draw(st.floats(width=bits)) for _ in range(3))
    if data.draw(st.booleans()):
        c = f32(-a * b) if bits == 32 else -a * b
    ours, theirs = fma(a, b, c, bits=bits), (libm.fmaf if bits == 32 else libm.fma)(a, b, c)
    assert ours.hex() == theirs.hex()


def test_fma_in_binary32_does_not_round_twice():
    a, b, c = 1 + 2**-12, 1 + 2**-12, 2**-80
    assert to_word(fma(a, b, c, bits=32)) == 0x3F80_1001
    assert to_word(f32(fma(a, b, c))) == 0x3F80_1000
    assert fma(np.full(2, a), b, c, bits=32).view(np.uint32).tolist() == [0x3F80_1001] * 2


@pytest.mark.parametrize("word_type", ["f32", "f64", "i32", "u32"])
@given(data=st.data())
def test_every_value_reads_back_from_its_text(word_type, data):
    word = data.draw(st.integers(0, 2 ** int(word_type[1:]) - 1))
    value = parse_number(hex(word), word_type)
    assert parse_word(format_number(value, word_type), word_type) == to_word(value, word_type)
    assert math.isnan(value) or to_word(value, word_type) == word


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("1.5f", 0x3FC0_0000),
        ("1.5_f32", 0x3FC0_0000),
        ("0x1.8p+0", 0x3FC0_0000),
        ("0x43DC0000", 0x43DC_0000),
        ("1E-05", 0x3727_C5AC),
        ("-nan", 0xFFC0_0000),
        ("-nan(ind)", 0xFFC0_0000),
        ("-Infinity", 0xFF80_0000),
        ("-0", 0x8000_0000),
        ("1.00000005960464477539062500000001", 0x3F80_0001),
    ],
)
def test_spellings_from_other_languages(text, word):
    assert parse_word(text, "f32") == word


@pytest.mark.parametrize(
    ("text", "word_type"),
    [("1e39", "f32"), ("0x100000000", "f32"), ("1.5", "i32"), ("-1", "u32"), ("1.2.3", "f64")],
)
def test_a_value_that_its_type_cannot_hold_is_refused(text, word_type):
    with pytest.raises(ValueError, match=text):
        parse_word(text, word_type)


def test_ulp_distance_counts_words_across_zero():
    first = np.array([1.0, -0.0, -1e-45, np.inf], np.float32)
    second = np.array([1.0000001, 0.0, 1e-45, 3.4028235e38], np.float32)
    assert ulp_distance(first, second).tolist() == [1, 1, 3, 1]
    assert ulp_distance(np.int32([-1]), np.int32([2])).tolist() == [3]


def test_narrowing_to_an_integer_truncates_and_wraps():
    assert narrow(np.array([-1.9, 2.0**32 + 5, 3e9]), "i32").tolist() == [-1, 5, -1294967296]
    assert narrow(np.array([2**70 + 3, -1], object), "u32").tolist() == [3, 0xFFFF_FFFF]
