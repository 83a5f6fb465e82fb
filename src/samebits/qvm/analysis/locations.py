"""Saying which named memory an address value stands for."""

from typing import NamedTuple

from samebits.decompile.layouts import ArrayOf, DataType, Scalar, Struct
from samebits.qvm.analysis.layouts import Place, places_at
from samebits.qvm.analysis.names import Names
from samebits.qvm.analysis.values import NUMBER, AbstractValue

# No structure is this large, so `x + k` is then an index into a global and not a field of x.
_LARGEST_FIELD_OFFSET = 1 << 16
_LONGEST_LABEL = 80


class Location(NamedTuple):
    text: str
    """As C would write it: `pm->ps->velocity[1]`, `entities[?].health`, `level+32`."""
    type: DataType | None
    """The type of exactly those bytes, if they have one."""
    places: tuple[Place, ...] = ()
    """The parts that hold the first byte, outermost first."""
    offset: int = 0
    """Of the first byte, counted like the offsets of `places`."""


def global_address(value: AbstractValue) -> int | None:
    """The fixed address that `value` is, or that it adds an index to."""
    if value.base is NUMBER:
        return value.offset if value.offset or not value.strides else None
    is_index = value.is_untyped and value.offset >= _LARGEST_FIELD_OFFSET
    return value.offset if is_index else None


def locate(value: AbstractValue, size: int, names: Names) -> Location | None:
    """The `size` bytes at `value`, if the names cover them. Size 0 asks for an address's name."""
    if (target := value.base.target) is not None:
        label = value.base.label or f"({target})"
        return _through_pointer(label, target, value, size)
    address = global_address(value)
    named = None if address is None else names.global_holding(address)
    if named is None or address is None:
        return None
    offset = address - named.address
    if named.type is None:
        text = named.name + ("[?]" if value.strides else "") + (f"+{offset}" if offset else "")
        return Location(text, None, (), offset)
    inside = _within(named.type, offset, size, value.strides)
    return inside._replace(text=named.name + inside.text)


def _through_pointer(
    label: str, target: DataType, value: AbstractValue, size: int
) -> Location | None:
    item, offset = divmod(value.offset, target.size)
    # A structure is often the start of a larger one, so past its end is not "the next one".
    if item and not isinstance(target, Scalar):
        return None
    if len(label) > _LONGEST_LABEL:
        label = f"({target})"
    inside = _within(target, offset, size, value.strides)
    if target.size in value.strides:
        label += "[?]"
    elif item or isinstance(target, Scalar):
        label += f"[{item}]"
    elif inside.text.startswith("."):
        return inside._replace(text=f"{label}->{inside.text[1:]}")
    elif not inside.text and size:
        label = f"*{label}"
    return inside._replace(text=label + inside.text)


def _within(outer: DataType, offset: int, size: int, strides: frozenset[int]) -> Location:
    places = places_at(outer, offset)
    starting = [depth for depth, place in enumerate(places) if place.offset == offset]
    exact = [depth for depth in starting if places[depth].type.size == size]
    if exact:
        depth = exact[-1]
    elif size == 0 and starting:
        # An address is named after the largest thing that starts there, but below its index.
        indexed = [depth for depth in starting if depth and _is_indexed(places, depth, strides)]
        depth = (indexed[-1:] or starting)[0]
    else:
        depth = len(places) - 1
    path = ""
    for level in range(1, depth + 1):
        step = places[level].path[len(places[level - 1].path) :]
        path += "[?]" if _is_indexed(places, level, strides) else step
    place = places[depth]
    if place.offset != offset or (size and not exact and isinstance(place.type, Struct)):
        path += f"+{offset - place.offset}"
    return Location(path, place.type if exact else None, tuple(places), offset)


def _is_indexed(places: list[Place], level: int, strides: frozenset[int]) -> bool:
    return isinstance(places[level - 1].type, ArrayOf) and places[level].type.size in strides
