"""Ports in C, C++ and Rust: their columns, their real builds, and their models against those."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from samebits import check, load_port
from samebits.bits import to_word
from samebits.captures.probe import random_inputs
from samebits.cli.main import run
from samebits.compare.samples import samples_for
from samebits.ir.expressions import Operation, walk
from samebits.ir.operators import Operator
from samebits.ir.statements import FaultKind, inputs
from samebits.ports.languages.options import BuildOptions
from samebits.ports.port import PortFailure
from samebits.support.errors import BadInput
from samebits.symbolic.terms import Unmodelled
from tests import resources
from tests.ports.languages.models import assert_model_agrees, needs_compilers, run_model
from tests.ports.languages.random_programs import compare

pytestmark = needs_compilers
FOLDER = Path(__file__).with_name("compiled")
V = "v_0 v_1 v_2"
TRAJECTORY = "tr_time tr_base_0 tr_base_1 tr_base_2 tr_kind"
BODY = "self_position_x self_position_y self_asleep"
RUST_BODY = (
    "self_flag self_position_x self_position_y self_position_z self_age self_gains_0 self_gains_1"
)
COLUMNS = {
    "c:scale": (f"{V} s out_0 out_1 out_2", "out_0 out_1 out_2"),
    "c:evaluate": (f"{TRAJECTORY} now at_0 at_1 at_2", "at_0 at_1 at_2"),
    "c:length": (V, "result"),
    "c:cross": ("a_x a_y a_z b_x b_y b_z", "result_x result_y result_z"),
    "c:swap": ("c_r c_g c_b really", "result_r result_g result_b"),
    "c:changed_copy": (TRAJECTORY, "result"),
    "c:pun": ("x", "result"),
    "c:control": ("n x mode", "result"),
    "c:library": ("x y", "result"),
    "c:mix": ("a b", "result"),
    "c:heap": ("x", "result"),
    "cpp:mix<Vec<float>>": ("a_x a_y b_x b_y t", "result_x result_y"),
    "cpp:math::ease(const Gain &, double, int)": ("gain_by t n", "result"),
    "cpp:round": ("x step", "result"),
    "cpp:Body.sign": ("x", "result"),
    "cpp:Body::push": (f"{BODY} by_x by_y dt", BODY),
    "cpp:height": (BODY, "result"),
    "cpp:several": (f"{V} total", "result_0 result_1 result_2 total"),
    "cpp:objects": ("n x", "result_first result_second"),
    "rs:Body::step": (f"{RUST_BODY} push_x push_y push_z dt", f"result {RUST_BODY}"),
    "rs:lerp::<f32>": ("a b t", "result"),
    "rs:V::mul": ("self_x self_y self_z s", "result_x result_y result_z"),
    "rs:iterators[a=3]": (
        "a_0 a_1 a_2 b_0 b_1 b_2 n",
        "result_0 result_1_0 result_1_1 result_1_2 result_2",
    ),
    "rs:library": ("x y n seed", "result_0 result_1 result_2 result_3"),
}


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


def result_of(port, **arguments):
    columns = {name: np.array([value]) for name, value in arguments.items()}
    return port.run(columns, {"result": "f32"})["result"][0]


@pytest.mark.parametrize("name", COLUMNS)
def test_the_source_gives_the_columns_and_the_model_gives_the_real_bits(name):
    port = load_port(f"{FOLDER / 'features'}.{name}")
    names = tuple(" ".join(field.name for field in each) for each in (port.inputs, port.outputs))
    assert names == COLUMNS[name]
    assert_model_agrees(port, random_inputs(port.inputs, 25))


def test_every_puzzle_is_run_and_modelled():
    folder = resources.shared() / "puzzles"
    puzzles = map(json.loads, (folder / "index.jsonl").read_text().splitlines())
    compiled = [each for each in puzzles if each["port"].endswith((".c", ".cpp", ".rs"))]
    assert len(compiled) >= 15
    for puzzle in compiled:
        port = load_port(f"{folder / puzzle['name'] / puzzle['port']}:f")
        samples = samples_for(port, folder / puzzle["name"] / "capture.csv.gz")
        assert check(port, samples).status == "different"
        assert_model_agrees(port, {name: values[:10] for name, values in samples.inputs.items()})


FAULTS_IN_C = """\
int sum(int n) { return n + 2147483600; }
int shift(int n) { return 1 >> n; }
int quotient(int n) { return 7 / (n - 100); }
int cast(int n) { return (short)(n * 400.0f); }
int element(int n) { int a[4] = {1, 2, 3, 4}; return a[n / 25]; }
int unset(int n) { int a; if (n < 50) a = 1; return a; }
int unset_element(int n) { int a[2]; a[0] = 1; return a[n / 100]; }
int no_return(int n) { if (n < 50) return 1; }
int *at(int n) { int *p = &n; return p; } int dangling(int n) { return n < 50 ? 0 : *at(n); }
int freed(int n) { int *p = __builtin_malloc(4); *p = 1; if (n > 50) __builtin_free(p); return *p; }
int distance(int n) { int a[2], b[2], *p = n < 50 ? a + 1 : b; return p - a; }
int before(int n) { int a[2], b[2], *p = n < 50 ? a + 1 : b; return p < a; }
int adjacent(int n) { int a[2], b[2], *p = n < 50 ? b + 1 : b + 2; return p == a; }
int address(int n) { return n < 50 ? 0 : (long)&n >> 20; }
static int calls; int state(int n) { if (n < 50) calls = 0; return ++calls; }
int last, *p = &last; int aliased(int n) { int old = n < 50 ? 0 : last; *p = n; return old; }
int rand(void); int external(int n) { return n < 50 ? 0 : rand(); }
int assembly(int n) { if (n > 50) __asm__("" : "+r"(n)); return n; }
"""


@pytest.mark.parametrize(
    ("line", "text"), list(enumerate(FAULTS_IN_C.splitlines(), 1)), ids=lambda each: str(each)[:16]
)
def test_what_has_no_sure_result_stops_the_model_at_its_place(write, line, text):
    name = text.rpartition("(int n) {")[0].split()[-1]
    program = load_port(f"{write('port.c', FAULTS_IN_C)}:{name}").program()
    assert isinstance(run_model(program, [1]), tuple)
    stop = run_model(program, [100])
    assert (stop.kind, stop.at.line) == (
        FaultKind.UNDEFINED if line <= 11 else FaultKind.UNTRANSLATED,
        line,
    )


@pytest.mark.parametrize(
    ("file", "text", "words", "kind"),
    [
        ("a.rs", "fn f(n: i8) -> i8 { n * 2 }", "multiply with overflow", FaultKind.EXCEPTION),
        (
            "a.cpp",
            "int f(int n) { if (n > 50) throw n; return n; }",
            "crashed",
            FaultKind.EXCEPTION,
        ),
        (
            "a.c",
            "int f(int n) { return n > 50 ? *(volatile int *)0 : n; }",
            "crashed",
            FaultKind.UNDEFINED,
        ),
    ],
)
def test_a_failure_names_its_row_and_stops_the_model(write, file, text, words, kind):
    port = load_port(f"{write(file, text)}:f")
    with pytest.raises(PortFailure, match=rf"row 3: f\(n=100\).*{words}"):
        port.run({"n": np.array([1, 2, 100, 3])}, {"result": "i32"})
    assert run_model(port.program(), [100]).kind is kind


def test_state_in_safe_rust_is_not_modelled(write):
    text = """use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
        static CALLS: AtomicU32 = AtomicU32::new(0);
        fn f(n: u32) -> u32 { n + CALLS.fetch_add(1, Relaxed) }
        static mut LAST: u32 = 0;
        fn g(n: u32) -> u32 { unsafe { let old = LAST; LAST = n; old } }"""
    for name in "fg":
        program = load_port(f"{write('a.rs', text)}:{name}").program()
        assert run_model(program, [1]).kind is FaultKind.UNTRANSLATED


def test_an_address_in_rust_is_not_a_number(write):
    text = "fn f(n: u32) -> u64 { (&n as *const u32 as u64) >> 20 }"
    assert "an address" in run_model(load_port(f"{write('a.rs', text)}:f").program(), [1]).reason


def test_a_static_that_the_first_input_sets_is_not_modelled(write):
    text = """float f(float x) { static const float first = x; return first; }
        float last; float read() { return last; }
        float g(float x) { last = x; static const float first = read(); return first; }"""
    for name in "fg":
        program = load_port(f"{write('a.cpp', text)}:{name}").program()
        assert run_model(program, [1]).kind is FaultKind.UNTRANSLATED


def test_library_code_has_the_place_of_the_users_call(write):
    path = write("a.rs", "fn f(v: [f32; 2]) -> f32 {\nlet s: f32 = v.iter().sum();\ns.sqrt() }")
    functions = load_port(f"{path}:f").program().module.functions.values()
    statements = [each for one in functions for block in one.blocks for each in block.statements]
    nodes = [node for each in statements for expr in inputs(each) for node in walk(expr)]
    places = {
        node.op: node.at[:2] for node in nodes if isinstance(node, Operation) and node.type.is_float
    }
    assert places == {Operator.FADD: (str(path), 2), Operator.FSQRT: (str(path), 3)}


def test_headers_other_files_and_compile_commands(write, tmp_path):
    header = write(
        "my game é/include/gain.h", "#pragma once\r\nfloat gain(void);\r\n#define BIAS 1\r\n"
    )
    write("my game é/lib/gain.c", '#include "gain.h"\nfloat gain(void) { return GAIN; }')
    path = write(
        "my game é/src/a.c",
        '\ufeff#include "gain.h"\nfloat f(float x) { return x * gain() + BIAS; }',
    )
    commands = [
        {
            "directory": str(tmp_path / "my game é"),
            "file": file,
            "command": f"cc -Iinclude {flag} -o x.o -c {file}",
        }
        for file, flag in (("src/a.c", "-O2"), ("lib/gain.c", "-D GAIN=3"))
    ]
    write("my game é/build/compile_commands.json", json.dumps(commands))
    port = load_port(f"{path}:f")
    assert result_of(port, x=2.0) == 7
    assert run_model(port.program(), [to_word(2.0)]) == (to_word(7.0),)
    edited = header.read_bytes().replace(b"1", b"5")
    assert result_of(port.revised({header: edited}), x=2.0) == 11
    assert result_of(load_port(f"{path}:f"), x=2.0) == 7
    header.write_bytes(edited)
    assert result_of(load_port(f"{path}:f"), x=2.0) == 11


def test_flags_reach_each_side_on_the_command_line(write):
    name = f"{write('a.c', 'extern float gain; float f(float x) { return x * gain + BIAS; }')}:f"
    other = str(write("b.c", "float gain = 2; int main(void) { return 0; }"))
    words = ["check", name, "--against", name, "--source", other, "--original-source", other]
    assert run([*words, "--flags", "-DBIAS=1 -O2", "--original-flags", "-DBIAS=1"]) == 0
    assert run([*words, "--flags", "-DBIAS=1", "--original-flags", "-DBIAS=2"]) == 1


@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast", "-ffp-contract=fast"])
def test_a_flag_that_may_change_the_bits_leaves_no_model(write, flag):
    path = write("a.c", "float f(float x) { return x * x + 1; }")
    port = load_port(f"{path}:f", build=BuildOptions(flags=(flag,)))
    assert result_of(port, x=2.0) == 5
    with pytest.raises(Unmodelled, match=flag):
        port.program()


def test_nothing_is_contracted_unless_asked(write):
    if "fma" not in (Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""):
        pytest.skip("the processor is not known to fuse")
    name = f"{write('a.c', 'float f(float x, float y) { return x * x - y; }')}:f"
    x = np.float32(1.1)
    plain, fused = (BuildOptions(("-O2", "-mfma", *more)) for more in ([], ["-ffp-contract=fast"]))
    assert result_of(load_port(name, build=plain), x=x, y=x * x) == 0
    assert result_of(load_port(name, build=fused), x=x, y=x * x) != 0


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_a_file_of_a_cargo_package(write):
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    write("base/Cargo.toml", package.format("base-math"))
    write("base/src/lib.rs", "#[inline] pub fn twice(x: f32) -> f32 { x + x }")
    extra = '[features]\ndefault = ["bias"]\nbias = []\n'
    extra += '[dependencies]\nbase = { package = "base-math", path = "../base" }'
    write("game/Cargo.toml", package.format("game") + extra)
    root = write(
        "game/src/main.rs",
        'mod physics;\n#[cfg(feature = "bias")] const BIAS: f32 = 1.0;\nfn main() {}',
    )
    path = write("game/src/physics.rs", "fn f(x: f32) -> f32 { base::twice(x) + crate::BIAS }")
    port = load_port(f"{path}:f")
    assert set(port.sources) == {root, path}
    assert result_of(port, x=2.0) == 5
    assert run_model(port.program(), [to_word(2.0)]) == (to_word(5.0),)
    assert result_of(port.revised({root: root.read_bytes().replace(b"1.0", b"3.0")}), x=2.0) == 7


@pytest.mark.parametrize(
    ("file", "text", "name", "words"),
    [
        ("a.c", "int fall(int n) { return n; }", "fal", "no function 'fal'. Did you mean fall"),
        ("a.c", "int f(int n) { return m; }", "f", r"(?s)could not compile.*/a\.c:1:23"),
        ("a.c", "float f(float *v, int n) { return v[n]; }", "f", r"f\[v=3\]"),
        ("a.c", "void f(int n) {}", "f", "returns nothing"),
        ("a.c", "int f(int n);", "f", "defined elsewhere"),
        ("a.c", "int f(int n) { return n; }".encode("utf-16"), "f", "UTF-16"),
        (
            "a.cpp",
            "int f(int n) { return n; } int f(float x) { return 1; }",
            "f",
            r"'f\(float x\)'",
        ),
        ("a.cpp", "template <class T> T f(T n) { return n; }", "f", "f<float>"),
        ("a.rs", "fn f(v: Vec<f32>) -> f32 { v[0] }", "f", "cannot be made into columns"),
        ("a.rs", "fn f(x: f32) -> Option<f32> { Some(x) }", "f", "enum Option"),
    ],
)
def test_what_cannot_be_called_is_refused_with_its_cause(write, file, text, name, words):
    with pytest.raises(BadInput, match=words) as refusal:
        load_port(f"{write(file, text)}:{name}")
    assert "samebits-" not in str(refusal.value)


def test_a_missing_toolchain_gets_one_line(write, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(
        BadInput, match=r"^a\.rs needs rustc, which is not installed. Install Rust.*$"
    ):
        load_port(f"{write('a.rs', 'fn f() {}')}:f")


@pytest.mark.parametrize("suffix", ["c", "cpp", "rs"])
def test_the_model_agrees_on_random_functions(tmp_path, suffix):
    assert sum(compare(seed, suffix, tmp_path, 20)[0] for seed in range(2)) >= 10


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (
            "int f(int n) {\n#ifdef __OPTIMIZE__ /*\n*/\nn += n == 12345;\n#endif\nreturn n; }",
            2,
        ),
        ("int f(int n) { return n + __has_builtin(__builtin_bitreverse32) * (n == 12345); }", 1),
        (
            "#pragma scalar_storage_order big-endian\nint f(int n) { return n; }",
            1,
        ),
        ("#define OLD (__GNUC__ < 9)\nint f(int n) { return n + (OLD && n == 12345); }", 1),
        ('\n#pragma GCC optimize("fast-math")\nfloat f(float x) { return x / 3; }', 2),
    ],
)
def test_code_that_depends_on_the_compiler_leaves_no_model(write, text, line):
    port = load_port(f"{write('a.c', text)}:f", build=BuildOptions(flags=("-O1",)))
    with pytest.raises(Unmodelled, match=f"a.c:{line}: "):
        port.program()


def test_a_branch_that_both_compilers_take_is_modelled(write):
    text = "\ufeff#if defined(_MSC_VER) || \\\r\n 0 // __GNUC__\r\n"
    text += "#define N 1\r\n#else\r\n#define N 2\r\n#endif\r\n"
    port = load_port(f"{write('a.c', text + 'int f(int n) { return n + N; }')}:f")
    assert run_model(port.program(), [5]) == (7,)
