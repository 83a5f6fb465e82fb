"""The viewer's server, against the library that it draws with."""

import io
import json
import signal
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image

from samebits.factorio import (
    decode_exchange,
    draw_map,
    encode_exchange,
    find_entities,
    find_ore_patches,
    find_territories,
    find_tiles,
    load_data,
    open_surface,
)
from samebits.factorio.viewer.hit_list import read_hits
from tests.factorio.mutations import with_one_value_replaced
from tests.factorio.viewing import LAYERS, SCENE, ask, request, serving

SQUARE = {"left": -32, "top": -32, "right": 32, "bottom": 32}


@pytest.fixture(scope="module")
def server():
    with serving(load_data()) as running:
        yield running


def picture(server, scene, scale=1):
    return np.asarray(Image.open(io.BytesIO(ask(server, "picture", scene, scale=scale, **SQUARE))))


@pytest.mark.parametrize(("planet", "scale"), [("nauvis", 1), ("nauvis", 8), ("vulcanus", 16)])
def test_seeds_that_share_their_programs_each_get_their_own_map(server, planet, scale):
    for seed in (123456, 4_000_000_000, 123456):
        options = {"size": 64, "scale": scale, "layers": LAYERS, "view": "surface"}
        expected = draw_map(open_surface(planet, seed=seed), **options)
        assert np.array_equal(picture(server, {"planet": planet, "seed": seed}, scale), expected)


def test_the_string_that_is_copied_out_gives_the_map_on_show(server):
    sliders = {"water:size": 6, "moisture:bias": -0.3, "starting_area:size": 0.5}
    sliders["vulcanus_volcanism:frequency"] = 3
    for planet in ("nauvis", "vulcanus"):
        scene = {"planet": planet, "seed": 77, "preset": "rail-world", "layers": ["terrain", "ore"]}
        moved = scene | {"sliders": sliders}
        described = ask(server, "scene", moved)
        surface = open_surface(planet, exchange=described["exchange"])
        shown = picture(server, moved, 16)
        assert np.array_equal(shown, draw_map(surface, size=64, scale=16, layers="terrain,ore"))
        assert not np.array_equal(shown, picture(server, scene, 16))
        again = ask(server, "scene", {"planet": planet, "exchange": described["exchange"]})
        assert again["sliders"] == described["sliders"]


def test_a_patch_across_blocks_has_its_whole_amount_in_each(server):
    wanted = find_ore_patches(open_surface(seed=123456), (-128, -128, 128, 128))
    (coal,) = (patch for patch in wanted if patch.resource == "coal")
    (iron,) = (patch for patch in wanted if patch.amount == 380_781)
    assert json.loads(json.dumps(iron.to_json())) in ask(server, "patches", column=0, row=-1)
    assert coal.amount in [it["amount"] for it in ask(server, "patches", column=-1, row=0)]
    split = find_ore_patches(open_surface(seed=484), (-256, -256, 256, 256))
    patch = next(it for it in split if min(it.outline)[0] < 0 < max(it.outline)[0] and not it.cut)
    for column in (-1, 0):
        row = int(patch.center[1] // 256)
        found = ask(server, "patches", {"seed": 484}, column=column, row=row)
        assert patch.amount in [it["amount"] for it in found]


def test_a_place_has_its_tile_its_entities_and_its_guard(server):
    nauvis, area = open_surface(seed=123456), (96, -25, 97, -24)
    (ore,) = (it for it in find_entities(nauvis, area) if (it.x, it.y) == (96.5, -24.5))
    assert ask(server, "place", x=96, y=-25) == {
        "tile": find_tiles(nauvis, area).name_at(96, -25),
        "entities": [["iron-ore", ore.amount]],
        "guard": None,
    }
    (territory,) = find_territories(open_surface("vulcanus", seed=123456), (750, 250, 751, 251))
    assert territory.unit
    scene = {"planet": "vulcanus", "layers": ["terrain"]}
    assert ask(server, "place", scene, x=750, y=250)["guard"] == territory.unit


def test_pasted_text_is_a_string_and_never_a_files_name(server, tmp_path):
    string = encode_exchange({"seed": 9})
    assert ask(server, "paste", text=f"try `{string}`!") == {"exchange": string, "seed": 9}
    (tmp_path / "string.txt").write_text(string)
    name = str(tmp_path / "string.txt")
    assert "error" in ask(server, "paste", text=name)
    assert "error" in ask(server, "scene", {"exchange": name})


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_only_the_pages_own_origin_is_answered(server, headers):
    assert server.server_address[0] == "127.0.0.1"
    for path, body in (("/", None), ("/api/opening", "{}")):
        assert request(server, path, body, {"Origin": server.url.rstrip("/")})[0].status == 200
        assert request(server, path, body, headers)[0].status == 403


def test_only_the_pages_own_files_are_served(server):
    assert "default-src 'self'" in request(server, "/")[0].getheader("Content-Security-Policy")
    assert request(server, "/../server.py")[0].status == 404


def test_a_question_past_a_limit_is_refused(server):
    wide = {"left": 0, "top": 0, "right": 100_000, "bottom": 100_000}
    assert "262,144 pixels" in ask(server, "picture", scale=1, **wide)["error"]
    assert request(server, "/api/paste", "", {"Content-Length": "999999999"})[0].status == 400
    assert "Did you mean gleba" in ask(server, "scene", {"planet": "gelba"})["error"]


def test_a_damaged_question_gets_an_answer_or_a_clear_error(server):
    scene = SCENE | {"layers": ["terrain"], "sliders": {"coal:size": 1}, "preset": "default"}

    @settings(max_examples=60)
    @given(with_one_value_replaced({"scene": scene, "scale": 4, **SQUARE}))
    def answer(question):
        response, body = request(server, "/api/picture", json.dumps(question))
        assert response.status == 200 or json.loads(body)["error"]

    answer()


def test_hits_come_best_first_and_a_bad_one_is_named(tmp_path, cli):
    path = tmp_path / "hits.jsonl"
    path.write_text('{"seed": 1}\n{"seed": 2, "score": -3}\n{"seed": 3, "score": 5}\n', "utf-16")
    assert [hit.seed for hit in read_hits(path)] == [3, 2, 1]
    path.write_text('{"seed": 1}\n{"seed": -1}\n')
    outcome = cli("factorio", "view", "--hits", path)
    assert outcome.status == 2 and "line 2: a seed is" in outcome.err


def test_a_port_that_is_taken_is_named(server, cli):
    outcome = cli("factorio", "view", "--port", server.server_address[1])
    assert outcome.status == 2 and "cannot listen on port" in outcome.err


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_the_command_serves_its_options_until_ctrl_c():
    string = encode_exchange({"seed": 9, "width": 500})
    options = ["--planet", "Gleba", "--exchange", string, "--port", "0", "--json"]
    command = [sys.executable, "-m", "samebits", "factorio", "view", *options]
    heeds_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    process = subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=heeds_ctrl_c)
    try:
        with closing(process.stdout):
            url = urlsplit(json.loads(process.stdout.readline())["url"])
        server = SimpleNamespace(server_address=(url.hostname, url.port))
        opening = ask(server, "opening")
        assert (opening["planet"], opening["seed"]) == ("gleba", 9)
        copied = decode_exchange(ask(server, "scene")["exchange"])["map_gen_settings"]
        assert (copied["seed"], copied["width"]) == (123456, 500)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    finally:
        process.kill()
