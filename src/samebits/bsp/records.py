"""The tables that the collision kernels read, and how a kernel reaches them.

Kernels take addresses and not arrays, so that compiled game code can call them as C functions.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic
from numpy.typing import DTypeLike

Record = Any
"""One record of a table, by reference. Numba knows its fields from the table's dtype."""
Intrinsic = tuple[Signature, Callable[..., Value]]
"""What defines an intrinsic for Numba: its signature, and a function that writes its LLVM code."""

GAP = 0.125
"""A trace stops this far from a surface. It is binary64, and widens what it is added to."""
SLANTED = 3
"""The type of a plane whose normal is not +x, +y or +z, which are 0, 1 and 2."""
SLABS = 256
"""Cuts of each axis in the survey's index. On a usual map, a slab is narrower than a player."""
SET_WORDS = 32
"""A set of solids is a multiple of this many 64-bit words."""
LANES = 8
"""The floats in a 256-bit register. A box has six sides, so it takes one step."""
BUNDLE_BYTES = 4 * 4 * LANES
"""A bundle is LANES sides of one brush, as four rows: x, y, z and distance."""

_F32, _I32, _U32, _ADDRESS = np.float32, np.int32, np.uint32, np.int64


def _record(**fields: DTypeLike) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def offset_of(record: np.dtype[np.void], name: str) -> int:
    assert record.fields is not None
    return record.fields[name][1]


VECTOR = _record(x=_F32, y=_F32, z=_F32)
PLANE = _record(normal=VECTOR, distance=_F32)
BOX = _record(low=VECTOR, high=VECTOR)
WORD = _record(value=_U32)
REAL = _record(value=_F32)
BITS = _record(value=np.uint64)

# A negative child is leaf ~child. `first_leaf` and `last_leaf` bound the leaves under a node.
NODE = _record(plane=PLANE, type=_U32, front=_I32, back=_I32, first_leaf=_I32, last_leaf=_I32)
# A range of `members`, which holds the numbers of a leaf's solids: brushes, then patches.
LEAF = _record(first=_U32, end=_U32)
# A brush is a range of sides, and a patch a range of facets. `near` is `box` grown by GAP.
SOLID = _record(
    box=BOX,
    near=BOX,
    contents=_I32,
    flags=_I32,
    first=_U32,
    end=_U32,
    first_bundle=_U32,
    first_leaf=_I32,
    last_leaf=_I32,
)
# `type` has the sign bits of the normal in its second byte.
SIDE = _record(plane=PLANE, type=_U32, flags=_I32)
# A range of faces. Nothing beyond `box` can touch the facet.
FACET = _record(box=BOX, first=_U32, end=_U32)
# `facing` is -1 where the plane must be turned round to face out of its facet.
FACE = _record(plane=PLANE, facing=_F32)

TABLES = ("nodes", "leaves", "members", "solids", "sides", "bundles", "facets", "faces", "slabs")
WORLD = _record(
    **dict.fromkeys(TABLES, _ADDRESS),
    root=_I32,
    brush_count=_U32,
    slab_bytes=_U32,
    slab_origin=VECTOR,
    slab_scale=VECTOR,
)

# A part of a sweep that waits for its turn in a node, with the fractions at its two ends.
PIECE = _record(node=_I32, begins=_F32, ends=_F32, start=VECTOR, end=VECTOR)

TRACE = _record(
    all_solid=_I32,
    start_solid=_I32,
    fraction=_F32,
    end=VECTOR,
    plane=PLANE,
    plane_type=_U32,
    surface_flags=_I32,
    contents=_I32,
    entity=_I32,
)
QUERY = _record(start=VECTOR, end=VECTOR, mins=VECTOR, maxs=VECTOR, mask=_I32)


@intrinsic  # type: ignore[untyped-decorator]
def item(_: Context, address: types.Type, record: types.Type, index: types.Type) -> Intrinsic:
    """`item(address, RECORD, index)` is that record of the table at `address`, by reference."""

    def generate(
        context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]
    ) -> Value:
        position = context.cast(builder, values[2], signature.args[2], types.int64)
        table = builder.inttoptr(values[0], context.get_value_type(signature.return_type))
        return builder.gep(table, [position])

    return record.dtype(address, record, index), generate


def stack_table(record: np.dtype[np.void], count: int) -> Callable[[], int]:
    """Make a kernel function that gives the address of `count` records on its caller's stack."""

    @intrinsic  # type: ignore[untyped-decorator]
    def reserve(_: Context) -> Intrinsic:
        def generate(
            context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]
        ) -> Value:
            with builder.goto_entry_block():
                table = builder.alloca(context.get_data_type(from_dtype(record)), count)
            table.align = 8
            return builder.ptrtoint(table, cgutils.intp_t)

        return types.int64(), generate

    return cast(Callable[[], int], reserve)


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Context, bits: types.Type) -> Intrinsic:
    def generate(
        context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]
    ) -> Value:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(bits), generate


@intrinsic  # type: ignore[untyped-decorator]
def call_at(_: Context, address: types.Type, arguments: types.Type) -> Intrinsic:
    """Call a C function of 64-bit integers. Calling a kernel by name would compile it in again."""

    def generate(
        context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]
    ) -> Value:
        words = cgutils.unpack_tuple(builder, values[1])
        kind = ir.FunctionType(ir.IntType(64), [word.type for word in words])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), words)

    return types.int64(address, arguments), generate


@intrinsic  # type: ignore[untyped-decorator]
def keep_branch(_: Context) -> Intrinsic:
    """Stop the `if` around this from becoming a conditional move.

    A player's next walk down the tree is nearly always like the last. The processor predicts a
    branch and runs ahead, but must wait for a move at every level.
    """

    def generate(
        context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]
    ) -> Value:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        return context.get_dummy_value()

    return types.none(), generate
