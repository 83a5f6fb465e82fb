"""What every kind of port offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from samebits.bits import WordType
from samebits.captures.table import Columns


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool = True
    kind: type[int] | type[float] | None = None
    """What the port's annotation says, if it has one."""


class Port(ABC):
    name: str
    parameters: tuple[Parameter, ...] | None
    """None if the port does not name them, and so takes the capture's input columns in order."""

    @abstractmethod
    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, Any] | None = None,
    ) -> Columns:
        """The named outputs for each row, before narrowing: any float or integer dtype.

        `constants` are further named arguments, the same for all rows: switches, fitted values.
        A failure raises BadInput that names the row, counted from 1.
        """
