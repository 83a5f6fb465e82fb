"""The probe protocol: an original seen as a function of named, typed inputs and outputs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samebits.bits import DTYPES, Array, WordType, integer_limits, is_integer_type
from samebits.captures.table import INPUT_PREFIX, OUTPUT_PREFIX, Capture, Columns

_DEFAULT_REACH = 1000
"""Usual speeds and distances in a game are within this."""
_EDGE_SHARE = 0.05
"""Enough for each edge to appear in a few hundred rows."""


@dataclass(frozen=True)
class Field:
    """A named word. `low` and `high`, both included, bound the inputs generated for it."""

    name: str
    type: WordType = "f32"
    low: float | None = None
    high: float | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        reach = max(_DEFAULT_REACH, 2 * abs(self.low or 0), 2 * abs(self.high or 0))
        low, high = -reach, reach
        if is_integer_type(self.type):
            least, greatest = integer_limits(self.type)
            low, high = max(low, least), min(high, greatest)
        return low if self.low is None else self.low, high if self.high is None else self.high


class Probe(ABC):
    """A live original. Capturing, checking, explaining and proving all take one."""

    name: str
    inputs: tuple[Field, ...]
    outputs: tuple[Field, ...]

    @abstractmethod
    def run(self, inputs: Columns) -> Columns:
        """The original's outputs for each row, each array in its field's type."""

    def provenance(self) -> dict[str, object]:
        """What identifies the original, as JSON data without a clock or a path."""
        return {"probe": self.name}

    def generate(self, count: int, *, seed: int = 0) -> Columns:
        """`count` seeded input rows. A probe that can see its branches should aim at them."""
        return random_inputs(self.inputs, count, seed=seed)


def random_inputs(fields: Sequence[Field], count: int, *, seed: int = 0) -> Columns:
    """Uniform values within each field's bounds, with a share at the bounds, 0, 1 and -1."""
    generator = np.random.default_rng(seed)
    return {field.name: _random_column(field, count, generator) for field in fields}


def _random_column(field: Field, count: int, generator: np.random.Generator) -> Array:
    low, high = field.bounds
    values: Array
    if is_integer_type(field.type):
        low, high = int(low), int(high)
        drawn = np.uint64 if field.type == "u64" else np.int64
        values = generator.integers(low, high, count, drawn, endpoint=True)
    else:
        values = generator.uniform(low, high, count)
    edges = np.array([edge for edge in (low, high, 0, 1, -1) if low <= edge <= high], values.dtype)
    at_edge = generator.random(count) < _EDGE_SHARE
    return np.where(at_edge, generator.choice(edges, count), values).astype(DTYPES[field.type])


def record(probe: Probe, inputs: Columns) -> Capture:
    """Run the probe, and keep the rows as a capture whose columns state their roles."""
    outputs = probe.run(inputs)
    columns = {INPUT_PREFIX + field.name: inputs[field.name] for field in probe.inputs}
    columns |= {OUTPUT_PREFIX + field.name: outputs[field.name] for field in probe.outputs}
    return Capture(columns, probe.provenance())
