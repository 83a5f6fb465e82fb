"""What C and C++ leave to the compiler is no ground for a proof, unless clang makes the build."""

import pytest

import samebits
from samebits import load_port
from samebits.symbolic.terms import Unmodelled
from tests.ports.languages.models import needs_compilers

pytestmark = needs_compilers

C = """#include <math.h>
typedef struct { int x, y; } Pair;
typedef struct { int seed, gain; } State;
static int next(int *s) { return ++*s; }
static int less(int a, int b) { return a - b; }
static Pair drawn(int *s) { return (Pair){next(s), 0}; }
static int first(Pair a, Pair b) { return a.x; }
static int global;
static int bump(void) { return ++global; }
#define LESS(a, b) ((a) - (b))
#define SET(v, a, b) ((v)[0] = (a), (v)[1] = (b))
"""
OPEN_IN_C = {
    "return less(next(&n), next(&n));": "comes first",
    "return n + next(&n);": "comes first",
    "n += next(&n); return n;": "comes first",
    "int a[2] = {0}, at = 0; a[at] = next(&at); return a[0];": "comes first",
    "return LESS(next(&n), next(&n));": "comes first",
    "return first(drawn(&n), drawn(&n));": "comes first",
    "return less(next(&n) ? n * 0 : less(1, 2), next(&n));": "comes first",
    "return less(n++, n);": "comes first",
    "global = n; return less(bump(), global);": "comes first",
    "return signbit(n * 1.0f);": "signbit",
    "struct { unsigned a : 3; } s = {n}; return s.a++ - 3 < 0;": "bit field",
    "return 1 / (0.0f - n) < 0;": "0 - x",
    "return 1 / (-fabs(n * 0.5) + 0) < 0;": "0 - x",
}
SETTLED_IN_C = [
    "int tmp = next(&n); return less(tmp, next(&n));",
    "int m = n; return less(next(&n), next(&m));",
    "State s = {n, 2}; return s.gain * next(&s.seed);",
    "int v[2]; SET(v, next(&n), next(&n)); return v[0];",
    "return next(&n) && next(&n) ? next(&n) : n;",
    "n = next(&n); return n;",
    "struct { unsigned a : 3; } s = {n}; return s.a - 3 < 0;",
    "float x = n; return 1 / (0.0f - x) < 0;",
    "int a[2] = {1, 2}, *p = a; *p++ = n++; return *p;",
    "return !!signbit(n * 1.0f) + (signbit(n * 1.0) ? 2 : 3);",
]
CPP = """struct V { int x, y; V(int x, int y) : x(x), y(y) {} V(const V &o) : x(o.x) { y = o.y; }
    V &operator+=(const V &o) { x += o.x; y += o.y; return *this; } ~V() {} };
static V operator+(const V &a, const V &b) { V sum = a; sum += b; return sum; }
static int dot(const V &a, const V &b) { return a.x * b.x + a.y * b.y; }
struct Dice { int seed; V roll() { return V(++seed, 0); } };
struct Counted { int n = 0; Counted() {} Counted(const Counted &o) : n(o.n + 1) {} };
struct Swapped { int a = 1, b = 2; Swapped() {} Swapped(const Swapped &o) : a(o.b), b(o.a) {} };
struct Noisy { int *count; ~Noisy() { ++*count; } };
template <class T> T made(int n) { if (n) { T a; return a; } T b; return b; }
static Noisy noisy(int *n) { if (*n) { Noisy a{n}; return a; } Noisy b{n}; return b; }
"""
OPEN_IN_CPP = {
    "Dice d{n}; return dot(d.roll(), d.roll());": "comes first",
    "return made<Counted>(n).n;": "how often Counted runs",
    "return made<Swapped>(n).a;": "how often Swapped runs",
    "noisy(&n); return n;": "how often ~Noisy runs",
}
SETTLED_IN_CPP = ["V a(n, 1), b(2, n); a += b; return dot(a + b, a) + dot(b + a, V(1, 2));"]


@pytest.fixture
def load(tmp_path, monkeypatch, program):
    monkeypatch.setenv("CC", program("gcc"))
    monkeypatch.setenv("CXX", program("g++"))

    def load(body, suffix):
        path = tmp_path / f"a.{suffix}"
        path.write_text(f"{C if suffix == 'c' else CPP}\nint f(int n) {{ {body} }}\n")
        return load_port(f"{path}:f")

    return load


@pytest.mark.parametrize("body", OPEN_IN_C | OPEN_IN_CPP)
def test_an_open_choice_is_refused_with_its_place(load, body):
    port = load(body, "c" if body in OPEN_IN_C else "cpp")
    with pytest.raises(Unmodelled, match=rf"a\.c(pp)?:\d+.*{(OPEN_IN_C | OPEN_IN_CPP)[body]}"):
        port.program_to_prove()


@pytest.mark.parametrize("body", SETTLED_IN_C + SETTLED_IN_CPP)
def test_code_that_leaves_nothing_open_keeps_its_model(load, body):
    port = load(body, "c" if body in SETTLED_IN_C else "cpp")
    assert port.program_to_prove() is port.program()


def test_the_proof_waits_for_clang(load, monkeypatch, program):
    body, options = "return less(next(&n), next(&n));", {"assume": "0 < n < 9", "count": 5}
    assert "comes first" in samebits.prove(*[load(body, "c")] * 2, **options).reason
    monkeypatch.setenv("CC", program("clang"))
    assert samebits.prove(load(body, "c"), lambda n: -1, **options)
