"""LLVM's types, and where their parts lie in memory on a 64-bit processor."""

from collections.abc import Iterator
from dataclasses import dataclass

from samebits.ir.types import BOOL, F32, F64, F80, I8, I16, I32, I64, Type
from samebits.symbolic.terms import Unmodelled

POINTER_SIZE = 8
FLOATS = {"float": F32, "double": F64, "x86_fp80": F80}
_LARGEST_ALIGNMENT = 16


@dataclass(frozen=True)
class Integer:
    bits: int


@dataclass(frozen=True)
class Float:
    kind: Type


@dataclass(frozen=True)
class Pointer:
    pass


@dataclass(frozen=True)
class Array:
    element: "LlvmType"
    length: int
    is_vector: bool = False


@dataclass(frozen=True)
class Struct:
    members: tuple["LlvmType", ...]
    is_packed: bool = False
    is_named: bool = False
    """Clang names the source's own types, and not those that it makes up to pass them."""


@dataclass(frozen=True)
class Opaque:
    """A type that is not modelled, such as `half`."""

    name: str


Scalar = Integer | Float | Pointer
LlvmType = Scalar | Array | Struct | Opaque
POINTER, VOID, TRUTH = Pointer(), Struct(()), Integer(1)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def stored_size(scalar: Scalar) -> int:
    """The bytes that a load reads, which may be fewer than it takes up."""
    match scalar:
        case Integer(bits):
            return (bits + 7) // 8
        case Float(kind):
            return kind.size
    return POINTER_SIZE


def alignment(kind: LlvmType) -> int:
    match kind:
        case Array(element, length, is_vector):
            return _power_of_two(size_of(element) * length) if is_vector else alignment(element)
        case Struct(members, is_packed):
            return 1 if is_packed else max(map(alignment, members), default=1)
        case Opaque(name):
            raise Unmodelled(f"the type {name} is not modelled")
    return min(_power_of_two(stored_size(kind)), _LARGEST_ALIGNMENT)


def _power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()


def size_of(kind: LlvmType) -> int:
    multiple = alignment(kind)
    match kind:
        case Array(element, length):
            return round_up(size_of(element) * length, multiple)
        case Struct():
            end = max((offset + size_of(member) for offset, member in members_of(kind)), default=0)
            return round_up(end, multiple)
    assert not isinstance(kind, Opaque)
    return round_up(stored_size(kind), multiple)


def members_of(kind: Array | Struct) -> list[tuple[int, LlvmType]]:
    """Each member or element, with its offset."""
    if isinstance(kind, Array):
        stride = size_of(kind.element)
        return [(index * stride, kind.element) for index in range(kind.length)]
    placed, end = [], 0
    for member in kind.members:
        offset = end if kind.is_packed else round_up(end, alignment(member))
        placed.append((offset, member))
        end = offset + size_of(member)
    return placed


def scalars_of(kind: LlvmType, start: int = 0) -> Iterator[tuple[int, Scalar]]:
    """Every number and pointer in the type, with its offset."""
    if isinstance(kind, Array | Struct):
        for offset, member in members_of(kind):
            yield from scalars_of(member, start + offset)
    elif isinstance(kind, Opaque):
        raise Unmodelled(f"the type {kind.name} is not modelled")
    else:
        yield start, kind


def holder(scalar: Integer | Float) -> Type:
    """Our type for it. An odd width, such as i24, is kept in the next one, extended with zeros."""
    if isinstance(scalar, Float):
        return scalar.kind
    for kind in (BOOL, I8, I16, I32, I64):
        if scalar.bits <= kind.bits:
            return kind
    raise Unmodelled(f"this use of a {scalar.bits}-bit integer is not modelled")
