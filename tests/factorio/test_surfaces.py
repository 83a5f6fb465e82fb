"""Generated surfaces: corrected tiles, entities, spots and territories."""

from collections import Counter
from hashlib import sha256

import numpy as np
import pytest
from scipy import ndimage

from samebits import BadInput
from samebits.factorio import (
    draw_map,
    find_entities,
    find_spots,
    find_territories,
    find_tiles,
    open_surface,
    search_seeds,
)
from samebits.factorio.maps import census
from tests.factorio.captured import later


def entities(cli, planet, area, *options):
    options = "--planet", planet, "--seed", 123456, "--area", ",".join(map(str, area)), *options
    return cli("factorio", "entities", *options, "--json").json


def square(side):
    return -side // 2, -side // 2, side // 2, side // 2


@pytest.mark.parametrize(
    ("planet", "off_by"),
    [
        ("nauvis", {"biter-spawner": 1}),
        (
            "vulcanus",
            {"huge-volcanic-rock": 1, "big-volcanic-rock": 1, "huge-volcanic-rock-hot": -1},
        ),
        ("fulgora", {}),
    ],
)
def test_counts_agree_with_the_games_surface_and_preview(shared, cli, planet, off_by):
    cases = later(shared, "entity-counts-preview-vs-real")["cases"]
    (case,) = (case for case in cases if case["planet"] == planet)
    options = square(case["side"]), "--only", ",".join(case["real"])
    real, preview = entities(cli, planet, *options), entities(cli, planet, *options, "--preview")
    assert (real["view"], preview["view"]) == ("surface", "preview")
    assert real["counts"] == {name: n + off_by.get(name, 0) for name, n in case["real"].items()}
    assert preview["counts"] == case["preview"]


def test_aquilos_wells_are_right_in_place_and_amount(shared, cli):
    captured = later(shared, "aquilo-wells")
    found = entities(cli, "aquilo", captured["area"])
    assert found["counts"] == captured["totals"]
    wells = [list(it.values()) for it in found["entities"] if "amount" in it]
    assert sorted(wells) == [[name, x, y, amount] for name, x, y, *_, amount in captured["wells"]]


def test_glebas_tiles_agree(shared):
    captured = later(shared, "gleba-real-surface")
    tiles = find_tiles(open_surface("gleba", seed=123456), captured["area"])
    rows = [[captured["legend"][letter] for letter in row] for row in captured["first_rows"]]
    assert np.array(tiles.names)[tiles.indices[:4]].tolist() == rows
    assert (Counter(tiles.counts()) - Counter(captured["counts"])).total() == 1


def test_glebas_entities_agree(shared):
    captured = later(shared, "gleba-real-surface")["entities_in_[-512,512)"]
    found = find_entities(open_surface("gleba", seed=123456), square(1024))
    counts = Counter(it.name for it in found if -512 <= min(it.x, it.y) <= max(it.x, it.y) < 512)
    names = "stone", "iron-stromatolite", "copper-stromatolite", "cliff-gleba"
    assert [counts[name] - captured[name] for name in names] == [0, 0, 0, 2]


# Our own output, which agreed with the captures when it was pinned.
PINNED = {
    "nauvis": "cd77b73485c570cb",
    "vulcanus": "b9f28f39030389e5",
    "fulgora": "b430241af19e7528",
    "gleba": "2c826f4658582f6a",
    "aquilo": "0ec5786ed9226bd1",
}


def digest(planet):
    surface, area = open_surface(planet, seed=2026), (-160, -96, 96, 160)
    preview = draw_map(surface, size=256, center=(-32, 32), layers="all")
    listed = repr((find_entities(surface, area), find_territories(surface, area)))
    tiles = find_tiles(surface, area).indices.astype("<u2")
    return sha256(preview.tobytes() + tiles.tobytes() + listed.encode()).hexdigest()[:16]


@pytest.mark.parametrize("planet", PINNED)
def test_each_planets_preview_and_surface_are_pinned(planet):
    assert digest(planet) == PINNED[planet]


def test_entities_depend_neither_on_pieces_nor_on_what_else_is_asked_for(monkeypatch):
    surface, area = open_surface("vulcanus", seed=8), (-75, 130, 70, 260)
    whole = find_entities(surface, area, threads=1)
    assert len({it.name for it in whole}) > 5
    for name in ("big-volcanic-rock", "cliff-vulcanus"):
        assert find_entities(surface, area, names=name) == [it for it in whole if it.name == name]
    monkeypatch.setattr(census, "SURVEY_PIECE", 64)
    assert find_entities(surface, area, threads=2) == whole


def flat(**properties):
    """Dry ground without cliffs, on which only the given entities are ever placed."""
    placed = open_surface(seed=1).settings.placed["entity"]
    names = {f"entity:{name}:probability": 0 for name in placed} | {"elevation": 9, "cliffiness": 0}
    return open_surface(seed=1, settings={"property_expression_names": names | properties})


def test_the_earlier_of_two_nests_stays_and_a_rock_blocks_both():
    nests = {"entity:biter-spawner:probability": "(y == 9) * ((x == 9) + (x == 14))"}
    rock = {"entity:huge-rock:probability": "(y == 9) * (x == 12)"}
    area = 0, 0, 32, 32
    assert [it.x for it in find_entities(flat(**nests), area, view="preview")] == [9.5, 14.5]
    assert [it.x for it in find_entities(flat(**nests), area)] == [14.5]
    assert [it.name for it in find_entities(flat(**nests, **rock), area)] == ["huge-rock"]


def test_a_surface_has_no_thin_strip_of_water_and_no_deep_water_at_the_shore():
    def is_water(shape, tile, view):
        surface = flat(**{f"tile:{tile}:probability": f"if({shape}, 1000, -1000)"})
        tiles = find_tiles(surface, (0, 0, 12, 3), view=view)
        return "".join(
            {"water": "w", "deepwater": "D"}.get(tiles.names[i], ".") for i in tiles.indices[1]
        )

    assert is_water("x == 5", "water", "preview") == ".....w......"
    assert ".w." not in is_water("x == 5", "water", "surface")
    assert is_water("x > 5", "deepwater", "preview") == "......DDDDDD"
    assert is_water("x > 5", "deepwater", "surface").strip(".D") in ("w", "ww")


def test_spots_are_those_that_a_search_adds_up():
    area = {"within": 512, "shape": "square", "ore": "iron-ore", "spots": "regular_patches"}
    (hit,) = search_seeds({"conditions": {"it": {"measure": "spot_amount", **area}}}, [484])
    surface = open_surface(seed=484)
    spots = find_spots(surface, "iron-ore", (-511, -511, 512, 512))
    assert {spot.source for spot in spots} == {"regular_patches", "starting_patches"}
    regular = [spot for spot in spots if spot.source == "regular_patches"]
    assert sum(spot.quantity for spot in regular) == hit.values["it"]
    assert all(surface.at("entity:iron-ore:probability", it.x, it.y) > 0 for it in regular)


def test_territories_are_whole_and_spare_the_start():
    surface = open_surface("vulcanus", seed=123456)
    found = find_territories(surface, square(3000))
    chunks = [chunk for territory in found for chunk in territory.chunks]
    assert len(chunks) == len(set(chunks))
    assert (0, 0) not in chunks
    assert min(len(territory.chunks) for territory in found) >= 10
    assert (found[0].unit, found[-1].unit) == ("small-demolisher", "big-demolisher")
    x, y = (32 * it for it in found[3].chunks[0])
    assert find_territories(surface, (x, y, x + 1, y + 1)) == [found[3]]
    peaceful = open_surface("vulcanus", seed=123456, settings={"no_enemies_mode": True})
    assert {territory.unit for territory in find_territories(peaceful, square(900))} == {None}
    assert find_territories(open_surface(seed=1), square(900)) == []


def test_the_territory_layer_outlines_what_is_listed():
    surface = open_surface("vulcanus", seed=123456)
    picture = draw_map(surface, size=200, scale=8, layers=["territories"])
    guarded = {c for it in find_territories(surface, square(1600)) for c in it.chunks}
    tinted = (picture[2::4, 2::4] != 32).any(2)
    assert tinted.tolist() == [[(i, j) in guarded for i in range(-25, 25)] for j in range(-25, 25)]
    assert ndimage.label(picture[..., 0] < 100)[1] > 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["big-rok"]}, "Did you mean big-rock"),
        ({"names": ["scrap"]}, "nauvis places no scrap"),
        ({"view": "real"}, "'surface' or 'preview'"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(BadInput, match=message):
        find_entities(open_surface(seed=1), square(8), **options)
