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
from samebits.factorio.data.loading import load_data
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
    string = string_for_seed(data, chosen, 77)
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


def test_another_version_is_read_only_if_it_parses_to_its_last_byte(string):
    body = struct.pack("<4H", 2, 0, 77, 0) + inflated(string)[8:-4]
    assert inflated(encode_exchange(decode_exchange(framed(body))))[:-4] == body
    with pytest.raises(BadInput, match=r"from Factorio 2\.0\.77\.0"):
        decode_exchange(framed(body + b"\0"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: framed(inflated(s)[:-4], checksum=1), "bad checksum"),
        (lambda s: s[:200], "cut short"),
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
