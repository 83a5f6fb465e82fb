"""Seeds that passed, and the best few of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.rules import Rule

FORMAT = "samebits-hit"


def json_number(value: float) -> float | None:
    """JSON has no infinity, which is the distance to what is not there. Adding 0 drops a -0."""
    return value + 0.0 if math.isfinite(value) else None


@dataclass(frozen=True)
class Hit:
    """`seed` is a map seed. `unconfirmed` holds the conditions that rest on unconfirmed rules."""

    seed: int
    score: float
    values: Mapping[str, float]
    exchange: str
    unconfirmed: Mapping[str, Sequence[Rule]]
    directions: Mapping[str, float] = field(default_factory=dict)
    """For each condition that has them, the degrees by which its centre was turned clockwise."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """The values that a sweep chose."""
    twin: int | None = None
    """A seed that passed too, and shares this one's place among the best."""

    def to_json(self) -> dict[str, object]:
        record: dict[str, object] = {
            "seed": self.seed,
            "score": json_number(self.score),
            "values": {name: json_number(value) for name, value in self.values.items()},
        }
        if self.directions:
            record["directions"] = dict(self.directions)
        if self.settings:
            record["settings"] = dict(self.settings)
        if self.twin is not None:
            record["twin"] = self.twin
        return record | {
            "unconfirmed": {
                name: [rule.name for rule in rules] for name, rules in self.unconfirmed.items()
            },
            "exchange": self.exchange,
            "format": FORMAT,
            "version": 1,
        }


# A table of hits has a row for each: its seed, its score, and then the columns of its plan.
Table = NDArray[np.float64]
SEED, SCORE, VALUES = range(3)


def ranked(rows: Table) -> Table:
    """Highest score first and NaN last. The lower seed wins a tie."""
    return rows[np.lexsort((rows[:, SEED], -rows[:, SCORE]))]
