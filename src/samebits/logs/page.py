"""A comparison of two logs as a picture, and as one self-contained page."""

import io
from base64 import b64encode
from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from samebits.logs.result import (
    FOLLOWER_HEADINGS,
    VALUE_HEADINGS,
    LogDiff,
    follower_rows,
    headline,
    value_rows,
)

# As many as there are colours that are easy to tell apart.
_MOST_FIELDS = 10
_MOST_POINTS = 2000
"""More than the picture has pixels across."""


def divergence_plot(result: LogDiff, file_format: str = "png") -> bytes:
    """Above, each field's error over time. Below, the frames on which it differs."""
    shown = result.differences[:_MOST_FIELDS]
    figure = Figure(figsize=(9, 4 + 0.25 * len(shown)), dpi=130, layout="constrained")
    sizes, spans = figure.subplots(2, 1, sharex=True, height_ratios=[3, 0.3 + 0.25 * len(shown)])
    for row, each in enumerate(shown):
        labels, errors = result.errors[each.field]
        stride = 1 + len(labels) // _MOST_POINTS
        frames, gaps = np.array(labels[::stride], float), np.array(errors[::stride])
        drawable = (gaps > 0) & (gaps < 1e100)
        if each.trend and drawable.any():
            sizes.plot(frames, np.where(drawable, gaps, np.nan), ".-", ms=2, lw=1, c=f"C{row}")
            sizes.set_yscale("log")
        marks = np.append(frames[gaps > 0], each.frame)
        spans.scatter(marks, np.full(len(marks), row), marker="|", c=f"C{row}")
    names = [ascii(each.field)[1:-1][:30] for each in shown]
    spans.set_yticks(range(len(shown)), names, parse_math=False)
    spans.set_ylim(max(1, len(shown)) - 0.5, -0.5)
    first, last = result.span or (0, 0)
    last = max(last, result.frame or last)
    margin = (last - first) / 50 or 1
    spans.set_xlim(first - margin, last + margin)
    spans.set_xlabel("frame")
    sizes.set_ylabel("largest absolute error")
    sizes.set_title(ascii(headline(result))[1:-1][:90], loc="left", parse_math=False)
    for axes in (sizes, spans):
        axes.spines[["top", "right"]].set_visible(False)
        if result.frame is not None:
            axes.axvline(result.frame, color="0.5", lw=0.8, ls="--")
    picture = io.BytesIO()
    no_clock = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
    figure.savefig(picture, format=file_format, metadata=no_clock[file_format])
    return picture.getvalue()


def diff_page(result: LogDiff) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = files("samebits.logs").joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        result=result,
        title=headline(result),
        tables=[
            ("The first difference", VALUE_HEADINGS, value_rows(result)),
            ("The order in which fields part", FOLLOWER_HEADINGS, follower_rows(result)),
        ],
        plot=b64encode(divergence_plot(result)).decode(),
    )
