"""Calls whose meaning depends on a declared type, which the translator does not know.

A wrong choice here is the worst kind, for the function that really runs is then never seen.
"""

import numpy as np
import pytest

from samebits.ir.statements import FaultKind
from samebits.symbolic.terms import Unmodelled
from tests.ports.languages.managed_models import compare, port_of

CSHARP_REFUSED = [
    "class A { public virtual int g(int v = 1) => v; }"
    "class B : A { public override int g(int v = 2) => v; } | A a = new B(); return a.g();",
    "interface I { int g(long v); } class B : I { public int g(long v) => 1;"
    "public int g(int v) => 2; } | I a = new B(); return a.g(k);",
    "class A { public virtual int g() => 1; } class B : A { public new virtual int g() => 2; }"
    "class D : B { public override int g() => 3; } | A a = new D(); return a.g();",
    "class A { public static implicit operator int(A a) => 1; }"
    "class B : A { public static implicit operator int(B a) => 2; } | A a = new B(); return a;",
    "static int o(int v) => 1; static int o(object v) => 2; static int g<T>(T v) => o(v);"
    "| return g(k);",
    "enum Z { A } static int z(Z e) => 1; static int z(object o) => 2; | return z(0);",
    "const uint TOP = 0x80000000; | return (int)((-TOP * k) >> 30);",
    "struct M { public int v; public void Up() { v++; } }"
    "| foreach (var m in new M[1]) { m.Up(); k = m.v; } return k;",
    "struct W { public int a, b; public W(ref W o) { a = o.b; b = o.a; } }"
    "| W w = new W(); w.a = 1; w = new W(ref w); return w.b;",
    "| return (int)System.Math.Round(-0.5 - 2);",
    "| return (int)System.MathF.Round(0.49999997f + k * 0);",
    "| return (int)System.Math.Round(0.49999999999999994, System.MidpointRounding.ToEven);",
]
CSHARP_MODELLED = [
    "| return System.Convert.ToInt32(k * 0 - 2.5) + 9 * System.Convert.ToInt32(k * 0 + 3.5f);",
    "const int scale = 2; static int g(int s = scale) => s; | int scale = 5; return g() * scale;",
    "enum E : byte { A = 200, B = 100, Mid = (A + B) / 2 } | return (int)E.Mid;",
    "| return (-2147483648 + k * 0) * 2 + (int)(-9223372036854775808 >> 62);",
    "class H { public const int V = 1; } class B { class H { public const int V = 2; } }"
    "class D : B { public static int g() => H.V; } | return D.g();",
]
JAVA_REFUSED = [
    "interface I { int g(double v); } static class B implements I {"
    "public int g(double v) { return 1; } int g(float v) { return 2; } }"
    "| I a = new B(); return a.g(k);",
    "static class A { int n = g(); int g() { return 1; } }"
    "static class B extends A { final int m = 5; int g() { return this.m; } } | return new B().n;",
    "static class O { private int v = 1; class In extends O { int g() { return v; } }"
    "int go() { v = 2; return new In().g(); } } | return new O().go();",
    "static int x = 1; | int x = (x = 5) + 1; return x;",
    "static class R extends java.util.Random { R() { super(1); }"
    "protected int next(int bits) { return 5; } } | return new R().nextInt();",
]
JAVA_MODELLED = [
    "interface I { default int g() { return 1; } } interface J extends I {"
    "default int g() { return 2; } } static class B implements I, J {} | return new B().g();",
    "static int n = 1; static int g() { return 10; } static class A { private int n = 2;"
    "private int g() { return 20; } } static class B extends A { int h() { return n + g(); } }"
    "| return new B().h();",
    "static class A { int n = g(); int g() { return 1; } }"
    "static class B extends A { final int m = 5; int g() { return m; } } | return new B().n;",
    "static int w(char c) { return 1; } static int w(int c) { return 2; } static class A {"
    "final int K = 65; int g(int k) { final var c = 65; char d = 'a';"
    "return w(k > 0 ? d : K) + 3 * w(k > 0 ? d : c); } } | return new A().g(k);",
    "static class H { static final int V = 1; } static class B { private static class H {"
    "static final int V = 2; } } static class D extends B { static int g() { return H.V; } }"
    "| return D.g();",
]


@pytest.mark.parametrize(
    ("file", "refused", "modelled"),
    [("A.cs", CSHARP_REFUSED, CSHARP_MODELLED), ("A.java", JAVA_REFUSED, JAVA_MODELLED)],
    ids=["C#", "Java"],
)
def test_each_call_is_refused_or_is_the_real_one(tmp_path, file, refused, modelled):
    cases = [each.split("|") for each in (*refused, *modelled)]
    classes = [
        f"class Case{at} {{ {members} public static int run(int k) {{ {body} }} }}"
        for at, (members, body) in enumerate(cases)
    ]
    calls = " ".join(f"if (k == {at}) return Case{at}.run(k);" for at in range(len(cases)))
    entry = f"class A {{ static int f(int k) {{ {calls} return 0; }} }}"
    port = port_of(tmp_path, file, "\n".join([*classes, entry]))
    endings = compare(port, {"k": np.arange(len(cases) + 1, dtype=np.int32)})
    assert endings == {FaultKind.UNTRANSLATED: len(refused), "same": len(modelled) + 1}


def test_a_constant_zero_is_added_as_the_compiler_adds_it(tmp_path):
    port = port_of(tmp_path, "A.cs", "class A { static float f(float x) => 0f + x + 0; }")
    assert compare(port, {"x": np.array([-0.0, 0.0, 1.5], np.float32)}) == {"same": 3}


def test_an_import_of_one_member_hides_an_import_of_all(tmp_path):
    text = """package game; import static java.lang.Math.*; import static game.Own.PI;
        class Own { static final float PI = 3; }
        class A { static double f(int k) { return PI; } }"""
    assert compare(port_of(tmp_path, "A.java", text), {"k": np.zeros(1, np.int32)}) == {"same": 1}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("namespace Game { using Lib; %s }", "inside one of several namespaces"),
        ("namespace Game { class K { public const int V = 3; } %s }", "both an alias and a class"),
    ],
)
def test_a_name_that_a_using_may_change_is_refused(tmp_path, text, said):
    others = (
        "class C { public const int V = 1; } namespace Lib { class C { public const int V = 2; } }"
    )
    entry = "class A { static int f(int k) => C.V + K.V; }"
    port = port_of(tmp_path, "A.cs", f"using K = Lib.C; {others} {text % entry}")
    with pytest.raises(Unmodelled, match=said):
        port.program()
