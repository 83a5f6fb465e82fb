"""A Hypothesis strategy that damages a valid input."""

from hypothesis import strategies as st


@st.composite
def damaged(draw, valid):
    data = bytearray(valid)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 3))] = draw(st.binary(max_size=3))
    return bytes(data)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=4,
)


@st.composite
def with_one_value_replaced(draw, valid):
    if not isinstance(valid, dict) or not valid or draw(st.integers(0, 5)) == 5:
        return draw(JSON_VALUES)
    key = draw(st.sampled_from(list(valid)))
    return valid | {key: draw(with_one_value_replaced(valid[key]))}
