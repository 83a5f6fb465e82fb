"""Finding a symbol by the name that a user knows it by."""

import re
from collections.abc import Sequence

import lief

from samebits.native.loaders.binary import Symbol
from samebits.support.errors import BadInput, suggest


def readable_name(name: str) -> str:
    """A C++ name with its namespaces, and its parameters where LIEF can tell them."""
    if found := re.match(r"\?(\w+(?:@\w+)*)@@", name):
        return "::".join(reversed(found[1].split("@")))
    if not name.startswith("_Z"):
        return name
    symbol = lief.ELF.Symbol()
    symbol.name = name
    return symbol.demangled_name or name


def _spellings(name: str) -> set[str]:
    """Itself, and ever shorter forms: without parameters, then without each namespace."""
    readable = readable_name(name).replace(" ", "")
    parts = readable.partition("(")[0].split("::")
    undecorated = re.sub(r"^[_@]|@\d+$", "", name)
    return {readable, undecorated, *("::".join(parts[start:]) for start in range(len(parts)))}


def find_symbol(name: str, symbols: Sequence[Symbol], owner: str) -> Symbol:
    """`name@VERSION` chooses among an ELF symbol's versions."""
    defined = [each for each in symbols if each.address is not None]
    found = [each for each in defined if name in (each.name, f"{each.name}@{each.version}")]
    if not found:
        wanted = name.replace(" ", "")
        stem = re.sub(r".*::|\W.*", "", wanted.partition("(")[0])
        found = [each for each in defined if stem in each.name and wanted in _spellings(each.name)]
    found = [each for each in found if each.is_default] or found
    found = [each for each in found if each.is_exported] or found
    if not found:
        is_imported = any(each.name == name for each in symbols)
        hint = suggest(name, [each.name for each in defined]) or "A stripped file needs an address."
        raise BadInput(f"{owner} {'only imports' if is_imported else 'has no symbol'} {name}", hint)
    if len({each.address for each in found}) > 1:
        choices = sorted({f"{readable_name(each.name)} at {each.address:#x}" for each in found})
        raise BadInput(f"{name} could be any of: {'; '.join(choices[:8])}", "Give one in full.")
    return found[0]


def matches(wanted: str, name: str) -> bool:
    return wanted == name or wanted.replace(" ", "") in _spellings(name)
