"""What a repair does to the user's text."""

import codecs
import math

import numpy as np
import pytest

from samebits import check, explain, f32, fit, fma
from samebits.ports.loading import load_port
from samebits.repair.budget import Budget
from samebits.repair.languages.subject import SourceSubject
from samebits.support.errors import BadInput
from tests.repair.languages.bench import repaired, rows, saved

XY = {"x": (-9.0, 9.0), "y": (0.5, 9.0)}


def wide_product(x, y):
    product = x * y
    return f32(f32(product * product) + f32(product - 3))


def test_a_variable_that_the_original_keeps_wide_is_declared_so(tmp_path):
    port = saved(
        tmp_path,
        "port.c",
        """
        float f(float x, float y) {
            const float three = 3, product = x * y, unused = 0;
            float square = product * product;
            float rest = product - three;
            return square + rest;
        }
        """,
    )
    repaired(port, wide_product, XY)
    assert "const float three = 3; const double product = (double)x * y; const float unused" in (
        port.read_text()
    )


def test_rust_follows_a_widened_value_through_a_helper_and_a_branch(tmp_path):
    port = saved(
        tmp_path,
        "port.rs",
        """
        fn scaled(value: f32, by: f32) -> f32 { value * by }
        pub fn f(x: f32, y: f32) -> f32 {
            let gain = 0.3;
            let a = scaled(x, y) + gain;
            let b = if a < 1.0 { a } else { a / y };
            b * b
        }
        """,
    )

    def original(x, y):
        a = x * y + 0.3
        return (a if a < 1 else a / y) ** 2

    repaired(port, original, XY)
    assert "-> f64" in port.read_text()


def test_doubles_that_are_all_rounded_become_floats(tmp_path):
    port = saved(
        tmp_path,
        "Port.java",
        """
        public class Port {
            private static final double DRAG = 0.91;
            public static float f(float x, float y) {
                double slowed = x * DRAG;
                double moved = slowed + y * 0.3;
                return (float) Math.max(moved, slowed);
            }
        }
        """,
    )

    def original(x, y):
        slowed = f32(x * f32(0.91))
        return max(f32(slowed + f32(y * f32(0.3))), slowed)

    repaired(port, original, XY)
    for line in ("float DRAG = 0.91f;", "float slowed = x * DRAG;", "moved = slowed + y * 0.3f;"):
        assert line in port.read_text()


@pytest.mark.parametrize(
    ("name", "text", "was", "now"),
    [
        (
            "port.c",
            "float f(float x, float y) { /* é */ return x * 0.1  /* π */\r\n  + y; }\r\n",
            "0.1",
            "0.1f",
        ),
        (
            "port.rs",
            "pub fn f(x: f32, y: f32) -> f32 { /* é */ (x as f64 * 0.1) as f32 // π\r\n  + y }\r\n",
            "(x as f64 * 0.1) as f32",
            "x * 0.1",
        ),
        (
            "port.js",
            "const f = (x, y) => /* é */ Math.fround(Math.fround(x * 0.1) // π\r\n  + y);\r\n",
            "0.1",
            "Math.fround(0.1)",
        ),
    ],
)
def test_marks_line_endings_and_comments_stay(tmp_path, name, text, was, now):
    port = saved(tmp_path, name, codecs.BOM_UTF8 + text.encode())
    repaired(port, lambda x, y: f32(x * f32(0.1)) + y, XY)
    assert port.read_bytes() == codecs.BOM_UTF8 + text.replace(was, now).encode()


def test_a_macro_is_repaired_where_it_is_defined(tmp_path):
    port = saved(
        tmp_path,
        "port.c",
        """
        typedef double vec_t;
        #define MA(v, s, b, o) ((o)[0] = (v)[0] + (b)[0] * (s), \\
                                (o)[1] = (v)[1] + (b)[1] * (s))
        double f(float x, float y) {
            vec_t start[2] = {x, y}, step[2] = {y, x}, end[2];
            MA(start, 0.37, step, end);
            return end[0] / end[1];
        }
        """,
    )
    explanation = repaired(port, lambda x, y: fma(y, 0.37, x) / fma(x, 0.37, y), XY, np.float64)
    assert "(o)[1] = fma((b)[1], (s), (v)[1]))" in port.read_text()
    assert explanation.findings[0].positions == (("port.c", 2, 34), ("port.c", 3, 34))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "port.cpp",
            """
            template <typename T> T mix(T a, T b, T t) { return a + t * b; }
            float f(float x, float y) { return mix(x, y, 0.3f) / mix(y, x, 0.7f); }
            """,
        ),
        (
            "Port.java",
            """
            public class Port {
                static float mix(float a, float b, float t) { return a + t * b; }
                static float f(float x, float y) { return mix(x, y, 0.3f) / mix(y, x, 0.7f); }
            }
            """,
        ),
    ],
)
def test_a_helper_that_two_callers_need_differently_is_copied(tmp_path, name, text):
    def original(x, y):
        return fma(f32(0.3), y, x, bits=32) / f32(y + f32(f32(0.7) * x))

    port = saved(tmp_path, name, text)
    repaired(port, original, XY)
    assert "mix_2(x, y, 0.3f) / mix(y, x, 0.7f)" in port.read_text()


@pytest.mark.parametrize(
    ("name", "text", "now"),
    [
        (
            "port.c",
            """
            static const float W[] = {0.3f, -1.7f, 2.9f, 0.11f, 5.3f};
            float f(float x, float y) {
                float sum = 0;
                for (unsigned i = 0; i < 5; i++) sum += W[i] * x * y;
                return sum;
            }
            """,
            "for (unsigned i = 5; i-- > 0;)",
        ),
        (
            "port.rs",
            """
            const W: [f32; 5] = [0.3, -1.7, 2.9, 0.11, 5.3];
            pub fn f(x: f32, y: f32) -> f32 { W.iter().map(|w| w * x * y).sum() }
            """,
            ".rev().sum()",
        ),
    ],
)
def test_a_sum_may_run_backwards(tmp_path, name, text, now):
    def original(x, y):
        total = 0
        for weight in (5.3, 0.11, 2.9, -1.7, 0.3):
            total = f32(total + f32(f32(f32(weight) * x) * y))
        return total

    port = saved(tmp_path, name, text)
    repaired(port, original, XY)
    assert now in port.read_text()


def test_a_product_is_fused_across_its_variable(tmp_path):
    port = saved(
        tmp_path,
        "Port.cs",
        """
        public static class Port {
            public static double f(float x, float y) {
                double push = x / 7.0 * y;
                return push + 0.3;
            }
        }
        """,
    )
    repaired(port, lambda x, y: fma(x / 7, y, 0.3), XY, np.float64)
    assert "push" not in port.read_text()


class TestSeveralFiles:
    @pytest.fixture
    def port(self, tmp_path):
        saved(tmp_path, "drag.h", "static float drag(float x) { return x * 0.1; }\n")
        text = '#include "drag.h"\nfloat f(float x, float y) { return drag(x) + y; }\n'
        return saved(tmp_path, "port.c", text)

    @staticmethod
    def original(x, y):
        return f32(x * f32(0.1)) + y

    def test_a_header_is_copied_unless_it_is_named(self, port):
        explanation = explain(f"{port}:f", rows(self.original, XY))
        header, fixed = port.with_name("drag.h"), port.with_name("fixed.c")
        assert explanation.write(fixed) == [str(fixed), str(port.with_name("fixed_drag.h"))]
        assert check(f"{fixed}:f", rows(self.original, XY, 1)).same
        assert "0.1;" in header.read_text()
        explanation.write(header)
        assert "0.1f;" in header.read_text()

    def test_a_file_that_was_edited_meanwhile_is_left(self, port):
        explanation = explain(f"{port}:f", rows(self.original, XY))
        port.with_name("drag.h").write_text("// Mine.\n")
        with pytest.raises(BadInput, match="has changed"):
            explanation.write(port.with_name("drag.h"))

    def test_an_excluded_function_is_left_alone(self, port):
        inputs = rows(self.original, XY).inputs
        subject = SourceSubject(load_port(f"{port}:f"), ["drag"], inputs, Budget(None))
        assert [each.position.file for each in subject.sites.formulas] == ["port.c"]


def test_what_is_not_modelled_is_named_with_its_place(tmp_path):
    port = saved(tmp_path, "port.js", "function f(x, y) {\n  return Number(`${x * 0.1}`) + y;\n}\n")
    explanation = explain(f"{port}:f", rows(TestSeveralFiles.original, XY))
    assert not explanation
    assert "port.js:2:" in explanation.notes[0]


def test_arithmetic_that_is_not_searched_is_named(tmp_path):
    text = "float f(float x, float y) {\n    return (long double)x * y * y;\n}\n"
    port = saved(tmp_path, "port.c", text)
    explanation = explain(f"{port}:f", rows(lambda x, y: f32(x * y) * y, XY))
    assert not explanation
    assert any("port.c:2:27, port.c:2:31" in each for each in explanation.notes)


def test_a_missing_term_is_not_repaired(tmp_path):
    port = saved(tmp_path, "port.ts", "export const f = (x: number, y: number) => x * 0.98 + y;\n")
    explanation = explain(f"{port}:f", rows(lambda x, y: x * 0.98 + y - 1e-4 * x * y, XY))
    assert explanation.status == "unexplained"
    assert "x * y" in explanation.residual[0].text


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        (
            "port.c",
            "#include <math.h>\n#define SHIFT 0.0\n"
            "double f(float x, float y) { return y * sin(x * 0.5 + SHIFT); }\n",
            ["SHIFT=-3..3", "0.5=0.4"],
        ),
        (
            "port.js",
            "const SHIFT = 1.2;\nconst f = (x, y) => y * Math.sin(x * 0.4 + SHIFT);\n",
            None,
        ),
    ],
)
def test_fit_finds_a_named_constant_and_a_literal(tmp_path, name, text, named):
    samples = rows(lambda x, y: y * math.sin(x * 0.41 + 1.25), XY, result=np.float32)
    result = fit(f"{saved(tmp_path, name, text)}:f", samples, named)
    assert result.status == "exact"
    assert list(result.values.values()) == [1.25, 0.41]


def test_a_needless_double_copy_becomes_a_float(tmp_path):
    text = "float f(float x, float y) { double t = x; return t * t * y + t; }\n"
    port = saved(tmp_path, "port.c", text)
    repaired(port, lambda x, y: f32(f32(x * x) * y) + x, XY)
    assert port.read_text() == text.replace("double", "float")


def scaled_sum(x, y):
    return f32(f32(x * f32(0.1)) + y)


def test_java_that_is_written_under_another_name_builds(tmp_path):
    text = """public final class Port {
        static float f(float x, float y) { return (float) (x * 0.1 + y); } }"""
    port = saved(tmp_path, "Port.java", text)
    explain(f"{port}:f", rows(scaled_sum, XY)).write(tmp_path / "Fixed.java")
    assert check(f"{tmp_path / 'Fixed.java'}:f", rows(scaled_sum, XY, 1)).same


def test_a_function_that_shares_what_is_repaired_is_named(tmp_path):
    port = saved(
        tmp_path,
        "port.c",
        """
        static float tenth(float x) { return x * 0.1; }
        float other(float x) { return tenth(x) * 2; }
        float apart(float x) { return x * 2; }
        float f(float x, float y) { return tenth(x) + y; }
        """,
    )
    assert "also used by other. No row" in repaired(port, scaled_sum, XY).notes[-1]
