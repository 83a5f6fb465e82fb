"""C's types, as one platform lays them out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from samebits.bits import DTYPES, WordType
from samebits.ir.types import FLOAT_OF_SIZE, INTEGER_OF_SIZE, Type

_PADDING = re.compile(r"_+(?:pad|padding|unused|reserved|gap)(?:_?\d\w*)?", re.IGNORECASE)
"""Other names that start so are ordinary members, such as Direct3D's `_11`."""


@dataclass(frozen=True)
class Scalar:
    word: WordType
    alignment: int
    is_bool: bool = False

    @property
    def size(self) -> int:
        return DTYPES[self.word].itemsize

    @property
    def type(self) -> Type:
        return (FLOAT_OF_SIZE if self.word[0] == "f" else INTEGER_OF_SIZE)[self.size]

    @property
    def is_signed(self) -> bool:
        return self.word[0] == "i"


@dataclass(frozen=True)
class Pointer:
    target: "CType | None"
    """None for `void`."""
    is_const: bool
    """Whether what it points to is."""
    size: int

    @property
    def alignment(self) -> int:
        return self.size

    @property
    def type(self) -> Type:
        return INTEGER_OF_SIZE[self.size]


@dataclass(frozen=True)
class ArrayOf:
    element: "CType"
    count: int

    @property
    def size(self) -> int:
        return self.element.size * self.count

    @property
    def alignment(self) -> int:
        return self.element.alignment


class Member(NamedTuple):
    name: str
    offset: int
    type: "CType"


@dataclass(eq=False)
class Struct:
    """It has no members until its definition has been read."""

    name: str
    members: list[Member] = field(default_factory=list)
    size: int = 0
    alignment: int = 1


CType = Scalar | Pointer | ArrayOf | Struct


class Leaf(NamedTuple):
    name: str
    """As a column has it, such as `tr_base_0`."""
    offset: int
    type: Scalar | Pointer
    is_padding: bool = False


def leaves(
    kind: CType, name: str = "", offset: int = 0, is_padding: bool = False
) -> Iterator[Leaf]:
    """The scalars and pointers that a value is made of. A member such as `_pad1` is padding."""
    match kind:
        case ArrayOf(element, count):
            for index in range(count):
                yield from leaves(
                    element, f"{name}_{index}", offset + index * element.size, is_padding
                )
        case Struct():
            for member in kind.members:
                is_hidden = is_padding or bool(_PADDING.fullmatch(member.name))
                yield from leaves(
                    member.type, f"{name}_{member.name}", offset + member.offset, is_hidden
                )
        case _:
            yield Leaf(name, offset, kind, is_padding)
