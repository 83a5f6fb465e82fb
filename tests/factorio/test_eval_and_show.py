"""`factorio eval` and `factorio show`."""

import json

import pytest

from samebits.factorio import open_surface
from tests.factorio.modding import write_mod

SERIES = {"name": "sum", "expression": "x + y", "seed": 1, "x": [1, 0], "y": [2, 0]}


def write_records(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_eval_prints_each_value_with_its_word(cli):
    outcome = cli("factorio", "eval", "x / 3", "--seed", 1, "--at", "1,0", "--at", "-0.3, 2")
    assert [line.split() for line in outcome.out.splitlines()] == [
        ["x", "y", "value", "word"],
        ["1.0", "0.0", "0.33333334", "0x3eaaaaab"],
        ["-0.296875", "2.0", "-0.098958336", "0xbdcaaaab"],
    ]


def test_eval_takes_the_map_seed_and_its_json_is_a_series_record(cli, tmp_path):
    options = "--planet", "gleba", "--seed", 5, "--at", "10,20", "--json"
    outcome = cli("factorio", "eval", "elevation", *options)
    expected = open_surface("gleba", seed=5).at("elevation", 10, 20)
    assert outcome.json["value"] == [expected.view("u4")]
    assert "no capture confirms varying cos" in outcome.err
    again = cli("factorio", "eval", "--batch", write_records(tmp_path / "a.jsonl", outcome.json))
    assert (again.status, again.json["exact"]) == (0, 1)


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.5,2\n-3,4\n",
        "1.5,2\n-3,4\n",
        "\ufeffMy points\r\n\r\n Y ;name; X \r\n2;a;1,5\r\n\r\n4;b;-3\r\n",
        "x:f32\ty:f32\n0x3fc00000\t2.0f\n-3e0\t4\n",
    ],
)
def test_points_files_are_read_as_people_save_them(cli, tmp_path, content):
    (points := tmp_path / "points.csv").write_bytes(content.encode())
    outcome = cli("factorio", "eval", "x * y", "--seed", 1, "--points", points, "--json")
    assert outcome.json["decimal"] == ["3.0", "-12.0"]


def test_a_batch_compares_where_a_record_has_values(cli, tmp_path):
    right, wrong = ({**SERIES, "value": [word, 0x8000_0000]} for word in (0x4040_0000, 0x4040_0002))
    outcome = cli("factorio", "eval", "--batch", write_records(tmp_path / "a", SERIES, right))
    assert outcome.status == 0
    assert outcome.json_lines[0] == {"name": "sum", "value": [0x4040_0000, 0]}
    outcome = cli("factorio", "eval", "--batch", write_records(tmp_path / "b", wrong, right))
    assert outcome.status == 1
    assert outcome.json_lines[0].items() >= {"exact": 1, "first_wrong": 0, "worst_ulp": 2}.items()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"expression": "x +"}, "ends too soon"),
        ({"expression": None}, "wrong form"),
        ({"x": [1]}, "same length"),
        ({"x": [], "y": [], "value": []}, "not empty"),
        ({"value": [1]}, "2 points, but 1 values"),
        ({"value": [3.0, 0.0]}, "bit patterns"),
        ({"value": [-1, 0]}, "wrong form"),
        ({"seed": -1}, "a seed is a whole number"),
        ({"seed": None}, "no map seed"),
        ({"planet": "mars"}, "no planet"),
    ],
)
def test_a_bad_record_is_named_by_its_line(cli, tmp_path, change, message):
    outcome = cli("factorio", "eval", "--batch", write_records(tmp_path / "a", SERIES | change))
    assert outcome.status == 2
    assert "line 1" in outcome.err
    assert message in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x", "--seed", 1], "either --at X,Y or --points"),
        (["x", "--seed", 1, "--at", "1"], "is not a point"),
        (["x", "--at", "1,2"], "no map seed"),
        (["x", "--batch", "a"], "from the file"),
    ],
)
def test_eval_refuses_incomplete_requests(cli, arguments, message):
    outcome = cli("factorio", "eval", *arguments)
    assert outcome.status == 2
    assert message in outcome.err


def test_show_follows_the_planet_and_sorts_built_ins_by_evidence(cli):
    shown = cli("factorio", "show", "elevation", "--planet", "gleba", "--json").json
    assert (shown["replaced_by"], shown["mod"]) == (["gleba_elevation"], "space-age")
    assert "multioctave_noise" in shown["confirmed"]
    assert shown["unconfirmed"]["cos"][0]["status"] == "reported"


def test_show_names_the_mod_that_last_changed_a_definition(cli, tmp_path):
    lua = """local aux = data.raw["noise-expression"].aux
    aux.local_expressions = {near = "lerp(0, 1, tier_from_start)"}
    aux.expression = "near % 2 + noise_layer_id('\\27[2J')" """
    write_mod(tmp_path, "mine", {"data-final-fixes.lua": lua})
    shown = cli("factorio", "show", "aux", "--mods", tmp_path, "--json").json
    assert shown["mod"] == "mine"
    assert shown["dependencies"] == ["lerp", "tier_from_start"]
    assert shown["indirect_dependencies"] == ["distance"]
    assert list(shown["unconfirmed"]) == ["%", "noise_layer_id"]
    text = cli("factorio", "show", "aux", "--mods", tmp_path).out
    assert "last changed by mine" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lerp", "lerp(a, b, alpha) = "),
        ("entity:iron-ore:probability", "resource_autoplace_all_patches"),
        ("ridge", "ridge (open)"),
    ],
)
def test_show_knows_functions_rules_and_built_ins(cli, name, expected):
    assert expected in cli("factorio", "show", name).out


def test_show_suggests_a_near_name(cli):
    outcome = cli("factorio", "show", "moistrue")
    assert outcome.status == 2
    assert "Did you mean moisture" in outcome.err
