"""What the decompiler asks of whoever knows the original's compiler, conventions and names."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from samebits.decompile.expressions import (
    READS,
    WRITES,
    Invocation,
    Named,
    Reach,
    Routine,
    Variable,
)
from samebits.decompile.layouts import Member, Struct
from samebits.decompile.vectors import VectorHelpers
from samebits.decompile.webs import Web
from samebits.ir.expressions import Const, Expr, Intrinsic, Space
from samebits.ir.statements import Copy
from samebits.ir.types import Type


@dataclass(frozen=True)
class FrameLayout:
    """Where things lie in one function's stack frame, as offsets from `pointer`."""

    pointer: Variable
    size: int
    """The function's own slots lie below this offset, and its caller's from here on."""
    outgoing_end: int
    """The slots below this offset are the arguments of the calls that it makes."""
    first_argument: int | None = None
    """Where its parameters arrive, a word each, if they come on the stack."""
    push: Routine | None = None
    """What callers must store those with, if the function takes the address of one."""
    locals: Mapping[int, Member] = field(default_factory=dict)
    """What a person has said of its slots, by offset."""


class FrameObject(NamedTuple):
    """Something in a frame whose address is taken, and which therefore stays in memory."""

    span: range
    webs: Collection[Web]
    """The uses of slots that a pointer to it may see."""
    is_part: bool = False
    """It seems to be a member of the object before it, which decides only how it is named."""


class CodePlatform(Protocol):
    @property
    def space(self) -> Space:
        """The memory. The decompiler takes programs that have only one."""

    @property
    def globals(self) -> Struct:
        """The variables whose types are known, as the members of a structure at address 0."""

    @property
    def vectors(self) -> VectorHelpers | None:
        """What turns vector macros into calls, if they are wanted so."""

    def link(self, callee: Expr, arguments: tuple[Expr, ...]) -> Invocation:
        """A call of the IR, as a call of a routine. Its arguments' types are not known yet."""

    def link_declared(self, call: Invocation, pointer: Member) -> Invocation:
        """An indirect call again, now that its callee is known to be a member with a signature."""

    def routine_for(self, node: Copy | Intrinsic) -> Routine:
        """What does its work. `copy_routine` and `intrinsic_routine` give the plain answers."""

    def frame_objects(
        self, reaches: dict[int, Reach], webs: list[Web], frame: FrameLayout
    ) -> list[FrameObject]:
        """What lies at the offsets whose addresses are taken, given how far each is followed."""

    def name_constant(self, name: str, value: Const) -> Named:
        """For one of a member's `values`."""

    def name_value(self, value: int) -> Named | None:
        """For a constant that is passed, stored or returned as it stands, and may be an address."""

    def name_address(self, value: int, *, is_certain: bool) -> Named | None:
        """The global that holds an address, unless the constant may well be a plain number."""


def copy_routine(address_type: Type, name: str = "copy") -> Routine:
    """Every printer's runtime has `copy`."""
    return Routine(
        name,
        [Variable(address_type, each) for each in ("destination", "source", "length")],
        effects=READS | WRITES,
        length_argument=2,
        is_copy=True,
        needs_memory=True,
    )


def intrinsic_routine(node: Intrinsic) -> Routine:
    parameters = [Variable(each.type) for each in node.operands]
    return Routine(node.name, parameters, [Variable(node.type)], effects=0, is_intrinsic=True)
