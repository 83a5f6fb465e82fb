from pathlib import Path

import numpy as np
import pytest

from samebits import BadInput, Capture
from samebits.guards import (
    assert_fails,
    assert_pinned,
    assert_same_bits,
    assert_same_words,
    assert_within,
)
from tests.compare.test_check import TENTH, right, wide

pytest_plugins = ["pytester"]


def test_a_failure_shows_the_row_and_both_words():
    assert_same_bits(right, TENTH)
    with pytest.raises(AssertionError, match=r"wide\(x=.*\n.*got .*0x.*expected .*0x"):
        assert_same_bits(wide, TENTH)


def test_same_words_tells_the_zeros_apart():
    assert_same_words([0.1, 2], np.float32([0.1, 2]))
    with pytest.raises(AssertionError, match="0x80000000"):
        assert_same_words(-0.0, 0.0)


def test_a_relative_bound_follows_each_rows_gain():
    gains = np.float32([1, 1000])
    capture = Capture({"gain": gains, "result": np.zeros(2, np.float32)})
    assert_within(lambda gain: gain * 1e-6, capture, relative=2e-6, gain="gain")
    with pytest.raises(AssertionError, match=r"1 of 2 rows\. At row 2"):
        assert_within(lambda gain: gain * 1e-6, capture, absolute=2e-6)
    with pytest.raises(AssertionError, match="At row 1"):
        assert_within(lambda gain: 1e-4, capture, relative=1e-6, gain=lambda gain: 2 * gain)


def test_a_nan_is_outside_every_bound_and_no_bound_is_refused():
    with pytest.raises(AssertionError, match="200 of 200"):
        assert_within(lambda x: float("nan"), TENTH, absolute=1e30)
    with pytest.raises(BadInput, match="no bound"):
        assert_within(right, TENTH)


def test_a_bound_that_admits_a_wrong_model_is_reported():
    models = {"binary64": wide, "doubled": lambda x: x * 0.2}
    assert_fails(models, TENTH)
    with pytest.raises(AssertionError, match=r"original: binary64\."):
        assert_fails(models, TENTH, absolute=1e-3)


def test_a_moved_pin_says_which_way():
    with pytest.raises(AssertionError, match=r"(?s)ore: 10 -> 12, TOWARD.*cliffs: 5 -> 9, AWAY"):
        assert_pinned(
            {"ore": 12, "cliffs": 9}, {"ore": 10, "cliffs": 5}, original={"ore": 13, "cliffs": 4}
        )


def test_version_1_pins_open():
    pins = Path(__file__).parent / "samples" / "pins-version-1.json"
    assert_pinned({"water": 0.25, "worst": float("inf")}, pins)
    with pytest.raises(AssertionError, match="worst: is pinned, but was not given"):
        assert_pinned({"water": 0.25}, pins)


def test_the_plugin_pins_only_when_asked_and_sums_up(pytester):
    source = """
        def test_port(guard):
            guard.same_bits(lambda x: x + x, lambda x: 2 * x, count=50)
            guard.pinned({{"water": {}}}, original={{"water": 0.3}})
    """
    pytester.makepyfile(source.format(0.25))
    pytester.runpytest().stdout.fnmatch_lines(["*Nothing is pinned*"])
    pytester.runpytest("--samebits-repin").assert_outcomes(passed=1)
    pytester.runpytest().stdout.fnmatch_lines(["*50 of 50 rows exact", "*1 passed*"])
    pytester.makepyfile(source.format(0.2625))
    pytester.runpytest().stdout.fnmatch_lines(["*0.25 -> 0.2625, TOWARD*"])
