"""The IR that the translator is writing, and what each cell holds on the path that it follows.

Where the inputs decide between branches, each branch gets a `Path` of its own, which notes the
cells that it writes. Where paths meet again, a cell that differs gets a new IR variable, which each
path assigns before it jumps. So no variable changes once it is assigned, except at a loop's head,
and an expression means the same wherever it is later used.

A cell that was made since the last branch is seen by one path only, and is simply changed in place.
`epoch` counts the branches, to tell which cells those are.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NoReturn

from samebits.ir import statements as ir
from samebits.ir.expressions import Load, Space, Span, Var
from samebits.ir.statements import Block, FaultKind
from samebits.ir.types import I32
from samebits.ports.languages.managed import scalars
from samebits.ports.languages.managed.scalars import arithmetic, combined, constant, select
from samebits.ports.languages.managed.values import (
    ABSENT,
    BOOLEAN,
    BYTE,
    INT,
    LENGTH,
    UNDEFINED,
    Cell,
    Choice,
    Instance,
    ManagedValue,
    Opaque,
    Scalar,
    is_same,
)
from samebits.symbolic.terms import Unmodelled

MOST_STATEMENTS = 300_000
"""As many as a proof will run."""
_LONGEST_SELECTION = 32
"""A longer table of known numbers is read from memory, where its literals have no spans."""
_MOST_HOISTED = 32
"""Statements that may run needlessly so that an expression needs no branch."""
KEPT = Opaque("state that is kept between calls", is_trap=True)
_LASTING = -1
"""The epoch of a cell that start-up code made. No row may change it in place."""


class PathEnded(Exception):
    """The path that was being followed has jumped, returned or stopped."""


@dataclass(eq=False)
class Path:
    block: Block
    written: dict[Cell, ManagedValue]
    is_shared: bool = True
    """Whether another path has this very dict, so that it must be copied before a write."""


Arrival = tuple[Path, ManagedValue]


class Flow:
    def __init__(self) -> None:
        self.at: Span | None = None
        """The place of the operation that is being translated."""
        self.caller: Span | None = None
        """The place of the call that it is inside. None in the entry."""
        self.epoch = 0
        self.statement_count = 0
        self.tables: dict[bytes, Space] = {}
        self.refusals: list[ir.Abort] = []
        self.start_up: object = None
        """Stands for the start-up code that is running, if any is."""
        self.on_trial_for: object = None
        """The start-up code of which a part is being translated as if a call ran it."""
        self.kept: set[Cell] = set()
        """The cells of start-up code that a call changes, and so leaves to the next call."""
        self.borrowed: set[Cell] = set()
        """Those that other start-up code has read, at a time that the runtime chooses."""
        self._block_numbers = count()
        self.path = Path(self.new_block(), {})

    def begin_row(self) -> Block:
        self.refusals, self.statement_count = [], 0
        self.resume(Path(self.new_block(), dict.fromkeys(self.kept, KEPT)))
        return self.path.block

    @contextmanager
    def aside(self, start_up: object) -> Iterator[None]:
        """For translating code that is no part of the current path."""
        path, outer, at = self.path, self.start_up, self.at
        self.start_up = start_up
        self.resume(Path(self.new_block(), path.written if start_up is outer else {}))
        try:
            yield
        finally:
            self.start_up, self.at = outer, at
            self.resume(path)

    # Cells.

    def cell(self, value: ManagedValue, declared: object = None, *, is_final: bool = False) -> Cell:
        epoch = _LASTING if self.start_up else self.epoch
        return Cell(self.named(value), epoch, self.start_up, declared, is_final)

    def instance(self, family: object = None) -> Instance:
        return Instance(self.cell(ABSENT), family)

    def array(self, elements: Sequence[ManagedValue], family: object = None) -> Instance:
        cells: dict[str | int, Cell] = dict(enumerate(map(self.cell, elements)))
        cells[LENGTH] = self.cell(constant(len(elements), INT))
        return Instance(self.cell(ABSENT), family, cells, is_array=True)

    def peek(self, cell: Cell) -> ManagedValue:
        if (reader := self.start_up or self.on_trial_for) and cell.start_up not in (reader, None):
            self.borrowed.add(cell)
        return self.path.written.get(cell, cell.value)

    def read(self, cell: Cell) -> ManagedValue:
        value = self.peek(cell)
        if isinstance(value, Opaque) and value.is_trap:
            self.refuse(value.what)
        return value

    def write(self, cell: Cell, value: ManagedValue) -> None:
        if cell.frozen:
            self.refuse(cell.frozen)
        value, cell.is_written = self.named(value), True
        if self.start_up:
            if cell.start_up is not self.start_up:
                self.refuse("start-up code that changes another class")
            cell.value = value
        elif cell.epoch == self.epoch:
            cell.value = value
        else:
            if cell.start_up and not is_same(value, cell.value):
                self.kept.add(cell)
            if self.path.is_shared:
                self.path.written, self.path.is_shared = dict(self.path.written), False
            self.path.written[cell] = value

    # Statements.

    def new_block(self) -> Block:
        return Block(next(self._block_numbers))

    def emit(self, statement: ir.Statement) -> None:
        self.statement_count += 1
        if self.statement_count > MOST_STATEMENTS:
            raise unmodelled(f"a model of more than {MOST_STATEMENTS:,} statements", self.at)
        self.path.block.statements.append(statement)

    def named(self, value: ManagedValue) -> ManagedValue:
        return self.computed(value) if isinstance(value, Scalar) else value

    def computed(self, value: Scalar) -> Scalar:
        """The value in a variable, so that it is computed once however often it is used."""
        if value.word is not None or isinstance(value.expr, Var):
            return value
        target = Var(value.kind.type, at=self.at)
        self.emit(ir.Assign(target, value.expr, self.at))
        whole = value.whole and self.computed(value.whole)
        return Scalar(value.kind, target, whole=whole, bounds=value.bounds)

    def stop(self, kind: FaultKind, reason: str) -> NoReturn:
        self.emit(abort := ir.Abort(kind, reason, self.at))
        self.refusals.append(abort)
        raise PathEnded

    def refuse(self, what: str) -> NoReturn:
        self.stop(FaultKind.UNTRANSLATED, f"{what} is not modelled")

    def stop_if(self, condition: Scalar, kind: FaultKind, reason: str) -> None:
        if condition.word is None:
            self.emit(ir.FaultIf(condition.expr, kind, reason, self.at))
        elif condition.word:
            self.stop(kind, reason)

    # Paths.

    def resume(self, path: Path) -> None:
        self.path, path.is_shared = path, True
        self.epoch += 1

    def jump(self, arrivals: list[Arrival], value: ManagedValue = UNDEFINED) -> NoReturn:
        arrivals.append((self.path, value))
        raise PathEnded

    def split(self, selector: Scalar, ways: int = 2) -> list[Path]:
        """A path for true and one for false, or a path for each value of an index."""
        block = self.path.block
        self.emit(ir.Test(selector.expr, self.at))
        block.successors = [self.new_block() for _ in range(ways)]
        block.cases = None if selector.kind is BOOLEAN else [(way,) for way in range(ways - 1)]
        return [Path(each, self.path.written) for each in block.successors]

    def leave_if(self, condition: Scalar, arrivals: list[Arrival], *, when: bool = True) -> None:
        if condition.word is None:
            holds, fails = self.split(condition)
            arrivals.append((holds if when else fails, UNDEFINED))
            self.resume(fails if when else holds)
        elif bool(condition.word) is when:
            self.jump(arrivals)

    def follow(
        self, paths: Sequence[Path], arms: Sequence[Callable[[], ManagedValue]]
    ) -> list[Arrival | None]:
        """Where each arm arrives, and with what. None for one that does not."""
        arrivals: list[Arrival | None] = [None] * len(paths)
        at = self.at
        for index, (path, arm) in enumerate(zip(paths, arms, strict=True)):
            self.resume(path)
            with suppress(PathEnded):
                value = arm()
                arrivals[index] = self.path, value
            self.at = at
        return arrivals

    def branch(
        self,
        selector: Scalar,
        arms: Sequence[Callable[[], ManagedValue]],
        adapt: Callable[[ManagedValue], ManagedValue] | None = None,
    ) -> ManagedValue:
        """The value of the arm that is selected, after `adapt`, which runs once all are known.

        Arms that have no effect and cannot stop need no branch in the IR, only a selection.
        """
        if selector.word is not None:
            value = arms[1 - selector.word if selector.kind is BOOLEAN else selector.word]()
            return adapt(value) if adapt else value
        selector = self.computed(selector)
        origin = self.path
        paths = self.split(selector, len(arms))
        arrivals = list(filter(None, self.follow(paths, arms)))
        if adapt:
            steps = [partial(adapt, value) for _, value in arrivals]
            arrivals = list(filter(None, self.follow([path for path, _ in arrivals], steps)))
        hoisted = [each for path in paths for each in path.block.statements]
        if (
            [path for path, _ in arrivals] != paths
            or any(path.written is not origin.written for path in paths)
            or len(hoisted) > _MOST_HOISTED
            or not all(isinstance(each, ir.Assign) for each in hoisted)
        ):
            return self.join(arrivals)
        origin.block.statements[-1:] = hoisted
        origin.block.successors, origin.block.cases = [], None
        self.resume(origin)
        return self.pick(selector, [value for _, value in arrivals])

    def each(
        self, value: ManagedValue, action: Callable[[ManagedValue], ManagedValue]
    ) -> ManagedValue:
        """What `action` gives for the value, or for whichever option of a choice it is."""

        def attempt(option: ManagedValue) -> ManagedValue:
            return self.refuse(option.what) if isinstance(option, Opaque) else action(option)

        if isinstance(value, Choice):
            return self.branch(value.selector, [partial(attempt, each) for each in value.options])
        return attempt(value)

    def join(self, arrivals: Sequence[Arrival]) -> ManagedValue:
        """Go on from where these paths meet."""
        if not arrivals:
            raise PathEnded
        if len(arrivals) == 1:
            if arrivals[0][0] is not self.path:
                self.resume(arrivals[0][0])
            return arrivals[0][1]
        paths = [path for path, _ in arrivals]

        def merge(values: Sequence[Scalar]) -> Scalar:
            target = Var(values[0].kind.type, at=self.at)
            for path, value in zip(paths, values, strict=True):
                self.path = path
                self.emit(ir.Assign(target, value.expr, self.at))
            return Scalar(values[0].kind, target)

        cells = {cell: None for path in paths for cell in path.written if not cell.is_dead}
        written = {
            cell: self._one_of([path.written.get(cell, cell.value) for path in paths], merge)
            for cell in cells
        }
        result = self._one_of([value for _, value in arrivals], merge)
        for path in paths:
            # A block that jumps out of a loop then comes after the loop, in the IR's order.
            path.block.start = next(self._block_numbers)
        meeting = self.new_block()
        for path in paths:
            path.block.successors = [meeting]
        self.resume(Path(meeting, written))
        return result

    # Selections.

    def pick(self, selector: Scalar, values: Sequence[ManagedValue]) -> ManagedValue:
        """`values[selector]`, for an index in range. A truth value picks the first if it holds."""
        if selector.word is not None:
            return values[1 - selector.word if selector.kind is BOOLEAN else selector.word]
        return self._one_of(values, partial(self._selection, self.computed(selector)))

    def _one_of(
        self, values: Sequence[ManagedValue], merge: Callable[[Sequence[Scalar]], Scalar]
    ) -> ManagedValue:
        first = values[0]
        if all(is_same(first, each) for each in values[1:]):
            return first
        numbers = [each for each in values if isinstance(each, Scalar)]
        if len(numbers) == len(values) and all(each.kind is numbers[0].kind for each in numbers):
            return combined(numbers, merge)
        options: dict[ManagedValue, Scalar] = {}

        def index_of(value: ManagedValue) -> Scalar:
            if isinstance(value, Choice):
                return _tree(value.selector, list(map(index_of, value.options)), 0, self.at)
            return options.setdefault(value, constant(len(options), INT))

        return Choice(merge(list(map(index_of, values))), tuple(options))

    def _selection(self, selector: Scalar, values: Sequence[Scalar]) -> Scalar:
        if selector.kind is BOOLEAN:
            return select(selector, values[0], values[1], self.at)
        words = [each.word for each in values if each.word is not None]
        if len(values) <= _LONGEST_SELECTION or len(words) < len(values):
            return self.computed(_tree(selector, values, 0, self.at))
        kind = values[0].kind
        stored = BYTE if kind is BOOLEAN else kind
        content = b"".join(word.to_bytes(stored.type.size, "little") for word in words)
        space = Space(
            f"table{len(self.tables)}", len(content), I32, read_only=(range(len(content)),)
        )
        address = arithmetic("*", selector, stored.type.size, None).expr
        load = Load(self.tables.setdefault(content, space), address, stored.type, self.at)
        element = self.computed(Scalar(stored, load))
        return arithmetic("!=", element, 0, None) if kind is BOOLEAN else element

    def store_at(self, index: Scalar, cells: Sequence[Cell], value: ManagedValue) -> None:
        """Write the cell that an index in range selects."""
        index, value = self.computed(index), self.named(value)
        for position, cell in enumerate(cells):
            is_here = arithmetic("==", index, position, None)
            self.write(cell, self.pick(is_here, [value, self.peek(cell)]))


def _tree(index: Scalar, values: Sequence[Scalar], first: int, at: Span | None) -> Scalar:
    """A binary search for `values[index - first]`."""
    if not (half := len(values) // 2):
        return values[0]
    below, above = (
        _tree(index, values[:half], first, at),
        _tree(index, values[half:], first + half, at),
    )
    return scalars.select(arithmetic("<", index, first + half, None), below, above, at)


def unmodelled(what: str, at: object = None) -> Unmodelled:
    """For a fault that leaves no model at all."""
    error = Unmodelled(f"{what} is not modelled")
    error.place = str(at) if at else None
    return error
