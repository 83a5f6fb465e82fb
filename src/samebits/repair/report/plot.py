"""A picture of the error that is left."""

import io

import numpy as np
from matplotlib.figure import Figure

from samebits.bits.narrowing import widen
from samebits.compare.verdict import Evidence
from samebits.repair.residuals import sampled_rows


def residual_plot(evidence: Evidence, image_format: str) -> bytes:
    """The signed error of the worst output against each input, and against that output."""
    rows = sampled_rows(evidence)
    with np.errstate(all="ignore"):
        errors = {
            name: widen(values[rows]) - widen(evidence.got[name][rows])
            for name, values in evidence.samples.expected.items()
        }
    worst = max(errors, key=lambda name: np.abs(errors[name][np.isfinite(errors[name])]).sum())
    panels = [
        *list(evidence.samples.inputs.items())[:23],
        (worst, evidence.samples.expected[worst]),
    ]
    across, down = min(len(panels), 3), -(-len(panels) // 3)
    figure = Figure(figsize=(3.4 * across, 2.6 * down), dpi=130, layout="constrained")
    for number, (name, values) in enumerate(panels, 1):
        axes, x = figure.add_subplot(down, across, number), widen(values[rows])
        drawable = (np.abs(x) < 1e100) & (np.abs(errors[worst]) < 1e100)
        axes.scatter(x[drawable], errors[worst][drawable], s=5, alpha=0.5, lw=0)
        axes.set_xlabel(ascii(name)[1:-1][:40], parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel("original - port")
    picture = io.BytesIO()
    figure.savefig(picture, format=image_format)
    return picture.getvalue()
