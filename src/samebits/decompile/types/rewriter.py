"""Rewriting untyped words into typed expressions, with named places and constants.

Each expression is rewritten from the top down, knowing whether its reader wants a float, an integer
or either. A constant or a load simply takes the wanted type. Anything else that has the other type
gets a bit cast, so the result is right whatever was inferred.
"""

from functools import reduce
from operator import or_

from samebits.decompile.algebra import extended, join_sum, low_bytes, narrowed, split_sum
from samebits.decompile.expressions import (
    READS_FLOATS,
    Access,
    ElementOf,
    Invocation,
    MemberOf,
    Part,
    Routine,
    Variable,
    WordList,
    converted,
    float_type,
    is_selection,
    operation,
    word_type,
    words,
)
from samebits.decompile.layouts import CELLS, FLOAT, FLOATS, VEC3, Member, Struct, cell_of
from samebits.decompile.platform import CodePlatform
from samebits.decompile.statements import Assignment, Evaluation, Simple, map_inputs
from samebits.decompile.types.floats import FloatInference, looks_like_float, looks_like_integer
from samebits.decompile.types.places import Places
from samebits.ir.build import constant
from samebits.ir.expressions import Const, Expr, Intrinsic, Operation, map_parts
from samebits.ir.operators import INTEGER_COMPARISONS, Operator
from samebits.ir.statements import Return

Wanted = bool | None
"""Whether a float is wanted, or None if either will do."""

_MEETS_NAMES = INTEGER_COMPARISONS | {Operator.AND, Operator.OR, Operator.XOR}
_LARGEST_SCALE = 16
"""In bits. A shift in an address is an index times a size, unless it is larger than any element."""


def give_types(statements: list[Simple], routine: Routine, platform: CodePlatform) -> None:
    places = Places(platform.globals, platform.space.address_type)
    places.infer_pointers(statements, routine)
    floats = FloatInference(places, routine)
    floats.run(statements)
    rewriter = _Rewriter(places, platform, floats)
    for statement in statements:
        rewriter.rewrite(statement, routine)


def by_name(member: Member, value: Const, platform: CodePlatform, *, is_mask: bool = False) -> Expr:
    """The constant in terms of the member's named values, if they make it up."""
    named = {bits & value.type.mask: name for name, bits in member.values}
    is_inverted = member.is_flags and value.signed < 0 and value.word not in named
    word = ~value.signed if is_inverted else value.word
    parts = [word] if word in named else [bits for bits in named if bits & word == bits > 0]
    is_spelled = member.is_flags or (word in named and not is_mask)
    if not (is_spelled and parts and reduce(or_, parts) == word):
        return value
    names = [platform.name_constant(named[w], Const(w, value.type)) for w in parts]
    joined: Expr = names[0]
    for name in names[1:]:
        joined = operation(Operator.OR, joined, name)
    return operation(Operator.NOT, joined) if is_inverted else joined


class _Rewriter:
    def __init__(self, places: Places, platform: CodePlatform, floats: FloatInference) -> None:
        self._places, self._platform, self._floats = places, platform, floats

    def rewrite(self, statement: Simple, routine: Routine) -> None:
        match statement:
            case Assignment(Access() as target):
                self._store(statement, target)
            case Assignment(target, value):
                statement.value = self._value(value, target.type.is_float)
            case Return(values):
                wanted = (result.type.is_float for result in routine.results)
                statement.values = tuple(map(self._value, values, wanted))
            case Evaluation(value):
                statement.value = self._value(value, None)
            case _:
                map_inputs(statement, lambda value: self._typed(value, False))

    def _store(self, statement: Assignment, target: Access) -> None:
        wanted: Wanted = None
        value, cell = statement.value, target.cell
        if isinstance(value, Const):
            is_integer = looks_like_integer(value)
        else:
            is_computed = isinstance(value, Variable | Operation) and not is_selection(value)
            is_integer = is_computed and not value.type.is_float
        if place := self._scalar(target, is_integer):
            cell = cell_of(place.layout)
            wanted = cell.is_float
        elif cell.is_narrow:
            wanted = False
        elif isinstance(value, Const | Access) and not is_integer:
            wanted = self._floats.holds_float(target) or None
        value = self._value(narrowed(value, cell) if isinstance(value, Const) else value, wanted)
        address = self._place(place) if place else self._raw(target.address)
        cell = CELLS[value.type.label] if value.type.is_float else cell
        statement.target = Access(address, cell, target.may_fault)
        statement.value = self._by_name(statement.target, low_bytes(value, cell.size), None)

    def _by_name(self, holder: Expr, value: Expr, op: Operator | None) -> Expr:
        """A constant that is stored in a member, or meets it in `op`, by that member's names."""
        match holder, value:
            case Access(MemberOf(member=member)), Const():
                is_mask = op in (Operator.AND, Operator.OR, Operator.XOR)
                return by_name(member, value, self._platform, is_mask=is_mask)
        return value

    def _scalar(self, access: Access, is_integer: bool) -> Part | None:
        """That a pointer leads to floats is only a guess, which an integer there refutes."""
        place = self._places.locate(access.address, access.cell.size)
        is_guess = isinstance(place, ElementOf) and not isinstance(place.base, Part)
        return None if is_integer and is_guess and place and place.layout == FLOAT else place

    def _value(self, expr: Expr, wanted: Wanted) -> Expr:
        """A whole value, which unlike an operand may be an address."""
        is_address_wide = expr.type is self._platform.space.address_type
        if isinstance(expr, Const | Operation) and is_address_wide and not wanted:
            if place := self._places.locate(expr, None):
                return self._place(place)
            if isinstance(expr, Const) and (named := self._platform.name_value(expr.signed)):
                return named
        return self._typed(expr, wanted)

    def _typed(self, expr: Expr, wanted: Wanted) -> Expr:
        match expr:
            case Const():
                return converted(expr, looks_like_float(expr) if wanted is None else wanted)
            case Access():
                expr = self._load(expr, wanted)
            case Invocation():
                expr = self._call(expr)
            case WordList(operands):
                return words(tuple(self._value(each, None) for each in operands))
            case Operation(Operator.SELECT):
                return self._selection(expr, wanted)
            case Operation(Operator.ADD, (_, Const(signed=offset))) if self._platform.name_address(
                offset, is_certain=False
            ):
                expr = self._raw(expr)
            case Operation(op):
                parts = [self._typed(part, op in READS_FLOATS) for part in expr.operands]
                if op in _MEETS_NAMES:
                    parts[-1] = self._by_name(parts[0], parts[-1], op)
                expr = expr.with_parts(tuple(parts))
        return expr if wanted is None else converted(expr, wanted)

    def _selection(self, expr: Operation, wanted: Wanted) -> Expr:
        test, *arms = expr.operands
        if wanted is None:
            wanted = any(_is_surely_float(arm) for arm in arms)
        typed_arms = (self._value(arm, wanted) for arm in arms)
        return operation(Operator.SELECT, self._typed(test, None), *typed_arms)

    def _load(self, load: Access, wanted: Wanted) -> Expr:
        place, cell = self._scalar(load, wanted is False), load.cell
        if not place:
            as_float = self._floats.holds_float(load) if wanted is None else wanted
            cell = CELLS[float_type(load.type).label] if as_float and not cell.is_narrow else cell
            return Access(self._raw(load.address), cell, load.may_fault)
        found = Access(self._place(place), cell_of(place.layout), load.may_fault)
        return extended(found, cell) if cell.is_narrow and found.cell != cell else found

    def _place(self, place: Part) -> Expr:
        def part(expr: Expr) -> Expr:
            return self._place(expr) if isinstance(expr, Part) else self._typed(expr, False)

        is_global = isinstance(place, MemberOf) and place.struct is self._places.globals
        return place if is_global else map_parts(place, part)

    def _raw(self, address: Expr) -> Expr:
        """The pointer first, then the indices, then the offset."""
        (terms, offset), kind = split_sum(address), word_type(address.type)
        terms = [self._typed(_as_product(term), False) for term in terms]
        terms.sort(key=lambda term: isinstance(term, Operation))
        if named := self._platform.name_address(offset, is_certain=not terms):
            return join_sum([named, *terms], offset - named.value.signed, kind)
        return join_sum(terms, offset, kind)

    def _call(self, call: Invocation) -> Expr:
        routine, operands = call.routine, call.operands
        wanted: list[Wanted] = [parameter.type.is_float for parameter in routine.parameters]
        wanted += [None] * len(operands)
        # Only a routine that can reach memory, or the program, may be given an address.
        takes_addresses = routine.needs_memory or routine.address is not None
        arguments = list(map(self._value if takes_addresses else self._typed, operands, wanted))
        copies_vector = routine.is_copy and operands[2] == Const(VEC3.size, operands[2].type)
        for index, parameter in enumerate(routine.parameters[: len(arguments)]):
            if parameter.points_to == FLOATS or copies_vector:
                arguments[index] = _first_vector(arguments[index])
        if routine.is_intrinsic:
            return Intrinsic(routine.name, tuple(arguments), call.type)
        return Invocation(routine, tuple(arguments))


def _as_product(index: Expr) -> Expr:
    match index:
        case Operation(Operator.SHL, (scaled, Const(count)), kind) if 0 < count < _LARGEST_SCALE:
            return Operation(Operator.MUL, (constant(1 << count, kind), scaled), kind)
    return index


def _first_vector(address: Expr) -> Expr:
    """A structure that starts with a vector has that vector's address."""
    if isinstance(address, Part) and isinstance(address.layout, Struct):
        for member in address.layout.members.values():
            if member.offset == 0 and member.type == VEC3:
                return MemberOf(address, address.layout, member)
    return address


def _is_surely_float(expr: Expr) -> bool:
    return expr.type.is_float or (isinstance(expr, Const) and looks_like_float(expr))
