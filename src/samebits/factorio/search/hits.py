"""Seeds that passed, and the best few of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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

    def to_json(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "score": json_number(self.score),
            "values": {name: json_number(value) for name, value in self.values.items()},
            "unconfirmed": {
                name: [rule.name for rule in rules] for name, rules in self.unconfirmed.items()
            },
            "exchange": self.exchange,
            "format": FORMAT,
            "version": 1,
        }


# A table of hits has a row for each: its seed, its score, and then its conditions' values.
Table = NDArray[np.float64]
SEED, SCORE, VALUES = range(3)


def best_of(count: int, *tables: Table) -> Table:
    """Highest score first and NaN last. The lower seed wins a tie."""
    rows = np.concatenate(tables)
    return rows[np.lexsort((rows[:, SEED], -rows[:, SCORE]))[:count]]
