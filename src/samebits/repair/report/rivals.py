"""The readings that fit the rows as well as the repair does, and inputs that set them apart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.repair.report.inventing import add_ties
from samebits.repair.search.moves import Move
from samebits.repair.search.pricing import Prices
from samebits.repair.search.simplifying import Description, as_good
from samebits.repair.search.space import Space
from samebits.repair.sites.formulas import Role
from samebits.repair.sites.trees import Reading

_MOST_TRACED = 40
_MOST_RIVALS = 8


class Rival(NamedTuple):
    move: Move
    row: int | None
    """One on which it gives another result than the repair. None if no such row was found."""


def find_rivals(
    space: Space, description: Description, costs: Array, invented: Array
) -> list[Rival]:
    """The simplest first, and one for each way of differing."""
    reading, prices = description.reading, Prices(space)
    written = space.sites.written.values
    in_doubt = {index for index, value in enumerate(reading.values) if value != written[index]}
    values = [move for move in space.literals.moves(reading) if move.values.keys() <= in_doubt]
    styled = {each.index for each in space.flow.styled}
    neighbours = space.moves.around(reading, space.rows, values, within=styled)
    moves = list(as_good(space, neighbours, reading, costs))
    moves.sort(key=lambda move: prices.of(move.applied_to(reading), description.style))
    moves = [move for move in moves if move.trees.keys() <= styled]
    edges = [
        move
        for move in moves
        if any(space.sites.formulas[index].role is Role.COMPARISON for index in move.trees)
    ]
    others = [move for move in moves if move not in edges]
    rivals = [*_told_apart(space, reading, others, invented), *_at_edges(space, reading, edges)]
    places = {(*rival.move.trees, None, *rival.move.values): rival for rival in reversed(rivals)}
    return sorted(places.values(), key=lambda rival: (rival.row is None, rivals.index(rival)))[
        :_MOST_RIVALS
    ]


def _narrowed(space: Space, outputs: Array) -> Array:
    with np.errstate(all="ignore"):
        bits = space.evaluator.bits
        return np.where(
            bits == 24, outputs.astype(np.float32), np.where(bits == 0, np.trunc(outputs), outputs)
        )


def _differing_rows(space: Space, one: Reading, other: Reading, rows: Array) -> Array:
    ours, theirs = (_narrowed(space, space.evaluator.outputs(each, rows)) for each in (one, other))
    return rows[((ours < theirs) | (ours > theirs)).any(1)]


def _told_apart(space: Space, reading: Reading, moves: list[Move], rows: Array) -> Iterator[Rival]:
    if not moves or not len(rows):
        return
    own = _narrowed(space, space.evaluator.outputs(reading, rows))
    outputs = space.evaluator.run(
        space.moves.only(reading, moves).batch, rows, keep_outputs=True
    ).outputs
    # A row that no trace covers is NaN here, and so is traced below.
    differences = ((_narrowed(space, outputs) != own) & ~np.isnan(own)).any(2)
    distinct = {
        each.tobytes(): place
        for place, each in reversed(list(enumerate(differences)))
        if each.any()
    }
    for place in sorted(distinct.values())[:_MOST_TRACED]:
        found = _differing_rows(
            space, reading, moves[place].applied_to(reading), rows[differences[place]][:4]
        )
        if len(found):
            yield Rival(moves[place], int(found[0]))


def _at_edges(space: Space, reading: Reading, moves: list[Move]) -> Iterator[Rival]:
    for move in moves:
        ((index, tree),) = move.trees.items()
        if tree.op.startswith("not ") == reading.trees[index].op.startswith("not "):
            ties = add_ties(space, reading, index)
            found = _differing_rows(space, reading, move.applied_to(reading), ties)
            if len(found) or not len(ties):
                yield Rival(move, int(found[0]) if len(found) else None)
