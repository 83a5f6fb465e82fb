"""Traces and contents: by geometry on our own map, and by the bits of real engines on real maps."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import pytest

from samebits import BadInput, f32
from samebits.bsp import Map, Trace, load_map
from samebits.bsp.maps import MAX_MAP_BYTES
from samebits.support.pk3 import find_game_file
from tests.bsp.against_ioq3ded import LEAST_SAME, MOST_APART, compare, random_queries, tally
from tests.bsp.building import METAL, SLICK, SOLID, TRIGGER, WATER, yard

PLAYER = {"mins": (-15, -15, -24), "maxs": (15, 15, 32)}


@pytest.fixture(scope="module")
def level():
    return Map(yard())


def test_a_box_stops_an_eighth_above_the_floor(level):
    trace = level.trace((-100, 0, 124), (-100, 0, -4), **PLAYER)
    assert trace.fraction == f32((100 - 0.125) / 128)
    assert trace.end == (-100, 0, 24.125)
    assert (trace.normal, trace.distance, trace.plane_type) == ((0, 0, 1), 0, 2)
    assert (trace.contents, trace.entity, trace.start_solid) == (SOLID, 1022, False)
    assert Trace.from_bytes(trace.to_bytes()) == trace


def test_a_clear_trace_ends_exactly_at_its_end(level):
    end = tuple(map(f32, (-99.9, 0.1, 50.3)))
    trace = level.trace((300.7, 200, 200), end)
    assert (trace.fraction, trace.end, trace.entity, trace.contents) == (1, end, 1023, 0)


def test_a_slanted_side_has_type_3_and_its_sign_bits(level):
    trace = level.trace((320, 0, 200), (320, 0, 0))
    assert (trace.normal, trace.plane_type, trace.sign_bits) == ((f32(-0.6), 0, f32(0.8)), 3, 1)
    assert round(trace.end[2], 3) == round(48 + 0.125 / 0.8, 3)


def test_of_two_floors_hit_at_once_the_near_child_wins(level):
    def flags(drift):
        return level.trace((0, 0, 50), (drift, 0, 0), **PLAYER).surface_flags

    assert (flags(-1), flags(0), flags(1)) == (SLICK, SLICK, 0)


def test_starting_inside_a_brush_does_not_stop_a_trace_that_leaves_it(level):
    leaving, staying = level.trace((9, 0, -8), (9, 0, 50)), level.trace((9, 0, -8), (19, 0, -8))
    assert (leaving.start_solid, leaving.all_solid, leaving.fraction) == (True, False, 1)
    assert (staying.start_solid, staying.all_solid, staying.fraction) == (True, True, 0)


@pytest.mark.parametrize(
    ("point", "stuck"),
    [
        ((-100, 0, 24), True),
        ((-100, 0, 24.01), False),
        ((192, 320, 80), True),
        ((192, 320, 90), False),
    ],
)
def test_a_box_at_rest_is_stuck_in_what_it_touches(level, point, stuck):
    assert level.trace(point, point, **PLAYER).all_solid is stuck


def test_a_curve_stops_points_and_boxes_from_the_front_only(level):
    point = level.trace((192, 320, 200), (192, 320, 10))
    box = level.trace((192, 320, 200), (192, 320, 30), **PLAYER)
    assert (round(point.end[2]), round(box.end[2])) == (64, 88)
    assert point.surface_flags == box.surface_flags == METAL
    assert level.trace((180, 320, 10), (180, 320, 200)).fraction == 1


def test_contents_and_masks(level):
    assert [level.contents(at) for at in [(-350, -350, 9), (9, 9, 0), (9, 9, 1)]] == [
        WATER,
        SOLID,
        0,
    ]
    assert level.contents((-350, -350, 0)) == WATER | SOLID
    into_pool = (-350, -350, 100), (-350, -350, 10)
    assert level.trace(*into_pool).fraction == 1
    assert level.trace(*into_pool, mask=WATER).end[2] == 64.125


def test_only_the_named_model_collides(level):
    through_door = (-100, 100, 50), (-100, 300, 50)
    assert level.trace(*through_door).fraction == 1
    assert level.trace(*through_door, model=1).end[1] == 199.875
    assert level.contents((0, 0, 9), model=2) == TRIGGER
    with pytest.raises(BadInput, match="has no model 3"):
        level.trace(*through_door, model=3)


def test_surface_or_reaches_brushes_and_curves():
    ladders = Map(yard(), surface_or=8)
    assert ladders.trace((-9, 0, 9), (-9, 0, -9)).surface_flags == 8
    assert ladders.trace((192, 320, 200), (192, 320, 10)).surface_flags == METAL | 8


def test_threads_share_a_map(level):
    queries = random_queries(level, 3000, seed=1)
    alone = queries.answered_by(level)
    with ThreadPoolExecutor(4) as pool:
        assert all(
            (answers == alone).all() for answers in pool.map(queries.answered_by, [level] * 4)
        )


def test_numbers_that_are_not_finite_give_some_result(level):
    values = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 1e38, 0, 30], (4, 4000, 3))
    words = level.trace_words(values[0], values[1], mins=values[2], maxs=values[3])
    assert set(words[:, 13]) == {1022, 1023}


@pytest.mark.parametrize("name", ["oa_dm3", "oa_rpg3dm2"])
def test_every_captured_query_is_exact(cli, shared, openarena_maps, name):
    path = shared / "captures" / "qvm" / "collision" / f"{name}.jsonl.gz"
    expected = [
        json.loads(line)["expect"] for line in gzip.decompress(path.read_bytes()).splitlines()
    ]
    outcome = cli("bsp", "trace", f"{openarena_maps}:{name}", "--queries", path, "--check")
    assert [line["result"] for line in outcome.json_lines] == expected
    assert (outcome.status, len(expected)) == (0, 1800)


@pytest.mark.parametrize(
    ("name", "digest"),
    [("oa_koth1", "be87d006ba4d4a98"), ("dm6ish", "3fa93cc694f758bf")],
)
def test_maps_full_of_curves_keep_the_bits_of_an_ieee_build(openarena_maps, name, digest):
    """The digests are of ioquake3 5956299e's answers, compiled by gcc 12 without -ffast-math."""
    level = load_map(openarena_maps, name=name)
    low, high = np.array(level.bounds())
    # Arithmetic, and not a random generator, whose stream a new NumPy may change.
    spread = np.arange(60_000)[:, None] * [0.8191725, 0.6710436, 0.5497004] % 1
    start = low + spread * (high - low)
    end = start + (spread[::-1] - 0.5) * np.resize([0, 60, 400, 3000, 200], (len(start), 1))
    size = np.resize([0, 1, 1], (len(start), 1))
    box = {key: size * corner for key, corner in PLAYER.items()}
    words = level.trace_words(start, end, **box, mask=0x2010001)
    assert sha256(words.tobytes()).hexdigest()[:16] == digest


def test_ioq3ded_agrees_on_our_own_map(ioq3ded):
    same, near, apart = tally(*compare(ioq3ded, yard(), 5000))
    assert same >= 0.9 * 5000 and apart <= MOST_APART * 5000, (same, near, apart)


def test_ioq3ded_agrees_on_a_real_map_but_for_its_fast_math(ioq3ded, openarena_maps):
    content = find_game_file(openarena_maps, "maps/oa_dm1.bsp").read(limit=MAX_MAP_BYTES)
    same, near, apart = tally(*compare(ioq3ded, content, 5000))
    assert same >= LEAST_SAME * 5000 and apart <= MOST_APART * 5000, (same, near, apart)
