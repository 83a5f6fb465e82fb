"""An explanation as text."""

import textwrap

from samebits.repair.explanation import Explanation

ABLATION_HEADER = ("findings", "exact", "worst ULP", "worst error")
_WIDTH = 100


def headline(explanation: Explanation) -> str:
    before, after = explanation.before, explanation.after
    rows = f"{after.exact:,} of {after.total:,} rows"
    if explanation.status == "same":
        return f"SAME BITS: {before.port} already matched {rows}"
    if explanation.status == "repaired":
        return f"REPAIRED: {before.port} now matches {rows}; as written it matched {before.exact:,}"
    if explanation.status == "undecided":
        return f"UNDECIDED: the capture's decimals are too short to judge {before.port}"
    worst = f"worst {after.worst_ulp:,} ULP, absolute error {after.worst_abs:.3g}"
    subject = "the best reading found" if explanation.findings else before.port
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
            else "No input was found that makes the two sides equal."
        )
        lines.append(f"Also fits every row, {each.text}. {advice}")
    return lines


def describe(explanation: Explanation) -> str:
    findings = [
        _paragraph(f"  {number}. ", each.text)
        for number, each in enumerate(explanation.findings, 1)
    ]
    if findings and not explanation:
        findings.insert(0, "The best reading found, which is not a repair:")
    residual = [_paragraph("  - ", each.text) for each in explanation.residual]
    sections = [
        [headline(explanation)],
        findings,
        explanation.diff.splitlines(),
        _table(ablation_rows(explanation)),
        residual and ["What is left (original minus port):", *residual],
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
