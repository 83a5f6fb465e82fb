"""A game's structures as NumPy records and as JSON."""

import math
from typing import Any

import numpy as np

from samebits.bits import format_number
from samebits.bits.spelling import parse_word
from samebits.decompile.layouts import ArrayOf, DataType, Member, Struct
from samebits.qvm.analysis.layouts import SCALARS
from samebits.qvm.memory import storage_of
from samebits.support.errors import BadInput


def without_gaps(outer: Struct) -> Struct:
    """Name the bytes between members `at_N`, so that copies and comparisons leave nothing out."""
    filled, offset = Struct(outer.name, outer.size), 0
    for member in [*(each for each in outer.members.values() if not each.is_tentative), None]:
        while offset < (end := member.offset if member else outer.size):
            kind = SCALARS["i32" if offset % 4 == 0 and end - offset >= 4 else "u8"]
            filled.members[f"at_{offset}"] = Member(f"at_{offset}", offset, kind)
            offset += kind.size
        if member:
            inner = without_gaps(member.type) if isinstance(member.type, Struct) else member.type
            filled.members[member.name] = Member(member.name, offset, inner)
            offset += inner.size
    return filled


def dtype_of(kind: DataType) -> np.dtype[Any]:
    if isinstance(kind, Struct):
        members = without_gaps(kind).members.values()
        return np.dtype((np.record, [(member.name, dtype_of(member.type)) for member in members]))
    if isinstance(kind, ArrayOf):
        return np.dtype((dtype_of(kind.element), kind.count))
    return np.dtype(f"<{storage_of(kind).code}")


def to_json(value: Any) -> object:
    """A record, array or number. A float is its exact value, which reads right in either width."""
    if value.dtype.names:
        return {name: to_json(value[name]) for name in value.dtype.names}
    if value.ndim:
        return [to_json(item) for item in value] if value.dtype.kind in "fV" else value.tolist()
    return value.item() if value.dtype.kind != "f" or math.isfinite(value) else _word_text(value)


def _word_text(value: np.float32) -> str:
    return f"0x{int(value.view(np.uint32)):08x}"


def spell(content: bytes, leaf: DataType) -> str:
    """The shortest text that reads back to these bytes."""
    storage = storage_of(leaf)
    value = np.frombuffer(content, f"<{storage.code}")[0]
    return _word_text(value) if np.isnan(value) else format_number(value, storage.column)


def encode(value: object, leaf: DataType, name: str) -> bytes:
    """The bytes of a number, or of its spelling. A hex word gives the bits."""
    storage = storage_of(leaf)
    text = repr(float(value)) if isinstance(value, np.floating) else str(value)
    # Flags are written with or without a sign.
    is_unsigned = storage.column != "f32" and not text.lstrip().startswith(("-", "\N{MINUS SIGN}"))
    try:
        word = parse_word(
            text, "f32" if storage.column == "f32" else "u32" if is_unsigned else "i32"
        )
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None
    if storage.width == 4:
        return word.to_bytes(4, "little")
    try:
        return storage.pack(word if is_unsigned else word - (word >> 31 << 32))
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None
