"""Each language's usual way to write something is searched without being spelled out."""

import math

import numpy as np
import pytest

from samebits import explain, f32, fma
from samebits.ports.loading import load_port
from samebits.repair.budget import Budget
from samebits.repair.languages.spelling import library_calls, short_loops
from samebits.repair.languages.subject import SourceSubject
from samebits.support.errors import BadInput
from tests.repair.languages.bench import repaired, rows, saved

XY = {"x": (-9.0, 9.0), "y": (0.5, 9.0)}
MN = {"m": (-90000, 90000), "n": (1, 900)}
C_HEAD, RUST_HEAD = "float f(float x, float y)", "pub fn f(x: f32, y: f32) -> f32"
CLASS_HEAD = "class Port { static float f(float x, float y)"


def fused_squares(x, y):
    return f32(fma(x, x, f32(y * y)))


def by_degrees(x, y):
    return f32(f32(f32(x * f32(math.pi)) / 180) * y)


def backwards(x, y):
    return f32(f32(f32(3 * f32(0.3)) + f32(y * f32(0.3))) + f32(x * f32(0.3)))


def in_pairs(x, y):
    return f32(f32(x + y) + f32(f32(x * y) + f32(x / y)))


def smoothstep(x, y):
    return f32(f32(f32(x * x) * f32(3 - f32(2 * x))) * y)


def lerp(x, y):
    return f32(x + f32(f32(0.3) * f32(y - x)))


FLOATS = {
    "powi": ("port.rs", RUST_HEAD + "{ x.powi(2) + y.powi(2) }", fused_squares),
    "a field that is assigned": (
        "port.rs",
        "struct B { v: f32 } impl B { fn step(&mut self, y: f32) {"
        "self.v = self.v * self.v + y * y; } }"
        + RUST_HEAD
        + "{ let mut b = B { v: x }; b.step(y); b.v }",
        fused_squares,
    ),
    "sum": ("port.rs", RUST_HEAD + "{ [y, x].iter().map(|v| v * v).sum() }", fused_squares),
    "an untyped list": (
        "port.rs",
        RUST_HEAD + "{ let mut s = y; for k in [0.3, 0.7] { s += k * x; } s }",
        lambda x, y: f32(fma(f32(0.7), x, f32(fma(f32(0.3), x, y)))),
    ),
    "hypot of three": (
        "port.js",
        "const f = (x, y) => Math.hypot(x, y, 3);",
        lambda x, y: f32(math.sqrt(f32(f32(f32(x * x) + f32(y * y)) + 9))),
    ),
    "an operator's parameter": (
        "port.rs",
        "struct V(f64); impl std::ops::Mul<f64> for V {"
        "type Output = V; fn mul(self, k: f64) -> V { V(self.0 * k) } }"
        + RUST_HEAD
        + "{ (V(x as f64) * 0.3 * y as f64).0 as f32 }",
        lambda x, y: f32(f32(x * f32(0.3)) * y),
    ),
    "smoothstep": (
        "port.rs",
        RUST_HEAD + "{ (3.0 * x.powi(2) - 2.0 * x.powi(3)) * y }",
        smoothstep,
    ),
    "pow of an integer": (
        "port.cpp",
        "#include <cmath>\n" + C_HEAD + "{ return std::pow(x, 2) + std::pow(y, 2); }",
        fused_squares,
    ),
    "inner_product": (
        "port.cpp",
        "#include <numeric>\n"
        + C_HEAD
        + "{ float v[] = {y, x}; return std::inner_product(v, v + 2, v, 0.0f); }",
        fused_squares,
    ),
    "a template's 1": (
        "port.cpp",
        "template <class T> T mix(T a, T b, T t) { return a * (T(1) - t) + b * t; }"
        + C_HEAD
        + "{ return mix(x, y, 0.3f); }",
        lerp,
    ),
    "a range of C++": (
        "port.cpp",
        C_HEAD + "{ float v[] = {x, y, 3}, s = 0; for (float e : v) s += e * 0.3f; return s; }",
        backwards,
    ),
    "a loop in pairs": (
        "port.c",
        C_HEAD + "{ float v[] = {x, y, x * y, x / y}, s = 0;"
        "for (int i = 0; i < 4; i++) s += v[i]; return s; }",
        in_pairs,
    ),
    "degrees in C": (
        "port.c",
        "#define D 0.0174533\n" + C_HEAD + "{ return x * D * y; }",
        by_degrees,
    ),
    "degrees in JavaScript": (
        "port.js",
        "const D = Math.PI / 180;\nconst f = (x, y) => x * D * y;",
        by_degrees,
    ),
    "reduce": (
        "port.js",
        "const f = (x, y) => [x, y, 3].reduce((s, v) => s + v * 0.3, 0);",
        backwards,
    ),
    "foreach": (
        "Port.cs",
        CLASS_HEAD + "{ float[] v = {x, y, 3}; float s = 0;"
        "foreach (var e in v) { s += e * 0.3f; } return s; } }",
        backwards,
    ),
}
INTEGERS = {
    "a factor that is passed": (
        "port.c",
        "static int mul(int a, int b) { return (long long)a * b >> 12; }"
        "int f(int m, int n) { return mul(m, 409) + n; }",
        lambda m, n: (m * 410 >> 12) + n,
    ),
    "a factor in a struct": (
        "port.cpp",
        "struct Q { int raw; Q operator*(Q o) { return {int((long long)raw * o.raw >> 12)}; } };"
        "int f(int m, int n) { return (Q{m} * Q{409}).raw + n; }",
        lambda m, n: (m * 410 >> 12) + n,
    ),
    "a generator of C++": (
        "port.cpp",
        "#include <random>\nint f(int m, int n) { std::minstd_rand g(n); return g() % 99 + m; }",
        lambda m, n: n * 48271**2 % (2**31 - 1) % 99 + m,
    ),
    "a division of integers": (
        "port.js",
        "const GAIN = { 0: 1.5, 1: 2.25 }; const f = (m, n) => Math.floor(m / 7 * GAIN[n & 1]);",
        lambda m, n: math.floor(int(m / 7) * (1.5, 2.25)[n & 1]),
    ),
    "a clamp that is a whole formula": (
        "port.js",
        "function f(m, n) { const s = Math.max(0, Math.min(m % 99 + n, 255)); return s * 3; }",
        lambda m, n: (int(math.fmod(m, 99)) + n) % 256 * 3,
    ),
    "three draws in reverse": (
        "port.c",
        "static unsigned next(unsigned *s) { *s = *s * 69069 + 1; return *s >> 24; }"
        "int f(int m, int n) { unsigned s = m; int x = next(&s), y = next(&s), z = next(&s);"
        "return x << 16 | y << 8 | z; }",
        lambda m, n: sum(
            (m * 69069**k + (69069**k - 1) // 69068) % 2**32 >> 24 << 8 * k - 8 for k in (1, 2, 3)
        ),
    ),
    "Convert": (
        "Port.cs",
        "class Port { static int f(int m, int n) => System.Convert.ToInt32(m * 0.25 + n); }",
        lambda m, n: int(m * 0.25 + n),
    ),
}


@pytest.mark.parametrize("idiom", FLOATS)
def test_an_idiom_of_floats_is_repaired(tmp_path, idiom):
    name, text, original = FLOATS[idiom]
    explanation = repaired(saved(tmp_path, name, text), original, XY)
    assert {each.line for each in explanation.findings} <= {None, 1, text.count("\n") + 1}


@pytest.mark.parametrize("idiom", INTEGERS)
def test_an_idiom_of_integers_is_repaired(tmp_path, idiom):
    name, text, original = INTEGERS[idiom]
    repaired(saved(tmp_path, name, text), original, MN, np.int32)


C_SUM = C_HEAD + "{ float v[] = {x, y, x, y}, s = 0; %s return s; }"


def subject_of(tmp_path, name, text):
    inputs = {"x": np.ones(1, np.float32), "y": np.ones(1, np.float32)}
    return SourceSubject(load_port(f"{saved(tmp_path, name, text)}:f"), (), inputs, Budget(None))


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("a.c", C_SUM % "for (int i = 0; i < 4; i++) s += v[i];", 1),
        ("a.c", C_SUM % "int i; for (i = 0; i < 4; i++) s += v[i];", 0),
        ("a.c", C_SUM % "for (int i = 0; i < 4; i++) /* each wheel */ s += v[i];", 0),
        ("a.c", C_SUM % "int n = 4; n -= x > 5; for (int i = 0; i < n; i++) s += v[i];", 0),
        ("a.rs", RUST_HEAD + "{ [x, y].iter().sum::<f32>() + 1.0 }", 1),
        ("a.rs", RUST_HEAD + "{ (x > 0.0 && [x, y].iter().sum::<f32>() > 1.0) as i32 as f32 }", 0),
    ],
)
def test_a_sum_is_written_out_only_where_that_means_the_same(tmp_path, name, text, count):
    inventory = subject_of(tmp_path, name, text).inventory
    assert len([*library_calls(inventory), *short_loops(inventory)]) == count


@pytest.mark.parametrize(("keyword", "values"), [("const", {0.0174533}), ("let", set())])
def test_a_variable_is_not_taken_for_a_constant(tmp_path, keyword, values):
    text = f"{keyword} turn = 0.0174533; const f = (x, y) => x * turn * y;"
    leaves = subject_of(tmp_path, "a.js", text).sites.leaves
    assert {each.known_value for each in leaves} - {None} == values


def test_an_argument_that_is_added_is_not_one_off(tmp_path):
    text = "static int g(int a, int b) { return (a * 3 >> 1) + b; }"
    port = saved(tmp_path, "a.c", text + "int f(int m, int n) { return g(m, 1000) + n; }")
    assert not explain(f"{port}:f", rows(lambda m, n: (m * 3 >> 1) + 1001 + n, MN, 0, np.int32))


def test_a_sum_that_the_repair_does_not_need_stays(tmp_path):
    own = "let k: f32 = [0.5, 0.5 * (y / y)].iter().sum();"
    text = RUST_HEAD + f"{{ {own} let s: f32 = [y, x].iter().map(|v| v * v).sum(); s * k }}"
    assert own in repaired(saved(tmp_path, "a.rs", text), fused_squares, XY).source


def test_a_product_wraps_though_the_float_result_hides_most_of_that(tmp_path):
    def original(m, n):
        return f32(((m * 4099 + n) * 0x27D4EB2D + 2**31) % 2**32 - 2**31)

    text = "function f(m, n) { let h = m * 4099 + n; h *= 0x27d4eb2d; return Math.fround(h | 0); }"
    repaired(saved(tmp_path, "a.js", text), original, MN)


def test_a_sine_table_in_csharp_has_the_usual_entry_for_pi(tmp_path):
    def original(x, y):
        return f32(f32(math.sin((int(f32(x * f32(64 / math.tau))) & 63) * math.pi * 2 / 64)) * y)

    text = CLASS_HEAD + "{ return (float)System.Math.Sin(x) * y; } }"
    repaired(saved(tmp_path, "Port.cs", text), original, XY)


def test_rust_that_panics_on_overflow_is_made_to_wrap(tmp_path):
    def original(m, n):
        return ((m * 374761393 + n) * 33 % 2**32 >> 8) - n

    text = (
        "pub fn f(m: i32, n: i32) -> i32 { let mut h = 374761393 * m + n; h *= 33; (h >> 8) - n }"
    )
    explanation = repaired(saved(tmp_path, "a.rs", text), original, MN, np.int32)
    assert "as written it panics" in str(explanation)
    assert "h = h.wrapping_mul(33)" in explanation.source.replace(
        "i32::wrapping_mul(h, ", "h.wrapping_mul("
    )


def test_another_panic_is_reported_as_it_is(tmp_path):
    port = saved(tmp_path, "a.rs", "pub fn f(m: i32, n: i32) -> i32 { [1, 2][n as usize] + m }")
    with pytest.raises(BadInput, match="index out of bounds"):
        explain(f"{port}:f", rows(lambda m, n: m, MN, 0, np.int32))
