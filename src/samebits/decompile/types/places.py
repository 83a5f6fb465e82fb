"""Spelling addresses as the fields and elements that the layouts name.

A type only chooses how an address is written. A wrong one reads badly but computes the same.

An address is a sum. Its typed term is the base, its constant picks a member, and terms that are
scaled by an array's stride are that array's index. This repeats inwards until nothing is left.
"""

from bisect import bisect_right
from collections import defaultdict

from samebits.decompile.algebra import join_sum, split_sum
from samebits.decompile.expressions import (
    Access,
    ElementOf,
    Invocation,
    MemberOf,
    Part,
    Routine,
    Variable,
    word_type,
)
from samebits.decompile.layouts import (
    FLOATS,
    VEC3,
    VECTORS,
    ArrayOf,
    DataType,
    Pointer,
    Struct,
    viewed_as,
)
from samebits.decompile.statements import Assignment, Simple, nodes_read
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import Operator
from samebits.ir.statements import Return
from samebits.ir.types import Type

_MOST_ROUNDS = 4
"""Each types what is assigned from a variable that the last one typed. Longer chains are rare."""


class Places:
    def __init__(self, globals_: Struct, address_type: Type) -> None:
        self.globals, self._address_type = globals_, address_type
        self._members = list(globals_.members.values())

    def locate(self, address: Expr, size: int | None) -> Part | None:
        """The scalar of that size, or without a size the array or structure, at `address`."""
        terms, offset = split_sum(address)
        for index, term in enumerate(terms):
            if outer := self.pointee(term):
                return _descend(term, outer, offset, terms[:index] + terms[index + 1 :], size)
        if after := bisect_right(self._members, offset, key=lambda member: member.offset):
            member = self._members[after - 1]
            whole = MemberOf(Const(0, self._address_type), self.globals, member)
            return _descend(whole, member.type, offset - member.offset, terms, size)
        return None

    def pointee(self, pointer: Expr) -> DataType | None:
        match pointer:
            case Variable():
                return pointer.points_to
            case Invocation(Routine(result=Variable() as result)):
                return result.points_to
            case Access():
                return self._stored_pointee(pointer)
        return None

    def _stored_pointee(self, access: Access) -> DataType | None:
        place = self.locate(access.address, access.cell.size)
        return (
            viewed_as(place.layout.target) if place and isinstance(place.layout, Pointer) else None
        )

    def _addressed(self, value: Expr) -> DataType | None:
        place = (
            None if isinstance(value, Variable | Access | Invocation) else self.locate(value, None)
        )
        return viewed_as(place.layout) if place else self.pointee(value)

    def infer_pointers(self, statements: list[Simple], routine: Routine) -> None:
        """Type a variable by what it is assigned, or else by where it is passed or stored."""
        for _ in range(_MOST_ROUNDS):
            found: dict[Variable, set[DataType]] = defaultdict(set)
            for statement in statements:
                for variable, pointee in self._evidence(statement, routine):
                    if isinstance(variable, Variable) and pointee and not variable.is_fixed:
                        found[variable].add(pointee)
            chosen = {variable: _agreed(types) for variable, types in found.items()}
            if all(variable.points_to == each for variable, each in chosen.items()):
                return
            for variable, each in chosen.items():
                variable.points_to = each

    def _evidence(self, statement: Simple, routine: Routine) -> list[tuple[Expr, DataType | None]]:
        found: list[tuple[Expr, DataType | None]] = []
        match statement:
            case Assignment(Variable() as variable, value):
                found.append((variable, self._addressed(value)))
            case Assignment(Access() as target, Variable() as variable):
                found.append((variable, self._stored_pointee(target)))
            case Return((value,)) if routine.result:
                found.append((routine.result, self._addressed(value)))
        nodes = nodes_read(statement)
        for node in nodes:
            match node:
                case Operation(Operator.ADD, (one, other)):
                    for base, index in ((one, other), (other, one)):
                        is_floats = isinstance(base, Variable) and base.points_to in (
                            FLOATS,
                            VECTORS,
                        )
                        if is_floats and _unscaled(index, VEC3.size):
                            found.append((base, VECTORS))
        for call in (node for node in nodes if isinstance(node, Invocation)):
            pointees = (parameter.points_to for parameter in call.routine.parameters)
            found += zip(call.operands, pointees, strict=False)
            if call.routine.is_copy:
                first, second, length = call.operands
                for one, other in ((first, second), (second, first)):
                    copied = self._addressed(other)
                    whole = VEC3 if copied in (FLOATS, VECTORS) else copied
                    if whole and length == Const(whole.size, length.type):
                        found.append((one, viewed_as(whole)))
        return found


def _agreed(types: set[DataType]) -> DataType | None:
    """A structure that starts with an array is also passed as that, and so is a row of vectors."""
    structs = {each for each in types if isinstance(each, Struct)}
    widest, *others = structs or types & {VECTORS} or types
    return None if others else widest


def _descend(
    base: Expr, outer: DataType, offset: int, terms: list[Expr], size: int | None
) -> Part | None:
    is_aggregate = isinstance(outer, Struct | ArrayOf)
    if not offset and not terms and (is_aggregate if size is None else not is_aggregate):
        fits = size in (None, outer.size)
        return base if fits and isinstance(base, MemberOf | ElementOf) else None
    place: Part | None = None
    if isinstance(outer, Struct):
        for member in outer.members.values():
            if 0 <= offset - member.offset < member.type.size:
                place, offset = MemberOf(base, outer, member), offset - member.offset
                break
    elif isinstance(outer, ArrayOf) and 0 <= offset < outer.size:
        stride = outer.element.size
        scaled = [(term, _unscaled(term, stride)) for term in terms]
        terms = [term for term, index in scaled if index is None]
        indices = [index for _, index in scaled if index is not None]
        place = ElementOf(
            base, join_sum(indices, offset // stride, word_type(base.type)), outer.element
        )
        offset %= stride
    return place and _descend(place, place.layout, offset, terms, size)


def _unscaled(term: Expr, stride: int) -> Expr | None:
    """The index, if `term` is an index times `stride`."""
    match term:
        case Operation(Operator.SHL, (index, Const(count))) if (
            count < term.type.bits and 1 << count == stride
        ):
            return index
        case Operation(Operator.MUL, (index, Const(factor)) | (Const(factor), index)) if (
            factor == stride
        ):
            return index
    return term if stride == 1 else None
