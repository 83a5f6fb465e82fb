"""The result of `fit`, as plain data and as text."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any, Literal

from samebits.bits import f32, format_word, to_word
from samebits.compare.verdict import Verdict
from samebits.repair.explanation import Trend
from samebits.repair.known_numbers import short


@dataclass(frozen=True)
class FittedConstant:
    name: str
    value: float
    """The shortest decimal. If `type` is f32, the port must be given `f32(value)`."""
    type: Literal["f32", "f64"] | None
    """None if the rows do not show the width."""
    start: float | None
    known_as: str | None
    period: float | None
    aliases: tuple[float, ...]
    """The other members of its family within the scanned range, in rising order."""
    flat_with: tuple[str, ...] | None
    """None if the rows determine it. Otherwise the constants that make up for changing it."""
    remarks: tuple[str, ...]

    @property
    def exact_value(self) -> float:
        return f32(self.value) if self.type == "f32" else self.value

    @property
    def word(self) -> str | None:
        return self.type and format_word(to_word(self.value, self.type), self.type)


@dataclass(frozen=True)
class Fit:
    """True if the constants leave no more than rounding errors."""

    status: Literal["exact", "close", "poor"]
    constants: tuple[FittedConstant, ...]
    verdict: Verdict
    """Of the port with the fitted values, on every row."""
    residual: tuple[Trend, ...]
    notes: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.status != "poor"

    def __getitem__(self, name: str) -> FittedConstant:
        return {each.name: each for each in self.constants}[name]

    @property
    def values(self) -> dict[str, float]:
        """As `check` takes them in `constants=`."""
        return {each.name: each.exact_value for each in self.constants}

    def to_json(self) -> dict[str, Any]:
        verdict = self.verdict.to_json()
        return {
            "format": "samebits-fit",
            "version": 1,
            "port": self.verdict.port,
            "status": self.status,
            **{key: verdict[key] for key in ("exact", "total", "worst_ulp", "worst_abs")},
            "constants": [asdict(each) | {"word": each.word} for each in self.constants],
            "residual": [asdict(each) for each in self.residual],
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        verdict = self.verdict
        lead = {"exact": "SAME BITS", "close": "FITTED TO WITHIN ROUNDING", "poor": "NO FIT"}[
            self.status
        ]
        error = "" if verdict.same else f"; worst absolute error {verdict.worst_abs:.3g}"
        sections = [
            [f"{lead}: {verdict.port} matches {verdict.exact:,} of {verdict.total:,} rows{error}"],
            [line for each in self.constants for line in _lines(each, bool(self))],
            self.residual
            and [
                "What is left (original minus port):",
                *(f"  - {each.text}" for each in self.residual),
            ],
            [f"Note: {note}" for note in self.notes],
        ]
        return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _lines(constant: FittedConstant, fits: bool) -> list[str]:
    if not fits:
        return [f"  tried: {short(constant.value)} for {constant.name}"]
    width = f" as {constant.type} ({constant.word})" if constant.type else ""
    known = f", which is {constant.known_as}" if constant.known_as else ""
    details = list(constant.remarks)
    if constant.aliases:
        details.append(f"aliases: {', '.join(map(short, constant.aliases))}")
    wrapped = [
        textwrap.fill(
            each, 100, initial_indent="    ", subsequent_indent="      ", break_on_hyphens=False
        )
        for each in details
    ]
    lead = (
        f"{constant.name} =" if constant.name.isidentifier() else f"the literal {constant.name} is"
    )
    return [f"  {lead} {short(constant.value)}{width}{known}", *wrapped]
