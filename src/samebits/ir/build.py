"""Constructors for expressions. They work out the result's type, and fold what is constant."""

from samebits.bits.softfloat import DEFAULT_MODE, FloatMode
from samebits.ir.expressions import Const, Expr, Location, Operation
from samebits.ir.operators import COMPARISONS, Operator
from samebits.ir.semantics import evaluator
from samebits.ir.types import BOOL, Type

TRUE, FALSE = Const(1, BOOL), Const(0, BOOL)


def constant(value: int, kind: Type, at: Location = None) -> Const:
    """The low bits of an integer of either sign."""
    return Const(value & kind.mask, kind, at)


def apply(
    op: Operator, *operands: Expr | int, mode: FloatMode = DEFAULT_MODE, at: Location = None
) -> Expr:
    """Any operator but a conversion. A plain `int` becomes a word of the other operands' type."""
    values = operands[1:] if op is Operator.SELECT else operands
    kind = next(each.type for each in values if isinstance(each, Expr))
    parts = tuple(each if isinstance(each, Expr) else constant(each, kind, at) for each in operands)
    return folded(Operation(op, parts, BOOL if op in COMPARISONS else kind, mode, at))


def convert(
    op: Operator, operand: Expr, kind: Type, mode: FloatMode = DEFAULT_MODE, at: Location = None
) -> Expr:
    return folded(Operation(op, (operand,), kind, mode, at))


def bitcast(operand: Expr, kind: Type, at: Location = None) -> Expr:
    """The same word as another type of its width, or as the same type."""
    if isinstance(operand, Operation) and operand.op is Operator.BITCAST:
        operand = operand.operands[0]
    return operand if operand.type is kind else convert(Operator.BITCAST, operand, kind, at=at)


def resize(operand: Expr, kind: Type, *, signed: bool = False, at: Location = None) -> Expr:
    """An integer extended or cut to another width."""
    if operand.type is kind:
        return operand
    extend = Operator.SEXT if signed else Operator.ZEXT
    return convert(
        extend if kind.bits > operand.type.bits else Operator.TRUNC, operand, kind, at=at
    )


def folded(operation: Operation) -> Expr:
    """The operation's value if all of its operands are constants, and otherwise itself."""
    words = [each.word for each in operation.operands if isinstance(each, Const)]
    if len(words) < len(operation.operands):
        return operation
    evaluate = evaluator(operation.op, operation.operands[0].type, operation.type, operation.mode)
    return Const(evaluate(*words), operation.type, operation.at)
