import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samebits.repair.fit.constants import parse_constants
from samebits.repair.word_identity import identify
from samebits.support.errors import BadInput


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("0x40312b851eb851ec", "is the f64 17.17"),
        ("1014763457", "0x3c7c0fc1 is the f32 0.015384615 = 1/65"),
        ("1020054733", "= 1/40"),
        ("0x3FC45F306DC9C883", "= 1/(2*pi)"),
        ("0x3c8efa35", "= pi/180"),
        ("0x3c8efa36", "1 ULP from pi/180"),
        ("0x3fb99999a0000000", "the f32 0.1 (0x3dcccccd), widened"),
        ("-1082130432", "is the f32 -1.0"),
        ("800", "more likely the integer 800"),
        ("0.017453", "may be short for pi/180"),
        ("0x7fc00000", "nan"),
    ],
)
def test_a_word_is_named(cli, word, said):
    outcome = cli("constant", "--", word)
    assert outcome.status == 0
    assert said in outcome.out


def test_a_random_word_is_seldom_given_a_name():
    values = np.random.default_rng(0).uniform(0.01, 100, 60).astype(np.float32)
    assert sum(bool(identify(hex(word)).known_as) for word in values.view(np.uint32)) <= 3


@given(
    st.text("0123456789abcdefx.-+ep:=_ infa", max_size=24)
    | st.floats().map(repr)
    | st.integers(-(2**65), 2**65).map(str)
)
def test_any_text_gives_an_answer_or_a_clear_error(text):
    with contextlib.suppress(BadInput):
        json.dumps(identify(text).to_json(), allow_nan=False)
    with contextlib.suppress(BadInput):
        assert all(each.name for each in parse_constants([text]))
