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
        """As in C, the outermost count comes first."""
        item, bracket, inner = str(self.element).partition("[")
        return "vec3" if self == VEC3 else f"{item}[{self.count}]{bracket}{inner}"


@dataclass(frozen=True)
class Member:
    name: str
    offset: int
    type: "DataType"
    note: str = ""
    signature: "Signature | None" = field(default=None, hash=False)
    """Of the function that it points to."""
    values: tuple[tuple[str, int], ...] = field(default=(), hash=False)
    """The names of what it may hold: whole values, or bits if it `is_flags`."""
    is_flags: bool = False
    is_tentative: bool = False
    """Its name is a guess, for reading code. Data files go on calling it by its offset."""


@dataclass(frozen=True)
class Parameter:
    name: str
    type: "DataType"


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    returns: "DataType | None" = None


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
_ITEMS_IN_VIEW = 16
"""A pointer does not say how many items it leads to. This is enough for a 4 by 4 matrix."""
FLOATS, VECTORS = ArrayOf(FLOAT, _ITEMS_IN_VIEW), ArrayOf(VEC3, _ITEMS_IN_VIEW)
_VIEW_NAMES: dict[DataType, str] = {
    FLOAT: "Floats",
    VEC3: "Vectors",
    CELLS["i32"]: "Ints",
    CELLS["i8"]: "Chars",
    CELLS["u8"]: "Bytes",
}


def cell_of(layout: DataType) -> Scalar:
    """The cell through which a scalar or a pointer is read."""
    own = CELLS.get(layout.name) if isinstance(layout, Scalar) else None
    return own or CELLS[f"i{8 * layout.size}"]


def view_name(layout: DataType | None) -> str | None:
    """What the printers call a pointer to the items of this array, if they have one."""
    if not isinstance(layout, ArrayOf):
        return None
    element = layout.element
    return _VIEW_NAMES.get(cell_of(element) if isinstance(element, Scalar | Pointer) else element)


def viewed_as(target: DataType | None) -> DataType | None:
    """The type through which a pointer to `target` is read: a structure, some items, or none."""
    if view_name(target) == view_name(VECTORS):
        return VECTORS
    while isinstance(target, ArrayOf):
        target = target.element
    if isinstance(target, Scalar | Pointer):
        return items if view_name(items := ArrayOf(target, _ITEMS_IN_VIEW)) else None
    return target


def struct_behind(layout: DataType) -> Struct | None:
    """The structure that a pointer leads to."""
    target = viewed_as(layout.target) if isinstance(layout, Pointer) else None
    return target if isinstance(target, Struct) else None
