"""A picture of a path: seen from above on the map's outline, and its speed and height in time."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from samebits.bits import Array
from samebits.bsp.maps import Map
from samebits.bsp.records import TRACE
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, writing
from samebits.support.terminal import plain

_FORMATS = ("png", "svg", "pdf")
_SAMPLES = 420
"""Points along each side of the picture, at which the map is asked whether it is solid."""
_MARGIN = 400
"""Units of map around the route: about a room."""
_WALLS = 0x1_0001  # Solid and player clip.
_UNMARKED_EVENTS = ("footstep", "step", "message", "console")
_COLOURS = ("#1f4e79", "#b5482a", "#3b7d3b", "#7a4f9e")


class Route(NamedTuple):
    """One player's frames."""

    seconds: Array
    places: Array
    speeds: Array
    events: Sequence[Sequence[str]]

    @classmethod
    def of(cls, states: Sequence[np.void], events: Sequence[Sequence[str]]) -> "Route":
        """From playerStates."""
        seconds, places, velocities = (
            np.array([state[name] for state in states], float)
            for name in ("command_time", "origin", "velocity")
        )
        return cls(seconds / 1000, places, np.hypot(*velocities[:, :2].T), events)


def plot_format(path: StrPath) -> str:
    if (suffix := Path(path).suffix.lower()[1:]) not in _FORMATS:
        raise BadInput(f"{path}: a plot's name must end in .png, .svg or .pdf")
    return suffix


def write_plot(level: Map, routes: Sequence[Route], destination: StrPath) -> None:
    places = np.concatenate([route.places for route in routes])
    if not np.isfinite(places).all():
        raise BadInput("the path is not finite, so it cannot be plotted")
    figure = Figure(figsize=(12, 6), layout="constrained")
    axes = figure.subplot_mosaic([["map", "speed"], ["map", "height"]])
    _draw_map(axes["map"], level, places)
    _draw_routes(figure, axes["map"], routes)
    start = min(route.seconds[0] for route in routes)
    for route, colour in zip(routes, cycle(_COLOURS), strict=False):
        axes["speed"].plot(route.seconds - start, route.speeds, color=colour)
        axes["height"].plot(route.seconds - start, route.places[:, 2], color=colour)
    axes["speed"].set(ylabel="ground speed")
    axes["height"].set(xlabel="seconds", ylabel="height")
    for name in ("speed", "height"):
        axes[name].grid(alpha=0.3)
    _mark_events(axes["height"], routes, start)
    with writing(destination) as stream:
        figure.savefig(stream, format=plot_format(destination), dpi=110)


def _draw_map(axes: Axes, level: Map, path: Array) -> None:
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


def _draw_routes(figure: Figure, axes: Axes, routes: Sequence[Route]) -> None:
    segments, speeds = [], []
    for route in routes:
        jumps = np.array([bool({"teleport", "spawn"} & set(names)) for names in route.events])
        steps = np.stack([route.places[:-1, :2], route.places[1:, :2]], axis=1)
        segments += list(steps[~jumps[1:]])
        speeds += list(route.speeds[1:][~jumps[1:]])
        for step in steps[jumps[1:]]:
            axes.plot(*step.T, ":", color="#2ca02c")
        axes.plot(*route.places[0, :2], "o", color="#2ca02c", markeredgecolor="white", markersize=9)
    lines = LineCollection(segments, array=np.array(speeds), cmap="plasma", linewidths=3)
    lines.set_capstyle("round")
    axes.add_collection(lines)
    figure.colorbar(lines, ax=axes, label="ground speed", shrink=0.7)


def _mark_events(axes: Axes, routes: Sequence[Route], start: float) -> None:
    points: dict[str, list[tuple[float, float]]] = {}
    for route in routes:
        for names, time, place in zip(route.events, route.seconds, route.places, strict=True):
            for name in names:
                if not name.startswith(_UNMARKED_EVENTS):
                    points.setdefault(name, []).append((time - start, place[2]))
    for name in sorted(points):
        axes.plot(*zip(*points[name], strict=True), "o", markersize=5, label=name)
    if points:
        axes.legend(fontsize="small")
