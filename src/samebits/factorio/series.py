"""Lists of points, and records that hold an expression's values at them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebits.bits import parse_number, ulp_distance
from samebits.captures.delimited import fold, read_delimited
from samebits.factorio.data.model import Expression
from samebits.factorio.tape.program import as_positions
from samebits.factorio.tape.runner import Floats
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, record_fields


def parse_point(text: str) -> tuple[float, float]:
    try:
        x, y = (parse_number(part, "f64") for part in text.strip("() ").split(","))
    except ValueError:
        raise BadInput(f"{text!r} is not a point", hint="Write X,Y, as in 10.5,-3.") from None
    return x, y


def read_points(path: StrPath) -> list[tuple[float, float]]:
    """The columns `x` and `y` of a table."""
    sheet = read_delimited(path, wanted=("x", "y"), headerless=("x", "y"))
    names = [fold(name.split(":")[0]) for name in sheet.header]
    if names.count("x") != 1 or names.count("y") != 1:
        raise BadInput(f"{path}: needs one column x and one column y, but has {sheet.header}")
    if not sheet.rows:
        raise BadInput(f"{path}: has no points")
    x, y = names.index("x"), names.index("y")
    points = []
    for line, row in zip(sheet.lines, sheet.rows, strict=True):
        try:
            points.append((_coordinate(row[x]), _coordinate(row[y])))
        except ValueError as error:
            raise BadInput(f"{path}, line {line}: {error}") from None
    return points


def _coordinate(text: str) -> float:
    """A hex word is a binary32. A decimal is read in full, since it is cut and not rounded."""
    is_word = text.lower().startswith("0x") and len(text) <= len("0x00000000")
    return float(parse_number(text, "f32" if is_word else "f64"))


@dataclass(frozen=True)
class Series:
    """One record of a series file. `expected` is what the game gave, if the record says."""

    name: object
    expression: Expression
    x: Floats
    y: Floats
    expected: Floats | None

    @staticmethod
    def of(record: Mapping[str, Any]) -> "Series":
        with record_fields("the series"):
            expression, words = record["expression"], record.get("value")
            if not isinstance(expression, str):
                expression = float(expression)
            x, y = as_positions(record["x"]), as_positions(record["y"])
            expected = None if words is None else _words(words).view(np.float32)
        if x.ndim != 1 or not x.size or x.shape != y.shape:
            raise BadInput("x and y must be lists of the same length, and not empty")
        if expected is not None and expected.shape != x.shape:
            raise BadInput(f"has {x.size} points, but {expected.size} values")
        return Series(record.get("name"), expression, x, y, expected)

    def outcome(self, values: Floats) -> dict[str, Any]:
        """The game's output loses the sign of zero, so -0 counts as +0."""
        outcome = {"name": self.name, "value": values.view(np.uint32).tolist()}
        if self.expected is not None:
            both_nan = np.isnan(values) & np.isnan(self.expected)
            wrong = np.flatnonzero((values != self.expected) & ~both_nan)
            outcome |= {"exact": values.size - wrong.size, "total": values.size}
            if wrong.size:
                distances = ulp_distance(values[wrong], self.expected[wrong])
                outcome |= {"first_wrong": int(wrong[0]), "worst_ulp": int(distances.max())}
        return outcome


def _words(words: Sequence[object]) -> NDArray[np.uint32]:
    if not all(type(word) is int for word in words):
        raise ValueError("value must hold binary32 bit patterns, as whole numbers")
    return np.array(words, np.uint32)
