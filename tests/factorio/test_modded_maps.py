"""Mods on top of the game's own data, from the files to the result."""

import zlib

from samebits.factorio import draw_map, find_tiles, load_data, open_surface
from tests.factorio.modding import write_mod

TERRACES = """
data:extend{{type = "autoplace-control", name = "tilt", category = "terrain"}}
data.raw.planet.nauvis.map_gen_settings.autoplace_controls.tilt = {}
data.raw["noise-expression"].elevation.expression = "x * control:tilt:size"
"""
PLANET = """
local crust = table.deepcopy(data.raw.tile["grass-1"])
crust.name, crust.map_color = "crust", {9, 8, 7}
crust.autoplace = {probability_expression = "link_299 + 1000 * y"}
data:extend{crust, {
  type = "planet", name = "far",
  map_gen_settings = {autoplace_settings = {
    tile = {settings = {crust = {}, ["sand-1"] = {}}}, entity = {settings = {}},
  }},
}}
"""


def test_a_zipped_mod_redefines_elevation_and_adds_a_control(cli, tmp_path):
    write_mod(tmp_path / "mods", "tilted", {"data-updates.lua": TERRACES}, zipped=True)
    (tmp_path / "steep.json").write_text('{"autoplace_controls": {"tilt": {"size": 3}}}')
    point = ("factorio", "eval", "elevation", "--seed", 1, "--at", "5,0", "--json")
    modded = (*point, "--mods", tmp_path / "mods")
    assert float(cli(*point).json["decimal"][0]) != 5
    assert float(cli(*modded).json["decimal"][0]) == 5
    assert float(cli(*modded, "--settings", tmp_path / "steep.json").json["decimal"][0]) == 15
    data = load_data(mods=tmp_path / "mods")
    assert data.expressions["elevation"].mod == "tilted"
    assert find_tiles(open_surface(seed=1, data=data), (-64, 0, -32, 32)).counts() == {
        "deepwater": 1024
    }


def test_a_pack_of_300_mods_loads_and_its_planet_draws(tmp_path):
    for number in range(300):
        earlier = number // 2
        lua = f"""
        require("util")
        data:extend{{{{type = "noise-expression", name = "link_{number}",
          expression = "{f"link_{earlier} + 1" if number else 0}"}}}}
        """
        files = {"data.lua": lua + PLANET * (number == 150)}
        needs = ["base", f"mod-{earlier}"] if number else ["base"]
        write_mod(tmp_path, f"mod-{number}", files, zipped=number % 2, dependencies=needs)
    data = load_data(mods=tmp_path)
    assert len(data.mods) == 305
    assert data.expressions["link_299"].mod == "mod-299"
    surface = open_surface("far", seed=0, data=data)
    assert surface.surface_seed == zlib.crc32(b"far")
    assert surface.at("link_299", 0, 0) == 9
    column = draw_map(surface, size=8)[:, 0].tolist()
    assert column[-1] == [9, 8, 7] != column[0]
