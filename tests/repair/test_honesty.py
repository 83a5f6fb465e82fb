"""What `explain` says when the rows do not settle the matter, or nothing explains them."""

import itertools
import math
import os
import signal

import numpy as np
import pytest

from samebits import check
from samebits.bits import f32
from samebits.captures.table import Samples
from samebits.compare.samples import as_probe
from samebits.repair.explainer import explain
from samebits.repair.search.local_search import LocalSearch

XY = {"x": (-50, 50), "y": (0.1, 9)}
PLAIN = "def port(x, y):\n    return x * y + x * 0.3\n"


def plain(x, y):
    return f32(f32(x * y) + f32(x * f32(0.3)))


def residual_of(bench, port, original):
    explanation = explain(f"{bench.file(port)}:port", bench.capture(original, XY))
    assert explanation.status == "unexplained"
    assert not explanation
    return explanation, {trend.kind: trend.text for trend in explanation.residual}


def test_a_missing_term_is_named(bench):
    explanation, trends = residual_of(
        bench, PLAIN, lambda x, y: f32(plain(x, y) - 0.02 * x * y * y)
    )
    assert "about -0.02 * x * y * y" in trends["term"]
    assert not explanation.findings


def test_a_wrong_factor_scales_with_the_output(bench):
    explanation, _ = residual_of(bench, PLAIN, lambda x, y: f32(plain(x, y) * 1.01))
    assert "scales with the output" in explanation.residual[0].text


def test_an_error_that_is_no_product_still_grows_with_its_input(bench):
    _, trends = residual_of(
        bench, PLAIN, lambda x, y: f32(plain(x, y) + math.exp(y) * math.sin(40 * x))
    )
    assert "grows with |y|" in trends["growth"]


def test_a_fault_in_one_branch_names_the_port_s_own_test(bench):
    port = "def port(x, y):\n    if x * y < 20:\n        return x * y + x * 0.3\n    return y / x\n"
    explanation, trends = residual_of(
        bench, port, lambda x, y: plain(x, y) if x * y < 20 else f32(y / x + 1)
    )
    assert "`x * y < 20` (line 2) fails" in trends["branch"]
    assert [finding.text for finding in explanation.findings] == ["tried: everything is binary32"]


def test_a_missing_branch_is_located(bench):
    _, trends = residual_of(bench, PLAIN, lambda x, y: plain(x, y) if y < 7 else 0.0)
    assert "only where y >= 7.0" in trends["branch"]


def test_an_edge_that_no_row_touches_is_listed_with_inputs_that_do(bench):
    port = "def port(x, y):\n    return x * y + x * 0.3 if y * 2 < 5 else x\n"
    explanation = bench.repair(port, lambda x, y: plain(x, y) if y * 2 < 5 else x, XY)
    (edge,) = [each for each in explanation.ambiguities if "<=" in each.text]
    assert edge.inputs["y"] == "2.5"


def test_a_live_original_settles_such_an_edge_itself(bench):
    port = bench.file("def port(x, y):\n    return x * y + x * 0.3 if y * 2 < 5 else x\n")

    def original(x, y):
        return plain(x, y) if y * 2 <= 5 else x

    probe = as_probe(original, inputs=["x=-50..50", "y=0.1..9"], outputs=["result:f32"])
    explanation = explain(f"{port}:port", probe, count=300)
    assert explanation.repaired
    assert "f32(y * 2) <= 5" in explanation.source


def test_the_suggested_inputs_really_tell_the_readings_apart(bench):
    port = "def port(x, y):\n    return x * y * 0.3 + y\n"
    whole = {"x": [1.0, 2.0, 4.0], "y": (0.1, 9)}
    explanation = bench.repair(port, lambda x, y: f32(f32(x * y * f32(0.3)) + y), whole)
    assert explanation.ambiguities
    for each in explanation.ambiguities:
        ours, theirs = each.text.split("`")[1::2]
        assert ours in explanation.source
        rival = {}
        exec(explanation.source.replace(ours, f"({theirs})"), rival)
        inputs = {name: f32(float(value)) for name, value in each.inputs.items()}
        assert f32(rival["port"](**inputs)) != f32(explanation.port(**inputs))


def test_rows_are_kept_out_of_the_search(bench):
    explanation = bench.repair(PLAIN, plain, XY)
    assert (explanation.held_out.exact, explanation.held_out.total) == (40, 40)


def test_too_few_rows_confirm_nothing(bench):
    explanation = explain(f"{bench.file(PLAIN)}:port", bench.capture(plain, XY, rows=8))
    assert explanation.repaired
    assert "Not confirmed" in str(explanation)


def test_one_wrong_row_among_thousands_spoils_the_claim(bench, monkeypatch):
    monkeypatch.setattr("samebits.repair.search.local_search._STALLED_EFFORT", 5_000_000)
    x, y = np.random.default_rng(0).uniform(1, 9, (2, 3000)).astype(np.float32)
    results = x * y + x * np.float32(0.3)
    results[1234] = np.nextafter(results[1234], np.float32(0))
    explanation = explain(
        f"{bench.file(PLAIN)}:port", Samples({"x": x, "y": y}, {"result": results})
    )
    assert (explanation.status, explanation.after.exact) == ("unexplained", 2999)


def test_a_line_that_no_row_reaches_is_flagged_and_follows_the_style(bench):
    port = (
        "def port(x, y):\n    if y > 100:\n        return x / y + 0.1\n    return x * y + x * 0.3\n"
    )
    explanation = bench.repair(port, plain, XY)
    assert "f32(f32(x / y) + f32(0.1))" in explanation.source
    assert any("reaches line 3" in note for note in explanation.notes)


ZEROS = {"x": [0.0, -1.5, 2.7, 3.1, 8.9], "y": (-9, -1)}


def test_a_capture_without_negative_zeros_is_assumed_not_to_record_them(bench):
    port = bench.file("def port(x, y):\n    return x * y * 0.3\n")
    explanation = explain(
        f"{port}:port", bench.capture(lambda x, y: f32(f32(x * y) * f32(0.3)) + 0.0, ZEROS)
    )
    assert explanation.repaired
    assert explanation.notes[0].startswith("Assumed: -0 equals +0")


def test_a_capture_of_nothing_but_zeros_gets_no_such_allowance(bench):
    port = bench.file("def port(x, y):\n    return x * 0.0\n")
    assert not explain(f"{port}:port", bench.capture(lambda x, y: 0.0, XY))


def test_a_capture_with_both_zeros_is_taken_at_its_word(bench):
    port = bench.file("def port(x, y):\n    return x * y * 0.3\n")
    capture = bench.capture(
        lambda x, y: f32(f32(x * y) * f32(0.3)) or math.copysign(0, y + 5), ZEROS
    )
    assert "only the sign of zero differs" in str(explanation := explain(f"{port}:port", capture))
    assert not explanation
    assert explain(f"{port}:port", capture, ignore_zero_sign=True).repaired


def noisy(x, y):
    return f32(plain(x, y) * (1 + 2**-23 * (int(y * 1000) % 5 == 0)))


def test_ctrl_c_keeps_the_best_so_far(bench, monkeypatch):
    perturbed = LocalSearch._perturbed

    def interrupting(search):
        os.kill(os.getpid(), signal.SIGINT)
        return perturbed(search)

    monkeypatch.setattr(LocalSearch, "_perturbed", interrupting)
    explanation = explain(f"{bench.file(PLAIN)}:port", bench.capture(noisy, XY))
    assert (explanation.status, explanation.stopped) == ("unexplained", "interrupt")
    assert explanation.after.exact > explanation.before.exact
    explanation.write(bench.folder / "best.py")
    assert (bench.folder / "best.py").read_text().startswith("# Not exact")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.usefixtures("counted_time")
def test_the_budget_ends_the_search(bench):
    explanation = explain(f"{bench.file(PLAIN)}:port", bench.capture(noisy, XY), budget=0.01)
    assert (explanation.status, explanation.stopped) == ("unexplained", "budget")


@pytest.mark.parametrize(
    "port",
    [
        "import json\ndef port(x, y):\n    return float(json.dumps({'v': x * y})[6:-1]) + 1\n",
        "import functools\nport = functools.partial(lambda x, y, k: x * y + k, k=1)\n",
    ],
)
def test_what_cannot_be_searched_gets_a_residual_and_a_note(bench, port):
    explanation, trends = residual_of(bench, port, plain)
    assert trends
    assert any("left alone" in note or "othing was searched" in note for note in explanation.notes)


def test_the_answer_is_the_same_every_time(bench):
    port, capture = (
        bench.file(PLAIN),
        bench.capture(lambda x, y: f32(x * y + f32(x * f32(0.3))), XY),
    )
    first, second = (explain(f"{port}:port", capture).to_json() for _ in range(2))
    assert first == second


@pytest.mark.usefixtures("counted_time")
def test_a_term_of_a_few_ulps_is_not_called_rounding(bench):
    capture = bench.capture(
        lambda v, dt: f32(f32(v - f32(v * 4 * dt)) + f32(0.0003 * dt)),
        {"v": (-50, 50), "dt": (0.001, 0.1)},
    )
    port = bench.file("def port(v, dt):\n    return v - v * 4 * dt")
    trends = {each.kind: each.text for each in explain(f"{port}:port", capture, budget=1).residual}
    assert "rounding" not in trends
    assert float(trends["term"].split()[3]) == pytest.approx(0.0003, rel=0.05)
    assert " * dt, as if" in trends["term"]


@pytest.mark.usefixtures("counted_time")
def test_the_advice_to_spell_out_a_call_leads_to_a_repair(bench):
    def original(x, y):
        return f32(math.sqrt(f32(f32(f32(x * x) + f32(y * y)) + f32(0.3))))

    source, ranges = "import math\ndef port(x, y):\n    return {}", {"x": (1, 9), "y": (1, 9)}
    port = bench.file(source.format("math.sqrt(math.fsum((x * x, y * y, 0.3)))"))
    explanation = explain(f"{port}:port", bench.capture(original, ranges), budget=1)
    assert not explanation.repaired
    assert "inside fsum" in explanation.notes[-1]
    bench.repair(source.format("math.sqrt(x * x + y * y + 0.3)"), original, ranges)


def test_an_inexact_candidate_says_nothing_about_the_original(bench):
    def original(x, y):
        return f32(f32(f32(x * y) + f32(x * f32(0.3000001))) + (y > 8.5))

    explanation, _ = residual_of(bench, PLAIN, original)
    assert any(finding.kind == "constant" for finding in explanation.findings)
    assert all(finding.text.startswith("tried: ") for finding in explanation.findings)
    assert "the original has" not in str(explanation)
    assert "(repaired)" not in explanation.diff


@pytest.mark.parametrize(
    ("result", "result_type"),
    [
        ("int({})", np.int32),
        ("int({})", np.float32),
        ("int({} * 8) / 8", np.float32),
        ("int({}) * y", np.float64),
    ],
)
@pytest.mark.parametrize("error", [0.004, 0.1])
@pytest.mark.usefixtures("counted_time")
def test_one_unit_after_rounding_is_not_a_missing_term(bench, result, result_type, error):
    port = bench.file(f"def port(x, y):\n    return {result.format('(abs(x) * y)')}\n")
    original = eval(f"lambda x, y: {result.format(f'(abs(x) * y + {error} * math.sin(x) ** 2)')}")
    capture = bench.capture(original, XY, rows=3000, result_type=result_type)
    explanation = explain(f"{port}:port", capture, budget=0.3)
    assert explanation.residual[0].kind in ("rounding", "rare")
    assert "term" not in [trend.kind for trend in explanation.residual]


@pytest.mark.parametrize("looks", [1, 10, 40, 100, 250, 600, 1000])
def test_the_budget_may_end_any_stage(bench, monkeypatch, looks):
    """The clock jumps far past the deadline after so many looks at it."""
    clock = itertools.chain(itertools.repeat(0.0, looks + 4), itertools.repeat(1e6))
    monkeypatch.setattr("samebits.repair.budget.monotonic", lambda: next(clock))
    capture = bench.capture(lambda x, y: f32(x * y + f32(x * f32(0.3))), XY)
    explanation = explain(f"{bench.file(PLAIN)}:port", capture, budget=5)
    assert explanation.stopped == "budget"
    assert check(explanation.port, capture).exact == explanation.after.exact
    assert explanation.repaired == explanation.after.same


@pytest.mark.parametrize("result_type", [np.int8, np.uint16, np.int64, np.uint64])
def test_integer_columns_of_every_width_are_searched(bench, result_type):
    def original(x, y):
        return np.int64(math.floor(x * y) * 2**40 + math.floor(x * y)).astype(result_type)

    port = "def port(x, y):\n    n = int(x * y)\n    return (n << 40) + n\n"
    explanation = bench.repair(port, original, XY, result_type=result_type)
    # With binary32 inputs and no roundings in the port, binary32 is assumed.
    assert [finding.kind for finding in explanation.findings] == ["precision", "conversion"]
