"""The result of a check, as plain data and as text."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from samebits.bits import Array, WordType
from samebits.captures.table import Columns, Samples

Status = Literal["same", "different", "undecided"]
_BAR_WIDTH = 30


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
    provenance: Mapping[str, object]
    evidence: Evidence = field(repr=False, compare=False)

    @property
    def same(self) -> bool:
        return self.status == "same"

    def __bool__(self) -> bool:
        return self.same

    def __str__(self) -> str:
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


def headline(verdict: Verdict) -> str:
    rows = f"{verdict.exact:,} of {verdict.total:,} rows"
    if verdict.same:
        return f"SAME BITS: {verdict.port} matched {rows}"
    if verdict.status == "undecided":
        return f"UNDECIDED: the capture's decimals are too short to judge {verdict.port}"
    worst = f"worst {verdict.worst_ulp:,} ULP, absolute error {verdict.worst_abs:.3g}"
    return f"DIFFERENT: {verdict.port} matched {rows}; {worst}"


def describe(verdict: Verdict) -> str:
    sections = [[headline(verdict)]]
    if verdict.status == "different":
        sections.append(_histogram(verdict))
        if len(verdict.outputs) > 1:
            sections.append(_outputs(verdict))
        if verdict.first_divergence:
            sections.append(failing_row("First row that diverges", verdict.first_divergence))
        elif verdict.simplest_failure:
            sections.append(failing_row("Simplest failing row", verdict.simplest_failure))
    sections.append([f"Note: {note}" for note in verdict.notes])
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _histogram(verdict: Verdict) -> list[str]:
    tallest = max(verdict.histogram.values())
    return [f"  {'ULP':>7}  {'rows':>9}"] + [
        f"  {label:>7}  {count:>9,}  {'#' * -(-count * _BAR_WIDTH // tallest)}".rstrip()
        for label, count in verdict.histogram.items()
    ]


def _outputs(verdict: Verdict) -> list[str]:
    wrong = [score for score in verdict.outputs if score.exact < verdict.total]
    width = max(len(score.name) for score in wrong)
    lines = [
        f"  {score.name:<{width}}  {score.exact:,} exact, worst {score.worst_ulp:,} ULP"
        for score in wrong
    ]
    if others := len(verdict.outputs) - len(wrong):
        lines.append(f"  The other {others} of {len(verdict.outputs)} outputs are exact.")
    return lines


def failing_row(title: str, failure: FailingRow) -> list[str]:
    lines = [f"{title} (row {failure.row}):", f"  {failure.call}"]
    for each in failure.differences:
        lines.append(
            f"  {each.output}: got {each.got} ({each.got_word}), "
            f"expected {each.expected} ({each.expected_word})"
        )
    return lines
