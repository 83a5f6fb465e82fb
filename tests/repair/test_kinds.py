"""Each kind of difference is found, repaired and named."""

import math

import numpy as np
import pytest

from samebits.bits import f32, fma
from samebits.repair.explainer import explain

XY = {"x": (-50, 50), "y": (0.1, 9)}
XYZ = XY | {"z": (-3, 3)}
HALVES = [step / 2 for step in range(-9, 10)]


def kinds(explanation):
    return [finding.kind for finding in explanation.findings]


def said(explanation):
    return "\n".join(finding.text for finding in explanation.findings)


def test_one_wide_sum_is_the_exception_to_binary32(bench):
    def original(x, y, z):
        total = f32(x * y) + f32(y * z)
        return f32(f32(total * z) - f32(f32(x * x) * y))

    port = """
        def port(x, y, z):
            total = x * y + y * z
            return total * z - x * x * y
    """
    explanation = bench.repair(port, original, XYZ)
    assert said(explanation) == "everything is binary32, except line 2: `total` is binary64"


def test_c_promotion_is_one_finding(bench):
    port = """
        def port(x, y):
            a = x * y * 0.3 + y * y
            return a * 1.7 - x / y
    """

    def original(x, y):
        return f32(f32(f32(x * y) * 0.3 + f32(y * y)) * 1.7 - f32(x / y))

    assert said(bench.repair(port, original, XY)).endswith("as in C")


def test_a_binary64_fma_is_found(bench):
    port = "def port(x, y, z):\n    return x / y * 0.1 + z / 3\n"
    explanation = bench.repair(
        port, lambda x, y, z: fma(x / y, 0.1, z / 3), XYZ, result_type=np.float64
    )
    assert kinds(explanation) == ["fusion"]
    assert "fma(x / y, 0.1, z / 3)" in explanation.source


def test_a_product_is_fused_across_a_variable(bench):
    port = """
        def port(x, y, z):
            ratio = x / y
            part = ratio * 0.1  # the drift
            return part + z / 3
    """
    explanation = bench.repair(
        port, lambda x, y, z: fma(x / y, 0.1, z / 3), XYZ, result_type=np.float64
    )
    assert "part" not in explanation.source
    assert "# the drift" in explanation.source


def test_a_long_sum_is_reordered(bench):
    port = "def port(a, b, c, d, e, f):\n    return a + b - c + d + e - f\n"

    def original(a, b, c, d, e, f):
        return f32(f32(f32(e - c) + a) + f32(f32(d - f) + b))

    explanation = bench.repair(port, original, dict.fromkeys("abcdef", (1e-3, 1e3)))
    assert "order" in kinds(explanation)


def test_a_stored_reciprocal_was_a_division(bench):
    port = """
        def port(x, y, z):
            inverse = 1 / y
            return x * inverse, z * inverse
    """
    explanation = bench.repair(port, lambda x, y, z: (x / y, z / y), XYZ, result_type=np.float64)
    assert explanation.source.split() == [
        "def",
        "port(x,",
        "y,",
        "z):",
        "return",
        "x",
        "/",
        "y,",
        "z",
        "/",
        "y",
    ]


def test_a_power_was_repeated_multiplication(bench):
    port = "def port(x, y):\n    return y * x**3 + x**2\n"
    explanation = bench.repair(
        port, lambda x, y: f32(f32(f32(f32(y * x) * x) * x) + f32(x * x)), XY
    )
    assert "order" in kinds(explanation)


@pytest.mark.parametrize("values", [HALVES, list(range(-3, 6))])
def test_an_edge_belongs_to_the_other_side(bench, values):
    port = "def port(x, y):\n    return y if -1 < x < 2 else -y\n"
    explanation = bench.repair(
        port, lambda x, y: y if -1 < x <= 2 else -y, {"x": values, "y": (1, 2)}
    )
    assert said(explanation) == "line 2: the test is `x <= 2`, not `x < 2`"
    assert "-1 < x <= 2" in explanation.source


def test_a_nan_takes_the_other_branch(bench):
    port = "def port(x, y):\n    if x <= 0:\n        return y\n    return -y\n"
    explanation = bench.repair(
        port, lambda x, y: -y if x > 0 else y, {"x": [*HALVES, math.nan], "y": (1, 2)}
    )
    assert "if not x > 0:" in explanation.source


@pytest.mark.parametrize(
    ("convert", "words"),
    [
        (math.floor, "rounds down"),
        (math.ceil, "rounds up"),
        (round, "ties to even"),
        (lambda x: int(x + 0.5), "adds 0.5 and then truncates"),
        (lambda x: int(x + math.copysign(0.5, x)), "ties away from zero"),
    ],
)
def test_the_rounding_of_a_conversion_is_found(bench, convert, words):
    port = "def port(x, n):\n    return int(x * n) * 3 + n\n"
    ranges = {"x": [step / 4 for step in range(-40, 40)], "n": [1, 2, 3]}
    explanation = bench.repair(
        port, lambda x, n: convert(x * n) * 3 + n, ranges, result_type=np.int32
    )
    assert words in said(explanation)
    assert "import math" not in explanation.source


@pytest.mark.parametrize(
    ("written", "true", "words"),
    [
        ("0.3333", 1 / 3, "0.3333 is short for 1/3"),
        ("57.2958", 180 / math.pi, "57.2958 is short for 180/pi"),
        ("0.7071", math.sqrt(0.5), "0.7071 is short for sqrt(2)/2"),
        ("0.98000014", 0.98, "0.98000014 is 2 ULP off: the original has 0.98"),
        ("1.3", 1.3000003, "1.3 is 3 ULP off: the original has 1.3000003"),
        ("0.8273", 0.827314, "0.8273 is short for 0.827314"),
        ("math.pi", 3.14159, "the original has 3.14159"),
    ],
)
def test_a_constant_is_restored(bench, written, true, words):
    port = f"import math\ndef port(x, y):\n    return x * {written} + y * y\n"
    explanation = bench.repair(port, lambda x, y: f32(f32(x * f32(true)) + f32(y * y)), XY)
    assert words in said(explanation)


def test_a_wrong_constant_is_not_passed_off_as_a_truncation(bench):
    port = bench.file("def port(x, y):\n    return x * 0.98 + y\n")
    assert not explain(f"{port}:port", bench.capture(lambda x, y: f32(f32(x * f32(0.97)) + y), XY))


def test_an_alias_of_a_sine_s_phase_is_found(bench):
    port = """
        import math
        PHASE = 63.581853
        def port(x, y):
            return y * math.sin(x * 0.1 + PHASE)
    """

    def original(x, y):
        return f32(y * f32(math.sin(f32(f32(x * f32(0.1)) + 0.75))))

    assert "line 2: 63.581853 is 0.75 + 10 x 2*pi" in said(bench.repair(port, original, XY))


def test_an_alias_is_found_through_a_hash_and_a_scale(bench):
    port = """
        import math

        def height(cell):
            return ((cell & 31) * 2654435761 ** 2 >> 40 & 1023) / 1024

        def port(x):
            total = 0
            for k in range(1, 4):
                at = (x + k * 389.4) * 0.25
                cell = math.floor(at)
                total += height(cell) + (at - cell) * (height(cell + 1) - height(cell))
            return total
    """

    def height(cell):
        return ((cell & 31) * 2654435761**2 >> 40 & 1023) / 1024

    def original(x):
        total = 0
        for k in range(1, 4):
            at = f32(x + f32(k * f32(5.4))) * 0.25
            low, high = height(math.floor(at)), height(math.floor(at) + 1)
            total = f32(total + f32(low + f32(f32(at - math.floor(at)) * (high - low))))
        return total

    assert "389.4 is 5.4 + 3 x 128" in said(bench.repair(port, original, {"x": (-40, 40)}))


def test_the_original_may_have_the_larger_alias(bench):
    port = "def port(x):\n    return (x + 12.3) % 360 * 0.5\n"
    explanation = bench.repair(port, lambda x: f32(x + f32(732.3)) % 360 * 0.5, {"x": (0, 300)})
    assert "12.3 is 732.3 - 2 x 360" in said(explanation)


def test_a_port_that_rounds_too_much_is_widened(bench):
    port = """
        from samebits import f32

        def port(x, y):
            return f32(f32(x * f32(0.1)) + f32(y * y))
    """
    explanation = bench.repair(port, lambda x, y: f32(x * 0.1 + f32(y * y)), XY)
    assert "return f32(x * 0.1 + f32(y * y))" in explanation.source


def test_a_sum_is_reordered_across_augmented_assignments(bench):
    port = """
        def port(a, b, c, d):
            parts = [a, b]
            total = parts[0] * 0.3
            total += parts[1]  # the bias
            total += c * d
            total -= d
            return total
    """

    def original(a, b, c, d):
        return f32(f32(f32(a * f32(0.3)) + f32(c * d)) + f32(b - d))

    explanation = bench.repair(port, original, dict.fromkeys("abcd", (-9, 9)))
    assert "`(parts[0] * 0.3 + c * d) + (parts[1] - d)`" in said(explanation)
    assert "# the bias" in explanation.source
