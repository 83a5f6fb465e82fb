"""A verdict as one self-contained page."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from samebits.compare.plots import error_plot
from samebits.compare.verdict import Verdict, headline


def render_page(
    verdict: Verdict,
    *,
    title: str | None = None,
    findings: Sequence[str] = (),
    ablation: tuple[Sequence[str], Iterable[Sequence[object]]] | None = None,
    diff: str = "",
    notes: Sequence[str] = (),
    status: str | None = None,
) -> str:
    """With a `title` and its `status`, the page is about a repair, and `verdict` is the start."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = files("samebits.compare").joinpath("report.html").read_text(encoding="utf-8")
    plot = error_plot(verdict.evidence)
    return environment.from_string(template).render(
        verdict=verdict,
        title=title or headline(verdict),
        status=status or verdict.status,
        start=headline(verdict) if title else None,
        findings=findings,
        ablation=ablation,
        diff=diff.splitlines(),
        notes=list(dict.fromkeys([*notes, *verdict.notes])),
        plot=plot and b64encode(plot).decode(),
    )
