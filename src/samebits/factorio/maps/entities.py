"""Where ore, enemies, trees and rocks stand."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import Placeable
from samebits.factorio.data.prototypes import ENEMY_TYPES
from samebits.factorio.maps import rolls
from samebits.factorio.maps.area import CHUNK, Area
from samebits.factorio.maps.tiles import Terrain, Tiles
from samebits.factorio.surface import Surface
from samebits.factorio.tape.program import Program

Rows = NDArray[np.float64]
_MOST_ATTEMPTS = 256


def layer_of(entity: Placeable) -> str | None:
    """The map layer that shows an entity, if any does."""
    if entity.type == "resource":
        return "ore"
    if entity.type in ENEMY_TYPES:
        return "enemies"
    if entity.type in ("tree", "plant"):
        return "trees"
    return None if entity.type in ("fish", "cliff") else "rocks"


@dataclass(frozen=True, eq=False)
class Entities:
    """Rows of `rolls.KIND`, `X`, `Y` and `RICHNESS`, where a kind is an index into `kinds`."""

    kinds: Sequence[Placeable]
    rows: Rows

    def by_kind(self) -> Iterator[tuple[Placeable, Rows]]:
        for kind in np.unique(self.rows[:, rolls.KIND]).astype(int).tolist():
            yield self.kinds[kind], self.rows[self.rows[:, rolls.KIND] == kind]


class Placer:
    """Places the entities of some layers, as `rolls` describes."""

    def __init__(self, surface: Surface, terrain: Terrain, layers: Collection[str]) -> None:
        self._surface = surface
        known = surface.data.placeables["entity"]
        placed = sorted((known[name] for name in surface.settings.placed["entity"]), key=_turn)
        self.wanted = [entity for entity in placed if layer_of(entity) in layers]
        # Later groups cannot change the draws of earlier ones.
        last_order = self.wanted[-1].order if self.wanted else None
        self.kinds = [
            each for each in placed if last_order is not None and each.order <= last_order
        ]
        self._resources = [each for each in self.kinds if each.type == "resource"]
        self._rules = np.array([self._rule(each) for each in self.kinds], np.int64).reshape(-1, 4)
        self._suits = terrain.suits(self.kinds)
        self._blocks = np.array([terrain.blocks(each.layers) for each in self.kinds])
        self._is_wanted = np.array([each in self.wanted for each in self.kinds])
        self._is_enemy = np.array([each.type in ENEMY_TYPES for each in self.kinds])
        self._rivals = np.array([[_are_rivals(a, b) for a in self.kinds] for b in self.kinds])
        self._boxes = np.array([each.clearance.edges for each in self.kinds], np.float64)
        self._is_sparse = all(layer_of(each) in ("ore", "enemies") for each in self.wanted)
        self._capacity = CHUNK * CHUNK * int(self._rules[:, rolls.ATTEMPTS].sum()) + 1

    def _rule(self, entity: Placeable) -> tuple[int, bool, int, int]:
        group_end = sum(other.order <= entity.order for other in self.kinds)
        is_resource = entity.type == "resource"
        plane = len(self.kinds) + self._resources.index(entity) if is_resource else -1
        return group_end, entity.off_grid, min(max(entity.attempts, 0), _MOST_ATTEMPTS), plane

    def _compile(self, entities: Sequence[Placeable], rich: Sequence[Placeable] = ()) -> Program:
        names = [f"entity:{entity.name}:probability" for entity in entities]
        names += [f"entity:{entity.name}:richness" for entity in rich]
        return self._surface.compile(names, kernel="grid")

    @cached_property
    def chances(self) -> Program:
        """The probability of each wanted entity."""
        return self._compile(self.wanted)

    @cached_property
    def _everything(self) -> Program:
        return self._compile(self.kinds, self._resources)

    def place(self, tiles: Tiles) -> Entities:
        """`tiles` must cover whole chunks."""
        found = [self._in_chunk(chunk, tiles) for chunk in self._chunks(tiles.area)]
        return Entities(self.kinds, np.concatenate([np.empty((0, 4)), *found]))

    def _chunks(self, area: Area) -> Iterator[Area]:
        """Ore and enemies are rare, so it pays to find their chunks before rolling any dice."""
        for strip in area.rows(CHUNK) if self.wanted else ():
            possible: Any = np.ones(strip.width // CHUNK, bool)
            if self._is_sparse:
                chances = self.chances.grid(strip.left, strip.top, strip.width, CHUNK, threads=1)
                possible = (np.fmax.reduce(chances, (0, 1)) > 0).reshape(-1, CHUNK).any(1)
            for left in (strip.left + CHUNK * np.flatnonzero(possible)).tolist():
                yield Area(left, strip.top, left + CHUNK, strip.bottom)

    def _in_chunk(self, chunk: Area, tiles: Tiles) -> Rows:
        planes = self._everything.grid(chunk.left, chunk.top, CHUNK, CHUNK, threads=1)
        ground = tiles.indices[chunk.within(tiles.area)].copy()
        rows = np.empty((self._capacity, 4))
        rows = rows[: rolls.roll(planes, ground, self._suits, self._rules, *chunk[:2], rows)]
        kinds = rows[:, rolls.KIND].astype(int)
        wanted, enemy = self._is_wanted[kinds], self._is_enemy[kinds]
        # Of two enemies that are too close the later one stays, and of two resources the earlier.
        rows = np.concatenate([rows[wanted & ~enemy], rows[wanted & enemy][::-1]])
        kept = rolls.keep_those_with_room(
            rows, self._boxes, self._rivals, self._blocks, tiles.indices, *tiles.area[:2]
        )
        return rows[kept]


def _turn(entity: Placeable) -> tuple[str, str]:
    return entity.order, entity.name


def _are_rivals(first: Placeable, second: Placeable) -> bool:
    """The game's preview lets trees and rocks overlap. Only ore and enemies keep apart."""
    layer = layer_of(first)
    return (
        layer in ("ore", "enemies")
        and layer == layer_of(second)
        and bool(first.layers & second.layers)
    )
