"""Random C-like functions, each with a naive Python port and differences planted between the two.

gcc compiles the originals. Nothing here shares code with `explain`: a function is a list of
statements over tuples, printed once as C and once as Python.
"""

import ctypes
import math
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samebits import check, explain
from samebits.captures.table import Samples

ROWS = 300
FIRST_UNFINISHED_SEED = 10_000
KINDS = (
    "double literal", "double variable", "fma", "order", "reciprocal", "truncated", "ulps",
    "comparison", "conversion", "alias",
)  # fmt: skip
KNOWN = (
    math.pi / 180,
    180 / math.pi,
    1 / 3,
    2 / 3,
    math.pi,
    math.tau,
    math.sqrt(0.5),
    1 / 255,
    1 / 6,
    math.log(2),
)
TABLE_SIZES = (16, 32, 64, 100, 256)
FLAGS = ("-O1", "-ffp-contract=off", "-shared", "-fPIC")


@dataclass
class Pair:
    """One expression in both languages."""

    c: str
    python: str


@dataclass
class Case:
    seed: int
    c: str
    python: str
    inputs: dict
    outputs: int
    planted: list


class Author:
    def __init__(self, seed, missing_term):
        self.seed, self.random = seed, random.Random(seed)
        self.pending = self.random.sample(KINDS, self.random.choice((1, 2, 2, 3, 3, 4)))
        self.planted, self.missing_term = [], missing_term
        self.all_literals_double = self.random.random() < 0.25
        self.in_numpy = self.random.random() < 0.1
        self.inputs = {
            name: self.random.choice(((-10, 10), (0.01, 1), (1, 300), (-2, 2)))
            for name in "abcde"[: self.random.randint(2, 5)]
        }
        self.names, self.unused = list(self.inputs), []
        self.c_top, self.python_top, self.c, self.python = [], [], [], []
        self.depth = 1

    def plants(self, kind, chance=0.5):
        if kind in self.pending and self.random.random() < chance:
            self.planted.append(kind)
            if self.random.random() < 0.75:
                self.pending.remove(kind)
            return True
        return False

    def literal(self):
        choose = self.random
        value = float(f"{choose.uniform(0.05, 9):.{choose.randint(1, 4)}g}")
        python = repr(value)
        if self.plants("truncated"):
            value = choose.choice(KNOWN)
            python = f"{value:.{choose.randint(4, 6)}g}"
        elif self.plants("ulps"):
            word = np.float32(value).view(np.int32) + choose.choice((-3, -2, -1, 1, 2, 3))
            python = str(np.int32(word).view(np.float32))
        is_double = self.all_literals_double or self.plants("double literal")
        if choose.random() < 0.2:
            self.python_top.append(f"K{len(self.python_top)} = {python}")
            python = f"K{len(self.python_top) - 1}"
        return Pair(repr(value) + ("" if is_double else "f"), python)

    def name(self):
        name = self.unused.pop() if self.unused else self.random.choice(self.names)
        return Pair(name, name)

    def chain(self, parts, op):
        """Left to right in Python. In C, maybe in another order and grouping."""
        python = f" {op} ".join(part.python for part in parts)
        texts = [part.c for part in parts]
        if len(parts) > 2 and self.plants("order", 0.7):
            while len(texts) > 1:
                self.random.shuffle(texts)
                texts.append(f"({texts.pop()} {op} {texts.pop()})")
        return Pair(f"({f' {op} '.join(texts)})", python)

    def factor(self, depth):
        roll = self.random.random()
        if roll < 0.15 and depth:
            inner = self.sum(depth - 1)
            return Pair(inner.c, f"({inner.python})")
        if roll < 0.21:
            name, shift = self.name(), self.literal()
            root = "sqrt" if self.all_literals_double else "sqrtf"
            return Pair(
                f"{root}({name.c} * {name.c} + {shift.c})",
                f"math.sqrt({name.python} * {name.python} + {shift.python})",
            )
        if roll < 0.27:
            one, other, which = self.name(), self.literal(), self.random.choice(("min", "max"))
            return Pair(f"f{which}f({one.c}, {other.c})", f"{which}({one.python}, {other.python})")
        return self.name()

    def product(self, depth):
        parts = [self.factor(depth) for _ in range(self.random.choice((1, 1, 2, 2, 3)))]
        if self.random.random() < 0.55:
            parts.insert(self.random.randrange(len(parts) + 1), self.literal())
        whole = self.chain(parts, "*")
        if self.random.random() < (0.5 if "reciprocal" in self.pending else 0.12):
            name, number = self.name(), self.random.choice((3, 7, 60, 127, 1000))
            by = self.random.choice(
                (
                    Pair(f"{number}.0f", str(number)),
                    Pair(f"(fabsf({name.c}) + 1)", f"(abs({name.python}) + 1)"),
                )
            )
            c = (
                f"({whole.c} * (1.0f / {by.c}))"
                if self.plants("reciprocal", 0.8)
                else f"({whole.c} / {by.c})"
            )
            return Pair(c, f"{whole.python} / {by.python}")
        return whole

    def sum(self, depth=1):
        parts = [
            self.product(depth) for _ in range(self.random.choice((2, 2, 3, 4) if depth else (2,)))
        ]
        if self.plants("fma", 0.6):
            x, y, rest = self.name(), self.name(), self.chain(parts[1:], "+")
            python = f"{rest.python} + {x.python} * {y.python}"
            return Pair(
                f"_Generic({rest.c} + {x.c} + {y.c}, float: fmaf, double: fma)"
                f"({x.c}, {y.c}, {rest.c})",
                python,
            )
        if len(parts) == 2 and self.random.random() < 0.4:
            return Pair(f"({parts[0].c} - {parts[1].c})", f"{parts[0].python} - {parts[1].python}")
        return self.chain(parts, "+")

    def line(self, c, python):
        self.c.append(c)
        self.python += ["    " * self.depth + each for each in python.split("\n")]

    def declare(self, value):
        name = f"v{len(self.names)}"
        kind = "double" if self.plants("double variable") else "float"
        self.line(f"{kind} {name} = {value.c};", f"{name} = {value.python}")
        self.names.append(name)
        self.unused.append(name)
        return name

    def assignment(self):
        self.declare(self.random.choice((self.sum, self.sum, self.product))(1))

    def loop(self):
        total, gain = self.declare(Pair("0", "0.0")), self.declare(self.literal())
        self.unused.remove(total), self.unused.remove(gain), self.names.remove(total)
        count, term, fade = self.random.randint(2, 5), self.product(0), self.literal()
        self.names.append(total), self.unused.append(total)
        self.line(
            f"for (int k = 0; k < {count}; k++) "
            f"{{ {total} += {gain} * {term.c}; {gain} *= {fade.c}; }}",
            f"for k in range({count}):\n"
            f"    {total} += {gain} * ({term.python})\n    {gain} *= {fade.python}",
        )

    def helper(self):
        name, outer = f"helper{len(self.c_top)}_{self.seed}", (self.names, self.unused)
        self.names, self.unused = ["p", "q"], ["p", "q"]
        body = self.sum(0)
        self.names, self.unused = outer
        self.c_top.append(f"static float {name}(float p, float q) {{ return {body.c}; }}")
        definition = f"def {name}(p, q):\n    return {body.python}"
        if self.random.random() < 0.4:
            self.line("", definition)
        else:
            self.python_top.append(definition)
        one, other = self.product(0), self.name()
        self.declare(Pair(f"{name}({one.c}, {other.c})", f"{name}({one.python}, {other.python})"))

    def branch(self):
        tested, edge = f"s{len(self.names)}", self.random.choice((1, 2, 2.5))
        self.inputs[tested] = "grid"
        name, change = self.declare(self.product(0)), self.sum(0)
        python, c = self.random.choice((("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")))
        c = c if self.plants("comparison", 1) else python
        self.line(
            f"if ({tested} {c} {edge}) {name} = {change.c};",
            f"if {tested} {python} {edge}:\n    {name} = {change.python}",
        )
        self.unused.append(name)

    def conversion(self):
        source, scale = self.random.choice(list(self.inputs)), self.random.choice((3.7, 12.5, 0.9))
        argument = f"{source} * {scale}f"
        c = f"(int)({argument})"
        if self.plants("conversion", 1):
            c = self.random.choice(
                (
                    f"(int)floorf({argument})",
                    f"(int)lrintf({argument})",
                    f"(int)({argument} + 0.5f)",
                    f"(int)ceilf({argument})",
                )
            )
        whole, step = f"n{len(self.names)}", self.literal()
        self.line(f"int {whole} = {c};", f"{whole} = int({source} * {scale})")
        self.declare(Pair(f"{whole} * {step.c}", f"{whole} * {step.python}"))

    def table(self):
        choose, tag = self.random, len(self.names)
        size, table = choose.choice(TABLE_SIZES), f"TABLE{tag}_{self.seed}"
        self.python_top.append(f"{table} = [(i * 37 % 101 - 50) / 49 for i in range({size})]")
        entries = ", ".join(repr((i * 37 % 101 - 50) / 49) for i in range(size))
        self.c_top.append(f"static const float {table}[] = {{{entries}}};")
        shift = round(choose.uniform(0, size / 2), 2)
        written = (
            round(shift + size * choose.choice((-9, -4, -1, 2, 7)), 2)
            if self.plants("alias", 1)
            else shift
        )
        source, scale = choose.choice(list(self.inputs)), self.literal()
        at = self.declare(
            Pair(f"{source} * {scale.c} + {shift}f", f"{source} * {scale.python} + {written}")
        )
        self.unused.remove(at), self.names.remove(at)
        self.names.append(source)
        self.line(f"int i{tag} = (int)floor({at});", f"i{tag} = math.floor({at})")
        low, high = (
            Pair(f"{table}[(({each}) % {size} + {size}) % {size}]", f"{table}[({each}) % {size}]")
            for each in (f"i{tag}", f"i{tag} + 1")
        )
        self.declare(
            Pair(
                f"{low.c} + ({at} - i{tag}) * ({high.c} - {low.c})",
                f"{low.python} + ({at} - i{tag}) * ({high.python} - {low.python})",
            )
        )

    def result(self):
        value = self.random.choice((self.sum, self.product))(0)
        while self.unused:
            value = (
                self.chain([value, self.name()], "+")
                if self.random.random() < 0.7
                else self.scaled(value)
            )
        return value

    def scaled(self, value):
        name = self.name()
        return Pair(f"({value.c} * {name.c})", f"({value.python}) * {name.python}")

    def case(self):
        needed = {"comparison": self.branch, "conversion": self.conversion, "alias": self.table}
        blocks = [needed[kind] for kind in self.pending if kind in needed]
        usual = (self.assignment,) * 5 + (
            self.loop,
            self.loop,
            self.helper,
            self.helper,
            *needed.values(),
        )
        blocks += self.random.choices(usual, k=self.random.randint(1, 3) - (len(blocks) > 1))
        for block in self.random.sample(blocks, len(blocks)):
            block()
        results = [self.result() for _ in range(self.random.choice((1, 1, 1, 2, 3)))]
        if self.missing_term:
            x, y = (self.random.choice(list(self.inputs)) for _ in range(2))
            size = 10 ** self.random.uniform(-5, -1)
            results[
                0
            ].c = f"{results[0].c} + {size:.2e}f * fabsf({results[0].c}) * {x} / (fabsf({y}) + 1)"
            self.planted.append("missing term")
        stores = " ".join(f"out[{place}] = {value.c};" for place, value in enumerate(results))
        signature = ", ".join(f"float {name}" for name in self.inputs)
        c = [*self.c_top, f"void case{self.seed}({signature}, float *out) {{", *self.c, stores, "}"]
        casts = [f"    {name} = np.float32({name})" for name in self.inputs if self.in_numpy]
        python = [
            "import math" + "\n\nimport numpy as np" * self.in_numpy, *self.python_top,
            f"def port({', '.join(self.inputs)}):",
            *casts, *self.python, f"    return {', '.join(value.python for value in results)}",
        ]  # fmt: skip
        return Case(
            self.seed,
            "\n".join(c),
            "\n".join(python) + "\n",
            self.inputs,
            len(results),
            self.planted,
        )


def make_case(seed, *, missing_term=False):
    return Author(seed, missing_term).case()


def compile_originals(cases, folder, gcc="gcc"):
    source, library = Path(folder) / "originals.c", Path(folder) / "originals.so"
    source.write_text("#include <math.h>\n" + "\n".join(case.c for case in cases) + "\n")
    subprocess.run([gcc, *FLAGS, "-o", library, source, "-lm"], check=True)
    return ctypes.CDLL(str(library))


def capture(case, library, seed, rows=ROWS):
    """What the original returns for seeded inputs. A tested input is on a grid, to meet edges."""
    generator = np.random.default_rng([case.seed, seed])
    inputs = {
        name: (
            generator.integers(0, 8, rows) / 2 if span == "grid" else generator.uniform(*span, rows)
        ).astype(np.float32)
        for name, span in case.inputs.items()
    }
    results = np.zeros((rows, case.outputs), np.float32)
    for row, out in enumerate(results):
        arguments = (ctypes.c_float(values[row]) for values in inputs.values())
        library[f"case{case.seed}"](*arguments, ctypes.c_void_p(out.ctypes.data))
    return Samples(
        inputs, {f"out{place}": results[:, place].copy() for place in range(case.outputs)}
    )


def attempt(case, library, folder, rows=ROWS):
    """Explain the case's port, and check the file that this writes on inputs it has not seen."""
    port, fixed = Path(folder) / f"port{case.seed}.py", Path(folder) / f"fixed{case.seed}.py"
    port.write_text(case.python)
    explanation = explain(f"{port}:port", capture(case, library, 0, rows))
    if not explanation:
        return explanation, None
    explanation.write(fixed)
    return explanation, check(f"{fixed}:port", capture(case, library, 1))
