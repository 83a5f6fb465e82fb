"""How a function's parameters and results become columns, in every language.

A number is the column of its name. An array or tuple `v` is `v_0`, `v_1` and so on, and a field of
a structure `tr` is `tr_time` or `tr_base_0`. The return value is `result`, flattened in the same
way, and comes first among the outputs. What a function can change through a parameter is both an
input and an output, which a capture tells apart as `in.v_0` and `out.v_0`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from samebits.bits import WordType
from samebits.captures.names import find_name
from samebits.captures.probe import Field
from samebits.support.errors import BadInput, repeated

RESULT = "result"
COLUMN_LIMIT = 4096
"""More than any capture holds. It stops a huge array before a harness is written for it."""


@dataclass(frozen=True)
class Number:
    type: WordType
    is_truth: bool = False
    """A `bool`, whose column is a `u8` of 0 or 1."""


@dataclass(frozen=True)
class Repeated:
    element: "Shape"
    length: int


@dataclass(frozen=True)
class Record:
    """A structure, or a tuple, whose members are named `0`, `1` and so on."""

    members: tuple[tuple[str, "Shape"], ...]


Shape = Number | Repeated | Record


@dataclass(frozen=True)
class Leaf:
    """One number in a shape."""

    column: str
    path: tuple[str | int, ...]
    """The member names and indices that lead to it."""
    number: Number

    @property
    def field(self) -> Field:
        bounds = (0, 1) if self.number.is_truth else (None, None)
        return Field(self.column, self.number.type, *bounds)


def leaves(name: str, shape: Shape, path: tuple[str | int, ...] = ()) -> Iterator[Leaf]:
    match shape:
        case Number():
            yield Leaf(name, path, shape)
        case Repeated(element, length):
            for index in range(length):
                yield from leaves(f"{name}_{index}", element, (*path, index))
        case Record(members):
            for member, inner in members:
                yield from leaves(f"{name}_{member}", inner, (*path, member))


def fields_of(function: str, found: Iterable[Leaf]) -> tuple[Field, ...]:
    """The inputs, or the outputs, of a function. Refuses too many, and two of one name."""
    fields: list[Field] = []
    for leaf in found:
        fields.append(leaf.field)
        if len(fields) > COLUMN_LIMIT:
            raise BadInput(f"{function} takes or gives more than {COLUMN_LIMIT:,} numbers")
    if name := repeated(field.name for field in fields):
        raise BadInput(f"{function} has two columns named {name}", hint="Rename one of them.")
    return tuple(fields)


def match_outputs(function: str, outputs: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """For each wanted column, the index of the output that it is compared with.

    Names decide, and `x` also finds `result_x`. Failing that, the order decides: among all the
    outputs, or else among the returned ones, if there are as many of them as are wanted.
    """
    found = [find_name(name, outputs) or find_name(f"{RESULT}_{name}", outputs) for name in wanted]
    if None not in found:
        return [outputs.index(name) for name in found if name]
    returned = [name for name in outputs if name.partition("_")[0] == RESULT]
    for group in (outputs, returned):
        if len(group) == len(wanted) and all(
            name in (None, placed) for name, placed in zip(found, group, strict=True)
        ):
            return [outputs.index(name) for name in group]
    raise BadInput(
        f"{function} gives {', '.join(outputs) or 'nothing'}, but no {wanted[found.index(None)]!r}",
        hint="Pick the columns to compare with --outputs, or --rename them.",
    )
