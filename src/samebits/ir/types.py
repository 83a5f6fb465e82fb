"""The scalar types. An integer has no sign: that belongs to the operator that reads it."""

from enum import Enum

from samebits.bits.softfloat import BINARY32, BINARY64, EXTENDED, FloatFormat


class Type(Enum):
    BOOL = "bool", 1, None
    I8 = "i8", 8, None
    I16 = "i16", 16, None
    I32 = "i32", 32, None
    I64 = "i64", 64, None
    F32 = "f32", 32, BINARY32
    F64 = "f64", 64, BINARY64
    F80 = "f80", 80, EXTENDED

    def __init__(self, label: str, bits: int, form: FloatFormat | None) -> None:
        self.label = label
        self.bits = bits
        self.size = (bits + 7) // 8
        """In bytes of memory."""
        self.mask = (1 << bits) - 1
        self.sign_bit = 1 << bits - 1
        self.is_float = form is not None
        self.is_integer = form is None and bits > 1
        self._form = form

    @property
    def form(self) -> FloatFormat:
        assert self._form, f"{self.label} is not a float"
        return self._form

    def signed(self, word: int) -> int:
        """The word read as two's complement."""
        return (word ^ self.sign_bit) - self.sign_bit

    # Enum hashes the name, in Python, which is slow for the key of so many tables.
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return self.label


BOOL, I8, I16, I32, I64, F32, F64, F80 = Type

INTEGER_OF_SIZE = {1: I8, 2: I16, 4: I32, 8: I64}
FLOAT_OF_SIZE = {4: F32, 8: F64, 10: F80}
