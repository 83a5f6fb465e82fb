import base64
import json
import struct
import textwrap
import zlib
from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import given

from samebits import BadInput
from samebits.factorio.data.loader import load_data
from samebits.factorio.exchange.strings import decode_exchange, encode_exchange, string_for_seed
from samebits.factorio.settings import resolve_settings
from tests.factorio.captured import records
from tests.factorio.mutations import with_one_value_replaced
from tests.mutation import mutations

SETTINGS = {
    "seed": 4_000_000_000,
    "autoplace_controls": {"coal": {"size": "very-big"}},
    "starting_points": [[0.5, -3]],
    "property_expression_names": {"elevation": "e" * 300, "control:aux:bias": 0.25},
}


@pytest.fixture(scope="module")
def data():
    return load_data()


@pytest.fixture(scope="module")
def string(data):
    return encode_exchange(SETTINGS, data=data)


def inflated(string):
    return zlib.decompress(base64.b64decode(string[3:-3]))


def framed(body, checksum=None):
    content = body + struct.pack("<I", zlib.crc32(body) if checksum is None else checksum)
    return f">>>{base64.b64encode(zlib.compress(content)).decode()}<<<"


def test_the_games_strings_decode_and_encode_to_the_same_bytes(shared, cli, tmp_path):
    captured = records(shared, "exchange-strings.jsonl.gz")
    assert len(captured) == 38
    for record in captured:
        decoded = cli("factorio", "exchange", "decode", record["string"])
        for key, expected in (record["parsed"] or {}).items():
            assert decoded.json[key] == expected
        (tmp_path / "decoded.json").write_text(decoded.out)
        encoded = cli("factorio", "exchange", "encode", tmp_path / "decoded.json")
        assert inflated(encoded.out.strip()) == inflated(record["string"]), record["name"]


def test_a_preset_and_the_games_string_for_it_give_the_same_settings(shared, data):
    presets = [it for it in records(shared, "exchange-strings.jsonl.gz") if "preset/" in it["name"]]
    assert len(presets) == 8
    for record in presets:
        ours = resolve_settings(data, preset=record["name"].removeprefix("preset/"))
        assert ours.constants == resolve_settings(data, exchange=record["string"]).constants


def test_settings_survive_a_round_trip(string):
    decoded = decode_exchange(string)["map_gen_settings"]
    assert decoded["seed"] == 4_000_000_000
    assert decoded["autoplace_controls"] == {"coal": {"frequency": 1, "size": 2, "richness": 1}}
    assert decoded["starting_points"] == [{"x": 0.5, "y": -3}]
    assert decoded["property_expression_names"] == {
        "control:aux:bias": "0.25",
        "elevation": "e" * 300,
    }


def test_a_seeds_string_carries_the_choices(data):
    chosen = resolve_settings(data, "gleba", preset="rail-world", settings={"starting_area": 2})
    string = string_for_seed(data, chosen.choices, 77)
    again = resolve_settings(data, exchange=string)
    assert again.seed == 77
    assert again.constants["control:coal:size"] == 3
    assert again.constants["starting_area_radius"] == 300
    assert decode_exchange(string)["map_settings"]["enemy_expansion"]["enabled"] is False


PASTES = {
    "wrapped": lambda s: "\r\n".join(textwrap.wrap(s, 54)),
    "spaced": lambda s: " \u00a0".join(textwrap.wrap(s, 2)),
    "quoted": lambda s: f'My map > yours: "{s}", enjoy',
    "fenced": lambda s: f"```text\n{s}\n```",
    "markdown": lambda s: s.replace(">", "\\>").replace("<", "\\<").replace("+", "\\+"),
    "html": lambda s: s.replace(">", "&gt;").replace("<", "&lt;"),
    "json": lambda s: json.dumps("\n".join(textwrap.wrap(s, 50))).replace(">", "\\u003e"),
    "url": quote,
    "reply": lambda s: "\n".join(f"> {line}" for line in textwrap.wrap(s, 60)),
    "frame eaten by a forum": lambda s: s[3:],
    "bare": lambda s: s[3:-3],
}


@pytest.mark.parametrize("paste", PASTES)
def test_a_string_is_read_as_people_paste_it(string, paste, cli, tmp_path):
    pasted = PASTES[paste](string)
    (tmp_path / "string.txt").write_text(pasted, "utf-8-sig")
    clean = cli("factorio", "exchange", "decode", string).json
    assert cli("factorio", "exchange", "decode", pasted).json == clean
    assert cli("factorio", "exchange", "decode", tmp_path / "string.txt").json == clean


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: framed(inflated(s)[:-4], checksum=1), "bad checksum"),
        (lambda s: s[:200], "cut short"),
        (lambda s: f">>>{base64.b64encode(base64.b64decode(s)[:-1] + b'?').decode()}", "checksum"),
        (lambda s: f"{s[:50]}?{s[50:]}", "the character '\\?'"),
        (lambda s: f"0{s[3:-3]}", "not a map exchange string"),
        (lambda s: framed(bytes(50_000_000)), "inflates past the limit"),
    ],
)
def test_a_spoilt_string_says_what_is_wrong(string, spoil, message):
    with pytest.raises(BadInput, match=message):
        decode_exchange(spoil(string))


def test_damaged_content_gives_a_result_or_a_clear_error(string, data):
    for body in mutations(inflated(string)[:-4], 300):
        with suppress(BadInput):
            assert resolve_settings(data, exchange=framed(body)).seed is not None
    for text in mutations(string.encode(), 300):
        with suppress(BadInput):
            assert decode_exchange(text.decode("latin-1")) == decode_exchange(string)


def test_damaged_json_gives_a_string_or_a_clear_error(string, data):
    @given(with_one_value_replaced(decode_exchange(string)))
    def encode(settings):
        with suppress(BadInput):
            assert encode_exchange(settings, data=data).startswith(">>>")

    encode()


def with_version(string, *version, tail=b""):
    return framed(struct.pack("<4H", *version, 0) + inflated(string)[8:-4] + tail)


def test_the_strings_of_every_version_decode_and_encode_to_the_same_bytes(shared, cli, tmp_path):
    path = shared / "captures" / "factorio" / "later" / "exchange-strings.jsonl"
    captured = [json.loads(line) for line in path.read_text().splitlines()]
    assert len(captured) == 11
    for record in captured:
        decoded = cli("factorio", "exchange", "decode", record["string"])
        assert decoded.json["version"].startswith(record["game_version"] + ".")
        assert decoded.json["map_settings"]["path_finder"]["overload_multipliers"] == [2, 3, 4]
        (tmp_path / "decoded.json").write_text(decoded.out)
        encoded = cli("factorio", "exchange", "encode", tmp_path / "decoded.json")
        pasted = "".join(record["string"].split())
        assert inflated(encoded.out.strip()) == inflated(pasted), record["name"]


@pytest.mark.parametrize(
    ("version", "has", "lacks"),
    [
        ("2.0.77", "steering", "min_expansion_distance"),
        ("2.1.9", "min_expansion_distance", "build_base_unit_dispatch_cooldown"),
        ("2.1.17", "max_pollution_to_restore_trees", "steering"),
        ("2.1.25", "build_base_unit_dispatch_cooldown", "max_pollution_to_restore_trees"),
    ],
)
def test_a_string_is_written_in_the_layout_of_its_version(data, version, has, lacks):
    string = encode_exchange({"map_gen_settings": SETTINGS, "version": version}, data=data)
    decoded = decode_exchange(string)
    assert has in str(decoded["map_settings"]) and lacks not in str(decoded["map_settings"])
    assert encode_exchange(decoded, data=data) == string


def test_a_newer_string_is_drawn_from_its_map_gen_part_and_kept_whole(string, data, capsys):
    newer = with_version(string, 2, 1, 90, tail=b"more")
    assert inflated(encode_exchange(decode_exchange(newer))) == inflated(newer)
    assert resolve_settings(data, exchange=newer).constants["control:coal:size"] == 2
    notes = capsys.readouterr().err
    assert "2.1.90.0, which is newer" in notes and "only the map-gen settings" in notes


def test_a_string_of_another_series_is_never_silent(data, cli):
    old = encode_exchange({"map_gen_settings": {"seed": 5}, "version": "2.0.47"}, data=data)
    drawn = cli("factorio", "eval", "x", "--at", "0,0", "--exchange", old)
    assert drawn.status == 0
    assert "Factorio 2.0.47.0, but the game data is 2.1.20" in drawn.err and "--data" in drawn.err
    settings = decode_exchange(old)
    map_gen = settings["map_gen_settings"] | {"terrain_segmentation": 1, "water": 1}
    del map_gen["no_enemies_mode"]
    del map_gen["cliff_settings"]["control"], map_gen["cliff_settings"]["cliff_smoothing"]
    difficulty = {"recipe_difficulty": 0, "technology_difficulty": 0, "research_queue_setting": 0}
    older = encode_exchange(
        {
            "map_gen_settings": map_gen,
            "map_settings": {"difficulty_settings": difficulty},
            "version": "1.1.33",
        }
    )
    decoded = cli("factorio", "exchange", "decode", older)
    assert decoded.json["map_gen_settings"]["water"] == 1 and "not drawn" in decoded.err
    refused = cli("factorio", "map", "--exchange", older)
    assert refused.status == 2 and "1.1.33.0, and maps from before 2.0 are not drawn" in refused.err
