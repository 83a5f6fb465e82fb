"""The maps that the page asks about, with what is worth keeping from one request to the next.

Compiling a planet takes several times as long as painting a screen of it coarsely. A compiled
program does not depend on the seed, so all seeds of the same settings share their programs, and a
new seed costs only its pixels. Everything here may be called from several threads.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from threading import Lock

import numpy as np

from samebits.factorio.data.model import Expression, GameData
from samebits.factorio.exchange.strings import string_for_seed
from samebits.factorio.map_gen import Layer, laid_over
from samebits.factorio.maps import rolls
from samebits.factorio.maps.area import CHUNK, Area
from samebits.factorio.maps.census import amounts_of
from samebits.factorio.maps.entities import Entities, layer_of
from samebits.factorio.maps.landscape import Survey
from samebits.factorio.maps.layers import View
from samebits.factorio.maps.ore import OrePatch, patches_of
from samebits.factorio.maps.painter import Painter, Pixels
from samebits.factorio.maps.rolls import Rows
from samebits.factorio.maps.territories import TerritoryMaker
from samebits.factorio.maps.window import Window
from samebits.factorio.settings import HOME_PLANET, MapSettings, layered_settings
from samebits.factorio.surface import Highest, Kernel, Surface
from samebits.factorio.tape.program import Program
from samebits.factorio.viewer.sliders import slider_layer

# Ore is listed by blocks of this many tiles across. Three blocks hold any patch of a stock planet.
BLOCK = 256
# Each planet of one game, and a few steps of a slider. One set takes some tens of megabytes.
_PROGRAM_SETS_KEPT = 8
# The zoom levels of a few seeds. A painter holds little besides its programs.
_PAINTERS_KEPT = 24
# Several screens of ore, and the chunks that a pointer has just crossed.
_BLOCKS_KEPT, _CHUNKS_KEPT = 512, 32
# A cliff fills a cell of four tiles around its position.
_CLIFF_REACH = 2


@dataclass(frozen=True)
class NewGame:
    """What the page has chosen on the map screen, apart from the seed."""

    preset: str | None
    exchange: str | None
    sliders: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Scene:
    """One way to look at one planet of one map."""

    game: NewGame
    planet: str
    seed: int
    view: View
    layers: tuple[str, ...]


@dataclass(frozen=True)
class Place:
    """What is at one position."""

    tile: str
    entities: list[tuple[str, int | None]]
    """Each one's name, and a resource's amount."""
    guard: str | None
    """The unit whose territory it is in."""


@dataclass
class _Programs:
    compiled: dict[str, Program] = field(default_factory=dict)
    lock: Lock = field(default_factory=Lock)


@dataclass(frozen=True)
class _SharingSurface(Surface):
    programs: _Programs

    def compile(
        self,
        expressions: Sequence[Expression | Highest],
        *,
        kernel: Kernel = "point",
        multisample_step: float = 1,
    ) -> Program:
        key, compiled = repr((expressions, kernel, multisample_step)), self.programs.compiled
        with self.programs.lock:
            if key not in compiled:
                compiled[key] = super().compile(
                    expressions, kernel=kernel, multisample_step=multisample_step
                )
        return compiled[key].for_seed(self.surface_seed)


class Atlas:
    def __init__(self, data: GameData, own_settings: Layer) -> None:
        """`own_settings`, from `--settings`, lie over a preset or a string, under the sliders."""
        self.data, self._own_settings = data, own_settings
        self.settings = lru_cache(_PAINTERS_KEPT)(self._resolve)
        self._programs = lru_cache(_PROGRAM_SETS_KEPT)(lambda _fingerprint: _Programs())
        self._painter = lru_cache(_PAINTERS_KEPT)(self._new_painter)
        self._ore = lru_cache(_BLOCKS_KEPT)(self._find_ore)
        self._survey = lru_cache(_CHUNKS_KEPT)(self._survey_area)

    def _resolve(self, game: NewGame, planet: str) -> MapSettings:
        chosen = laid_over(self._own_settings, slider_layer(game.sliders, planet))
        return layered_settings(self.data, planet, chosen, game.preset, game.exchange)

    def surface(self, scene: Scene) -> Surface:
        settings = self.settings(scene.game, scene.planet)
        # The strings of a search's hits differ only in their seeds.
        seedless = replace(settings, seed=None, merged=settings.merged | {"seed": 0}, choices={})
        programs = self._programs(seedless.fingerprint)
        return _SharingSurface(self.data, settings, settings.surface_seed(scene.seed), programs)

    def exchange_string(self, scene: Scene) -> str:
        home = HOME_PLANET if HOME_PLANET in self.data.planets else scene.planet
        return string_for_seed(self.data, self.settings(scene.game, home).choices, scene.seed)

    def _new_painter(self, scene: Scene, scale: int) -> Painter:
        return Painter(self.surface(scene), Window(0, 0, 1, 1, scale), scene.layers, scene.view)

    def picture(self, scene: Scene, pixels: Area, scale: int) -> Pixels:
        """Pixel (i, j) shows the tile (i * scale, j * scale)."""
        return self._painter(scene, scale).paint(pixels)

    def _survey_area(self, scene: Scene, area: Area) -> Survey:
        return self._painter(scene, 1).landscape.survey(area)

    def _find_ore(self, scene: Scene, block: Area) -> Entities:
        found = self._survey_area(scene, block).entities
        inside = block.holds(found.rows[:, rolls.X], found.rows[:, rolls.Y])
        return Entities(found.kinds, found.rows[inside])

    def patches(self, scene: Scene, column: int, row: int) -> list[OrePatch]:
        """The patches that reach into a block, each followed as far as the blocks around."""
        scene = replace(scene, layers=("ore",))
        block = Area(column * BLOCK, row * BLOCK, (column + 1) * BLOCK, (row + 1) * BLOCK)
        own = self._patches_within(scene, block)
        if not any(patch.cut for patch in own):
            return own
        around = self._patches_within(scene, block.grown(BLOCK))
        return [patch for patch in around if _overlaps(patch, block)]

    def _patches_within(self, scene: Scene, area: Area) -> list[OrePatch]:
        parts = [self._ore(scene, block) for block in area.pieces(BLOCK)]
        found = Entities(parts[0].kinds, np.concatenate([part.rows for part in parts]))
        return [
            patch
            for kind, rows in found.by_kind()
            if kind.type == "resource"
            for patch in patches_of(kind, rows, area)
        ]

    def place(self, scene: Scene, x: int, y: int) -> Place:
        """Of the tile at (x, y), as far as the scene's layers show it."""
        left, top = x - x % CHUNK, y - y % CHUNK
        chunk = Area(left, top, left + CHUNK, top + CHUNK)
        survey = self._survey(scene, chunk)
        entities: list[tuple[str, int | None]] = [
            (kind.name, amount if kind.type == "resource" else None)
            for kind, rows in survey.entities.by_kind()
            if layer_of(kind) in scene.layers
            for amount in amounts_of(_on_tile(rows, kind.box.edges, x, y)).tolist()
        ]
        entities += [
            (cliff.prototype, None)
            for cliff in survey.cliffs
            if max(abs(cliff.x - x - 0.5), abs(cliff.y - y - 0.5)) < _CLIFF_REACH
        ]
        territories = TerritoryMaker(self.surface(scene)).over(chunk)
        guard = territories[0].unit if territories else None
        return Place(survey.tiles.name_at(x, y), entities, guard)


def _overlaps(patch: OrePatch, block: Area) -> bool:
    (left, top), (right, bottom) = np.min(patch.outline, 0), np.max(patch.outline, 0)
    across = left < block.right and block.left < right
    return bool(across and top < block.bottom and block.top < bottom)


def _on_tile(rows: Rows, box: tuple[float, float, float, float], x: int, y: int) -> Rows:
    left, top, right, bottom = box
    across, down = rows[:, rolls.X] - x, rows[:, rolls.Y] - y
    touches = (across + left < 1) & (across + right > 0) & (down + top < 1) & (down + bottom > 0)
    return np.asarray(rows[touches])
