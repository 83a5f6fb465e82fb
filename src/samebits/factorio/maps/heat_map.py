"""Any expression as a picture, with a colour bar."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, TwoSlopeNorm
from matplotlib.figure import Figure
from PIL import Image

from samebits.factorio.maps.area import Area
from samebits.factorio.maps.pieces import PIECE, in_parallel
from samebits.factorio.maps.window import Window
from samebits.factorio.tape.program import Program
from samebits.factorio.tape.runner import Floats
from samebits.support.errors import BadInput
from samebits.support.terminal import plain

_BAR_WIDTH, _SHORTEST_BAR, _TALLEST_BAR = 120, 200, 1024
_DOTS_PER_INCH = 100
_LABEL_LENGTH = 60


@dataclass(frozen=True)
class HeatMap:
    image: Image.Image
    """The window, pixel for pixel, with the colour bar to its right."""
    lowest: float | None
    highest: float | None
    not_finite: int


def draw_field(
    program: Program,
    window: Window,
    label: str,
    *,
    limits: tuple[float, float] | None = None,
    threads: int | None = None,
) -> HeatMap:
    """Colours run over `limits`, or over all finite values. NaN is grey."""
    if limits and not -math.inf < limits[0] < limits[1] < math.inf:
        raise BadInput(f"a range runs from a lower number to a higher one, not {limits}")

    def evaluate(pixels: Area) -> Floats:
        return program.grid(*window.samples(pixels), step=window.scale, threads=1)[0, ...]

    pieces = list(in_parallel(evaluate, window.pieces(PIECE), "Field", threads))
    extremes: list[float] = []
    not_finite = 0
    for _, values in pieces:
        finite = values[np.isfinite(values)]
        not_finite += values.size - finite.size
        extremes += [float(finite.min()), float(finite.max())] if finite.size else []
    lowest, highest = min(extremes, default=None), max(extremes, default=None)
    low, high = limits or (lowest or 0, highest or 0)
    colors = _color_scale(low, high)
    height = max(window.height, _SHORTEST_BAR)
    image = Image.new("RGB", (window.width + _BAR_WIDTH, height), "white")
    for pixels, values in pieces:
        bounded = np.clip(values.astype(np.float64), colors.norm.vmin, colors.norm.vmax)
        image.paste(Image.fromarray(colors.to_rgba(bounded, bytes=True)), pixels[:2])
    image.paste(_color_bar(colors, label, min(height, _TALLEST_BAR)), (window.width, 0))
    return HeatMap(image, lowest, highest, not_finite)


def _color_scale(low: float, high: float) -> ScalarMappable:
    """Zero is the shore of an elevation and the edge of a probability, so it gets white."""
    if low < 0 < high:
        return ScalarMappable(
            TwoSlopeNorm(0, low, high), colormaps["RdBu_r"].with_extremes(bad="grey")
        )
    spread = 0 if low < high else max(abs(low), 1) / 2
    return ScalarMappable(
        Normalize(low - spread, high + spread), colormaps["viridis"].with_extremes(bad="grey")
    )


def _color_bar(colors: ScalarMappable, label: str, height: int) -> Image.Image:
    figure = Figure((_BAR_WIDTH / _DOTS_PER_INCH, height / _DOTS_PER_INCH), _DOTS_PER_INCH)
    canvas = FigureCanvasAgg(figure)
    bar = figure.colorbar(colors, figure.add_axes((0.1, 0.08, 0.16, 0.84)))
    text = plain(" ".join(label.split()))
    shown = text if len(text) <= _LABEL_LENGTH else f"{text[:_LABEL_LENGTH]}..."
    bar.set_label(shown, parse_math=False, fontsize=9)
    bar.ax.tick_params(labelsize=8)
    pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    return Image.frombytes("RGBA", size, pixels)
