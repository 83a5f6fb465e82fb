"""Seeded random C, cross-compiled for every processor and format, against real runs."""

import pytest

from tests.native import builds


@pytest.mark.parametrize(
    ("number", "name"), list(enumerate(builds.BUILDS)), ids=list(builds.BUILDS)
)
def test_random_functions_give_the_bits_of_a_real_run(number, name, tmp_path):
    seeds = range(3 * number, 3 * number + 3)
    assert builds.differences(builds.BUILDS[name], seeds, tmp_path) == []
