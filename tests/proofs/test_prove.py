import json
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest

import samebits
from samebits import BadInput, f32
from samebits.proofs.prover import prove
from samebits.proofs.verdicts import Proved, Refuted, Undecided
from tests.proofs.planting import KINDS, planted
from tests.proofs.styles import STYLES
from tests.proofs.writing import functions, write_module
from tests.resources import REPOSITORY

EXAMPLES = REPOSITORY / "examples/prove/ports.py"


def decide(folder, source, **options):
    """Of the functions `port` and `plain`."""
    return prove(*functions(folder, source, "port", "plain"), **{"count": 60} | options)


def example(name):
    return f"{EXAMPLES}:{name}"


@pytest.mark.parametrize("style", STYLES)
def test_ordinary_python_is_proved(style, tmp_path):
    assert isinstance(decide(tmp_path, STYLES[style]), Proved)


@pytest.mark.parametrize("style", STYLES)
def test_a_fault_on_one_value_is_found_in_any_style(style, tmp_path):
    head, _, tail = STYLES[style].partition("def port(")
    first = tail.partition(",")[0].partition(")")[0]
    name, value, other = (first, "f32(0.7317)", 2.5) if ":" not in first else ("n", 73171, 2)
    signature, _, body = tail.partition("\n")
    fault = f"            {name} = {other} if {name} == {value} else {name}\n"
    proof = decide(tmp_path, f"{head}def port({signature}\n{fault}{body}")
    assert isinstance(proof, Refuted)
    assert proof.inputs[name].number in (f32(0.7317), 73171)


def test_a_fault_that_100_000_samples_miss_is_found_and_replayed():
    port, original = example("drag_cached"), samebits.ports.loading.load_port(example("drag"))
    assert samebits.check(port, original, count=100_000).same
    proof = prove(port, original, assume="0 <= dt <= 0.2")
    assert isinstance(proof, Refuted)
    assert (proof.found_by, proof.inputs["speed"].number) == ("solver", f32(319.97))
    arguments = {name: value.number for name, value in proof.inputs.items()}
    assert proof.expected["result"].number == original.function(**arguments)
    assert not proof


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_planted_faults_are_found_and_equal_twins_are_proved(seed, tmp_path):
    ports = planted(seed, tmp_path)
    assert prove(ports.faulty, ports.original, count=20).status == "counterexample", ports.source
    assert prove(ports.twin, ports.original, count=20).status == "proved", ports.source


RARE = "x == f32(12.3456)"
TRAPS = {
    "an alias": f"a = [x]\nb = a\nif {RARE}:\n    b[0] = 0.0\nreturn a[0]",
    "a list that grows": f"a = [x]\nif {RARE}:\n    a.append(0.0)\nreturn a[-1]",
    "a list changed under its loop": f"a = [0.0, x]\nfor v in a:\n    if {RARE}:\n"
    "        a[1] = 0.0\nreturn v",
    "an unbound name": f"if not {RARE}:\n    y = x\nreturn y",
    "a late closure": f"y = x\nget = lambda: y\nif {RARE}:\n    y = 0.0\nreturn get()",
    "the type of a value": f"y = 1 if {RARE} else 1.0\nreturn 0.0 if isinstance(y, int) else x",
    "an integer zero": f"y = 0 if {RARE} else 0.0\nreturn x if math.copysign(1, -y) < 0 else 0.0",
    "a caught error": "try:\n    1 / (x - f32(12.3456))\nexcept ZeroDivisionError:\n"
    "    return 0.0\nreturn x",
    "an error in a helper": f"def check():\n    assert not {RARE}\ncheck()\nreturn x",
    "else after a loop": f"for _ in range(2):\n    if not {RARE}:\n        break\nelse:\n"
    "    x = 0.0\nreturn x",
    "a short circuit": f"a = [x]\ndef spoil():\n    a[0] = 0.0\n{RARE} and spoil()\nreturn a[0]",
    "a lazy generator": f"g = (x for _ in range(1))\nif {RARE}:\n    x = 0.0\nreturn list(g)[0]",
    "a used iterator": f"g = zip([x])\nif {RARE}:\n    list(g)\nreturn (list(g) + [(0.0,)])[0][0]",
    "a view of an array": f"a = np.array([x, x])\nb = a[1:]\nif {RARE}:\n    b *= 0\nreturn a[1]",
    "no result": f"if not {RARE}:\n    return x",
    "a negative index": f"return (x, 0.0)[-1 if {RARE} else 0]",
    "an unknown library": "import fractions\n"
    f"return float(fractions.Fraction(int(x))) if {RARE} else x",
    "a float for an int": f"return x if not {RARE} else 12",
    "finally": f"try:\n    return x\nfinally:\n    if {RARE}:\n        return 0.0",
}


@pytest.mark.parametrize("trap", TRAPS)
def test_pythons_finer_points_never_hide_a_fault(trap, tmp_path):
    body = "".join(f"    {line}\n" for line in TRAPS[trap].splitlines())
    source = f"def plain(x):\n    return x\ndef port(x):\n{body}"
    assert decide(tmp_path, source).status == (
        "undecided" if trap == "finally" else "counterexample"
    )


@pytest.mark.parametrize(
    ("prelude", "statement", "reason"),
    [
        ("calls = 0", "global calls; calls += 1; x += calls > 10**6", "`global calls`"),
        ("seen = []", "seen.append(x); x += len(seen) > 10**6", "outlives the call"),
        ("import random", "x = 0.0 if random.random() < 1e-12 else x", "random is not modelled"),
        ("import time", "x = 0.0 if time.time() < 0 else x", "time.time is not modelled"),
        ("", "x = float(repr(x))", "repr is not modelled"),
        ("def count():\n    yield 1", "sum(count())", "generator"),
        ("", "x = float(np.dot([x], [1.0]))", "dot"),
    ],
)
def test_what_is_not_modelled_is_undecided_with_its_line(prelude, statement, reason, tmp_path):
    source = f"{prelude}\ndef plain(x): return x + 0\ndef port(x): {statement}; return x + 0"
    proof = decide(tmp_path, source)
    assert isinstance(proof, Undecided)
    assert reason in proof.reason


def test_unmodelled_code_that_no_input_reaches_does_not_spoil_a_proof(tmp_path):
    source = "def plain(x): return x\ndef port(x): return float(repr(x)) if x > 5 else x"
    assert decide(tmp_path, source, assume="not x > 4").status == "proved"
    assert "line 6" in decide(tmp_path, source).reason


@pytest.mark.parametrize(
    ("ours", "theirs", "assume", "status"),
    [
        ("x + 0.0", "x", [], "counterexample"),
        ("x + 0.0", "x", ["x != 0"], "proved"),
        ("x if x <= 1 else 1.0", "min(x, 1.0)", [], "counterexample"),
        ("x if x <= 1 else 1.0", "min(x, 1.0)", ["not isnan(x)"], "proved"),
        ("float(x <= 0.2)", "1.0", ["0 <= x <= 0.2"], "proved"),
        ("float(x <= 0.2)", "1.0", ["0 <= x <= f32(0.2)"], "counterexample"),
        ("max(x, y)", "x", ["x > y", "abs(y) < 5"], "proved"),
        ("f32(x * 3)", "f32(f32(x + x) + x)", ["1 <= x <= 2"], "proved"),
        ("f32(x / 3)", "f32(x * f32(1 / 3))", [], "counterexample"),
        ("x * y", "f32(x * y)", [], "counterexample"),
        ("x / y", "float(np.float64(x) / y)", [], "counterexample"),
        ("x / y", "float(np.float64(x) / y)", ["y != 0"], "proved"),
        ("x", "y", ["x == 1e10 and y * 2 == 2e10"], "proved"),
        ("math.sin(-x)", "-math.sin(x)", ["0 < x < 1"], "undecided"),
        ("float(to_word(x) == 0x7FC12345)", "0.0", [], "undecided"),
    ],
)
def test_the_answer_follows_the_assumptions(ours, theirs, assume, status, tmp_path):
    source = f"def port(x, y): return {ours}\ndef plain(x, y): return {theirs}"
    proof = decide(tmp_path, source, assume=assume)
    assert proof.status == status
    assert proof.assumptions == tuple(assume)


@pytest.mark.parametrize(
    ("assume", "message"),
    [
        ("x > 1 and x < 0", "no input meets"),
        ("x == 0.1", "no input meets"),
        ("x < y < x", "no input meets"),
        ("z > 0", "names z"),
        ("0 <= x <=", "not an expression"),
        ("x.real > 0", "cannot be used"),
        ("(" * 500 + "x" + ")" * 500, "not an expression"),
        ("-" * 900 + "x", "assumption"),
    ],
)
def test_an_empty_or_unreadable_assumption_is_bad_input(assume, message, tmp_path):
    with pytest.raises(BadInput, match=message):
        decide(tmp_path, "def port(x, y): return 0.0\ndef plain(x, y): return 1.0", assume=assume)


def test_a_loop_is_proved_only_within_a_bound_that_no_input_passes():
    ports = example("wrap_angle_twice"), example("wrap_angle")
    assert prove(*ports, assume="degrees <= 900", count=50).loop_bound == 2
    assert prove(*ports, assume="degrees <= 900.001", count=50).status == "counterexample"
    endless = prove(ports[1], ports[1], unroll=3, count=50)
    assert "more than 3 times" in endless.reason


def test_outputs_are_compared_as_returned_unless_they_are_given_a_type(tmp_path):
    source = "def port(x, y): return x * y\ndef plain(x, y): return f32(x * y)"
    assert "--outputs result:f32" in str(decide(tmp_path, source))
    assert decide(tmp_path, source, outputs=["result:f32"])


def test_parameters_get_their_types_and_defaults_are_stated(tmp_path):
    source = """
        def port(n, flag: bool, k: float = 2.0, held=3): return n + flag + held + (k > 9e9)
        def plain(n, flag, k: float = 2.0): return n + (flag != 0) + 3 + (k > 9e9)
    """
    proof = decide(tmp_path, source, inputs=["n:u32"])
    assert proof.domain == {"n": "every u32", "flag": "every integer from 0 to 1", "k": "every f32"}
    assert (proof.status, proof.notes) == ("proved", ("held is held at 3.",))


def test_sides_that_always_fail_prove_nothing(tmp_path):
    with pytest.raises(BadInput, match="annotated `int`"):
        decide(tmp_path, "def port(n): return n & 1\nplain = port")


def test_sides_that_fail_together_are_proved_with_a_note(tmp_path):
    proof = decide(tmp_path, "def port(x): return 1 / x\ndef plain(x): return 1.0 / x")
    assert proof
    assert "fail" in proof.notes[0]


@pytest.mark.parametrize("word", [0x4B7F_FFFF, 0x8000_0001, 0xFF80_0000])
def test_exhaustive_reaches_every_word(word, tmp_path):
    source = (
        f"def plain(x): return 1.0\ndef port(x): return float(x * 0.75 != from_word({word}) * 0.75)"
    )
    low, high = sorted(np.array([word - 5_000_000, word], np.uint32).view(np.float32).tolist())
    assume = [] if word == 0x8000_0001 else [f"{low} <= x <= {high}"]
    proof = decide(tmp_path, source, exhaustive=True, assume=assume, count=1)
    assert samebits.bits.to_word(proof.inputs["x"].number) == word


def test_exhaustive_runs_what_the_solver_cannot_know(tmp_path):
    source = (
        "def port(x, n: int): return math.sin(-x) * n\ndef plain(x, n): return -math.sin(x) * n"
    )
    proof = decide(tmp_path, source, assume=["1 <= x <= 1.01", "-3 <= n < 4"], exhaustive=True)
    assert (proof.method, proof.effort) == ("exhaustion", 7 * (math.floor(0.01 * 2**23) + 1))


def test_exhaustive_calls_a_port_that_has_no_model(tmp_path):
    source = """
        def port(n: int): return len(str(n)) + (n == {})
        def plain(n): return 1 + (n > 9) + (n > 99)
    """
    options = {"assume": "0 <= n < 1000", "exhaustive": True, "count": 1}
    assert decide(tmp_path, source.format(-1), **options).effort == 1000
    assert decide(tmp_path, source.format(777), **options).inputs["n"].number == 777


def test_exhaustive_refuses_more_than_32_bits():
    with pytest.raises(BadInput, match="64 bits"):
        prove(example("drag_numpy"), example("drag"), exhaustive=True)


def test_a_spent_budget_is_undecided():
    proof = prove(example("snap_by_magic"), example("snap"), budget=1e-9, count=10)
    assert "--budget" in proof.reason


def test_the_exit_status_tells_the_three_verdicts_apart(cli, tmp_path):
    def run(port, original, *more):
        return cli("prove", example(port), "--against", original, "--count", 20, *more)

    assert run("drag_numpy", example("drag")).status == 0
    assert run("drag_cached", example("drag")).status == 1
    assert run("wrap_angle", example("wrap_angle"), "--unroll", 2).status == 3
    capture = run("drag", REPOSITORY / "examples/foreign/drag.csv")
    assert (capture.status, "use `check`" in capture.err) == (2, True)
    other = write_module(tmp_path, "def f(speed, time): return 0.0")
    assert "--rename" in run("drag", f"{other}:f").err


def test_the_json_report_keeps_its_first_version(cli):
    arguments = example("drag_cached"), "--against", example("drag"), "--assume", "0 <= dt <= 0.2"
    sample = json.loads(Path(__file__).with_name("proof-v1.json").read_text())
    assert cli("prove", *arguments, "--json").json == sample


def test_a_shared_library_can_be_refuted_or_exhausted_but_has_no_model(program, tmp_path):
    (tmp_path / "f.c").write_text("int f(int n) { return n == 77777 ? 0 : n / 4; }")
    subprocess.run(
        [program("cc"), "-shared", "-fPIC", "f.c", "-o", "f.so"], cwd=tmp_path, check=True
    )
    (port,) = functions(tmp_path, "def f(n: int): return n >> 2", "f")
    library = f"{tmp_path}/f.so:f"
    assert prove(port, library, count=20).status == "counterexample"
    assert "can only be run" in prove(port, library, assume="n >= 0", count=20).reason
    assert prove(port, library, assume="0 <= n < 500", exhaustive=True, count=20).effort == 500
    found = prove(port, library, assume="77000 <= n < 78000", exhaustive=True, count=1)
    assert found.inputs["n"].number == 77777


def test_a_file_that_changed_after_loading_is_not_taken_for_the_port(tmp_path):
    source = "def plain(x): return x\ndef port(x): return 0.0 if x == 77.5 else x"
    port, plain = functions(tmp_path, source, "port", "plain")
    path = Path(port.__code__.co_filename)
    path.write_text(path.read_text().replace("0.0 if x == 77.5 else ", ""))
    assert "has changed" in prove(port, plain, count=20).reason
