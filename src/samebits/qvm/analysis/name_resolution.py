"""Choosing the names for an image, and finding the function that a user means."""

import re
from collections.abc import Iterable
from pathlib import Path

from samebits.qvm.analysis import quake3
from samebits.qvm.analysis.names import Names
from samebits.qvm.analysis.names_map import names_of_symbols, read_names_map
from samebits.qvm.analysis.names_toml import read_names_toml
from samebits.qvm.analysis.shipped import shipped_names
from samebits.qvm.image import Image
from samebits.qvm.trap_tables import trap_names, trap_number, trap_numbers
from samebits.support.errors import BadInput, suggest
from samebits.support.files import StrPath

_NUMBER = re.compile(r"-?(?:0x[0-9a-f]{1,8}|\d{1,10})", re.ASCII | re.IGNORECASE)
_OTHER_BUILD = "`samebits qvm match` carries names from one build to another."


def names_for(image: Image, files: Iterable[StrPath] | None = None) -> Names:
    """The image's own labels, what we ship for its sha256, then each .map or TOML file in turn."""
    names = names_of_symbols(image.symbols, image) | shipped_names(image.sha256)
    for path in files or ():
        if str(path) == quake3.NAME and not Path(path).is_file():
            names |= quake3.quake3_names(image)
            continue
        is_map = Path(path).suffix.lower() == ".map"
        names |= read_names_map(path, image) if is_map else _checked_toml(path, image, names)
    return names


def _checked_toml(path: StrPath, image: Image, earlier: Names) -> Names:
    file = read_names_toml(path, earlier.structs)
    if file.sha256 not in (None, image.sha256):
        raise BadInput(
            f"{path} is for the binary with sha256 {file.sha256:.64}, "
            f"and {image.name} has {image.sha256}",
            hint=_OTHER_BUILD,
        )
    if file.names == Names():
        raise BadInput(f"{path}: has no names")
    entries = set(image.entries)
    for entry, function in file.names.functions.items():
        if entry >= 0 and entry not in entries:
            raise BadInput(
                f"{path}: no function of {image.name} starts at {entry}, "
                f"where it puts {function.name}",
                hint=_OTHER_BUILD,
            )
    for address, named in file.names.globals.items():
        if not 0 <= address <= image.memory_size() - named.size:
            raise BadInput(f"{path}: {named.name} lies outside the memory of {image.name}")
    return file.names


def whole_number(text: str) -> int | None:
    """The decimal or hexadecimal integer that `text` is, if it is one."""
    return int(text, 16 if "x" in text.lower() else 10) if _NUMBER.fullmatch(text) else None


def find_function(image: Image, names: Names, text: str) -> int:
    """The entry of a function, given its name, `sub_N`, or the index of any of its instructions."""
    index = whole_number(text.removeprefix("sub_"))
    if index is None:
        index = names.function_named(text).entry
        if index < 0:
            raise BadInput(f"{text} is a trap: its code is in the engine, not in {image.name}")
    return image.function_range(index).start


def callee_named(image: Image, names: Names, name: str) -> int:
    """The call target of a function, or of a trap: `trap_sqrt`, `sqrt`, `trap:106`."""
    functions = {each.name: entry for entry, each in names.functions.items()}
    if name in functions:
        return functions[name]
    traps, trap = trap_numbers(image.module), name.removeprefix("trap:").removeprefix("trap_")
    number = traps.get(trap, whole_number(trap))
    if number is None or number < 0:
        known = [*functions, *(f"trap_{each}" for each in traps)]
        raise BadInput(f"no function or trap is named {name!r}", hint=suggest(name, known))
    return trap_number(number)


def callee_label(image: Image, names: Names, target: int) -> str:
    """The name of a function, or of the trap that a negative call target means."""
    if target >= 0 or target in names.functions:
        return names.label(target)
    number = trap_number(target)
    return f"trap_{trap_names(image.module).get(number, number)}"
