import json
from contextlib import suppress

import pytest
from hypothesis import given

from samebits import BadInput
from samebits.factorio.data import loader
from samebits.factorio.data.loader import load_data
from samebits.factorio.data.mod_settings import read_choices
from samebits.factorio.data.mods import enabled_mods
from samebits.factorio.data.prototypes import game_data
from samebits.factorio.settings import resolve_settings
from tests.factorio.modding import mod_settings_dat, write_mod, write_tiny_game
from tests.factorio.mutations import with_one_value_replaced
from tests.mutation import mutations


@pytest.fixture
def game(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path / "cache"))
    return write_tiny_game(tmp_path / "game" / "data")


@pytest.fixture
def mods(tmp_path):
    return tmp_path / "mods"


def values(game, mods, **limits):
    data = load_data(game.parent, mods=mods, **limits)
    return {name: each.expression for name, each in data.expressions.items()}


def order(game, mods):
    return [mod.name for mod in enabled_mods(game, mods, expansion=True)]


def test_mods_load_by_depth_of_dependencies_then_in_natural_order(game, mods):
    write_mod(mods, "mod10")
    write_mod(mods, "Mod9", zipped=True)
    write_mod(mods, "after", dependencies=["? mod10 >= 1.0", "(?) absent", "+ absent too"])
    write_mod(mods, "unordered", dependencies=["base", "~ after"])
    write_mod(mods, "a-free", dependencies=[])
    assert order(game, mods) == ["core", "a-free", "base", "Mod9", "mod10", "unordered", "after"]


def test_mod_list_disables_mods_and_pins_versions(game, mods):
    for version in ("1.2.0", "1.10.0"):
        write_mod(mods, "newest", zipped=True, version=version)
        write_mod(mods, "pinned", zipped=True, version=version)
    write_mod(mods, "off")
    listed = [
        {"name": "off", "enabled": False},
        {"name": "pinned", "enabled": True, "version": "1.2.0"},
    ]
    (mods / "mod-list.json").write_text("\ufeff" + json.dumps({"mods": listed}), "utf-8")
    assert load_data(game, mods=mods).mods == {
        "base": "2.1.0",
        "newest": "1.10.0",
        "pinned": "1.2.0",
    }


@pytest.mark.parametrize(
    ("dependency", "message"),
    [
        ("absent", "mod a needs absent, which is missing"),
        ("! b", "mod a cannot be used with b"),
        ("base >= 2.2", "needs base >= 2.2, but the version here is 2.1.0"),
        ("b", "mods depend on each other"),
        (">= 3", "is not a dependency"),
    ],
)
def test_an_unmet_dependency_is_named(game, mods, dependency, message):
    write_mod(mods, "a", dependencies=[dependency])
    write_mod(mods, "b", dependencies=["a"])
    with pytest.raises(BadInput, match=message):
        order(game, mods)


def test_each_pass_runs_over_all_mods_and_the_last_change_is_credited(game, mods):
    append = (
        "local it = data.raw['noise-expression'].elevation it.expression = it.expression .. '%s'"
    )
    write_mod(mods, "a", {"data-updates.lua": append % "+3", "data.lua": append % "+1"})
    write_mod(mods, "b", {"data.lua": append % "+2", "data-final-fixes.lua": "define('b', 1)"})
    elevation = load_data(game, mods=mods).expressions["elevation"]
    assert (elevation.expression, elevation.mod) == ("x+1+2+3", "a")


def test_require_looks_beside_the_caller_in_the_root_and_in_other_mods(game, mods):
    files = {
        "data.lua": b"\xef\xbb\xbf-- caf\xe9\r\ndefine('found', require('deep.first'))",
        "deep/first.lua": "local _, near = pcall(require, 'second') "
        "return near .. require('root') .. require('__library__/parts/part.lua')"
        " .. tostring(require('__library__.parts.part') == require('__library__/parts/part'))",
        "deep/second.lua": "return 'near '",
        "second.lua": "return 'far '",
        "root.lua": "return 'root '",
    }
    write_mod(mods, "user", files)
    write_mod(
        mods, "library", {"parts/part.lua": "n = (n or 0) + 1 return 'run' .. n"}, zipped=True
    )
    assert values(game, mods)["found"] == "near root run1true"


def test_startup_settings_come_from_the_saved_file_where_they_are_allowed(game, mods):
    declare = """
    local function setting(kind, name, default, more)
      more.type, more.name, more.default_value = kind .. "-setting", name, default
      more.setting_type = more.setting_type or "startup"
      data:extend{more}
    end
    setting("int", "saved", 1, {})
    setting("double", "too-high", 1.5, {maximum_value = 2})
    setting("string", "gone", "a", {allowed_values = {"a", "b"}})
    setting("bool", "forced", false, {hidden = true, forced_value = true})
    setting("bool", "off", true, {})
    setting("color", "tint", {1, 0.5, 0}, {})
    setting("int", "later", 1, {setting_type = "runtime-global"})
    """
    use = """
    for name, setting in pairs(settings.startup) do
      define(name, serpent.line(setting.value, {comment = false}))
    end
    """
    write_mod(mods, "m", {"settings.lua": declare, "data.lua": use})
    saved = {"saved": 7, "too-high": 3.0, "gone": "c", "forced": False, "off": False}
    (mods / "mod-settings.dat").write_bytes(mod_settings_dat(saved))
    assert values(game, mods) == {
        "elevation": "x",
        "saved": "7",
        "too-high": "1.5",
        "gone": '"a"',
        "forced": "true",
        "off": "false",
        "tint": "{a = 1, b = 0, g = 0.5, r = 1}",
    }


def test_mods_find_the_games_globals(game, mods):
    lua = """
    log("ignored") print("ignored")
    define("seen", table.concat({mods.m, tostring(feature_flags.quality),
      tostring(feature_flags.freezing),
      table_size{a = 1, 2}, defines.direction.east, helpers.compare_versions("1.10", "1.9.5"),
      load("return 6 * 7")()}, " "))
    """
    write_mod(mods, "m", {"data.lua": lua}, quality_required=True)
    assert values(game, mods)["seen"] == "1.0.0 true false 2 4 1 42"


def test_loops_keep_the_written_order_on_every_run(game, mods):
    lua = """
    local written = {zebra = 1, ["mid-way"] = 2, 10, apple = 3}
    local function keys(container)
      local found = {}
      for key in pairs(container) do found[#found + 1] = key end
      return table.concat(found, " ")
    end
    define("z", keys(written))
    define("a", keys(data.raw["noise-expression"]))
    local built, walked = {}, ""
    for letter in ("qwertyuiop"):gmatch(".") do built[letter] = true end
    for key in next, built do walked, built[key] = walked .. key, nil end
    define("walked", walked .. tostring({}) .. math.random(1000))
    define("inserted", keys(data.raw["noise-expression"]))
    """
    write_mod(mods, "m", {"data.lua": lua})
    found = values(game, mods)
    assert found["z"] == "1 zebra mid-way apple"
    assert found["inserted"] == "elevation z a walked"
    assert found["walked"] == "qwertyuioptable: 11"


def test_lua_has_no_files_processes_or_python(game, mods, tmp_path):
    (tmp_path / "outside.lua").write_text("return 'outside'")
    lua = """
    local open = {}
    for _, name in ipairs{"io", "os", "python", "dofile", "loadfile"} do
      if _G[name] or package.loaded[name] or pcall(require, name) then open[#open + 1] = name end
    end
    for _, path in ipairs{"../../outside", "__m__/../../outside", OUTSIDE, "link", "a\\0b"} do
      local ok, problem = pcall(require, path)
      if ok or type(problem) ~= "string" then open[#open + 1] = path end
    end
    if package.loadlib or string.dump or debug.getupvalue or debug.getregistry or debug.sethook
      or debug.getinfo(require, "f").func then open[#open + 1] = "internals" end
    define("open", table.concat(open, " "))
    define("bytecode", select(2, load("\\27Lua", "chunk", "b")))
    """.replace("OUTSIDE", json.dumps(str(tmp_path / "outside")))
    (write_mod(mods, "m", {"data.lua": lua}) / "link.lua").symlink_to(tmp_path / "outside.lua")
    found = values(game, mods)
    assert found["open"] == ""
    assert "attempt to load a binary chunk" in found["bytecode"]


@pytest.mark.parametrize(
    ("lua", "limits", "message"),
    [
        (
            "while true do pcall(function() while true do end end) end",
            {"time_limit": 2},
            "--lua-seconds",
        ),
        ("local t = {} while true do t[#t + 1] = {} end", {"memory_limit": 16}, "--lua-memory"),
        ("local function f() return 1 + f() end f()", {}, "stack overflow"),
        ("local t = {} t.t = t define('loop', t)", {}, "noise-expression 'loop': a table contains"),
        ("define('odd', {})", {}, "noise-expression 'odd' of mod m: a field has the wrong form"),
        ("error({})", {}, "mod m, data.lua"),
        ("data = nil", {}, "mod m, data.lua"),
    ],
)
def test_a_runaway_mod_is_stopped(game, mods, lua, limits, message):
    write_mod(mods, "m", {"data.lua": lua})
    with pytest.raises(BadInput, match=message):
        values(game, mods, **limits)


@pytest.mark.parametrize("fault", ["local broken = nil + 1", "local = 1"])
def test_a_lua_error_names_the_mod_file_and_line(game, mods, fault):
    inner = "prototypes/a/folder/whose/name/is/longer/than/lua/would/print/file"
    write_mod(
        mods, "m", {"data.lua": f"require('{inner}')", f"{inner}.lua": f"\n\n{fault}"}, zipped=True
    )
    with pytest.raises(BadInput) as caught:
        values(game, mods)
    assert f"__m__/{inner}.lua:3" in str(caught.value)
    assert "--dump-data" in caught.value.hint


def test_the_result_is_cached_until_a_file_changes(game, mods, monkeypatch):
    folder = write_mod(mods, "m", {"data.lua": "require('a.b')", "a/b.lua": "define('v', 1)"})
    assert values(game, mods)["v"] == 1
    with monkeypatch.context() as patch:
        patch.setattr(loader, "run_stages", None)
        assert values(game, mods)["v"] == 1
    (folder / "a" / "b.lua").write_text("define('v', 2)")
    assert values(game, mods)["v"] == 2


def test_a_data_dump_loads_without_lua(game, tmp_path):
    dump = tmp_path / "data-raw-dump.json"
    tile = {"autoplace": {"probability_expression": 1}, "map_color": {"r": 0.14, "g": 1, "b": 0}}
    dump.write_text(
        json.dumps({"noise-expression": {"e": {"expression": "y"}}, "tile": {"t": tile}})
    )
    data = load_data(dump)
    assert data.expressions["e"].expression == "y"
    assert data.placeables["tile"]["t"].color == (35, 255, 0, 255)
    with pytest.raises(BadInput, match="already holds its mods"):
        load_data(dump, mods=tmp_path)


def test_the_stock_data_has_five_planets_and_numbers_fulgoras_rocks_as_written():
    data = load_data()
    assert (len(data.expressions), len(data.functions), len(data.controls)) == (505, 48, 28)
    assert sorted(data.planets) == ["aquilo", "fulgora", "gleba", "nauvis", "vulcanus"]
    assert data.placeables["decorative"]["small-fulgora-rock"].order == "r[rock]-3"
    assert list(load_data(expansion=False).planets) == ["nauvis"]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")
    write_tiny_game(folder / "game")
    return folder


def test_a_damaged_settings_file_gives_a_result_or_a_clear_error(scratch):
    valid = mod_settings_dat({"a": 1, "b": "text", "c": {"r": 0.5}, "d": True})
    for content in mutations(valid, 300):
        (scratch / "mod-settings.dat").write_bytes(content)
        with suppress(BadInput):
            assert isinstance(read_choices(scratch / "mod-settings.dat"), dict)


@given(info=with_one_value_replaced({"name": "m", "version": "1.0.0", "dependencies": ["base"]}))
def test_a_damaged_info_file_gives_a_result_or_a_clear_error(scratch, info):
    write_mod(scratch / "folders", "m", {"info.json": json.dumps(info)})
    with suppress(BadInput):
        assert "base" in order(scratch / "game", scratch / "folders")


def test_a_damaged_zip_gives_a_result_or_a_clear_error(scratch):
    path = write_mod(scratch / "zips", "m", zipped=True)
    for content in mutations(path.read_bytes(), 300):
        path.write_bytes(content)
        with suppress(BadInput):
            assert order(scratch / "game", scratch / "zips") == ["core", "base", "m"]


RULE = {"probability_expression": 1, "local_functions": {"f": {"expression": 1}}, "order": "a"}
DUMP = {
    "noise-expression": {"e": {"expression": "y", "local_expressions": {"a": 1}}},
    "tile": {"t": {"autoplace": RULE, "map_color": [1, 2, 3], "collision_mask": {"layers": {}}}},
    "resource": {"r": {"autoplace": RULE, "collision_box": [[0, 0], [1, 1]], "flags": []}},
    "cliff": {"c": {"grid_size": [4, 4], "grid_offset": [0, 0], "orientations": {}}},
    "planet": {"nauvis": {"map_gen_settings": {"seed": 1}, "map_seed_offset": 3}},
    "map-gen-presets": {"default": {"p": {"basic_settings": {}, "advanced_settings": {}}}},
}


@given(raw=with_one_value_replaced(DUMP).filter(lambda value: isinstance(value, dict)))
def test_damaged_prototypes_give_a_result_or_a_clear_error(raw):
    with suppress(BadInput):
        assert resolve_settings(game_data(raw, {}, {}), preset="p").planet == "nauvis"
