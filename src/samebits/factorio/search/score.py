"""A seed's score: arithmetic on its conditions' values, in binary64. Higher is better."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.language.faults import located
from samebits.factorio.language.scopes import Binding, Scope
from samebits.factorio.language.syntax import (
    FunctionCall,
    Literal,
    Misplaced,
    Name,
    NoiseOperation,
    Syntax,
    parse,
    parts_of,
)
from samebits.support.errors import suggest

Scores = NDArray[np.float64]

_UNARY: dict[str, Callable[[Scores], Scores]] = {
    "-": np.negative,
    "+": np.positive,
    "abs": np.abs,
    "sqrt": np.sqrt,
}
_BINARY: dict[str, Callable[[Scores, Scores], Scores]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "min": np.minimum,
    "max": np.maximum,
}


class Score:
    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.text = text
        self._columns = {name: column for column, name in enumerate(names)}
        try:
            # Parts come after their whole, so the reverse order can be evaluated without recursion.
            self._terms = [parse(text)]
            for term in self._terms:
                self._terms += parts_of(term)
            self.of(np.empty((0, len(names))))
        except Misplaced as fault:
            raise located(fault, [Binding("", text, Scope())]) from None

    def of(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The score of each row of `values`, whose columns are the conditions."""
        known: dict[Syntax, Scores] = {}
        with np.errstate(all="ignore"):
            for term in reversed(self._terms):
                known[term] = self._value(
                    term, [known.pop(part) for part in parts_of(term)], values
                )
        return np.zeros(len(values)) + known[self._terms[0]]

    def _value(self, term: Syntax, parts: list[Scores], values: NDArray[np.float64]) -> Scores:
        match term:
            case Literal(value=float(number)):
                return np.array(number)
            case Name(name=name):
                if name not in self._columns:
                    raise Misplaced(term.at, f"no condition {name!r}", suggest(name, self._columns))
                return values[:, self._columns[name]]
            case NoiseOperation(symbol=name) | FunctionCall(name=name):
                if len(parts) == 1 and name in _UNARY:
                    return _UNARY[name](parts[0])
                if len(parts) > 1 and name in _BINARY:
                    return reduce(_BINARY[name], parts)
        hint = "A score has conditions' names, numbers, + - * / ^, abs, sqrt, min and max."
        raise Misplaced(term.at, "this cannot be part of a score", hint)
