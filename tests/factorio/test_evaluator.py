"""Programs, grids and threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from samebits import BadInput
from samebits.factorio import Highest, load_data, open_surface

IRON = "entity:iron-ore:richness"


@pytest.fixture(scope="module")
def data():
    return load_data()


@pytest.fixture(scope="module")
def nauvis(data):
    return open_surface(seed=123456, data=data)


@pytest.mark.parametrize("planet", ["nauvis", "vulcanus", "fulgora", "gleba", "aquilo"])
def test_every_expression_and_autoplace_rule_compiles_and_evaluates(data, planet):
    names = [*data.expressions, *data.autoplace]
    program = open_surface(planet, seed=7, data=data).compile(names, kernel="grid")
    values = program.grid(-400, -400, 32, 32, step=25)
    with_nan = {name for name, plane in zip(names, values, strict=True) if np.isnan(plane).any()}
    assert len(names) > 1000
    # Fulgora's oceans really do compute 0 * -inf.
    assert all("oil-ocean" in name for name in with_nan)


@pytest.mark.parametrize(
    ("planet", "seed"), [("nauvis", 123456), ("vulcanus", 1249936247), ("aquilo", 3111923328)]
)
def test_a_planet_adds_its_offset_to_the_map_seed(data, planet, seed):
    surface = open_surface(planet, seed=123456, data=data)
    assert (surface.surface_seed, surface.map_seed) == (seed, 123456)
    assert surface.at("map_seed_small", 0, 0) == seed & 0xFFFF


@pytest.mark.parametrize("kernel", ["point", "grid"])
@pytest.mark.parametrize(("left", "top", "step"), [(-45, 13, 1), (0.5, -700, 2.25), (-64, -64, 16)])
def test_a_grid_gives_what_its_points_give(nauvis, kernel, left, top, step):
    program = nauvis.compile(["elevation", IRON, "x", "y", 5], kernel=kernel)
    j, i = np.mgrid[:50, :77]
    at_points = program.at(left + i * step, top + j * step)
    assert program.grid(left, top, 77, 50, step=step).tobytes() == at_points.tobytes()


def test_expressions_give_the_same_together_as_alone(nauvis):
    names = ["moisture", "elevation", "aux", "elevation", "tile:grass-1:probability"]
    together = nauvis.compile(names, kernel="grid").grid(-20, -20, 40, 40)
    for name, plane in zip(names, together, strict=True):
        assert nauvis.grid(name, -20, -20, 40, 40).tobytes() == plane.tobytes()


def test_threads_change_nothing(nauvis):
    program = nauvis.compile(["elevation", "entity:crude-oil:probability"], kernel="grid")
    alone = program.grid(-500, -200, 700, 300, threads=1).tobytes()
    with ThreadPoolExecutor(3) as pool:
        shared = pool.map(lambda n: program.grid(-500, -200, 700, 300, threads=n), [2, 3, 4])
    assert {values.tobytes() for values in shared} == {alone}


def test_the_seed_is_a_run_time_input(data):
    names = ["elevation", "entity:calcite:probability"]
    program = open_surface("vulcanus", seed=1, data=data).compile(names)
    for seed in (2, 4_000_000_000, 2):
        other = open_surface("vulcanus", seed=seed, data=data)
        reused = program.grid(-300, -300, 40, 40, step=16, surface_seed=other.surface_seed)
        assert reused.tobytes() == other.compile(names).grid(-300, -300, 40, 40, step=16).tobytes()


def test_spots_are_the_same_after_their_region_left_the_cache(nauvis):
    program = nauvis.compile([IRON])
    before = program.grid(-512, -512, 128, 128, step=8, threads=1)
    program.grid(-20_000, -20_000, 64, 64, step=640, threads=1)
    assert before.max() > 0
    assert program.grid(-512, -512, 128, 128, step=8, threads=1).tobytes() == before.tobytes()


def test_a_penalty_batch_is_the_whole_call_or_one_chunk(nauvis):
    penalty, x = "random_penalty{x = x, y = y, source = 1}", np.arange(3000)
    assert nauvis.at(penalty, x, 0)[-5:].tolist() == nauvis.at(penalty, x[:5], 0).tolist()
    j, i = np.mgrid[:32, :32]
    chunk = nauvis.at(penalty, 32 + i, j - 64)
    assert nauvis.grid(penalty, 40, -60, 9, 9).tolist() == chunk[4:13, 8:17].tolist()


def test_multisample_steps_by_the_grid(nauvis):
    program = nauvis.compile(["multisample(x + y, 1, 2)"], multisample_step=4)
    assert program.at(10, 0).tolist() == [22]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_positions_are_cut_toward_zero(nauvis, dtype):
    x = np.array([0.3, -0.3, -0.001, 5], dtype)
    x.flags.writeable = False
    expected = np.array([76 / 256, -76 / 256, 0, 5], np.float32)
    assert nauvis.at("x", x, 0).tobytes() == expected.tobytes()


def test_a_position_is_cut_before_it_is_rounded(nauvis):
    assert nauvis.at("x", 0.99999999999, 0) == 255 / 256


def test_results_take_the_shape_of_the_request(nauvis):
    assert nauvis.at("x", 1, 2).shape == ()
    assert nauvis.at("x", [], []).shape == (0,)
    assert nauvis.at("x + y", [[1], [2]], [10, 20]).tolist() == [[11, 21], [12, 22]]
    assert nauvis.grid("x", 5, 5, 0, 3).shape == (3, 0)


def test_highest_ignores_nan_and_gives_a_tie_to_the_first(nauvis):
    program = nauvis.compile([Highest(["0 / 0", "x", "2", "sqrt(x) + 0 / (x < 4)"])])
    assert program.at([1, 2, 9, -1], 0)[0].tolist() == [2, 1, 1, 2]


def test_a_surface_can_go_to_another_process(nauvis):
    assert pickle.loads(pickle.dumps(nauvis)).at("elevation", 3, 4) == nauvis.at("elevation", 3, 4)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda s: s.at("x", np.nan, 0), "a position must be a number within"),
        (lambda s: s.at("x", np.float32([np.inf]), 0), "a position must be a number within"),
        (lambda s: s.at("x", "here", 0), "positions must be numbers"),
        (lambda s: s.at("x", 0, 0, threads=0), "threads must be at least 1"),
        (lambda s: s.at("x", 0, 0, kernel="chunk"), "the kernel is 'point' or 'grid'"),
        (lambda s: s.grid("x", 0, 0, 10**6, 10**6), "Evaluate it in strips"),
        (lambda s: s.grid("x", 0, 0, 4, 4, step=0), "a grid needs a step"),
        (lambda s: open_surface(data=s.data), "no seed is given"),
        (lambda s: open_surface(seed=2**32, data=s.data), "a seed is a whole number"),
    ],
)
def test_bad_requests_are_refused(nauvis, request_, message):
    with pytest.raises(BadInput, match=message):
        request_(nauvis)
