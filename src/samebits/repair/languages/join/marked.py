"""Joining for JavaScript, TypeScript, Java and C#, whose translator shows each expression's value.

Each value is given a variable of its own as it passes, which a formula can later take over. The
translator works out at once whatever does not depend on the inputs. It may go on doing so for whole
numbers, which count its loops and index its arrays. A fraction is hidden from it, since a candidate
may round that otherwise.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ir.expressions import Const, Span, Var
from samebits.ir.statements import Assign
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.flow import Flow
from samebits.ports.languages.managed.scalars import known
from samebits.ports.languages.managed.values import BIGINT, Scalar
from samebits.repair.languages.join.joined import Caller, Joined, Root
from samebits.repair.languages.syntax.files import PortFile, enclosing_function
from samebits.repair.languages.syntax.scalars import scalar_of
from samebits.repair.languages.syntax.terms import (
    CONSTANT,
    OPAQUE,
    ORDERINGS,
    SELECT,
    SourceTerm,
    Terms,
)


class Marks:
    def __init__(self, terms: Terms, file_named: Callable[[str], PortFile | None]) -> None:
        self._terms, self._file_named = terms, file_named
        self._known: dict[tree.Node, SourceTerm | None] = {}
        self._unclaimed: dict[Joined, Span | None] = {}
        """Those that are part of no other so far, each with the call that it was evaluated for."""
        self._latest: dict[SourceTerm, list[Joined]] = defaultdict(list)

    def observe(self, flow: Flow, node: tree.Node, value: Scalar) -> Scalar:
        """Hears of each expression after its parts."""
        term = None if flow.start_up or value.kind is BIGINT else self._term(node)
        if term is None:
            return value
        kind, number = value.kind.type, known(value)
        atom: Var | Const
        if value.word is not None and number is not None and number % 1 == 0:
            atom = Const(value.word, kind)
        else:
            atom = Var(kind, at=node.at)
            expr = value.expr if value.word is None else Const(value.word, kind)
            flow.emit(Assign(atom, expr, node.at))
            value = Scalar(value.kind, atom)
        if joined := self._joined(term, atom, scalar_of(kind, signed=value.kind.is_signed)):
            self._unclaimed[joined] = flow.caller
            self._latest[term].append(joined)
        return value

    def _joined(
        self, term: SourceTerm, value: Var | Const, scalar: WordType | None
    ) -> Joined | None:
        """Of a conditional, only the test is a part, since only one arm runs."""
        wanted = term.parts[:1] if term.op == SELECT else term.parts
        is_whole = bool(wanted) and all(self._latest[each] for each in wanted)
        if term.op in ORDERINGS and is_whole:
            scalar = self._latest[wanted[0]][-1].scalar
        if scalar is None:
            return None
        if not is_whole:
            return Joined(term, CONSTANT if term.op == CONSTANT else OPAQUE, scalar, value)
        parts = tuple(self._latest[each].pop() for each in wanted)
        for part in parts:
            del self._unclaimed[part]
        return Joined(term, term.op, scalar, value, parts)

    def _term(self, node: tree.Node) -> SourceTerm | None:
        if node not in self._known:
            file = self._file_named(node.at.file) if node.at else None
            own = _same_node(file, node.syntax) if file and node.syntax else None
            self._known[node] = self._terms.of(file, own) if file and own else None
        return self._known[node]

    def roots(self, caller_at: Callable[[Span, str], Caller | None]) -> Iterator[Root]:
        """`caller_at` finds the call of a function of that name."""
        definitions, rounders = self._terms.declarations.definitions, self._terms.rounders
        for joined, at in self._unclaimed.items():
            function = enclosing_function(joined.term.node) if joined.parts else None
            title = definitions[function].title if function else ""
            if joined.parts and title not in rounders:
                caller = caller_at(at, title) if at else None
                yield Root(joined, (caller,) if caller else ())


def _same_node(file: PortFile, other: Node) -> Node | None:
    """The translator parsed the file as it is saved, so only lines and columns agree."""
    points = other.start_point, other.end_point
    start, end = (file.offset(row + 1, column + 1) for row, column in points)
    return file.tree.root.named_descendant_for_byte_range(start, end)
