"""Checking that a function is well formed. A complaint is a fault of the front end that made it."""

from collections.abc import Iterator

from samebits.ir.expressions import Const, Expr, Intrinsic, Load, Operation, Var, walk
from samebits.ir.modules import Function, Module
from samebits.ir.operators import (
    COMPARISONS,
    CONVERSIONS,
    FLOAT_ARITHMETIC,
    FLOAT_COMPARISONS,
    LOGICAL,
    OPERAND_COUNTS,
    Operator,
)
from samebits.ir.statements import (
    Abort,
    Assign,
    Block,
    Call,
    Copy,
    FaultIf,
    Halt,
    Return,
    Statement,
    Store,
    Test,
    inputs,
)
from samebits.ir.types import BOOL, Type

_TAKE_TRUTH_VALUES = LOGICAL | {Operator.EQ, Operator.NE}


def problems(function: Function, module: Module) -> list[str]:
    """Everything that is wrong, each with its place. The list is empty for a sound function."""
    found = []
    for block in function.blocks:
        found += [f"the block at {block.start}: {each}" for each in _of_block(block, function)]
        for statement in block.statements:
            complaints = list(_of_statement(statement, function, module))
            for expr in inputs(statement):
                complaints += [each for node in walk(expr) for each in _of_node(node, module)]
            found += [f"at {statement.at}: {each}" for each in complaints]
    return found


def _of_block(block: Block, function: Function) -> Iterator[str]:
    last = block.statements[-1] if block.statements else None
    if any(isinstance(each, Test | Return | Halt | Abort) for each in block.statements[:-1]):
        yield "statements follow its end"
    if function.entry in block.successors:
        yield "it jumps to the entry"
    if isinstance(last, Return | Halt | Abort):
        expected = 0
    elif isinstance(last, Test):
        expected = 2 if block.cases is None else len(block.cases) + 1
        if (last.value.type is BOOL) != (block.cases is None) or last.value.type.is_float:
            yield "a branch tests a truth value, and a switch an integer"
    else:
        expected = 1
    if len(block.successors) != expected:
        yield f"it has {len(block.successors)} successors, and needs {expected}"
    words = [word for case in block.cases or () for word in case]
    if len(set(words)) != len(words):
        yield "a case is repeated"


def _types(values: tuple[Expr, ...]) -> tuple[Type, ...]:
    return tuple(each.type for each in values)


def _of_statement(statement: Statement, function: Function, module: Module) -> Iterator[str]:
    match statement:
        case Assign(target, value) if target.type is not value.type:
            yield f"a {value.type!r} is assigned to a {target.type!r}"
        case Store(space, address, value):
            if address.type is not space.address_type or space not in module.spaces:
                yield "the address does not suit the space"
            if value.type is BOOL:
                yield "a truth value has no bytes to store"
        case Copy(space) if set(_types(inputs(statement))) != {space.address_type}:
            yield "the addresses and the length do not suit the space"
        case FaultIf(condition) if condition.type is not BOOL:
            yield "the condition is not a truth value"
        case Return(values) if _types(values) != function.results:
            yield f"it returns {_types(values)}, and not {function.results}"
        case Call(results, Const(address), arguments) if address in module.functions:
            callee = module.functions[address]
            if (_types(arguments), _types(results)) != (_types(callee.parameters), callee.results):
                yield f"the call does not suit {callee.name}"


def _of_node(node: Expr, module: Module) -> Iterator[str]:
    match node:
        case Const(word, kind) if not 0 <= word <= kind.mask:
            yield f"{word} is no word of {kind!r}"
        case Load(space, address, kind):
            if address.type is not space.address_type or space not in module.spaces or kind is BOOL:
                yield "the load does not suit the space"
        case Operation(op, operands, kind):
            if len(operands) != OPERAND_COUNTS[op] or not _is_typed(op, _types(operands), kind):
                yield f"{op!r} cannot make a {kind!r} of {_types(operands)}"
            precision = node.mode.precision
            if precision and not (kind.is_float and precision <= kind.form.precision):
                yield f"a {kind!r} cannot be rounded to {precision} bits"
        case _ if not isinstance(node, Const | Var | Intrinsic):
            yield f"{type(node).__name__} is not raw IR"


def _is_typed(op: Operator, operands: tuple[Type, ...], result: Type) -> bool:
    source = operands[0]
    if op is Operator.SELECT:
        return operands == (BOOL, result, result)
    if op in CONVERSIONS:
        return _converts(op, source, result)
    if len(set(operands)) > 1 or result is not (BOOL if op in COMPARISONS else source):
        return False
    if op in FLOAT_ARITHMETIC or op in FLOAT_COMPARISONS:
        return source.is_float
    return source.is_integer or (source is BOOL and op in _TAKE_TRUTH_VALUES)


def _converts(op: Operator, source: Type, result: Type) -> bool:
    match op:
        case Operator.ZEXT | Operator.SEXT:
            return not source.is_float and result.is_integer and source.bits < result.bits
        case Operator.TRUNC:
            return source.is_integer and result.is_integer and source.bits > result.bits
        case Operator.BITCAST:
            return source.bits == result.bits and source.is_float != result.is_float
        case Operator.FCONVERT:
            return source.is_float and result.is_float
        case Operator.SITOF | Operator.UITOF:
            return source.is_integer and result.is_float
    return source.is_float and result.is_integer
