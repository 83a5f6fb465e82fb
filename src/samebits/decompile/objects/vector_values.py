"""Three stores, one to each component of a vector, as one assignment.

Where the three values have one shape, they become vector arithmetic, which rounds each component
as before. Otherwise the vector is built from the three. Either way all are now computed before any
is stored, so no value may read a component that an earlier store has changed.
"""

from collections.abc import Sequence

from samebits.bits.softfloat import DEFAULT_MODE
from samebits.decompile.expressions import WRITES, Access, ElementOf, Invocation, effects
from samebits.decompile.layouts import VEC3
from samebits.decompile.objects.bodies import map_each_body, map_each_node
from samebits.decompile.objects.nodes import (
    Aggregate,
    VectorOperation,
    layout_of,
    store,
    vector_of,
)
from samebits.decompile.objects.references import may_overlap
from samebits.decompile.statements import Assignment, Body, CountedLoop, Statement
from samebits.ir.expressions import Const, Expr, Operation, walk
from samebits.ir.operators import Operator
from samebits.ir.types import F32

_AXES = range(VEC3.count)


def with_vector_values(body: Body) -> Body:
    return map_each_body(body, lambda own: _joined([s for each in own for s in _unrolled(each)]))


def _unrolled(statement: Statement) -> Body:
    """A loop that only stores to each component of a vector."""
    match statement:
        case CountedLoop(
            counter, Const(0), Const(count), 1, [Assignment(Access(ElementOf(base, index)))]
        ) if index is counter and layout_of(base) == VEC3 and count <= VEC3.count:

            def round_for(axis: int) -> Body:
                fixed = Const(axis, counter.type)
                return map_each_node(statement.body, lambda n: fixed if n is counter else n)

            return tuple(each for axis in range(count) for each in round_for(axis))
    return (statement,)


def _joined(statements: Sequence[Statement]) -> Body:
    result: list[Statement] = []
    for statement in statements:
        result.append(statement)
        if whole := _assignment(result[-len(_AXES) :]):
            result[-len(_AXES) :] = [whole]
    return tuple(result)


def _assignment(statements: Sequence[Statement]) -> Assignment | None:
    stores = [each for each in statements if isinstance(each, Assignment)]
    if len(stores) < len(_AXES):
        return None
    target, *others = (vector_of(each.target, axis) for axis, each in enumerate(stores))
    values = tuple(each.value for each in stores)
    if not target or any(each != target for each in others):
        return None
    if any(_sees_earlier_store(value, target, axis) for axis, value in enumerate(values)):
        return None
    if all(each == Const(0, F32) for each in values):
        return store(target, Aggregate(VEC3))
    return store(target, _arithmetic(values) or Aggregate(VEC3, values))


def _sees_earlier_store(value: Expr, target: Expr, axis: int) -> bool:
    for node in walk(value):
        match node:
            case Invocation() if effects(node) & WRITES:
                return True
            case Access(ElementOf(base, index)) if may_overlap(base, target):
                if not isinstance(index, Const) or index.word < axis:
                    return True
    return False


def _arithmetic(values: Sequence[Expr]) -> Expr | None:
    """The vector whose components these are, if one expression gives them all."""
    vectors = {vector_of(value, axis) for axis, value in enumerate(values)}
    if len(vectors) == 1 and None not in vectors:
        return vectors.pop()
    steps = [each for each in values if isinstance(each, Operation) and each.mode == DEFAULT_MODE]
    if len(steps) < len(values) or len({(each.op, each.type) for each in steps}) > 1:
        return None
    op, columns = steps[0].op, list(zip(*(each.operands for each in steps), strict=True))
    if op in (Operator.FADD, Operator.FSUB):
        left, right = map(_arithmetic, columns)
        return VectorOperation(op, (left, right)) if left and right else None
    # The order of a product's factors decides only which NaN comes out.
    for components, scales in (columns, columns[::-1]) if op is Operator.FMUL else ():
        if len(set(scales)) == 1 and (vector := _arithmetic(components)):
            return VectorOperation(op, (vector, scales[0]))
    return None
