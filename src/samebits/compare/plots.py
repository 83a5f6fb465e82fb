"""The error of a port against each of its inputs."""

import io
import math

import numpy as np
from matplotlib.figure import Figure

from samebits.bits.narrowing import widen
from samebits.compare.verdict import Evidence

_POINTS = 4000
_PANELS = 24
_PANELS_ACROSS = 3
_EXACT_COLOUR, _WRONG_COLOUR = "#2a7f62", "#c2402a"


def error_plot(evidence: Evidence) -> bytes | None:
    """A PNG with one panel an input that varies, or None if none does."""
    rows = np.unique(np.linspace(0, len(evidence.ulps) - 1, _POINTS).astype(int))
    # Even sampling alone would hide the few failing rows of a large capture.
    failing = np.flatnonzero(evidence.ulps)
    rows = np.union1d(rows, failing[:: max(1, len(failing) // _POINTS)])
    inputs = {name: widen(values[rows]) for name, values in evidence.samples.inputs.items()}
    varying = [name for name, values in inputs.items() if len(np.unique(values)) > 1][:_PANELS]
    if not varying:
        return None
    ulps = evidence.ulps[rows].astype(float)
    down = math.ceil(len(varying) / _PANELS_ACROSS)
    across = min(len(varying), _PANELS_ACROSS)
    figure = Figure(figsize=(3.3 * across, 2.5 * down), dpi=130, layout="constrained")
    for number, name in enumerate(varying, 1):
        axes = figure.add_subplot(down, across, number)
        drawable = np.abs(inputs[name]) < 1e100
        x, y = inputs[name][drawable], ulps[drawable]
        axes.scatter(x, y, s=5, c=np.where(y > 0, _WRONG_COLOUR, _EXACT_COLOUR), alpha=0.5, lw=0)
        axes.set_yscale("symlog", linthresh=1)
        axes.set_ylim(-0.2, max(2.0, ulps.max() * 2))
        axes.set_xlabel(ascii(name)[1:-1][:40], parse_math=False)
        axes.set_ylabel("ULP")
        axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", metadata={"Software": None})
    return picture.getvalue()
