"""The measures that need a whole area at once: entities, land, groups of patches, territories.

The native loop reduces one batch of samples after another. These cannot be taken that way, so each
seed's area is generated or sampled whole, and measured with NumPy. That takes milliseconds and not
microseconds, so they run last, on the seeds that passed all else.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from samebits.factorio.kernels.seed_loop import LEAST, SUM
from samebits.factorio.maps import rolls
from samebits.factorio.maps.census import amounts_of, named_prototypes
from samebits.factorio.maps.landscape import Landscape
from samebits.factorio.maps.pieces import SURVEY_PIECE
from samebits.factorio.maps.spots import SpotFinder
from samebits.factorio.maps.territories import TerritoryMaker
from samebits.factorio.maps.tiles import Terrain
from samebits.factorio.rules import RULES, Rule
from samebits.factorio.search import land
from samebits.factorio.search.areas import SampleArea
from samebits.factorio.search.criteria import Condition
from samebits.factorio.search.measures import placed_resource, richness_slider, terms_of
from samebits.factorio.search.steps import Mask, SeedArray, Values
from samebits.factorio.surface import Surface
from samebits.factorio.tape.program import Program
from samebits.support.errors import BadInput, suggest

Numbers = NDArray[np.float64]
# A row of x, y and amount for each spot, patch or entity.
Things = NDArray[np.float64]
# From a surface seed to the condition's value.
Measure = Callable[[int], float]

# A wall through a million samples already takes many seconds a seed.
MOST_WALL_SAMPLES_ACROSS = 1024
# Rough costs in nanoseconds: of any survey, of a sample, of a sample that a wall may cross, and of
# a generated tile. They only order steps and size the first tasks.
_SURVEY_COST, _SAMPLE_COST, _WALL_COST, _TILE_COST = 3e5, 200, 2000, 800
_TOUCHING = np.ones((3, 3))


class _Site:
    """A condition's area on one planet, and what its measure turns out to cost and to rest on."""

    def __init__(self, condition: Condition, surface: Surface) -> None:
        self.condition, self.surface = condition, surface
        self.area = SampleArea(condition, surface.settings.map_edges)
        self.cost = _SURVEY_COST
        self.rules: set[Rule] = set()
        self._territories = TerritoryMaker(surface) if condition.outside_territories else None
        if self._territories:
            if not self._territories.units:
                raise BadInput(f"{surface.settings.planet} has no territories")
            self.area.bounds()  # Refuses an area whose chunks would be too many.
            self.rules.add(RULES["territories"])

    def is_unguarded(self, x: Numbers, y: Numbers, seed: int) -> Mask:
        if not self._territories:
            return np.ones(np.broadcast_shapes(x.shape, y.shape), bool)
        return np.asarray(self._territories.numbers_at(x, y, seed, only_guarded=True) == 0)

    def admitted(self, things: Things, seed: int) -> Things:
        inside = things[self.area.reach(*things.T[:2]) < self.condition.within]
        return inside[self.is_unguarded(inside[:, 0], inside[:, 1], seed)]

    def nearest(self, things: Things) -> float:
        dx, dy = (things[:, :2] - self.condition.center).T
        return float(np.sqrt(dx * dx + dy * dy).min(initial=math.inf))


def _entities(site: _Site) -> Callable[[int], Things]:
    surface, bounds = site.surface, site.area.bounds()
    wanted = named_prototypes(surface, site.condition.entities)
    landscape = Landscape(surface, "surface", wanted, cliffs=surface.settings.cliff_name in wanted)
    resources = named_prototypes(surface, ["ore"])
    if site.condition.measure == "entity_amount" and (others := wanted - resources):
        raise BadInput(f"{min(others)} is not ore, so it has no amount", "Use entity_count.")
    is_wanted = np.array([kind.name in wanted for kind in landscape.placer.kinds], bool)
    site.rules |= {*landscape.terrain.program.unconfirmed, *landscape.placer.chances.unconfirmed}
    site.rules.add(RULES["order of generation"])
    site.cost += _TILE_COST * bounds.width * bounds.height

    def find(seed: int) -> Things:
        found = []
        for piece in bounds.pieces(SURVEY_PIECE):
            survey = landscape.survey(piece, seed=seed)
            rows = survey.entities.rows
            rows = rows[is_wanted[rows[:, rolls.KIND].astype(int)]]
            cliffs = np.reshape([(cliff.x, cliff.y, 0) for cliff in survey.cliffs], (-1, 3))
            things = np.r_[np.c_[rows[:, [rolls.X, rolls.Y]], amounts_of(rows)], cliffs]
            found.append(things[piece.holds(things[:, 0], things[:, 1])])
        return site.admitted(np.concatenate(found), seed)

    return find


def _spot_lists(site: _Site, ores: Sequence[str]) -> dict[str, Callable[[int], Things]]:
    """`spots` names expressions of any of the ores, and each ore takes those that it has."""
    surface, wanted = site.surface, site.condition.spots
    data, settings = surface.data, surface.settings
    finders = {ore: SpotFinder(surface, placed_resource(ore, data, settings).name) for ore in ores}
    known = dict.fromkeys(source for finder in finders.values() for source in finder.sources)
    for name in set(wanted) - known.keys():
        raise BadInput(f"there are no spots {name!r}", suggest(name, known))
    site.rules.add(RULES["nominal spots"])
    bounds, lock = site.area.tiles(), Lock()

    def lister(ore: str) -> Callable[[int], Things]:
        finder, richness = finders[ore], richness_slider(ore, data, settings)
        sources = [source for source in finder.sources if not wanted or source in wanted]
        if not sources or (not wanted and len(sources) > 1):
            raise BadInput(f"spots must name one or more of: {', '.join(finder.sources)}")
        site.rules.update(finder.unconfirmed)
        finder.regions_of(bounds)

        def find(seed: int) -> Things:
            with lock:
                spots = [spot[:3] for spot in finder.over(bounds, seed, sources)]
            return site.admitted(np.reshape(spots, (-1, 3)) * (1, 1, richness), seed)

        return find

    return {ore: lister(ore) for ore in finders}


def _count(site: _Site, find: Callable[[int], Things]) -> Measure:
    """One of the measures that entities and spots have in common."""
    reductions: dict[str, Callable[[Things], float]] = {
        **dict.fromkeys(("entity_count", "spot_count"), len),
        **dict.fromkeys(("entity_amount", "spot_amount"), lambda things: things[:, 2].sum()),
        **dict.fromkeys(("entity_distance", "spot_distance"), site.nearest),
        "largest_spot": lambda things: things[:, 2].max(initial=0),
    }
    reduce = reductions[site.condition.measure]
    return lambda seed: reduce(find(seed))


class _OreSamples:
    """The terms that the native loop would reduce, as a grid, with territories left out."""

    def __init__(self, site: _Site, condition: Condition) -> None:
        (self.terms,), rules = terms_of(condition, site.surface.data, site.surface.settings)
        self._site, self._program = site, Program(self.terms.roots, 0)
        self._x, self._y = site.area.grid()
        site.rules.update(rules)
        site.cost += _SAMPLE_COST * self._x.size * self._y.size

    def _grid(self, seed: int) -> Numbers:
        x, y, step = self._x, self._y, self._site.condition.step
        (terms,) = self._program.grid(
            x[0], y[0, 0], x.size, y.size, step=step, threads=1, surface_seed=seed
        )
        neutral = math.inf if self.terms.reduction == LEAST else 0
        return np.where(self._site.is_unguarded(x, y, seed), terms.astype(np.float64), neutral)

    def patches(self, seed: int) -> Things:
        """Each group of touching samples, at their mean position."""
        terms = self._grid(seed)
        rows, columns = np.nonzero(terms > 0)
        labels = ndimage.label(terms > 0, _TOUCHING)[0][rows, columns] - 1
        parts = self._x[columns], self._y[rows, 0], terms[rows, columns]
        (x, y, amounts), counts = (np.bincount(labels, part) for part in parts), np.bincount(labels)
        return np.column_stack([x / counts, y / counts, amounts * self.terms.multiplier])

    def value(self, seed: int) -> float:
        if self.terms.reduction == LEAST:
            return float(self._grid(seed).min())
        if self.terms.reduction == SUM:
            return float(self._grid(seed).sum() * self.terms.multiplier)
        return float(self.patches(seed)[:, 2].max(initial=0))


def spread(ores: Sequence[str], places: Mapping[str, Numbers]) -> float:
    """The least distance within which a patch of the first ore has one of each of the others.

    An ore that is listed n times needs n patches, so it is its nth nearest that counts. For the
    first ore, the nearest is the patch itself.
    """
    anchors = places[ores[0]]
    farthest = np.zeros(len(anchors))
    for ore, count in Counter(ores).items():
        if len(places[ore]) < count:
            return math.inf
        distances, _ = KDTree(places[ore]).query(anchors, [count])
        farthest = np.maximum(farthest, distances[:, 0])
    return float(farthest.min())


def _spread(site: _Site, lists: Mapping[str, Callable[[int], Things]]) -> Measure:
    def measure(seed: int) -> float:
        found = {ore: find(seed) for ore, find in lists.items()}
        least = site.condition.least_amount
        large = {ore: things[things[:, 2] >= least, :2] for ore, things in found.items()}
        return spread(site.condition.ores, large)

    return measure


def _patch_spread(site: _Site) -> Measure:
    one_ore = replace(site.condition, measure="patch_amount")
    ores = dict.fromkeys(site.condition.ores)
    return _spread(site, {it: _OreSamples(site, replace(one_ore, ore=it)).patches for it in ores})


class _LandSamples:
    """With step 1 the tiles are the surface's, since its correction opens and closes thin gaps."""

    def __init__(self, site: _Site) -> None:
        self._condition, self._terrain = site.condition, Terrain(site.surface)
        self._x, self._y = x, y = site.area.grid()
        self._bounds = site.area.tiles()
        self._reach, self._step = site.area.reach(x, y), site.condition.step
        self._inside = self._reach < site.condition.within
        center_x, center_y = site.condition.center
        self._center = int(np.abs(y - center_y).argmin()), int(np.abs(x - center_x).argmin())
        self._is_land = ~self._terrain.blocks(frozenset(["water_tile"]))
        if not self._inside.any():
            raise BadInput("no sample lies in the area", hint="Lower step, or raise within.")
        rule = "order of generation" if self._step == 1 else "tile borders"
        site.rules |= {*self._terrain.program.unconfirmed, RULES[rule]}
        has_wall = site.condition.measure.startswith("choke")
        site.cost += self._inside.size * (_WALL_COST if has_wall else _SAMPLE_COST)
        if has_wall and max(self._inside.shape) > MOST_WALL_SAMPLES_ACROSS + 3:
            limit = f"the limit of {MOST_WALL_SAMPLES_ACROSS:,} samples across"
            raise BadInput(f"the area is over {limit}", hint="Raise step, or lower within.")

    def _land(self, seed: int) -> Mask:
        if self._step == 1:
            return self._is_land[self._terrain.over(self._bounds, "surface", seed).indices]
        x, y = self._x, self._y
        return self._is_land[self._terrain.sampled(x[0], y[0, 0], x.size, y.size, self._step, seed)]

    def island_area(self, seed: int) -> float:
        return land.largest_island(self._land(seed), self._inside) * self._step**2

    def joined_land(self, seed: int) -> float:
        joined = land.joined_to(self._land(seed) & self._inside, self._center)
        return int(joined.sum()) * self._step**2

    def _wall(self, seed: int) -> Mask | None:
        """None if the centre is in the water, so that there is nothing to defend."""
        joined = land.joined_to(self._land(seed), self._center)
        if not joined.any():
            return None
        core = self._reach < self._condition.beyond
        core[self._center] = True
        return land.shortest_wall(joined, core, ~self._inside)

    def choke_width(self, seed: int) -> float:
        wall = self._wall(seed)
        return math.inf if wall is None else int(wall.sum()) * self._step

    def choke_points(self, seed: int) -> float:
        wall = self._wall(seed)
        return math.inf if wall is None else land.piece_count(wall)


def _of_spots(site: _Site) -> Measure:
    return _count(site, _spot_lists(site, [site.condition.ore])[site.condition.ore])


_ALWAYS: dict[str, Callable[[_Site], Measure]] = {
    **dict.fromkeys(
        ("entity_count", "entity_amount", "entity_distance"),
        lambda site: _count(site, _entities(site)),
    ),
    "island_area": lambda site: _LandSamples(site).island_area,
    "joined_land": lambda site: _LandSamples(site).joined_land,
    "choke_width": lambda site: _LandSamples(site).choke_width,
    "choke_points": lambda site: _LandSamples(site).choke_points,
    "spot_spread": lambda site: _spread(site, _spot_lists(site, site.condition.ores)),
    "patch_spread": _patch_spread,
}
# The native loop has these, but knows nothing of territories.
_OUTSIDE_TERRITORIES: dict[str, Callable[[_Site], Measure]] = {
    **dict.fromkeys(("spot_amount", "spot_count", "largest_spot", "spot_distance"), _of_spots),
    **dict.fromkeys(
        ("ore_amount", "ore_tiles", "ore_distance", "patch_amount", "patch_tiles"),
        lambda site: _OreSamples(site, site.condition).value,
    ),
}


def needs_survey(condition: Condition) -> bool:
    return condition.measure in _ALWAYS or condition.outside_territories


class SurveyStep:
    """One condition. Its surface's own seed plays no part."""

    def __init__(self, condition: Condition, column: int, surface: Surface) -> None:
        self._condition, self._column, self._surface = condition, column, surface
        site = _Site(condition, surface)
        self._measure = (_ALWAYS | _OUTSIDE_TERRITORIES)[condition.measure](site)
        self.cost, self.is_bounded = site.cost, condition.is_bounded
        self.unconfirmed = sorted(site.rules)

    def __reduce__(self) -> tuple[object, ...]:
        """A worker compiles it again."""
        return SurveyStep, (self._condition, self._column, self._surface)

    def apply(self, seeds: SeedArray, values: Values, *, in_full: bool) -> Mask:
        surface_seeds = map(self._surface.settings.surface_seed, seeds.tolist())
        values[:, self._column] = [self._measure(seed) for seed in surface_seeds]
        return self._condition.admits(values[:, self._column]) | in_full
