"""Turning what a user writes, a number or a name, into an instruction, address or call target."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from numbers import Integral
from typing import NamedTuple

from samebits.decompile.layouts import ArrayOf, DataType, Pointer, Struct
from samebits.qvm.analysis.layouts import place_named, places_at
from samebits.qvm.analysis.name_resolution import (
    callee_label,
    callee_named,
    names_for,
    whole_number,
)
from samebits.qvm.analysis.names import Names
from samebits.qvm.image import Image
from samebits.qvm.trap_tables import trap_names, trap_number
from samebits.qvm.traps import is_modelled
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

Reference = int | str
Follow = Callable[[int, Pointer, str], int]
"""Given a pointer's own address, its type and its path: the address that it holds."""

_BEFORE_STEP = re.compile(r"(?=[.\[])")
_ITEMS_BEHIND_POINTER = 256
"""A pointer to numbers does not say how many there are. This is enough for a line of text."""


class Located(NamedTuple):
    address: int
    type: DataType | None
    is_indirect: bool = False
    """Whether the path began in a function's frame, or went through a pointer."""


def pointee(pointer: Pointer) -> DataType:
    """What a path goes on into: the structure or array itself, or else a row of items."""
    target = pointer.target
    return (
        target if isinstance(target, Struct | ArrayOf) else ArrayOf(target, _ITEMS_BEHIND_POINTER)
    )


def _refuse_pointer(address: int, pointer: Pointer, path: str) -> int:
    raise BadInput(f"{path} is a pointer, and what it holds is not known here", "Give an address.")


class Lookup:
    def __init__(self, image: Image, files: Iterable[StrPath] | None = None) -> None:
        self.image = image
        self.files = tuple(files or ())

    @cached_property
    def names(self) -> Names:
        return names_for(self.image, self.files)

    def instruction(self, reference: Reference) -> int:
        """An index, a function's name or an assembly label, with an optional `+N`."""
        index, name = _split(reference)
        if name:
            labels = {s.name: s.value for s in self.image.symbols if s.is_code}
            index += labels[name] if name in labels else self.names.function_named(name).entry
        self.image.function_range(index)
        return index

    def address(self, reference: Reference) -> int:
        """A number, a global or one of its fields (`pml.frame_time`), with an optional `+N`."""
        return self.locate(reference, _refuse_pointer).address

    def locate(
        self, reference: Reference, follow: Follow, frame: Mapping[str, Located] | None = None
    ) -> Located:
        """As `address`, but the path may lead through pointers: `pm.ps.velocity[0]`.

        It may be spelled as a disassembly or lifted code has it, and `*pm` is what `pm` points to.
        `frame` has a function's parameters and locals, which a path may also start from.
        """
        offset, text = _split(reference)
        if not text:
            return Located(offset, None)
        path = text.removeprefix("*").replace("->", ".")
        globals_ = {each.name for each in self.names.globals.values()}
        if "g" not in globals_:
            path = path.removeprefix("g.")
        walked, *steps = _BEFORE_STEP.split(path)
        if frame and walked in frame and walked not in globals_:
            address, kind, is_indirect = frame[walked]
        else:
            named = self.names.global_named(walked)
            address, kind, is_indirect = named.address, named.type, False
        if text.startswith("*"):
            steps.append("")
        for step in steps:
            if kind is None:
                raise BadInput(
                    f"{walked} has no layout, so {text} is unknown", hint=f"Write {walked}+N."
                )
            if isinstance(kind, Pointer):
                address, kind, is_indirect = follow(address, kind, walked), pointee(kind), True
            elif not step:
                raise BadInput(f"{walked} is {kind}, not a pointer")
            part = place_named(kind, step)
            address, kind, walked = address + part.offset, part.type, walked + step
        return Located(address + offset, None if offset else kind, is_indirect)

    def callee(self, reference: Reference) -> int:
        """The call target of a function, or of a trap: `sqrt`, `trap:106` or -107."""
        if isinstance(reference, str) and whole_number(reference) is None:
            return callee_named(self.image, self.names, reference)
        target = _split(reference)[0]
        return target if target < 0 else self.image.require_entry(target)

    def callees(self, reference: Reference) -> list[int]:
        """As `callee`, or for `trap:*` each of the module's traps that has no model here."""
        if reference != "trap:*":
            return [self.callee(reference)]
        names = trap_names(self.image.module)
        return [trap_number(number) for number, name in names.items() if not is_modelled(name)]

    def callee_label(self, target: int) -> str:
        return callee_label(self.image, self.names, target)

    def global_label(self, address: int) -> str | None:
        named = self.names.global_holding(address)
        if named is None:
            return None
        offset, path = address - named.address, ""
        if named.type is not None:
            innermost = places_at(named.type, offset)[-1]
            offset, path = offset - innermost.offset, innermost.path
        return named.name + path + (f"+{offset}" if offset else "")


def _split(reference: Reference) -> tuple[int, str]:
    """The sum of the numbers in `name+4+8`, and the name, if there is one."""
    if isinstance(reference, Integral):
        return int(reference), ""
    terms = [term.strip() for term in str(reference).split("+")]
    names = [term for term in terms if whole_number(term) is None]
    if len(names) > 1 or "" in names:
        raise BadInput(f"{reference!r} is not a number, or a name plus a number")
    return sum(whole_number(term) or 0 for term in terms), "".join(names)
