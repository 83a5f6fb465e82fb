"""Raw views of a tape's memory. Unlike array slices, they cost nothing to make or to pass.

Nothing is checked here: the assembler gives every instruction all the room that it touches.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.cgutils import get_or_insert_function
from numba.core.typing import Signature
from numba.extending import intrinsic

from samebits.support.kernels import kernel

# These exist only inside compiled code, where Numba checks their types.
Pointer: TypeAlias = Any
Intrinsic: TypeAlias = Any

# For kernels that only other kernels call: without Python wrappers they compile much sooner.
_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
inner_kernel = kernel(**_INNER)
inlined_kernel = kernel(forceinline=True, **_INNER)


def _view(element: types.Type) -> Intrinsic:
    result = types.CPointer(element)

    def generate(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        pointer, offset = values
        return builder.bitcast(builder.gep(pointer, [offset]), context.get_value_type(result))

    return intrinsic(lambda _, pointer, offset: (result(pointer, types.int64), generate))


def _start_of(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
) -> ir.Value:
    return context.make_array(signature.args[0])(context, builder, values[0]).data


start_of = intrinsic(lambda _, array: (types.CPointer(array.dtype)(array), _start_of))

# Each takes a pointer and an offset, counted in that pointer's elements.
floats_at = _view(types.float32)
ints_at = _view(types.int32)
words_at = _view(types.uint32)
bytes_at = _view(types.uint8)
pairs_at = _view(types.uint64)


def _from_address(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
) -> ir.Value:
    return builder.inttoptr(values[0], context.get_value_type(signature.return_type))


floats_at_address = intrinsic(
    lambda _, address: (types.CPointer(types.float32)(types.int64), _from_address)
)


def _prefetch(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
) -> ir.Value:
    flag = ir.IntType(32)
    for_writing, into_level_2, as_data = flag(1), flag(2), flag(1)
    kind = ir.FunctionType(ir.VoidType(), [values[0].type, flag, flag, flag])
    function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [values[0], for_writing, into_level_2, as_data])
    return context.get_dummy_value()


# Only a hint, so any address will do.
prefetch = intrinsic(lambda _, pointer: (types.none(pointer), _prefetch))
