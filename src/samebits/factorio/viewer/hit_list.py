"""The results of a search, to step through."""

import math
from dataclasses import dataclass
from pathlib import Path

from samebits.factorio.search.hits import FORMAT, json_number
from samebits.factorio.tape.runner import checked_seed
from samebits.support.errors import BadInput
from samebits.support.files import MIB, check_format, read_json_lines, record_fields

# Some 300,000 hits, which are held in memory.
_SIZE_LIMIT = 256 * MIB
_NEWEST_VERSION = 1


@dataclass(frozen=True, slots=True)
class ListedHit:
    seed: int
    score: float | None
    values: dict[str, float | None]
    exchange: str | None


def read_hits(path: Path) -> list[ListedHit]:
    """Best first. Hits of equal score keep their order, and a record needs only its `seed`."""
    hits = []
    for place, record in read_json_lines(path, limit=_SIZE_LIMIT):
        if "format" in record:
            check_format(record, FORMAT, _NEWEST_VERSION, place)
        with record_fields(place):
            try:
                seed = checked_seed(record["seed"])
            except BadInput as error:
                raise BadInput(f"{place}: {error.message}") from None
            values = {name: _number(value) for name, value in record.get("values", {}).items()}
            exchange = str(record.get("exchange") or "") or None
            hits.append(ListedHit(seed, _number(record.get("score")), values, exchange))
    return sorted(hits, key=lambda hit: math.inf if hit.score is None else -hit.score)


def _number(value: float | None) -> float | None:
    return None if value is None else json_number(value)
