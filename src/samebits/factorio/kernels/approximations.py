"""The game's own logarithm, exponential and cosine. The C library's give other bits."""

import struct

from samebits.factorio.kernels.lanes import (
    Lanes,
    bits_as_number,
    magnitude,
    mantissa,
    maximum,
    nearest_integer,
    number_as_bits,
    trunc,
    where,
)
from samebits.factorio.kernels.pointers import inlined_kernel

# The coefficients of Paul Mineiro's fastapprox, as the words that the game holds.
_L0, _L1, _L2, _L3 = struct.unpack(">4f", bytes.fromhex("C2F87377 BFBFBF75 BFDCE9A3 3EB444F9"))
_E0, _E1, _E2, _E3 = struct.unpack(">4f", bytes.fromhex("42F28C51 41DDD2FE 409AF5F8 BFBEBC8D"))
_K0, _K1, _K2, _K3, _K4, TURNS_PER_RADIAN = struct.unpack(
    ">6d",
    bytes.fromhex(
        "401921FB51BF1614 4044ABBC02329376 405466876B29F494"
        "405324687A27A35E 4043D4243780214B 3FC45F306DC9C883"
    ),
)
_MANTISSA_UNIT = 2.0**23


@inlined_kernel
def fast_log2(value: Lanes) -> Lanes:
    m = mantissa(value)
    return ((bits_as_number(value) / _MANTISSA_UNIT + _L0) + m * _L1) + _L2 / (m + _L3)


@inlined_kernel
def fast_exp2(power: Lanes) -> Lanes:
    c = maximum(power, -126.0)
    z = (c - trunc(c)) + where(power < 0.0, 1.0, 0.0)
    return number_as_bits((((c + _E0) + _E1 / (_E2 - z)) + z * _E3) * _MANTISSA_UNIT)


@inlined_kernel
def fast_cube_root(value: Lanes) -> Lanes:
    return fast_exp2(fast_log2(value) * (1 / 3))


@inlined_kernel
def cosine(radians: Lanes, turns_back: float) -> Lanes:
    """In binary64. A quarter turn back gives the sine."""
    turns = radians * TURNS_PER_RADIAN - turns_back
    u = 0.25 - magnitude(turns - nearest_integer(turns))
    z = u * u
    w = z * z
    return u * ((w * w) * _K4 + ((_K0 - z * _K1) + w * (_K2 - z * _K3)))
