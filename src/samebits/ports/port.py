"""What every kind of port offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from samebits.bits import WordType
from samebits.captures.table import Columns
from samebits.ports.watchdog import watchdog
from samebits.support.errors import BadInput


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool = True
    kind: type[int] | type[float] | None = None
    """What the port's annotation says, if it has one."""
    is_output: bool = False
    """The port may change it, as through a pointer. A column without a role is then an output."""


class PortFailure(BadInput):
    """The port raised, crashed, hung or answered nonsense on one row, counted from 0."""

    def __init__(
        self, row: int, what: str, hint: str | None = None, *, is_behaviour: bool = False
    ) -> None:
        super().__init__(f"row {row + 1}: {what}", hint)
        self.row = row
        self.what = what
        self.is_behaviour = is_behaviour
        """It is known that the function itself failed, and that no limit of ours stopped it."""


class Port(ABC):
    name: str
    parameters: tuple[Parameter, ...] | None
    """None if the port does not name them, and so takes the capture's input columns in order."""
    takes_any_name = False
    spare_outputs: frozenset[str] = frozenset()
    """The names in its answers so far that were not asked for. `check` resets this."""

    @abstractmethod
    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, object] | None = None,
    ) -> Columns:
        """The named outputs for each row, before narrowing: any float or integer dtype.

        `constants` are further named arguments, the same for all rows: switches, fitted values.
        A failure on a row raises PortFailure.
        """

    @property
    def inner(self) -> "Port":
        """The port that does the work, for one that only drives another."""
        return self

    def assumptions(self) -> Sequence[str]:
        """What its results so far rest on, where samebits stands in for a real machine."""
        return ()

    def provenance(self) -> dict[str, object]:
        """What identifies it as an original, as JSON data without a clock or a path."""
        return {"probe": self.name}

    def call_text(self, arguments: Mapping[str, object]) -> str:
        """One call, in a form that can be pasted and rerun."""
        return python_call(self.name, arguments)


@contextmanager
def rows_from(first_row: int) -> Iterator[None]:
    """For running a part of a table: a failure in the block names its row in the whole."""
    watchdog.first_row += first_row
    try:
        yield
    except PortFailure as failure:
        raise PortFailure(first_row + failure.row, failure.what, failure.hint) from failure
    finally:
        watchdog.first_row -= first_row


def python_call(function: str, arguments: Mapping[str, object]) -> str:
    spelled = (f"{name}={_python_literal(value)}" for name, value in arguments.items())
    return f"{function}({', '.join(spelled)})"


def _python_literal(value: object) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{"-" if math.copysign(1, value) < 0 else ""}{abs(value)}")'
    return repr(value)


def arguments_at(inputs: Columns, row: int) -> dict[str, float]:
    return {name: values[row].item() for name, values in inputs.items()}
