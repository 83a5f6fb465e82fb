"""The two innermost steps of a trace, in vector instructions. Each lane rounds as a scalar does."""

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from samebits.bsp.records import LANES, SET_WORDS, Intrinsic

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), SET_WORDS)


def _pointer(builder: IRBuilder, address: Value, kind: ir.Type, index: int = 0) -> Value:
    return builder.gep(builder.inttoptr(address, kind.as_pointer()), [ir.IntType(32)(index)])


def _mask(builder: IRBuilder, flags: Value) -> Value:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), ir.IntType(64))


def _spread(builder: IRBuilder, number: Value) -> Value:
    single = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic  # type: ignore[untyped-decorator]
def intersect(_: Context, sets: types.Type, offset: types.Type, result: types.Type) -> Intrinsic:
    """AND the SET_WORDS words at `offset` in each set into `result`. Flag those that are not 0."""

    def generate(
        context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]
    ) -> Value:
        common = _WORDS([-1] * SET_WORDS)
        for address in cgutils.unpack_tuple(builder, values[0]):
            words = builder.load(
                _pointer(builder, builder.add(address, values[1]), _WORDS), align=8
            )
            common = builder.and_(common, words)
        builder.store(common, _pointer(builder, values[2], _WORDS), align=8)
        return _mask(builder, builder.icmp_unsigned("!=", common, _WORDS(None)))

    return types.int64(sets, offset, result), generate


@intrinsic  # type: ignore[untyped-decorator]
def side_heights(
    _: Context, bundle: types.Type, corners: types.Type, gap: types.Type, result: types.Type
) -> Intrinsic:
    """How far a box's start and end are above the LANES sides of a bundle, pushed out by the box.

    `corners` is (start, end, low, high). `result` gets the starts' heights, and then the ends'.
    The flags, a bit a side, say: the box stays outside, it starts outside, it ends outside.
    """

    def generate(
        context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]
    ) -> Value:
        def dot(vector: list[Value]) -> Value:
            x, y, z = map(builder.fmul, vector, normal)
            return builder.fadd(builder.fadd(x, y), z)

        compare, zero = builder.fcmp_ordered, _FLOATS(None)
        *normal, distance = (
            builder.load(_pointer(builder, values[0], _FLOATS, row), align=4) for row in range(4)
        )
        start, end, low, high = (
            [_spread(builder, number) for number in cgutils.unpack_tuple(builder, vector)]
            for vector in cgutils.unpack_tuple(builder, values[1])
        )
        lowest = list(map(builder.select, [compare("<", n, zero) for n in normal], high, low))
        pushed = builder.fsub(distance, dot(lowest))
        before, after = builder.fsub(dot(start), pushed), builder.fsub(dot(end), pushed)
        for row, heights in enumerate((before, after)):
            builder.store(heights, _pointer(builder, values[3], _FLOATS, row), align=4)
        starts_out, ends_out = compare(">", before, zero), compare(">", after, zero)
        is_clear = compare(">=", after, _spread(builder, values[2]))
        stays_out = builder.and_(starts_out, builder.or_(is_clear, compare(">=", after, before)))
        flags = [_mask(builder, each) for each in (stays_out, starts_out, ends_out)]
        return context.make_tuple(builder, signature.return_type, flags)

    return types.UniTuple(types.int64, 3)(bundle, corners, gap, result), generate
