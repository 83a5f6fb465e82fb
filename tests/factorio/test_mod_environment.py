"""What published mods rely on, and the notes for mods whose maps can differ from the game's."""

import json

import numpy as np
import pytest
from scipy import ndimage

from samebits import BadInput
from samebits.factorio import find_entities, find_tiles, load_data, open_surface
from tests.factorio.modding import write_mod, write_tiny_game

KEYS = """
local function keys(container)
  local found = {}
  for key in pairs(container) do found[#found + 1] = tostring(key) end
  return table.concat(found, " ")
end
local function failure(...) return select(2, pcall(...)) end
"""
EXPECTED = {
    "helpers.stage .. settings.startup.stage.value": "prototypesettings",
    "debug.getinfo(function(a, b) end, 'u').nparams": "2",
    "helpers.evaluate_expression('base / (1 + 0.5 * L)', {base = 9, L = 4})": "3",
    "helpers.evaluate_expression('-2^2^3 + max(1, 0x10, 2e1) * log2(8) - sign(-4)')": "-195",
    "failure(helpers.evaluate_expression, '1 2')": "expected an operator in the expression '1 2'",
    "failure(helpers.evaluate_expression, 'L')": "no variable L in the expression 'L'",
    "helpers.table_to_json{z = {1, true}, a = 'x'}": '{"z":[1,true],"a":"x"}',
    """keys(helpers.json_to_table('{"z": 1, "a": [], "m": "\\\\""}'))""": "z a m",
    "helpers.json_to_table('{')": "nil",
    "helpers.decode_string(helpers.encode_string('a\\0b')) == 'a\\0b'": "true",
    "helpers.decode_string('?')": "nil",
    "helpers.multilingual_to_lower('ÄЖ')": "äж",
    "helpers.direction_to_string(defines.direction.east)": "East",
    "string.pack('>I2z', 0x4142, 'c') == 'ABc\\0'": "true",
    "table.concat({string.unpack('<i4f', string.pack('<i4f', -7, 0.5))}, ' ')": "-7 0.5 9",
    "string.packsize('i4d')": "12",
    "type(failure(string.pack, 'i1', 300)) .. type(failure(string.pack, 'z', {}))": "stringstring",
    "keys{z = 1, ['y' .. 'y'] = {q = 1}, --[[ a = 1, ]] b = '}, c = {', [3] = 1, 5}": "1 3 z yy b",
    "(function(t) t.z = nil t.b = 1 t.z = 1 return keys(t) end){z = 1, m = 1}": "m b z",
    "(function(t) t.z = 1 t.a = 1 return keys(t) end)(setmetatable({m = 1}, {}))": "m z a",
    "getmetatable{a = 1}": "nil",
    "#[==[{a = ]]}]==]": "8",
}


@pytest.fixture
def game(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path / "cache"))
    return write_tiny_game(tmp_path / "game")


def set_version(game, version):
    write_mod(game, "base", version=version)


def test_mods_find_the_documented_helpers_and_the_games_order_of_keys(game, tmp_path):
    set_version(game, "2.1.7")
    setting = """data:extend{{type = "string-setting", name = "stage", setting_type = "startup",
      default_value = helpers.stage}}"""
    lua = "\n".join(f"define('v{at}', tostring({it}))" for at, it in enumerate(EXPECTED))
    write_mod(tmp_path / "mods", "m", {"settings.lua": setting, "data.lua": KEYS + lua})
    found = load_data(game, mods=tmp_path / "mods").expressions
    assert {it: found[f"v{at}"].expression for at, it in enumerate(EXPECTED)} == EXPECTED


@pytest.mark.parametrize(("version", "runs"), [("2.0.77", 2), ("2.1.0", 1)])
def test_since_2_1_a_module_runs_once_whichever_mod_asks(game, tmp_path, version, runs):
    set_version(game, version)
    library = {"data.lua": "require('shared')", "shared.lua": "runs = (runs or 0) + 1"}
    write_mod(tmp_path / "mods", "a", library)
    write_mod(tmp_path / "mods", "b", {"data.lua": "require('__a__.shared') define('n', runs)"})
    assert load_data(game, mods=tmp_path / "mods").expressions["n"].expression == runs


@pytest.mark.parametrize(("mod", "base"), [("2.0", "2.1.0"), ("2.1", "2.0.77")])
def test_a_mod_of_another_series_is_noted_even_from_the_cache(game, tmp_path, capsys, mod, base):
    set_version(game, base)
    write_mod(tmp_path / "mods", "m", factorio_version=mod)
    for _ in range(2):
        load_data(game, mods=tmp_path / "mods")
        note = capsys.readouterr().err
        assert f"mod m is for Factorio {mod}, but the game data is {base}" in note
        assert f"--data a Factorio {mod} install" in note


def test_the_data_of_1_1_is_refused(game):
    set_version(game, "1.1.110")
    with pytest.raises(BadInput, match=r"holds Factorio 1\.1\.110"):
        load_data(game)


def test_the_stock_data_has_no_notes(capsys):
    for data in (load_data(), load_data(expansion=False)):
        for planet in data.planets:
            open_surface(planet, seed=1, data=data)
    assert capsys.readouterr().err == ""


DOUBTFUL = """
local nauvis = data.raw.planet.nauvis.map_gen_settings
nauvis.property_expression_names["entity:stone:probability"] = "never_defined"
data.raw.resource.coal.autoplace =
  require("resource-autoplace").resource_autoplace_settings{name = "no-such", base_density = 2}
data.raw.resource["iron-ore"].autoplace = {
  probability_expression = 1, order = "a",
  tile_restriction = {{"grass-2", "red-desert-0"}, "sand-1"},
}
data:extend{{type = "noise-expression", name = "flat", intended_property = "elevation",
  order = "1000", expression = 7}}
"""


@pytest.fixture(scope="module")
def doubtful_mods(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mods")
    control = "script.on_event(defines.events.on_chunk_generated, print)"
    return write_mod(folder, "m", {"data.lua": DOUBTFUL, "control.lua": control}).parent


def test_what_the_game_passes_over_draws_with_a_note(cli, doubtful_mods, tmp_path):
    options = ("--seed", 1, "--size", 64, "-o", tmp_path / "map.png")
    drawn = cli("factorio", "map", "--mods", doubtful_mods, *options)
    assert drawn.status == 0
    for words in ("control.lua of m", "no-such", "never_defined", "selects flat", "transition"):
        assert words in drawn.err


def test_a_users_own_undefined_override_stays_an_error(cli, tmp_path):
    path = tmp_path / "settings.json"
    path.write_text(json.dumps({"property_expression_names": {"elevation": "never_defined"}}))
    outcome = cli("factorio", "eval", "elevation", "--seed", 1, "--at", "0,0", "--settings", path)
    assert outcome.status == 2


def test_a_pair_of_tiles_allows_an_entity_only_along_their_border(doubtful_mods):
    surface = open_surface(seed=123456, data=load_data(mods=doubtful_mods))
    tiles = find_tiles(surface, (-129, -129, 129, 129), view="preview")
    names = np.array(tiles.names)[tiles.indices]
    first, second, third = (names == name for name in ("grass-2", "red-desert-0", "sand-1"))
    border = first & ndimage.maximum_filter(second, 3) | second & ndimage.maximum_filter(first, 3)
    assert 0 < border.sum() < (first | second).sum()
    ore = np.zeros_like(border)
    for found in find_entities(surface, (-128, -128, 128, 128), names="iron-ore", view="preview"):
        ore[int(found.y + 129), int(found.x + 129)] = True
    assert np.array_equal(ore[1:-1, 1:-1], (border | third)[1:-1, 1:-1])


def test_files_that_the_user_did_not_name_are_left_alone(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    precious = [tmp_path / "map.png", write_mod(tmp_path / "probe/mods", "samebits-probe")]
    precious[1] /= "info.json"
    for path in precious:
        path.write_text("precious")
    names = [
        cli("factorio", "map", "--seed", seed, "--size", 64, "--json").json["file"]
        for seed in (1, 1, 5000)
    ]
    assert names == ["map-2.png", "map-2.png", "map-3.png"]
    assert cli("factorio", "probe", "x", "--seed", 1, "--json").json["mod"].startswith("probe-2")
    assert [path.read_text() for path in precious] == ["precious"] * 2
