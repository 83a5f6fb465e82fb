"""A move, and the candidates that a list of moves leads to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.repair.model.trees import ArithmeticMode, Candidate, Tree
from samebits.repair.tape.batch import CandidateBatch
from samebits.repair.tape.step_pool import StepPool


class Move(NamedTuple):
    trees: dict[int, Tree]
    values: dict[int, float]
    mode: ArithmeticMode | None = None

    def applied_to(self, candidate: Candidate) -> Candidate:
        moved = candidate.with_trees(self.trees).with_values(self.values)
        return moved if self.mode is None else moved._replace(mode=self.mode)

    def joined(self, other: "Move") -> "Move":
        mode = other.mode if self.mode is None else self.mode
        return Move(self.trees | other.trees, self.values | other.values, mode)


class Alternatives(NamedTuple):
    """The moves that change one formula alone. They are most of any neighbourhood."""

    formula: int
    trees: list[Tree]
    starts: Array
    """Of each tree's steps in the pool."""


class Neighbours:
    def __init__(
        self,
        pool: StepPool,
        centre: Candidate,
        moves: Sequence[Move],
        alternatives: Sequence[Alternatives] = (),
    ) -> None:
        self.centre, self._alternatives, self._moves = centre, alternatives, moves
        sizes = np.array([len(each.trees) for each in alternatives], np.int64)
        self._firsts = np.concatenate([[0], np.cumsum(sizes)])
        base = pool.settings(centre)
        single = CandidateBatch.of_single_changes(
            base,
            np.repeat([each.formula for each in alternatives], sizes),
            np.concatenate([[], *(each.starts for each in alternatives)]),
        )
        patches = [
            [(index, float(pool.start(index, tree))) for index, tree in move.trees.items()]
            + [(pool.literal_slot(index), value) for index, value in move.values.items()]
            + ([] if move.mode is None else [(pool.mode_slot, float(move.mode))])
            for move in moves
        ]
        self.batch = single + CandidateBatch.of_patches(base, patches)

    def move(self, place: int) -> Move:
        """The one that leads to that candidate of the batch."""
        if place >= self._firsts[-1]:
            return self._moves[place - int(self._firsts[-1])]
        group = int(np.searchsorted(self._firsts, place, side="right")) - 1
        formula, trees, _ = self._alternatives[group]
        return Move({formula: trees[place - self._firsts[group]]}, {})

    def candidate(self, place: int) -> Candidate:
        return self.move(place).applied_to(self.centre)
