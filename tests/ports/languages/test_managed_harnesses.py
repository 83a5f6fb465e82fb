"""Running JavaScript, TypeScript, Java, C#, jars, assemblies and Lua, and writing their tests."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from samebits import BadInput, check, load_port
from samebits.captures.probe import random_inputs
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.port import PortFailure
from tests import resources
from tests.ports.languages.managed_models import compare, needs, needs_tool_for, port_of

PROGRAMS = Path(__file__).with_name("managed_programs")
X = {"x": np.array([1.5, -0.0], np.float32)}
DOUBLED = np.array([3.0, -0.0]).tobytes()


def doubled(port):
    return port.run(X, {"result": "f64"})["result"].astype(np.float64).tobytes()


@pytest.mark.parametrize(
    ("file", "function", "text"),
    [
        ("a b é.js", "f", "\ufeff// é\r\nconsole.log('noise');\r\nconst f = x => x * 2;\r\n"),
        (
            "a.js",
            "f",
            "module.exports = { f(x) { return x * 2; } };\nif (require.main === module) z",
        ),
        ("a.js", "default", "module.exports = function (x) { return x * 2; };"),
        (
            "a.js",
            "Noise.f",
            "export class Noise { static k = 2; static f(x) { return x * this.k; } }",
        ),
        ("a.mjs", "f", "import { k } from './b.js'; const f = (x, y = k) => x * y;"),
        ("a.js", "f(number x)", "const make = k => x => x * k, f = make(2);"),
        ("a.ts", "f", "#!/usr/bin/env node\nfunction f(x: number): number { return x * 2; }"),
        (
            "A.java",
            "f",
            "\ufeffpackage p; class A { private static float f(float x) { return x * B.K; } }",
        ),
        (
            "A.java",
            "A.f(float)",
            "class A { static int f(int x) { return 0; }"
            " static float f(float x) { return x * 2; } }",
        ),
        ("A.cs", "f", "\ufeffclass A { static float f(float x) => x * B.K; }"),
    ],
)
def test_a_function_is_found_however_its_file_is_written(tmp_path, file, function, text):
    (tmp_path / "b.js").write_text("export const k = 2;")
    (tmp_path / "B.java").write_text("package p; class B { static int K = 2; }")
    (tmp_path / "B.cs").write_text("class B { public static int K = 2; }")
    port = port_of(tmp_path, file, text, function)
    assert doubled(port) == DOUBLED
    assert compare(port, X) == {"same": 2}


def test_a_revision_runs_without_changing_the_files(tmp_path):
    (helper := tmp_path / "b.ts").write_text("export const k: number = 3;")
    port = port_of(
        tmp_path, "a.ts", "import { k } from './b'; export const f = (x: number) => x * k"
    )
    revised = port.revised({helper: b"export const k: number = 2;"})
    assert doubled(revised) == DOUBLED != doubled(port)
    assert helper.read_text() == "export const k: number = 3;"


def test_an_untyped_parameter_has_the_shape_that_the_code_uses(tmp_path):
    text = """const dot = ([a, b], w) => a * w.x + b * w.y;
    function f(v, w, seed) { v[0] = dot(v, w); return { high: seed >> 32n }; }"""
    port = port_of(tmp_path, "a.js", text)
    assert [each.name for each in port.inputs] == ["v_0", "v_1", "w_x", "w_y", "seed"]
    assert [each.name for each in port.outputs] == ["result_high", "v_0", "v_1"]
    inputs = {each.name: np.ones(1) for each in port.inputs} | {"seed": np.array([2**63], "u8")}
    assert port.run(inputs, {"high": "i64"})["high"].tolist() == [2**31]


@pytest.mark.parametrize(
    ("file", "function", "text", "said"),
    [
        ("a.js", "g", "const gg = x => x;", "declares no function g.*gg"),
        ("a.js", "f", "const f = x => x +;", "SyntaxError|not valid"),
        ("a.js", "f", "const f = v => v.reduce((a, b) => a + b);", "how long the array v"),
        ("a.js", "f", "const f = x => 'text';", "holds string"),
        ("A.java", "f", "class A { static int f(int x) { return y; } }", r"A\.java:1: error"),
        ("A.java", "f", "class A { int f(int x) { return x; } }", "not static"),
        (
            "A.cs",
            "f",
            "class A { static int f(int x) => x; static int f(long x) => 1; }",
            "several",
        ),
        ("a.lua", "g", "function f(x) return x end", "no function g"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, file, function, text, said):
    with pytest.raises(BadInput, match=said):
        port_of(tmp_path, file, text, function)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.js", "function f(x) {\n if (x === 0) throw new Error('zero'); return x; }"),
        ("A.java", "class A { static int f(float x) {\n return 1 / (int) x; } }"),
        ("A.cs", "class A { static int f(float x) {\n return 1 / (int)x; } }"),
        ("a.lua", "local function f(x)\n if x == 0 then error('zero') end return x end"),
    ],
)
def test_a_throw_names_its_row_and_line(tmp_path, file, text):
    with pytest.raises(PortFailure, match=rf"row 2: .*{file}:2"):
        doubled(port_of(tmp_path, file, text))


def test_an_integer_that_a_number_cannot_hold_is_not_rounded(tmp_path):
    port = port_of(tmp_path, "a.js", "const f = x => x;")
    with pytest.raises(PortFailure, match="BigInt"):
        port.run({"x": np.array([2**53 + 1])}, {"result": "f64"})


@pytest.mark.parametrize("file", ["a.js", "A.java", "A.cs", "a.lua"])
def test_a_missing_toolchain_says_how_to_install_it(tmp_path, monkeypatch, file):
    (tmp_path / file).write_text("")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match=r"which is not installed\. Install"):
        load_port(f"{tmp_path / file}:f")


def test_a_jar_and_an_assembly_are_originals(tmp_path):
    needs("javac")
    needs("mcs")
    (tmp_path / "A.java").write_text(
        "package p; class A { static float f(float x) { return x * 2; } }"
    )
    (tmp_path / "A.cs").write_text("namespace N { class A { static float F(float x) => x * 2; } }")
    jars = [
        "javac -g -d a A.java",
        "jar cf a.jar -C a .",
        "javac -d b A.java",
        "jar cf b.jar -C b .",
    ]
    for command in (*jars, "mcs -t:library A.cs"):
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    port = port_of(tmp_path, "a.js", "const f = x => x + x;")
    for name in ("a.jar:p.A.f", "b.jar:A.f(float x)", "A.dll:N.A.F"):
        assert doubled(load_port(f"{tmp_path}/{name}")) == DOUBLED
        assert check(port, against=load_port(f"{tmp_path}/{name}")).status == "same"
    with pytest.raises(BadInput, match=r"does not name.*'A\.f\(float x\)'"):
        load_port(f"{tmp_path}/b.jar:A.f")


def test_lua_gets_integers_as_integers_and_may_give_several_values(tmp_path, monkeypatch):
    needs("lua5.4")
    monkeypatch.setenv("LUA", "lua5.4")
    text = "M = {} function M.f(n, x) return n * 6364136223846793005, { y = x / 3 } end return M"
    port = port_of(tmp_path, "a.lua", text, "M.f")
    inputs = {"n": np.array([3], np.int32), "x": np.array([1], np.float32)}
    got = port.run(inputs, {"result_0": "u64", "result_1_y": "f64"})
    assert got["result_0"].view("u8").tolist() == [3 * 6364136223846793005 % 2**64]
    assert got["result_1_y"].tolist() == [1 / 3]


_JUNIT = Path("/usr/share/java/junit-platform-console-standalone.jar")
_NUNIT = Path("/usr/lib/cli/nunit.framework-2.6.3/nunit.framework.dll")


def guard_passes(test, port):
    if test.suffix == ".java":
        jars = sorted(_JUNIT.parent.glob("junit-[jp]*[a-z].jar"))
        jars += [
            _JUNIT.with_name(f"{name}.jar")
            for name in (
                "opentest4j",
                "picocli",
                "apiguardian-api",
                "opentest4j-reporting-events",
                "opentest4j-reporting-schema",
                "univocity-parsers",
            )
        ]
        path = os.pathsep.join(map(str, [".", *jars]))
        build = ["javac", "-J-XX:TieredStopAtLevel=1", "-cp", path, "-d", ".", test, port]
        run = [
            "java",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            path,
            "org.junit.platform.console.ConsoleLauncher",
        ]
        run += ["--fail-if-no-tests", "-c", test.stem]
    elif test.suffix == ".cs":
        build = ["mcs", "-langversion:latest", "-t:library", "-out:guard.dll"]
        build += [f"-r:{_NUNIT}", test, port]
        run = ["nunit-console", "-noshadow", "guard.dll"]
    else:
        build, run = ["node", "--check", test], ["node", "--test", test]
    subprocess.run(build, cwd=test.parent, check=True)
    return subprocess.run(run, cwd=test.parent, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("name", "test_name", "framework"),
    [
        ("features.js:changes", "guard.test.mjs", PROGRAMS),
        ("features.js:bigints", "guard.test.js", PROGRAMS),
        ("Features.java:objects", "GuardTest.java", _JUNIT),
        ("Features.cs:structs", "GuardTest.cs", _NUNIT),
    ],
)
def test_a_guard_passes_until_one_bit_changes(tmp_path, name, test_name, framework):
    needs_tool_for(test_name)
    if not framework.exists():
        raise resources.Missing(f"{framework} is not installed")
    port, test = load_port(f"{PROGRAMS}/{name}"), tmp_path / test_name
    arguments = {name: abs(column) for name, column in random_inputs(port.inputs, 20).items()}
    expected = port.run_fields(arguments)
    guard = GuardTest(test, port.path, arguments, expected, {}, False, True)
    test.write_text(port.guard_test(guard), "utf-8")
    assert guard_passes(test, port.path)
    list(expected.values())[-1].view("u1")[0] ^= 1
    test.write_text(port.guard_test(guard), "utf-8")
    assert not guard_passes(test, port.path)


STEPS = {
    "a.js": """const F = Math.fround;
        function f(x, v, thrust, dt) {
          v = F(F(v + F(F(F(F(x * F(-3.7)) / F(1.3)) + thrust) * dt)) / F(1.002));
          return { x: F(x + F(v * dt)), v };
        }""",
    "A.java": """class A { static class Body { float x, v; }
        static void f(Body body, float thrust, float dt) {
          body.v = (body.v + (body.x * -3.7f / 1.3f + thrust) * dt) / 1.002f;
          body.x += body.v * dt;
        } }""",
    "A.cs": """class A { static void f(ref float x, ref float v, float thrust, float dt) {
          v = (v + (x * -3.7f / 1.3f + thrust) * dt) / 1.002f;
          x += v * dt;
        } }""",
}


@pytest.mark.parametrize("file", STEPS)
def test_a_step_function_is_checked_against_a_log(tmp_path, file):
    needs("cc")
    game, log = resources.REPOSITORY / "examples/logs/orbit.c", tmp_path / "game.log"
    subprocess.run(["cc", "-ffp-contract=off", game, "-o", tmp_path / "game"], check=True)
    log.write_bytes(subprocess.run([tmp_path / "game"], capture_output=True).stdout)
    port = port_of(tmp_path, file, STEPS[file])
    verdict = check(port, log=log)
    assert (verdict.status, verdict.total, len(verdict.evidence.got)) == ("same", 597, 2)
    wrong = port.revised({port.path: STEPS[file].replace("1.002", "1.003").encode()})
    assert check(wrong, log=log).frame == 1
