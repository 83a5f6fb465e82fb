"""Column names: `in.speed:f32` has a role, a name and a type, in any case and spacing."""

import re
from collections.abc import Iterable

from samebits.bits import DTYPES, WordType
from samebits.support.errors import BadInput

_ROLE = re.compile(r"(in|out)\s*\.\s*", re.IGNORECASE)
_TYPE_NAMES: dict[str, WordType] = {
    spelling: word_type
    for word_type, dtype in DTYPES.items()
    for spelling in (word_type, dtype.name)
}
"""Ours, such as `u8`, and NumPy's, such as `uint8`."""


def fold(name: str) -> str:
    """What is left of a name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """`wanted` itself, or else the only name that folds to the same."""
    names = list(names)
    if wanted in names:
        return wanted
    alike = [name for name in names if fold(name) == fold(wanted)]
    return alike[0] if len(alike) == 1 else None


def split_role(name: str) -> tuple[str, str]:
    """`In.x` gives `("in.", "x")`, and `x` gives `("", "x")`."""
    found = _ROLE.match(name)
    return (f"{found[1].lower()}.", name[found.end() :]) if found else ("", name)


def split_type(heading: str, place: str) -> tuple[str, WordType | None]:
    """`in.x:f32` gives `("in.x", "f32")`."""
    name, colon, type_name = heading.strip().rpartition(":")
    if not colon:
        return "".join(split_role(type_name)), None
    if fold(type_name) not in _TYPE_NAMES:
        raise BadInput(
            f"{place}: {heading!r} has the unknown type {type_name.strip()!r}",
            hint=f"The types are {', '.join(DTYPES)}.",
        )
    return "".join(split_role(name.strip())), _TYPE_NAMES[fold(type_name)]
