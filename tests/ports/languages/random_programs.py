"""Seeded random functions in C, C++ and Rust, on which the model must agree with the real build."""

import random

import numpy as np

from samebits import load_port
from samebits.bits import DTYPES, is_integer_type, to_words
from samebits.captures.table import take_rows
from samebits.ir.interpreter import Stopped
from samebits.ir.statements import FaultKind
from samebits.ir.verifier import problems
from samebits.ports.port import PortFailure
from tests.ports.languages.models import run_model

TYPES = list(DTYPES)
C_TYPES = {name: f"{dtype.name}_t" for name, dtype in DTYPES.items()} | {
    "f32": "float",
    "f64": "double",
}
FLOAT_CALLS = {
    "sqrt": "sqrt",
    "floor": "floor",
    "round": "round",
    "fabs": "abs",
    "sin": "sin",
    "trunc": "trunc",
    "exp": "exp",
}
RUST_METHODS = [
    "wrapping_add",
    "wrapping_sub",
    "wrapping_mul",
    "saturating_add",
    "saturating_sub",
    "saturating_mul",
    "min",
    "max",
]


class Author:
    """Every function has one variable of each type, an array of each, and a structure of both."""

    def __init__(self, seed, suffix):
        self.random, self.is_rust, self.is_cpp = (
            random.Random(seed),
            suffix == "rs",
            suffix == "cpp",
        )

    def type(self, kind):
        return kind if self.is_rust else C_TYPES[kind]

    def cast(self, text, kind):
        return f"({text} as {kind})" if self.is_rust else f"(({C_TYPES[kind]}){text})"

    def place(self, kind, depth):
        index = (
            f"({self.value('u8', depth - 1)} % 3)" if depth > 0 else str(self.random.randrange(3))
        )
        index += " as usize" if self.is_rust else ""
        return self.random.choice([f"v_{kind}", f"v_{kind}", f"s.m_{kind}", f"s.a_{kind}[{index}]"])

    def literal(self, kind):
        text = str(
            self.random.choice([1, 2, 3, 7, 100])
            if is_integer_type(kind)
            else round(self.random.uniform(0, 9), 3)
        )
        return text + (kind if self.is_rust else "f" if kind == "f32" else "")

    def value(self, kind, depth):
        choice, pick = self.random.random(), self.random.choice
        if depth <= 0 or choice < 0.1:
            return self.place(kind, depth)
        a = self.value(kind, depth - 1)
        b = self.literal(kind) if self.random.random() < 0.3 else self.value(kind, depth - 1)
        if choice < 0.3:
            other = pick(TYPES)
            # Most conversions of floats to narrow integers would be undefined in C.
            if not self.is_rust and is_integer_type(kind) and not is_integer_type(other):
                return self.cast(
                    self.cast(f"fmod({self.value(other, depth - 1)}, 1e10)", "i64"), kind
                )
            return self.cast(self.value(other, depth - 1), kind)
        if choice < 0.4:
            test = self.test(depth - 1)
            return (
                f"(if {test} {{ {a} }} else {{ {b} }})" if self.is_rust else f"({test} ? {a} : {b})"
            )
        if choice < 0.55 and not is_integer_type(kind):
            name, method = pick(list(FLOAT_CALLS.items()))
            return (
                f"{a}.{method}()" if self.is_rust else f"{name}{'f' if kind == 'f32' else ''}({a})"
            )
        if choice < 0.65 and self.is_cpp:
            return f"std::{pick(['min', 'max'])}<{C_TYPES[kind]}>({a}, {b})"
        if not is_integer_type(kind):
            return f"({a} {pick('+-*/')} {b})"
        if choice < 0.75 and self.is_rust:
            return f"{a}.{pick(RUST_METHODS)}({b})"
        op = pick(["&", "|", "^", "/", "%", ">>", "<<", *("" if self.is_rust else "+-+-*")])
        b = {"/": f"({b} | 1)", "%": f"({b} | 1)", ">>": f"({b} & 7)", "<<": f"({b} & 7)"}.get(
            op, b
        )
        op = "+" if self.random.random() < 0.05 else op
        return self.cast(f"({a} {op} {b})", kind)

    def test(self, depth):
        kind, pick = self.random.choice(TYPES), self.random.choice
        left, op = self.value(kind, depth), pick(["<", "<=", ">", ">=", "==", "!="])
        test = f"({left} {op} {self.value(kind, depth)})"
        return (
            f"({test} {pick(['&&', '||'])} !{self.test(depth - 1)})"
            if depth > 0 and self.random.random() < 0.3
            else test
        )

    def block(self, depth, count):
        return "\n".join(self.statement(depth) for _ in range(count))

    def statement(self, depth):
        choice, kind = self.random.random(), self.random.choice(TYPES)
        if depth and choice < 0.2:
            test, arms = self.test(1), [self.block(depth - 1, count) for count in (2, 1)]
            return f"if {test} {{ {arms[0]} }} else {{ {arms[1]} }}"
        if depth and choice < 0.35:
            head = "for _ in 0..v_u8 % 4" if self.is_rust else "for (int i = v_u8 % 4; i > 0; i--)"
            leave = f"if {self.test(0)} {{ {self.random.choice(['break', 'continue'])}; }}"
            return f"{head} {{ {self.block(depth - 1, 1)} {leave} {self.block(depth - 1, 1)} }}"
        if choice < 0.45:
            return f"s = turn(s, &{'mut ' if self.is_rust else ''}v_f32);"
        return f"{self.place(kind, 1)} = {self.value(kind, 3)};"

    def source(self):
        body, ending = self.block(2, 8), "".join(f"s.m_{kind} = v_{kind};" for kind in TYPES)
        turn = "let old = s.a_f32[1]; s.a_f32[1] = *x; *x = old;"
        if self.is_rust:
            members = "".join(f"m_{kind}: {kind}, a_{kind}: [{kind}; 3]," for kind in TYPES)
            start = "".join(f"let mut v_{kind} = s.a_{kind}[2];" for kind in TYPES)
            return f"""struct S {{ {members} }}
                fn turn(mut s: S, x: &mut f32) -> S {{ {turn} s }}
                fn f(mut s: S) -> S {{ {start}\n{body}\n{ending} s }}"""
        members = "".join(f"{C_TYPES[kind]} m_{kind}, a_{kind}[3];" for kind in TYPES)
        start = "".join(f"{C_TYPES[kind]} v_{kind} = s.a_{kind}[2];" for kind in TYPES)
        algorithm = "#include <algorithm>" if self.is_cpp else ""
        return f"""#include <math.h>\n#include <stdint.h>\n{algorithm}
            typedef struct {{ {members} }} S;
            static S turn(S s, float *x) {{ {turn.replace("let", "float")} return s; }}
            S f(S s) {{ {start}\n{body}\n{ending} return s; }}"""


def _column(kind, count, generator):
    if is_integer_type(kind):
        words = generator.integers(0, 1 << 64, count, np.uint64).view(np.int64)
        return (words >> generator.integers(0, 64, count)).astype(DTYPES[kind])
    values = generator.normal(size=count) * 10.0 ** generator.integers(-3, 6, count)
    special = generator.choice([0.0, -0.0, np.inf, np.nan, 0.5, 1e-40], count)
    return np.where(generator.random(count) < 0.03, special, values).astype(DTYPES[kind])


def compare(seed, suffix, folder, count):
    """How many rows were compared, and how many the model stopped. Fails if the two disagree.

    Which NaN comes out is up to the compiler, so all count as one.
    """
    path = folder / f"random_{seed}.{suffix}"
    path.write_text(Author(seed, suffix).source())
    port, generator = load_port(f"{path}:f"), np.random.default_rng(seed)
    program = port.program()
    assert not [
        each for one in program.module.functions.values() for each in problems(one, program.module)
    ]
    arguments = {field.name: _column(field.type, count, generator) for field in port.inputs}
    rows = zip(*(to_words(column).tolist() for column in arguments.values()), strict=True)
    modelled = [run_model(program, row) for row in rows]
    stopped = [at for at, each in enumerate(modelled) if isinstance(each, Stopped)]
    kept = [at for at in range(count) if at not in stopped]
    real = port.run_fields(take_rows(arguments, np.array(kept, int)))
    for place, (name, values) in enumerate(real.items()):
        words = np.array([modelled[at][place] for at in kept], to_words(values).dtype)
        both_nan = np.isnan(values) & np.isnan(words.view(values.dtype))
        assert ((words == to_words(values)) | both_nan).all(), (path, name)
    for at in stopped[:3]:
        assert modelled[at].kind is (
            FaultKind.EXCEPTION if suffix == "rs" else FaultKind.UNDEFINED
        ), (path, modelled[at])
        if suffix == "rs":
            try:
                port.run_fields(take_rows(arguments, np.array([at])))
            except PortFailure:
                continue
            raise AssertionError(f"{path}: only the model panics on row {at}")
    return len(kept), len(stopped)
