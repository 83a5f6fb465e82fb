"""Spelling addresses as the fields and elements that the layouts name.

A type only chooses how an address is written. A wrong one reads badly but computes the same.
"""

from collections import defaultdict

from samebits.decompile.layouts import FLOAT, ArrayOf, DataType, Member, Pointer, Scalar, Struct
from samebits.qvm.lift.form import helpers
from samebits.qvm.lift.form.expressions import (
    CELL_BYTES,
    FLOATS,
    ZERO,
    Call,
    Cell,
    Const,
    Element,
    Expr,
    Field,
    Load,
    Operation,
    Routine,
    Var,
    join_sum,
    split_sum,
    walk,
)
from samebits.qvm.lift.form.statements import Assign, Return, Simple, inputs
from samebits.qvm.opcodes import Op
from samebits.qvm.reading.names import Names

Place = Field | Element

_CELLS: dict[str, Cell] = {"u32": "i32", "char": "i8", **{cell: cell for cell in CELL_BYTES}}


def cell_of(scalar: DataType) -> Cell:
    return _CELLS[scalar.name] if isinstance(scalar, Scalar) else "i32"


def viewed_as(target: DataType | None) -> DataType | None:
    """The type through which a pointer to `target` is read: a structure, floats, or none."""
    while isinstance(target, ArrayOf):
        target = target.element
    return target if isinstance(target, Struct) else FLOATS if target == FLOAT else None


def declared_variable(name: str, declared: DataType | None) -> Var:
    target = declared.target if isinstance(declared, Pointer) else None
    return Var(name, is_float=declared == FLOAT, points_to=viewed_as(target), is_named=True)


class Places:
    def __init__(self, names: Names, memory_size: int) -> None:
        self.globals = Struct("Globals", memory_size)
        end = 0
        for address, named in sorted(names.globals.items()):
            if named.type and end <= address <= memory_size - named.size:
                # Two names may be alike, so the key is not the name.
                self.globals.members[str(address)] = Member(named.name, address, named.type)
                end = address + named.size
        self._names = names

    def locate(self, address: Expr, size: int | None) -> Place | None:
        """The scalar of that size, or without a size the array or structure, at `address`."""
        terms, offset = split_sum(address)
        for index, term in enumerate(terms):
            if outer := self.pointee(term):
                return _descend(term, outer, offset, terms[:index] + terms[index + 1 :], size)
        named = self._names.global_holding(offset)
        if member := named and self.globals.members.get(str(named.address)):
            whole = Field(ZERO, self.globals, member)
            return _descend(whole, member.type, offset - member.offset, terms, size)
        return None

    def pointee(self, pointer: Expr) -> DataType | None:
        match pointer:
            case Var():
                return pointer.points_to
            case Call(Routine(result=Var() as result)):
                return result.points_to
            case Load(address, "i32"):
                return self._stored_pointee(address)
        return None

    def _stored_pointee(self, address: Expr) -> DataType | None:
        place = self.locate(address, 4)
        return viewed_as(place.type.target) if place and isinstance(place.type, Pointer) else None

    def _addressed(self, value: Expr) -> DataType | None:
        place = None if isinstance(value, Var | Load | Call) else self.locate(value, None)
        return viewed_as(place.type) if place else self.pointee(value)

    def infer_pointers(self, statements: list[Simple], routine: Routine, fixed: set[Var]) -> None:
        """Type a variable by what it is assigned, or else by where it is passed or stored."""
        for _ in range(2):
            found: dict[Var, set[DataType]] = defaultdict(set)
            for statement in statements:
                for variable, pointee in self._evidence(statement, routine):
                    if isinstance(variable, Var) and pointee and variable not in fixed:
                        found[variable].add(pointee)
            for variable, types in found.items():
                structs: list[DataType] = [each for each in types if isinstance(each, Struct)]
                # A structure that starts with a vector is also passed as that vector.
                variable.points_to = (structs or [FLOATS])[0] if len(structs) < 2 else None

    def _evidence(self, statement: Simple, routine: Routine) -> list[tuple[Expr, DataType | None]]:
        found: list[tuple[Expr, DataType | None]] = []
        match statement:
            case Assign(Var() as variable, value):
                found.append((variable, self._addressed(value)))
            case Assign(Load(address, "i32"), Var() as variable):
                found.append((variable, self._stored_pointee(address)))
            case Return(value) if value and routine.result:
                found.append((routine.result, self._addressed(value)))
        for call in (n for expr in inputs(statement) for n in walk(expr) if isinstance(n, Call)):
            pointees = (parameter.points_to for parameter in call.routine.parameters)
            found += zip(call.operands, pointees, strict=False)
            if call.routine is helpers.COPY:
                first, second, length = call.operands
                for one, other in ((first, second), (second, first)):
                    copied = self._addressed(other)
                    if copied and length == Const(12 if copied == FLOATS else copied.size):
                        found.append((one, copied))
        return found


def _descend(
    base: Expr, outer: DataType, offset: int, terms: list[Expr], size: int | None
) -> Place | None:
    is_aggregate = isinstance(outer, Struct | ArrayOf)
    if not offset and not terms and (is_aggregate if size is None else not is_aggregate):
        fits = size in (None, outer.size)
        return base if fits and isinstance(base, Field | Element) else None
    place: Place | None = None
    if isinstance(outer, Struct):
        for member in outer.members.values():
            if 0 <= offset - member.offset < member.type.size:
                place, offset = Field(base, outer, member), offset - member.offset
                break
    elif isinstance(outer, ArrayOf) and 0 <= offset < outer.size:
        stride = outer.element.size
        scaled = [(term, _unscaled(term, stride)) for term in terms]
        terms = [term for term, index in scaled if index is None]
        indices = [index for _, index in scaled if index is not None]
        place = Element(base, join_sum(indices, offset // stride), outer.element)
        offset %= stride
    return place and _descend(place, place.type, offset, terms, size)


def _unscaled(term: Expr, stride: int) -> Expr | None:
    """The index, if `term` is an index times `stride`."""
    match term:
        case Operation(Op.LSH, (index, Const(count))) if 1 << (count & 31) == stride:
            return index
        case Operation(Op.MULI, (index, Const(factor)) | (Const(factor), index)) if (
            factor == stride
        ):
            return index
    return term if stride == 1 else None
