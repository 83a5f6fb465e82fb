"""A search: criteria, compiled for some game data and for each combination of map settings."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial

import numpy as np

from samebits.factorio.data.loader import load_data
from samebits.factorio.data.model import GameData
from samebits.factorio.exchange.strings import strings_for_seeds
from samebits.factorio.search.criteria import Criteria, read_criteria
from samebits.factorio.search.hits import SCORE, SEED, VALUES, Hit, Table, ranked
from samebits.factorio.search.plan import make_plan
from samebits.factorio.search.seeds import Seeds, are_among, as_seeds, seeds_at
from samebits.factorio.search.steps import SeedArray
from samebits.factorio.search.sweep import BaseSettings, Choice, Choices, combinations, describe
from samebits.factorio.search.tasks import scan_in_order
from samebits.factorio.settings import HOME_PLANET
from samebits.factorio.surface import Surface
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.support.terminal import note


class Variant:
    """The criteria under one combination of a sweep's settings."""

    def __init__(
        self, criteria: Criteria, data: GameData, base: BaseSettings, choices: Choices
    ) -> None:
        self.choices, self._data = choices, data
        self.resolve = cache(partial(base.resolve, data, choices))
        try:
            home = self.resolve(HOME_PLANET if HOME_PLANET in data.planets else criteria.planets[0])
            self.plan = make_plan(criteria, data, self.resolve)
        except BadInput as error:
            place = f"with {describe(choices)}: " if choices else ""
            raise BadInput(place + error.message, error.hint) from None
        self.exchange = strings_for_seeds(data, home.choices)
        self.unconfirmed = {name: rules for name, rules in self.plan.unconfirmed.items() if rules}

    def surface(self, planet: str, map_seed: int) -> Surface:
        settings = self.resolve(planet)
        return Surface(self._data, settings, settings.surface_seed(map_seed))


class Search:
    """A *place* counts through all the seeds under the first variant, then the second, and so on.

    With a sweep, a table of hits has one more column, the last, for the variant's number.
    """

    def __init__(
        self,
        criteria: Criteria,
        data: GameData,
        base: BaseSettings,
        *,
        sweep: Mapping[str, Sequence[Choice]] | None = None,
        merge_twins: bool = False,
        threads: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.criteria, self.data, self.threads = criteria, data, threads
        self.merges_twins, self._has_sweep = merge_twins, bool(sweep)
        self.variants = [Variant(criteria, data, base, it) for it in combinations(sweep or {})]
        planets = criteria.planets
        resolved = (variant.resolve(planet) for variant in self.variants for planet in planets)
        for text in dict.fromkeys(text for settings in resolved for text in settings.notes):
            note(f"note: {text}")
        self.scan = partial(scan_in_order, threads=threads, scheduler=scheduler)
        columns = VALUES + self.variants[0].plan.columns
        self.no_hits: Table = np.empty((0, columns + 1 if sweep else columns))

    @property
    def identity(self) -> dict[str, str]:
        """All that the results depend on, besides the seeds. Checkpoints hold a hash of each."""
        planets = self.criteria.planets
        settings = (
            describe(variant.choices) + variant.resolve(planet).fingerprint
            for variant in self.variants
            for planet in planets
        )
        # Only surveys read the rules of generated surfaces, and older checkpoints know none.
        rules = self.data.rules_fingerprint if self.variants[0].plan.has_surveys else ""
        return {
            "criteria": self.criteria.identity,
            "game data or mods": self.data.fingerprint + rules,
            "settings": " ".join(settings),
        }

    def tables(
        self, seeds: Seeds, start: int = 0
    ) -> Generator[tuple[int, list[int], Table], None, None]:
        """For each task from place `start` on: where it ended, and its hits' places and rows."""
        for number, variant in enumerate(self.variants):
            first = number * len(seeds)
            if start >= first + len(seeds):
                continue
            with closing(self.scan(variant.plan, seeds, max(start - first, 0))) as tasks:
                for end, (places, values, _) in tasks:
                    table = np.c_[seeds_at(seeds, places), self.criteria.score.of(values), values]
                    if self._has_sweep:
                        table = np.c_[table, np.full(len(places), number)]
                    yield first + end, (first + places).tolist(), table

    def variant_numbers(self, table: Table) -> list[int]:
        return table[:, -1].astype(int).tolist() if self._has_sweep else [0] * len(table)

    def best_of(self, count: int, *tables: Table) -> Table:
        rows = ranked(np.concatenate(tables))
        if self.merges_twins:
            pairs = np.c_[np.minimum(rows[:, SEED], self._twins(rows)), self.variant_numbers(rows)]
            rows = rows[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]
        return rows[:count]

    def _twins(self, table: Table) -> SeedArray:
        """Twins differ in the last bit of the surface seed, on the first condition's planet."""
        offset = self.variants[0].resolve(self.criteria.planets[0]).seed_offset
        return (((table[:, SEED].astype(np.int64) + offset) ^ 1) - offset).astype(np.uint32)

    def hits(self, table: Table) -> Iterator[Hit]:
        names = [condition.name for condition in self.criteria.conditions]
        leaders = [condition.name for condition in self.criteria.leaders]
        for row, number in zip(table.tolist(), self.variant_numbers(table), strict=True):
            seed, variant = int(row[SEED]), self.variants[number]
            yield Hit(
                seed,
                row[SCORE],
                dict(zip(names, row[VALUES:], strict=False)),
                variant.exchange(seed),
                variant.unconfirmed,
                dict(zip(leaders, row[VALUES + len(names) :], strict=False)),
                variant.choices,
            )

    def best_hits(self, best: Table, seeds: Seeds) -> Iterator[Hit]:
        """As `hits`. If twins are merged, each names its twin, where that passes too.

        The worse twin may have left the list before the better one came, so it is tried again.
        """
        twins, numbers = self._twins(best), self.variant_numbers(best)
        passing: set[tuple[int, int]] = set()
        for number in set(numbers) if self.merges_twins else ():
            tried = twins[np.equal(numbers, number) & are_among(twins, seeds)]
            for _, found in self.scan(self.variants[number].plan, tried, 0):
                passing.update((twin, number) for twin in tried[found.places].tolist())
        for hit, twin, number in zip(self.hits(best), twins.tolist(), numbers, strict=True):
            yield replace(hit, twin=twin) if (twin, number) in passing else hit


def search_seeds(
    criteria: StrPath | Mapping[str, object],
    seeds: Iterable[int],
    *,
    top: int | None = None,
    merge_twins: bool = False,
    sweep: Mapping[str, Sequence[Choice]] | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    data: GameData | None = None,
    settings: Mapping[str, object] | StrPath | None = None,
    preset: str | None = None,
    exchange: StrPath | None = None,
) -> Iterator[Hit]:
    """The map seeds that meet `criteria`, in the order given, or the `top` best, best first.

    `criteria` is a TOML file, or a mapping with what such a file holds. `sweep` tries the seeds
    under every combination of some settings, as in `{"water.size": [0.5, 1]}`.
    """
    if top is not None and top < 1:
        raise BadInput(f"top must be at least 1, not {top}")
    if merge_twins and top is None:
        raise BadInput("twins are merged only among the top, so merge_twins needs top")
    search = Search(
        read_criteria(criteria),
        data or load_data(),
        BaseSettings(settings, preset, exchange),
        sweep=sweep,
        merge_twins=merge_twins,
        threads=threads,
        scheduler=scheduler,
    )
    return _hits(search, as_seeds(seeds), top)


def _hits(search: Search, seeds: Seeds, top: int | None) -> Iterator[Hit]:
    best = search.no_hits
    for _, _, table in search.tables(seeds):
        if top is None:
            yield from search.hits(table)
        else:
            best = search.best_of(top, best, table)
    yield from search.best_hits(best, seeds)
