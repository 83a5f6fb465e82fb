"""Short one-dimensional NumPy arrays, such as a velocity, as one number for each item.

Reductions such as `dot` and `sum` are left out: NumPy does not promise their order.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from samebits.ports.symbolic import library
from samebits.ports.symbolic.values import SORTS, Vector, is_plain, number, static, value_of
from samebits.symbolic.terms import Unmodelled

if TYPE_CHECKING:
    from samebits.ports.symbolic.operations import Operations
    from samebits.ports.symbolic.statements import Statements

LONGEST = 16
MAKERS = (np.array, np.asarray, np.zeros, np.ones, np.full)


def is_vector(value: Any) -> bool:
    return isinstance(value, Vector) or (type(value) is np.ndarray and value.ndim == 1)


def of_items(run: "Operations", items: Sequence[Any]) -> Vector:
    (kind,) = {number(item).kind for item in items}
    return Vector(run.own(list(items)), range(len(items)), kind)


def _cast(run: "Operations", item: Any, kind: type) -> Any:
    def cast(one: Any) -> Any:
        result = library.cast(run, number(one), kind)
        return value_of(result.term, kind)

    return run.spread(cast, item)


def converted(run: "Operations", values: Any, dtype: Any = None) -> Vector:
    """`np.array(values, dtype)`."""
    items = list(run.iterate(values))
    kinds = (
        [np.dtype(dtype)] if dtype is not None else [np.dtype(number(item).kind) for item in items]
    )
    kind = reduce(np.promote_types, kinds).type
    if kind not in SORTS or not 0 < len(items) <= LONGEST:
        raise Unmodelled(f"only arrays of 1 to {LONGEST} ordinary numbers may depend on the inputs")
    return of_items(run, [_cast(run, item, kind) for item in items])


def made(run: "Operations", function: Any, *args: Any, **options: Any) -> Any:
    """An array that the run makes may be changed, so a short one is a vector even if constant."""
    if function is np.asarray and is_vector(args[0]):
        wanted = (*args, options.get("dtype"))[1] or _kind(args[0])
        if np.dtype(wanted).type is _kind(args[0]):
            return args[0]
    if not is_plain(plain := [static(arg) for arg in args]):
        if function not in (np.array, np.asarray):
            raise Unmodelled(f"numpy.{function.__name__} of a value that depends on the inputs")
        return converted(run, *args, **options)
    array = run.natively(function, *plain, **options)
    is_short = array.ndim == 1 and 0 < len(array) <= LONGEST and array.dtype.type in SORTS
    return of_items(run, list(array)) if is_short else array


def _kind(vector: Any) -> Any:
    return vector.kind if isinstance(vector, Vector) else vector.dtype.type


def each(run: "Operations", operation: Callable[..., Any], *operands: Any) -> Vector:
    """An operation item by item, with scalars repeated."""
    vectors = [converted(run, v) if isinstance(v, list | tuple) else v for v in operands]
    (length,) = {run.length(vector) for vector in vectors if is_vector(vector)}
    columns = [run.iterate(v) if is_vector(v) else [v] * length for v in vectors]
    return of_items(run, [operation(*row) for row in zip(*columns, strict=True)])


def item(run: "Operations", vector: Vector, index: Any) -> Any:
    if isinstance(index, slice):
        return Vector(vector.store, vector.positions[index], vector.kind)
    return run.subscript(vector.store, _position(run, vector, index))


def _position(run: "Operations", vector: Vector, index: Any) -> Any:
    if number(index).term.sort != "int":
        raise Unmodelled("an array is indexed by something other than an integer or a slice")
    is_whole = vector.positions == range(run.length(vector.store))
    return index if is_whole else run.subscript(vector.positions, index)


def store(run: "Statements", vector: Vector, index: Any, value: Any) -> None:
    if not isinstance(index, slice):
        run.store_item(vector.store, _position(run, vector, index), _cast(run, value, vector.kind))
        return
    positions = vector.positions[index]
    is_sequence = is_vector(value) or isinstance(value, list | tuple)
    items = list(run.iterate(value)) if is_sequence else [value] * len(positions)
    cast = run.keep(tuple(_cast(run, one, vector.kind) for one in items))
    for position, one in zip(positions, cast, strict=True):
        run.store_item(vector.store, position, one)


def call_method(run: "Operations", vector: Vector, name: str, *args: Any) -> Any:
    if name in ("copy", "astype"):
        return converted(run, vector, *args)
    if name == "tolist":
        return run.own(
            [_cast(run, one, type(vector.kind(0).item())) for one in run.iterate(vector)]
        )
    if name in ("all", "any"):
        return _cast(run, run.call(all if name == "all" else any, vector), np.bool_)
    raise Unmodelled(f"the method {name} of an array is not modelled")
