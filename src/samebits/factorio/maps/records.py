"""Our answer to one capture record, with a score if the record holds the game's."""

from collections.abc import Mapping
from typing import Any

from samebits.factorio.maps import rolls
from samebits.factorio.maps.agreement import score, tile_names_at
from samebits.factorio.maps.area import checked_area
from samebits.factorio.maps.census import find_resources
from samebits.factorio.maps.landscape import find_cliffs
from samebits.factorio.maps.layers import View
from samebits.factorio.maps.tiles import Terrain
from samebits.factorio.surface import Surface

Record = Mapping[str, Any]
Answer = tuple[dict[str, object], dict[str, int]]


def answer_cliffs(surface: Surface, record: Record, threads: int | None) -> Answer:
    area = checked_area(record["area"])
    cliffs = find_cliffs(surface, area, threads=threads)
    if record.get("cliffs") is None:
        return {"cliffs": cliffs}, {}
    # Craters are cliffs by type, but are autoplaced like rocks.
    autoplaced = surface.data.placeables["entity"]
    expected = [cliff for cliff in record["cliffs"] if cliff[2] not in autoplaced]
    return {"cliffs": cliffs}, score(cliffs, expected, area)


def answer_resources(
    surface: Surface, record: Record, threads: int | None, view: View = "surface"
) -> Answer:
    area = checked_area(record["area"])
    entities = [
        (x, y, resource.name)
        for resource, rows in find_resources(surface, area, view, threads).by_kind()
        for x, y in rows[:, [rolls.X, rolls.Y]].tolist()
    ]
    expected = record.get("entities")
    return {"entities": entities}, {} if expected is None else score(entities, expected, area)


def answer_tiles(
    surface: Surface, record: Record, _threads: int | None, view: View = "surface"
) -> Answer:
    names = tile_names_at(Terrain(surface), record["x"], record["y"], view)
    if record.get("tile") is None:
        return {"tile": names}, {}
    matched = sum(ours == theirs for ours, theirs in zip(names, record["tile"], strict=True))
    return {"tile": names}, {"matched": matched, "wrong": len(names) - matched}
