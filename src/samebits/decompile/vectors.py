"""Vector macros, put back as calls of small functions that round in the same order.

A game's source says `VectorScale(v, s, out)`, and its compiled code has three stores that differ
only in an index. Such a triple becomes one call, as do a dot product and the inlined steps of
normalising. Each function reads and writes the components in the order that the code did, so the
vectors may overlap each other. But a call evaluates its arguments once, where the code did so for
each component. If an argument is loaded from memory, that is the same only if the vector being
written does not lie on top of it, which is assumed only for members that a layout names.
"""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from samebits.bits.softfloat import DEFAULT_MODE
from samebits.decompile.expressions import (
    FAULTS,
    READS,
    WRITES,
    Access,
    ElementOf,
    Invocation,
    MemberOf,
    Routine,
    Variable,
    effects,
    is_square_root,
    operation,
    own_effects,
)
from samebits.decompile.layouts import FLOAT, FLOATS, VEC3
from samebits.decompile.statements import (
    Assignment,
    Body,
    CountedLoop,
    Definition,
    Evaluation,
    FlowBlock,
    If,
    Simple,
    Statement,
    descend,
    map_bodies,
    map_inputs,
    nodes_read,
    read_by,
)
from samebits.ir.expressions import Const, Expr, Operation, map_parts, walk
from samebits.ir.operators import Operator
from samebits.ir.statements import Return
from samebits.ir.types import F32, Type

_AXES = range(VEC3.count)
_SUMS = {
    Operator.FADD: ("add_vectors", "add_scaled"),
    Operator.FSUB: ("subtract_vectors", "subtract_scaled"),
}
_ZERO, _ONE = Const(0, F32), Const(0x3F80_0000, F32)


class _Shape(NamedTuple):
    """The value of one component of a vector: `a + b * scale`, or some part of that."""

    op: Operator | None
    vectors: tuple[Expr, ...]
    scale: Expr | None


class VectorHelpers:
    """For one file. Whoever prints it claims a name for each of `definitions` that is used."""

    def __init__(self, address_type: Type, *, trusts_layouts: bool) -> None:
        self.definitions: dict[Hashable, Definition] = {}
        self._address_type, self._trusts_layouts = address_type, trusts_layouts

    def rewrite_block(self, block: FlowBlock) -> None:
        """Once the statements have their types."""
        statements, block.statements, index = block.statements, [], 0
        while index < len(statements):
            call = self._stores(statements[index : index + len(_AXES)])
            block.statements.append(Evaluation(call) if call else statements[index])
            index += len(_AXES) if call else 1
        for statement in block.statements:
            if sum(map(_is_sum, nodes_read(statement))) >= len(_AXES) - 1:
                map_inputs(statement, self._with_dot_products)

    def rewrite_body(self, body: Body) -> Body:
        """Once they are nested."""
        roots = (each.value for each in descend(body) if isinstance(each, Assignment))
        if not any(map(is_square_root, roots)):
            return body
        return self._with_normalising(body, Counter(v for s in descend(body) for v in read_by(s)))

    def _with_dot_products(self, expr: Expr) -> Expr:
        match expr:
            case Operation(Operator.FADD, (Operation(Operator.FADD, first) as inner, last)):
                terms = (*first, last)
                pairs = [_factors(term, axis) for axis, term in enumerate(terms)]
                is_usual = _is_sum(expr) and _is_sum(inner)
                if is_usual and pairs[0] and pairs.count(pairs[0]) == len(pairs):
                    return Invocation(self._dot_product(), pairs[0])
        return map_parts(expr, self._with_dot_products)

    def _stores(self, statements: list[Simple]) -> Invocation | None:
        stores = [each for each in statements if isinstance(each, Assignment)]
        if len(stores) < len(_AXES) or not isinstance(stores[0].target, Access):
            return None
        if all(each.value == _ZERO for each in stores) and _vector(stores[-1].target, 0):
            stores.reverse()  # As `v[0] = v[1] = v[2] = 0` is compiled.
        found = [(_vector(each.target, i), _shape(each.value, i)) for i, each in enumerate(stores)]
        out, shape = found[0]
        if not (out and shape) or found.count((out, shape)) < len(found):
            return None
        operands = (out, *shape.vectors, *([shape.scale] if shape.scale else []))
        if not all(map(self._is_steady, operands)):
            return None
        return Invocation(self._storing(shape), operands)

    def _is_steady(self, operand: Expr) -> bool:
        """Whether storing to a vector leaves its value alone."""
        return all(
            self._trusts_layouts and isinstance(node, Access) and isinstance(node.address, MemberOf)
            for node in walk(operand)
            if own_effects(node)
        )

    def _with_normalising(self, body: Body, reads: Counter[Variable]) -> Body:
        result: list[Statement] = []
        for statement in body:
            match result[-1:], statement:
                case [Assignment(Variable() as size, root)], If() if call := self._normalising(
                    size, root, statement, reads
                ):
                    # The steps read the length twice, to test it and to invert it.
                    result[-1] = Assignment(size, call) if reads[size] > 2 else Evaluation(call)
                case _:
                    result.append(map_bodies(statement, lambda b: self._with_normalising(b, reads)))
        return tuple(result)

    def _normalising(
        self, size: Variable, root: Expr, steps: If, reads: Counter[Variable]
    ) -> Invocation | None:
        """`size = sqrt(dot(v, v)); if size != 0: scale(out, v, 1 / size) else: clear(out)`."""
        match steps.then:
            case [Assignment(Variable() as inverse, value), Evaluation(scaling)] if self._is(
                scaling, "scale_vector"
            ):
                out, vector, scale = scaling.parts
            case _:
                return None
        clears = [each.value for each in steps.otherwise if isinstance(each, Evaluation)]
        if not (
            is_square_root(root)
            and self._is(root.parts[0], "dot_product")
            and root.parts[0].parts == (vector, vector)
            and steps.value == operation(Operator.FNE, size, _ZERO)
            and value == operation(Operator.FDIV, _ONE, size)
            and (scale, reads[inverse]) == (inverse, 1)
            and len(clears) == len(steps.otherwise) == (0 if out == vector else 1)
            and all(self._is(each, "clear_vector") and each.parts == (out,) for each in clears)
        ):
            return None
        return Invocation(self._normaliser(root, bool(clears)), (out, vector) if clears else (out,))

    def _is(self, expr: Expr, name: str) -> bool:
        definition = self.definitions.get(name)
        return bool(
            isinstance(expr, Invocation) and definition and expr.routine is definition.routine
        )

    # The functions themselves.

    def _views(self, *names: str) -> list[Variable]:
        return [Variable(self._address_type, n, points_to=FLOATS, is_view=True) for n in names]

    def _define(self, key: Hashable, routine: Routine, *body: Statement) -> Routine:
        return self.definitions.setdefault(key, Definition(routine, body)).routine

    def _dot_product(self) -> Routine:
        a, b = parameters = self._views("a", "b")
        x, y, z = (
            operation(Operator.FMUL, _component(a, axis), _component(b, axis))
            for axis in (Const(each, self._address_type) for each in _AXES)
        )
        total = operation(Operator.FADD, operation(Operator.FADD, x, y), z)
        routine = Routine("dot_product", parameters, [Variable(F32, "dot")], effects=READS)
        return self._define(routine.name, routine, Return((total,)))

    def _storing(self, shape: _Shape) -> Routine:
        out, *vectors = parameters = self._views("out", *"ab"[: len(shape.vectors)])
        axis, name = Variable(self._address_type), "clear_vector"
        terms: list[Expr] = [_component(each, axis) for each in vectors] or [_ZERO]
        if shape.scale:
            parameters.append(Variable(F32, "scale"))
            name, terms[-1] = "scale_vector", operation(Operator.FMUL, terms[-1], parameters[-1])
        if shape.op:
            plain_name, scaled_name = _SUMS[shape.op]
            name, terms = scaled_name if shape.scale else plain_name, [operation(shape.op, *terms)]
        start, stop = (Const(each, axis.type) for each in (_AXES.start, _AXES.stop))
        loop = CountedLoop(axis, start, stop, 1, (Assignment(_component(out, axis), terms[0]),))
        return self._define(name, Routine(name, parameters, effects=READS | WRITES), loop)

    def _normaliser(self, root: Expr, has_output: bool) -> Routine:
        parameters = self._views("out", "v") if has_output else self._views("v")
        out, vector, size = parameters[0], parameters[-1], Variable(F32, "length")
        squared = Invocation(self._dot_product(), (vector, vector))
        inverse = operation(Operator.FDIV, _ONE, size)
        scaling = Invocation(self.definitions["scale_vector"].routine, (out, vector, inverse))
        clearing = [Invocation(self._storing(_Shape(None, (), None)), (out,))] if has_output else []
        name = "normalise_into" if has_output else "normalise"
        test = operation(Operator.FNE, size, _ZERO)
        return self._define(
            (name, root.with_parts((_ZERO,))),
            Routine(name, parameters, [Variable(F32, "length")]),
            Assignment(size, root.with_parts((squared,))),
            If(test, (Evaluation(scaling),), tuple(map(Evaluation, clearing))),
            Return((size,)),
        )


def _component(vector: Variable, axis: Expr) -> Access:
    return Access(ElementOf(vector, axis, FLOAT), FLOAT)


def _vector(expr: Expr, axis: int) -> Expr | None:
    """The vector, if `expr` is this component of one."""
    match expr:
        case Access(ElementOf(base, Const(index), layout)) if (index, layout) == (axis, FLOAT):
            return None if effects(base) & ~(READS | FAULTS) else base
    return None


def _operands(expr: Expr, op: Operator) -> tuple[Expr, ...]:
    """Of a binary32 operation in the usual mode. Anything else has none."""
    is_usual = isinstance(expr, Operation) and (expr.op, expr.type, expr.mode) == (
        op,
        F32,
        DEFAULT_MODE,
    )
    return expr.parts if is_usual else ()


def _is_sum(expr: Expr) -> bool:
    return (
        isinstance(expr, Operation) and expr.op is Operator.FADD and bool(_operands(expr, expr.op))
    )


def _factors(term: Expr, axis: int) -> tuple[Expr, ...]:
    vectors = tuple(filter(None, (_vector(each, axis) for each in _operands(term, Operator.FMUL))))
    return vectors if len(vectors) == 2 else ()


def _shape(value: Expr, axis: int) -> _Shape | None:
    if value == _ZERO:
        return _Shape(None, (), None)
    if factors := _operands(value, Operator.FMUL):
        for component, scale in (factors, factors[::-1]):
            if vector := _vector(component, axis):
                return _Shape(None, (vector,), scale)
    for op in _SUMS:
        if (terms := _operands(value, op)) and (first := _vector(terms[0], axis)):
            if second := _vector(terms[1], axis):
                return _Shape(op, (first, second), None)
            if (scaled := _shape(terms[1], axis)) and scaled.scale and not scaled.op:
                return _Shape(op, (first, *scaled.vectors), scaled.scale)
    return None
