"""Where a probe's inputs and outputs live, with their types and the ranges to try."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Place:
    at: int | str
    type: str | None = None
    """f32, i32, u32, i16, u16, i8 or u8. By default f32, or behind a pointer the field's own."""
    _: KW_ONLY
    low: float | None = None
    high: float | None = None
    """Generated inputs stay from `low` to `high`, both included."""
    choices: Sequence[float] = ()
    """If given, generated inputs are among these."""
    bits: int | None = None
    """If given, generated inputs are combinations of these bits."""


class At(Place):
    """In memory: an address, or a name such as "player+32" or "pm.ps.velocity[0]"."""


class Argument(Place):
    """The function's argument with this number, from 0."""


class Local(Place):
    """In the function's frame, at this offset."""


class Operand(Place):
    """On the operand stack at the start or the end of a slice, counted from the bottom."""


class ResultOf(Place):
    """An input that is supplied as the result of this function or trap, which does not run."""


class TraceOf(Place):
    """Part of a trace that a function makes, such as "check_ledge[1].fraction" of its second.

    A field of the result is an input. What was asked, as in "air_move.asked.end[0]", is an output.
    """


class Returned(Place):
    """An output: the function's result."""

    def __init__(self, type: str = "f32") -> None:
        super().__init__(0, type)
