"""The entities of an area, one by one."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import Placeable
from samebits.factorio.maps import rolls
from samebits.factorio.maps.area import Area, checked_area
from samebits.factorio.maps.entities import Entities, layer_of, parts_of, placed_entities
from samebits.factorio.maps.landscape import Landscape
from samebits.factorio.maps.layers import View
from samebits.factorio.maps.pieces import SURVEY_PIECE, in_parallel
from samebits.factorio.maps.rolls import Rows
from samebits.factorio.surface import Surface
from samebits.support.errors import BadInput, suggest

_GROUPS_BY_TYPE = {"unit-spawner": "nests", "turret": "worms", "fish": "fish"}
GROUPS = ("ore", "cliffs", "enemies", "nests", "worms", "trees", "rocks", "fish")


class Entity(NamedTuple):
    name: str
    x: float
    y: float
    amount: int | None = None
    """Of a resource."""
    orientation: str | None = None
    """Of a cliff."""


def named_prototypes(surface: Surface, names: Iterable[str]) -> set[str]:
    """The prototypes that some names of prototypes and of `GROUPS` stand for on this planet."""
    known, cliff = surface.data.placeables["entity"], surface.settings.cliff_name
    meanings: dict[str, set[str]] = {group: set() for group in GROUPS}
    for entity in placed_entities(surface):
        for word in filter(None, (entity.name, layer_of(entity), _GROUPS_BY_TYPE.get(entity.type))):
            meanings.setdefault(word, set()).add(entity.name)
    if cliff:
        meanings.setdefault(cliff, set()).add(cliff)
        meanings["cliffs"].add(cliff)
    chosen = set()
    for name in names:
        if name not in meanings and name not in known:
            raise BadInput(f"no entity {name!r:.60}", suggest(name, meanings))
        if name not in meanings and not _is_switched_off(surface, known[name]):
            raise BadInput(f"{surface.settings.planet} places no {name}", suggest(name, meanings))
        chosen |= meanings.get(name, set())
    return chosen


def _is_switched_off(surface: Surface, entity: Placeable) -> bool:
    """One whose control is at "none" may still be asked for. There are then none of it."""
    return surface.settings.constants.get(f"control:{entity.control}:size") == 0


def amounts_of(rows: Rows) -> NDArray[np.int64]:
    """A resource's amount is its richness rounded down, as a whole number of 32 bits."""
    amounts: NDArray[np.int64] = np.clip(rows[:, rolls.RICHNESS], 1, 2**32 - 1).astype(np.int64)
    return amounts


def find_resources(surface: Surface, area: Area, view: View, threads: int | None) -> Entities:
    landscape = Landscape.of_layers(surface, view, ["ore"])
    kinds = landscape.placer.kinds
    is_resource = np.array([kind.type == "resource" for kind in kinds], bool)

    def within(piece: Area) -> Rows:
        rows = landscape.survey(piece).entities.rows
        rows = rows[is_resource[rows[:, rolls.KIND].astype(int)]]
        inside: Rows = rows[piece.holds(rows[:, rolls.X], rows[:, rolls.Y])]
        return inside

    found = [rows for _, rows in in_parallel(within, area.pieces(SURVEY_PIECE), "Ore", threads)]
    return Entities(kinds, np.concatenate(found))


def find_entities(
    surface: Surface,
    area: Sequence[int],
    *,
    names: Collection[str] | None = None,
    view: View = "surface",
    threads: int | None = None,
) -> list[Entity]:
    """The entities of `area` = (left, top, right, bottom), row by row.

    As in the game's `find_entities_filtered`, an entity counts if its collision box reaches into
    the area. A cliff counts by its position. `names` keeps only some prototypes, or groups of them:
    ore, cliffs, enemies, nests, worms, trees, rocks and fish.
    """
    bounds = checked_area(area)
    asked = GROUPS if names is None else [names] if isinstance(names, str) else names
    wanted = named_prototypes(surface, asked)
    landscape = Landscape(surface, view, wanted, cliffs=surface.settings.cliff_name in wanted)

    def within(piece: Area) -> list[Entity]:
        survey = landscape.survey(piece, frame=bounds)
        found = [
            Entity(cliff.prototype, cliff.x, cliff.y, orientation=cliff.orientation)
            for cliff in survey.cliffs
            if piece.holds(cliff.x, cliff.y)
        ]
        for kind, rows in survey.entities.by_kind():
            if kind.name in wanted:
                found += _listed(surface, kind, rows[_belongs(kind, rows, piece, bounds)], view)
        return found

    pieces = in_parallel(within, bounds.pieces(SURVEY_PIECE), "Entities", threads)
    entities = [entity for _, found in pieces for entity in found]
    # One key at a time, which is quicker than making a tuple for each entity.
    for key in ("name", "x", "y"):
        entities.sort(key=attrgetter(key))
    return entities


def _belongs(kind: Placeable, rows: Rows, piece: Area, bounds: Area) -> NDArray[np.bool_]:
    """One that reaches in from outside `bounds` belongs to the nearest piece."""
    x, y = rows[:, rolls.X], rows[:, rolls.Y]
    if kind.type == "cliff":
        return np.asarray(piece.holds(x, y))
    left, top, right, bottom = kind.box.edges
    reaches = (x + right >= bounds.left) & (x + left <= bounds.right)
    reaches &= (y + bottom >= bounds.top) & (y + top <= bounds.bottom)
    nearest = np.clip(x, bounds.left, bounds.right - 1), np.clip(y, bounds.top, bounds.bottom - 1)
    return np.asarray(reaches & piece.holds(*nearest))


def _listed(surface: Surface, kind: Placeable, rows: Rows, view: View) -> Iterator[Entity]:
    # A preview has a crater as one entity, and a surface has its segments.
    facing = [
        part.orientation if view == "surface" else None for part in parts_of(kind, surface.data)
    ]
    x, y = rows[:, [rolls.X, rolls.Y]].T.tolist()
    amounts = amounts_of(rows).tolist() if kind.type == "resource" else repeat(None)
    orientations = [facing[part] for part in rows[:, rolls.PART].astype(int).tolist()]
    return map(Entity._make, zip(repeat(kind.name), x, y, amounts, orientations, strict=False))


def counts_of(entities: Iterable[Entity]) -> dict[str, int]:
    """By prototype name, the commonest first."""
    return dict(Counter(entity.name for entity in entities).most_common())
