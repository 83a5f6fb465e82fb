"""A Rust port that panics on overflow, where the original wraps.

Such a port cannot be run, and so cannot be searched. The model shows where a failing row stops.
The operations of that statement become `wrapping_add` and its kin, and so do the function's other
products, which other rows may overflow. Once every row runs, the search starts from that.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from samebits.bits import to_words
from samebits.captures.table import Samples, take_rows
from samebits.compare.verdict import Verdict
from samebits.ir.interpreter import Stopped
from samebits.ports.languages.source_port import Language, SourcePort
from samebits.ports.port import Port, PortFailure
from samebits.repair.explanation import Explanation, Finding, HeldOut
from samebits.repair.languages.finders.sites import Splice
from samebits.repair.languages.join.joined import Joined
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.rewrite.code import Binding, binding_of
from samebits.repair.languages.rewrite.integers import WRAPPING_METHODS
from samebits.repair.languages.rewrite.revision import SourceRevision
from samebits.repair.languages.subject import edited, unchanged_revision
from samebits.repair.languages.syntax.files import (
    PortFile,
    enclosing_function,
    enclosing_statement,
    with_brackets,
)
from samebits.repair.languages.syntax.inference import declared_type
from samebits.repair.languages.syntax.scalars import is_float
from samebits.repair.languages.syntax.terms import CONSTANT
from samebits.repair.model.sites import Position
from samebits.support.errors import BadInput
from samebits.symbolic.terms import Unmodelled

_MOST_PLACES = 24
"""Each costs a build. A long hash has a dozen."""


class Wrapping(NamedTuple):
    """A port that runs, since its overflows wrap."""

    saved: SourcePort
    port: SourcePort
    verdict: Verdict
    positions: tuple[Position, ...]

    def added_to(self, found: Explanation) -> Explanation:
        """`found` explains `port`. The result speaks of the user's own files."""
        texts = {file.filename: text for file, text in found.texts.items()}
        files = unchanged_revision(self.saved).new_texts
        revision = SourceRevision(
            {each: texts[each.filename] for each in files},
            lambda contents: self.saved.revised(dict(contents)),
        )
        places = ", ".join(dict.fromkeys(f"{each.file}:{each.line}" for each in self.positions))
        words = f"{places}: an overflow wraps, and does not panic"
        unseen = self.verdict.total - len(self.positions)
        return replace(
            found,
            held_out=HeldOut(unseen, unseen) if found.status == "same" else found.held_out,
            status="repaired" if found.status == "same" else found.status,
            findings=(Finding("integer", words, self.positions), *found.findings),
            ablation=(),
            revision=revision,
            panics=True,
        )


def with_wrapping(
    saved: Port, samples: Samples, failure: PortFailure, check: Callable[[Port], Verdict]
) -> Wrapping | None:
    """None if the port is not Rust, or fails for another reason."""
    if not isinstance(saved, SourcePort) or saved.language is not Language.RUST:
        return None
    port, positions = saved, list[Position]()
    with suppress(BadInput, Unmodelled):
        for _ in range(_MOST_PLACES):
            model = PortModel(port, {})
            operations = _stopping(model, samples, failure.row)
            if not operations:
                break
            positions.append(operations[0].term.file.position(operations[0].term.node))
            # Of edits at one place, the outer operation's opens first.
            operations.sort(key=lambda each: -each.term.node.end_byte)
            port = port.revised(edited(e for each in operations for e in _wrapped(model, each))[0])
            try:
                return Wrapping(saved, port, check(port), tuple(positions))
            except PortFailure as later:
                failure = later
    return None


def _stopping(model: PortModel, samples: Samples, row: int) -> list[Joined]:
    """The integer operation at which the row stops, and those that go with it."""
    arguments = model.port.arguments(take_rows(samples.inputs, slice(row, row + 1)))
    try:
        model.program.run([to_words(each).item() for each in arguments.values()])
    except Stopped as stop:
        place = model.locate(stop.at)
        model.list_all()
        found = {each.term.node: each for root, _ in model.roots() for each in root.joined.walk()}
        plain = [each for each in found.values() if _may_panic(each)]
        for stopped in (each for each in plain if place in _starts(each)):
            node = stopped.term.node
            statement, function = enclosing_statement(node), enclosing_function(node)
            others = [
                each
                for each in plain
                if each is not stopped and each.scalar == stopped.scalar
                if enclosing_function(each.term.node) == function
                if each.op == "*" or enclosing_statement(each.term.node) == statement
            ]
            return [stopped, *others]
    return []


def _may_panic(operation: Joined) -> bool:
    is_operator = operation.term.token is not None and not operation.term.token.is_named
    is_integer = operation.op in WRAPPING_METHODS and not is_float(operation.scalar)
    return is_operator and is_integer and len(operation.parts) == 2


def _starts(operation: Joined) -> set[tuple[PortFile, int]]:
    term = operation.term
    return {(term.file, each.start_byte) for each in (term.node, with_brackets(term.node))}


def _wrapped(model: PortModel, operation: Joined) -> Iterator[tuple[PortFile, Splice]]:
    """Only the operator is replaced, so that the edits of nested operations do not overlap."""
    term, name = operation.term, WRAPPING_METHODS[operation.op]
    first, file, start = term.parts[0], term.file, term.node.start_byte
    left, right = (with_brackets(each.node) for each in term.parts)
    is_untyped = first.op == CONSTANT or (
        first.node.type == "identifier" and declared_type(model.terms, first) is None
    )
    if is_untyped:
        opening, middle = f"{operation.scalar}::{name}(", ", "
    elif binding_of(left) is Binding.ATOM or first.op in WRAPPING_METHODS:
        opening, middle = "", f".{name}("
    else:
        opening, middle = "(", f").{name}("
    opening = f"{first.text} = {opening}" if term.is_assignment else opening
    yield file, Splice(start, start, (opening,) if opening else ())
    yield file, Splice(left.end_byte, right.start_byte, (middle,))
    yield file, Splice(right.end_byte, right.end_byte, (")",))
