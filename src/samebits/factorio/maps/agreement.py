"""Scoring cliffs, tiles and entities against what the game produced."""

from collections import Counter
from collections.abc import Iterable, Sequence

from samebits.factorio.maps.area import CHUNK, Area, checked_area
from samebits.factorio.maps.layers import View
from samebits.factorio.maps.tiles import Terrain

Row = tuple[float, float, *tuple[object, ...]]


def score(ours: Iterable[Row], theirs: Iterable[Row], area: Area) -> dict[str, int]:
    """Compare rows of (x, y, ...) inside `area`. "Wrong" is the right place with other details."""
    found, expected = (
        Counter((x, y, *details) for x, y, *details in rows if area.holds(x, y))
        for rows in (ours, theirs)
    )
    only_ours, only_theirs = (
        Counter(row[:2] for row in rest.elements()) for rest in (found - expected, expected - found)
    )
    return {
        "matched": (found & expected).total(),
        "wrong": (only_ours & only_theirs).total(),
        "surplus": (only_ours - only_theirs).total(),
        "missing": (only_theirs - only_ours).total(),
    }


def tile_names_at(
    terrain: Terrain, x: Sequence[float], y: Sequence[float], view: View
) -> list[str]:
    """Whole chunks are evaluated, since an expression may depend on its batch."""
    by_chunk: dict[tuple[int, int], list[int]] = {}
    for index, place in enumerate(zip(x, y, strict=True)):
        by_chunk.setdefault((int(place[0] // CHUNK), int(place[1] // CHUNK)), []).append(index)
    names = [""] * len(x)
    for (column, row), indices in by_chunk.items():
        corners = [CHUNK * each for each in (column, row, column + 1, row + 1)]
        tiles = terrain.over(checked_area(corners), view)
        for index in indices:
            names[index] = tiles.name_at(x[index], y[index])
    return names
