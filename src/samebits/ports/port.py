"""What every kind of port offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from samebits.bits import WordType
from samebits.captures.table import Columns
from samebits.support.errors import BadInput


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool = True
    kind: type[int] | type[float] | None = None
    """What the port's annotation says, if it has one."""


class PortFailure(BadInput):
    """The port raised, crashed, hung or answered nonsense on one row, counted from 0."""

    def __init__(self, row: int, what: str, hint: str | None = None) -> None:
        super().__init__(f"row {row + 1}: {what}", hint)
        self.row = row
        self.what = what


class Port(ABC):
    name: str
    parameters: tuple[Parameter, ...] | None
    """None if the port does not name them, and so takes the capture's input columns in order."""
    takes_any_name = False

    @abstractmethod
    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, Any] | None = None,
    ) -> Columns:
        """The named outputs for each row, before narrowing: any float or integer dtype.

        `constants` are further named arguments, the same for all rows: switches, fitted values.
        A failure on a row raises PortFailure.
        """

    def call_text(self, arguments: Mapping[str, Any]) -> str:
        """One call, in a form that can be pasted and rerun."""
        spelled = (f"{name}={_python_literal(value)}" for name, value in arguments.items())
        return f"{self.name}({', '.join(spelled)})"


def _python_literal(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{"-" if math.copysign(1, value) < 0 else ""}{abs(value)}")'
    return repr(value)


def arguments_at(inputs: Columns, row: int) -> dict[str, Any]:
    return {name: values[row].item() for name, values in inputs.items()}
