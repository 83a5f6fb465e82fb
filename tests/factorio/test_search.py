"""Seed search against plain evaluation of each seed."""

import json
import math
from contextlib import suppress
from functools import cache, partial
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import ndimage

from samebits import BadInput
from samebits.factorio import Highest, load_data, open_surface, search_seeds
from samebits.factorio.exchange.strings import decode_exchange
from samebits.factorio.search.criteria import read_criteria
from samebits.factorio.search.plan import make_plan
from samebits.factorio.settings import resolve_settings
from tests.factorio import reference_noise as reference
from tests.factorio.mutations import with_one_value_replaced
from tests.resources import REPOSITORY

EXAMPLES = REPOSITORY / "examples" / "factorio"
RICH_IRON, DRY_START = EXAMPLES / "rich-iron.toml", EXAMPLES / "dry-start.toml"
REGULAR_IRON = {"ore": "iron-ore", "spots": "regular_patches", "within": 700, "center": [90, -300]}
data = cache(load_data)


def search(condition, seeds, **options):
    hits = search_seeds({"conditions": {"it": condition}}, seeds, data=data(), **options)
    return {hit.seed: hit.values["it"] for hit in hits}


class Plain:
    """A condition's area, evaluated through the public API and reduced with NumPy."""

    def __init__(self, condition):
        self.condition = condition
        self.surface = open_surface(condition.get("planet", "nauvis"), seed=0, data=data())
        self.step, self.center = condition.get("step", 1), condition.get("center", [0, 0])
        reach = condition["within"] // self.step + 2
        self.corner = [(middle // self.step - reach) * self.step for middle in self.center]
        j, i = np.mgrid[: 2 * reach, : 2 * reach] * self.step
        self.inside, self.distance = self.reaches(i + self.corner[0], j + self.corner[1])
        self.tiles = [data().placeables["tile"][n] for n in self.surface.settings.placed["tile"]]
        self.compile = cache(lambda item: self.surface.compile([item], kernel="grid"))

    def reaches(self, x, y):
        dx, dy = np.abs(x - self.center[0]), np.abs(y - self.center[1])
        distance = np.sqrt(dx * dx + dy * dy)
        reach = np.maximum(dx, dy) if self.condition.get("shape") == "square" else distance
        return reach < self.condition["within"], distance

    def field(self, item, seed):
        options = {"step": self.step, "surface_seed": self.surface.settings.surface_seed(seed)}
        return self.compile(item).grid(*self.corner, *self.inside.shape, **options)[0].astype(float)

    def tile_is(self, test, seed):
        winner = Highest(tuple(f"tile:{tile.name}:probability" for tile in self.tiles))
        return np.array([test(tile) for tile in self.tiles])[self.field(winner, seed).astype(int)]

    def nearest(self, present):
        return float(np.float32(self.distance[present & self.inside].min(initial=np.inf)))

    def value(self, seed):
        measure = self.condition["measure"]
        if "spots" in self.condition:
            return self.of_spots(measure, seed)
        if "ore" in self.condition:
            return self.of_ore(measure, self.condition["ore"], seed)
        if "expression" in self.condition:
            return getattr(np, measure)(self.field(self.condition["expression"], seed)[self.inside])
        water = self.tile_is(lambda tile: "water_tile" in tile.layers, seed)
        if measure == "tile_distance":
            return self.nearest(self.tile_is(lambda it: it.name in self.condition["tiles"], seed))
        if measure == "enemy_distance":
            return self.nearest(~water & (self.field("enemy_base_probability", seed) > 0))
        if measure == "tile_share":
            chosen = self.tile_is(lambda tile: tile.name in self.condition["tiles"], seed)
            return chosen[self.inside].mean()
        return (water if measure == "water_share" else ~water)[self.inside].mean()

    def of_ore(self, measure, ore, seed):
        ground = self.inside & self.tile_is(lambda tile: "resource" not in tile.layers, seed)
        weight = np.clip(self.field(f"entity:{ore}:probability", seed), 0, 1) * ground
        if measure == "ore_distance":
            return self.nearest(weight > 0)
        if measure.endswith("amount"):
            richness = np.maximum(self.field(f"entity:{ore}:richness", seed), 0)
            weight = np.float32(weight * richness).astype(float)
        if measure.startswith("ore"):
            return weight.sum() * self.step**2
        patches, _ = ndimage.label(weight > 0, np.ones((3, 3)))
        return np.bincount(patches.ravel(), weight.ravel()).max() * self.step**2

    def of_spots(self, measure, seed):
        """Iron's regular patches, placed by the reference with the game's own parameters."""
        fade = "clamp((distance - 150) / 300, 0, 1) * (1 + clamp((distance - 300) / 1300, 0, 1))"
        density = f"10 * {fade}"
        quantity = f"random_penalty_between(0.25, 2, 1) * (1000000 / 2.5 * ({density}))"
        sets = int(self.surface.at("default_regular_resource_patch_set_count", 0, 0))
        spots = []
        for region in np.ndindex(3, 3):
            points = reference.spot_candidates(
                (region[0] - 1, region[1] - 1), seed, 100, 1024, 22 * sets, 45.254833995939045
            )[::sets]
            densities, quantities = (self.surface.at(e, *points.T) for e in (density, quantity))
            ones = np.ones(22, np.float32)
            spots += reference.place_spots(points, densities, quantities, ones, ones, 1024, 128, 0)
        x, y, _, _, quantities = np.array(spots, float).T
        inside, distances = self.reaches(x, y)
        return {
            "spot_amount": quantities[inside].sum(),
            "spot_count": inside.sum(),
            "largest_spot": quantities[inside].max(initial=0),
            "spot_distance": distances[inside].min(initial=np.inf),
        }[measure]


CONDITIONS = [
    {"measure": "spot_amount", **REGULAR_IRON},
    {"measure": "spot_count", **REGULAR_IRON, "shape": "square"},
    {"measure": "largest_spot", **REGULAR_IRON, "within": 250},
    {"measure": "spot_distance", **REGULAR_IRON},
    {"measure": "ore_amount", "ore": "copper-ore", "within": 120},
    {"measure": "ore_amount", "ore": "scrap", "planet": "fulgora", "within": 90, "step": 3},
    {"measure": "ore_tiles", "ore": "crude-oil", "within": 600, "step": 6},
    {"measure": "ore_distance", "ore": "calcite", "planet": "vulcanus", "within": 200, "step": 9},
    {"measure": "patch_amount", "ore": "iron-ore", "within": 500, "step": 5, "center": [30, 7]},
    {"measure": "patch_tiles", "ore": "coal", "within": 110, "shape": "square"},
    {"measure": "water_share", "within": 256, "step": 16},
    {"measure": "land_share", "within": 90, "step": 2, "center": [2000, -1500]},
    {"measure": "water_share", "planet": "gleba", "within": 200, "step": 20},
    {"measure": "tile_share", "tiles": ["deepwater"], "within": 2000, "step": 100},
    {"measure": "tile_share", "tiles": ["grass-1", "water"], "within": 300, "step": 30},
    {"measure": "tile_distance", "tiles": ["deepwater"], "within": 300, "step": 12},
    {"measure": "tile_distance", "tiles": "lava", "planet": "vulcanus", "within": 150, "step": 9},
    {"measure": "enemy_distance", "within": 400, "step": 8},
    {"measure": "min", "expression": "elevation", "within": 300, "step": 25, "center": [900, 0]},
    {"measure": "max", "expression": "moisture", "planet": "gleba", "within": 20},
    {"measure": "mean", "expression": "aux - random(1, 2)", "within": 99, "step": 11},
]


@pytest.mark.parametrize("condition", CONDITIONS, ids=lambda condition: condition["measure"])
def test_a_search_keeps_exactly_the_seeds_that_plain_evaluation_keeps(condition):
    seeds, plain = [*range(4000, 4024, 2), 2**32 - 1], Plain(condition)
    expected = {seed: plain.value(seed) for seed in seeds}
    values = search(condition, seeds)
    # Sums are in binary64, and NumPy adds in another order.
    assert values == pytest.approx(expected, rel=1e-12)
    ranked = sorted(value for value in set(values.values()) if math.isfinite(value))
    assert len(ranked) > 2
    middle = ranked[len(ranked) // 2]
    for low, high in [(middle, None), (None, middle), (ranked[1], middle)]:
        bounds = {k: v for k, v in (("at_least", low), ("at_most", high)) if v is not None}
        wanted = {
            seed: value
            for seed, value in values.items()
            if bounds.get("at_least", -math.inf) <= value <= bounds.get("at_most", math.inf)
        }
        assert search(condition | bounds, seeds) == wanted


@pytest.mark.parametrize(("criteria", "count"), [(RICH_IRON, 20_000), (DRY_START, 1500)])
def test_the_examples_pass_few_seeds_and_early_rejection_drops_none(cli, criteria, count):
    seeds = f"1000000:{1_000_000 + count}"
    hits = cli("factorio", "search", criteria, "--seeds", seeds).json_lines
    in_full, together = cli(
        "factorio", "search", criteria, "--seeds", seeds, "--sample", count
    ).json_lines
    assert len(hits) == in_full["passed"] == together["expected_hits"]
    assert (
        0.001 < in_full["interval_95"][0] < in_full["hit_rate"] < in_full["interval_95"][1] < 0.05
    )


@pytest.mark.parametrize("bound", [{"at_most": 0.01}, {"at_least": 0.2}])
def test_a_share_of_water_is_screened_by_the_lake_and_spares_the_land_tiles(bound):
    criteria = read_criteria({"conditions": {"it": WATER | bound}})
    (step,) = make_plan(criteria, data(), partial(resolve_settings, data())).steps
    assert step.records["column"].tolist() == [-1, 0]
    assert [list(tapes) for tapes, _ in step.memories] == [["tape"], ["tape", "shortcut"]]


@pytest.mark.parametrize(
    ("size", "count", "span", "spacing"),
    [
        (1024, 9, 3, 45),
        (450, 60, 1, 60),
        # So crowded that points must coincide, and the threshold shrinks to nothing.
        (3, 12, 1, 4000),
        (8192, 9, 2, 4096),
        (30_000, 5, 1, 9),
        (512, 30, 1, "9 + 30 * (map_seed % 4)"),
    ],
)
def test_seeds_side_by_side_get_the_spots_that_each_gets_alone(size, count, span, spacing):
    field = f"""spot_noise{{
        x = x, y = y, seed0 = map_seed, seed1 = 7, region_size = {size}, basement_value = 0,
        candidate_spot_count = {count}, skip_span = {span}, skip_offset = {span - 1},
        suggested_minimum_candidate_point_spacing = {spacing}, density_expression = 1e9,
        spot_quantity_expression = 1e6 + x + 3 * y, spot_radius_expression = 1,
        spot_favorability_expression = 1, maximum_spot_basement_radius = 1}}"""
    settings = {"property_expression_names": {"entity:iron-ore:probability": field}}
    amount = {"measure": "spot_amount", "ore": "iron-ore", "within": size}
    options = {"settings": settings, "threads": 1}
    together = search(amount, range(1000, 1400), **options)
    apart = search(amount, 1000 + np.arange(400) * 37 % 400, **options)
    assert together == apart
    assert len(set(together.values())) > 20


@pytest.mark.parametrize(
    ("seeds", "are_alike"),
    [("seed0 = map_seed, seed1 = 0", True), ("seed0 = map_seed, seed1 = 256", False),
     ("seed0 = map_seed, seed1 = map_seed", False), ("seed0 = map_seed + 1, seed1 = 0", False)],
)  # fmt: skip
def test_twins_share_a_value_only_where_the_game_gives_them_one(seeds, are_alike):
    noise = f"basis_noise{{x = x, y = y, {seeds}, input_scale = 0.07}}"
    condition = {"measure": "max", "expression": noise, "within": 9, "step": 4}
    values, plain = search(condition, range(1000, 1040), threads=1), Plain(condition)
    assert values == {seed: plain.value(seed) for seed in values}
    assert (values[1000] == values[1001]) == are_alike


SEVERAL = {
    "score": "min(iron / 1e6, 9) - 2 * hot ^ 2",
    "conditions": {
        "hot": {
            "measure": "mean",
            "expression": "aux",
            "planet": "vulcanus",
            "within": 40,
            "step": 8,
        },
        "iron": {"measure": "spot_amount", **REGULAR_IRON, "at_least": 8e6},
        "lake": {
            "measure": "min",
            "expression": "elevation",
            "within": 99,
            "step": 20,
            "at_most": 0,
        },
    },
}


def test_conditions_combine_across_planets_and_top_ranks_by_score():
    hits = list(search_seeds(SEVERAL, range(500, 700), data=data(), threads=3))
    alone = [search(condition, range(500, 700)) for condition in SEVERAL["conditions"].values()]
    assert [hit.seed for hit in hits] == sorted(set(alone[0]) & set(alone[1]) & set(alone[2]))
    assert 10 < len(hits) < 190
    for hit in hits:
        hot, iron, _ = values = [each[hit.seed] for each in alone]
        assert (list(hit.values.values()), hit.score) == (values, min(iron / 1e6, 9) - 2 * hot**2)
    best = sorted(hits, key=lambda hit: -hit.score)[:5]
    assert list(search_seeds(SEVERAL, range(500, 700), data=data(), top=5)) == best


def test_a_hit_has_its_exchange_string_and_flags_unconfirmed_rules(cli):
    options = "--seeds", "0:1000", "--top", 1, "--preset", "rich-resources"
    hit = cli("factorio", "search", RICH_IRON, *options).json
    plain = cli("factorio", "search", RICH_IRON, *options[:4]).json
    decoded = decode_exchange(hit["exchange"])["map_gen_settings"]
    assert decoded["seed"] == hit["seed"] == plain["seed"]
    richness = decoded["autoplace_controls"]["iron-ore"]["richness"]
    assert hit["values"]["iron"] == plain["values"]["iron"] * richness > plain["values"]["iron"]
    assert hit["unconfirmed"] == {"iron": ["nominal spots"]}


def test_earlier_results_can_be_refined(cli, tmp_path):
    first, again = tmp_path / "first.jsonl", tmp_path / "again.jsonl"
    assert cli("factorio", "search", RICH_IRON, "--seeds", "0:9000", "-o", first).out == ""
    again.write_text(first.read_text() * 2)
    assert cli("factorio", "search", RICH_IRON, "--seeds-from", again).out == first.read_text()
    part = cli(
        "factorio", "search", RICH_IRON, "--seeds-from", first, "--seeds", "4000:"
    ).json_lines
    assert part == [
        hit for hit in map(json.loads, first.read_text().splitlines()) if hit["seed"] >= 4000
    ]


def test_version_1_results_can_be_refined(cli):
    sample = REPOSITORY / "tests" / "factorio" / "samples" / "hits-v1.jsonl"
    hits = cli("factorio", "search", RICH_IRON, "--seeds-from", sample).json_lines
    assert [hit["values"] for hit in hits] == [
        json.loads(line)["values"] for line in sample.read_text().splitlines()
    ]


def test_the_gallery_shows_the_best_maps_and_keeps_text_as_text(cli, tmp_path):
    criteria, page = tmp_path / "criteria.toml", tmp_path / "seeds.html"
    criteria.write_text(
        '[conditions.high]\nmeasure = "max"\nwithin = 50\nstep = 10\n'
        "expression = \"elevation + 0 * noise_layer_id('<script>')\"\n"
    )
    hits = cli("factorio", "search", criteria, "--seeds", "400:450", "--top", 2, "--gallery", page)
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(page.read_text())
    assert (tags.count("img"), tags.count("script")) == (2, 0)
    assert [text for text in texts if text.startswith(">>>")] == [
        hit["exchange"] for hit in hits.json_lines
    ]


WATER = {"measure": "water_share", "within": 64, "step": 16}


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        (WATER | {"measure": "water"}, "water_share"),
        (WATER | {"at_lest": 1}, "Did you mean at_least"),
        (WATER | {"ore": "coal"}, "'ore' has no meaning here"),
        (WATER | {"at_most": 5}, "Write 5% as 0.05"),
        (WATER | {"at_most": "0.1"}, "must be a number"),
        (WATER | {"at_most": 0.1, "at_least": 0.2}, "no seed can pass"),
        (WATER | {"within": 1e6}, "over the limit"),
        (WATER | {"within": 2, "center": [8, 8]}, "no sample lies in the area"),
        (WATER | {"directions": 4}, "Give it a center"),
        (WATER | {"same_direction_as": "it"}, "must name a condition that has directions"),
        (WATER | {"outside_territories": True}, "has no meaning here"),
        (WATER | {"measure": "choke_width", "beyond": 40}, "a wall needs room"),
        ({"measure": "choke_width", "beyond": 40, "within": 600}, "limit of 1,024 samples"),
        ({"measure": "entity_count", "within": 9, "entities": "rock"}, "Did you mean rocks"),
        ({"measure": "entity_amount", "within": 9, "entities": "rocks"}, "is not ore"),
        ({"measure": "spot_spread", "within": 9, "ores": ["coal"]}, "two or more"),
        ({"measure": "spot_spread", "within": 9, "ores": ["coal", "stone"]}, "regular_patches"),
        ({"measure": "spot_count", **REGULAR_IRON, "outside_territories": True}, "no territories"),
        (WATER | {"planet": "vulcan"}, "Did you mean vulcanus"),
        ({"measure": "ore_amount", "within": 9}, "needs ore"),
        ({"measure": "ore_amount", "within": 9, "ore": "iron"}, "Did you mean iron-ore"),
        ({"measure": "spot_amount", "within": 9, "ore": "coal"}, "regular_patches"),
        (
            {"measure": "spot_count", "within": 9, "ore": "scrap", "planet": "fulgora"},
            "not placed by",
        ),
        ({"measure": "enemy_distance", "within": 9, "planet": "aquilo"}, "no enemies"),
        ({"measure": "tile_share", "within": 9, "tiles": "lava"}, "nauvis has no tile"),
        ({"measure": "min", "within": 9, "expression": "x +"}, "condition it: the expression ends"),
    ],
)
def test_bad_conditions_are_named(condition, message):
    with pytest.raises(BadInput, match=message):
        search(condition, range(1))


@pytest.mark.parametrize(
    ("score", "message"), [("wter", "Did you mean water"), ("water % 2", "cannot be part")]
)
def test_bad_scores_are_named(score, message):
    with pytest.raises(BadInput, match=message):
        read_criteria({"score": score, "conditions": {"water": WATER}})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no seeds are given"),
        (["--seeds", "1,5,10:2000"], "not a range of seeds"),
        (["--seeds", "1,000,000"], "thousands separators"),
        (["--seeds", "7,4294967296"], "a seed is a whole number"),
        (["--seeds", "0:9:0"], "STEP of at least 1"),
        (["--seeds", "0:9", "--merge-twins"], "needs --top"),
        (["--seeds", "0:9", "--sweep", "water.size"], "is not a sweep"),
        (["--seeds", "0:9", "--sweep", "watr.size=1"], "Did you mean water"),
        (["--seeds", "0:9", "--sweep", "water.size=1,hug"], "with water.size=hug"),
        (["--seeds", "0:9", "--sweep", "water=1"], "with water=1"),
        (["--seeds", "0:9", "--sweep", "seed=1"], "not a setting to sweep"),
        (["--seeds", "5:5"], "B is excluded"),
        (["--seeds", "0:4294967297"], "A < B <="),
        (["--seeds", "0:5", "-o", RICH_IRON], "would overwrite"),
        (["--seeds", "0:5", "--gallery", "no/such/page.html"], "cannot write"),
        (["--sample", "5", "--top", "1"], "only estimates"),
    ],
)
def test_bad_options_are_named(cli, arguments, message):
    outcome = cli("factorio", "search", RICH_IRON, *arguments)
    assert outcome.status == 2
    assert message in outcome.err


VALID = {
    "version": 1,
    "planet": "nauvis",
    "score": "-a",
    "conditions": {
        "a": {"measure": "min", "expression": "x", "within": 9, "step": 2, "at_most": 3},
        "b": {
            "measure": "max",
            "expression": "y",
            "within": 5,
            "center": [1, 2],
            "shape": "square",
            "directions": 2,
        },
    },
}


@settings(max_examples=200)
@given(with_one_value_replaced(VALID).filter(lambda criteria: isinstance(criteria, dict)))
def test_damaged_criteria_give_a_result_or_a_clear_error(criteria):
    with suppress(BadInput):
        assert len(list(search_seeds(criteria, range(2), data=data(), threads=1))) <= 2


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ({"measure": "spot_amount", "ore": "iron-ore", "spots": "regular_patches"}, 0),
        ({"measure": "spot_distance", "ore": "iron-ore", "spots": "regular_patches"}, math.inf),
        ({"measure": "ore_amount", "ore": "iron-ore", "step": 4}, 0),
        ({"measure": "patch_tiles", "ore": "iron-ore", "step": 4}, 0),
        ({"measure": "enemy_distance", "step": 4}, math.inf),
        ({"measure": "land_share", "step": 16}, 0),
        ({"measure": "water_share", "step": 16, "at_most": 0.5}, 0),
    ],
)
def test_nothing_is_found_beyond_the_edge_of_the_map(condition, value):
    beyond = condition | {"center": [0, 500], "within": 400}
    assert set(search(beyond, range(400, 406), preset="ribbon-world").values()) == {value}
    assert set(search(beyond, range(400, 406)).values()) != {value}


@pytest.mark.parametrize("step", [1, 3])
def test_an_area_across_the_edge_counts_only_the_tiles_that_exist(step):
    area = {"within": 40, "shape": "square", "step": step}
    options = {
        "settings": {"width": 21, "height": 12, "property_expression_names": {"elevation": 9}}
    }
    side, columns, rows = (
        sum(place % step == 0 for place in span)
        for span in (range(-39, 40), range(-11, 11), range(-6, 6))
    )
    assert search(area | {"measure": "land_share"}, [1], **options) == {1: columns * rows / side**2}
    assert search(area | {"measure": "min", "expression": "y"}, [1], **options) == {1: -6}
    assert search(area | {"measure": "mean", "expression": "1"}, [1], **options) == {1: 1}
    with pytest.raises(BadInput, match="beyond the edge"):
        search(area | {"measure": "max", "expression": "y", "center": [0, 99]}, [1], **options)
