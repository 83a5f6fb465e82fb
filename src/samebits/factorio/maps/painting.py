"""Colouring one piece of a map, as the game's preview does."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import CliffPrototype, Color, Placeable
from samebits.factorio.maps import rolls
from samebits.factorio.maps.area import CHUNK, Area
from samebits.factorio.maps.cliffs import Cliff
from samebits.factorio.maps.entities import Rows, layer_of
from samebits.factorio.maps.footprints import touched_tiles
from samebits.factorio.maps.landscape import Landscape
from samebits.factorio.maps.window import Window
from samebits.factorio.surface import Surface

Pixels = NDArray[np.uint8]
_OPAQUE = 255
_CLIFF_WIDTH = 3
_NO_COLOR = (255, 0, 255, _OPAQUE)


class Painter:
    def __init__(self, surface: Surface, window: Window, layers: Collection[str]) -> None:
        self.landscape = Landscape(surface, layers)
        self._window = window
        self._layers = layers
        colors = self.landscape.terrain.colors
        self._ground = colors if "terrain" in layers else np.full_like(colors, 32)

    def paint(self, pixels: Area) -> Pixels:
        left, top, width, height = self._window.samples(pixels)
        scale = self._window.scale
        if scale > 1:
            return self._overview(left, top, width, height, scale)
        columns, rows = (
            np.floor(start + np.arange(count) * scale).astype(int)
            for start, count in ((left, width), (top, height))
        )
        area = Area(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
        picture = self._tile_by_tile(area)
        return picture if scale == 1 else picture[rows - area.top][:, columns - area.left]

    def _tile_by_tile(self, area: Area) -> Pixels:
        survey = self.landscape.survey(area)
        picture = self._ground.take(survey.tiles.indices[area.within(survey.tiles.area)], axis=0)
        for entity, rows in reversed(list(survey.entities.by_kind())):
            if layer_of(entity) in self._layers:
                _stamp_entities(picture, area, entity, rows)
        if maker := self.landscape.cliff_maker:
            _stamp_cliffs(picture, area, survey.cliffs, maker.prototype)
        return picture

    def _overview(self, left: float, top: float, width: int, height: int, step: float) -> Pixels:
        """With one sample a pixel, things are drawn as often as they would cover the ground."""
        terrain, placer = self.landscape.terrain, self.landscape.placer
        tiles = terrain.sampled(left, top, width, height, step)
        picture = self._ground.take(tiles, axis=0)
        if maker := self.landscape.cliff_maker:
            crossed = maker.sampled(left, top, width, height, step) & ~maker.blocking[tiles]
            red, green, blue, alpha = maker.prototype.color or _NO_COLOR
            _blend(picture, crossed, (red, green, blue, int(alpha * min(_CLIFF_WIDTH / step, 1))))
        if not placer.wanted:
            return picture
        chances = placer.chances.grid(left, top, width, height, step=step, threads=1)
        dice = _dice(left + np.arange(width) * step, top + np.arange(height) * step)
        layered = zip(placer.wanted, chances, terrain.suits(placer.wanted), strict=True)
        for entity, chance, suits in reversed(list(layered)):
            if layer_of(entity) in self._layers:
                box = entity.box
                cover = (box.right - box.left + 1) * (box.bottom - box.top + 1)
                _blend(picture, (dice / cover < chance) & suits[tiles], entity.color)
        return picture


def _dice(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """A number from 0 to 1 that depends on the place alone, so that pieces fit together."""
    word = (x.astype(np.int64) * 0x9E3779B1 ^ y.astype(np.int64)[:, None] * 0x85EBCA6B) % 2**31
    mixed: NDArray[Any] = (word ^ word >> 15) * 0x2C1B3C6D % 2**32 / 2**32
    return mixed


def _stamp_entities(picture: Pixels, area: Area, entity: Placeable, rows: Rows) -> None:
    positions = rows[:, [rolls.X, rolls.Y]]
    first = np.floor(positions + entity.box.edges[:2]).astype(int)
    spans = np.maximum(np.ceil(positions + entity.box.edges[2:]).astype(int) - first, 1)
    offsets = np.argwhere(np.ones(spans.max(0)))
    tiles = first[:, None] + offsets
    shown = (offsets < spans[:, None]).all(2) & _in_own_chunk(tiles, positions)
    if entity.chequered:
        shown &= (tiles // 2).sum(2) % 2 == 1
    _stamp(picture, area, tiles[shown], entity.color)


def _stamp_cliffs(
    picture: Pixels, area: Area, cliffs: Sequence[Cliff], prototype: CliffPrototype
) -> None:
    for orientation, box in prototype.boxes.items():
        if places := [cliff[:2] for cliff in cliffs if cliff.orientation == orientation]:
            # Cliffs stand on a lattice, so all have the same fraction of a tile.
            offsets = list(touched_tiles(box, places[0][0] % 1, places[0][1] % 1))
            tiles = np.floor(places).astype(int)[:, None] + np.array(offsets, int).reshape(-1, 2)
            _stamp(picture, area, tiles[_in_own_chunk(tiles, np.array(places))], prototype.color)


def _in_own_chunk(tiles: NDArray[Any], positions: NDArray[Any]) -> Any:
    """The preview draws each chunk by itself, so an entity ends at its chunk's edge."""
    return (tiles // CHUNK == positions[:, None] // CHUNK).all(2)


def _stamp(picture: Pixels, area: Area, tiles: NDArray[Any], color: Color | None) -> None:
    x, y = tiles.T
    inside = area.holds(x, y)
    places = (y[inside] - area.top) * area.width + x[inside] - area.left
    places, times = np.unique(places, return_counts=True)
    # Where translucent entities overlap, each darkens the last.
    for layer in range(times.max(initial=0)):
        _blend(picture.reshape(-1, 3), places[times > layer], color)


def blended(under: Pixels, color: Color | None) -> Pixels:
    *rgb, alpha = color or _NO_COLOR
    mixed = under.astype(np.int32) * (_OPAQUE - alpha) + np.array(rgb) * alpha
    return np.asarray(mixed // _OPAQUE, np.uint8)


def _blend(picture: Pixels, where: NDArray[Any], color: Color | None) -> None:
    picture[where] = blended(picture[where], color)
