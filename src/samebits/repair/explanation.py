"""The result of `explain`, as plain data and as text."""

import difflib
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from samebits.compare.equality import Equality
from samebits.compare.verdict import Verdict, finite_or_none
from samebits.proofs.verdicts import Parting
from samebits.repair.budget import Budget, Stop
from samebits.repair.model.sites import Position
from samebits.repair.revision import Revision, SourceFile
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

Status = Literal["same", "repaired", "unexplained", "undecided"]
ABLATION_HEADER = ("findings", "exact", "worst ULP", "worst error")
_WIDTH = 100
_STOPPED = {
    "budget": "The budget of {seconds:g} s ran out",
    "interrupt": "The search was interrupted",
}


@dataclass(frozen=True)
class Finding:
    kind: str
    """Such as precision, fusion, order or constant. docs/explaining.md lists them."""
    text: str
    positions: tuple[Position, ...]

    @property
    def lines(self) -> tuple[int, ...]:
        return tuple(line for _, line in dict.fromkeys(each[:2] for each in self.positions))

    @property
    def line(self) -> int | None:
        return self.lines[0] if self.lines else None


@dataclass(frozen=True)
class AblationRow:
    """The port with some of the findings applied."""

    label: str
    findings: tuple[int, ...]
    """Those applied, counted from 1."""
    exact: int
    total: int
    worst_ulp: int
    worst_abs: float
    revision: Revision = field(repr=False, compare=False)
    verdict: Verdict | None = field(repr=False, compare=False)
    """None if that port raises."""

    @property
    def texts(self) -> Mapping[SourceFile, str]:
        return dict(self.revision.texts)


@dataclass(frozen=True)
class Ambiguity:
    """Another candidate that matches the same rows."""

    text: str
    inputs: Mapping[str, str] | None
    """On these the two differ. None if no such inputs were found."""


@dataclass(frozen=True)
class Trend:
    """One thing that the remaining error does."""

    kind: str
    """term, scale, growth, branch, rounding, rare, input or special."""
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
    """Of the rewritten files, loaded afresh: the repair, or else the best candidate found."""
    findings: tuple[Finding, ...] = ()
    ablation: tuple[AblationRow, ...] = ()
    held_out: HeldOut = HeldOut()
    ambiguities: tuple[Ambiguity, ...] = ()
    residual: tuple[Trend, ...] = ()
    parting: Parting | None = None
    """Where the port first parts from an original that samebits can see inside."""
    notes: tuple[str, ...] = ()
    stopped: Stop | None = None
    """What cut the search short, if anything did."""
    port: Callable[..., Any] | None = field(default=None, repr=False, compare=False)
    """The repaired function. None for a port that is not Python."""
    equality: Equality = field(default=Equality(), repr=False)
    revision: Revision | None = field(default=None, repr=False, compare=False)
    function_name: str | None = field(default=None, repr=False)
    raising: int = 0
    """Further rows, on which the port raises. The verdicts leave them out."""
    panics: bool = False
    """Whether the port as written panics on overflow. `before` is then of one that wraps."""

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
    def texts(self) -> Mapping[SourceFile, str]:
        """The port's files after the repair, the entry's first."""
        return dict(self.revision.texts) if self.revision else {}

    @property
    def diff(self) -> str:
        lines: list[str] = []
        for file, text in self.texts.items():
            old, new, labels = (
                file.text.splitlines(),
                text.splitlines(),
                (file.label, f"{file.label} (repaired)"),
            )
            if not self:
                labels = (file.label, f"{file.label} (best candidate)")
            lines += difflib.unified_diff(old, new, *labels, n=1, lineterm="")
        return "".join(f"{line}\n" for line in lines)

    def can_write(self, path: StrPath) -> bool:
        """A candidate that is not exact may be kept, but never in place of the port."""
        if not self.texts or self:
            return bool(self.texts)
        port = Path(next(iter(self.texts)).filename)
        is_the_port = port.exists() and Path(path).exists() and port.samefile(path)
        return bool(self.findings) and not is_the_port

    def write(self, path: StrPath) -> list[str]:
        """Write the source, with any changed helper modules beside it, and give their paths."""
        if self.revision is None or not self.can_write(path):
            raise BadInput(f"there is no repair of {self.before.port} to write to {path}")
        return self.revision.write(path, self.after, self.equality)

    def __str__(self) -> str:
        return _describe(self)

    def to_json(self) -> dict[str, Any]:
        """`exact`, `total` and the worst errors are those after the repair."""
        after = self.after.to_json()
        return {
            "format": "samebits-explanation",
            "version": 1,
            "port": self.before.port,
            "status": self.status,
            "repaired": self.repaired,
            **{key: after[key] for key in ("exact", "worst_ulp", "worst_abs")},
            "total": after["total"] + self.raising,
            "findings": [
                {
                    "kind": each.kind,
                    "text": each.text,
                    "line": each.line,
                    "lines": list(each.lines),
                    "positions": [position._asdict() for position in each.positions],
                }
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
            "parting": self.parting and self.parting.to_json(),
            "diff": self.diff,
            "stopped": self.stopped,
            "notes": list(self.notes),
            "before": self.before.to_json(),
            "after": after,
        }


def with_stop_noted(explanation: Explanation, budget: Budget) -> Explanation:
    if budget.stopped is None or explanation.stopped:
        return explanation
    note = _STOPPED[budget.stopped].format(seconds=budget.seconds)
    if explanation:
        note += ", so a simpler repair may exist, and the table and the rivals may be missing."
    else:
        note += ". A longer search may find more."
    return replace(explanation, stopped=budget.stopped, notes=(note, *explanation.notes))


def headline(explanation: Explanation) -> str:
    before, after = explanation.before, explanation.after
    rows = f"{after.exact:,} of {after.total:,} rows"
    if explanation.status == "same":
        return f"SAME BITS: {before.port} already matched {rows}"
    if explanation.status == "repaired":
        was = "panics" if explanation.panics else f"matched {before.exact:,}"
        return f"REPAIRED: {before.port} now matches {rows}; as written it {was}"
    if explanation.status == "undecided":
        return f"UNDECIDED: the capture's decimals are too short to judge {before.port}"
    if explanation.raising:
        raising = f"{explanation.raising:,} rows"
        return f"NOT EXPLAINED: {before.port} raises on {raising}, and matches {rows} besides"
    worst = f"worst {after.worst_ulp:,} ULP, absolute error {after.worst_abs:.3g}"
    subject = "the best candidate found" if explanation.findings else before.port
    return f"NOT EXPLAINED: {subject} matches {rows}; {worst}"


def ablation_rows(explanation: Explanation) -> list[tuple[str, ...]]:
    return [
        (
            each.label,
            f"{each.exact:,}/{each.total:,}",
            f"{each.worst_ulp:,}",
            f"{each.worst_abs:.3g}",
        )
        for each in explanation.ablation
    ]


def doubts(explanation: Explanation) -> list[str]:
    """How far the answer can be trusted, a sentence each."""
    held = explanation.held_out
    lines = []
    if explanation.repaired and held.total:
        lines.append(
            f"Confirmed on {held.exact:,} of {held.total:,} rows that were kept out of the search."
        )
    elif explanation.repaired:
        lines.append("Not confirmed: there were too few rows to keep any out of the search.")
    for each in explanation.ambiguities:
        inputs = ", ".join(f"{name}={value}" for name, value in (each.inputs or {}).items())
        advice = (
            f"To settle it, capture {inputs}."
            if inputs
            else "No input was found that sets them apart."
        )
        lines.append(f"Also fits every row, {each.text}. {advice}")
    return lines


def _describe(explanation: Explanation) -> str:
    findings = [
        _paragraph(f"  {number}. ", each.text)
        for number, each in enumerate(explanation.findings, 1)
    ]
    if findings and not explanation:
        findings.insert(0, "The best candidate found, which is not a repair:")
    residual = [_paragraph("  - ", each.text) for each in explanation.residual]
    sections = [
        [headline(explanation)],
        findings,
        explanation.diff.splitlines(),
        _table(ablation_rows(explanation)),
        residual and ["What is left (original minus port):", *residual],
        [_paragraph("", f"Inside: {explanation.parting}")] if explanation.parting else [],
        [_paragraph("", line) for line in doubts(explanation)],
        [_paragraph("Note: ", note) for note in explanation.notes],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _paragraph(lead: str, text: str) -> str:
    indent = " " * max(len(lead), 2)
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(rows: list[tuple[str, ...]]) -> list[str]:
    cells = [ABLATION_HEADER, *rows] if rows else []
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  " + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        for row in cells
    ]
