"""The result of a check, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from samebits.bits import Array, WordType
from samebits.captures.table import Columns, Samples

Status = Literal["same", "different", "undecided"]


@dataclass(frozen=True)
class OutputScore:
    name: str
    type: WordType
    exact: int
    worst_ulp: int
    worst_abs: float


@dataclass(frozen=True)
class Difference:
    output: str
    got: str
    got_word: str
    expected: str
    expected_word: str
    ulps: int


@dataclass(frozen=True)
class FailingRow:
    row: int
    """Counted from 1."""
    inputs: Mapping[str, str]
    call: str
    differences: tuple[Difference, ...]


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows behind a verdict, for plots and guards."""

    samples: Samples
    got: Columns
    ulps: Array
    """Each row's worst distance over all outputs."""
    errors: Array
    """Each row's worst absolute error."""


@dataclass(frozen=True)
class Verdict:
    """True only if every row matched. That is evidence about these rows, and not a proof."""

    port: str
    status: Status
    """`undecided` means that the capture's decimals are too short to judge the port."""
    exact: int
    total: int
    worst_ulp: int
    worst_abs: float
    histogram: Mapping[str, int]
    outputs: tuple[OutputScore, ...]
    narrowed: int
    """How many of the exact rows matched only after narrowing to the column's type."""
    simplest_failure: FailingRow | None
    carried: tuple[str, ...]
    first_divergence: FailingRow | None
    notes: tuple[str, ...]
    provenance: Mapping[str, Any]
    evidence: Evidence = field(repr=False, compare=False)

    @property
    def same(self) -> bool:
        return self.status == "same"

    def __bool__(self) -> bool:
        return self.same

    def __str__(self) -> str:
        from samebits.compare.wording import describe

        return describe(self)

    def to_json(self) -> dict[str, Any]:
        """An absolute error that is not finite is null."""
        return {
            "format": "samebits-verdict",
            "version": 1,
            "port": self.port,
            "status": self.status,
            "exact": self.exact,
            "total": self.total,
            "worst_ulp": self.worst_ulp,
            "worst_abs": finite_or_none(self.worst_abs),
            "histogram": dict(self.histogram),
            "outputs": [
                asdict(score) | {"worst_abs": finite_or_none(score.worst_abs)}
                for score in self.outputs
            ],
            "narrowed": self.narrowed,
            "simplest_failure": self.simplest_failure and asdict(self.simplest_failure),
            "carried": list(self.carried),
            "first_divergence": self.first_divergence and asdict(self.first_divergence),
            "notes": list(self.notes),
            "provenance": dict(self.provenance),
        }


def finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
