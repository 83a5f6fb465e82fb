"""The same few originals, ported in the ways that people write Python."""

import math

import numpy as np
import pytest

from samebits.bits import f32, fma
from samebits.repair.explainer import explain
from samebits.support.errors import BadInput

RANGES = {"x": (-50, 50), "y": (0.1, 9), "z": (-3, 3)}


def original(x, y, z):
    size = f32(math.sqrt(f32(f32(f32(x * x) + f32(y * y)) + f32(z * z))))
    scale = f32(min(size, f32(20.3)) * f32(0.7))
    return tuple(f32(f32(part * f32(1 / size)) * scale) for part in (x, y, z))


PORTS = {
    "nested functions and a lambda": """
        from math import sqrt

        def port(x, y, z):
            square = lambda value: value * value
            size = sqrt(square(x) + square(y) + square(z))

            def scaled(part):
                return part / size * (min(size, 20.3) * 0.7)

            return scaled(x), scaled(y), scaled(z)
    """,
    "loops and augmented assignment": """
        LIMIT, GAIN = 20.3, 0.7

        def port(x, y, z):
            vector, total, i = [x, y, z], 0, 0
            while i < len(vector):
                total += vector[i] ** 2
                i += 1
            size = total ** 0.5
            scale = LIMIT if size > LIMIT else size
            scale *= GAIN
            for i in range(3):
                vector[i] /= size
                vector[i] *= scale
            return vector
    """,
    "a vector class": """
        from __future__ import annotations
        import math
        from dataclasses import dataclass

        @dataclass(frozen=True)
        class Vector:
            out0: float
            out1: float
            out2: float

            def __iter__(self):
                return iter((self.out0, self.out1, self.out2))

            def __mul__(self, factor: float) -> Vector:
                return Vector(*(part * factor for part in self))

            def __truediv__(self, by):
                assert isinstance(by, float)
                return Vector(self.out0 / by, self.out1 / by, self.out2 / by)

            @property
            def size(self):
                return math.sqrt(sum(part * part for part in self))

        def port(x, y, z, *, gain=0.7):
            vector = Vector(x, y, z)
            return vector / vector.size * (min(vector.size, 20.3) * gain)
    """,
    "NumPy binary32 scalars": """
        import numpy as np

        F = np.float32

        def port(x, y, z):
            x, y, z = F(x), F(y), F(z)
            size = np.sqrt(x * x + y * y + z * z)
            scale = np.minimum(size, F(20.3)) * F(0.7)
            return x / size * scale, y / size * scale, z / size * scale
    """,
    "NumPy binary64 scalars and a table": """
        import numpy as np

        TUNING = np.array([20.3, 0.7])

        def port(x, y, z):
            size = np.sqrt(np.float64(x) * x + y * y + z * z)
            scale = np.clip(size, 0, TUNING[0]) * TUNING[1]
            return {f"out{n}": part / size * scale for n, part in enumerate((x, y, z))}
    """,
    "a rounding of its own": """
        import math
        import struct

        def single(value):
            return struct.unpack("f", struct.pack("f", value))[0]

        def port(x, y, z):
            size = single(math.sqrt(single(x * x + y * y + z * z)))
            scale = single(min(size, 20.3) * 0.7)
            return [single(part / size * scale) for part in (x, y, z)]
    """,
    "settings in a dict, a cache and a main block": """
        import functools
        import math

        SETTINGS = {"limit": 20.3, "gain": 0.7}

        @functools.lru_cache(maxsize=None)
        def scale_for(size):
            return min(size, SETTINGS["limit"]) * SETTINGS["gain"]

        def port(x, y, z):
            f32 = "a name of the port's own: é"; size = math.sqrt(x*x + y*y + z*z)
            print(f"{size:.3f}", f32)
            return tuple(map(lambda part: part / size * scale_for(size), (x, y, z)))

        if __name__ == "__main__":
            raise SystemExit("not when it is explained")
    """,
}


@pytest.mark.parametrize("style", PORTS)
def test_a_port_is_repaired_whatever_its_style(bench, style):
    explanation = bench.repair(PORTS[style], original, RANGES)
    assert "reciprocal" in [finding.kind for finding in explanation.findings]


def test_a_numpy_port_stays_a_numpy_port(bench):
    source = bench.repair(PORTS["NumPy binary32 scalars"], original, RANGES).source
    assert "x * (1 / size) * scale" in source
    assert "samebits" not in source


def test_a_port_s_own_rounding_function_is_used(bench):
    source = bench.repair(PORTS["a rounding of its own"], original, RANGES).source
    assert "single(x * x)" in source
    assert "samebits" not in source


def test_helpers_in_other_modules_are_repaired_in_copies(bench):
    bench.file("GAIN = 0.7\n", "tuning_of_test.py")
    helper = bench.file(
        "import math\n\ndef size_of(x, y, z):\n    return math.sqrt(x * x + y * y + z * z)\n",
        "vectors_of_test.py",
    )
    before = helper.read_text()
    port = """
        import vectors_of_test as vectors
        from tuning_of_test import GAIN

        def port(x, y, z):
            size = vectors.size_of(x, y, z)
            return [part / size * (min(size, 20.3) * GAIN) for part in (x, y, z)]
    """
    explanation = bench.repair(port, original, RANGES)
    assert "vectors_of_test.py (repaired)" in explanation.diff
    assert helper.read_text() == before
    assert "GAIN = f32(0.7)" in (bench.folder / "fixed_tuning_of_test.py").read_text()


def test_a_function_defined_inside_another_is_repaired(bench):
    gain = 0.7

    def port(x, y, z):
        return (x * y + z) * gain

    capture = bench.capture(lambda x, y, z: f32(f32(f32(x * y) + z) * f32(0.7)), RANGES)
    explanation = explain(port, capture)
    assert explanation.repaired
    assert explanation.port(0.1, 3.0, 1.0) == f32(f32(f32(0.1 * 3.0) + 1.0) * f32(0.7))


EXCLUDING = """
    def curve(t):
        return t * t * (3 - 2 * t) + 0.1

    def port(x, y, z):
        return curve(x * 0.01) * y + z
"""


def excluding_original(x, y, z):
    t = f32(x * f32(0.01))
    return f32(f32(f32(t * t * (3 - 2 * t) + 0.1) * y) + z)


def test_an_excluded_function_is_left_alone(bench):
    explanation = bench.repair(EXCLUDING, excluding_original, RANGES, exclude=["curve"])
    assert "    return t * t * (3 - 2 * t) + 0.1\n" in explanation.source
    assert [finding.text for finding in explanation.findings] == ["everything is binary32"]


def test_excluding_an_unknown_function_offers_the_right_name(bench):
    with pytest.raises(BadInput, match="Did you mean curve"):
        bench.repair(EXCLUDING, excluding_original, RANGES, exclude=["curv"])


def test_a_library_call_is_followed_but_not_changed(bench):
    port = """
        import math

        def port(x, y, z):
            fraction, whole = math.modf(x * 0.3)
            return math.hypot(fraction * y, z) * math.tanh(whole * 0.1)
    """

    def original(x, y, z):
        fraction, whole = math.modf(f32(x * f32(0.3)))
        return f32(f32(math.hypot(f32(fraction * y), z)) * f32(math.tanh(f32(whole * f32(0.1)))))

    source = bench.repair(port, original, RANGES).source
    assert "f32(math.hypot(f32(f32(fraction) * y), z))" in source


def test_a_table_of_coefficients_has_sites_too(bench):
    port = """
        TERMS = (0.00833333, -0.16667, 1.0)

        def port(z):
            total = 0.0
            for term in TERMS:
                total = total * (z * z) + term
            return total * z
    """

    def original(z):
        total = 0.0
        for term in (1 / 120, -1 / 6, 1.0):
            total = f32(f32(total * f32(z * z)) + f32(term))
        return f32(total * z)

    findings = bench.repair(port, original, {"z": (-3, 3)}).findings
    assert any("is short for -1/6" in finding.text for finding in findings)


def test_comments_and_the_signature_are_kept_and_no_idle_rounding_is_written(bench):
    port = '''
        # Drag, as measured.
        def port(x: float, y: float, z: float = 1.0) -> float:
            """The docstring."""
            half = x * 0.5  # exact
            total = (
                half * y  # the push
                + z * 0.1  # the drift
            )
            return -abs(total) * 2
    '''
    source = bench.repair(
        port, lambda x, y, z: -abs(f32(f32(x * 0.5 * y) + f32(z * f32(0.1)))) * 2, RANGES
    ).source
    for kept in (
        "# Drag, as measured.",
        "# the push",
        "# the drift",
        '"""The docstring."""',
        "half = f32(x * 0.5)  # exact",  # But for a subnormal x.
        "return f32(-abs(total) * 2)",
    ):
        assert kept in source
    assert "def port(x: float, y: float, z: float = 1.0) -> float:" in source
    assert source.count("f32(") == 6


@pytest.mark.parametrize(
    ("expression", "original"),
    [
        (
            "np.polyval([0.3, 0.7, 1.1], x)",
            lambda x, y: f32(fma(f32(fma(f32(0.3), x, f32(0.7))), x, f32(1.1))),
        ),
        ("math.dist((x, y), (0, 0))", lambda x, y: f32(math.sqrt(f32(f32(x * x) + f32(y * y))))),
    ],
)
def test_a_library_s_formula_is_searched(bench, expression, original):
    text = f"import math\nimport numpy as np\ndef port(x, y):\n    return {expression}"
    bench.repair(text, original, {"x": (1, 9), "y": (1, 9)})


@pytest.mark.parametrize(
    ("expression", "original"),
    [
        ("int(np.int32(n) // np.int32(16))", lambda n: int(n / 16)),
        ("scaled(n, 6553)", lambda n: n * 6554 >> 8),
        ("int(n / 5 * 2.5)", lambda n: int(int(n / 5) * 2.5)),
    ],
)
def test_integers_are_searched_in_any_guise(bench, expression, original):
    text = "import numpy as np\ndef scaled(a, b):\n    return a * b >> 8\ndef port(n):\n    return "
    bench.repair(text + expression, original, {"n": list(range(-999, 999))}, result_type=np.int32)
