import ctypes
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from samebits import BadInput
from samebits.bits import integer_limits
from samebits.bits.narrowing import narrow
from samebits.captures.probe import Field, random_inputs
from samebits.captures.table import Samples
from samebits.codegen import toolchains
from samebits.export import export_port
from samebits.ports.python import PythonPort
from samebits.ports.symbolic.trials import Failure, call_safely
from samebits.urt import ports
from tests.proofs.layers import CATALOGUE, rows
from tests.proofs.styles import STYLES
from tests.proofs.writing import functions, write_module
from tests.resources import REPOSITORY

TOOLS = {"c": "cc", "rust": "rustc", "typescript": "node"}
DRAG = REPOSITORY / "examples/prove/ports.py"


@pytest.fixture(params=TOOLS)
def language(request, program):
    program(TOOLS[request.param])
    return request.param


@pytest.fixture
def short_search(monkeypatch):
    """For a port with branches that the solver cannot reach, on which it uses up all its time."""
    monkeypatch.setattr("samebits.export.edge_rows._SOLVER_SECONDS", 1)


def exported(folder, source, language, **options):
    (port,) = functions(folder, source, "port")
    return export_port(PythonPort(port), language, **{"count": 100} | options)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.usefixtures("short_search")
def test_ordinary_python_keeps_its_bits(style, language, tmp_path):
    export = exported(tmp_path, STYLES[style], language)
    assert (export.same, export.exact) == (True, 100), f"{export}\n{export.source}"


# These need a math library, or integers beyond 64 bits.
BEYOND = (
    "sin",
    "cos",
    "atan",
    "exp(",
    "log(",
    "pow",
    "hypot",
    "** 2",
    "** y",
    "** 0.5",
    "np.radians",
)
BEYOND += ("<< j", "2 ** j", "i ** 3", "0.1, y, bits", "40503", '"<q"')
EXACT = [expression for expression in CATALOGUE if not any(part in expression for part in BEYOND)]


@pytest.mark.usefixtures("short_search")
def test_each_operation_keeps_its_bits_at_the_edges(language, tmp_path):
    """One port selects among all the expressions, so that it is compiled only once."""
    arms = "".join(f"    if which == {n}: return float({each})\n" for n, each in enumerate(EXACT))
    (function,) = functions(tmp_path, f"def port(x, y, i, j, which):\n{arms}    return 0.0", "port")
    port, table = PythonPort(function), []
    for which, expression in enumerate(EXACT):
        reads_bits = any(part in expression for part in ("pack", "view", "to_word", "copysign"))
        makes_int = any(part in expression for part in ("int", "round(", "floor", "ceil", "trunc"))
        for row in rows(60, which):
            x, y = row["x"], row["y"]
            if (reads_bits and (x != x or y != y)) or (makes_int and not abs(x) + abs(y) < 2**24):
                continue
            if "np.int32(j)" in expression and row["j"] < 0:
                continue
            if not isinstance(result := call_safely(port, row | {"which": which}), Failure):
                table.append([*row.values(), which, result])
    types = dict.fromkeys("xy", np.float32) | dict.fromkeys(["i", "j", "which"], np.int32)
    *columns, expected = np.array(table).T
    inputs = {name: column.astype(types[name]) for name, column in zip(types, columns, strict=True)}
    export = export_port(port, language, Samples(inputs, {"result": expected}))
    assert export.same, str(export)


def test_fused_multiply_add_rounds_once(language, tmp_path):
    source = "def port(a, b, c, d, e, f): return fma(a, b, c, bits=32), fma(d, e, f)"
    (function,) = functions(tmp_path, source, "port")
    generator = np.random.default_rng(0)
    inputs = {}
    for names, kind, reach in (("abc", np.float32, 75), ("def", np.float64, 540)):
        # Short significands make ties, and a cancelling addend makes subnormals and exact zeros.
        a, b = generator.integers(-(2**13), 2**13, (2, 4000)) * 2.0 ** generator.integers(
            -reach, reach - 30, (2, 4000)
        )
        a = np.where(generator.random(4000) < 0.5, a, a * generator.random(4000))
        with np.errstate(all="ignore"):
            c = -a * b * 2.0 ** generator.choice([0, 0, -60, -30, 1, 27], 4000)
            inputs |= dict(zip(names, (each.astype(kind) for each in (a, b, c)), strict=True))
    port = PythonPort(function)
    expected = port.run(inputs, {"single": "f64", "double": "f64"})
    assert export_port(port, language, Samples(inputs, expected)).same


@pytest.mark.parametrize("name", ["stamina", "landing"])
@pytest.mark.usefixtures("short_search")
def test_our_own_ports_export(name, language):
    assert export_port(PythonPort(getattr(ports, name)), language, count=300).same


@pytest.mark.usefixtures("short_search")
def test_the_puzzle_with_shuffled_tables_exports(shared, program, cli):
    program("cc")
    port = f"{shared}/puzzles/octaves/port.py:octaves"
    ranges = "seed1:i32=0..9,count:i32=1..6,persistence=0.3..0.9,input_scale=0..1"
    outcome = cli("export", port, "--to", "c", "--inputs", ranges, "--count", 30, "--json")
    assert (outcome.status, outcome.json["exact"]) == (0, 30)


@pytest.mark.parametrize("language", TOOLS)
def test_the_code_reads_as_a_person_would_write_it(language, tmp_path):
    source = Path(__file__).with_name("readable.py").read_text()
    expected = Path(__file__).with_name(f"readable.{language}.txt").read_text()
    assert exported(tmp_path, source, language, count=5).source == expected


def test_the_c_is_free_of_warnings_and_can_be_called_as_check_calls_it(program, tmp_path):
    (tmp_path / "port.c").write_text(export_port(PythonPort(ports.accelerate), "c", count=5).source)
    command = [
        program("cc"),
        "-std=c11",
        "-Wall",
        "-Werror",
        "-shared",
        "-fPIC",
        "port.c",
        "-o",
        "port.so",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    inputs, outputs = (1, 2, 3, 1, 0, 0, 9, 5, 0.125), [ctypes.c_float() for _ in range(3)]
    ctypes.CDLL(str(tmp_path / "port.so")).accelerate(
        *map(ctypes.c_float, inputs), *map(ctypes.byref, outputs)
    )
    assert tuple(each.value for each in outputs) == ports.accelerate(*inputs)


def test_names_and_comments_stay_text(language, tmp_path):
    source = '''
        def round_(double, fn, 速度):
            """Ends a comment */ and opens «a type» \\\\"""
            # continues the line in C \\
            let = double * fn  # ??/
            # \u2028 throw 1
            sqrt = math.sqrt(abs(速度))
            return {'a b"«': let + sqrt, "__proto__": sqrt}
        port = round_
    '''
    assert exported(tmp_path, source, language).same


def test_a_difference_in_the_target_language_is_reported_with_its_row(language, tmp_path):
    export = exported(tmp_path, "def port(n: int): return (n * 3**30 * 3**30) % 1000", language)
    assert (export.same, "port(n=" in export.difference) == (False, True)
    assert "beyond 64 bits" in export.notes[0]


def test_a_port_that_differs_from_the_capture_is_not_blamed_on_the_export(cli, program, tmp_path):
    program("cc")
    port = write_module(tmp_path, "def drag(speed, dt): return speed - speed * 6 * dt")
    outcome = cli(
        "export", f"{port}:drag", "--to", "c", "--against", REPOSITORY / "examples/foreign/drag.csv"
    )
    assert (outcome.status, "The Python port differs in the same way" in outcome.err) == (1, True)


def test_without_a_compiler_the_code_is_written_and_the_verdict_is_open(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(toolchains.shutil, "which", lambda name: None)
    outcome = cli("export", f"{DRAG}:drag", "--to", "rust", "-o", tmp_path / "drag.rs")
    assert (outcome.status, "rustc is not installed" in outcome.err) == (3, True)
    assert "fn drag(" in (tmp_path / "drag.rs").read_text()


def test_the_json_report_keeps_its_first_version(cli, program, tmp_path):
    program("node")
    outcome = cli("export", f"{DRAG}:drag", "--to", "typescript", "-o", tmp_path / "a.ts", "--json")
    first = json.loads(Path(__file__).with_name("export-v1.json").read_text())
    assert {key: outcome.json[key] for key in first} == first


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return float(str(x))", "line 6: str is not modelled"),
        ("return x if x < 1 else port(f32(x / 2))", "recursion"),
        ("a = [x]\n    if x > 0: a.append(1.0)\n    return a[-1]", "line 7"),
        ("return fma(x, 0.1, x, bits=32)", "round it with f32"),
        ("return x & 1", "--inputs"),
        ("while True: x += 1", "lines"),
    ],
)
def test_what_cannot_be_exported_is_a_clear_error(body, message, tmp_path):
    with pytest.raises(BadInput, match=message):
        exported(tmp_path, f"def port(x):\n    {body}", "c", count=5)


def test_a_port_that_hangs_is_stopped_after_the_timeout(cli, tmp_path):
    port = write_module(tmp_path, "import time\ndef spin(x):\n    while x == x: time.sleep(0.01)")
    outcome = cli("export", f"{port}:spin", "--to", "c", "--timeout", 0.2)
    assert (outcome.status, "no answer for 0.2 s" in outcome.err) == (2, True)


@pytest.mark.parametrize("victim", ["port.py", "helper.py", "link.c", "rows.csv"])
def test_an_export_overwrites_nothing_that_it_reads(victim, cli, tmp_path):
    (tmp_path / "helper.py").write_text("def twice(x): return x * 2")
    (tmp_path / "port.py").write_text("from helper import twice\ndef port(x): return twice(x)")
    (tmp_path / "rows.csv").write_text("x,result\n1,2\n")
    (tmp_path / "link.c").symlink_to("helper.py")
    before = (tmp_path / victim).read_text()
    options = ["--to", "c", "--against", tmp_path / "rows.csv", "-o", tmp_path / victim]
    assert cli("export", f"{tmp_path}/port.py:port", *options).status == 2
    assert (tmp_path / victim).read_text() == before


def test_every_integer_type_goes_in_and_comes_out(language, tmp_path):
    source = """
        def port(a, b, c, d, e, f, g, h):
            return a + 1, b * 3, c - d, d >> 1, e, f // 7, g ^ 5, h % 1000
    """
    (function,) = functions(tmp_path, source, "port")
    kinds = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]
    fields = [
        Field(name, kind, *integer_limits(kind))
        for name, kind in zip("abcdefgh", kinds, strict=True)
    ]
    inputs = random_inputs(fields, 200)
    results = PythonPort(function).run(inputs, {f"out_{kind}": kind for kind in kinds})
    expected = {name: narrow(values, name.removeprefix("out_")) for name, values in results.items()}
    export = export_port(PythonPort(function), language, Samples(inputs, expected))
    assert (export.same, export.notes) == (True, ()), f"{export}\n{export.source}"
