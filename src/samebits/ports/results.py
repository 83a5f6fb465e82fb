"""Taking the outputs from what a port returned: a number, a sequence, a dict or a dataclass."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from samebits.bits import Array
from samebits.bits.words import EXACT_IN_F64
from samebits.captures.names import find_name
from samebits.support.errors import repeated

NUMBER_TYPES = (float, int, np.floating, np.integer, np.bool_)
_NESTING_LIMIT = 16


def outputs_of(
    result: object, names: Sequence[str], spare: set[str] | None = None
) -> Sequence[Any]:
    """The values for `names`: by name if the result has names, or else in order.

    The names of any other values are added to `spare`. Raises ValueError, worded to follow
    "the port".
    """
    if isinstance(result, NUMBER_TYPES) and len(names) == 1:
        return (result,)
    named = named_outputs(result)
    keys = _matching_keys(tuple(named), tuple(names))
    has_names = isinstance(result, Mapping) or dataclasses.is_dataclass(result)
    if None not in keys:
        if spare is not None and len(named) > len(keys):
            spare.update(named.keys() - keys)
        return [named[key] for key in keys if key is not None]
    if len(named) == len(names) and (not has_names or len(names) == 1):
        return list(named.values())
    if has_names:
        raise ValueError(f"returned {', '.join(named)}, but no {names[keys.index(None)]!r}")
    count = "1 value" if len(named) == 1 else f"{len(named)} values"
    raise ValueError(f"returned {count}, but the outputs are {', '.join(names)}")


def number_array(values: Sequence[object]) -> Array:
    """An array that loses nothing of these numbers: of Python objects, if no dtype holds them."""
    kinds = set(map(type, values))
    if kinds == {np.float32}:
        return np.array(values, np.float32)
    floats = {kind for kind in kinds if issubclass(kind, float | np.floating)}
    with suppress(OverflowError):
        # A NumPy integer would wrap silently, where a Python one raises.
        plain = [_plain(value) for value in values] if np.uint64 in kinds else values
        array = np.array(plain, np.float64 if floats else np.int64)
        is_mixed = floats and floats != kinds
        if not is_mixed or not any(_is_wide_integer(value) for value in values):
            return array
    return np.array([_plain(value) for value in values], object)


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value


def _is_wide_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and abs(int(value)) > EXACT_IN_F64


def named_outputs(result: object) -> dict[str, Any]:
    """Every value in a result. Unnamed ones are `result`, or `result_0`, `result_1` and so on."""
    leaves = list(_leaves(result, "", 0))
    named = dict(leaves)
    if len(named) < len(leaves):
        raise ValueError(f"returned two values named {repeated(name for name, _ in leaves)!r}")
    return named


@lru_cache(maxsize=64)
def _matching_keys(keys: tuple[str, ...], names: tuple[str, ...]) -> list[str | None]:
    """A key `x` is also `result_x`, as a typed language names the member of what it returns."""
    return [
        find_name(name, keys) or find_name(name.removeprefix("result_"), keys) for name in names
    ]


def _leaves(value: object, name: str, depth: int) -> Iterator[tuple[str, object]]:
    members: Iterable[tuple[object, object]] | None
    if isinstance(value, NUMBER_TYPES) or depth > _NESTING_LIMIT:
        members = None
    elif isinstance(value, Mapping):
        members = value.items()
    elif dataclasses.is_dataclass(value):
        members = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        members = zip(value._fields, value, strict=True)
    elif isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim):
        members, name = enumerate(value), name or "result"
    else:
        members, value = None, value[()] if isinstance(value, np.ndarray) else value
    if members is None:
        yield name or "result", value
        return
    for key, member in members:
        yield from _leaves(member, f"{name}_{key}" if name else str(key), depth + 1)
