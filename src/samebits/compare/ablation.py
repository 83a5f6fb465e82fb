"""Trying a port's named switches alone and together, since faults can hide each other."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Unpack

from samebits.compare.checker import check
from samebits.compare.samples import ColumnOptions, Original, samples_for
from samebits.compare.verdict import finite_or_none
from samebits.ports.loading import PortLike, load_port
from samebits.ports.port import Port
from samebits.ports.python import PythonPort
from samebits.support.errors import BadInput
from samebits.support.terminal import progress

_ALL_COMBINATIONS_UP_TO = 64
"""Six on-off switches: about as long a table as anyone reads."""


@dataclass(frozen=True)
class Trial:
    changes: Mapping[str, object]
    """The switches that differ from their first value."""
    exact: int
    total: int
    worst_ulp: int
    worst_abs: float

    def to_json(self) -> dict[str, object]:
        return vars(self) | {"worst_abs": finite_or_none(self.worst_abs)}


def ablate(
    port: PortLike,
    against: Original,
    switches: Mapping[str, Sequence[object]] | None = None,
    *,
    ignore_zero_sign: bool = False,
    ignore_nan_payload: bool = False,
    **sampling: Unpack[ColumnOptions],
) -> list[Trial]:
    """Check the port under combinations of its switches, the unchanged one first.

    Each switch lists its values, starting with the present one. The default is every parameter
    whose default is True or False. `sampling` takes `check`'s options for columns and rows.
    """
    port = load_port(port)
    switches = _complete(port, switches)
    samples = samples_for(port, against, constants=switches, **sampling)
    baseline = {name: values[0] for name, values in switches.items()}
    trials = []
    combinations = _combinations(switches)
    with progress("Trying switches", len(combinations)) as advance:
        for changes in combinations:
            verdict = check(
                port,
                samples,
                constants=baseline | changes,
                ignore_zero_sign=ignore_zero_sign,
                ignore_nan_payload=ignore_nan_payload,
            )
            trials.append(
                Trial(changes, verdict.exact, verdict.total, verdict.worst_ulp, verdict.worst_abs)
            )
            advance(1)
    return trials


def _complete(port: Port, given: Mapping[str, Sequence[object]] | None) -> dict[str, list[object]]:
    """A switch with no values is off and on. One with a single value starts from its default."""
    defaults: dict[str, object] = {}
    if isinstance(port, PythonPort):
        declared = port.signature.parameters.values()
        defaults = {each.name: each.default for each in declared if each.default is not each.empty}
    given = given or {name: () for name, default in defaults.items() if isinstance(default, bool)}
    if not given:
        raise BadInput(
            f"{port.name} has no switches",
            hint="Give it parameters that default to True or False, or use --switch NAME=A,B.",
        )
    switches = {}
    for name, values in given.items():
        if not values:
            values = [bool(defaults.get(name)), not defaults.get(name)]
        elif len(values) == 1 and name in defaults:
            values = [defaults[name], *values]
        switches[name] = list(values)
    return switches


def _combinations(switches: Mapping[str, Sequence[object]]) -> list[dict[str, object]]:
    """All of them if they are few. Otherwise: none, each alone, all but one, and all."""
    if math.prod(map(len, switches.values())) <= _ALL_COMBINATIONS_UP_TO:
        choices = [[None, *range(1, len(values))] for values in switches.values()]
        combinations = [
            {name: switches[name][at] for name, at in zip(switches, picks, strict=True) if at}
            for picks in product(*choices)
        ]
        order = list(switches)
        return sorted(combinations, key=lambda each: (len(each), [*map(order.index, each)]))
    together = {name: values[-1] for name, values in switches.items() if len(values) > 1}
    alone = [{name: value} for name, values in switches.items() for value in values[1:]]
    but_one = [{name: together[name] for name in together if name != left} for left in together]
    return [{}, *alone, *(but_one if len(together) > 2 else ()), *[together][: len(together) - 1]]
