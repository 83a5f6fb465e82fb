import json

import numpy as np
import pytest
from PIL import Image

from samebits.factorio import draw_map, find_tiles, open_surface
from samebits.factorio.maps import pictures
from tests.factorio.captured import capture_path, records


@pytest.fixture(scope="module")
def nauvis():
    return open_surface(seed=123456)


@pytest.fixture
def draw(cli, tmp_path):
    return lambda *options: cli("factorio", "map", "-o", tmp_path / "map.png", "--json", *options)


def pixels(path):
    return np.array(Image.open(path))


@pytest.mark.parametrize(
    ("name", "layers", "tile_coloured", "wrong", "in_all"),
    [
        ("nauvis-terrain", "terrain,enemies", 1_047_387, 0, 0),
        ("fulgora-terrain", "terrain", 1_013_810, 0, 34_766),
        ("fulgora-scrap", "all", 1_012_713, 0, 219),
    ],
)
def test_the_games_previews_are_reproduced(
    shared, draw, tmp_path, name, layers, tile_coloured, wrong, in_all
):
    (record,) = (it for it in records(shared, "previews.jsonl") if it["name"] == name)
    (tmp_path / "settings.json").write_text(json.dumps(record["settings"]))
    report = draw(
        *("--planet", record["planet"], "--seed", record["save_seed"], "--layers", layers),
        *(
            "--settings",
            tmp_path / "settings.json",
            "--against",
            capture_path(shared, record["file"]),
        ),
    ).json
    counts = [report[key] for key in ("tile_coloured", "differing_tile_coloured", "differing")]
    assert counts == [tile_coloured, wrong, in_all]


def test_the_preview_of_vulcanus_is_reproduced_with_cliffs_rocks_and_trees(shared, draw):
    report = draw(
        *("--planet", "vulcanus", "--seed", 123456, "--layers", "all"),
        *("--settings", capture_path(shared, "later/preview-vulcanus.settings.json")),
        *("--against", capture_path(shared, "later/preview-vulcanus.png")),
    ).json
    assert (report["view"], report["differing"]) == ("preview", 76)


def test_a_pixel_is_the_colour_of_its_tile(nauvis):
    picture = draw_map(nauvis, size=(41, 20), center=(50, -60), layers=["terrain"])
    tiles = find_tiles(nauvis, (30, -70, 71, -50), view="preview")
    known = nauvis.data.placeables["tile"]
    assert "water" in tiles.counts()
    assert picture.tolist() == [
        [list(known[tiles.names[index]].color[:3]) for index in row] for row in tiles.indices
    ]


@pytest.mark.parametrize(
    ("scale", "view"), [(0.5, "preview"), (1, "preview"), (8, "preview"), (1, "surface")]
)
def test_pieces_and_threads_leave_no_seams(nauvis, monkeypatch, scale, view):
    options = {"size": 150, "center": (-201, -30), "scale": scale, "layers": "all", "view": view}
    whole = draw_map(nauvis, threads=1, **options)
    monkeypatch.setattr(pictures, "PIECE", 64)
    assert np.array_equal(draw_map(nauvis, threads=2, **options), whole)


def test_zooming_in_repeats_pixels(nauvis):
    near = draw_map(nauvis, size=128, center=(-40, 0), scale=0.25)
    assert np.array_equal(
        near, draw_map(nauvis, size=32, center=(-40, 0)).repeat(4, 0).repeat(4, 1)
    )


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize(
    ("layer", "color"),
    [("ore", (105, 133, 147)), ("cliffs", (144, 119, 87)), ("enemies", (255, 25, 25))],
)
def test_a_layer_shows_only_its_own_things(nauvis, layer, color, scale):
    picture = draw_map(nauvis, size=256 // scale, center=(-260, -100), scale=scale, layers=[layer])
    shown = set(map(tuple, picture.reshape(-1, 3).tolist())) - {(32, 32, 32)}
    assert color in shown
    assert layer == "ore" or shown == {color}


@pytest.mark.parametrize("planet", ["vulcanus", "gleba", "aquilo"])
def test_every_planet_draws_and_says_which_layers_are_not_exact(draw, tmp_path, planet):
    report = draw("--planet", planet, "--seed", 3, "--size", "96x64", "--layers", "all").json
    assert "not exact" in report["layers"]["trees"]
    assert len(np.unique(pixels(tmp_path / "map.png").reshape(96 * 64, 3), axis=0)) > 2


def test_against_counts_and_marks_the_pixels_that_differ(nauvis, draw, tmp_path):
    theirs = draw_map(nauvis, size=(16, 8))
    Image.fromarray(theirs).convert("RGBA").save(tmp_path / "game.png")
    assert draw("--seed", 123456, "--against", tmp_path / "game.png").status == 0
    theirs[1, 2] = nauvis.data.placeables["tile"]["water"].color[:3]
    theirs[5, 5] = (255, 25, 26)
    Image.fromarray(theirs).save(tmp_path / "game.png")
    outcome = draw("--seed", 123456, "--against", tmp_path / "game.png")
    assert (outcome.status, outcome.json["differing"], outcome.json["first_pixels"]) == (
        1,
        2,
        [[2, 1]],
    )
    marked = pixels(outcome.json["diff_file"])
    assert (marked[1, 2].tolist(), marked[5, 5].tolist()) == ([255, 0, 255], [255, 255, 0])


def test_a_field_is_a_heat_map_with_a_colour_bar(draw, tmp_path):
    report = draw(
        "--seed", 1, "--size", 200, "--field", "x + 0 / y + noise_layer_id('$^$') * 0"
    ).json
    assert (report["lowest"], report["highest"], report["not_finite"]) == (-100, 99, 200)
    picture = pixels(tmp_path / "map.png").astype(int)
    assert picture.shape == (200, 320, 3)
    assert (picture[0, 0].argmax(), picture[0, 199].argmax()) == (2, 0)
    assert picture[100, 0].tolist() == [128, 128, 128]


@pytest.mark.parametrize("field", ["7", "1 / 0", "x * 1e37"])
def test_a_field_without_a_useful_range_still_draws(draw, field):
    assert draw("--seed", 1, "--size", 64, "--field", field).status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--layers", "terain"], "Did you mean terrain"),
        (["--size", "0"], "1 to 16,384 pixels"),
        (["--size", "big"], "WIDTHxHEIGHT"),
        (["--scale", "nan"], "the scale is from"),
        (["--center", "1e9,0"], "within 2,000,000 tiles"),
        (["--center", "5"], "--center takes X,Y"),
        (["--field", "x", "--range", "2,1"], "lower number to a higher"),
        (["--against", __file__], "not a readable image"),
        (["--surface", "--scale", "2"], "needs a --scale up to 1"),
        (["-o", "map.jpg"], "without loss"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(draw, tmp_path, options, message):
    outcome = draw("--seed", 1, *options)
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert message in outcome.err


def test_a_preset_and_its_exchange_string_draw_the_same_map(cli):
    string = cli("factorio", "exchange", "encode", "--seed", 9, "--preset", "lakes").out
    pasted, named = open_surface(exchange=string), open_surface(seed=9, preset="lakes")
    options = {"size": 128, "center": (400, 0), "layers": "all"}
    assert np.array_equal(draw_map(pasted, **options), draw_map(named, **options))
    assert not np.array_equal(draw_map(open_surface(seed=9), **options), draw_map(named, **options))


@pytest.mark.parametrize(
    ("color", "count", "status", "message"),
    [
        ((1, 2, 3), 128, 2, "no pixel of the picture"),
        ((1, 2, 3), 127, 1, ""),
        ((1, 2, 3), 1, 1, ""),
        ((105, 133, 147), 1, 1, ""),
        ((255, 25, 25), 3, 0, ""),
        ((255, 25, 25), 127, 2, "too few to compare"),
        ((255, 25, 25), 128, 2, "too few to compare"),
    ],
)
def test_only_a_layer_left_out_excuses_a_pixel(
    nauvis, draw, tmp_path, color, count, status, message
):
    theirs = draw_map(nauvis, size=(16, 8))
    theirs.reshape(-1, 3)[:count] = color
    Image.fromarray(theirs).save(tmp_path / "game.png")
    outcome = draw("--seed", 123456, "--against", tmp_path / "game.png")
    assert (outcome.status, message in outcome.err) == (status, True)


def test_the_marked_picture_replaces_only_an_earlier_one(nauvis, draw, tmp_path):
    Image.fromarray(draw_map(nauvis, size=8)).save(tmp_path / "map.diff.png")
    before = (tmp_path / "map.diff.png").read_bytes()
    for _ in range(2):
        report = draw("--seed", 123456, "--against", tmp_path / "map.diff.png").json
        assert report["diff_file"] == str(tmp_path / "map.diff-2.png")
    assert (tmp_path / "map.diff.png").read_bytes() == before
