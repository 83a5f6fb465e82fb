"""A function's parameters and result as columns, and where each column lies in memory.

The real harness and the model call the function in the same way. Each argument is put together,
byte by byte, in a region of its own, and `samebits_call` is given the address of each. That shim
is written in the source's language, so the compiler takes care of the calling convention, and no
type has to be named or have public members. The offsets come from the debug information.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from samebits.bits import DTYPES, WordType
from samebits.ports.languages.llvm.debug_info import Node
from samebits.ports.languages.llvm.pointers import PointerUse
from samebits.ports.languages.llvm.types import POINTER
from samebits.ports.languages.llvm.units import Definition, Linked
from samebits.ports.shapes import COLUMN_LIMIT, RESULT, Leaf, Number
from samebits.support.errors import BadInput, suggest

SHIM = "samebits_call"
_QUALIFIERS = {"typedef", "const_type", "volatile_type", "restrict_type", "atomic_type"}
_REFERENCES = {"reference_type", "rvalue_reference_type"}
_RECORDS = {"structure_type", "class_type", "union_type"}
_WRAPPED = {"_M_elems", "__elems_", "_Elems", "__base_"}
"""The one member of `std::array` or `std::tuple`, in each standard library."""
_TUPLE_PART = re.compile(r"(?:_Head_base|__tuple_leaf)<(\d+)")
_LETTERS = {"float": "f", "signed": "i", "signed_char": "i"}
_LETTERS |= dict.fromkeys(("unsigned", "unsigned_char", "boolean", "UTF"), "u")
_WORD_TYPES: dict[str, WordType] = {name: name for name in DTYPES}


@dataclass(eq=False)
class Region:
    size: int
    points_at: "Region | None" = None
    """If it starts with a pointer: what that points at."""
    length: int | None = None
    """For a Rust slice, the count that follows the pointer."""


@dataclass(frozen=True)
class Cell:
    leaf: Leaf
    region: Region
    offset: int
    type: Node


class _Position(NamedTuple):
    column: str
    path: tuple[str | int, ...]
    region: Region
    offset: int

    def inside(self, step: str | int, offset: int) -> "_Position":
        """A member without a name, such as a base class, adds nothing to the column's."""
        moved = self._replace(offset=self.offset + offset)
        if step == "":
            return moved
        return moved._replace(column=f"{self.column}_{step}", path=(*self.path, step))


@dataclass(frozen=True)
class Argument:
    name: str
    declared: Node
    region: Region
    cells: list[Cell]
    length: int | None = None
    """How many elements it points at, if they are an array."""

    @property
    def type(self) -> Node:
        """Without typedefs."""
        return unqualified(self.declared) or self.declared

    @property
    def pointee(self) -> Node | None:
        return _pointee(self.type)

    @property
    def is_reference(self) -> bool:
        return self.type.tag in _REFERENCES


@dataclass
class CompiledSignature:
    function: Definition
    result: Region
    result_type: Node | None
    arguments: list[Argument] = field(default_factory=list)
    inputs: list[Cell] = field(default_factory=list)
    outputs: list[Cell] = field(default_factory=list)
    null_pointers: list[str] = field(default_factory=list)
    """The members that are pointers. They get no column, and are null."""

    @property
    def is_method(self) -> bool:
        return any(
            "ObjectPointer" in each.declared.fields.get("flags", "") for each in self.arguments
        )

    @property
    def slots(self) -> list[Region]:
        """What the shim is given."""
        return [self.result, *(each.region for each in self.arguments)]

    @property
    def regions(self) -> list[Region]:
        return [*self.slots, *(each.points_at for each in self.slots if each.points_at)]


def unqualified(node: Node | None) -> Node | None:
    while node and node.tag in _QUALIFIERS:
        node = node.child("baseType")
    return node


def is_const(node: Node | None) -> bool:
    while node and node.tag in _QUALIFIERS | {"array_type"} and node.tag != "const_type":
        node = node.child("baseType")
    return node is not None and node.tag == "const_type"


def source_types(function: Definition) -> list[Node | None]:
    """The result's type, which is None for `void`, and then each parameter's."""
    kind = function.subprogram and function.subprogram.child("type")
    if not kind:
        raise BadInput(f"the compiler gave no debug information for {function.name}")
    return kind.children("types") or [None]


class SignatureReader:
    def __init__(self, linked: Linked, function: Definition, *, is_rust: bool) -> None:
        self._linked, self._function, self._is_rust = linked, function, is_rust
        self._null_pointers: list[str] = []

    def read(self, declared: Mapping[str, int], stated: Mapping[str, int]) -> CompiledSignature:
        """The lengths of pointers, by name: `declared` in the source, and `stated` by the user."""
        function = self._function
        returned, *given = source_types(function)
        returned = unqualified(returned)
        assert function.subprogram
        named = function.unit.debug.parameter_names(function.subprogram)
        names = [named.get(at) or f"arg{at}" for at in range(1, len(given) + 1)]
        if names[:1] == ["this"]:
            names[0] = "self"
        for name in stated.keys() - names:
            raise BadInput(f"{function.name} has no parameter {name!r}", suggest(name, names))
        if returned and returned.tag in _REFERENCES:
            returned = unqualified(returned.child("baseType"))
        made = CompiledSignature(function, Region(_size(returned)), returned)
        if returned and made.result.size:
            made.outputs += self._cells(RESULT, returned, made.result)
            if self._null_pointers:
                raise self._refusal(self._null_pointers[0], "a pointer")
        use = self._pointer_use(names, given)
        for name, kind in zip(names, given, strict=True):
            if kind is None:
                raise BadInput(f"{function.name} takes a varying number of arguments")
            self._add(made, name, kind, use, stated.get(name, declared.get(name)))
        made.null_pointers = self._null_pointers
        return made

    def _pointer_use(self, names: list[str], kinds: list[Node | None]) -> PointerUse | None:
        """None if the pointers cannot be told among the compiled function's parameters."""
        pointers = [
            name for name, kind in zip(names, kinds, strict=True) if _pointee(unqualified(kind))
        ]
        if self._is_rust or not pointers:
            return None
        formals = {each.name[1:]: at for at, each in enumerate(self._function.formals)}
        formals.setdefault("self", formals.get("this", 0))
        use = PointerUse(self._linked, [self._function.symbol])
        for name in pointers:
            if name in formals and self._function.formals[formals[name]].type == POINTER:
                use.point(self._function, formals[name], f"parameter {name}")
        return use.solve()

    def _add(
        self,
        made: CompiledSignature,
        name: str,
        declared: Node,
        use: PointerUse | None,
        length: int | None,
    ) -> None:
        kind = unqualified(declared) or declared
        pointee = _pointee(kind)
        if pointee is None:
            cells = self._cells(name, declared, region := Region(_size(kind)))
            made.arguments.append(Argument(name, declared, region, cells))
            made.inputs += cells
            return
        stride, is_slice = _size(pointee), kind.tag == "structure_type"
        extent = use.extents.get(f"parameter {name}", 0) if use else 0
        if extent is None and _has_array(pointee):
            extent = stride  # What varies is taken to be an index into that array.
        if length is None and (extent is None or is_slice):
            raise BadInput(
                f"{self._function.name} does not say how many elements {name} has",
                hint=f"State it after the name, as in '{self._function.name}[{name}=3]'.",
            )
        if length is None and extent and extent > stride > 0:
            length = -(-extent // stride)
        region = Region(stride * (length or 1))
        cells = self._cells(name, pointee, region, length)
        made.inputs += cells
        if self._is_rust:
            is_written = kind.text("name").startswith(("&mut", "*mut"))
        else:
            is_written = not is_const(pointee) and bool(
                use and f"parameter {name}" in use.written_by(use.symbols)
            )
        if is_written:
            made.outputs += cells
        if kind.tag not in _REFERENCES:
            region = Region(_size(kind), region, length if is_slice else None)
        made.arguments.append(Argument(name, declared, region, cells, length))

    def _cells(
        self, name: str, kind: Node, region: Region, length: int | None = None
    ) -> list[Cell]:
        found = self._array(_Position(name, (), region, 0), kind, [length] if length else [])
        cells = list(islice(found, COLUMN_LIMIT + 1))
        if len(cells) > COLUMN_LIMIT:
            raise self._refusal(name, f"more than {COLUMN_LIMIT:,} numbers")
        if not cells and region.size > 1:
            raise self._refusal(name, kind.text("name") or "a structure of pointers")
        return cells

    def _refusal(self, name: str, what: str) -> BadInput:
        return BadInput(
            f"in {self._function.name}, {name} is {what}, which cannot be made into columns",
            hint="Name a small function that takes and gives numbers, and calls this one.",
        )

    def _array(self, at: _Position, element: Node | None, lengths: list[int]) -> Iterator[Cell]:
        if not lengths:
            yield from self._numbers(at, element)
            return
        stride = _size(element) * math.prod(lengths[1:])
        for index in range(min(lengths[0], COLUMN_LIMIT + 1)):
            yield from self._array(at.inside(index, index * stride), element, lengths[1:])

    def _numbers(self, at: _Position, declared: Node | None) -> Iterator[Cell]:
        kind, name = unqualified(declared), at.column
        if kind is None:
            raise self._refusal(name, "void")
        if _pointee(kind) or kind.tag == "pointer_type":
            if self._is_rust:
                raise self._refusal(name, kind.text("name"))
            self._null_pointers.append(name)
        elif kind.tag == "array_type":
            lengths = [each.number("count") for each in kind.children("elements") if each]
            yield from self._array(at, kind.child("baseType"), lengths)
        elif kind.tag in _RECORDS:
            yield from self._members(at, kind)
        else:
            is_enum = kind.tag == "enumeration_type"
            base = (unqualified(kind.child("baseType")) if is_enum else None) or kind
            encoding = base.fields.get("encoding", "").removeprefix("DW_ATE_")
            word_type = _WORD_TYPES.get(f"{_LETTERS.get(encoding)}{base.number('size')}")
            # In Rust, a number that is not one of the type's values is undefined behaviour.
            has_gaps = self._is_rust and (is_enum or encoding == "UTF")
            if word_type is None or (has_gaps and not name.startswith(RESULT)):
                raise self._refusal(name, kind.text("name"))
            number = Number(word_type, is_truth=encoding == "boolean")
            yield Cell(Leaf(name, at.path, number), at.region, at.offset, declared or kind)

    def _members(self, at: _Position, kind: Node) -> Iterator[Cell]:
        elements = [each for each in kind.children("elements") if each]
        if any(each.tag == "variant_part" for each in elements):
            raise self._refusal(at.column, f"the enum {kind.text('name')}")
        members = [
            each
            for each in elements
            if each.tag in ("member", "inheritance")
            and "Static" not in each.fields.get("flags", "")
        ]
        if kind.tag == "union_type":
            members = sorted(members, key=lambda each: -each.number("size"))[:1]
        if kind.text("name").startswith("_Tuple_impl<"):
            members.reverse()  # libstdc++ derives from the tail first.
        for member in members:
            own, flags = member.text("name"), member.fields.get("flags", "")
            if "BitField" in flags or "Virtual" in flags or own.startswith("_vptr"):
                raise self._refusal(at.column, "a structure with bit fields or virtual members")
            if part := _TUPLE_PART.match(kind.text("name")):
                own = part[1]
            elif self._is_rust:
                own = re.sub(r"^__(?=\d+$)", "", own)
            inner = at.inside("" if own in _WRAPPED else own, member.number("offset") // 8)
            yield from self._numbers(inner, member.child("baseType"))


def _pointee(kind: Node | None) -> Node | None:
    """What a pointer, a reference or a Rust slice points at."""
    if kind and kind.tag == "structure_type" and re.match(r"&(mut )?\[", kind.text("name")):
        pointer = kind.children("elements")[0]
        kind = pointer.child("baseType") if pointer else None
    return kind.child("baseType") if kind and kind.tag in {"pointer_type", *_REFERENCES} else None


def _has_array(kind: Node | None) -> bool:
    record = unqualified(kind)
    members = record.children("elements") if record and record.tag in _RECORDS else []
    inner = [
        unqualified(each.child("baseType")) for each in members if each and each.tag == "member"
    ]
    return any(each and (each.tag == "array_type" or _has_array(each)) for each in inner)


def _size(kind: Node | None) -> int:
    kind = unqualified(kind)
    return max(0, kind.number("size")) // 8 if kind else 0
