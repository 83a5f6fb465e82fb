"""Layouts as a names file spells them, and the named parts of a value."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from samebits.decompile.layouts import CELLS, VEC3, ArrayOf, DataType, Pointer, Scalar, Struct
from samebits.support.errors import BadInput, suggest

LARGEST_TYPE = 1 << 30
DEEPEST_TYPE = 32

SCALARS = {name: CELLS[name] for name in ("f32", "i32", "i16", "u16", "i8", "u8")}
SCALARS["u32"] = Scalar("u32", 4)
BUILT_IN: dict[str, DataType] = {**SCALARS, "vec3": VEC3, "char": Scalar("char", 1)}

_SPELLING = re.compile(r"(\*{0,8})([A-Za-z_]\w*)((?:\[[1-9]\d{0,9}\]){0,8})", re.ASCII)
_PATH_STEP = re.compile(r"\.(\w+)|\[(\d{1,10})\]|(.)", re.ASCII | re.DOTALL)


class Place(NamedTuple):
    """A part of a value. `path` reads like `.cmd.angles[1]`, and is empty for the whole value."""

    path: str
    offset: int
    type: DataType


def parse_type(spelling: str, structs: Mapping[str, Struct]) -> DataType:
    """Read `f32`, `vec3`, `*pmove_t` or `i32[16]`. As in C, `*char[4]` is four pointers."""
    found = _SPELLING.fullmatch(spelling.replace(" ", ""))
    if not found:
        raise BadInput(
            f"{spelling!r} is not a type", hint="Write it like f32, vec3, *pmove_t or i32[16]."
        )
    stars, name, counts = found.groups()
    parsed = structs.get(name) or BUILT_IN.get(name)
    if parsed is None:
        known = [*BUILT_IN, *structs]
        raise BadInput(f"no type is named {name!r}", hint=suggest(name, known, list_up_to=20))
    for _ in stars:
        parsed = Pointer(parsed)
    for count in reversed(re.findall(r"\d+", counts)):
        parsed = ArrayOf(parsed, int(count))
    if parsed.size > LARGEST_TYPE:
        raise BadInput(f"{spelling} takes {parsed.size} bytes, more than any QVM has")
    return parsed


def places_at(outer: DataType, offset: int) -> list[Place]:
    """Every named part that holds the byte at `offset`, from the whole value inwards."""
    places: list[Place] = []
    place: Place | None = Place("", 0, outer) if 0 <= offset < outer.size else None
    while place:
        places.append(place)
        place = _child_at(place, offset)
    return places


def _child_at(parent: Place, offset: int) -> Place | None:
    path, start, outer = parent
    if isinstance(outer, ArrayOf):
        index = (offset - start) // outer.element.size
        return Place(f"{path}[{index}]", start + index * outer.element.size, outer.element)
    if isinstance(outer, Struct):
        for member in outer.members.values():
            if 0 <= offset - start - member.offset < member.type.size:
                return Place(f"{path}.{member.name}", start + member.offset, member.type)
    return None


def place_at(outer: DataType, offset: int, size: int) -> Place | None:
    """The innermost part that is exactly these bytes."""
    exact = (p for p in reversed(places_at(outer, offset)) if p.offset == offset)
    return next((place for place in exact if place.type.size == size), None)


def place_named(outer: DataType, path: str) -> Place:
    """The part that `cmd.forward` or `velocity[2]` names. Pointers are not followed."""
    place = Place("", 0, outer)
    steps = path if path[:1] in ("", "[", ".") else f".{path}"
    for name, index, _ in _PATH_STEP.findall(steps):
        walked, offset, inner = place
        if name and isinstance(inner, Struct):
            if name not in inner.members:
                raise BadInput(f"{inner} has no field {name!r}", hint=suggest(name, inner.members))
            member = inner.members[name]
            place = Place(f"{walked}.{name}", offset + member.offset, member.type)
        elif index and isinstance(inner, ArrayOf) and int(index) < inner.count:
            offset += int(index) * inner.element.size
            place = Place(f"{walked}[{index}]", offset, inner.element)
        else:
            raise BadInput(f"{outer} has no part {path!r}: {outer}{walked} is {inner}")
    return place


def leaves(outer: DataType, path: str = "", offset: int = 0) -> Iterator[Place]:
    """Every scalar and pointer in a value, by rising offset."""
    if isinstance(outer, Struct):
        for member in outer.members.values():
            yield from leaves(member.type, f"{path}.{member.name}", offset + member.offset)
    elif isinstance(outer, ArrayOf):
        for index in range(outer.count):
            yield from leaves(
                outer.element, f"{path}[{index}]", offset + index * outer.element.size
            )
    else:
        yield Place(path, offset, outer)
