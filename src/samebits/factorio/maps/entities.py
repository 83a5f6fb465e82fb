"""Where ore, enemies, trees and rocks stand: rolling a chunk's queue, and applying it."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from samebits.factorio.data.model import Box, GameData, Placeable
from samebits.factorio.data.prototypes import ENEMY_TYPES
from samebits.factorio.maps import rolls
from samebits.factorio.maps.area import CHUNK, Area
from samebits.factorio.maps.cliffs import CliffGrid, has_cliffs
from samebits.factorio.maps.collisions import Bodies, apply_queue, clear_of_tiles
from samebits.factorio.maps.rolls import Rows
from samebits.factorio.maps.shapes import reach_of, shapes_of
from samebits.factorio.maps.tiles import Terrain, Tiles
from samebits.factorio.maps.transitions import with_transitions
from samebits.factorio.surface import Surface, map_program
from samebits.factorio.tape.program import Program

# Far above any stock entity's. It bounds the room that a chunk's queue can need.
_MOST_ATTEMPTS = 256
# Enough to hide the cost of a call, while all entities' probabilities still fit the cache.
_CHUNKS_PER_RUN = 5
# A crater's segment that faces north, north-east and so on has these orientations.
_SEGMENTS = (
    *("west-to-east", "west-to-south", "north-to-south", "north-to-west"),
    *("east-to-west", "east-to-north", "south-to-north", "south-to-east"),
)


def layer_of(entity: Placeable) -> str | None:
    """The map layer that shows an entity, if any does."""
    if entity.type == "resource":
        return "ore"
    if entity.type in ENEMY_TYPES:
        return "enemies"
    if entity.type in ("tree", "plant"):
        return "trees"
    if entity.type == "cliff":
        return "cliffs"
    return None if entity.type == "fish" else "rocks"


def placed_entities(surface: Surface) -> list[Placeable]:
    """In the order of their turns. Even one that places nothing uses up draws."""
    placed = (surface.data.placeables["entity"][it] for it in surface.settings.placed["entity"])
    return sorted(placed, key=lambda entity: (entity.order, entity.name))


@dataclass(frozen=True)
class Part:
    """A whole entity, or one segment of a crater."""

    offset: tuple[float, float]
    box: Box
    clearance: Box
    orientation: str | None = None


def parts_of(entity: Placeable, data: GameData) -> list[Part]:
    crater = data.entity_rules[entity.name].crater
    if crater is None or entity.name not in data.cliffs:
        return [Part((0, 0), entity.box, entity.clearance)]
    parts = []
    for x, y, turns in crater.segments:
        orientation = _SEGMENTS[round(turns * len(_SEGMENTS)) % len(_SEGMENTS)]
        box = data.cliffs[entity.name].boxes.get(orientation, entity.box)
        parts.append(Part((int(x * 256) / 256, int(y * 256) / 256), box, box, orientation))
    return parts


@dataclass(frozen=True, eq=False)
class Entities:
    """A table with the columns of `rolls`, in which a kind is an index into `kinds`."""

    kinds: Sequence[Placeable]
    rows: Rows

    def by_kind(self) -> Iterator[tuple[Placeable, Rows]]:
        for kind in np.unique(self.rows[:, rolls.KIND]).astype(int).tolist():
            yield self.kinds[kind], self.rows[self.rows[:, rolls.KIND] == kind]


class Placer:
    """Places some entities, along with all others that they depend on."""

    def __init__(
        self,
        surface: Surface,
        terrain: Terrain,
        names: Collection[str],
        *,
        with_cliffs: bool,
        applies: bool,
    ) -> None:
        """With `applies`, the queue will be applied, so whatever can block or destroy matters."""
        self._surface, self._terrain = surface, terrain
        placed = placed_entities(surface)
        self.wanted = [entity for entity in placed if entity.name in names]
        cliff = (
            surface.data.cliffs[surface.settings.cliff_name or ""] if has_cliffs(surface) else None
        )
        self._cliff_layers = cliff.layers if cliff else frozenset()
        self.needs_cliffs = with_cliffs and cliff is not None
        self._needed = list(self.wanted)
        if applies:
            self._add_what_interferes(placed)
        # Later groups cannot change the draws of earlier ones.
        last = max((entity.order for entity in self._needed), default=None)
        self.kinds = [entity for entity in placed if last is not None and entity.order <= last]
        self._resources = [each for each in self.kinds if each.type == "resource"]
        self._rules = np.array([self._rule(each) for each in self.kinds], np.int64).reshape(-1, 4)
        self._suits = terrain.suits(self.kinds)
        self._transitions = [surface.data.entity_rules[it.name].transitions for it in self.kinds]
        self._is_needed = np.array([each in self._needed for each in self.kinds], bool)
        self._is_sparse = all(layer_of(each) in ("ore", "enemies") for each in self._needed)

    def _add_what_interferes(self, placed: Sequence[Placeable]) -> None:
        def interferes(other: Placeable) -> bool:
            removes_trees = self._surface.data.entity_rules[other.name].tree_removal_probability > 0
            return (self.needs_cliffs and other.removes_cliffs) or any(
                self._collide(entity, other) or (removes_trees and layer_of(entity) == "trees")
                for entity in self._needed
            )

        while True:
            self.needs_cliffs |= any(map(self._is_blocked_by_cliffs, self._needed))
            more = [other for other in placed if other not in self._needed and interferes(other)]
            if not more:
                return
            self._needed += more

    def _collide(self, first: Placeable, second: Placeable) -> bool:
        a, b = (self._surface.data.entity_rules[each.name] for each in (first, second))
        if first.layers == second.layers and not (
            a.collides_with_own_mask or b.collides_with_own_mask
        ):
            return False
        return (
            a.collides_with_entities
            and b.collides_with_entities
            and bool(first.layers & second.layers)
        )

    def _is_blocked_by_cliffs(self, entity: Placeable) -> bool:
        rule = self._surface.data.entity_rules[entity.name]
        return rule.collides_with_entities and bool(entity.layers & self._cliff_layers)

    def _rule(self, entity: Placeable) -> tuple[int, bool, int, int]:
        group_end = sum(other.order <= entity.order for other in self.kinds)
        is_resource = entity.type == "resource"
        plane = len(self.kinds) + self._resources.index(entity) if is_resource else -1
        return group_end, entity.off_grid, min(max(entity.attempts, 0), _MOST_ATTEMPTS), plane

    def _compile(self, entities: Sequence[Placeable], rich: Sequence[Placeable] = ()) -> Program:
        names = [f"entity:{entity.name}:probability" for entity in entities]
        names += [f"entity:{entity.name}:richness" for entity in rich]
        return map_program(self._surface, tuple(names))

    @cached_property
    def chances(self) -> Program:
        """The probability of each wanted entity."""
        return self._compile(self.wanted)

    @cached_property
    def _needed_chances(self) -> Program:
        return self.chances if self._needed == self.wanted else self._compile(self._needed)

    @cached_property
    def _everything(self) -> Program:
        return self._compile(self.kinds, self._resources)

    @cached_property
    def _bodies(self) -> Bodies:
        data, kinds = self._surface.data, self.kinds
        rules = [data.entity_rules[entity.name] for entity in kinds]
        own = [parts_of(entity, data) for entity in kinds]
        parts, counts = list(chain(*own)), np.array([len(each) for each in own])
        boxes = shapes_of(part.box for part in parts)
        return Bodies(
            first_part=np.cumsum(counts) - counts,
            parts=counts,
            fewest_parts=np.array([it.crater.fewest_segments if it.crater else 1 for it in rules]),
            is_tree=np.array([layer_of(it) == "trees" for it in kinds]),
            is_blocked_by_cliffs=np.array([self._is_blocked_by_cliffs(it) for it in kinds]),
            # A resource clears the whole tiles under its box.
            cliff_removal=np.array(
                [math.ceil(it.box.right - 0.5) + 0.5 if it.removes_cliffs else 0.0 for it in kinds]
            ),
            tree_removal=np.array([it.tree_removal_probability for it in rules]),
            tree_removal_distance=np.array([it.tree_removal_distance for it in rules]),
            collides=np.array([[self._collide(a, b) for a in kinds] for b in kinds]),
            blocks=np.array([self._terrain.blocks(it.layers) for it in kinds]),
            offsets=np.array([part.offset for part in parts], np.float64).reshape(-1, 2),
            boxes=boxes,
            clearances=shapes_of(part.clearance for part in parts),
            reach=reach_of(boxes),
        )

    def queue(self, tiles: Tiles, seed: int) -> Rows:
        """What the dice give on whole chunks, in the order in which it is applied."""
        attempts = self._rules[:, rolls.ATTEMPTS].sum()
        out = np.empty((_CHUNKS_PER_RUN * CHUNK * CHUNK * attempts + 1, rolls.COLUMNS))
        found = [out[:0]]
        for run in self._runs(tiles.area, seed):
            corner = run.left, run.top
            planes = self._everything.grid(*corner, run.width, CHUNK, threads=1, surface_seed=seed)
            ground, suits = tiles.indices[run.within(tiles.area)].copy(), self._suits
            if any(self._transitions):
                around = self._terrain.over(run.grown(1), tiles.view, seed)
                places, suits = with_transitions(around, suits, self._transitions)
                ground = places.reshape(ground.shape)
            found.append(out[: rolls.roll(planes, ground, suits, self._rules, corner, out)].copy())
        rows = np.concatenate(found)
        return np.asarray(rows[self._is_needed[rows[:, rolls.KIND].astype(int)]])

    def _runs(self, area: Area, seed: int) -> Iterator[Area]:
        """Rows of a few chunks in which dice must be rolled.

        Ore and enemies are rare, so it pays to find their chunks first.
        """
        for strip in area.rows(CHUNK) if self._needed else ():
            possible = np.ones(strip.width // CHUNK, bool)
            if self._is_sparse:
                chances = self._needed_chances.grid(
                    strip.left, strip.top, strip.width, CHUNK, threads=1, surface_seed=seed
                )
                possible[:] = (np.fmax.reduce(chances, (0, 1)) > 0).reshape(-1, CHUNK).any(1)
            ends = np.flatnonzero(np.diff(possible, prepend=False, append=False))
            for west, east in (strip.left + CHUNK * ends).reshape(-1, 2).tolist():
                run = Area(west, strip.top, east, strip.bottom)
                yield from run.pieces(_CHUNKS_PER_RUN * CHUNK)

    def applied(self, queue: Rows, tiles: Tiles, cliffs: CliffGrid) -> Rows:
        """What stands once the queue is applied. Resources take their toll of `cliffs`."""
        if not len(queue):
            return queue
        corner = tiles.area.left, tiles.area.top
        rows = apply_queue(queue, self._bodies, tiles.indices, cliffs, corner)
        return np.asarray(rows[rows[:, rolls.KIND] >= 0])

    def previewed(self, queue: Rows, tiles: Tiles) -> Rows:
        """What a preview keeps of the queue: all that touches no tile that it collides with."""
        if not len(queue):
            return queue
        rooms = shapes_of(entity.clearance for entity in self.kinds)
        rooms[:, :2] -= tiles.area.left, tiles.area.top
        return queue[clear_of_tiles(queue, rooms, self._bodies.blocks, tiles.indices)]
