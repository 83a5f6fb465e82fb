"""What a user states about a probe."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeVar

from samebits.qvm.faults import DEFAULT_BUDGET
from samebits.qvm.lookup import Reference
from samebits.qvm.machine import StandIn
from samebits.qvm.memory import Value
from samebits.qvm.probes.places import Place
from samebits.support.files import StrPath

_Item = TypeVar("_Item")
_ByReference = Mapping[int, _Item] | Mapping[str, _Item] | Mapping[Reference, _Item]


@dataclass(frozen=True, eq=False)
class Declaration:
    """A QVM function, or a slice of one, as a function of named, typed inputs and outputs.

    Wherever an address or a fixed word is wanted, a name will do.
    """

    name: str
    _: KW_ONLY
    entry: Reference
    """The function. For a slice, the first instruction."""
    inputs: Mapping[str, Place]
    outputs: Mapping[str, Place]
    sha256: str | None = None
    """If given, any other binary is refused."""
    module: str | None = None
    names: Sequence[StrPath] = ()
    """.map or TOML files, for the names that the probe uses."""
    arguments: Sequence[int | float | str] = ()
    memory: _ByReference[Value | str] = field(default_factory=dict)
    supplied: _ByReference[StandIn] = field(default_factory=dict)
    stop: Reference | None = None
    """A slice ends before this instruction."""
    locals: Mapping[int, Value | str] = field(default_factory=dict)
    stack: Sequence[int | float] = ()
    frame: int | None = None
    budget: int = DEFAULT_BUDGET
