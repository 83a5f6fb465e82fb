"""What a binary's functions, globals and structures are called."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from samebits.decompile.layouts import DataType, Member, Parameter, Struct
from samebits.qvm.analysis.layouts import Place, place_named
from samebits.support.errors import BadInput, suggest

_Named = TypeVar("_Named")


@dataclass(frozen=True)
class FunctionName:
    """`entry` is the index of the ENTER. A trap has the negative target that CALL is given."""

    name: str
    entry: int
    parameters: tuple[Parameter, ...] = ()
    returns: DataType | None = None
    note: str = ""
    locals: tuple[Member, ...] = ()
    """What it keeps in its frame, each at the offset that LOCAL is given."""

    @property
    def signature(self) -> str:
        listed = ", ".join(f"{each.name}: {each.type}" for each in self.parameters)
        return f"{self.name}({listed})" + (f" -> {self.returns}" if self.returns else "")


@dataclass(frozen=True)
class GlobalName:
    name: str
    address: int
    type: DataType | None = None
    note: str = ""
    reach: int = 4
    """The bytes that it covers if it has no type. In a .map file, those up to the next name."""

    @property
    def size(self) -> int:
        return self.type.size if self.type else self.reach


_Placed = TypeVar("_Placed", FunctionName, GlobalName)


@dataclass(frozen=True)
class Names:
    """Names from a TOML file are identifiers. Names from a .map file are any printable ASCII."""

    functions: Mapping[int, FunctionName] = field(default_factory=dict)
    globals: Mapping[int, GlobalName] = field(default_factory=dict)
    structs: Mapping[str, Struct] = field(default_factory=dict)

    def __or__(self, newer: "Names") -> "Names":
        """Both sets. Where they name the same thing, or use the same name, `newer` wins."""
        return Names(
            _updated(self.functions, newer.functions),
            _updated(self.globals, newer.globals),
            {**self.structs, **newer.structs},
        )

    def label(self, entry: int) -> str:
        """A function's name, or `sub_40275` if it has none."""
        return self.functions[entry].name if entry in self.functions else f"sub_{entry}"

    def function_named(self, name: str) -> FunctionName:
        return _look_up("function", name, {each.name: each for each in self.functions.values()})

    def global_named(self, name: str) -> GlobalName:
        return _look_up("global", name, {each.name: each for each in self.globals.values()})

    def struct_named(self, name: str) -> Struct:
        return _look_up("structure", name, self.structs)

    def global_holding(self, address: int) -> GlobalName | None:
        after = bisect_right(self._addresses, address)
        nearest = self.globals[self._addresses[after - 1]] if after else None
        return nearest if nearest and address < nearest.address + nearest.size else None

    def field(self, struct: str, path: str) -> Place:
        """For example `field("pmove_t", "cmd.forward")`."""
        return place_named(self.struct_named(struct), path)

    @cached_property
    def _addresses(self) -> list[int]:
        return sorted(self.globals)


def _updated(older: Mapping[int, _Placed], newer: Mapping[int, _Placed]) -> dict[int, _Placed]:
    taken = {each.name for each in newer.values()}
    return {at: each for at, each in older.items() if each.name not in taken} | dict(newer)


def _look_up(kind: str, name: str, known: Mapping[str, _Named]) -> _Named:
    if name not in known:
        hint = suggest(name, known) if known else "Give a .map or TOML file with --names."
        raise BadInput(f"no {kind} is named {name!r}", hint=hint)
    return known[name]
