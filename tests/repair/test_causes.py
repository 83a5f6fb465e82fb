"""The causes beyond rounding: each is found, worded truly, and exact on rows it has not seen."""

import ctypes
import math
import subprocess

import numpy as np
import pytest

from samebits import BadInput, Fpu, check, explain, f32, fma, math_function, prove
from tests.repair.causes.author import CAUSES, make_case
from tests.repair.causes.trials import attempt

PYTHON_PUZZLES = {
    "arc": {"arithmetic"},
    "armour": {"precision", "conversion"},
    "coaster": {"integer"},
    "decay": {"precision", "arithmetic"},
    "deflect": {"precision"},
    "drift": {"precision", "arithmetic"},
    "gaze": {"precision", "form"},
    "skid": {"precision", "form"},
    "thrust": {"reciprocal"},
    "tween": {"precision", "form"},
}
VECTORS = dict.fromkeys("xyzabc", (-9, 9))


def kinds(explanation):
    return {each.kind for each in explanation.findings}


def puzzle(shared, name):
    folder = shared / "puzzles" / name
    return f"{folder}/port.py:f", folder / "capture.csv.gz"


@pytest.mark.parametrize("name", PYTHON_PUZZLES)
def test_a_puzzle_is_repaired(shared, tmp_path, name):
    explanation = explain(*puzzle(shared, name))
    assert kinds(explanation) == PYTHON_PUZZLES[name]
    explanation.write(tmp_path / "fixed.py")
    assert check(f"{tmp_path}/fixed.py:f", shared / "puzzles" / name / "fresh.csv.gz").same


def test_a_port_that_raises_where_the_original_carries_on_is_not_bad_input(cli, shared):
    port, capture = puzzle(shared, "shuffle")
    outcome = cli("explain", port, "--against", capture, "--json")
    assert (outcome.status, outcome.json["exact"], outcome.json["total"]) == (1, 965, 1000)
    assert "NaN" in outcome.json["residual"][0]["text"]


def test_an_estimated_root_is_suggested_and_not_repaired(shared):
    explanation = explain(*puzzle(shared, "facing"))
    assert not explanation
    assert "rsqrtss" in " ".join(explanation.notes)


def test_an_input_that_went_through_text_is_named(bench):
    capture = bench.capture(lambda x, y: f32(float(f"{x:.4g}")) * y, {"x": (1, 900), "y": (1, 9)})
    port = bench.file("from samebits import f32\ndef port(x, y):\n    return f32(x * y)")
    (trend,) = explain(f"{port}:port", capture).residual
    assert "if x is first rounded to 4 significant digits" in trend.text


@pytest.mark.parametrize(
    ("cause", "kind"),
    [
        ("sine table", "library"),
        ("loop order", "order"),
        ("polynomial", "form"),
        ("halves", "conversion"),
        ("hash", "integer"),
        ("extension", "integer"),
        ("shift", "integer"),
        ("saturation", "integer"),
        ("fixed point", "integer"),
        ("missing draw", "draw"),
        ("extra draw", "draw"),
        ("draw order", "draw"),
    ],
)
def test_a_planted_cause_is_found(program, tmp_path, cause, kind):
    program("gcc")
    explanation, fresh = attempt(make_case(CAUSES.index(cause), [cause]), tmp_path)
    assert fresh and kind in kinds(explanation), str(explanation)


@pytest.mark.parametrize(
    ("seed", "language", "words"),
    [
        (50000, "python", "sqrt is a library's"),
        (50000, "c", "sqrt is a library's"),
        (50041, "c", "6:16, 7:16, 8:16: dividing by"),
        (50068, "javascript", "takes away 0.5"),
        (50115, "rust", "`radians(degrees3)` is computed as"),
        (50145, "c", "draw"),
        (50172, "javascript", "saturat"),
        (50297, "c", "pow"),
    ],
)
def test_a_cause_that_another_imitates_is_found(program, tmp_path, seed, language, words):
    for tool in ("gcc", "clang", "node", "rustc"):
        program(tool)
    explanation, fresh = attempt(make_case(seed), tmp_path, language)
    assert fresh and any(words in each.text for each in explanation.findings), str(explanation)


@pytest.mark.parametrize(("seed", "words"), [(50242, "80 bits"), (50111, "fma(2.9")])
def test_what_no_row_tells_from_a_fusion_is_a_rival(program, tmp_path, seed, words):
    program("gcc")
    explanation, _ = attempt(make_case(seed), tmp_path)
    assert any(words in each.text for each in explanation.ambiguities), str(explanation)


def test_a_formula_that_is_numpy_s_on_only_some_rows_is_repaired(bench):
    def original(x, y):
        size = f32(max(x, f32(3.31)) * max(y, f32(3.12)))
        return f32(f32(math.sqrt(f32(f32(size * size) + 7))) * f32(x * f32(y * f32(0.7))))

    port = """
        import math
        import numpy as np
        def port(x, y):
            x, y = np.float32(x), np.float32(y)
            size = max(x, 3.31) * max(y, 3.12)
            return math.sqrt(size * size + 7) * (x * y * 0.7)
    """
    bench.repair(port, original, {"x": (1, 6), "y": (1, 6)})


@pytest.mark.parametrize(
    "original",
    [lambda a, b: a * 5 + b // 40, lambda a, b: a * 5 + (b > 90), lambda a, b: min(a * 5, 4000)],
)
def test_an_integer_term_or_branch_is_never_repaired(bench, original):
    port = bench.file("def port(a, b):\n    return a * 5")
    ranges = {"a": list(range(900)), "b": list(range(100))}
    assert not explain(f"{port}:port", bench.capture(original, ranges, result_type=np.int32))


@pytest.mark.parametrize(
    ("body", "original"),
    [
        ("int(a * 70.5)", lambda a, b: int(a * 70.5) & 0xFFFF),
        ("int(math.fmod(a, b)) + 3", lambda a, b: a % b + 3),
        ("-(-a // b) if a < 0 else a // b", lambda a, b: a // b),
        ("(a * b * 99991) / 65536", lambda a, b: (a * b * 99991 % 2**32) / 65536),
        ("((a & 0xFF) ^ 0x80) - 0x80 + b", lambda a, b: (a & 0xFF) + b),
    ],
)
def test_an_integer_fault_is_seen_through_python_s_idioms(bench, body, original):
    ranges = {"a": list(range(-900, 900)), "b": list(range(1, 100))}
    source = f"import math\ndef port(a, b):\n    return {body}"
    assert kinds(bench.repair(source, original, ranges, result_type=np.float64)) == {"integer"}


def test_a_step_of_the_game_is_no_draw(bench):
    port = bench.file("""
        def step(body):
            body[0] *= 0.5

        def port(x):
            body = [x]
            for _ in range(3):
                step(body)
            return body[0]
    """)
    assert not explain(f"{port}:port", bench.capture(lambda x: x / 16, {"x": (1, 9)}))


def test_an_x87_register_may_last_into_the_next_statement(bench):
    x87, halves = Fpu(80), [n / 2 for n in range(400)]
    explanation = bench.repair(
        "def port(a):\n    share = a / 117\n    return round(share * 39)",
        lambda a: round(x87.mul(x87.div(a, 117), 39)),
        {"a": halves},
        result_type=np.int32,
    )
    assert "80 bits" in str(explanation)


def test_an_x87_register_may_last_through_a_loop(bench):
    def original(x, y):
        for _ in range(3):
            x = Fpu(80).add(Fpu(80).mul(x, 0.7), y)
        return float(x)

    source = "def port(x, y):\n    for _ in range(3):\n        x = x * 0.7 + y\n    return x"
    explanation = bench.repair(source, original, {"x": (1, 9), "y": (1, 9)}, result_type=np.float64)
    assert "x = x87.add(x87.mul(x, 0.7), y)" in explanation.source


def test_a_fusion_through_a_temporary_is_not_taken_for_a_double(bench):
    source = "def port(x, y, z):\n    change = x * y\n    return (z - change) * x"
    explanation = bench.repair(
        source, lambda x, y, z: fma(-x, y, z, bits=32) * x, dict.fromkeys("xyz", (1, 9))
    )
    assert "fma(-x, y, z, bits=32)" in explanation.source


def test_java_s_strict_math_is_run(bench, program):
    program("java")
    strict = math_function("exp", "StrictMath")
    source = "import math\ndef port(x):\n    return math.exp(x)"
    explanation = bench.repair(source, strict, {"x": (-3, 3)}, result_type=np.float64)
    assert "StrictMath.exp" in explanation.findings[0].text


def test_a_library_that_the_user_names_is_run(bench, program):
    source = bench.file("float sinf(float x) { return x - x * x * x / 6; }", "own.c")
    library = bench.folder / "own.so"
    subprocess.run([program("gcc"), "-shared", "-fPIC", source, "-o", library], check=True)
    sinf = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float)(("sinf", ctypes.CDLL(str(library))))
    port = "import math\ndef port(x):\n    return math.sin(x)"
    assert "own.so" in bench.repair(port, sinf, {"x": (0, 1)}, libm=[library]).findings[-1].text


def test_the_platform_chooses_between_a_fusion_and_a_wide_product(bench):
    source = "from samebits import f32\ndef port(x, y, z):\n    return f32(f32(x * y) + z)"
    ranges = dict.fromkeys("xyz", (1, 9))

    def found(platform):
        return kinds(
            bench.repair(source, lambda *xyz: fma(*xyz, bits=32), ranges, platform=platform)
        )

    assert (found("powerpc"), found("x87")) == ({"fusion"}, {"precision", "arithmetic"})
    with pytest.raises(BadInput, match="no platform 'x78'"):
        found("x78")


def test_a_rival_that_shows_only_at_a_conversion_s_edge_is_listed(bench):
    port = bench.file("def port(x, y):\n    return int(x * y * 0.37)")
    ranges = {"x": (1, 9), "y": (1, 9)}
    capture = bench.capture(lambda x, y: round(f32(x * y) * 0.37), ranges, result_type=np.int32)
    explanation = explain(f"{port}:port", capture)
    x, y = (float(each) for each in explanation.ambiguities[0].inputs.values())
    assert abs(x * y * 0.37 % 1 - 0.5) < 1e-5


def test_a_rounding_that_no_row_needs_is_written_so_that_the_repair_is_proved(bench):
    text = "def port(x, y, k):\n    return {}"
    original = bench.file(
        "from samebits import f32\n"
        + text.format("f32(f32(f32(x * y) + f32(y * k)) + f32(x / 2))"),
        "original.py",
    )
    bench.repair(
        text.format("x * y + y * k + x / 2"),
        lambda x, y, k: f32(f32(f32(x * y) + y * k) + x / 2),
        {"x": (1, 9), "y": (1, 9), "k": [0.0, 1.0]},
    )
    assert prove(f"{bench.folder}/fixed.py:port", f"{original}:port").status == "proved"


def singles(function):
    return lambda *values: function(*map(np.float32, values))


@pytest.mark.parametrize(
    ("body", "original"),
    [
        (
            "return np.cross(v, n)",
            lambda x, y, z, a, b, c: (y * c - z * b, z * a - x * c, x * b - y * a),
        ),
        ("return (v - n) @ v", lambda x, y, z, a, b, c: (z - c) * z + (y - b) * y + (x - a) * x),
        (
            "return np.array([v, n]) @ n",
            lambda x, y, z, a, b, c: (x * a + y * b + z * c, a * a + b * b + c * c),
        ),
        (
            "w = v\n    v += n * 0.1\n    w[1] = max(w[1], 0)\n    return np.abs(w)[:2]",
            lambda x, y, z, a, b, c: (abs(x + a * 0.1), max(y + b * 0.1, 0)),
        ),
        (
            "out = np.zeros(2)\n    out[:] = (v[:2] * n[:2] + z) * c\n    return out",
            lambda x, y, z, a, b, c: (fma(x, a, z, bits=32) * c, fma(y, b, z, bits=32) * c),
        ),
    ],
)
@pytest.mark.parametrize("kind", ["float", "np.float32"])
def test_a_port_on_arrays_is_repaired(bench, body, original, kind):
    source = (
        "import numpy as np\ndef port(x, y, z, a, b, c):\n"
        f"    v, n = np.array([x, y, z], dtype={kind}), np.array([a, b, c])\n    {body}"
    )
    bench.repair(source, singles(original), VECTORS)
