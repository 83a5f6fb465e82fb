"""An explanation as one self-contained HTML page."""

from samebits.compare.html import render_page
from samebits.repair.explanation import (
    ABLATION_HEADER,
    Explanation,
    ablation_rows,
    doubts,
    headline,
)


def explanation_page(explanation: Explanation) -> str:
    residual = [
        f"What is left (original minus port): {each.text}." for each in explanation.residual
    ]
    rows = ablation_rows(explanation)
    return render_page(
        explanation.before,
        title=headline(explanation),
        status=explanation.after.status,
        findings=[each.text for each in explanation.findings],
        ablation=(ABLATION_HEADER, rows) if rows else None,
        diff=explanation.diff,
        notes=[*residual, *doubts(explanation), *explanation.notes],
    )
