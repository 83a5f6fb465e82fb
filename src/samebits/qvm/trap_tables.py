"""Which trap is which in each module, and which module an image's trap calls point to."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Literal, get_args

from samebits.qvm.trap_signatures import SIGNATURES
from samebits.support.errors import BadInput, suggest

Module = Literal["game", "cgame", "ui"]
MODULES: tuple[Module, ...] = get_args(Module)

MATH_TRAPS = {
    name: len(SIGNATURES[name]) for name in ("sin", "cos", "atan2", "sqrt", "floor", "ceil", "acos")
}
"""The traps that take and return binary32 words, with their argument counts."""

# Traps that every real module calls, with an argument count that tells the modules apart.
_ARGUMENT_COUNTS: dict[Module, dict[int, int]] = {
    "game": {3: 4, 8: 0, 15: 5, 24: 7, 25: 2, 42: 1, 107: 3, 108: 4, 109: 2, 110: 1, 111: 1},
    "cgame": {3: 4, 8: 3, 15: 1, 24: 4, 25: 7, 42: 3, 71: 1, 107: 1, 108: 1, 111: 1},
    "ui": {3: 2, 8: 3, 15: 3, 24: 5, 25: 1, 42: 2, 71: 0, 107: 1, 108: 1},
}


def find_module(name: str) -> Module:
    if name not in MODULES:
        raise BadInput(f"there is no module {name!r}", hint=suggest(name, MODULES))
    return name


def trap_number(target: int) -> int:
    """The trap that a negative call target means. The same sum gives a trap's call target."""
    return -1 - target


@cache
def trap_names(module: Module) -> Mapping[int, str]:
    """Names by trap number, such as 24: "Trace" and 106: "sqrt"."""
    tables = tomllib.loads((files("samebits.qvm") / "trap_names.toml").read_text("utf-8"))
    return {
        number: name
        for first, names in tables[module].items()
        for number, name in enumerate(names, int(first))
    }


@cache
def trap_numbers(module: Module) -> Mapping[str, int]:
    return {name: number for number, name in trap_names(module).items()}


def guess_module(trap_calls: Iterable[tuple[int, int]], file_name: str) -> Module:
    """The module whose traps fit these (number, argument count) pairs; ties go by file name."""
    calls = set(trap_calls)
    stem = file_name.lower().partition(".")[0]
    named: Module = "cgame" if "cgame" in stem else "ui" if stem.endswith("ui") else "game"

    def fit(module: Module) -> tuple[int, bool]:
        counts = _ARGUMENT_COUNTS[module]
        misfits = sum(
            number not in trap_names(module) or counts.get(number, count) != count
            for number, count in calls
        )
        return -misfits, module == named

    return max(MODULES, key=fit)
