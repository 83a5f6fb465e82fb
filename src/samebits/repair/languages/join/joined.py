"""A term with its type and its place in the IR."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ir.expressions import Const, Var
from samebits.repair.languages.syntax.files import PortFile
from samebits.repair.languages.syntax.terms import SourceTerm

Atom = Var | Const


@dataclass(frozen=True, eq=False)
class Joined:
    term: SourceTerm
    op: str
    """The term's; or OPAQUE if the IR does not show its parts; or CAST for an implicit one."""
    scalar: WordType
    """The type of its value. For a comparison, that of its sides."""
    value: Atom | None
    """None inside a constant that the compiler has folded."""
    parts: tuple["Joined", ...] = ()
    is_reference: bool = False
    """Whether the text is a Rust reference to the value, which only an operator takes as it is."""

    @property
    def is_implicit(self) -> bool:
        """Whether it is a conversion that the text does not spell, as in `float x = 0.1`."""
        return bool(self.parts) and self.parts[0].term is self.term

    def walk(self) -> Iterator["Joined"]:
        """Each before its parts."""
        yield self
        for part in self.parts:
            yield from part.walk()


class Caller(NamedTuple):
    """A call of a function, or a use of a macro."""

    file: PortFile
    node: Node


class Root(NamedTuple):
    """A joined term that is part of no other."""

    joined: Joined
    callers: tuple[Caller, ...]
    """Those for which this IR runs. Empty in the entry, and if they are not known."""
