"""Evaluation order, aliasing, exceptions and wide integers are right, or are refused."""

import itertools
import math

import pytest

from samebits import BadInput, f32
from samebits.export import export_port, lowering
from samebits.ports.python import PythonPort
from tests.export.batch import Batch
from tests.export.random_ports import random_port, random_rows
from tests.proofs.writing import functions

SHARED = """
@dataclasses.dataclass
class Rng:
    seed: int
def draw(r):
    r.seed = (r.seed * 69069 + 1) & 0xFFFF
    return r.seed
def halve(v):
    v[0] = f32(v[0] / 2)
    return v[0]
def mix(a, b):
    a[0] = f32(b[1] + 1)
    a[1] = f32(b[0] * 3)
def root(v):
    if v < 0:
        raise ValueError
    return math.sqrt(v)
"""
PORTS = {
    "a field before a call that changes it": "r = Rng(n & 255); return r.seed + draw(r) + r.seed",
    "an item before a call that changes it": "v = [x, 1.0]; return v[0] - halve(v), v[0]",
    "arguments from left to right": "r = Rng(n & 255); return max(draw(r), draw(r) >> 1), r.seed",
    "an augmented store reads first": "v = [x, 1.0]; v[0] += halve(v); return v[0]",
    "a walrus after a read": "return x + (x := f32(x * 2)) + x",
    "a closure sees later assignments": "g = lambda: x; x = f32(x + 1); return g()",
    "a loop's end is read once": "k = n & 3\nfor i in range(k): k += 1\nreturn k",
    "a loop's variable after it": "i = 9\nfor i in range(n & 3): pass\nreturn i",
    "a chosen list": "a, b = [x], [x]; c = a if n > 0 else b; c[0] = 5.0; return a[0], b[0]",
    "a list chosen by a statement": """
        a, b = [x, 1.0], [x, 2.0]
        c = a
        if n & 1: c = b
        halve(c)
        return a[0], b[0]""",
    "one list as two arguments": "v = [x, 2.0]; mix(v, v); return v",
    "a copy keeps its items": "v = [x, 2.0]; w = v[:]; v[n & 1] = 7.0; return v + w",
    "a row that is there twice": "m = [[x, 1.0]] * 2; m[n & 1][0] = 3.0; return m[0][0], m[1][0]",
    "the logarithm of zero": """
        try: return math.log(abs(x)) > 0
        except ValueError: return 7""",
    "a helper raises": """
        try: return root(x) + 1 / (n - 3)
        except ValueError: return -1.0
        except ZeroDivisionError: return -2.0""",
    "stores before the exception stay": """
        total = 0
        try:
            for i in range(4): total += 12 // (n - i)
        except ArithmeticError: total = -total
        else: total += 1
        return total""",
    "an index out of range": """
        try: return (1.5, x, 3.0)[n]
        except IndexError: return 0.0""",
    "int of a NaN or an infinity": """
        try: return int(x) & 255
        except ValueError: return -1
        except OverflowError: return -2""",
    "an int has no negative zero": "v = 0 if n > 0 else x; return -v, v * -1",
    "a float32 on one path only": "v = np.float32(x) if n > 0 else x; return float(v * 0.1)",
    "None is false": "v = None if n > 0 else x; return v or 4.0",
    "the low bits of a large float": "return int(x) & 0xFFFF, math.floor(x) % 256, x - int(x)",
    "a 64-bit hash": """
        h = n & 0xFFFFFFFFFFFFFFFF
        h = (h ^ h >> 33) * 0xFF51AFD7ED558CCD & 0xFFFFFFFFFFFFFFFF
        return h, h // 3, h % 1000, float(h), h > 1 << 62""",
    "a wide integer is rounded once": "return f32((n & 1) + (1 << 62) + (1 << 38))",
    "one to an infinite power": "return math.pow(-1.0 if n & 1 else 1.0, x * math.inf)",
    "floor division": "return n // 7, n % -3, 100 // n, -100 % n, x % 2.5",
}
FLOATS = [0.0, -0.0, 1.0, -2.5, 70000.5, f32(1e20), f32(-3e19), math.inf, math.nan]
ROWS = list(itertools.product(FLOATS, [0, 1, 2, 3, -1, -4, 3001, 2**31 - 1, -(2**31)]))
TOOLS = {"c": "cc", "rust": "rustc", "typescript": "node"}


def port_of(folder, body):
    lines = [line.removeprefix(" " * 8) for line in body.strip("\n").split("\n")]
    source = SHARED + "def port(x, n: int):\n" + "".join(f"    {line}\n" for line in lines)
    return functions(folder, source, "port")[0]


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    folder, batch = tmp_path_factory.mktemp("ports"), Batch()
    for label, body in PORTS.items():
        batch.add(label, port_of(folder, body), ROWS)
    for seed in range(20):
        batch.add(seed, *functions(folder, random_port(seed), "port"), random_rows(seed))
        batch.add_pair(seed, folder)
    return batch


@pytest.mark.parametrize("language", TOOLS)
def test_compiled_code_does_what_python_does(batch, language, program):
    program(TOOLS[language])
    assert batch.differences(language) == []


def test_few_are_refused(batch):
    assert not batch.refused.keys() & PORTS.keys()
    assert len(batch.refused.keys() & range(20)) <= 5
    assert sum(str(case.label).startswith("pair") for case in batch.cases) >= 5


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "a = [x, 1.0]; b = a\nif n: b = [2.0, x]\nb[0] = 5.0\nreturn a[0]",
            "changed through one name and read through another",
        ),
        (
            "if n == 1 << 20: return {'speed': x, 'damage': 9}\nreturn {'speed': x}",
            "returns 'damage' for some inputs only",
        ),
        ("global SEEN; SEEN = x; return x", "not modelled"),
    ],
)
def test_what_would_be_wrong_is_refused(body, message, tmp_path):
    with pytest.raises(BadInput, match=message):
        export_port(PythonPort(port_of(tmp_path, body)), "c", count=5)


def test_a_helper_of_constants_that_keeps_state_is_not_folded(tmp_path):
    source = (
        "seen = []\ndef tick(k): seen.append(k); return len(seen)\ndef port(x): return x + tick(1)"
    )
    with pytest.raises(BadInput, match="outlives the call"):
        export_port(PythonPort(*functions(tmp_path, source, "port")), "c", count=5)


def test_limits_are_stated_in_the_code(tmp_path, program):
    program("cc")
    export = export_port(PythonPort(port_of(tmp_path, "return int(x) // 3 + 1 / n")), "c", count=50)
    header = " ".join(export.source.replace("//", "").split())
    assert export.same
    assert "an integer beyond 64 bits" in header
    assert "ZeroDivisionError" in header


@pytest.mark.parametrize("rare", ["x > 1e30", "x != x", "(n * 69069 + 1) & 0xFFFFF == 12345"])
def test_the_recheck_finds_a_fault_on_a_branch_that_no_sample_takes(
    rare, tmp_path, program, monkeypatch
):
    program("cc")
    monkeypatch.setattr(lowering._FunctionLowering, "_if", lambda *_: lowering.form.Comment("lost"))
    export = export_port(
        PythonPort(port_of(tmp_path, f"if {rare}: return 1\nreturn 2")), "c", count=50
    )
    assert (export.same, export.exact, export.edge_exact < export.edge_total) == (False, 50, True)
