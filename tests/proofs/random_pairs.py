"""Seeded pairs of Python functions that differ at exactly one input.

A function is a chain of steps: arithmetic, and the carriers of `carriers.txt`, which pass a value
through classes, containers, closures, exceptions or NumPy. In the port, one carrier or the result
is spoiled at one input. The twin is the port without that, so it equals the original.
"""

import random
import re
from dataclasses import dataclass
from pathlib import Path

from samebits import f32

PRELUDE = """\
import collections, dataclasses, enum, functools, math, struct, typing
import numpy as np
from samebits import f32
"""
_SECTIONS = re.findall(
    r"^--- (\w+): (\w+)\n(.*?)(?=^--- |\Z)",
    Path(__file__).with_name("carriers.txt").read_text(),
    re.MULTILINE | re.DOTALL,
)
CARRIERS = {name: text for name, _, text in _SECTIONS}
MODELLED = [name for name, status, _ in _SECTIONS if status == "modelled"]
REFUSED = [name for name, status, _ in _SECTIONS if status == "refused"]

_ARITHMETIC = (
    *("f32(v * {c})", "f32(v + {c})", "v - {c}", "f32(v / {c})", "-v", "f32(v + (n & 7))"),
    *("v if v > {c} else v * 0.5", "float(np.float32(v) * {c})", "f32(abs(v) + x)"),
)
_RESULTS = {
    "v": ("None", "(v,)"),
    "(v, n)": ("(v, n, 0)", "(v,)", "[v, n]", "(v, n + 1)"),
    "[v, [n]]": ("[v, []]", "[v, [n, n]]", "[v, (n,)]"),
    '{"speed": v, "count": n}': (
        '{"speed": v}',
        '{"speed": v, "Count": n}',
        '{"speed": v, "count": n, "damage": 9}',
    ),
}
"""What a function returns, and what the port may return in its place."""


@dataclass(frozen=True)
class Pair:
    source: str
    """A module with `original`, `port` and `twin`, each of `(x: float, n: int)`."""
    rare: dict
    """The one input at which the port differs."""
    carriers: tuple[str, ...]

    def write(self, folder: Path, name: str) -> Path:
        path = folder / f"{name}.py"
        path.write_text(self.source)
        return path


def pair(seed: int) -> Pair:
    generator = random.Random(seed)
    while not _differs(candidate := _candidate(generator)):
        pass
    return candidate


def _candidate(generator):
    choice = generator.choice
    rare = {"x": f32(generator.uniform(-900, 900)), "n": generator.randrange(1000, 2**31)}
    tests = f"x == {rare['x']!r}", f"n == {rare['n']}"
    hit = choice(("({}) and ({})", "({}) & ({})", "({}) + ({}) == 2")).format(*tests)
    carriers = generator.sample(MODELLED, generator.randint(1, 3))
    if generator.random() < 0.3:
        carriers[0] = choice(REFUSED)
    spoiled = carriers[0] if generator.random() < 0.85 else None
    steps = [choice(_ARITHMETIC).format(c=f32(generator.uniform(0.1, 9))) for _ in range(3)]
    steps = steps[: generator.randint(1, 3)] + carriers
    generator.shuffle(steps)
    result = choice(list(_RESULTS))
    endings = [f"return {other}" for other in _RESULTS[result]] + ["raise ValueError"]

    def function(name, *, has_carriers, is_spoiled=False):
        lines = [f"def {name}(x: float, n: int):", "v = x"]
        for step in steps:
            if step not in CARRIERS:
                lines.append(f"v = {step}")
            elif has_carriers:
                lines.append(f"v = {step}(v, {hit if is_spoiled and step == spoiled else False})")
        if is_spoiled and not spoiled:
            lines += [f"if {hit}:", f"    {choice(endings)}"]
        return "\n    ".join([*lines, f"return {result}\n"])

    functions = (
        function("original", has_carriers=generator.random() < 0.3),
        function("port", has_carriers=True, is_spoiled=True),
        function("twin", has_carriers=True),
    )
    source = "\n".join([PRELUDE, *(CARRIERS[name] for name in carriers), *functions])
    return Pair(source, rare, tuple(carriers))


def outcome(function, *args, **options):
    """Text that tells apart any two results or classes of exception."""
    try:
        return repr(function(*args, **options))
    except Exception as error:
        return type(error).__name__


def _differs(candidate):
    """Later arithmetic can round the difference away."""
    module = {"__name__": __name__}
    exec(candidate.source, module)
    return outcome(module["port"], **candidate.rare) != outcome(
        module["original"], **candidate.rare
    )
