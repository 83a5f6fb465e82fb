import math
import subprocess
import sys

import numpy as np
import pytest

from samebits.bits import f32
from samebits.repair.fit.fitter import fit
from samebits.support.errors import BadInput

X = {"x": (-40, 40)}
WAVES = """
    import math
    from samebits import f32

    SIZE = {size}
    TABLE = [(i * i * 37 + i) % 101 / 50 - 1 for i in range(SIZE)]

    def port(x, shift):
        total = 0.0
        for k in range(1, 3):
            at = {round}(x * 0.3 + {round}(k * shift)) * {scale}
            cell = math.floor(at)
            low, high = TABLE[cell % SIZE], TABLE[(cell + 1) % SIZE]
            total += low + (at - cell) * (high - low)
        return total
"""


def waves(bench, shift, *, size=100, scale=1, rounds=False):
    path = bench.file(WAVES.format(size=size, scale=scale, round="f32" if rounds else ""))
    scope = {}
    exec(path.read_text(), scope)
    return f"{path}:port", bench.capture(lambda x: scope["port"](x, shift), X)


@pytest.mark.parametrize(("size", "scale", "period"), [(100, 1, 100), (37, 0.8, 46.25)])
def test_a_wide_scan_finds_the_smallest_member_and_the_period(bench, size, scale, period):
    result = fit(*waves(bench, 5.31, size=size, scale=scale))
    shift = result["shift"]
    assert (result.status, shift.value, shift.period) == ("exact", 5.31, period)
    assert {round(5.31 - 7 * period, 2), round(5.31 + period, 2)} <= set(shift.aliases)


def test_a_port_that_rounds_shows_how_large_the_original_s_alias_is(bench):
    result = fit(*waves(bench, f32(305.31), rounds=True), {"shift": (-1000, 1000)})
    assert result.status == "exact"
    # The members of one binade round alike.
    assert 256 < abs(result["shift"].value) < 512


def test_an_alias_of_zero_is_a_term_that_is_not_there(bench):
    result = fit(*waves(bench, 0.0), {"shift": -700.0})
    assert result["shift"].value == 0
    assert "-700 is 0 - 7 x 100: this term is not there" in str(result)


def test_a_sine_has_the_period_two_pi(bench):
    port = bench.file(
        "import math\ndef port(x, phase, gain):\n    return gain * math.sin(x + phase)\n"
    )
    result = fit(
        f"{port}:port", bench.capture(lambda x: 2.5 * math.sin(x + 0.75), X), ["phase=20", "gain=2"]
    )
    assert result.values == {"phase": 0.75, "gain": 2.5}
    assert (result["phase"].period, result["gain"].period) == (math.tau, None)


def test_constants_are_polished_to_the_last_bit_in_their_own_width(bench):
    port = bench.file("""
        from samebits import f32

        def port(x, slope=1.0, bend=1.0):
            return f32(f32(x * slope) + f32(f32(x * x) * bend))
    """)

    def original(x):
        return f32(f32(x * f32(0.8273141)) + f32(f32(x * x) * (math.pi / 180)))

    result = fit(f"{port}:port", bench.capture(original, X))
    slope, bend = result.constants
    assert result.status == "exact"
    assert (slope.value, slope.type, slope.word) == (0.8273141, "f32", "0x3f53cadb")
    assert (bend.value, bend.type, bend.known_as) == (math.pi / 180, "f64", "pi/180")


def test_a_binary64_result_fixes_all_the_bits_of_a_constant(bench):
    port, true = bench.file("def port(x, k):\n    return x * k + 1\n"), 0.7310585786300049
    result = fit(f"{port}:port", bench.capture(lambda x: x * true + 1, X, result_type=np.float64))
    assert result.values == {"k": true}


def test_flat_directions_are_reported(bench):
    port = bench.file("def port(x, a=1.0, b=2.0, c=0.0, idle=3.0):\n    return a * b * x + c\n")
    result = fit(f"{port}:port", bench.capture(lambda x: 7 * x + 0.25, X))
    assert result.values == {"a": 3.5, "b": 2.0, "c": 0.25, "idle": 3.0}
    assert [each.flat_with for each in result.constants] == [None, ("a",), None, ()]


def test_a_module_s_constant_reaches_the_tables_built_from_it(bench):
    port = bench.file("""
        GAIN = 0.4
        STEPS = [GAIN * n for n in range(4)]

        def port(x):
            return x * STEPS[3] + 1.5
    """)
    result = fit(f"{port}:port", bench.capture(lambda x: x * (0.45 * 3) + 1.25, X), ["GAIN", "1.5"])
    assert result.values == {"GAIN": 0.45, "1.5": 1.25}


def test_a_model_of_the_wrong_form_is_no_fit(bench, cli):
    port = bench.file("def port(x, k):\n    return x * k\n")
    outcome = cli("fit", f"{port}:port", "--against", bench.capture(lambda x: x * x, X), "--json")
    assert (outcome.status, outcome.json["status"]) == (1, "poor")
    assert "x * x" in outcome.json["residual"][0]["text"]


def test_a_library_s_constants_are_its_last_parameters(bench, program):
    source = bench.file("float port(float x, float a, float b) { return x * a + b; }", "port.c")
    library = source.with_suffix(".so")
    subprocess.run(
        [program("gcc"), "-ffp-contract=off", "-shared", "-fPIC", "-o", library, source], check=True
    )
    capture = bench.capture(lambda x: f32(f32(x * f32(0.37)) + f32(-12.1)), X)
    result = fit(f"{library}:port", capture, ["a", "b"])
    assert (result.status, [each.value for each in result.constants]) == ("exact", [0.37, -12.1])


def test_a_command_is_fitted_and_gets_a_residual_from_explain(bench, cli):
    script = bench.file("""
        import json, sys
        for line in sys.stdin:
            row = json.loads(line)
            print(json.dumps({"result": row["x"] * row.get("k", 2)}), flush=True)
    """)
    command, capture = f"cmd:{sys.executable} -S {script}", bench.capture(lambda x: x * 2.5, X)
    assert fit(command, capture, {"k": 1.0}).values == {"k": 2.5}
    outcome = cli("explain", command, "--against", capture)
    assert outcome.status == 1
    assert "scales with the output" in outcome.out


@pytest.mark.parametrize(
    ("constant", "message"),
    [
        ("shfit", "Did you mean shift"),
        ("shift=a", "no readable start"),
        ("shift=3..1", "rising range"),
        ("shift:i32", "does not name"),
        ("x", "is a column"),
    ],
)
def test_a_bad_constant_is_refused(bench, constant, message):
    port, capture = waves(bench, 1.0)
    with pytest.raises(BadInput, match=message):
        fit(port, capture, [constant] + ["shift"] * (constant in ("x", "shfit")))


def test_a_fit_that_fails_says_only_what_was_tried(bench):
    port = bench.file("def port(x, k):\n    return x * k\n")
    result = fit(f"{port}:port", bench.capture(lambda x: x * x, {"x": (1, 9)}))
    assert result.status == "poor"
    assert "tried: " in str(result)
    assert "k =" not in str(result)
