"""What the managed front end does not model is named with its place, and never guessed."""

import re

import numpy as np
import pytest

from samebits.ir.interpreter import Stopped
from samebits.ir.statements import FaultKind
from samebits.symbolic.terms import Unmodelled
from tests.ports.languages.managed_models import compare, model_rows, port_of

JAVASCRIPT = {
    "let n = 0; const f = x => x + n++;": "kept between calls",
    "const t = [0, 0]; function f(x) { const old = t[0]; t[x & 1] = x; return old; }": "kept",
    "const c = {}; function f(x) { if (c.k === undefined) c.k = x; return c.k; }": "kept",
    "const w = new Int8Array(4), g = new Int32Array(w.buffer);"
    "function f(x) { const r = g[0]; w[1] = x; return r; }": "kept",
    "const g = new Int32Array(1), w = new Int8Array(g.buffer);"
    "function f(x) { const r = w[0]; w[0] = x; return r; }": "kept",
    "const o = { get k() { return 2; } }; const f = x => x * o.k;": "a getter",
    "class A { set k(v) {} } function f(x) { const a = new A(); a.k = x; return x; }": "a setter",
    "Math.fround = x => x; const f = x => Math.fround(x);": "frozen",
    "Array.prototype.map = 1; const f = x => x;": "prototype",
    "globalThis.Math = {}; const f = x => x;": "globalThis",
    "const f = x => x + Math.random();": "Math.random",
    "const f = x => x + { valueOf: () => 1 };": "in the place of a number",
    "const f = x => +x.toFixed(2);": "toFixed",
    "function f(x) { try { return x; } finally { return 1; } }": "try",
    "function f(x) { arguments[0] = 1; return x; }": "arguments",
    "function f(x) { y = x; return y; }": "the name y",
    "function f(x) { return eval('x'); }": "the name eval",
    "const o = Object.freeze({ k: 1 }); function f(x) { o.k = x; return o.k; }": "frozen",
    "function g() { return 1; } function f(x) { { function g() { return 2; } } return g(); }": (
        "hides another name"
    ),
    "const f = x => Number((BigInt(x | 0) << 60n) >> 40n);": "more than 64 bits",
    "const f = x => Array(3).map(() => x)[0] ?? 1;": "a hole",
    "class A {} class B extends A { constructor(x) { this.k = x; super(); } }"
    "const f = x => new B(x).k;": "before `super",
    "class A {} class B extends A { constructor(x) { if (x < 3) super(); } }"
    "const f = x => (new B(x), x);": "before `super",
    "class A {} class B extends A { constructor() { super(); super(); } }"
    "const f = x => (new B(), x);": "a second call",
    "function g() { return 1; } function f(x) { if (x) function g() { return 2; } return g(); }": (
        "outside a block"
    ),
    'const f = x => ({ 1e21: 4 })["1e+21"] ?? x;': "15 digits",
    "const f = x => [1, 2][x];": "outside its array",
    "function f(x) { let v = { k: 0 }, u = v;"
    "while (x-- > 0) { u = v = { k: 1 }; } u.k = 9; return v.k; }": "from one round to the next",
}
JAVA = {
    "static float last; static float f(float x) { float r = last; last = x; return r; }": "kept",
    "static float f(float x) { Float a = x, b = x; return a == b ? 1 : 0; }": "as Float",
    "static float f(float x) { return x + (float) Math.random(); }": "Math.random",
    "static float f(float x) { return new java.util.Random().nextFloat(); }": "new Random",
    "static class A { static float k = 2; } static float f(float x) { A a = null; return a.k; }": (
        "may be static"
    ),
    "static class A { static float g() { return 2; } }"
    "static float f(float x) { A a = null; return a.g(); }": "may be static",
    'static float f(float x) { System.out.printf("%d", x); return x; }': "may throw",
    "static float f(float x) { Runnable r = () -> {}; return x; }": "lambda",
    "static float f(float x) { try { return x; } finally { } }": "try",
    "static class A { float k = 1; } static class B extends A { float k = 2; }"
    "static float f(float x) { A a = new B(); return a.k; }": "hides",
    "static class A {} static class B extends A {} static int g(A a) { return 1; }"
    "static int g(B b) { return 2; } static float f(float x) { A a = new B(); return g(a); }": (
        "declared type"
    ),
    "static class A { int g(double x) { return 1; } }"
    "static class B extends A { int g(float x) { return 2; } }"
    "static float f(float x) { A a = new B(); return a.g(x); }": "several classes",
    "static float k = 1; static class A { static { k = 2; } static void g() {} }"
    "static float f(float x) { if (x > 0) A.g(); return k; }": "changes another class",
    "static float f(float x) { return (x > 0 ? 16777217 : x); }": "no float holds",
    "static float f(float x) { /* \\u002a/ x++; /* */ return x; }": "escape",
    "static float f(float x) { // one more\r x++;\n return x; }": "line break",
}
CSHARP = {
    "static float f(float x) { return checked((int)x * 2); }": "checked",
    'static float f(float x) { System.Console.Write("{1}", x); return x; }': "may throw",
    "static float f(float x) { return (float)((decimal)x * 2m); }": "decimal",
    "static unsafe float f(float x) { return *(int*)&x; }": "pointer|operator|this",
    "static float f(float x) {\n#if A\nx++;\n#endif\nreturn x; }": "#if",
    "class A { public int G() => 1; } class B : A { public new int G() => 2; }"
    "static float f(float x) { A a = new B(); return a.G(); }": "hides",
    "interface I { void Up(); } struct S : I { public int n; public void Up() { n++; } }"
    "static float f(float x) { var s = new S(); I i = s; i.Up(); return s.n; }": "conversion",
    "static float G(in float a, ref float b) { b = 1; return a; }"
    "static float f(float x) => G(x, ref x);": "changes during the call",
    "static int L([CallerLineNumber] int l = 0) => l; static float f(float x) => L();": "attribute",
    "struct U { [FieldOffset(0)] float a; } static float f(float x) => x;": "FieldOffset",
}


def refusal(port, text):
    try:
        program = port.revised({port.path: text.encode()}).program()
    except Unmodelled as error:
        return str(error)
    (row,) = model_rows(program, port.arguments({"x": np.array([3.0])}))
    assert isinstance(row, Stopped), text
    assert row.kind is FaultKind.UNTRANSLATED
    return f"{row.at}: {row.reason}"


@pytest.mark.parametrize(
    ("file", "frame", "plain", "cases"),
    [
        ("port.js", "%s", "const f = x => x;", JAVASCRIPT),
        ("Port.java", "class Port { %s }", "static float f(float x) { return x; }", JAVA),
        ("Port.cs", "class Port { %s }", "static float f(float x) => x;", CSHARP),
    ],
)
def test_an_unlisted_feature_is_named_with_its_place(tmp_path, file, frame, plain, cases):
    port = port_of(tmp_path, file, frame % plain)
    said = {text: refusal(port, frame % text) for text in cases}
    wanted = {text: rf"{file}:\d+:\d+: .*({what})" for text, what in cases.items()}
    assert {text: it for text, it in said.items() if not re.search(wanted[text], it)} == {}


def test_types_that_regroup_an_expression_are_refused(tmp_path):
    port = port_of(tmp_path, "port.ts", "const f = (x: number) => x;")
    assert "parsed wrongly" in refusal(port, "const f = (x: number) => 1 + x as number * 2;")


def test_a_shadowed_math_is_the_users_own(tmp_path):
    port = port_of(tmp_path, "port.js", "const Math = { floor: x => x }, f = x => Math.floor(x);")
    assert compare(port, {"x": np.array([1.5])}) == {"same": 1}
