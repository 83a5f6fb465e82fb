"""Many candidates that each differ a little from one, laid out for the machine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from samebits.bits import Array

Patch = Sequence[tuple[int, float]]
"""The settings that one candidate changes, each as its slot and its new value."""


@dataclass(frozen=True)
class CandidateBatch:
    """Only the differences are stored, or a long port's neighbours would take gigabytes."""

    base: Array
    """The settings of the candidate that all differ from. See `StepPool.settings`."""
    offsets: Array
    """Candidate `n` changes `slots[offsets[n] : offsets[n + 1]]` to the same part of `values`."""
    slots: Array
    values: Array

    @classmethod
    def alone(cls, base: Array) -> "CandidateBatch":
        return cls(base, np.zeros(2, np.int64), np.zeros(0, np.int64), np.zeros(0))

    @classmethod
    def of_single_changes(cls, base: Array, slots: Array, values: Array) -> "CandidateBatch":
        return cls(base, np.arange(len(slots) + 1), slots.astype(np.int64), values.astype(float))

    @classmethod
    def of_patches(cls, base: Array, patches: Sequence[Patch]) -> "CandidateBatch":
        offsets = np.array([0, *accumulate(map(len, patches))], np.int64)
        changes = np.array([change for patch in patches for change in patch], float).reshape(-1, 2)
        return cls(base, offsets, changes[:, 0].astype(np.int64), changes[:, 1].copy())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __add__(self, other: "CandidateBatch") -> "CandidateBatch":
        return CandidateBatch(
            self.base,
            np.concatenate([self.offsets, other.offsets[1:] + len(self.slots)]),
            np.concatenate([self.slots, other.slots]),
            np.concatenate([self.values, other.values]),
        )

    def take(self, chosen: Array) -> "CandidateBatch":
        sizes = np.diff(self.offsets)[chosen]
        offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
        kept = np.repeat(self.offsets[chosen] - offsets[:-1], sizes) + np.arange(offsets[-1])
        return CandidateBatch(self.base, offsets, self.slots[kept], self.values[kept])

    def split(self, count: int) -> Iterator["CandidateBatch"]:
        for start, end in pairwise(np.linspace(0, len(self), count + 1).astype(int)):
            yield self.take(np.arange(start, end))

    def totals(self, amounts: Array) -> Array:
        """By candidate, the sum of an amount that is given for each change."""
        running: Array = np.concatenate([[0], np.cumsum(amounts)])
        return np.diff(running[self.offsets])
