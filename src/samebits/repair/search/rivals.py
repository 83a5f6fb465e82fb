"""The candidates that fit the rows as well as the repair does, and inputs that set them apart."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import FUSED, Candidate, shape, walk
from samebits.repair.search.discrete_search import DiscreteSearch
from samebits.repair.search.invented_rows import add_ties
from samebits.repair.search.neighbours import Move, Neighbours
from samebits.repair.search.simplifier import StyledCandidate, cheapest_first, harmless_moves
from samebits.repair.search.space import SearchSpace

_MOST_TRACED = 40
"""Ways of differing that are confirmed by tracing. Many turn out to be only another path."""
_MOVES_AT_ONCE = 32
"""The cheapest few usually give enough rivals, and the rest then need not be run."""
_MOST_INTEGER_RIVALS, _ROWS_FOR_INTEGERS = 6, 150
"""Each must be traced anew on each row."""
_MOST_AT_ONE_SITE = 3
"""A formula that gives a whole number has several: other conversions, and other widths."""
_MOST_RIVALS = 8
"""A few more than a report shows, since some cannot be put in a sentence."""


class Rival(NamedTuple):
    move: Move
    row: int | None
    """One on which it gives another result than the repair. None if no such row was found."""


def find_rivals(
    space: SearchSpace, answer: StyledCandidate, costs: Array, invented: Array
) -> list[Rival]:
    """The simplest first, and one for each way of differing."""
    candidate, written = answer.candidate, space.sites.written.values
    in_doubt = {index for index, value in enumerate(candidate.values) if value != written[index]}
    styled = {each.index for each in space.flow.styled}
    values = space.literals.moves(candidate, within=in_doubt)
    neighbours = space.moves.around(candidate, space.rows, values, within=styled)
    moves = harmless_moves(space, neighbours, costs, answer.style)
    moves = [move for move in moves if move.trees.keys() <= styled]
    moves = cheapest_first(space, moves, candidate, answer.style)
    edges = [
        move
        for move in moves
        if any(space.sites.formulas[index].role is FormulaRole.COMPARISON for index in move.trees)
    ]
    others = [move for move in moves if move not in edges]
    rivals = [*_told_apart(space, candidate, others, invented), *_at_edges(space, candidate, edges)]
    for move in islice(DiscreteSearch(space).rivals(candidate), _MOST_INTEGER_RIVALS):
        with space.evaluator.scratch():
            other = move.applied_to(candidate)
            found = _differing_rows(space, candidate, other, invented[-_ROWS_FOR_INTEGERS:])
        rivals += [Rival(move, int(row)) for row in found[:1]]
    # A fusion and a binary64 temporary differ about once in a billion, and are rivals all the same.
    fusions = (Move(each, {}) for each in space.moves.fusions_across(candidate) if each)
    changes = {move.applied_to(candidate) for move in moves}
    rivals += islice(
        (Rival(each, None) for each in fusions if each.applied_to(candidate) in changes), 1
    )
    # A program that fuses one product is likely to fuse others, whether or not a row can show it.
    if count := _fusion_count(candidate):
        listed = [each.move for each in rivals]
        further = (move for move in moves if _fusion_count(move.applied_to(candidate)) > count)
        rivals += [Rival(move, None) for move in islice(further, 1) if move not in listed]
    # The simplest at each site comes before the second at any.
    met = Counter[object]()
    ranked: list[tuple[tuple[bool, int, int], Rival]] = []
    for rival in rivals:
        met[_sites_of(rival.move)] += 1
        ranked.append(((rival.row is None, met[_sites_of(rival.move)], len(ranked)), rival))
    return [rival for _, rival in sorted(ranked, key=lambda each: each[0])][:_MOST_RIVALS]


def reshapings(space: SearchSpace, answer: StyledCandidate, costs: Array) -> list[Candidate]:
    """The simplest of each other shape that fits the rows as well."""
    candidate = answer.candidate
    moves = harmless_moves(
        space, space.moves.around(candidate, space.rows, []), costs, answer.style
    )
    by_shape = {tuple(map(shape, candidate.trees)): candidate}
    for move in cheapest_first(space, moves, candidate, answer.style):
        other = move.applied_to(candidate)
        by_shape.setdefault(tuple(map(shape, other.trees)), other)
    return list(by_shape.values())[1:]


def _fusion_count(candidate: Candidate) -> int:
    return sum(node.width == FUSED for tree in candidate.trees for node in walk(tree))


def _differing_rows(space: SearchSpace, one: Candidate, other: Candidate, rows: Array) -> Array:
    ours, theirs = (
        space.evaluator.narrowed(space.evaluator.outputs(each, rows)) for each in (one, other)
    )
    return rows[((ours < theirs) | (ours > theirs)).any(1)]


def _told_apart(
    space: SearchSpace, candidate: Candidate, moves: list[Move], rows: Array
) -> Iterator[Rival]:
    """One rival for each way of differing, until there are enough."""
    evaluator = space.evaluator
    own = evaluator.narrowed(evaluator.outputs(candidate, rows))
    ways: set[bytes] = set()
    sites = Counter[object]()
    for start in range(0, len(moves) if len(rows) else 0, _MOVES_AT_ONCE):
        some = moves[start : start + _MOVES_AT_ONCE]
        batch = Neighbours(evaluator.pool, candidate, some).batch
        outputs = evaluator.run(batch, rows, keep_outputs=True).outputs
        # A row that no trace covers is NaN here, and so is traced below.
        differences = ((evaluator.narrowed(outputs) != own) & ~np.isnan(own)).any(2)
        for move, differs in zip(some, differences, strict=True):
            if len(ways) == _MOST_TRACED or sites.total() >= 2 * _MOST_RIVALS:
                return
            has_room = sites[_sites_of(move)] < _MOST_AT_ONE_SITE
            if differs.any() and differs.tobytes() not in ways and has_room:
                ways.add(differs.tobytes())
                other = move.applied_to(candidate)
                if len(found := _differing_rows(space, candidate, other, rows[differs][:4])):
                    sites[_sites_of(move)] += 1
                    yield Rival(move, int(found[0]))


def _sites_of(move: Move) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return tuple(move.trees), tuple(move.values)


def _at_edges(space: SearchSpace, candidate: Candidate, moves: list[Move]) -> Iterator[Rival]:
    for move in moves:
        ((index, tree),) = move.trees.items()
        if tree.op.startswith("not ") == candidate.trees[index].op.startswith("not "):
            ties = add_ties(space, candidate, index)
            found = _differing_rows(space, candidate, move.applied_to(candidate), ties)
            if len(found) or not len(ties):
                yield Rival(move, int(found[0]) if len(found) else None)
