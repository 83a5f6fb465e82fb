"""Calls whose meaning depends on a declared type, which the translator does not know.

A wrong choice here is the worst kind, for the function that really runs is then never seen.
"""

import numpy as np
import pytest

from samebits.ir.statements import FaultKind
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
]
JAVA_REFUSED = [
    "interface I { int g(double v); } static class B implements I {"
    "public int g(double v) { return 1; } int g(float v) { return 2; } }"
    "| I a = new B(); return a.g(k);",
    "static class A { int n = g(); int g() { return 1; } }"
    "static class B extends A { final int m = 5; int g() { return m; } } | return new B().n;",
    "static class R extends java.util.Random { R() { super(1); }"
    "protected int next(int bits) { return 5; } } | return new R().nextInt();",
]
JAVA_MODELLED = [
    "interface I { default int g() { return 1; } } interface J extends I {"
    "default int g() { return 2; } } static class B implements I, J {} | return new B().g();",
    "static int n = 1; static int g() { return 10; } static class A { private int n = 2;"
    "private int g() { return 20; } } static class B extends A { int h() { return n + g(); } }"
    "| return new B().h();",
]


@pytest.mark.parametrize(
    ("file", "refused", "modelled"),
    [("A.cs", CSHARP_REFUSED, []), ("A.java", JAVA_REFUSED, JAVA_MODELLED)],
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
