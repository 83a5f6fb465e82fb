"""Rewriting untyped words into typed expressions, with named places and constants."""

from samebits.decompile.layouts import VEC3, Struct
from samebits.qvm.lift.form import helpers
from samebits.qvm.lift.form.algebra import low_bytes
from samebits.qvm.lift.form.expressions import (
    CELL_BYTES,
    FLOAT_OPERANDS,
    FLOATS,
    Call,
    Const,
    Element,
    Expr,
    Field,
    Form,
    Load,
    Operation,
    Routine,
    Var,
    is_float,
    join_sum,
    map_parts,
    operation,
    split_sum,
)
from samebits.qvm.lift.form.statements import Assign, Return, Simple, Test
from samebits.qvm.lift.meaning.constants import Constants
from samebits.qvm.lift.meaning.floats import FloatInference, looks_like_float, looks_like_integer
from samebits.qvm.lift.meaning.places import Place, Places, cell_of
from samebits.qvm.opcodes import Op


def converted(expr: Expr, to_float: bool) -> Expr:
    """The same 32 bits, as a float or as an integer."""
    if is_float(expr) == to_float:
        return expr
    if isinstance(expr, Const) and to_float:
        return Const(expr.word, is_float=True)
    return operation(Form.FLOAT if to_float else Form.BITS, expr)


def words(arguments: tuple[Expr, ...]) -> Expr:
    return Operation(Form.WORDS, tuple(converted(each, False) for each in arguments))


class Typer:
    def __init__(self, places: Places, constants: Constants, floats: FloatInference) -> None:
        self._places, self._constants, self._floats = places, constants, floats

    def rewrite(self, statement: Simple, routine: Routine) -> None:
        if statement.value is None:
            return
        wanted: bool | None = False if isinstance(statement, Test) else None
        if isinstance(statement, Return) and routine.result:
            wanted = routine.result.is_float
        elif isinstance(statement, Assign) and isinstance(statement.target, Var):
            wanted = statement.target.is_float
        elif isinstance(statement, Assign) and isinstance(statement.target, Load):
            self._store(statement, statement.target)
            return
        statement.value = self._value(statement.value, wanted)

    def _store(self, statement: Assign, target: Load) -> None:
        wanted: bool | None = None
        value = statement.value
        is_word = isinstance(value, Var | Operation) and not (
            is_float(value) or _is_selection(value)
        )
        is_word |= isinstance(value, Const) and looks_like_integer(value.word)
        if place := self._scalar(target, is_word):
            wanted = cell_of(place.type) == "f32"
        elif target.cell != "i32":
            wanted = False
        elif isinstance(value, Const | Load) and not is_word and self._floats.holds_float(target):
            wanted = True
        value = self._value(statement.value, wanted)
        cell = cell_of(place.type) if place else "f32" if is_float(value) else target.cell
        statement.target = Load(self._place(place) if place else self._raw(target.address), cell)
        statement.value = low_bytes(value, CELL_BYTES[cell])

    def _scalar(self, access: Load, is_integer: bool) -> Place | None:
        """That a pointer leads to floats is only a guess, which an integer there refutes."""
        place = self._places.locate(access.address, CELL_BYTES[access.cell])
        is_guess = isinstance(place, Element) and not isinstance(place.base, Place)
        return None if is_integer and is_guess else place

    def _value(self, expr: Expr, wanted: bool | None) -> Expr:
        """A whole value, which unlike an operand may be an address."""
        if isinstance(expr, Const | Operation) and not wanted:
            if place := self._places.locate(expr, None):
                return self._place(place)
            if isinstance(expr, Const) and (named := self._constants.value(expr.word)):
                return named
            if isinstance(expr, Operation) and _is_selection(expr):
                return self._selection(expr, wanted)
        return self._typed(expr, wanted)

    def _typed(self, expr: Expr, wanted: bool | None) -> Expr:
        match expr:
            case Const(word) if wanted is None:
                return Const(word, expr.is_float or looks_like_float(word))
            case Const(word):
                return Const(word, bool(wanted))
            case Load():
                expr = self._load(expr, wanted)
            case Call():
                expr = self._call(expr)
            case Operation(Form.SELECT):
                return self._selection(expr, wanted)
            case Operation(Op.ADD, (_, Const(word))) if self._constants.address(word):
                expr = self._raw(expr)
            case Operation(op):
                expr = map_parts(expr, lambda part: self._typed(part, op in FLOAT_OPERANDS))
        return expr if wanted is None else converted(expr, wanted)

    def _selection(self, expr: Operation, wanted: bool | None) -> Expr:
        test, *arms = expr.operands
        if wanted is None:
            wanted = any(_is_surely_float(arm) for arm in arms)
        typed_arms = (self._value(arm, wanted) for arm in arms)
        return operation(Form.SELECT, self._typed(test, None), *typed_arms)

    def _load(self, load: Load, wanted: bool | None) -> Expr:
        place = self._scalar(load, wanted is False)
        if not place:
            as_float = self._floats.holds_float(load) if wanted is None else wanted
            return Load(
                self._raw(load.address), "f32" if as_float and load.cell == "i32" else load.cell
            )
        found = Load(self._place(place), cell_of(place.type))
        if found.cell in (load.cell, "f32"):
            return found
        if load.cell.startswith("u"):
            return operation(Op.BAND, found, Const((1 << 8 * CELL_BYTES[load.cell]) - 1))
        return operation(Op.SEX8 if load.cell == "i8" else Op.SEX16, found)

    def _place(self, place: Place) -> Expr:
        def part(expr: Expr) -> Expr:
            return self._place(expr) if isinstance(expr, Place) else self._typed(expr, False)

        is_global = isinstance(place, Field) and place.struct is self._places.globals
        return place if is_global else map_parts(place, part)

    def _raw(self, address: Expr) -> Expr:
        """The pointer first, then the indices, then the offset."""
        terms, offset = split_sum(address)
        terms = [self._typed(_as_product(term), False) for term in terms]
        terms.sort(key=lambda term: isinstance(term, Operation))
        if named := self._constants.address(offset, is_certain=not terms):
            return join_sum([named, *terms], offset - named.word)
        return join_sum(terms, offset)

    def _call(self, call: Call) -> Expr:
        routine, operands = call.routine, call.operands
        if routine is helpers.CALL_POINTER:
            passed = tuple(self._value(each, None) for each in operands[1:])
            return Call(routine, (self._typed(operands[0], False), words(passed)))
        kinds = [parameter.is_float for parameter in routine.parameters]
        wanted: list[bool | None] = [*kinds, *[None] * len(operands)]
        arguments = list(map(self._value, operands, wanted))
        for index, parameter in enumerate(routine.parameters[: len(arguments)]):
            if parameter.points_to is FLOATS or (
                routine is helpers.COPY and operands[2] == Const(12)
            ):
                arguments[index] = _first_vector(arguments[index])
        return Call(routine, tuple(arguments))


def _as_product(index: Expr) -> Expr:
    match index:
        case Operation(Op.LSH, (scaled, Const(count))) if 0 < count < 16:
            return operation(Op.MULI, Const(1 << count), scaled)
    return index


def _first_vector(address: Expr) -> Expr:
    """A structure that starts with a vector has that vector's address."""
    if isinstance(address, Place) and isinstance(address.type, Struct):
        for member in address.type.members.values():
            if member.offset == 0 and member.type == VEC3:
                return Field(address, address.type, member)
    return address


def _is_selection(expr: Expr) -> bool:
    return isinstance(expr, Operation) and expr.op is Form.SELECT


def _is_surely_float(expr: Expr) -> bool:
    return is_float(expr) or (isinstance(expr, Const) and looks_like_float(expr.word))
