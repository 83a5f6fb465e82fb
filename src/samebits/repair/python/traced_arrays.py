"""A small NumPy array of floats whose elements are traced one by one.

A formula over arrays is evaluated once for each element, so the search never learns of them.
"""

import operator
from collections.abc import Iterator, Sequence
from typing import TypeGuard

import numpy as np

from samebits.bits import Array, f32
from samebits.repair.python.traced import Callee, Traced, Value, plain
from samebits.repair.tape.codes import Primitive

_LARGEST_ARRAY = 64
"""Vectors and matrices. A larger one is a table, which is data."""


def is_small_array(value: object) -> TypeGuard[Array]:
    if type(value) is not np.ndarray or value.dtype not in (np.float32, np.float64):
        return False
    return value.ndim > 0 and value.size <= _LARGEST_ARRAY


def _operator(function: Callee) -> Callee:
    return lambda *operands: each_element(function, operands)


def _operators(function: Callee) -> tuple[Callee, Callee, Callee]:
    """Plain, reflected and in place."""
    return (
        _operator(function),
        lambda self, other: each_element(function, (other, self)),
        lambda self, other: self.updated(each_element(function, (self, other))),
    )


class TracedArray:
    __slots__ = ("items", "kind")
    __array_ufunc__ = None

    def __init__(self, items: Array, kind: type) -> None:
        """`items` is an array of objects, and `kind` the type that they stand for."""
        self.items, self.kind = items, kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    def __array__(self, dtype: Value = None, copy: object = None) -> Array:
        """Leaves a guard on each element."""
        real: Array = np.array([plain(each) for each in self.items.flat], self.kind)
        return real.reshape(self.items.shape).astype(dtype or self.kind)

    def __getattr__(self, name: str) -> Value:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(
            self.items if name in ("shape", "ndim", "size", "tolist") else self.__array__(), name
        )

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype(self.kind)

    @property
    def T(self) -> "TracedArray":
        return TracedArray(self.items.T, self.kind)

    def copy(self, *_memo: object) -> "TracedArray":
        return TracedArray(self.items.copy(), self.kind)

    __copy__ = __deepcopy__ = copy

    def reshape(self, *shape: Value) -> "TracedArray":
        return TracedArray(self.items.reshape(*shape), self.kind)

    def astype(self, dtype: Value) -> Value:
        if np.dtype(dtype) not in (np.float32, np.float64):
            return self.__array__(dtype)
        return traced_array(list(self.items.flat), self.items.shape, np.dtype(dtype).type)

    def updated(self, values: Value) -> "TracedArray":
        self[...] = values
        return self

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Value]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Value) -> Value:
        found = self.items[_plain_index(index)]
        return TracedArray(found, self.kind) if type(found) is np.ndarray else found

    def __setitem__(self, index: Value, values: Value) -> None:
        items = _boxed(values)
        stored = traced_array(list(items.flat), items.shape, self.kind).items
        self.items[_plain_index(index)] = stored if stored.ndim else stored[()]

    def __matmul__(self, other: Value) -> Value:
        return self.__array__() @ np.asarray(other)

    def __rmatmul__(self, other: Value) -> Value:
        return other @ self.__array__()

    __add__, __radd__, __iadd__ = _operators(operator.add)
    __sub__, __rsub__, __isub__ = _operators(operator.sub)
    __mul__, __rmul__, __imul__ = _operators(operator.mul)
    __truediv__, __rtruediv__, __itruediv__ = _operators(operator.truediv)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(operator.floordiv)
    __mod__, __rmod__, __imod__ = _operators(operator.mod)
    __pow__, __rpow__, __ipow__ = _operators(operator.pow)
    __lt__, __le__, __eq__ = _operator(operator.lt), _operator(operator.le), _operator(operator.eq)
    __gt__, __ge__, __ne__ = _operator(operator.gt), _operator(operator.ge), _operator(operator.ne)
    __neg__, __abs__ = _operator(operator.neg), _operator(abs)


def traced_array(values: Sequence[Value], shape: tuple[int, ...], kind: type) -> TracedArray:
    """The values are converted to `kind`, as a store into such an array does."""
    return TracedArray(_objects([_converted(each, kind) for each in values], shape), kind)


def _converted(value: Value, kind: type) -> Value:
    if type(value) is not Traced:
        return kind(value)
    if kind is not np.float32 or not value.recorder.is_open:
        return value
    made = Traced(value.recorder, kind)
    value.recorder.record_primitive(made, Primitive.TO_SINGLE, (value,), f32(value.value))
    return made


def _objects(values: Sequence[Value], shape: tuple[int, ...]) -> Array:
    return np.fromiter(values, object, len(values)).reshape(shape)


def _boxed(value: Value) -> Array:
    """An array of objects, from an array, a nested list or one number."""
    if type(value) is TracedArray:
        return value.items
    if isinstance(value, np.ndarray):
        return _objects(list(value.flat), value.shape)
    if isinstance(value, list | tuple):
        return np.stack([_boxed(each) for each in value]) if value else _objects([], (0,))
    return _objects([value], ())


def elements_of(value: Value) -> list[Value]:
    return list(_boxed(value).flat)


def _plain_index(index: Value) -> Value:
    return tuple(map(plain, index)) if isinstance(index, tuple) else plain(index)


def each_element(function: Callee, operands: Sequence[Value]) -> Value:
    """Apply a function of numbers, with NumPy's broadcasting."""
    pairs = np.broadcast(*map(_boxed, operands))
    results = [function(*each) for each in pairs]
    kinds = {each.__class__ for each in results}
    if not kinds <= {float, np.float32, np.float64}:
        return np.array([plain(each) for each in results]).reshape(pairs.shape)
    return TracedArray(
        _objects(results, pairs.shape), np.float32 if kinds == {np.float32} else np.float64
    )
