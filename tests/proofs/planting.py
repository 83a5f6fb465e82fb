"""Seeded random ports, each with a twin that is spelled differently and one with a planted fault.

A fault counts only with a witness: an input on which real runs differ, found without the prover.
"""

import random
from dataclasses import dataclass

from samebits.bits import f32, from_word, to_word
from samebits.symbolic.semantics import same
from tests.proofs.writing import functions

SIGNATURE = "a: float, b: float, c: float, n: int"
_CONSTANTS = (0.1, 0.25, 0.3, 1.5, 3.0, 7.0, 0.017453, 127.0)
_ROUNDINGS = ("f32({} {} {})", "float(np.float32({}) {} np.float32({}))")
KINDS = (
    "input",
    "pair",
    "intermediate",
    "integer",
    "boundary",
    "nan",
    "zero",
    "constant",
    "grouping",
    "rounding",
    "raise",
)


@dataclass
class Planted:
    kind: str
    original: object
    twin: object
    faulty: object
    source: str


def _steps(generator):
    """Each step is (kind, three earlier values, operator, constant)."""
    names, steps = ["a", "b", "c"], []
    for number in range(generator.randint(4, 9)):
        kind = generator.choice(
            ["pair"] * 4 + ["scale", "triple", "branch", "clamp", "root", "bits", "loop"]
        )
        operands = [names[-1], *generator.choices(names, k=2)]
        steps.append((kind, operands, generator.choice("++-**"), generator.choice(_CONSTANTS)))
        names.append(f"t{number}")
    return steps


def _line(step, twin):
    kind, (x, y, z), op, constant = step

    def rounded(left, operator, right):
        if twin and operator in "+*":
            left, right = right, left
        return _ROUNDINGS[twin].format(left, operator, right)

    k = f"f32({constant})"
    return {
        "pair": rounded(x, op, y),
        "scale": rounded(x, "*", k),
        "triple": rounded(rounded(x, op, y), op, z),
        "branch": f"{y} if not {k} > {z} else {x}" if twin else f"{x} if {z} < {k} else {y}",
        "clamp": f"{k} if {k} < {x} else {x}" if twin else f"min({x}, {k})",
        "root": f"float(np.sqrt(np.float32(abs({x}))))" if twin else f"f32(math.sqrt(abs({x})))",
        "bits": rounded(x, "+", "n % 8" if twin else "(n & 7)").replace("n % 8", "(n % 8)"),
        "loop": f"functools.reduce(lambda s, v: {rounded('s', '+', 'v')}, [{y}, {z}], {x})",
    }[kind]


def _source(name, lines, last_lines=()):
    body = [f"t{at} = {line}" for at, line in enumerate(lines)]
    result = f"t{len(lines) - 1}"
    body += [line.format(result) for line in last_lines]
    return f"def {name}({SIGNATURE}):\n" + "".join(
        f"    {line}\n" for line in [*body, f"return {result}"]
    )


def _plant(kind, lines, row, generator, first_value):
    """The changed lines and the lines to add. The row is adjusted so that it may show the fault."""
    lines, nudge = list(lines), "    {0} = from_word(to_word({0}) ^ 1) if {0} == {0} else 0.0"

    def replace(old, new):
        for at, line in enumerate(lines):
            if old in line:
                lines[at] = line.replace(old, new, 1)
                return

    triggers = {
        "input": f"a == {row['a']!r}",
        "pair": f"b == {row['b']!r} and n == {row['n']}",
        "integer": f"(n * 2654435761) & 0xFFFFFFFF == {row['n'] * 2654435761 & 0xFFFFFFFF}",
        "intermediate": f"t0 == {first_value!r}",
    }
    if kind in triggers:
        return lines, [f"if {triggers[kind]}:", nudge]
    if kind == "raise":
        return lines, [f"1 / (c - {row['c']!r})"]
    if kind == "zero":
        row |= {name: generator.choice((0.0, -0.0)) for name in "abc"}
        return lines, ["{0} += 0.0"]
    constant = generator.choice(_CONSTANTS)
    if kind == "boundary":
        row[generator.choice("abc")] = f32(constant)
        replace(f" < f32({constant})", f" <= f32({constant})")
    elif kind == "nan":
        row[generator.choice("abc")] = float("nan")
        replace("min(", "(lambda v, k: v if v <= k else k)(")
    elif kind == "constant":
        replace(f"f32({constant})", repr(from_word(to_word(constant) + 1)))
    elif kind == "grouping":
        replace("f32(f32(", "f32((")
    else:
        replace("f32(0.", "(0.")
    return lines, []


def _outcome(function, row):
    try:
        return function(**row)
    except ZeroDivisionError:
        return None


def planted(seed, folder):
    generator = random.Random(seed)
    kind = KINDS[seed % len(KINDS)]
    while True:
        steps = _steps(generator)
        lines = [_line(step, False) for step in steps]
        row = {name: f32(generator.uniform(-50, 50)) for name in "abc"} | {
            "n": generator.getrandbits(31)
        }
        (first,) = functions(folder, _source("first", lines[:1]), "first")
        source = _source("original", lines) + _source("twin", [_line(step, True) for step in steps])
        source += _source("faulty", *_plant(kind, lines, row, generator, first(**row)))
        original, twin, faulty = functions(folder, source, "original", "twin", "faulty")
        wrong = _outcome(faulty, row)
        if wrong is None or not same(wrong, original(**row)):
            return Planted(kind, original, twin, faulty, source)
