"""The draft: a port with its objects taken apart, before its integers have a width.

Expressions are terms, so integers are still Python's unbounded ones. A term's variable stands for
a `Local`, an `Item` of an array, the `Outcome` of a helper, or a `Whole`. Terms have no effects,
and a local that a term reads keeps its value for as long as the term can be used: an assignment in
the port makes a new local. So it never matters when, or how often, a term is evaluated.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from samebits.symbolic import build
from samebits.symbolic.terms import Range, Sort, Term, subterms


@dataclass(eq=False)
class Local:
    name: str
    sort: Sort
    """How it is stored. A Python float that only ever holds binary32 values is stored as one."""
    range: Range
    length: int | None = None
    """Of an array."""
    values: tuple[Term, ...] | None = None
    """Of a named constant or a constant table, which belongs to no function."""
    is_named: bool = True
    """Whether the name is the user's, and so worth keeping."""
    definition: Term | None = None
    """What it was given, if it is a name for one number."""
    is_used: bool = False
    """Whether any output depends on it. `dead_code` finds out."""

    def term(self) -> Term:
        return build.variable(self, self.sort, self.range)

    def item(self, position: Term) -> Term:
        return build.variable(Item(self, position), self.sort, self.range)

    def terms(self) -> tuple[Term, ...]:
        if self.length is None:
            return (self.term(),)
        return tuple(self.item(build.constant(at)) for at in range(self.length))


Cells = dict[Local, tuple[Term, ...]]
"""What each of some locals holds: one term for a scalar, and one an item for an array."""
Arguments = tuple[tuple[Local, Term | Local], ...]
"""Each parameter with its value, or with the array that is passed."""


class Item(NamedTuple):
    array: Local
    position: Term


class Outcome(NamedTuple):
    """One result of a helper that changes nothing."""

    helper: "Procedure"
    result: Local
    arguments: Arguments


class Whole(NamedTuple):
    """The integer that a float holds, in a variable that is an int on some paths only."""

    value: Term


class Label:
    """The end of a `Labelled` block, or of a loop's round."""


@dataclass(eq=False)
class Step:
    """A statement of the draft."""

    place: str = field(default="", kw_only=True)


Steps = list[Step]


@dataclass(eq=False)
class SetLocal(Step):
    target: Local
    value: Term


@dataclass(eq=False)
class SetItem(Step):
    target: Local
    position: Term
    value: Term


@dataclass(eq=False)
class CopyArray(Step):
    target: Local
    source: Local


@dataclass(eq=False)
class FillArray(Step):
    target: Local
    values: tuple[Term, ...]


@dataclass(eq=False)
class CallHelper(Step):
    helper: "Procedure"
    arguments: Arguments
    targets: Mapping[Local, Local]
    """Where each of the helper's scalar results goes."""


@dataclass(eq=False)
class IfElse(Step):
    condition: Term
    then: Steps
    otherwise: Steps


@dataclass(eq=False)
class Repeat(Step):
    """A loop that only a jump ends, unless it has a `counter`."""

    body: Steps
    round: Label
    counter: "LoopCounter | None" = None


class LoopCounter(NamedTuple):
    local: Local
    start: Term
    stop: Term
    step: int


@dataclass(eq=False)
class Labelled(Step):
    label: Label
    body: Steps


@dataclass(eq=False)
class Leave(Step):
    """Any forward jump: `break`, `continue`, an inlined `return`, or the end of a handler."""

    label: Label


@dataclass(eq=False)
class LoopJump(Step):
    """What `jumps` turns a `Leave` into, where it can."""

    is_break: bool


@dataclass(eq=False)
class GiveBack(Step):
    values: Mapping[Local, Term]
    """For each scalar result."""


@dataclass(eq=False)
class Stop(Step):
    """An exception that the port raises and does not catch."""

    error: str


@dataclass(eq=False)
class Remark(Step):
    text: str


@dataclass(eq=False)
class Limit(Step):
    """Where the condition holds, the terms do not say what Python does. It becomes no code."""

    condition: Term
    what: str


@dataclass(eq=False)
class Procedure:
    name: str
    about: str = ""
    parameters: list[Local] = field(default_factory=list)
    written: list[Local] = field(default_factory=list)
    """The array parameters that it stores to. An array result is one, which the caller provides."""
    results: list[Local] = field(default_factory=list)
    body: Steps = field(default_factory=list)


def blocks_of(step: Step) -> list[Steps]:
    if isinstance(step, IfElse):
        return [step.then, step.otherwise]
    return [step.body] if isinstance(step, Repeat | Labelled) else []


def map_blocks(step: Step, change: Callable[[Steps], Steps]) -> Step:
    if isinstance(step, IfElse):
        return replace(step, then=change(step.then), otherwise=change(step.otherwise))
    return replace(step, body=change(step.body)) if isinstance(step, Repeat | Labelled) else step


def walk(steps: Steps) -> Iterator[Step]:
    for step in steps:
        yield step
        for block in blocks_of(step):
            yield from walk(block)


def passed(arguments: Arguments) -> list[Term | Local]:
    return [value for parameter, value in arguments if parameter.is_used]


def operands_of(step: Step) -> list[Term | Local]:
    """The terms and arrays that a step reads itself, without those that feed nothing used."""
    match step:
        case SetLocal(value=value) | IfElse(condition=value):
            return [value]
        case SetItem():
            return [step.target, step.position, step.value]
        case CopyArray():
            return [step.source]
        case FillArray():
            return list(step.values)
        case CallHelper():
            return passed(step.arguments)
        case Repeat(counter=LoopCounter() as counter):
            return [counter.start, counter.stop]
        case GiveBack():
            return [value for result, value in step.values.items() if result.is_used]
    return []


def parts_of(operands: list[Term | Local]) -> Iterator[Term | Local]:
    """Every term and local under these, down through indices and arguments."""
    yield from (each for each in operands if isinstance(each, Local))
    for term in subterms(each for each in operands if isinstance(each, Term)):
        yield term
        match term.detail:
            case Local():
                yield term.detail
            case Item() | Whole():
                yield from parts_of(list(term.detail))
            case Outcome():
                yield from parts_of(passed(term.detail.arguments))


def locals_in(operands: list[Term | Local]) -> list[Local]:
    return [part for part in parts_of(operands) if isinstance(part, Local)]


def targets_of(step: Step) -> list[Local]:
    match step:
        case SetLocal() | SetItem() | CopyArray() | FillArray():
            return [step.target]
        case CallHelper():
            arrays = (array for each, array in step.arguments if each in step.helper.written)
            return [*step.targets.values(), *(each for each in arrays if isinstance(each, Local))]
    return []


def slice_of(terms: tuple[Term, ...]) -> Item | None:
    """The first of these terms, if they are consecutive items of one array."""
    first = terms[0].detail
    if not isinstance(first, Item):
        return None
    positions = (build.apply("add", first.position, build.constant(at)) for at in range(len(terms)))
    pairs = zip(terms, positions, strict=True)
    is_slice = all(term.detail == Item(first.array, position) for term, position in pairs)
    return first if is_slice else None
