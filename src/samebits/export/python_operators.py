"""The operators of Python that other languages lack, as small functions of the structured form.

They are written once here, and each language's printer spells them. None can trap, so a row on
which Python raises does not crash the exported code.
"""

from collections.abc import Callable

from samebits.decompile.expressions import Invocation, Routine, Variable, operation, plain
from samebits.decompile.names import Namespace
from samebits.decompile.statements import Body, Declaration, Definition, If
from samebits.ir.expressions import Const, Expr, Intrinsic, Operation
from samebits.ir.operators import Operator
from samebits.ir.statements import Return
from samebits.ir.types import F64, I64, Type
from samebits.symbolic.semantics import float_word

Maker = Callable[..., tuple[str, Body]]
"""From the parameters, the function's comment and body."""


def number(value: float, kind: Type) -> Const:
    if kind.is_float:
        return Const(float_word(value, "f64" if kind is F64 else "f32"), kind)
    return Const(int(value) & kind.mask, kind)


def _give(value: Expr) -> Body:
    return (Return((value,)),)


def _is(value: Expr, constant: int) -> Expr:
    op = Operator.FEQ if value.type.is_float else Operator.EQ
    return operation(op, value, number(constant, value.type))


def _less(a: Expr, b: Expr) -> Expr:
    return operation(Operator.FLT if a.type.is_float else Operator.SLT, a, b)


def _signs_differ(a: Expr, b: Expr) -> Expr:
    return operation(Operator.NE, *(_less(each, number(0, each.type)) for each in (a, b)))


def minimum(a: Variable, b: Variable) -> tuple[str, Body]:
    about = "Python's min, which keeps a if either is NaN or both are zero."
    return about if a.type.is_float else "", _give(operation(Operator.SELECT, _less(b, a), b, a))


def maximum(a: Variable, b: Variable) -> tuple[str, Body]:
    about = "Python's max, which keeps a if either is NaN or both are zero."
    return about if a.type.is_float else "", _give(operation(Operator.SELECT, _less(a, b), b, a))


def absolute(a: Variable) -> tuple[str, Body]:
    is_negative = _less(a, number(0, a.type))
    return "", _give(operation(Operator.SELECT, is_negative, operation(Operator.NEG, a), a))


def floor_div(a: Variable, b: Variable) -> tuple[str, Body]:
    quotient, rest = (plain(operation(op, a, b)) for op in (Operator.SDIV, Operator.SREM))
    borrows = operation(Operator.AND, operation(Operator.NE, rest, 0), _signs_differ(a, b))
    lower = plain(operation(Operator.SUB, quotient, 1))
    return "Python's //, which rounds down and not toward zero.", (
        If(operation(Operator.OR, _is(b, 0), _is(b, -1)), _give(operation(Operator.MUL, a, b))),
        *_give(operation(Operator.SELECT, borrows, lower, quotient)),
    )


def floor_mod(a: Variable, b: Variable) -> tuple[str, Body]:
    rest, zero = Variable(a.type, "rest"), number(0, a.type)
    if a.type.is_float:
        start: Body = (
            Declaration(rest, Intrinsic("fmod", (a, b), a.type)),
            If(_is(rest, 0), _give(Intrinsic("copysign", (zero, b), a.type))),
        )
        moved = operation(Operator.FADD, rest, b)
    else:
        start = (
            If(operation(Operator.OR, _is(b, 0), _is(b, -1)), _give(zero)),
            Declaration(rest, plain(operation(Operator.SREM, a, b))),
            If(_is(rest, 0), _give(zero)),
        )
        moved = plain(operation(Operator.ADD, rest, b))
    result = operation(Operator.SELECT, _signs_differ(rest, b), moved, rest)
    return "Python's %, whose result has the sign of b.", (*start, *_give(result))


def wrap_to_int(a: Variable) -> tuple[str, Body]:
    size = Variable(F64, "size")
    word = Operation(Operator.FTOUI, (size,), I64)
    result = operation(
        Operator.SELECT, _less(a, number(0, F64)), operation(Operator.NEG, word), word
    )
    magnitude = operation(Operator.FABS, a)
    return "The low 64 bits of Python's int(a). A cast would saturate, or be undefined.", (
        Declaration(size, Intrinsic("fmod", (magnitude, number(2.0**64, F64)), F64)),
        *_give(result),
    )


_NAMES: dict[Maker, str] = {
    minimum: "min",
    maximum: "max",
    absolute: "abs",
    floor_div: "floor_div",
    floor_mod: "floor_mod",
    wrap_to_int: "int_of",
}


class PythonOperators:
    """Those that one file uses."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self.definitions: dict[tuple[Maker, Type], Definition] = {}

    def call(self, maker: Maker, *operands: Expr) -> Expr:
        kind = operands[0].type
        if (maker, kind) not in self.definitions:
            parameters = [Variable(kind, name) for name in "ab"[: len(operands)]]
            result = Variable(I64 if maker is wrap_to_int else kind, "result")
            name = self._namespace.claim(f"{_NAMES[maker]}_{kind.label}")
            about, body = maker(*parameters)
            routine = Routine(name, parameters, [result], effects=0)
            self.definitions[maker, kind] = Definition(routine, body, [about] if about else [])
        return Invocation(self.definitions[maker, kind].routine, operands)
