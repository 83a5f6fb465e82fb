"""What scripts and tables of commands share: the keys' names, numbers and the limit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from samebits.bits import parse_number
from samebits.game.commands import FULL, LIMITS
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

MAX_FRAMES = 500_000
KEYS = {
    "forward": ("forward", FULL),
    "back": ("forward", -FULL),
    "right": ("right", FULL),
    "left": ("right", -FULL),
    "jump": ("up", FULL),
    "crouch": ("up", -FULL),
}


@contextmanager
def at_line(path: StrPath, line: int) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{path}, line {line}: {error.message}", error.hint) from None


def read_number(name: str, text: str) -> Any:
    """An int for a name in `LIMITS`, and otherwise a float."""
    try:
        is_bits = name in LIMITS and text.lower().startswith("0x")
        value = int(text, 16) if is_bits else parse_number(text, "f64")
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None
    if name not in LIMITS:
        if not abs(value) < 1e9:
            raise BadInput(f"{name} is {text}, but must be finite and not too large")
        return value
    low, high = LIMITS[name]
    if not low <= value <= high or value != int(value):
        raise BadInput(f"{name} is {text}, but must be a whole number from {low} to {high}")
    return int(value)
