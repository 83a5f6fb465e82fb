"""A port's text and its IR together."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from samebits.ir.expressions import Const, Location, Operation, Span, Var
from samebits.ir.modules import Function
from samebits.ir.operators import Operator
from samebits.ir.statements import Assign, Block, Call, Statement
from samebits.ports.languages.managed.port import ManagedPort
from samebits.ports.languages.source_port import SourcePort
from samebits.repair.languages.join.instructions import InstructionJoin
from samebits.repair.languages.join.joined import Caller, Joined, Root
from samebits.repair.languages.join.listing import TO_INTEGER, Listing
from samebits.repair.languages.join.marked import Marks
from samebits.repair.languages.syntax.declarations import Declarations
from samebits.repair.languages.syntax.files import PortFile, ancestors, enclosing_statement
from samebits.repair.languages.syntax.scalars import is_float, scalar_of
from samebits.repair.languages.syntax.terms import CALL_NODES, CAST, Terms, call_parts
from samebits.repair.model.trees import CONVERSIONS


class PortModel:
    def __init__(self, port: SourcePort, origins: Mapping[Path, Sequence[int]]) -> None:
        """`origins` is for a port that has been edited: see `PortFile`. Raises `Unmodelled`."""
        self.port, self.language = port, port.language
        paths = sorted(port.sources, key=lambda each: each.resolve() != port.path.resolve())
        self.files = [
            PortFile(each, port.sources[each], port.language, origins.get(each, ()))
            for each in paths
        ]
        self.declarations = Declarations(self.files)
        self.terms = Terms(self.declarations)
        self.calls: dict[Statement, int] = {}
        """A number for each call that the user's text makes, from 1."""
        self.caller_numbers: dict[Caller, int] = {}
        self._listings: dict[Function, Listing] = {}
        self._callers: dict[int, dict[Caller, None]] = defaultdict(dict)
        self._files_by_name: dict[str, PortFile | None] = {}
        self._marks: Marks | None = None
        if isinstance(port, ManagedPort):
            self._marks = Marks(self.terms, self.file_named)
            self.program = port.observed_program(self._marks.observe)
        else:
            self.program = port.program()

    def file_named(self, name: str) -> PortFile | None:
        if name not in self._files_by_name:
            own = (each for each in self.files if each.path.resolve() == Path(name).resolve())
            self._files_by_name[name] = next(own, None)
        return self._files_by_name[name]

    def locate(self, at: Location) -> tuple[PortFile, int] | None:
        if not isinstance(at, Span) or (file := self.file_named(at.file)) is None:
            return None
        return file, file.offset(at.line, at.column)

    def describe(self, at: Location) -> str:
        return f"{Path(at.file).name}:{at.line}:{at.column}" if isinstance(at, Span) else ""

    def listing(self, function: Function) -> Listing:
        if function not in self._listings:
            listing = self._listings[function] = Listing(function)
            for statement in listing.block_of:
                if isinstance(statement, Call) and (caller := self._caller(statement.at)):
                    numbers = self.caller_numbers
                    self.calls[statement] = numbers.setdefault(caller, len(numbers) + 1)
                    if isinstance(statement.callee, Const):
                        self._callers[statement.callee.word][caller] = None
        return self._listings[function]

    @property
    def listings(self) -> list[Listing]:
        """Of the functions that have been run or listed so far."""
        return list(self._listings.values())

    def list_all(self) -> None:
        """List every function that is called by name, without running any."""
        pending = [self.program.entry]
        for function in pending:
            for statement in self.listing(function).block_of:
                if isinstance(statement, Call) and isinstance(statement.callee, Const):
                    callee = self.program.module.function_at(statement.callee.word)
                    pending += [callee] if callee and callee not in pending else []

    def assignments_at(self, file: PortFile, start: int, end: int) -> Iterator[Assign]:
        """Those of the listed functions that are placed in this stretch of text."""
        for statement in (each for listing in self.listings for each in listing.block_of):
            place = self.locate(statement.at)
            if (
                isinstance(statement, Assign)
                and place
                and place[0] is file
                and start <= place[1] < end
            ):
                yield statement

    def _caller(self, at: Location, name: str = "") -> Caller | None:
        """Several calls may start at one place. `name` is that of the function that is meant."""
        if (place := self.locate(at)) is None:
            return None
        file, offset = place
        if (token := file.tree.root.descendant_for_byte_range(offset, offset + 1)) is None:
            return None
        calls = [each for each in ancestors(token) if each.type in CALL_NODES]
        named = [each for each in calls if file.source(call_parts(each)[1] or each) == name]
        return Caller(file, [*named, *(calls if token.is_named else ()), token][0])

    def roots(self) -> Iterator[tuple[Root, Listing]]:
        """Of the listed functions."""
        for listing in self.listings:
            if self._marks is not None:
                # The translator also tries out code that it then throws away.
                marked = self._marks.roots(self._caller)
                roots = [each for each in marked if _is_kept(each.joined, listing)]
            else:
                own = tuple(self._callers.get(listing.function.address, ()))
                found = InstructionJoin(listing, self.terms, self.locate).roots()
                roots = [Root(joined, (use,) if use else own) for joined, use in found][::-1]
            for root in roots:
                yield root._replace(joined=self._with_implicit_cast(root.joined, listing)), listing

    def _with_implicit_cast(self, joined: Joined, listing: Listing) -> Joined:
        """A float that is narrowed or truncated as it is stored, with that conversion."""
        inner, user = joined, _sole_user(joined.value, listing)
        if user and isinstance(user.value, Var):
            # The operand of a conversion to an integer is a copy: see `Listing`.
            following = _sole_user(user.target, listing)
            if (
                following
                and (cast := listing.operation(following.target))
                and cast.op in TO_INTEGER
            ):
                inner, user = replace(joined, value=user.target), following
        if not (user and is_float(joined.scalar) and isinstance(user.value, Operation)):
            return joined
        op = user.value.op
        scalar = scalar_of(user.target.type, signed=user.value.op is not Operator.FTOUI)
        is_cast = op in TO_INTEGER or (op is Operator.FCONVERT and scalar == "f32")
        place, statement = self.locate(user.at), enclosing_statement(joined.term.node)
        is_here = place and statement and statement.start_byte <= place[1] < statement.end_byte
        if not (is_cast and is_here and scalar) or user in listing.subsumed:
            return joined
        if joined.op in CONVERSIONS and joined.term.callee.rpartition(":")[2].startswith("l"):
            # `lrint` and `lround` give the integer themselves.
            return replace(joined, scalar=scalar, value=user.target)
        return Joined(joined.term, CAST, scalar, user.target, (inner,))


def _is_kept(joined: Joined, listing: Listing) -> bool:
    return any(
        isinstance(each.value, Var) and each.value in listing.writers for each in joined.walk()
    )


def _sole_user(value: object, listing: Listing) -> Assign | None:
    if not isinstance(value, Var) or listing.use_counts[value] != 1:
        return None
    user = listing.last_user[value]
    return user if isinstance(user, Assign) else None


def is_reached(value: object, listing: Listing, covered: Container[Block]) -> bool:
    writers = listing.writers.get(value, ()) if isinstance(value, Var) else ()
    return any(listing.block_of[each] in covered for each in writers)
