import json

import numpy as np
import pytest

from samebits.factorio import find_cliffs, open_surface
from samebits.factorio.maps.contours import CellSide, cliff_ends, smoothed
from tests.factorio.captured import bracketed_elevations, cliff_scores, records

OFF = {"size": 0}
NO_ORE = dict.fromkeys(("iron-ore", "copper-ore", "coal", "stone", "uranium-ore", "crude-oil"), OFF)


def slope(cliff_elevation="x", **properties):
    """Dry ground with one contour, at 11."""
    names = {"cliff_elevation": cliff_elevation, "cliffiness": 1, "elevation": 10, **properties}
    return {
        "autoplace_controls": NO_ORE,
        "property_expression_names": names,
        "cliff_settings": {"cliff_elevation_0": 11, "cliff_elevation_interval": 1e6},
    }


def cliffs_of(settings, area=(0, 0, 32, 24)):
    found = find_cliffs(open_surface(seed=1, settings=settings), area)
    return [(cliff.x, cliff.y, cliff.orientation) for cliff in found]


def only_at(x, y):
    return f"(x == {x}) * (y == {y})"


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        ("nauvis/777771", [52, 0, 0, 0]),
        ("vulcanus/default", [9233, 20, 29, 2]),
        ("vulcanus/sweep", [19309, 128, 237, 13]),
        ("vulcanus/smoothing", [667, 0, 0, 0]),
        ("vulcanus/multisample", [195, 0, 0, 0]),
    ],
)
def test_matched_wrong_surplus_and_missing_cliffs_are_pinned(shared, group, expected):
    chosen = [it for it in records(shared, "cliffs.jsonl.gz") if it["name"].startswith(group)]
    assert cliff_scores(chosen) == {group: expected}


def test_our_elevations_lie_between_the_contours_of_the_sweep(shared):
    sweep = [it for it in records(shared, "cliffs.jsonl.gz") if "/sweep/" in it["name"]]
    assert bracketed_elevations(sweep) == (998, 998)


@pytest.mark.parametrize(
    ("elevation", "first"),
    [
        ("x", (10, 2.5, "north-to-south")),
        ("22 - x", (10, 2.5, "south-to-north")),
        ("y", (2, 10.5, "east-to-west")),
    ],
)
def test_a_cliff_keeps_the_high_ground_on_its_left(elevation, first):
    assert cliffs_of(slope(elevation))[0] == first


@pytest.mark.parametrize(
    "obstacle",
    [
        {"tile:water:probability": f"if({only_at(11, 10)}, 1000, -1000)"},
        {"entity:coal:probability": only_at(8, 10), "entity:coal:richness": 5},
    ],
)
def test_water_or_ore_removes_a_cliff_and_its_neighbours_lose_that_end(obstacle):
    assert [cliff[1:] for cliff in cliffs_of(slope(**obstacle))] == [
        (2.5, "north-to-south"),
        (6.5, "north-to-none"),
        (14.5, "none-to-south"),
        (18.5, "north-to-south"),
        (22.5, "north-to-south"),
    ]


def test_a_cliff_does_not_depend_on_the_area_asked_for():
    surface = open_surface("vulcanus", seed=5)
    whole = find_cliffs(surface, (200, 300, 800, 400), threads=2)
    part = find_cliffs(surface, (641, 311, 763, 390), threads=1)
    assert len(part) > 10
    assert part == [cliff for cliff in whole if 641 <= cliff.x < 763 and 311 <= cliff.y < 390]


def test_a_saddle_is_thinned_out_from_the_west():
    elevation = np.zeros((9, 9))
    elevation[3, 3] = elevation[4, 4] = 20
    entry, exit_ = cliff_ends(elevation, np.ones((9, 9)), 10, 40, 8)
    assert (entry[3, 3], exit_[3, 3]) == (CellSide.EAST, CellSide.SOUTH)
    assert (entry[3, 2], exit_[3, 2]) == (CellSide.NORTH, CellSide.NONE)


def test_smoothing_keeps_only_corners_0_4_and_7_of_a_chunk():
    spikes = np.tile([0.0, 99, 99, 99, 8, 99, 99, 2, 5], (9, 1))
    assert smoothed(spikes, 1, 8)[3].round(9).tolist() == [0, 2, 4, 6, 8, 6, 4, 2, 5]


def test_a_batch_reports_each_kind_of_difference(cli, tmp_path):
    record = {"name": "n", "seed": 1, "area": [0, 0, 16, 12], "settings": slope()}
    theirs = [
        [10, 2.5, "cliff", "north-to-south"],
        [10, 6.5, "cliff", "north-to-none"],
        [2, 2.5, "cliff", "west-to-east"],
        [10, 14.5, "cliff", "north-to-south"],
        [5.3, 5.1, "crater-cliff", "west-to-east"],
    ]
    batch = tmp_path / "records.jsonl"
    batch.write_text(f"{json.dumps(record)}\n{json.dumps(record | {'cliffs': theirs})}\n")
    outcome = cli("factorio", "cliffs", "--batch", batch)
    plain, scored = outcome.json_lines
    assert plain == {
        "name": "n",
        "cliffs": [[10, y, "cliff", "north-to-south"] for y in (2.5, 6.5, 10.5)],
    }
    assert scored == plain | {"matched": 1, "wrong": 1, "surplus": 1, "missing": 1}
    assert outcome.status == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"area": [0, 0, 0]}, "an area is left, top"),
        ({"area": [0, 0, 10**6, 10**6]}, "over the limit"),
        ({"cliffs": [[1]]}, "wrong form"),
        ({"seed": "one"}, "seed"),
        ({"planet": 3}, "no planet '3'"),
        ({"probe": {"cliffiness": "1 +"}}, "1 +"),
    ],
)
def test_a_bad_record_is_named_by_its_line(cli, tmp_path, change, message):
    batch = tmp_path / "records.jsonl"
    batch.write_text(json.dumps({"seed": 1, "area": [0, 0, 8, 8]} | change))
    outcome = cli("factorio", "cliffs", "--batch", batch)
    assert outcome.status == 2
    assert "records.jsonl, line 1" in outcome.err
    assert message in outcome.err
