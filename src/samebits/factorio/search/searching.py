"""A search: criteria, compiled for some game data and map settings."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from samebits.factorio.data.loader import load_data
from samebits.factorio.data.model import GameData
from samebits.factorio.exchange.strings import strings_for_seeds
from samebits.factorio.search.criteria import Criteria, read_criteria
from samebits.factorio.search.hits import SCORE, SEED, VALUES, Hit, Table, best_of
from samebits.factorio.search.plan import Seeds, make_plan
from samebits.factorio.search.seeds import as_seeds
from samebits.factorio.search.workers import scan_in_order
from samebits.factorio.settings import HOME_PLANET, MapSettings, resolve_settings
from samebits.factorio.surface import Surface
from samebits.support.errors import BadInput
from samebits.support.files import StrPath


class Search:
    def __init__(
        self,
        criteria: Criteria,
        data: GameData,
        resolve: Callable[[str], MapSettings],
        *,
        threads: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        """`resolve` gives the settings of a planet."""
        self.criteria, self.data, self.threads = criteria, data, threads
        self._resolve = cache(resolve)
        self.plan = make_plan(criteria, data, self._resolve)
        self.scan = partial(scan_in_order, threads=threads, scheduler=scheduler)
        self.planets = list(dict.fromkeys(condition.planet for condition in criteria.conditions))
        self.unconfirmed = {name: rules for name, rules in self.plan.unconfirmed.items() if rules}
        self.no_hits: Table = np.empty((0, VALUES + len(criteria.conditions)))
        home = HOME_PLANET if HOME_PLANET in data.planets else self.planets[0]
        self._exchange = strings_for_seeds(data, self._resolve(home).choices)

    @property
    def identity(self) -> dict[str, str]:
        """All that the results depend on, besides the seeds."""
        return {
            "criteria": self.criteria.identity,
            "game data or mods": self.data.fingerprint,
            "settings": " ".join(self._resolve(planet).fingerprint for planet in self.planets),
        }

    def tables(
        self, seeds: Seeds, start: int = 0
    ) -> Generator[tuple[int, list[int], Table], None, None]:
        """For each task: the place in `seeds` where it ended, and its hits' places and rows."""
        for end, (places, values) in self.scan(self.plan, seeds, start):
            numbers = places + seeds.start if isinstance(seeds, range) else seeds[places]
            table = np.c_[numbers, self.criteria.score.of(values), values]
            yield end, places.tolist(), table

    def hits(self, table: Table) -> Iterator[Hit]:
        names = [condition.name for condition in self.criteria.conditions]
        for row in table.tolist():
            seed, values = int(row[SEED]), dict(zip(names, row[VALUES:], strict=True))
            yield Hit(seed, row[SCORE], values, self._exchange(seed), self.unconfirmed)

    def surface(self, planet: str, map_seed: int) -> Surface:
        settings = self._resolve(planet)
        return Surface(self.data, settings, settings.surface_seed(map_seed))


def search_seeds(
    criteria: StrPath | Mapping[str, Any],
    seeds: Iterable[int],
    *,
    top: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    data: GameData | None = None,
    settings: Mapping[str, Any] | StrPath | None = None,
    preset: str | None = None,
    exchange: StrPath | None = None,
) -> Iterator[Hit]:
    """The map seeds that meet `criteria`, in the order given, or the `top` best, best first.

    `criteria` is a TOML file, or a mapping with what such a file holds.
    """
    if top is not None and top < 1:
        raise BadInput(f"top must be at least 1, not {top}")
    data = data or load_data()
    resolve = partial(resolve_settings, data, settings=settings, preset=preset, exchange=exchange)
    search = Search(read_criteria(criteria), data, resolve, threads=threads, scheduler=scheduler)
    return _hits(search, as_seeds(seeds), top)


def _hits(search: Search, seeds: Seeds, top: int | None) -> Iterator[Hit]:
    best = search.no_hits
    for _, _, table in search.tables(seeds):
        if top is None:
            yield from search.hits(table)
        else:
            best = best_of(top, best, table)
    yield from search.hits(best)
