"""The numeric types, and what each language calls them."""

from samebits.bits import WordType
from samebits.ir.types import Type
from samebits.ports.languages.source_port import Language

C_FAMILY = (Language.C, Language.CPP)
SCRIPTS = (Language.JAVASCRIPT, Language.TYPESCRIPT)
"""These have one type of number, which is binary64."""

_INTEGERS: dict[tuple[int, bool], WordType] = {
    (8, True): "i8", (16, True): "i16", (32, True): "i32", (64, True): "i64",
    (8, False): "u8", (16, False): "u16", (32, False): "u32", (64, False): "u64",
}  # fmt: skip
_FLOATS: dict[str, WordType] = {"float": "f32", "double": "f64"}
_C: dict[str, WordType] = {
    **_FLOATS,
    "int": "i32", "unsigned": "u32",
    "int8_t": "i8", "int16_t": "i16", "int32_t": "i32", "int64_t": "i64",
    "uint8_t": "u8", "uint16_t": "u16", "uint32_t": "u32", "uint64_t": "u64",
    "char": "i8", "signed char": "i8", "unsigned char": "u8",
    "short": "i16", "unsigned short": "u16", "signed": "i32",
    "long": "i64", "unsigned long": "u64", "long long": "i64", "unsigned long long": "u64",
    "size_t": "u64",
}  # fmt: skip
_RUST: dict[str, WordType] = {
    "f32": "f32", "f64": "f64", **{each: each for each in _INTEGERS.values()},
    "usize": "u64", "isize": "i64",
}  # fmt: skip
_JAVA: dict[str, WordType] = {
    **_FLOATS, "byte": "i8", "short": "i16", "char": "u16", "int": "i32", "long": "i64",
}  # fmt: skip
_CSHARP: dict[str, WordType] = {
    **_FLOATS, "sbyte": "i8", "byte": "u8", "short": "i16", "ushort": "u16",
    "int": "i32", "uint": "u32", "long": "i64", "ulong": "u64",
}  # fmt: skip
TYPE_NAMES: dict[Language, dict[str, WordType]] = {
    Language.C: _C,
    Language.CPP: _C,
    Language.RUST: _RUST,
    Language.JAVA: _JAVA,
    Language.CSHARP: _CSHARP,
    Language.JAVASCRIPT: {},
    Language.TYPESCRIPT: {},
}
"""Of several names for one type, the first is the one that a repair writes."""


def type_name(scalar: WordType, language: Language) -> str:
    return next(name for name, each in TYPE_NAMES[language].items() if each == scalar)


def is_float(scalar: WordType | None) -> bool:
    return scalar in ("f32", "f64")


def is_signed(scalar: WordType) -> bool:
    return scalar[0] != "u"


def bits_of(scalar: WordType) -> int:
    return int(scalar[1:])


def integer_type(bits: int, *, signed: bool) -> WordType:
    return _INTEGERS[bits, signed]


def range_of(scalar: WordType) -> tuple[int, int]:
    size = 1 << bits_of(scalar)
    return (-size // 2, size // 2 - 1) if is_signed(scalar) else (0, size - 1)


def wrapped(value: int, scalar: WordType) -> int:
    low, high = range_of(scalar)
    return (value - low) % (high - low + 1) + low


def scalar_of(kind: Type, *, signed: bool = True) -> WordType | None:
    """None for a truth value, and for an 80-bit float."""
    if kind.is_integer:
        return integer_type(kind.bits, signed=signed)
    floats: dict[Type, WordType] = {Type.F32: "f32", Type.F64: "f64"}
    return floats.get(kind)


def promoted(one: WordType, other: WordType, language: Language) -> WordType:
    """The type in which an operator works on operands of these two."""
    if is_float(one) or is_float(other):
        return "f64" if "f64" in (one, other) else "f32"
    if language is Language.RUST:
        return one
    one, other = ("i32" if bits_of(each) < 32 else each for each in (one, other))
    if language is Language.CSHARP and {one, other} == {"i32", "u32"}:
        return "i64"
    return max(one, other, key=lambda each: (bits_of(each), not is_signed(each)))
