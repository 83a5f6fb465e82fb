"""The result of `explain`, as plain data."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from samebits.compare.equality import Equality
from samebits.compare.verdict import Verdict, finite_or_none
from samebits.ports.source import ModuleSource
from samebits.support.files import StrPath

Status = Literal["same", "repaired", "unexplained", "undecided"]
Texts = Mapping[ModuleSource, str]


@dataclass(frozen=True)
class Finding:
    kind: str
    """precision, fusion, order, reciprocal, comparison, conversion, constant or alias."""
    text: str
    lines: tuple[int, ...]

    @property
    def line(self) -> int | None:
        return self.lines[0] if self.lines else None


@dataclass(frozen=True)
class Trial:
    """One row of the ablation table."""

    label: str
    findings: tuple[int, ...]
    """Those applied, counted from 1."""
    exact: int
    total: int
    worst_ulp: int
    worst_abs: float
    texts: Texts = field(repr=False, compare=False)


@dataclass(frozen=True)
class Ambiguity:
    """Another reading that matches the same rows."""

    text: str
    inputs: Mapping[str, str] | None
    """On these the two differ. None if no such inputs were found."""


@dataclass(frozen=True)
class Trend:
    """One thing that the remaining error does."""

    kind: str
    """term, scale, growth, branch, rounding, rare or special."""
    output: str
    text: str


@dataclass(frozen=True)
class HeldOut:
    """The rows that the search never saw."""

    exact: int = 0
    total: int = 0


@dataclass(frozen=True)
class Explanation:
    """True only if the port, repaired or as it was, matched every row. That is not a proof."""

    status: Status
    before: Verdict
    after: Verdict
    """Of the rewritten source as Python runs it: the repair, or else the best reading found."""
    findings: tuple[Finding, ...] = ()
    ablation: tuple[Trial, ...] = ()
    held_out: HeldOut = HeldOut()
    ambiguities: tuple[Ambiguity, ...] = ()
    residual: tuple[Trend, ...] = ()
    notes: tuple[str, ...] = ()
    stopped: Literal["budget", "interrupt"] | None = None
    """What cut the search short, if anything did."""
    port: Callable[..., Any] | None = field(default=None, repr=False, compare=False)
    """The repaired function. None for a port that is not Python."""
    equality: Equality = field(default=Equality(), repr=False)
    texts: Texts = field(default_factory=dict, repr=False, compare=False)
    """The port's files after the repair, the entry's first."""
    function_name: str | None = field(default=None, repr=False)

    @property
    def repaired(self) -> bool:
        return self.status == "repaired"

    def __bool__(self) -> bool:
        return self.status in ("same", "repaired")

    @property
    def source(self) -> str:
        """The file that holds the function, after the repair."""
        return next(iter(self.texts.values()), "")

    @property
    def diff(self) -> str:
        from samebits.repair.report.files import unified_diff

        return unified_diff(self.texts)

    def write(self, path: StrPath) -> list[str]:
        """Write the source, with any changed helper modules beside it, and give their paths."""
        from samebits.repair.report.files import write_repair

        return write_repair(self, path)

    def __str__(self) -> str:
        from samebits.repair.report.wording import describe

        return describe(self)

    def to_json(self) -> dict[str, Any]:
        """`exact`, `total` and the worst errors are those after the repair."""
        after = self.after.to_json()
        return {
            "format": "samebits-explanation",
            "version": 1,
            "port": self.before.port,
            "status": self.status,
            "repaired": self.repaired,
            **{key: after[key] for key in ("exact", "total", "worst_ulp", "worst_abs")},
            "findings": [
                {"kind": each.kind, "text": each.text, "line": each.line, "lines": list(each.lines)}
                for each in self.findings
            ],
            "ablation": [
                {
                    "label": trial.label,
                    "findings": list(trial.findings),
                    "exact": trial.exact,
                    "total": trial.total,
                    "worst_ulp": trial.worst_ulp,
                    "worst_abs": finite_or_none(trial.worst_abs),
                }
                for trial in self.ablation
            ],
            "held_out": asdict(self.held_out),
            "ambiguities": [asdict(each) for each in self.ambiguities],
            "residual": [asdict(each) for each in self.residual],
            "diff": self.diff,
            "stopped": self.stopped,
            "notes": list(self.notes),
            "before": self.before.to_json(),
            "after": after,
        }
