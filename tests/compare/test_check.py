import math
from dataclasses import dataclass

import numpy as np
import pytest

import samebits
from samebits import BadInput, Capture, check, f32

X = np.random.default_rng(1).uniform(1, 900, 200).astype(np.float32)
TENTH = Capture({"x": X, "result": X * np.float32(0.1)})


def right(x):
    return f32(x * f32(0.1))


def wide(x):
    return x * 0.1


def table(tmp_path, header, rows):
    (tmp_path / "capture.csv").write_text("\n".join([header, *rows]))
    return tmp_path / "capture.csv"


def test_the_right_port_is_true_and_the_wide_one_is_counted():
    assert check(right, TENTH)
    verdict = check(wide, TENTH)
    differing = np.count_nonzero(f32(X.astype(float) * 0.1) != TENTH.columns["result"])
    assert not verdict
    assert (verdict.exact, verdict.total, verdict.worst_ulp) == (200 - differing, 200, 1)
    assert verdict.histogram == {"0": 200 - differing, "1": differing}


def test_the_simplest_failing_row_can_be_pasted():
    x = np.float32([123.456, 2.0, np.nan, 9.0, 1e30])
    failure = check(
        wide, Capture({"x": x, "result": np.float32([0, 0.2, 0, 0, 0])})
    ).simplest_failure
    assert (failure.row, failure.call) == (4, "wide(x=9.0)")
    assert eval(failure.call) == 9 * 0.1


def test_zero_signs_and_nan_bits_count_unless_waived():
    capture = Capture({"x": np.float32([0.0, np.nan]), "result": np.float32([0.0, np.nan])})
    strict = check(lambda x: -x, capture)
    assert strict.exact == 0
    assert "--ignore-zero-sign" in str(strict) and "--ignore-nan-payload" in str(strict)
    assert check(lambda x: -x, capture, ignore_zero_sign=True).exact == 1
    assert check(lambda x: -x, capture, ignore_zero_sign=True, ignore_nan_payload=True)


def test_a_nan_never_passes_for_an_integer():
    capture = Capture({"x": X[:1], "result": np.int32([-(2**31)])})
    assert not check(lambda x: math.nan, capture)


@dataclass
class Split:
    low: int
    half: float


@pytest.mark.parametrize(
    "port",
    [
        lambda n: (n / 2, n & 1),
        lambda n: [np.float32(n / 2), bool(n & 1)],
        lambda n: {"low": n & 1, "spare": "x", "half": n / 2},
        lambda n: Split(n & 1, n / 2),
    ],
)
def test_a_port_may_return_a_sequence_a_dict_or_a_dataclass(port):
    columns = {"Half": np.float32([1.5, 2]), "N": np.int32([3, 4]), "low": np.uint32([1, 0])}
    assert check(port, Capture(columns)).exact == 2


def test_a_port_receives_plain_numbers():
    seen = []
    capture = Capture({"x": X[:1], "n": np.uint32([2**31]), "result": X[:1]})
    check(lambda n, *, x: seen.extend([n, x]) or x, capture)
    assert [type(value) for value in seen] == [int, float]


def test_a_port_that_reuses_its_result_list_is_read_at_once():
    shared = [0.0]

    def port(x):
        shared[0] = right(x)
        return shared

    assert check(port, TENTH)


def test_columns_can_be_renamed_and_picked():
    capture = Capture({"speed": X, "tick": np.arange(200, dtype=np.int32), **TENTH.columns})
    assert check(lambda v: right(v), capture, rename={"speed": "v"}, outputs=["result"])
    with pytest.raises(BadInput, match="returned 1 value, but the outputs are speed, tick, result"):
        check(right, capture)
    with pytest.raises(BadInput, match="Did you mean speed"):
        check(lambda sped: sped, capture)


def test_untyped_columns_follow_the_port(tmp_path):
    hashes = table(tmp_path, "n,result", ["0x80000001,0x80000002"])

    def increment(n: int):
        return n + 1

    assert check(increment, hashes)
    assert not check(lambda x: x + 0.5, table(tmp_path, "x,result", ["3,3"]))


def decay(steps):
    speeds = [np.float32(320)]
    for _ in range(steps):
        speeds.append(speeds[-1] * np.float32(0.97))
    return np.array(speeds[:-1]), np.array(speeds[1:])


def test_a_port_that_matches_row_by_row_can_still_drift():
    before, after = decay(50)
    capture = Capture({"in.speed": before, "out.speed": after})

    def unrounded(speed):
        return speed * f32(0.97)

    by_row = check(unrounded, capture)
    assert by_row.same and by_row.narrowed > 40 and "only after narrowing" in str(by_row)
    speed, first = 320.0, 0
    while f32(speed := unrounded(speed)) == after[first]:
        first += 1
    assert check(unrounded, capture, carry=True).first_divergence.row == first + 1
    assert check(lambda speed: f32(unrounded(speed)), capture, carry=True)


def test_carrying_finds_the_state_without_prefixes_and_refuses_unordered_rows():
    before, after = decay(50)
    verdict = check(lambda v: v * f32(0.97), Capture({"v": before, "result": after}), carry=True)
    assert (verdict.carried, verdict.same) == (("v",), False)
    with pytest.raises(BadInput, match="not a sequence"):
        check(right, Capture({"in.x": X, "out.x": TENTH.columns["result"]}), carry=True)


@pytest.mark.parametrize("formats", [("%.9g", "%g"), ("%g", "%g"), ("%.9g", "%.2f")])
def test_short_decimals_are_blamed_on_the_capture(tmp_path, formats):
    rows = [",".join(formats) % (x, right(x)) for x in X.tolist()]
    path = table(tmp_path, "x:f32,result:f32", rows)
    verdict = check(right, path)
    assert verdict.status == "undecided" and "too short to fix the bits" in str(verdict)
    assert check(lambda x: x * 2, path).status == "different"


def test_shortest_round_trip_decimals_are_no_excuse(tmp_path):
    rows = [f"{x!s},{x * np.float32(0.1)!s}" for x in X]
    verdict = check(wide, table(tmp_path, "x:f32,result:f32", rows))
    assert (verdict.status, verdict.notes) == ("different", ())


def test_a_function_can_be_the_original_within_given_ranges():
    verdict = check(wide, right, inputs=["x=1..2"], count=500)
    values = verdict.evidence.samples.inputs["x"]
    assert 0 < verdict.exact < verdict.total == 500
    assert (values.min(), values.max()) == (1, 2)


def test_an_empty_capture_never_passes():
    with pytest.raises(BadInput, match="no rows"):
        check(right, Capture({"x": X[:0], "result": X[:0]}))


def test_a_hand_made_capture_is_checked_on_entry():
    with pytest.raises(BadInput, match="x has 200, result has 1"):
        Capture({"x": X, "result": X[:1]})
    with pytest.raises(BadInput, match="'x' is not a 1-D array"):
        Capture({"x": [1.0]})


def test_ablation_shows_two_faults_that_hide_each_other():
    def port(x, narrow_constant=False, divide=True):
        tenth = f32(0.1) if narrow_constant else 0.1
        return x / 10 if divide else x * tenth

    trials = samebits.ablate(port, TENTH)
    assert [list(trial.changes) for trial in trials] == [
        [],
        ["narrow_constant"],
        ["divide"],
        ["narrow_constant", "divide"],
    ]
    assert [trial.exact == trial.total for trial in trials] == [False, False, False, True]
