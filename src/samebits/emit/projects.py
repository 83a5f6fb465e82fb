"""A program of several files that has real structures, as `decompile.objects` gives it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from samebits.decompile.expressions import Invocation, Named, Routine
from samebits.decompile.layouts import Member, Struct
from samebits.decompile.names import Namespace
from samebits.decompile.objects.nodes import Aggregate, Table
from samebits.decompile.statements import Definition, all_nodes
from samebits.emit.printer import Printer
from samebits.emit.source_file import SourceFile
from samebits.emit.text import INDENT, WIDTH
from samebits.ir.expressions import Expr

AXES = "xyz"


@dataclass(frozen=True)
class ProjectModule:
    name: str
    about: str
    definitions: Sequence[Definition]


@dataclass(frozen=True)
class Project:
    modules: Sequence[ProjectModule]
    """The last also gets the formulas for the operators that the language lacks."""
    entry: Routine
    namespace: Namespace
    context: Struct
    structs: Mapping[Struct, Sequence[Member]]
    """The others, each after those that it holds, with the members that it keeps. One whose
    members have signatures is an interface."""
    notes: Mapping[Struct, str]
    defaults: Mapping[Struct, Aggregate]
    """For those that do not start as zeros."""
    read_only: Collection[Struct]
    """Those that the context points to, and that nothing changes."""
    constants: Mapping[str, Sequence[Named]]
    """In groups, each with its title."""
    tables: Sequence[Table]
    c_prefix: str

    def as_file(self, *, wraps_by_flag: bool) -> SourceFile:
        definitions = [each for module in self.modules for each in module.definitions]
        return SourceFile(
            definitions, self.namespace, c_prefix=self.c_prefix, wraps_by_flag=wraps_by_flag
        )

    def local_routines(self) -> set[Routine]:
        """Those that no other module calls."""
        homes = {each.routine: module for module in self.modules for each in module.definitions}
        shared = {
            node.routine
            for module in self.modules
            for each in module.definitions
            for node in all_nodes(each.body)
            if isinstance(node, Invocation) and homes.get(node.routine) is not module
        }
        return homes.keys() - shared - {self.entry}


def is_interface(struct: object) -> bool:
    return isinstance(struct, Struct) and all(each.signature for each in struct.members.values())


def constant_text(printer: Printer, named: Named) -> str:
    """A single bit reads best in hexadecimal."""
    value = named.value
    is_bit = value.type.is_integer and value.word.bit_count() == 1
    return (printer.mask(value) if is_bit else printer.code(value)).text


def vector_source(suffix: str) -> str:
    return (files("samebits.emit") / "runtimes" / f"vector{suffix}.txt").read_text("utf-8")


def paragraphs(*blocks: Sequence[str]) -> str:
    return "\n\n".join("\n".join(each) for each in blocks if each) + "\n"


Brackets = tuple[str, Sequence[str], str]
"""What opens an aggregate, what goes before each of its parts, and what closes it."""


def nested_lines(
    value: Expr,
    brackets: Callable[[Aggregate], Brackets | None],
    text: Callable[[Expr], str],
    room: int = WIDTH - 2 * len(INDENT),
) -> list[str]:
    """A table's value: on one line if it fits, and otherwise with a line or more for each part."""
    if not (isinstance(value, Aggregate) and (found := brackets(value))):
        return [text(value)]
    opener, labels, closer = found
    parts = [nested_lines(each, brackets, text, room - len(INDENT)) for each in value.operands]
    for label, lines in zip(labels, parts, strict=True):
        lines[0] = label + lines[0]
    flat = opener + ", ".join(lines[0] for lines in parts) + closer
    if len(flat) <= room and all(len(lines) == 1 for lines in parts):
        return [flat]
    inner = (INDENT + line for *first, last in parts for line in (*first, f"{last},"))
    return [opener.rstrip(), *inner, closer.lstrip()]
