"""The constants to fit, as the user names them or as the port suggests them."""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from samebits.ports.languages.source_port import SourcePort
from samebits.ports.port import Port
from samebits.ports.python import PythonPort
from samebits.ports.source import read_port
from samebits.repair.python.instrumentation import children
from samebits.repair.python.syntax import number_of
from samebits.support.errors import BadInput

Start = float | tuple[float, float] | None
Wanted = Mapping[str, Start] | Sequence[str] | str | None

WIDE_SCAN = 10_000.0
"""The default range, either way. It holds the offsets that games add to noise and angles."""
MOST_CONSTANTS = 32
"""Each step of least squares runs the port twice for every constant."""


@dataclass(frozen=True)
class WantedConstant:
    name: str
    """A parameter, a module's constant, or a literal as the source spells it."""
    start: float | None = None
    scan: tuple[float, float] | None = None
    type: Literal["f32", "f64"] | None = None
    """How a library takes it."""

    @property
    def span(self) -> tuple[float, float]:
        reach = max(WIDE_SCAN, 2 * abs(self.start or 0))
        return self.scan or (-reach, reach)


def parse_constants(wanted: Wanted) -> list[WantedConstant]:
    """From `{"shift": (-8000, 8000)}`, or from texts: `NAME[:TYPE][=START|=LOW..HIGH]`."""
    if isinstance(wanted, Mapping):
        constants = [_constant(str(name), start) for name, start in wanted.items()]
    else:
        constants = [
            _parse(text) for text in ([wanted] if isinstance(wanted, str) else wanted or ())
        ]
    if len({each.name for each in constants}) < len(constants):
        raise BadInput("a constant is named twice")
    return constants


def _parse(text: str) -> WantedConstant:
    name, equals, start = (part.strip() for part in text.partition("="))
    try:
        ends = [float(end) for end in start.split("..", 1)] if equals else []
    except ValueError:
        raise BadInput(
            f"{text!r} has no readable start or range", hint="Write shift=1.5 or shift=-8000..8000."
        ) from None
    return _constant(name, (ends[0], ends[1]) if len(ends) == 2 else next(iter(ends), None))


def _constant(heading: str, start: Start) -> WantedConstant:
    name, _, word_type = heading.partition(":")
    if not name or word_type not in ("", "f32", "f64"):
        raise BadInput(
            f"{heading!r} does not name a constant", hint="Write NAME, NAME:f32 or NAME:f64."
        )
    ends = [] if start is None else list(start) if isinstance(start, tuple | list) else [start]
    is_rising = len(ends) < 2 or (len(ends) == 2 and ends[0] < ends[1])
    if not (is_rising and all(math.isfinite(end) and abs(end) < 1e38 for end in ends)):
        raise BadInput(f"the start of {name} must be a finite number or a rising range")
    width = word_type or None
    if len(ends) == 2:
        return WantedConstant(name, None, (float(ends[0]), float(ends[1])), width)  # type: ignore[arg-type]
    return WantedConstant(name, float(ends[0]) if ends else None, None, width)  # type: ignore[arg-type]


def as_number(name: str) -> float | None:
    """The value of a constant that is named by its literal, with any suffix such as C's `f`."""
    try:
        return float(re.sub(r"(?<=[\d.])_?(f|f32|f64)$", "", name))
    except ValueError:
        return None


def suggested_constants(port: Port, columns: set[str]) -> list[WantedConstant]:
    """The parameters that no column feeds; or else the port's float constants and literals."""
    if isinstance(port, SourcePort):
        # The constants in its text are found by running it, once the rows are known.
        unfed = [
            each.name for each in port.parameters if each.required and each.name not in columns
        ]
        return list(map(WantedConstant, unfed))
    if not isinstance(port, PythonPort):
        raise BadInput(
            f"no constant of {port.name} is named",
            hint="Name each, in the order of its parameters: --constant shift=-8000..8000.",
        )
    names = [
        name
        for name, each in port.signature.parameters.items()
        if name not in columns and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        if each.default is each.empty or isinstance(each.default, float)
    ]
    if not names:
        source = read_port(port.function)
        outer = [pair for function in source.functions for pair in function.outer_values().items()]
        names = [name for name, value in outer if isinstance(value, float) and "." not in name]
        names += _float_literals(source.entry.node)
    if not names:
        raise BadInput(f"{port.name} has no constant to fit", hint="Name one with --constant.")
    return [WantedConstant(name) for name in dict.fromkeys(names)]


def _float_literals(node: ast.AST) -> list[str]:
    if (value := number_of(node)) is not None:
        return [repr(value)] if isinstance(value, float) and value else []
    return [name for child in children(node) for name in _float_literals(child)]
