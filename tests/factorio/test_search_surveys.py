"""The measures of whole areas, directions, sweeps, twins and lists of seeds."""

import json
import math
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from samebits.factorio import (
    decode_exchange,
    find_entities,
    find_spots,
    find_territories,
    find_tiles,
    load_data,
    open_surface,
    search_seeds,
)
from samebits.factorio.search.land import shortest_wall
from tests.resources import REPOSITORY

RICH_IRON = REPOSITORY / "examples" / "factorio" / "rich-iron.toml"
data = cache(load_data)


def hits_of(conditions, seeds, **options):
    return list(search_seeds({"conditions": conditions}, seeds, data=data(), threads=1, **options))


def values_of(conditions, seed=1, **options):
    (hit,) = hits_of(conditions, [seed], **options)
    return dict(hit.values)


def with_land(where):
    """Settings in which there is land only where an expression is above 0."""
    return {"property_expression_names": {"elevation": f"if({where}, 9, -1)"}}


def test_entities_are_those_of_the_generated_surface():
    area, seed = {"within": 130, "center": [-290, -240]}, 123456
    listed = find_entities(open_surface(seed=seed, data=data()), (-430, -380, -150, -100))
    inside = [it for it in listed if math.hypot(it.x + 290, it.y + 240) < 130]
    groups = {
        "rocks": [it for it in inside if it.name.endswith("-rock")],
        "trees": [it for it in inside if "tree" in it.name or "trunk" in it.name],
        "nests": [it for it in inside if it.name.endswith("spawner")],
        "cliffs": [it for it in inside if it.orientation],
        "ore": [it for it in inside if it.amount],
    }
    conditions = {it: {"measure": "entity_count", "entities": it, **area} for it in groups}
    conditions["amount"] = {"measure": "entity_amount", "entities": "ore", **area}
    conditions["nearest"] = {"measure": "entity_distance", "entities": ["rocks"], **area}
    assert all(groups.values())
    assert values_of(conditions, seed) == {name: len(it) for name, it in groups.items()} | {
        "amount": sum(it.amount for it in groups["ore"]),
        "nearest": min(math.sqrt((it.x + 290) ** 2 + (it.y + 240) ** 2) for it in groups["rocks"]),
    }


@pytest.mark.parametrize("step", [1, 4])
def test_an_island_lies_wholly_inside_and_the_joined_land_starts_at_the_centre(step):
    def box(left, top, right, bottom):
        return f"(x >= {left}) * (x < {right}) * (y >= {top}) * (y < {bottom})"

    home, island, mainland = box(-8, -8, 8, 8), box(20, -12, 44, 12), "(x < -24)"
    area = {"within": 64, "step": step}
    conditions = {it: {"measure": it, **area} for it in ("island_area", "joined_land")}
    conditions["afloat"] = {"measure": "joined_land", "center": [0, 40], **area}
    conditions["wall"] = {"measure": "choke_width", "beyond": 4, **area}
    found = values_of(conditions, settings=with_land(f"{home} + {island} + {mainland}"))
    assert found == {"island_area": 24 * 24, "joined_land": 16 * 16, "afloat": 0, "wall": 0}


def test_land_with_step_1_is_that_of_the_surface():
    tiles = find_tiles(open_surface("fulgora", seed=5, data=data()), (-119, -119, 120, 120))
    bodies, _ = ndimage.label(np.array(["ocean" not in it for it in tiles.names])[tiles.indices])
    condition = {"measure": "joined_land", "planet": "fulgora", "within": 120, "shape": "square"}
    assert values_of({"it": condition}, 5)["it"] == (bodies == bodies[119, 119]).sum() < bodies.size


def test_chokes_are_the_narrowest_places_of_the_ways_out():
    home = "(abs(x) < 30) * (abs(y) < 30)"
    east = "(x > 0) * (y >= 0) * (y < if(abs(x - 60) < 8, 8, 24))"
    west, dead_end = "(x < 0) * (y >= 0) * (y < 12)", "(abs(x) < 9) * (abs(y) < 70)"
    area = {"within": 100, "beyond": 44, "step": 2}
    conditions = {it: {"measure": it, **area} for it in ("choke_width", "choke_points")}
    conditions["afloat"] = {"measure": "choke_width", "center": [60, -60], **area}
    found = values_of(conditions, settings=with_land(f"{home} + {east} + {west} + {dead_end}"))
    assert found == {"choke_width": 8 + 12, "choke_points": 2, "afloat": math.inf}


@settings(max_examples=60)
@given(arrays(bool, (4, 6), fill=None))
def test_no_wall_is_shorter_than_the_shortest(water):
    land, columns = ~water, np.arange(6) + np.zeros((4, 1))
    core, outside = columns == 0, columns == 5

    def is_closed(wall):
        bodies, _ = ndimage.label(land & ~wall)
        return not set(bodies[core]) & set(bodies[outside]) - {0}

    wall = shortest_wall(land, core, outside)
    assert is_closed(wall)
    places = np.flatnonzero(land & ~core & ~outside)
    for shorter in combinations(places, wall.sum() - 1) if wall.any() else ():
        assert not is_closed(np.isin(np.arange(24), shorter).reshape(4, 6))


@pytest.mark.parametrize("ores", [("iron-ore", "copper-ore", "coal"), ("iron-ore", "iron-ore")])
def test_the_spread_of_spots_is_the_least_over_all_groups(ores):
    surface, area = open_surface(seed=484, data=data()), (-899, -899, 900, 900)
    large = {
        ore: [
            spot[:2]
            for spot in find_spots(surface, ore, area)
            if spot.source == "regular_patches" and spot.quantity >= 2e6
        ]
        for ore in ores
    }
    expected = min(
        max(min(math.dist(first, it) for it in large[ore] if it != first) for ore in ores[1:])
        for first in large[ores[0]]
    )
    condition = {"measure": "spot_spread", "ores": ores, "spots": "regular_patches"}
    condition |= {"within": 900, "shape": "square", "least_amount": 2e6}
    assert values_of({"it": condition}, 484)["it"] == pytest.approx(expected, rel=1e-15)


def test_the_spread_of_patches_leaves_out_small_ones():
    def patch(x, half):
        return f"(abs(x - {x}) <= {half}) * (abs(y) <= {half})"

    names = {"elevation": 9, "entity:coal:richness": 1, "entity:stone:richness": 1}
    names["entity:coal:probability"] = patch(0, 3)
    names["entity:stone:probability"] = f"{patch(10, 1)} + {patch(-40, 3)}"
    spread = {"measure": "patch_spread", "ores": ["coal", "stone"], "within": 60}
    conditions = {str(n): spread | {"least_amount": n} for n in (9, 10, 50)}
    found = values_of(
        {f"n{n}": it for n, it in conditions.items()}, settings={"property_expression_names": names}
    )
    assert found == {"n9": 10, "n10": 40, "n50": math.inf}


def test_ore_outside_territories_leaves_out_their_chunks():
    surface, area = open_surface("vulcanus", seed=8, data=data()), (-400, -400, 400, 400)
    guarded = {chunk for it in find_territories(surface, area) for chunk in it.chunks}
    ore = find_entities(surface, area, names=["coal", "calcite", "tungsten-ore"])
    inside = [it for it in ore if math.hypot(it.x, it.y) < 400]
    free = [it for it in inside if (it.x // 32, it.y // 32) not in guarded]
    outside = {"planet": "vulcanus", "within": 400, "outside_territories": True}
    count = {"measure": "entity_count", "entities": ["coal", "calcite", "tungsten-ore"], **outside}
    assert 0 < values_of({"it": count}, 8)["it"] == len(free) < len(inside)

    everywhere = {"elevation": 9, "entity:coal:probability": 1, "tile:lava:probability": -9e9}
    options = {"property_expression_names": everywhere | {"tile:lava-hot:probability": -9e9}}
    tiles = {"measure": "ore_tiles", "ore": "coal", "step": 32, "shape": "square", **outside}
    unguarded = sum((i, j) not in guarded for i in range(-12, 13) for j in range(-12, 13))
    assert values_of({"it": tiles}, 8, settings=options)["it"] == unguarded * 32 * 32


@pytest.mark.parametrize("measure", ["ore_amount", "ore_distance", "patch_tiles"])
def test_without_demolishers_nothing_is_left_out_and_a_screen_drops_no_seed(measure):
    condition = {"measure": measure, "ore": "tungsten-ore", "planet": "vulcanus"}
    condition |= {"within": 600, "step": 12}
    outside, seeds = condition | {"outside_territories": True}, range(500, 512, 2)

    def values(condition, **options):
        return {hit.seed: hit.values["it"] for hit in hits_of({"it": condition}, seeds, **options)}

    calm = {"settings": {"no_enemies_mode": True}}
    unguarded = values(outside, **calm)
    assert unguarded == pytest.approx(values(condition, **calm), rel=1e-12)
    assert unguarded != values(outside)
    middle = sorted(unguarded.values())[3]
    exactly = outside | {"at_least": middle, "at_most": middle}
    assert values(exactly, **calm) == {k: v for k, v in unguarded.items() if v == middle}


def test_conditions_turn_together_and_keep_their_best_direction():
    wet = {"measure": "water_share", "within": 100, "step": 20, "at_least": 0.1}
    dry = {"measure": "min", "expression": "elevation", "within": 60, "step": 20, "at_least": 0}
    seeds, best = range(600, 640), {}
    for degrees, (x, y) in {0: (1, 0), 90: (0, 1), 180: (-1, 0), 270: (0, -1)}.items():
        fixed = {"wet": wet | {"center": [500 * x, 500 * y]}}
        for hit in hits_of(fixed | {"dry": dry | {"center": [300 * x, 300 * y]}}, seeds):
            if hit.seed not in best or hit.values["wet"] > best[hit.seed][0]["wet"]:
                best[hit.seed] = hit.values, {"wet": degrees}
    turning = {"wet": wet | {"center": [500, 0], "directions": 4}}
    turning["dry"] = dry | {"center": [300, 0], "same_direction_as": "wet"}
    assert {hit.seed: (hit.values, hit.directions) for hit in hits_of(turning, seeds)} == best
    assert len({directions["wet"] for _, directions in best.values()}) == 4 < len(best) < 40


def test_a_direction_that_leads_off_the_map_is_left_out():
    lowest = {"measure": "min", "expression": "x", "within": 9, "center": [0, 900], "directions": 4}
    (hit,) = hits_of({"it": lowest}, [1], preset="ribbon-world")
    assert (hit.values, hit.to_json()["directions"]) == ({"it": 892}, {"it": 270})


def test_sampling_counts_the_seeds_that_pass_in_some_direction(cli, tmp_path):
    (criteria := tmp_path / "criteria.toml").write_text(
        '[conditions.shore]\nmeasure = "water_share"\nwithin = 80\nstep = 20\ncenter = [400, 0]\n'
        "directions = 3\nat_least = 0.2\nat_most = 0.6\n"
    )
    search = "factorio", "search", criteria, "--seeds", "400:500", "--sweep", "water.size=1,3"
    sizes = [hit["settings"]["water.size"] for hit in cli(*search).json_lines]
    records = [it for it in cli(*search, "--sample", 100).json_lines if it["condition"]]
    passed = {it["settings"]["water.size"]: it["passed"] for it in records}
    assert passed == {1: sizes.count(1), 3: sizes.count(3)}
    assert 0 < passed[1] < 100


def test_a_sweep_gives_what_a_search_of_each_combination_gives(cli, tmp_path):
    sweep = "--sweep", "preset=default,rail-world", "--sweep", "iron-ore.richness = 1, 1.5"
    search, expected = ("factorio", "search", RICH_IRON, "--seeds", "0:1500"), []
    for preset in ("default", "rail-world"):
        for richness in (1, 1.5):
            sliders = {"autoplace_controls": {"iron-ore": {"richness": richness}}}
            hits = search_seeds(RICH_IRON, range(1500), preset=preset, settings=sliders)
            chosen = {"settings": {"preset": preset, "iron-ore.richness": richness}}
            expected += [hit.to_json() | chosen for hit in hits]
    assert cli(*search, *sweep).json_lines == expected
    best = cli(*search, *sweep, "--top", 1, "--gallery", tmp_path / "best.html").json
    assert best == max(expected, key=lambda hit: hit["score"])
    controls = decode_exchange(best["exchange"])["map_gen_settings"]["autoplace_controls"]
    assert controls["iron-ore"]["richness"] == 1.5
    assert "<th>iron-ore.richness</th><td>1.5</td>" in (tmp_path / "best.html").read_text("utf-8")


def test_merged_twins_share_a_place(cli):
    search = "factorio", "search", RICH_IRON, "--seeds", "0:5000"
    pairs = [hit["seed"] for hit in cli(*search, "--top", 8).json_lines]
    merged = cli(*search, "--top", 4, "--merge-twins").json_lines
    assert [seed for hit in merged for seed in (hit["seed"], hit["twin"])] == pairs
    assert "twin" not in cli(*search, "--seeds", "0:5000:2", "--top", 1, "--merge-twins").json


def test_twins_are_those_of_the_planets_own_seed():
    planet = next(name for name, it in data().planets.items() if it.seed_offset % 2)
    same = {"measure": "max", "expression": "x", "within": 2, "planet": planet}
    hits = hits_of({"it": same}, [*range(4), 2**32 - 1], top=9, merge_twins=True)
    assert [(hit.seed, hit.twin) for hit in hits] == [(0, 2**32 - 1), (1, 2), (3, None)]


@pytest.mark.parametrize(
    ("text", "seeds"),
    [
        ("5", [5]),
        ("9, 4 9;1_000", [9, 4, 1000]),
        ("1,000:1,010:4", [1000, 1004, 1008]),
        ("::2147483648", [0, 2**31]),
    ],
)
def test_seeds_are_a_list_or_a_stepped_range(cli, tmp_path, text, seeds):
    (criteria := tmp_path / "any.toml").write_text(
        '[conditions.it]\nmeasure = "max"\nexpression = "map_seed_small"\nwithin = 1\n'
    )
    hits = cli("factorio", "search", criteria, "--seeds", text).json_lines
    assert [(hit["seed"], hit["score"]) for hit in hits] == [(it, it % 2**16) for it in seeds]


@pytest.mark.parametrize(
    "content",
    [
        b"485\n7\n484\n",
        b"# mine\n485 # the best\n7, 484",
        json.dumps([485, 7, 484], indent=2).encode(),
        '"Seed"\r\n"485"\r\n\r\n"7"\r\n"484"\r\n'.encode("utf-16"),
    ],
)
def test_a_file_of_seeds_may_be_a_plain_list(cli, tmp_path, content):
    (listed := tmp_path / "my seeds.txt").write_bytes(content)
    hits = cli("factorio", "search", RICH_IRON, "--seeds-from", listed).json_lines
    assert [hit["seed"] for hit in hits] == [485, 484]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("4\n4.5\n", "line 2: '4.5' is not a seed"),
        ("# none\n", "has no seeds"),
        ("-4", "line 1"),
        ('7\n"1,234,567"', "could be one seed or several"),
    ],
)
def test_a_bad_list_is_named(cli, tmp_path, content, message):
    (listed := tmp_path / "seeds.txt").write_text(content)
    outcome = cli("factorio", "search", RICH_IRON, "--seeds-from", listed)
    assert (outcome.status, message in outcome.err) == (2, True)
