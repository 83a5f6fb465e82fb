"""The steps that a game's macros and inlined functions repeat, put back as calls.

Each helper's body is the very expression that it replaces, so its roundings and constants are the
original's.
"""

from collections import Counter
from collections.abc import Hashable

from samebits.decompile.algebra import substituted
from samebits.decompile.expressions import (
    Invocation,
    Routine,
    Variable,
    effects,
    operation,
    variables_in,
)
from samebits.decompile.layouts import VEC3
from samebits.decompile.objects.bodies import count_reads, map_each_body, map_each_node
from samebits.decompile.objects.nodes import (
    Aggregate,
    ObjectVariable,
    VectorOperation,
    component,
    vector_of,
)
from samebits.decompile.statements import Assignment, Body, Definition, If, Statement
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import Operator
from samebits.ir.statements import Return
from samebits.ir.types import F32, I32

_MINUS_ONE = Const(0xBF80_0000, F32)


class Idioms:
    """`dot` is the routine for a dot product, if the program has one."""

    def __init__(self, dot: Routine | None) -> None:
        self.definitions: dict[Hashable, Definition] = {}
        self._dot = dot

    def rewrite(self, body: Body) -> Body:
        reads = count_reads(body)
        body = map_each_body(body, lambda own: self._with_clipping(own, reads))
        return map_each_node(body, lambda node: self._call_for(node) or node)

    def _define(self, key: Hashable, routine: Routine, about: str, *body: Statement) -> Routine:
        return self.definitions.setdefault(key, Definition(routine, body, [about])).routine

    def _formula(
        self, name: str, about: str, parameters: list[Variable], value: Expr, *arguments: Expr
    ) -> Invocation:
        is_vector = isinstance(value, Aggregate)
        result = ObjectVariable(I32) if is_vector else Variable(value.type, name.rpartition("_")[2])
        routine = Routine(name, parameters, [result], effects=0)
        return Invocation(self._define(name, routine, about, Return((value,))), arguments)

    def _call_for(self, node: Expr) -> Expr | None:
        a, b = _vectors("a", "b")
        match node:
            case Operation(Operator.FSQRT, (Invocation(routine, (one, two)),)) if (
                routine is self._dot and one == two
            ):
                value = node.with_parts((Invocation(routine, (a, a)),))
                return self._formula("vector_length", "", [a], value, one)
            case Operation(Operator.FSQRT, (Operation(_, (Operation(_, (x, _)), _)),)) if (
                v := vector_of(x, 0)
            ) and node == _horizontal_length(v):
                return self._formula("horizontal_length", "", [a], _horizontal_length(a), v)
            case Aggregate(_, (Operation(_, (Operation(_, (y, z)), _)), _, _)) if (
                (v := vector_of(y, 1)) and (w := vector_of(z, 2)) and node == _cross(v, w)
            ):
                return self._formula("cross_product", "", [a, b], _cross(a, b), v, w)
            case Operation(Operator.SELECT, (Operation(_, (x, _)), _, _)) if node == _absolute(x):
                name = "absolute_float" if x.type.is_float else "absolute"
                about = "Unlike the library's, it leaves -0 negative." if x.type.is_float else ""
                own = Variable(x.type, "x")
                return self._formula(name, about, [own], _absolute(own), x)
            case Operation(Operator.FMUL, (x, factor)) if factor == _MINUS_ONE:
                # They differ only in the sign of a NaN.
                return operation(Operator.FNEG, x)
        return None

    def _clamping(self, statement: Statement) -> Statement:
        match statement:
            case If(
                Operation(Operator.SLT, (x, Const() as low)),
                [Assignment(target, first)],
                [If(Operation(Operator.SGT, (y, Const() as high)), [Assignment(z, second)], ())],
            ) if (x, y, z, first, second) == (target, target, target, low, high):
                n, least, most = own = [Variable(x.type, name) for name in ("n", "least", "most")]
                capped = operation(Operator.SELECT, operation(Operator.SGT, n, most), most, n)
                value = operation(Operator.SELECT, operation(Operator.SLT, n, least), least, capped)
                return Assignment(target, self._formula("clamped", "", own, value, x, low, high))
        return statement

    def _with_clipping(self, body: Body, reads: Counter[Variable]) -> Body:
        """`into = dot(v, normal); amount = f(into); out = v - normal * amount`."""
        result: list[Statement] = []
        for statement in body:
            result.append(self._clamping(statement))
            match result[-3:]:
                case [
                    Assignment(Variable() as into, Invocation(routine, (vector, normal)) as dot),
                    Assignment(Variable() as amount, scaled),
                    Assignment(target, value),
                ] if (
                    routine is self._dot
                    and value == _clipped(vector, normal, amount)
                    and variables_in(scaled) == [into] * reads[into]
                    and reads[amount] == 1
                    and not effects(scaled)
                ):
                    clip = self._clip(routine, into, scaled)
                    result[-3:] = [Assignment(target, Invocation(clip, dot.parts))]
        return tuple(result)

    def _clip(self, dot: Routine, into: Variable, scaled: Expr) -> Routine:
        vector, normal = parameters = _vectors("vector", "normal")
        own, amount = Variable(F32, "into"), Variable(F32, "amount")
        return self._define(
            substituted(scaled, {into: Const(0, F32)}),
            Routine("clip_to_plane", parameters, [ObjectVariable(I32)], effects=0),
            "The vector without its part along the plane's normal.",
            Assignment(own, Invocation(dot, (vector, normal))),
            Assignment(amount, substituted(scaled, {into: own})),
            Return((_clipped(vector, normal, amount),)),
        )


def _vectors(*names: str) -> list[Variable]:
    return [ObjectVariable(I32, name) for name in names]


def _product(a: Expr, i: int, b: Expr, j: int) -> Expr:
    return operation(Operator.FMUL, component(a, i), component(b, j))


def _horizontal_length(v: Expr) -> Expr:
    squares = (_product(v, axis, v, axis) for axis in (0, 1))
    return operation(Operator.FSQRT, operation(Operator.FADD, *squares))


def _cross(a: Expr, b: Expr) -> Expr:
    pairs = ((1, 2), (2, 0), (0, 1))
    parts = (operation(Operator.FSUB, _product(a, i, b, j), _product(a, j, b, i)) for i, j in pairs)
    return Aggregate(VEC3, tuple(parts))


def _absolute(x: Expr) -> Expr:
    if x.type.is_float:
        test = operation(Operator.FGE, x, 0)
        return operation(Operator.SELECT, test, x, operation(Operator.FNEG, x))
    return operation(Operator.SELECT, operation(Operator.SLT, x, 0), operation(Operator.NEG, x), x)


def _clipped(vector: Expr, normal: Expr, amount: Expr) -> Expr:
    along = VectorOperation(Operator.FMUL, (normal, amount))
    return VectorOperation(Operator.FSUB, (vector, along))
