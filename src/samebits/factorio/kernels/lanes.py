"""Sixteen numbers as one Numba value, so that a kernel is vector code by construction.

LLVM splits the sixteen lanes into whatever registers the processor has. Each operator is the IEEE
operation of its width, never fused. A plain number beside lanes takes their type, so `1 - t` stays
binary32, where Numba's scalar rules would widen it.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.cgutils import get_or_insert_function
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from samebits.factorio.kernels.pointers import Intrinsic

# One register of the widest vector units, and a cache line of binary32 numbers.
LANES = 16

Lanes: TypeAlias = Any
Emit = Callable[..., ir.Value]

_INDEX = ir.IntType(32)
WORDS = ir.VectorType(_INDEX, LANES)
_ELEMENTS = {"f32": ir.FloatType(), "f64": ir.DoubleType(), "i1": ir.IntType(1)}


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: str) -> None:
        self.element = element
        self.vector = ir.VectorType(_ELEMENTS[element], LANES)
        super().__init__(f"lanes({element})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: object, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


SINGLES, DOUBLES, _MASK = map(_LanesType, _ELEMENTS)


def _repeated(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    blank = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first_lane = builder.insert_element(blank, value, _INDEX(0))
    return builder.shuffle_vector(first_lane, blank, WORDS(None))


def _numbers_of(kinds: Sequence[types.Type]) -> _LanesType:
    return DOUBLES if DOUBLES in kinds else SINGLES


def _generator(emit: Emit) -> Emit:
    """Code that spreads plain numbers over lanes and hands all operands to `emit`."""

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        element = types.float64 if DOUBLES in signature.args else types.float32
        operands = [
            _repeated(builder, context.cast(builder, value, kind, element))
            if isinstance(kind, types.Number)
            else value
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *operands)

    return generate


def _operator(symbol: Callable[..., object], emit: Emit, result: _LanesType | None = None) -> None:
    def result_type(left: types.Type, right: types.Type) -> _LanesType | None:
        if isinstance(left, _LanesType) or isinstance(right, _LanesType):
            return result or _numbers_of((left, right))
        return None

    type_callable(symbol)(lambda context: result_type)
    for pair in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(symbol, *pair)(_generator(emit))


def _comparison(spelling: str) -> Emit:
    return lambda builder, a, b: builder.fcmp_ordered(spelling, a, b)


_operator(operator.add, ir.IRBuilder.fadd)
_operator(operator.sub, ir.IRBuilder.fsub)
_operator(operator.mul, ir.IRBuilder.fmul)
_operator(operator.truediv, ir.IRBuilder.fdiv)
_operator(operator.lt, _comparison("<"), _MASK)
_operator(operator.le, _comparison("<="), _MASK)
_operator(operator.gt, _comparison(">"), _MASK)
_operator(operator.ge, _comparison(">="), _MASK)
_operator(operator.eq, _comparison("=="), _MASK)
_operator(operator.and_, ir.IRBuilder.and_, _MASK)
_operator(operator.or_, ir.IRBuilder.or_, _MASK)


def unary(emit: Emit, result: types.Type | None = None) -> Intrinsic:
    return intrinsic(lambda _, a: ((result or _numbers_of((a,)))(a), _generator(emit)))


def binary(emit: Emit) -> Intrinsic:
    return intrinsic(lambda _, a, b: (_numbers_of((a, b))(a, b), _generator(emit)))


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, value: ir.Value) -> ir.Value:
    declared = get_or_insert_function(builder.module, ir.FunctionType(result, [value.type]), name)
    return builder.call(declared, [value])


def _llvm_function(name: str) -> Intrinsic:
    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        element = value.type.element.intrinsic_name
        return _call(builder, f"llvm.{name}.v{LANES}{element}", value.type, value)

    return unary(emit)


def _whole_part(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return _call(builder, f"llvm.fptosi.sat.v{LANES}i32.v{LANES}f32", WORDS, value)


def _mantissa(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    fraction = builder.and_(builder.bitcast(value, WORDS), WORDS([0x007F_FFFF] * LANES))
    return builder.bitcast(builder.or_(fraction, WORDS([0x3F00_0000] * LANES)), value.type)


def _not_below_zero(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    words = builder.bitcast(value, WORDS)
    is_positive = builder.icmp_signed(">", words, WORDS(None))
    return builder.bitcast(builder.select(is_positive, words, WORDS(None)), value.type)


def _lane_bits(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))


magnitude = _llvm_function("fabs")
root = _llvm_function("sqrt")
floor = _llvm_function("floor")
ceil = _llvm_function("ceil")
trunc = _llvm_function("trunc")
nearest_integer = _llvm_function("rint")
spread = unary(lambda builder, value: value)
negated = unary(ir.IRBuilder.fneg)
widen = unary(lambda builder, value: builder.fpext(value, DOUBLES.vector), DOUBLES)
narrow = unary(lambda builder, value: builder.fptrunc(value, SINGLES.vector), SINGLES)
first = unary(lambda builder, value: builder.extract_element(value, _INDEX(0)), types.float32)

# The bits of a number read as an integer, and the number whose bits are a given integer.
bits_as_number = unary(lambda builder, v: builder.sitofp(builder.bitcast(v, WORDS), v.type))
number_as_bits = unary(lambda builder, v: builder.bitcast(_whole_part(builder, v), v.type))
# Compared as integers, which leaves the floating-point units free. NaN may give 0 or NaN.
not_below_zero = unary(_not_below_zero)
# From 0.5 up to 1.
mantissa = unary(_mantissa)

# Bit n of the result is lane n of a comparison.
lane_bits = unary(_lane_bits, types.int64)
ALL_LANES = (1 << LANES) - 1

# As C++'s std::min and std::max: the first operand stands unless the second beats it.
minimum = binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))
maximum = binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
where = intrinsic(
    lambda _, m, a, b: (_numbers_of((a, b))(m, a, b), _generator(ir.IRBuilder.select))
)


def _vector_at(
    builder: ir.IRBuilder, pointer: ir.Value, index: ir.Value, vector: ir.Type
) -> ir.Value:
    return builder.bitcast(builder.gep(pointer, [index]), vector.as_pointer())


def _loader(stride: int, start: int) -> Intrinsic:
    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        span = ir.VectorType(ir.FloatType(), stride * LANES)
        loaded = builder.load(_vector_at(builder, values[0], values[1], span), align=4, typ=span)
        picks = WORDS(list(range(start, stride * LANES, stride)))
        return builder.shuffle_vector(loaded, loaded, picks)

    return intrinsic(lambda _, pointer, index: (SINGLES(pointer, types.int64), generate))


def _store(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
) -> ir.Value:
    pointer, index, value = values
    builder.store(value, _vector_at(builder, pointer, index, value.type), align=4)
    return context.get_dummy_value()


load = _loader(1, 0)
# The two halves of sixteen pairs.
load_evens = _loader(2, 0)
load_odds = _loader(2, 1)
store = intrinsic(lambda _, pointer, i, v: (types.none(pointer, types.int64, SINGLES), _store))
