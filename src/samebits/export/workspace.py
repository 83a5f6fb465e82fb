"""What the parts of a translation share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NoReturn

from samebits.export.builder import Builder, Ended
from samebits.export.control_flow import ControlFlow
from samebits.export.draft import Label
from samebits.export.heap import Heap
from samebits.export.variables import Variables


def _nowhere(value: object) -> NoReturn:
    raise Ended


@dataclass(frozen=True)
class Handler:
    catches: tuple[type, ...]
    run: Callable[[], NoReturn]
    """Translates the `except` block at the current place, and jumps to the end of the `try`."""


@dataclass(frozen=True)
class Jumps:
    """Where the statements that jump go to, from the code that is being translated."""

    on_return: Callable[[object], NoReturn] = _nowhere
    on_break: Label = field(default_factory=Label)
    on_continue: Label = field(default_factory=Label)
    handlers: tuple[Handler, ...] = ()
    """The one that is tried first comes first."""

    def handler_for(self, error: type[BaseException]) -> Handler | None:
        return next((each for each in self.handlers if issubclass(error, each.catches)), None)


@dataclass
class Escapes:
    """The exceptions that can leave the function which is being translated."""

    raised: set[type[BaseException]] = field(default_factory=set)
    """By the port itself. The exported code stops."""
    unchecked: set[type[BaseException]] = field(default_factory=set)
    """By Python, as for a zero divisor. The exported code does not look for them."""


class Workspace:
    def __init__(self) -> None:
        self.builder = Builder()
        self.heap = Heap()
        self.flow = ControlFlow(self.builder, self.heap)
        self.variables = Variables(self.builder, self.heap)
        self.jumps = Jumps()
        self.escapes = Escapes()
        self.folding_budget: int | None = None
        """While a call of constants is being computed: how many more statements it may take."""

    @property
    def is_folding(self) -> bool:
        return self.folding_budget is not None

    @contextmanager
    def jumping(self, jumps: Jumps) -> Iterator[None]:
        outer, self.jumps = self.jumps, jumps
        try:
            yield
        finally:
            self.jumps = outer
