"""The evaluator against the plain NumPy reference."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samebits import BadInput, factorio
from samebits.factorio.language.lowering import Lowering
from samebits.factorio.language.scopes import Names
from samebits.factorio.tape.enclosures import enclosure
from samebits.factorio.tape.graph import in_order
from samebits.factorio.tape.intervals import intervals
from samebits.factorio.tape.program import Program
from tests.factorio import random_programs
from tests.factorio import reference_noise as reference
from tests.factorio.random_programs import KERNELS, Place, leaves, operations, programs
from tests.factorio.reference_noise import f32

seeds = st.sampled_from([0, 341, 123456, 2**24 + 1, 2**32 - 1])
corners = st.tuples(*[st.sampled_from([0, -32, 96, -4000, 1_000_000])] * 2)
kernels = st.sampled_from(["point", "grid"])


@cache
def nauvis():
    return factorio.open_surface(seed=1)


def assert_same_words(got, expected):
    """Any NaN equals any other, since the processor picks the payload."""
    got, expected = (np.where(np.isnan(v), f32(np.nan), v).view(np.uint32) for v in (got, expected))
    np.testing.assert_array_equal(got, expected)


def assert_agrees_on_a_chunk_and_at_points(expression, seed, corner, kernel):
    program = nauvis().compile([expression.text], kernel=kernel)
    y, x = f32(np.mgrid[:32, :32].reshape(2, -1) + np.array(corner)[::-1, None])
    scattered = f32(np.random.default_rng(seed).integers(-25_600, 25_600, (2, 37)) / 256)
    scattered += f32(corner)[:, None]
    for got, place in [
        (program.grid(*corner, 32, 32, surface_seed=seed), Place(x, y, seed)),
        (program.at(*scattered, surface_seed=seed), Place(*scattered, seed)),
    ]:
        with np.errstate(all="ignore"):
            expected = expression.meaning(place.in_chunks() if kernel == "grid" else place)
        assert_same_words(got.ravel(), place.spread(expected))


@settings(max_examples=250)
@given(programs, seeds, corners, kernels)
def test_random_programs_give_the_reference_bits(expression, seed, corner, kernel):
    assert_agrees_on_a_chunk_and_at_points(expression, seed, corner, kernel)


@pytest.mark.parametrize("make", [operations, *KERNELS], ids=lambda make: make.__name__)
@settings(max_examples=80)
@given(st.data(), seeds, corners, kernels)
def test_each_kernel_gives_the_reference_bits(make, data, seed, corner, kernel):
    inner = (
        random_programs.gradient_noises(leaves) if make is random_programs.multisamples else leaves
    )
    assert_agrees_on_a_chunk_and_at_points(data.draw(make(inner)), seed, corner, kernel)


@settings(max_examples=150)
@given(programs, seeds, corners)
def test_values_lie_in_their_intervals(expression, seed, corner):
    (bound,) = intervals([Lowering(Names(nauvis().data, nauvis().settings)).lower(expression.text)])
    values = nauvis().compile([expression.text]).grid(*corner, 32, 32, step=7, surface_seed=seed)
    assert not ((values < bound.low) | (values > bound.high)).any()
    assert bound.may_be_nan or not np.isnan(values).any()


@settings(max_examples=150)
@given(programs, seeds, corners, st.data())
def test_values_lie_in_their_enclosures(expression, seed, corner, data):
    text = f"if(({expression.text}) <= 0.5, 3 * min(x, 1 - ({expression.text})), y) / -2"
    root = Lowering(Names(nauvis().data, nauvis().settings)).lower(text)
    left_out = data.draw(st.sampled_from([node for node in in_order([root]) if node.varies]))
    if ends := enclosure(root, left_out):
        low, value, high = Program([ends[0], root, ends[1]], seed).grid(*corner, 32, 32, step=7)
        assert ((low <= value) & (value <= high)).all()
        assert left_out not in in_order(ends)


def test_cached_tables_are_those_of_a_fresh_program():
    text = "quick_multioctave_noise{x = x, y = y, seed0 = map_seed, seed1 = 900, octaves = 5}"
    program = nauvis().compile([text])
    for seed in [*range(300, 480, 3), 2**32 - 3, 303]:
        fresh = nauvis().compile([text]).at(0.3, 0.7, surface_seed=seed)
        assert_same_words(program.at(0.3, 0.7, surface_seed=seed), fresh)


def test_noise_functions_take_arrays_and_need_no_game_data():
    x, y, persistence = f32(np.random.default_rng(0).uniform(0.1, 99, (3, 7, 100)))
    options = {"seed0": 2**32 - 5, "seed1": 700, "input_scale": 0.3, "output_scale": 2}
    common = x, y, None, 2**32 - 5, 700, f32(0.3), f32(2), f32(0), f32(0)
    assert_same_words(factorio.basis_noise(x, y, **options), reference.basis_noise(*common))
    assert_same_words(
        factorio.multioctave_noise(x, y, octaves=3, persistence=0.6, **options),
        reference.multioctave_noise(*common, 3, f32(0.6)),
    )
    assert_same_words(
        factorio.variable_persistence_multioctave_noise(
            x, y, octaves=3, persistence=persistence, **options
        ),
        reference.variable_persistence_noise(*common, 3, persistence),
    )


def test_noise_functions_check_their_arguments():
    with pytest.raises(BadInput, match="octaves must be from 0 to 64"):
        factorio.multioctave_noise(0, 0, seed0=1, seed1=1, octaves=1e9, persistence=0.5)
    with pytest.raises(BadInput, match="a seed is a whole number"):
        factorio.basis_noise(0, 0, seed0=-1, seed1=1)
    with pytest.raises(BadInput, match="do not broadcast"):
        factorio.basis_noise([1, 2], [1, 2, 3], seed0=1, seed1=1)


def test_the_grid_kernel_differs_only_for_the_bare_variables():
    def differs(x):
        text = f"basis_noise{{x = {x}, y = y, seed0 = map_seed, seed1 = 0, input_scale = 0.07}}"
        point, grid = (nauvis().grid(text, 0, 0, 32, 32, kernel=k) for k in ("point", "grid"))
        return (point != grid).any()

    assert differs("x")
    assert not differs("x + 1")
