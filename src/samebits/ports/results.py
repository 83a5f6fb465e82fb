"""Taking the outputs from what a port returned: a number, a sequence, a dict or a dataclass."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from samebits.captures.names import find_name

NUMBER_TYPES = (float, int, np.floating, np.integer, np.bool_)
_NESTING_LIMIT = 16


def outputs_of(result: Any, names: Sequence[str]) -> Sequence[Any]:
    """The values for `names`: by name if the result has names, or else in order.

    Raises ValueError, worded to follow "the port".
    """
    if isinstance(result, NUMBER_TYPES) and len(names) == 1:
        return (result,)
    named = named_outputs(result)
    keys = _matching_keys(tuple(named), tuple(names))
    has_names = isinstance(result, Mapping) or dataclasses.is_dataclass(result)
    if None not in keys:
        return [named[key] for key in keys if key is not None]
    if len(named) == len(names) and (not has_names or len(names) == 1):
        return list(named.values())
    if has_names:
        raise ValueError(f"returned {', '.join(named)}, but no {names[keys.index(None)]!r}")
    count = "1 value" if len(named) == 1 else f"{len(named)} values"
    raise ValueError(f"returned {count}, but the outputs are {', '.join(names)}")


def named_outputs(result: Any) -> dict[str, Any]:
    """Every value in a result. Unnamed ones are `result`, or `result_0`, `result_1` and so on."""
    return dict(_leaves(result, "", 0))


@lru_cache(maxsize=64)
def _matching_keys(keys: tuple[str, ...], names: tuple[str, ...]) -> list[str | None]:
    return [find_name(name, keys) for name in names]


def _leaves(value: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    members: Any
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
