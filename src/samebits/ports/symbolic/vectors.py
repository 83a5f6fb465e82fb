"""Short one-dimensional NumPy arrays, such as a velocity, as one number for each item.

Reductions such as `dot` and `sum` are left out, since NumPy does not promise their order. So is any
function that NumPy may compute differently for an array than for a scalar, such as `sin`.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from samebits.bits import Array
from samebits.ports.symbolic import library
from samebits.ports.symbolic.context import ModelContext
from samebits.ports.symbolic.values import (
    SORTS,
    Number,
    Vector,
    describe,
    is_plain,
    kind_range,
    number,
    static,
    value_of,
)
from samebits.symbolic import build
from samebits.symbolic.terms import Unmodelled

LONGEST = 16
"""A 4 by 4 matrix in a row. Each item is a term of its own, so long arrays would be slow."""
MAKERS = (np.array, np.asarray, np.zeros, np.ones, np.full)
METHODS = ("copy", "astype", "tolist", "all", "any")


def is_vector(value: object) -> bool:
    return isinstance(value, Vector) or (type(value) is np.ndarray and value.ndim == 1)


def is_sequence(value: object) -> bool:
    return is_vector(value) or isinstance(value, list | tuple)


def of_items(run: ModelContext, items: Sequence[object]) -> Vector:
    (kind,) = {number(item).kind for item in items}
    return Vector(run.own(list(items)), range(len(items)), kind)


def _cast(run: ModelContext, item: object, kind: type) -> object:
    def cast(one: object) -> object:
        result = library.cast(run, number(one), kind)
        return value_of(result.term, kind)

    return run.spread(cast, item)


def converted(run: ModelContext, values: object, dtype: object = None) -> Vector:
    """`np.array(values, dtype)`."""
    values = run.settle(values)
    if not is_sequence(values):
        raise Unmodelled(f"an array made from {describe(values)} is not modelled")
    items = list(run.iterate(values))
    if not 0 < len(items) <= LONGEST:
        raise Unmodelled(f"only arrays of 1 to {LONGEST} numbers may depend on the inputs")
    if dtype is None:
        kinds = [_array_type(run, number(item)) for item in items]
        dtype = reduce(np.promote_types, kinds)
    return of_items(run, [_cast(run, item, library.number_type(dtype)) for item in items])


def _array_type(run: ModelContext, item: Number) -> np.dtype[np.generic]:
    if item.kind is int:
        run.exclude(build.outside(item.term, kind_range(np.int64)), "an array of so large an int")
    dtype: np.dtype[np.generic] = np.dtype(item.kind)
    return dtype


def made(
    run: ModelContext, function: Callable[..., Array], *args: object, **options: object
) -> object:
    """An array that the run makes may be changed, so a short one is a vector even if constant."""
    if options.keys() - {"dtype"} or len(args) + len(options) > (3 if function is np.full else 2):
        raise Unmodelled(f"this use of numpy.{function.__name__} is not modelled")
    if function is np.asarray and isinstance(args[0], Vector | np.ndarray):
        # It is the same array, and no copy, if the type stays.
        wanted = (*args, options.get("dtype"))[1]
        kind = args[0].kind if isinstance(args[0], Vector) else args[0].dtype
        if wanted is None or np.dtype(library.number_type(wanted)) == np.dtype(kind):
            return args[0]
    if not is_plain(plain := [static(arg) for arg in args]):
        if function not in (np.array, np.asarray):
            raise Unmodelled(f"numpy.{function.__name__} of a value that depends on the inputs")
        return converted(run, *args, **options)
    array = run.fold(function, *plain, **options)
    is_short = array.ndim == 1 and 0 < len(array) <= LONGEST and array.base is None
    return of_items(run, list(array)) if is_short else array


def binary(run: ModelContext, op: str, a: object, b: object) -> Vector:
    if op != "pow":
        return each(run, partial(run.binary, op), a, b)
    # NumPy squares an array by multiplying, where it would call `pow` for a scalar.
    if not isinstance(a, Vector) or SORTS[a.kind] not in ("f32", "f64") or (type(b), b) != (int, 2):
        raise Unmodelled("a power of an array is not modelled, except the square of floats")
    return each(run, partial(run.binary, "mul"), a, a)


def each(run: ModelContext, operation: Callable[..., object], *operands: object) -> Vector:
    """An operation item by item, with scalars repeated."""
    vectors = [converted(run, v) if isinstance(v, list | tuple) else v for v in operands]
    lengths = {run.length(vector) for vector in vectors if is_vector(vector)}
    if len(lengths) != 1:
        raise Unmodelled("arrays of different lengths are not modelled")
    for scalar in vectors:
        if not is_vector(scalar) and type(scalar) not in (Number, *SORTS):
            raise Unmodelled(f"an array combined with {describe(scalar)} is not modelled")
    columns = [run.iterate(v) if is_vector(v) else [v] * min(lengths) for v in vectors]
    return of_items(run, [operation(*row) for row in zip(*columns, strict=True)])


def item(run: ModelContext, vector: Vector, index: object) -> object:
    if isinstance(index, slice):
        return Vector(vector.store, vector.positions[index], vector.kind)
    return run.subscript(vector.store, _position(run, vector, index))


def _position(run: ModelContext, vector: Vector, index: object) -> object:
    if number(index).term.sort != "int":
        raise Unmodelled("an array is indexed by something other than an integer or a slice")
    is_whole = vector.positions == range(run.length(vector.store))
    return index if is_whole else run.subscript(vector.positions, index)


def store(run: ModelContext, vector: Vector, index: object, value: object) -> None:
    if not isinstance(index, slice):
        run.store_item(vector.store, _position(run, vector, index), _cast(run, value, vector.kind))
        return
    positions = vector.positions[index]
    items = list(run.iterate(value)) if is_sequence(value) else [value] * len(positions)
    has_floats = any(number(one).term.sort in ("f32", "f64") for one in items)
    if (
        not positions
        or len(items) != len(positions)
        or (has_floats and SORTS[vector.kind] == "int")
    ):
        raise Unmodelled("this store to a slice of an array is not modelled")
    cast = [_cast(run, one, vector.kind) for one in items]
    for position, one in zip(positions, cast, strict=True):
        run.store_item(vector.store, position, one)


def call_method(run: ModelContext, vector: Vector, name: str, *args: object) -> object:
    match name, args:
        case "copy", ():
            return converted(run, vector)
        case "astype", (dtype,):
            return converted(run, vector, library.number_type(dtype))
        case "tolist", ():
            python_type = type(vector.kind(0).item())
            return run.own([_cast(run, one, python_type) for one in run.iterate(vector)])
        case "all" | "any", ():
            return _cast(run, run.call(all if name == "all" else any, vector), np.bool_)
    raise Unmodelled(f"this use of the method {name} of an array is not modelled")
