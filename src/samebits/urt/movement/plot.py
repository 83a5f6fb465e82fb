"""A picture of a path: seen from above on the map's outline, and its speed and height in time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from samebits.bits import Array
from samebits.bsp.maps import Map
from samebits.bsp.records import TRACE
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, writing
from samebits.support.terminal import plain
from samebits.urt.movement.frames import ground_speed
from samebits.urt.movement.simulator import Frame

_FORMATS = ("png", "svg", "pdf")
_SAMPLES = 420
_MARGIN = 400
_WALLS = 0x1_0001  # Solid and player clip.
_UNMARKED_EVENTS = ("footstep", "step")


def plot_format(path: StrPath) -> str:
    if (suffix := Path(path).suffix.lower()[1:]) not in _FORMATS:
        raise BadInput(f"{path}: a plot's name must end in .png, .svg or .pdf")
    return suffix


def write_plot(level: Map, frames: Sequence[Frame], destination: StrPath) -> None:
    path = np.array([frame.state["origin"] for frame in frames], float)
    if not np.isfinite(path).all():
        raise BadInput("the path is not finite, so it cannot be plotted")
    speeds = np.array([ground_speed(frame) for frame in frames])
    times = np.array([frame.state["command_time"] for frame in frames], float) / 1000
    figure = Figure(figsize=(12, 6), layout="constrained")
    axes = figure.subplot_mosaic([["map", "speed"], ["map", "height"]])
    _draw_map(axes["map"], level, path)
    _draw_path(figure, axes["map"], path, speeds)
    for name, values, label in (
        ("speed", speeds, "ground speed"),
        ("height", path[:, 2], "height"),
    ):
        axes[name].plot(times - times[0], values, color="#1f4e79")
        axes[name].set(ylabel=label)
        axes[name].grid(alpha=0.3)
    axes["height"].set(xlabel="seconds")
    _mark_events(axes["height"], frames, times - times[0], path[:, 2])
    with writing(destination) as stream:
        figure.savefig(stream, format=plot_format(destination), dpi=110)


def _draw_map(axes: Any, level: Map, path: Array) -> None:
    """Shade the floors below the path's usual height, and outline the walls at that height."""
    centre = (path.min(axis=0) + path.max(axis=0)) / 2
    offsets = np.linspace(-1, 1, _SAMPLES) * (np.ptp(path[:, :2], axis=0).max() / 2 + _MARGIN)
    x, y = np.meshgrid(centre[0] + offsets, centre[1] + offsets)
    above = np.stack([x, y, np.full_like(x, np.median(path[:, 2]))], axis=-1)
    below = np.stack([x, y, np.full_like(x, level.bounds()[0][2] - 1)], axis=-1)
    traces = level.trace_words(above, below, mask=_WALLS).view(TRACE)[..., 0]
    is_wall = traces["start_solid"] != 0
    floors = np.where(is_wall | (traces["fraction"] == 1), np.nan, traces["end"]["z"])
    extent = x.min(), x.max(), y.min(), y.max()
    # The scale runs past the floors, so that all are light and the path stands out.
    lowest, highest = path[:, 2].min() - 600, above[0, 0, 2] + 40
    axes.imshow(floors, cmap="gray", vmin=lowest, vmax=highest, origin="lower", extent=extent)
    if is_wall.any() and not is_wall.all():
        axes.contourf(x, y, is_wall, [0.5, 1.5], colors=["#4a4f57"])
        axes.contour(x, y, is_wall, [0.5], colors=["black"], linewidths=0.8)
    axes.set_title(plain(level.name), parse_math=False)
    axes.set(xlabel="x", ylabel="y")


def _draw_path(figure: Figure, axes: Any, path: Array, speeds: Array) -> None:
    segments = np.stack([path[:-1, :2], path[1:, :2]], axis=1)
    lines = LineCollection(list(segments), array=speeds[1:], cmap="plasma", linewidths=3)
    lines.set_capstyle("round")
    axes.add_collection(lines)
    axes.plot(*path[0, :2], "o", color="#2ca02c", markeredgecolor="white", markersize=9)
    figure.colorbar(lines, ax=axes, label="ground speed", shrink=0.7)


def _mark_events(axes: Any, frames: Sequence[Frame], times: Array, heights: Array) -> None:
    names = {name for frame in frames for name in frame.events}
    for name in (marked := sorted(name for name in names if not name.startswith(_UNMARKED_EVENTS))):
        at = [number for number, frame in enumerate(frames) if name in frame.events]
        axes.plot(times[at], heights[at], "o", markersize=5, label=name)
    if marked:
        axes.legend(fontsize="small")
