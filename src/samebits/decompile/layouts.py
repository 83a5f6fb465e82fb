"""The types that memory is described in: scalars, pointers, arrays and structures."""

from dataclasses import dataclass, field
from functools import cached_property

from samebits.ir.types import FLOAT_OF_SIZE, I32, INTEGER_OF_SIZE, Type


@dataclass(frozen=True)
class Scalar:
    """A number in memory. Unlike a type of the IR, it has a sign."""

    name: str
    size: int

    @cached_property
    def is_float(self) -> bool:
        return self.name.startswith("f")

    @cached_property
    def is_narrow(self) -> bool:
        return self.size < I32.size

    @cached_property
    def is_unsigned(self) -> bool:
        return self.name.startswith("u")

    @cached_property
    def value_type(self) -> Type:
        """What reading it gives. As in C, a narrow integer is extended to 32 bits."""
        if self.is_float:
            return FLOAT_OF_SIZE[self.size]
        return I32 if self.is_narrow else INTEGER_OF_SIZE[self.size]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Pointer:
    target: "DataType"
    size: int = 4

    def __str__(self) -> str:
        return f"*{self.target}"


@dataclass(frozen=True)
class ArrayOf:
    element: "DataType"
    count: int

    @property
    def size(self) -> int:
        return self.element.size * self.count

    def __str__(self) -> str:
        return "vec3" if self == VEC3 else f"{self.element}[{self.count}]"


@dataclass(frozen=True)
class Member:
    name: str
    offset: int
    type: "DataType"
    note: str = ""


@dataclass(eq=False)
class Struct:
    """Members rise by offset and may leave gaps. They are added last, so that pointers can loop."""

    name: str
    size: int
    members: dict[str, Member] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        return self.name


DataType = Scalar | Pointer | ArrayOf | Struct

CELLS = {
    name: Scalar(name, int(name[1:]) // 8)
    for name in ("f32", "f64", "f80", "i64", "i32", "i16", "u16", "i8", "u8")
}
"""The scalars that code can load and store. Only a narrow integer's sign makes a difference."""
FLOAT = CELLS["f32"]
VEC3 = ArrayOf(FLOAT, 3)
FLOATS = ArrayOf(FLOAT, 16)
"""What a pointer to floats is taken to point to: a 4 by 4 matrix at most."""


def cell_of(layout: DataType) -> Scalar:
    """The cell through which a scalar or a pointer is read."""
    own = CELLS.get(layout.name) if isinstance(layout, Scalar) else None
    return own or CELLS[f"i{8 * layout.size}"]


def viewed_as(target: DataType | None) -> DataType | None:
    """The type through which a pointer to `target` is read: a structure, floats, or none."""
    while isinstance(target, ArrayOf):
        target = target.element
    return target if isinstance(target, Struct) else FLOATS if target == FLOAT else None


def struct_behind(layout: DataType) -> Struct | None:
    """The structure that a pointer leads to."""
    target = viewed_as(layout.target) if isinstance(layout, Pointer) else None
    return target if isinstance(target, Struct) else None
