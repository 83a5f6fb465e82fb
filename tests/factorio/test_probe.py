"""The probe mod under stock Lua, with our evaluator in the place of the game's."""

from pathlib import Path

import numpy as np
import pytest
from lupa import lua52

from samebits.captures.files import read_capture
from samebits.factorio import Surface, load_data
from samebits.factorio.settings import resolve_settings

GAME = """
local evaluate, probe_source = ...
local written = {}
function require() return load(probe_source)() end
script = {active_mods = {base = "2.1.20"}, on_init = function(handler) handler() end}
helpers = {write_file = function(name, text) written[name] = text end}
game = {create_surface = function(_, settings)
  local seed, routes = settings.seed, {}
  for property, name in pairs(settings.property_expression_names) do routes[property] = name end
  return {calculate_tile_properties = function(names, positions)
    return {[names[1]] = evaluate(seed, routes, names[1], positions)}
  end}
end}
return written
"""


def run_in_stand_in_game(mod, planet):
    data = load_data(mods=mod.parent)
    lua = lua52.LuaRuntime()

    def evaluate(seed, routes, name, positions):
        settings = resolve_settings(data, planet).with_properties(dict(routes))
        x, y = zip(*(tuple(position.values()) for position in positions.values()), strict=True)
        return lua.table_from(Surface(data, settings, seed).at(name, x, y).tolist())

    written = lua.execute(GAME, evaluate, (mod / "probe.lua").read_text())
    lua.execute((mod / "control.lua").read_text())
    return dict(written)


@pytest.fixture
def probe(cli, tmp_path):
    def capture(planet, *arguments):
        common = ("--planet", planet, "--seed", 7, "-o", tmp_path, "--json")
        report = cli("factorio", "probe", *arguments, *common).json
        assert report["command"][:3] == ["factorio", "--mod-directory", str(tmp_path / "mods")]
        ((name, text),) = run_in_stand_in_game(Path(report["mod"]), planet).items()
        assert report["capture"] == f"script-output/{name}"
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return capture


def test_the_probes_output_is_a_capture_for_check(probe, cli, tmp_path):
    captured = probe("nauvis", "x * 0.1 + y", "--count", 200)
    (tmp_path / "port.py").write_text(
        "from samebits import f32\n"
        "def right(x, y): return f32(x * f32(0.1)) + y\n"
        "def wrong(x, y): return x * 0.1 + y\n"
    )
    assert cli("check", f"{tmp_path}/port.py:right", "--against", captured).status == 0
    assert cli("check", f"{tmp_path}/port.py:wrong", "--against", captured).status == 1


def test_every_kind_of_value_keeps_its_word_and_any_text_stays_text(probe):
    hostile = "0 * noise_layer_id('\"]]\\ é') + elevation"
    expressions = ("(-x)", "1 / x", "x * 1e-42", hostile, "tile:lava-hot:probability")
    capture = read_capture(probe("vulcanus", "--at", "0,0", "--at=-3.999,1", *expressions))
    words = {name: column.view(np.uint32).tolist() for name, column in capture.columns.items()}
    assert capture.columns["in.x"].tolist() == [0, -3.99609375]
    assert words["out.value_1"] == [0x8000_0000, 0x407F_C000]
    assert words["out.value_2"][0] == 0x7F80_0000
    assert words["out.value_3"] == [
        0,
        (np.float32(-3.99609375) * np.float32(1e-42)).view(np.uint32),
    ]
    assert capture.provenance["expressions"]["value_4"] == hostile
    assert (capture.provenance["seed"], capture.provenance["game_version"]) == (
        1249812798,
        "2.1.20",
    )
