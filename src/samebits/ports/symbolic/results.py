"""Taking the outputs from a symbolic result, by the rules that hold for a real one."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from samebits.ports.results import outputs_of
from samebits.ports.symbolic.operations import Operations
from samebits.ports.symbolic.values import Choice, Opaque, Record, Vector, lift
from samebits.symbolic.terms import Unmodelled


def output_values(
    run: Operations, result: Any, names: Sequence[str], spare: set[str] | None = None
) -> list[Any]:
    leaves: list[Any] = []
    try:
        return [leaves[at] for at in outputs_of(_numbered(run, result, leaves), names, spare)]
    except ValueError as error:
        raise Unmodelled(f"the port {error}") from None


def _numbered(run: Operations, value: Any, leaves: list[Any]) -> Any:
    """The same shape, with each number replaced by its position in `leaves`."""
    if not _is_numeric(value):
        value = run.settle(value)
    kind = value.kind if isinstance(value, Record) else type(value)
    if dataclasses.is_dataclass(kind) and not issubclass(kind, Opaque):
        value = {field.name: run.attribute(value, field.name) for field in dataclasses.fields(kind)}
    if isinstance(value, Vector | np.ndarray):
        value = list(run.iterate(value))
    if isinstance(value, dict):
        return {key: _numbered(run, item, leaves) for key, item in value.items()}
    if isinstance(value, tuple | list):
        items = [_numbered(run, item, leaves) for item in value]
        return tuple.__new__(type(value), items) if isinstance(value, tuple) else items
    leaves.append(value)
    return len(leaves) - 1


def _is_numeric(value: Any) -> bool:
    if isinstance(value, Choice):
        return _is_numeric(value.then) and _is_numeric(value.otherwise)
    return lift(value) is not None
