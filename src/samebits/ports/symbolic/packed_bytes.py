"""The ways that ports get at a number's bits: `struct`, `int.to_bytes` and `ctypes`."""

import ctypes
import re
import struct
import sys
from functools import cache, partial

from samebits.ports.symbolic.library import Model
from samebits.ports.symbolic.numbers import Effects, double, index
from samebits.ports.symbolic.values import Number, Packed, Record, number, static, value_of
from samebits.symbolic import build
from samebits.symbolic.build import apply, constant, convert
from samebits.symbolic.terms import Sort, Term, Unmodelled, word_range

_FORMAT = re.compile(r"([@=<>!]?)((?:\s*\d{0,3}[bBhHiIlLqQfd])+)\s*")
_FLOAT_CODES: dict[str, Sort] = {"f": "f32", "d": "f64"}
_WIDEST_PACKED = 127
"""Past binary32's range, which exception `struct` raises for an int varies by version."""
_ORDERS = {"<": "little", ">": "big", "!": "big"}
C_NUMBERS: dict[type, str] = {
    **{ctypes.c_float: "f", ctypes.c_double: "d"},
    **{ctypes.c_int8: "b", ctypes.c_int16: "h", ctypes.c_int32: "i", ctypes.c_int64: "q"},
    **{ctypes.c_uint8: "B", ctypes.c_uint16: "H", ctypes.c_uint32: "I", ctypes.c_uint64: "Q"},
}
"""With the code that `struct` has for each."""


def _fields(layout: object) -> tuple[str, list[tuple[str, int]]]:
    """The prefix of a format, and each field's code and size."""
    if not isinstance(layout, str) or not (found := _FORMAT.fullmatch(layout)):
        raise Unmodelled(f"the struct format {layout!r} is not modelled")
    prefix = found[1]
    fields = [
        (code, struct.calcsize(prefix + code))
        for repeat, code in re.findall(r"(\d*)(\w)", found[2])
        for _ in range(int(repeat or 1))
    ]
    if sum(size for _, size in fields) != struct.calcsize(layout):
        raise Unmodelled(f"the padding in the struct format {layout!r} is not modelled")
    return prefix, fields


@cache
def _refuses_overflow(prefix: str) -> bool:
    try:
        struct.pack(prefix + "f", sys.float_info.max)
    except OverflowError:
        return True
    return False


def _checked_word(effects: Effects, value: object, size: int, signed: bool, error: type) -> Term:
    term = index(number(value))
    effects.fail(build.outside(term, word_range(8 * size, signed)), error)
    return build.wrap(term, 8 * size, signed=False)


def _pack(effects: Effects, layout: object, *values: object) -> Packed:
    prefix, fields = _fields(layout)
    if len(values) != len(fields):
        raise Unmodelled(f"{layout!r} packs {len(fields)} values, not {len(values)}")
    words = []
    for value, (code, size) in zip(values, fields, strict=True):
        if code in _FLOAT_CODES:
            if number(value).kind is int:
                too_large = build.outside(number(value).term, word_range(_WIDEST_PACKED, True))
                effects.exclude(too_large, "packing so large an integer as a float")
            wide = double(effects, number(value))
            narrow = convert(wide, _FLOAT_CODES[code])
            if code == "f" and _refuses_overflow(prefix):
                overflows = build.all_of(
                    build.is_infinite(narrow), build.negate(build.is_infinite(wide))
                )
                effects.fail(overflows, OverflowError)
            words.append((build.bits_of(narrow), size))
        else:
            words.append((_checked_word(effects, value, size, code.islower(), struct.error), size))
    return Packed(tuple(words), _ORDERS.get(prefix, sys.byteorder))


def _regroup(packed: object, sizes: list[int], order: str) -> list[Term]:
    if not isinstance(packed, Packed) or sum(sizes) != sum(size for _, size in packed.words):
        raise Unmodelled("bytes of the wrong length are unpacked")
    if order == packed.order and sizes == [size for _, size in packed.words]:
        return [word for word, _ in packed.words]
    stream = (
        apply("and", apply("shr", word, constant(shift)), constant(0xFF))
        for word, size in packed.words
        for shift in _shifts(size, packed.order)
    )
    words = []
    for size in sizes:
        word = constant(0)
        for shift in _shifts(size, order):
            word = apply("or", word, apply("shl", next(stream), constant(shift)))
        words.append(word)
    return words


def _shifts(size: int, order: str) -> range:
    return range(0, 8 * size, 8)[:: 1 if order == "little" else -1]


def _unpack(effects: Effects, layout: object, packed: object) -> tuple[Number, ...]:
    prefix, fields = _fields(layout)
    words = _regroup(packed, [size for _, size in fields], _ORDERS.get(prefix, sys.byteorder))
    return tuple(
        Number(convert(build.from_bits(word, _FLOAT_CODES[code]), "f64"), float)
        if code in _FLOAT_CODES
        else Number(build.wrap(word, 8 * size, signed=code.islower()), int)
        for word, (code, size) in zip(words, fields, strict=True)
    )


def _byte_order(name: object) -> str:
    if type(name) is not str or name not in ("little", "big"):
        raise Unmodelled("the byte order must be 'little' or 'big'")
    return name


def to_bytes(
    effects: Effects,
    value: object,
    length: object = 1,
    byteorder: object = "big",
    *,
    signed: bool = False,
) -> Packed:
    if type(size := static(length)) is not int or size < 1:
        raise Unmodelled("the number of bytes must be a positive constant")
    order = _byte_order(byteorder)
    return Packed(((_checked_word(effects, value, size, signed, OverflowError), size),), order)


def _from_bytes(
    effects: Effects, packed: Packed, byteorder: object = "big", *, signed: bool = False
) -> Number:
    size = sum(size for _, size in packed.words)
    (word,) = _regroup(packed, [size], _byte_order(byteorder))
    return Number(build.wrap(word, 8 * size, signed=bool(signed)), int)


def _c_value(kind: type, effects: Effects, value: object) -> Record:
    code = C_NUMBERS[kind]
    if code in _FLOAT_CODES:
        narrow = convert(double(effects, number(value)), _FLOAT_CODES[code])
        return Record(kind, {"value": value_of(convert(narrow, "f64"), float)})
    word = build.wrap(index(number(value)), 8 * struct.calcsize(code), signed=code.islower())
    return Record(kind, {"value": value_of(word, int)})


MODELS: dict[object, Model] = {
    struct.pack: _pack,
    struct.unpack: _unpack,
    int.from_bytes: _from_bytes,
    **{kind: partial(_c_value, kind) for kind in C_NUMBERS},
}
