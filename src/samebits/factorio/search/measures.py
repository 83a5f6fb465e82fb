"""What each measure means, as terms for a stage to reduce."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

from samebits.factorio.data.model import GameData, Placeable
from samebits.factorio.data.prototypes import ENEMY_TYPES
from samebits.factorio.kernels import seed_loop
from samebits.factorio.kernels.instructions import Op
from samebits.factorio.kernels.seed_loop import LEAST, PATCH, SUM
from samebits.factorio.language.lowering import Lowering
from samebits.factorio.language.scopes import Names
from samebits.factorio.rules import RULES, Rule
from samebits.factorio.search.areas import SampleArea
from samebits.factorio.search.criteria import Condition
from samebits.factorio.settings import MapSettings
from samebits.factorio.tape.enclosures import cheap_enclosure
from samebits.factorio.tape.graph import Node, in_order, label_of_highest
from samebits.factorio.tape.intervals import intervals
from samebits.support.errors import BadInput, suggest

# A shortcut is worth running only if it has at most this share of the full evaluation's nodes.
_SHORTCUT_SHARE = 0.5
# A survey adds its terms in another order than its screen, which may move the sum's last bits.
_SUMMING_ROOM = 1 - 1e-9
_SPOT_TERMS = {
    "spot_amount": (seed_loop.SPOT_QUANTITIES, SUM),
    "spot_count": (seed_loop.SPOT_ONES, SUM),
    "largest_spot": (seed_loop.SPOT_LOSSES, LEAST),
    "spot_distance": (seed_loop.SPOT_DISTANCES, LEAST),
}


@dataclass(frozen=True)
class Terms:
    """A value is `multiplier` times the reduced terms, over their count if `is_mean`."""

    condition: Condition
    reduction: int
    # The term at a sample, or the spot fields, whose terms `spot_source` names.
    roots: tuple[Node, ...]
    spot_source: int | None = None
    multiplier: float = 1
    is_mean: bool = False
    is_distance: bool = False
    # The range of one term.
    least: float = -math.inf
    most: float = math.inf
    # Cheaper than the term: a guess at it, and a doubt that is above 0 wherever that may be wrong.
    shortcut: tuple[Node, Node] | None = None
    # A screen only rejects seeds. Its value is a bound on the condition's, and is not reported.
    is_screen: bool = False


def terms_of(
    condition: Condition, data: GameData, settings: MapSettings
) -> tuple[list[Terms], list[Rule]]:
    """A condition's stages, and the unconfirmed rules that it rests on."""
    maker = _TermMaker(condition, data, settings)
    terms = list(maker.terms())
    return terms, sorted({*maker.lowering.unconfirmed, *map(RULES.__getitem__, maker.rules)})


def screens_of(condition: Condition, data: GameData, settings: MapSettings) -> list[Terms]:
    """For a condition that a survey measures. Leaving out territories never adds ore."""
    if not condition.ore:
        return []
    (terms,), _ = terms_of(condition, data, settings)
    if terms.is_distance:
        loose = replace(condition, at_least=-math.inf)
    else:
        least = condition.at_least * _SUMMING_ROOM if condition.at_least > 0 else -math.inf
        loose = replace(condition, at_least=least, at_most=math.inf)
    return [replace(terms, condition=loose, is_screen=True)] if loose.is_bounded else []


def _entities(
    data: GameData, settings: MapSettings, types: Collection[str]
) -> dict[str, Placeable]:
    placed = (data.placeables["entity"][name] for name in settings.placed["entity"])
    return {entity.name: entity for entity in placed if entity.type in types}


def placed_resource(ore: str, data: GameData, settings: MapSettings) -> Placeable:
    if ore not in (resources := _entities(data, settings, ["resource"])):
        raise BadInput(f"{settings.planet} has no ore {ore!r}", suggest(ore, resources))
    return resources[ore]


def richness_slider(ore: str, data: GameData, settings: MapSettings) -> float:
    """Spots know nothing of the richness slider, which only the ore's own rule reads."""
    lowering = Lowering(Names(data, settings))
    lowering.lower(f"entity:{ore}:richness")
    read = lowering.settings_read.items()
    return math.prod(value for name, value in read if name.endswith(":richness"))


class _TermMaker:
    def __init__(self, condition: Condition, data: GameData, settings: MapSettings) -> None:
        self._condition, self._data, self._settings = condition, data, settings
        kernel = "point" if condition.measure in _SPOT_TERMS else "grid"
        self.lowering = Lowering(Names(data, settings), kernel)
        self.rules: set[str] = set()
        self._graph = self.lowering.graph
        self._inside, self._distance = SampleArea(condition, settings.map_edges).nodes(self._graph)
        self._tiles = [data.placeables["tile"][name] for name in settings.placed["tile"]]

    def terms(self) -> Iterator[Terms]:
        measure = self._condition.measure
        if measure in _SPOT_TERMS:
            yield self._spots()
        elif measure.endswith("_share"):
            yield from self._share(self._chosen_tiles())
        elif measure == "tile_distance":
            yield self._tile_distance(self._chosen_tiles())
        elif measure == "enemy_distance":
            yield self._enemies()
        elif self._condition.expression:
            yield self._statistic(self.lowering.lower(self._condition.expression))
        else:
            yield self._ore(self._resource())

    def _sampled(self, reduction: int, term: Node) -> Terms:
        neutral = math.inf if reduction == LEAST else 0
        return Terms(self._condition, reduction, (self._inside.choose(term, neutral),))

    def _statistic(self, value: Node) -> Terms:
        if self._condition.measure == "mean":
            return replace(self._sampled(SUM, value), is_mean=True)
        if self._condition.measure == "min":
            return self._sampled(LEAST, value)
        return replace(self._sampled(LEAST, -value), multiplier=-1)

    def _resource(self) -> Placeable:
        return placed_resource(self._condition.ore, self._data, self._settings)

    def _spots(self) -> Terms:
        ore, (source, reduction) = self._resource(), _SPOT_TERMS[self._condition.measure]
        probability = self.lowering.lower(f"entity:{ore.name}:probability")
        fields = [node for node in in_order([probability]) if node.op is Op.SPOT_FIELD]
        names = [self.lowering.spot_names[field] for field in fields]
        wanted = self._condition.spots
        if not fields:
            raise BadInput(f"{ore.name} is not placed by spots", hint="Measure its ore_amount.")
        if not wanted and len(set(names)) > 1:
            raise BadInput(f"spots must name one or more of: {', '.join(dict.fromkeys(names))}")
        for name in set(wanted) - set(names):
            raise BadInput(f"{ore.name} has no spots {name!r}", suggest(name, dict.fromkeys(names)))
        chosen = (f for f, name in zip(fields, names, strict=True) if not wanted or name in wanted)
        self.rules.add("nominal spots")
        terms = Terms(self._condition, reduction, tuple(chosen), source, least=0)
        richness = richness_slider(ore.name, self._data, self._settings)
        if source == seed_loop.SPOT_LOSSES:
            return replace(terms, multiplier=-richness, least=-math.inf, most=0)
        if source == seed_loop.SPOT_QUANTITIES:
            return replace(terms, multiplier=richness)
        return replace(terms, is_distance=source == seed_loop.SPOT_DISTANCES)

    def _tile_values(self) -> list[Node]:
        self.rules.add("tile borders")
        return [self.lowering.lower(f"tile:{tile.name}:probability") for tile in self._tiles]

    def _is_among(self, chosen: Collection[str]) -> Node:
        labels = [tile.name in chosen for tile in self._tiles]
        return label_of_highest(self._tile_values(), labels, self._graph)

    def _may_stand(self, entity: Placeable) -> Node:
        restriction = entity.tile_restriction
        return self._is_among(
            [
                tile.name
                for tile in self._tiles
                if not tile.layers & entity.layers and (not restriction or tile.name in restriction)
            ]
        )

    def _ore(self, ore: Placeable) -> Terms:
        """A tile counts with its probability, which gives what the game places on average."""
        self.rules.add("placement")
        apply, measure = self._graph.apply, self._condition.measure
        probability = self.lowering.lower(f"entity:{ore.name}:probability")
        present = (probability > 0) * self._may_stand(ore)
        if measure == "ore_distance":
            return self._nearest(present, probability)
        term = apply(Op.MIN, probability, 1)
        if measure.endswith("_amount"):
            term *= apply(Op.MAX, 0, self.lowering.lower(f"entity:{ore.name}:richness"))
        terms = self._sampled(
            PATCH if measure.startswith("patch") else SUM, present.choose(term, 0)
        )
        shortcut = self._nothing_unless(probability, 0)
        return replace(terms, multiplier=self._condition.step**2, least=0, shortcut=shortcut)

    def _enemies(self) -> Terms:
        """To the nearest place where the game may put one, whatever its random draws give."""
        self.rules.add("placement")
        if not (enemies := _entities(self._data, self._settings, ENEMY_TYPES)):
            raise BadInput(f"{self._settings.planet} places no enemies by autoplace")
        gate = present = self._graph.term(0)
        for enemy in enemies.values():
            probability = self.lowering.lower(f"entity:{enemy.name}:probability")
            if probability.op is Op.RANDOM_PENALTY:
                probability = probability.operands[2]
            gate += probability > 0
            present += (probability > 0) * self._may_stand(enemy)
        return self._nearest(present, gate)

    def _nearest(self, present: Node, gate: Node) -> Terms:
        terms = self._sampled(LEAST, present.choose(self._distance, math.inf))
        return replace(terms, is_distance=True, shortcut=self._nothing_unless(gate, math.inf))

    def _nothing_unless(self, gate: Node, nothing: float) -> tuple[Node, Node]:
        """The shortcut for a term that counts only where `gate` is above 0."""
        return self._graph.term(nothing), self._inside.choose(gate, 0)

    def _tile_distance(self, chosen: set[str]) -> Terms:
        def distance(is_chosen: Node) -> Terms:
            return self._sampled(LEAST, is_chosen.choose(self._distance, math.inf))

        is_chosen = self._is_among(chosen)
        terms = replace(distance(is_chosen), is_distance=True)
        if not (sides := self._surely_and_possibly(chosen, is_chosen)):
            return terms
        return replace(terms, shortcut=(distance(sides[0]).roots[0], self._doubt(*sides)))

    def _doubt(self, surely: Node, possibly: Node) -> Node:
        return self._inside.choose(possibly - surely, 0)

    def _chosen_tiles(self) -> set[str]:
        names = [tile.name for tile in self._tiles]
        for name in set(self._condition.tiles) - set(names):
            raise BadInput(f"{self._settings.planet} has no tile {name!r}", suggest(name, names))
        water = {tile.name for tile in self._tiles if "water_tile" in tile.layers}
        by_measure = {"water_share": water, "land_share": set(names) - water}
        return by_measure.get(self._condition.measure, set(self._condition.tiles))

    def _share(self, chosen: set[str]) -> Iterator[Terms]:
        def share(is_chosen: Node) -> Terms:
            return replace(self._sampled(SUM, is_chosen), is_mean=True, least=0, most=1)

        condition, is_chosen = self._condition, self._is_among(chosen)
        if not (sides := self._surely_and_possibly(chosen, is_chosen)):
            yield share(is_chosen)
            return
        surely, possibly = sides
        if condition.at_most < 1 and (ends := cheap_enclosure(surely)):
            ceiling = replace(condition, at_least=-math.inf)
            yield replace(share(ends[0]), condition=ceiling, is_screen=True)
        if condition.at_least > 0 and (ends := cheap_enclosure(possibly)):
            floor = replace(condition, at_most=math.inf)
            yield replace(share(ends[1]), condition=floor, is_screen=True)
        yield replace(share(is_chosen), shortcut=(share(surely).roots[0], self._doubt(*sides)))

    def _surely_and_possibly(self, chosen: set[str], is_chosen: Node) -> tuple[Node, Node] | None:
        """Where the tile is surely a chosen one, and where it possibly is.

        Only one side's tiles are evaluated, and held against bounds on the other side's. On
        Nauvis, water's probability is far above or below all land's, except at the very shore.
        """
        values = list(zip(self._tiles, self._tile_values(), strict=True))
        ours = [value for tile, value in values if tile.name in chosen]
        theirs = [value for tile, value in values if tile.name not in chosen]
        cheap, costly = sorted((ours, theirs), key=_size)
        bounds = intervals(costly)
        is_cheap = cheap and _size(cheap) <= _SHORTCUT_SHARE * _size([is_chosen])
        if not is_cheap or any(b.high == math.inf for b in bounds):
            return None
        best = reduce(partial(self._graph.apply, Op.MAX), cheap, self._graph.term(-math.inf))
        floor = max((bound.low for bound in bounds if not bound.may_be_nan), default=-math.inf)
        # Rounding a bound cannot carry it past a binary32 value that it bounds.
        wins, loses = best > max(bound.high for bound in bounds), best < floor
        return (wins, 1 - loses) if cheap is ours else (loses, 1 - wins)


def _size(roots: list[Node]) -> int:
    return sum(node.varies for node in in_order(roots))
