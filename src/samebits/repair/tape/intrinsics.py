"""What the machine needs and Numba lacks: a fused multiply-add, and calls through an address."""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from samebits.support.kernels import kernel

_Emitter = Callable[[BaseContext, ir.IRBuilder, Signature, list[ir.Value]], ir.Value]


@intrinsic  # type: ignore[untyped-decorator]
def fused(_: object, a: types.Type, b: types.Type, c: types.Type) -> tuple[Signature, _Emitter]:
    return a(a, b, c), lambda _context, builder, _signature, values: builder.fma(*values)


@intrinsic  # type: ignore[untyped-decorator]
def call_back(
    _: object, address: types.Type, tag: types.Type, arguments: types.Type
) -> tuple[Signature, _Emitter]:
    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        data = context.make_array(signature.args[2])(context, builder, values[2]).data
        kind = ir.FunctionType(ir.DoubleType(), [values[1].type, data.type])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), [values[1], data])

    return types.float64(types.int64, types.int64, arguments), emit


@kernel(_nrt=False, forceinline=True)
def single(value: float) -> float:
    return np.float64(np.float32(value))


@intrinsic  # type: ignore[untyped-decorator]
def call_function(
    _: object, address: types.Type, a: types.Type, b: types.Type, c: types.Type
) -> tuple[Signature, _Emitter]:
    """A C function of up to three floats of one type. It never sees those that it does not take."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        kind = ir.FunctionType(values[1].type, [values[1].type] * 3)
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return a(types.int64, a, a, a), emit
