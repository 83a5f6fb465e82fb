import json
from contextlib import suppress

import pytest
from hypothesis import given

from samebits import BadInput
from samebits.factorio.data.loader import load_data
from samebits.factorio.map_gen import DEFAULTS
from samebits.factorio.settings import resolve_settings
from tests.factorio.mutations import with_one_value_replaced


@pytest.fixture(scope="module")
def data():
    return load_data()


def test_each_planet_offsets_the_map_seed(data):
    seeds = {name: resolve_settings(data, name).surface_seed(123456) for name in data.planets}
    assert seeds == {
        "nauvis": 123456,
        "vulcanus": 1249936247,
        "fulgora": 2967702466,
        "gleba": 3215206427,
        "aquilo": 3111923328,
    }


def test_a_settings_file_is_laid_over_the_planets_and_the_presets(data, tmp_path):
    content = {
        "_comment": "as in the game's example file",
        "seed": None,
        "autoplace_controls": {"coal": {"size": "very-small"}, "scrap": {"size": 0}},
        "cliff_settings": {"_name_comment": "", "cliff_elevation_interval": 30},
    }
    (tmp_path / "s.json").write_text(json.dumps(content), "utf-8-sig")
    settings = resolve_settings(data, settings=tmp_path / "s.json", preset="ribbon-world")
    expected = {
        "control:coal:size": 0.5,
        "control:coal:frequency": 3,
        "cliff_elevation_interval": 120,
        "cliff_richness": 0.75,
        "cliff_smoothing": 0,
        "map_height": 128,
    }
    assert {name: settings.constants[name] for name in expected} == expected
    assert settings.seed is None
    assert "scrap" not in settings.placed["entity"]
    assert {"coal", "tree-01", "biter-spawner"} < set(settings.placed["entity"])


def test_a_presets_terrain_stays_on_nauvis(data):
    def elevation(planet):
        return resolve_settings(data, planet, preset="island").property_expression_names[
            "elevation"
        ]

    assert (elevation("nauvis"), elevation("vulcanus")) == (
        "elevation_island",
        "vulcanus_elevation",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"planet": "vulkanus"}, "Did you mean vulcanus"),
        ({"preset": "railworld"}, "Did you mean rail-world"),
        ({"settings": {"autoplace_controls": {"iron_ore": {}}}}, "Did you mean iron-ore"),
        ({"settings": {"autoplace_control": {}}}, "Did you mean autoplace_controls"),
        (
            {"settings": {"autoplace_controls": {"coal": {"size": -1}}}},
            "coal.size must be 0 or more",
        ),
        ({"settings": {"seed": 2**32}}, "seed must be a whole number"),
        ({"settings": {"tiles_removed": ["lavva"]}}, "Did you mean lava"),
    ],
)
def test_a_mistake_in_the_settings_is_named(data, arguments, message):
    with pytest.raises(BadInput, match=message):
        resolve_settings(data, **arguments)


FULL = DEFAULTS | {
    "autoplace_controls": {"coal": {"size": 1}, "nauvis_cliff": {"frequency": 1}},
    "autoplace_settings": {"tile": {"settings": {"water": {"size": 1}}}},
    "tiles_removed": ["water"],
}


@given(settings=with_one_value_replaced(FULL).filter(lambda value: isinstance(value, dict)))
def test_damaged_settings_give_a_result_or_a_clear_error(data, settings):
    with suppress(BadInput):
        assert resolve_settings(data, settings=settings).fingerprint


def test_controls_that_are_not_listed_can_be_switched_off(data):
    chosen = {"default_enable_all_autoplace_controls": False, "autoplace_controls": {"coal": {}}}
    settings = resolve_settings(data, settings=chosen)
    assert [settings.constants[f"control:{name}:size"] for name in ("coal", "trees")] == [1, 0]
    assert "tree-01" not in settings.placed["entity"]
