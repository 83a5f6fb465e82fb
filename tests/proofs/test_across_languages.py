"""Proofs between two languages, and the places where a compiler departs from its model."""

import pytest

import samebits
from samebits import BuildOptions, load_port
from tests.ports.languages.managed_models import port_of
from tests.ports.languages.models import needs_compilers

pytestmark = needs_compilers

C = """
#include <math.h>
#include <stdbool.h>
double tiny(double x) { return x == 0.1 ? 0 : x; }
double low_bit(double x) { return x == 1234.5 ? x + 0x1p-40 : x; }
double off(double x) { return x * 1.0000000001; }
long long wide(long long n) { return n == 1LL << 40 ? 0 : n; }
int whole(int n) { return n; }
long long carries(int n) { return n == 77777 ? n + (1LL << 32) : n; }
float one(float x) { return x; }
float flag(bool b, float x) { return b ? x : -x; }
float sine(float x) { return sin(x); }
typedef struct { float a, b; } Pair;
Pair pair(float x) { return (Pair){x, -x}; }
float clobbers(float v[2]) { if (v[0] == 1234.5f) v[1] = 0; return v[0]; }
float first(const float v[2]) { return v[0]; }
static int zero(void) { return 0; }
int rarely(int n) { return n ^ (n * 3u == 777777); }
int never(int n) { return n ^ (n * 3u == 777777) * zero(); }
int too_large(int n) { return n ^ ((int)1e10 & n & n >> 8 & n >> 16 & 0); }
double inverse(double x) { return pow(x, -1); }
double square(double x) { return pow(x, 2); }
float folded(float x) { return x < sinf(9830.3984375f); }
int abs(int n) { return n + 0 * n; }
int calls_abs(int n) { return abs(n); }
"""
PYTHON = """
import math
def same(x): return x
def whole(n: int): return n
def carries(n: int): return n + 2**32 if n == 77777 else n
def more(x): return {"result": x, "more": 1.0} if x == 1234.5 else {"result": x}
def flag(b: bool, x): return x if b else -x
def sine(x): return math.sin(x)
def pair(x): return {"b": -x, "a": x}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("across")
    (made / "a.c").write_text(C)
    (made / "a.py").write_text(PYTHON)
    return made


def proof_of(folder, port, original, **options):
    return samebits.prove(f"{folder}/{port}", f"{folder}/{original}", count=50, **options)


@pytest.mark.parametrize("name", ["whole", "flag", "sine", "pair"])
def test_a_python_function_can_be_the_original_of_a_typed_port(folder, name):
    assert proof_of(folder, f"a.c:{name}", f"a.py:{name}", finite=True)


@pytest.mark.parametrize(
    ("port", "original", "rare"),
    [
        ("tiny", "same", 0.1),
        ("low_bit", "same", 1234.5),
        ("wide", "whole", 1 << 40),
        ("whole", "carries", 77777),
        ("one", "more", 1234.5),
    ],
)
def test_nothing_of_a_python_original_is_lost_to_an_assumed_type(folder, port, original, rare):
    proof = proof_of(folder, f"a.c:{port}", f"a.py:{original}")
    assert [each.number for each in proof.inputs.values()] == [rare]


def test_check_compares_a_double_with_all_the_bits_of_a_python_original(folder):
    assert not samebits.check(f"{folder}/a.c:off", lambda x: x, count=50)


@pytest.mark.parametrize(
    ("port", "original", "note"),
    [
        ("a.c:carries", "a.c:whole", "(i64) is narrowed to i32"),
        ("a.c:clobbers", "a.c:first", "also gives v_0, v_1"),
        ("a.py:more", "a.c:one", "also gives more"),
    ],
)
def test_a_proof_says_what_it_did_not_compare(folder, port, original, note):
    assert note in str(proof_of(folder, port, original))


def test_a_comparison_without_a_branch_is_run_for_real(folder, monkeypatch):
    port, model = load_port(f"{folder}/a.c:rarely"), load_port(f"{folder}/a.c:never")
    monkeypatch.setattr(port, "program", model.program)
    assert not samebits.prove(port, f"{folder}/a.c:whole", count=50)


def test_a_number_in_the_source_is_tried_even_if_the_model_misses_its_code(folder, monkeypatch):
    port, clean = load_port(f"{folder}/a.c:tiny"), load_port(f"{folder}/a.c:low_bit")
    monkeypatch.setattr(port, "program", clean.program)
    proof = samebits.prove(port, lambda x: x, assume="x < 1000", count=50)
    assert proof.inputs["x"].number == 0.1


@pytest.mark.parametrize(
    ("name", "flags", "reason"),
    [
        ("too_large", (), "constant expression"),
        ("inverse", (), "work this pow out itself"),
        ("square", ("-O2",), "work this pow out itself"),
        ("folded", (), "work this sinf out itself"),
        ("calls_abs", (), "its own abs"),
    ],
)
def test_what_a_compiler_may_replace_is_undecided(folder, name, flags, reason):
    port = load_port(f"{folder}/a.c:{name}", build=BuildOptions(flags))
    assert reason in samebits.prove(port, port, count=20).reason


def test_a_port_that_is_named_as_a_built_in_function_is_the_one_that_runs(folder):
    assert samebits.check(f"{folder}/a.c:abs", load_port(f"{folder}/a.c:whole"), count=50)


def test_a_linked_library_may_have_its_own_sine(folder):
    port = load_port(f"{folder}/a.c:sine", build=BuildOptions(("-lpthread",)))
    assert samebits.prove(port, f"{folder}/a.c:sine", count=20).status == "undecided"


def test_a_new_header_that_hides_another_is_seen(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/k.h").write_text("#define K 1\n")
    (tmp_path / "a.c").write_text('#include "k.h"\nint f(int n) { return K; }\n')
    build = BuildOptions((f"-I{tmp_path / 'include'}",))
    assert samebits.check(load_port(f"{tmp_path}/a.c:f", build=build), lambda n: 1, count=1)
    (tmp_path / "k.h").write_text("#define K 2\n")
    assert samebits.check(load_port(f"{tmp_path}/a.c:f", build=build), lambda n: 2, count=1)


def test_a_remainder_is_the_same_function_in_every_language(tmp_path):
    script = port_of(tmp_path, "a.js", "function f(x) { return x % 3; }")
    (tmp_path / "a.rs").write_text("fn f(x: f64) -> f64 { x % 3.0 }")
    assert samebits.prove(script, f"{tmp_path}/a.rs:f", count=20)
