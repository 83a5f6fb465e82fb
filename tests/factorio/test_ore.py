import json

import numpy as np
import pytest

from samebits.factorio import find_ore_patches, find_tiles, open_surface
from tests.factorio.captured import capture_path

ORES = ("iron-ore", "copper-ore", "coal", "stone", "uranium-ore", "crude-oil")


def ground_with(**probabilities):
    names = {"elevation": 10}
    for richness, ore in enumerate(ORES, 100):
        names[f"entity:{ore}:probability"] = probabilities.get(ore.split("-")[0], 0)
        names[f"entity:{ore}:richness"] = richness + 0.75
    return open_surface(seed=1, settings={"property_expression_names": names})


def rectangle(left, top, right, bottom):
    return f"(x >= {left}) * (x < {right}) * (y >= {top}) * (y < {bottom})"


def test_agreement_with_the_games_resources_is_pinned(shared, cli):
    outcome = cli("factorio", "ore", "--batch", capture_path(shared, "resources.jsonl.gz"))
    assert [(it["matched"], it["surplus"], it["missing"]) for it in outcome.json_lines] == [
        *[(945, 0, 0), (3933, 0, 0), (1047, 0, 0)],
        *[(222, 0, 0), (191, 0, 0), (149, 0, 0)],
    ]


def test_agreement_with_the_games_tiles_is_pinned(shared, cli):
    outcome = cli("factorio", "tiles", "--batch", capture_path(shared, "tiles.jsonl.gz"))
    assert [(it["matched"], it["wrong"]) for it in outcome.json_lines] == [
        *[(51, 0), (51, 0)],
        *[(381, 0), (381, 0), (987, 7), (5057, 0)],
    ]


def test_a_patch_has_its_outline_centre_and_amount():
    shape = f"{rectangle(-2, 30, 2, 32)} + {rectangle(0, 32, 2, 34)}"
    (patch,) = find_ore_patches(ground_with(iron=shape), (-20, 0, 20, 64))
    assert patch.to_json() == {
        "resource": "iron-ore",
        "center": (0.33, 31.67),
        "entities": 12,
        "amount": 1200,
        "outline": ((-2, 30), (2, 30), (2, 34), (0, 34), (0, 32), (-2, 32)),
        "cut": False,
    }


@pytest.mark.parametrize(("gap", "sizes"), [(3, [8]), (4, [4, 4])])
def test_ore_a_few_tiles_apart_is_one_patch(gap, sizes):
    shape = f"{rectangle(0, 0, 2, 2)} + {rectangle(2 + gap, 0, 4 + gap, 2)}"
    patches = find_ore_patches(ground_with(coal=shape), (0, 0, 32, 32))
    assert [patch.entities for patch in patches] == sizes
    assert all(patch.cut and len(patch.outline) == 4 for patch in patches)


def test_the_richer_of_two_certain_ores_wins_and_wells_keep_apart():
    square = rectangle(0, 0, 9, 9)
    surface = ground_with(iron=square, stone=rectangle(0, 0, 9, 3), crude=rectangle(16, 16, 25, 25))
    patches = find_ore_patches(surface, (0, 0, 32, 32))
    assert {it.resource: it.entities for it in patches} == {
        "stone": 27,
        "iron-ore": 54,
        "crude-oil": 9,
    }


def test_a_chance_places_that_share_of_the_tiles():
    (patch,) = find_ore_patches(ground_with(copper=0.75), (0, 0, 128, 128))
    assert 0.73 < patch.entities / 128**2 < 0.77


def test_a_ribbon_world_ends_in_the_void():
    tiles = find_tiles(open_surface(seed=1, preset="ribbon-world"), (0, -70, 3, 70))
    void = np.array(tiles.names)[tiles.indices[:, 0]] == "out-of-map"
    assert (np.flatnonzero(~void)[[0, -1]] - 70).tolist() == [-64, 63]


def test_tiles_and_patches_print_as_json(cli, tmp_path):
    (tmp_path / "s.json").write_text(json.dumps({"seed": 123456}))
    common = ("--settings", tmp_path / "s.json", "--json", "--area")
    tiles = cli("factorio", "tiles", *common, "-1,-1,2,1").json
    assert [[tiles["names"][it] for it in row] for row in tiles["tiles"]][1][1] == "red-desert-0"
    assert sum(tiles["counts"].values()) == 6
    patches = cli("factorio", "ore", *common, "(-128, -128, 128, 128)").json["patches"]
    assert [it["resource"] for it in patches[:4]] == ["coal", "stone", "copper-ore", "iron-ore"]
