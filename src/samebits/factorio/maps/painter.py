"""Colouring one piece of a map, as the game's preview does."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import CliffPrototype, Color, Placeable
from samebits.factorio.maps import rolls
from samebits.factorio.maps.area import CHUNK, Area
from samebits.factorio.maps.cliffs import Cliff
from samebits.factorio.maps.entities import Entities, layer_of, parts_of
from samebits.factorio.maps.landscape import Landscape
from samebits.factorio.maps.layers import View
from samebits.factorio.maps.shapes import drawn_edges
from samebits.factorio.maps.territories import TerritoryMaker
from samebits.factorio.maps.window import Window
from samebits.factorio.surface import Surface
from samebits.support.kernels import kernel

Pixels = NDArray[np.uint8]
Numbers = NDArray[np.float64]
_OPAQUE = 255
# In tiles, on average. A coarse picture shows a cliff as strongly as it would fill the pixel.
_CLIFF_WIDTH = 3
_NO_COLOR = (255, 0, 255, _OPAQUE)
# The dark grey of the ground when the terrain layer is off.
_NO_TERRAIN = 32
_TERRITORY_FILL, TERRITORY_BORDER = (255, 25, 25, 24), (255, 25, 25, 200)


class Painter:
    """One picture, compiled once. Its pieces may be painted in any order and on any thread."""

    def __init__(
        self,
        surface: Surface,
        window: Window,
        layers: Collection[str],
        view: View = "preview",
        *,
        framed: bool = False,
    ) -> None:
        """`framed` leaves out what touches the window's edge, as the game's own preview does."""
        # A pixel that covers several tiles is only a sample, and nothing is generated for it.
        self.view: View = "preview" if window.scale > 1 and view == "surface" else view
        self.landscape = Landscape.of_layers(surface, self.view, layers)
        self._data, self._window, self._layers = surface.data, window, layers
        self._territories = TerritoryMaker(surface) if "territories" in layers else None
        self._frame = self._tiles_of(Area(0, 0, window.width, window.height)) if framed else None
        colors = self.landscape.terrain.colors
        self._ground = colors if "terrain" in layers else np.full_like(colors, _NO_TERRAIN)

    def _places(self, pixels: Area) -> tuple[Numbers, Numbers]:
        """The x of each column of some pixels, and the y of each row."""
        (left, top, width, height), scale = self._window.samples(pixels), self._window.scale
        return left + np.arange(width, dtype=float) * scale, top + np.arange(
            height, dtype=float
        ) * scale

    def _tiles_of(self, pixels: Area) -> Area:
        x, y = self._places(pixels)
        return Area(
            math.floor(x[0]), math.floor(y[0]), math.floor(x[-1]) + 1, math.floor(y[-1]) + 1
        )

    def paint(self, pixels: Area) -> Pixels:
        (x, y), scale = self._places(pixels), self._window.scale
        if scale > 1:
            picture = self._overview(x, y, scale)
        else:
            area = self._tiles_of(pixels)
            picture = self._tile_by_tile(area)
            if scale < 1:
                rows, columns = (y // 1).astype(int) - area.top, (x // 1).astype(int) - area.left
                picture = picture[rows][:, columns]
        if self._territories:
            x, y = self._places(pixels.grown(1))
            around = self._territories.numbers_at(x[:-1], y[:-1, None])
            numbers = around[1:, 1:]
            _blend(picture, numbers > 0, _TERRITORY_FILL)
            is_border = (numbers != around[:-1, 1:]) | (numbers != around[1:, :-1])
            _blend(picture, is_border, TERRITORY_BORDER)
        return picture

    def _tile_by_tile(self, area: Area) -> Pixels:
        """Cliffs lie at the bottom, and of two entities the one that was rolled first on top."""
        survey, is_preview = self.landscape.survey(area, frame=self._frame), self.view == "preview"
        picture = self._ground.take(survey.tiles.indices[area.within(survey.tiles.area)], axis=0)
        canvas = _Canvas(picture, area, clips=is_preview)
        if maker := self.landscape.cliff_maker:
            canvas.stamp_cliffs(survey.cliffs, maker.prototype)
        entities = _with_enemies_apart(survey.entities) if is_preview else survey.entities
        for entity, rows in reversed(list(entities.by_kind())):
            if layer_of(entity) in self._layers:
                places = rows[:, [rolls.X, rolls.Y]]
                boxes = (
                    [entity.box] if is_preview else [it.box for it in parts_of(entity, self._data)]
                )
                edges = np.empty((len(rows), 4))
                for number, box in enumerate(boxes):
                    alike = rows[:, rolls.PART] == number
                    edges[alike] = drawn_edges(box, places[alike])
                canvas.stamp(places, edges, entity.color, chequered=entity.chequered)
        return picture

    def _overview(self, x: Numbers, y: Numbers, step: float) -> Pixels:
        """With one sample a pixel, things are drawn as often as they would cover the ground."""
        terrain, placer = self.landscape.terrain, self.landscape.placer
        samples = float(x[0]), float(y[0]), len(x), len(y)
        tiles = terrain.sampled(*samples, step)
        picture = self._ground.take(tiles, axis=0)
        if maker := self.landscape.cliff_maker:
            crossed = maker.sampled(*samples, step) & ~maker.blocking[tiles]
            red, green, blue, alpha = maker.prototype.color or _NO_COLOR
            _blend(picture, crossed, (red, green, blue, int(alpha * min(_CLIFF_WIDTH / step, 1))))
        if not placer.wanted:
            return picture
        chances, dice = placer.chances.grid(*samples, step=step, threads=1), _dice(x, y)
        layered = zip(placer.wanted, chances, terrain.suits(placer.wanted), strict=True)
        for entity, chance, suits in reversed(list(layered)):
            _blend(picture, (dice / _cover(entity) < chance) & suits[tiles], entity.color)
        return picture


def _cover(entity: Placeable) -> float:
    """How many tiles its box touches, on average."""
    return (entity.box.right - entity.box.left + 1) * (entity.box.bottom - entity.box.top + 1)


def _dice(x: Numbers, y: Numbers) -> Numbers:
    """A number from 0 to 1 that depends on the place alone, so that pieces fit together."""
    word = (x.astype(np.int64) * 0x9E3779B1 ^ y.astype(np.int64)[:, None] * 0x85EBCA6B) % 2**31
    mixed: Numbers = (word ^ word >> 15) * 0x2C1B3C6D % 2**32 / 2**32
    return mixed


def _with_enemies_apart(entities: Entities) -> Entities:
    """A preview counts every enemy rolled, but draws only some.

    In each chunk it goes from the last to the first, and skips one whose clearance touches that of
    one already drawn. A surface does the opposite, so the two show different bases.
    """
    kinds, rows = entities.kinds, entities.rows
    is_enemy = np.array([layer_of(it) == "enemies" for it in kinds], bool)[
        rows[:, rolls.KIND].astype(int)
    ]
    if not is_enemy.any():
        return entities
    enemies = rows[is_enemy][::-1]
    places = enemies[:, [rolls.X, rolls.Y]]
    clearances = np.array([it.clearance.edges for it in kinds])[enemies[:, rolls.KIND].astype(int)]
    drawn = _keep_apart(
        np.ascontiguousarray(places // CHUNK), np.ascontiguousarray(np.tile(places, 2) + clearances)
    )
    return Entities(kinds, np.concatenate([rows[~is_enemy], enemies[drawn]]))


@kernel
def _keep_apart(chunks: Numbers, rooms: Numbers) -> NDArray[np.bool_]:
    drawn, first = np.zeros(len(rooms), np.bool_), 0
    for at in range(len(rooms)):
        if chunks[at, 0] != chunks[first, 0] or chunks[at, 1] != chunks[first, 1]:
            first = at
        drawn[at] = True
        for other in range(first, at):
            across = rooms[at, 0] <= rooms[other, 2] and rooms[other, 0] <= rooms[at, 2]
            down = rooms[at, 1] <= rooms[other, 3] and rooms[other, 1] <= rooms[at, 3]
            if drawn[other] and across and down:
                drawn[at] = False
                break
    return drawn


class _Canvas:
    """The pixels of an area, one a tile."""

    def __init__(self, picture: Pixels, area: Area, *, clips: bool) -> None:
        """A preview draws each chunk by itself, so it `clips` an entity at its chunk's edge."""
        self._pixels, self._area, self._clips = picture.reshape(-1, 3), area, clips

    def stamp_cliffs(self, cliffs: Sequence[Cliff], prototype: CliffPrototype) -> None:
        by_orientation: dict[str, list[tuple[float, float]]] = {}
        for x, y, _, orientation in cliffs:
            by_orientation.setdefault(orientation, []).append((x, y))
        for orientation, listed in by_orientation.items():
            places = np.array(listed)
            self.stamp(places, drawn_edges(prototype.boxes[orientation], places), prototype.color)

    def stamp(
        self, places: Numbers, edges: Numbers, color: Color | None, *, chequered: bool = False
    ) -> None:
        """Fill the tiles under some upright boxes."""
        first = np.floor(edges[:, :2]).astype(int)
        spans = np.maximum(np.ceil(edges[:, 2:]).astype(int) - first, 1)
        offsets = np.argwhere(np.ones(spans.max(0)))
        tiles = first[:, None] + offsets
        shown = (offsets < spans[:, None]).all(2) & self._area.holds(tiles[..., 0], tiles[..., 1])
        if self._clips:
            shown &= (tiles // CHUNK == places[:, None] // CHUNK).all(2)
        if chequered:
            shown &= (tiles // 2).sum(2) % 2 == 1
        x, y = (tiles[shown] - self._area[:2]).T
        pixels, times = np.unique(y * self._area.width + x, return_counts=True)
        # Where translucent entities overlap, each darkens the last.
        for layer in range(times.max(initial=0)):
            _blend(self._pixels, pixels[times > layer], color)


def blended(under: Pixels, color: Color | None) -> Pixels:
    """A step of `alpha` 255ths towards the colour, rounded down.

    In the game's previews a step up that should be a whole number falls just short of it, as it
    does here, where 257 / 2^16 stands for 1 / 255.
    """
    *rgb, alpha = color or _NO_COLOR
    gap = np.array(rgb, np.int32) - under
    return np.asarray(under + (gap if alpha == _OPAQUE else gap * alpha * 257 >> 16), np.uint8)


def _blend(picture: Pixels, where: NDArray[np.bool_ | np.int64], color: Color | None) -> None:
    picture[where] = blended(picture[where], color)
