"""A probe bound to one binary, with every name resolved: what the engines and the prover run.

Each row starts from a fresh image. `fixed` is written, then the inputs; the code runs from `start`
until the function returns or `stop` is next; then the outputs are read.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from samebits.captures.probe import Field
from samebits.qvm.image import Image
from samebits.qvm.machine import StandIn
from samebits.qvm.memory import STORAGES
from samebits.qvm.opcodes import Op
from samebits.qvm.probes.traces import TraceTable
from samebits.qvm.profiles import Profile

Kind = Literal["memory", "returned", "operand", "result"]


@dataclass(frozen=True)
class Cell:
    field: Field
    storage: str
    kind: Kind
    at: int
    """An address, a position on the operand stack, or the call target whose result this is."""
    choices: tuple[float, ...] = ()
    bits: int | None = None

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def width(self) -> int:
        return STORAGES[self.storage].width

    @property
    def signed(self) -> bool:
        return STORAGES[self.storage].signed


@dataclass(frozen=True, eq=False)
class Plan:
    image: Image
    profile: Profile
    budget: int
    start: int
    stop: int | None
    stack_pointer: int
    fixed: tuple[tuple[int, bytes], ...]
    stack: tuple[int, ...]
    supplied: Mapping[int, StandIn]
    inputs: tuple[Cell, ...]
    outputs: tuple[Cell, ...]
    traces: TraceTable | None = None
    """If given, it answers every trace."""

    @property
    def is_whole_call(self) -> bool:
        """A plain call from the engine, with nothing supplied."""
        return (
            self.image.ops[self.start] == Op.ENTER
            and self.stop is None
            and self.stack_pointer == self.image.entry_stack_pointer(self.profile)
            and not (self.stack or self.supplied or self.traces)
            and all(cell.kind in ("memory", "returned") for cell in (*self.inputs, *self.outputs))
        )
