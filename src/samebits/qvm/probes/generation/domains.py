"""The words that an input may take, in order, so that one search serves every type."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left

import numpy as np

from samebits.bits import Array
from samebits.qvm.arithmetic import SIGN, as_float, as_word
from samebits.qvm.opcodes import WORD_MASK, signed
from samebits.qvm.probes.plans import Cell

_EDGE_SHARE = 0.08
"""The bounds, the zeros and 1. These shares leave three values in four uniform."""
_SMALL_SHARE = 0.1
"""Scaled down by a random power of two, since thresholds are often near zero."""
_WHOLE_SHARE = 0.05
"""Games often hold whole numbers in floats."""
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


def float_rank(word: int) -> int:
    """Neighbouring floats have neighbouring ranks, and both zeros have rank 0."""
    return -(word ^ SIGN) if word & SIGN else word


class Domain(ABC):
    """Ranks from `first` to `last` stand for the allowed words, in rising order of value."""

    first: int
    last: int

    @abstractmethod
    def word(self, rank: int) -> int: ...

    @abstractmethod
    def rank(self, word: int) -> int: ...

    @abstractmethod
    def sample(self, count: int, random: np.random.Generator) -> Array:
        """Words: mostly uniform, with a share of small values and edges."""

    def position(self, rank: int) -> float:
        """Where a rank lies on the line along which a comparison is likely to be smooth."""
        return rank

    def nearest(self, position: float) -> int:
        return round(min(max(position, self.first), self.last))


class Floats(Domain):
    def __init__(self, low: float, high: float) -> None:
        low, high = max(low, -_LARGEST_FLOAT), min(high, _LARGEST_FLOAT)
        self.first, self.last = float_rank(as_word(low)), float_rank(as_word(high))
        # Rounding must not carry a bound outside the stated range, if anything lies inside it.
        self.first += self.position(self.first) < low and self.first < self.last
        self.last -= self.position(self.last) > high and self.first < self.last

    def word(self, rank: int) -> int:
        return -rank | SIGN if rank < 0 else rank

    def rank(self, word: int) -> int:
        return float_rank(word)

    def position(self, rank: int) -> float:
        return as_float(self.word(rank))

    def nearest(self, position: float) -> int:
        return min(max(float_rank(as_word(position)), self.first), self.last)

    def sample(self, count: int, random: np.random.Generator) -> Array:
        low, high = self.position(self.first), self.position(self.last)
        values = random.uniform(low, high, count)
        small = np.ldexp(values, -random.integers(1, 14, count))
        for share, others in ((_SMALL_SHARE, small), (_WHOLE_SHARE, np.rint(values))):
            fits = (random.random(count) < share) & (low <= others) & (others <= high)
            values = np.where(fits, others, values)
        edges = [low, high, *(edge for edge in (0.0, 0.0, 1.0, -1.0) if low <= edge <= high)]
        edges += [-0.0] * (low < 0 <= high)
        values = np.where(random.random(count) < _EDGE_SHARE, random.choice(edges, count), values)
        return values.astype(np.float32).view(np.uint32)


class Integers(Domain):
    def __init__(self, low: float, high: float, *, is_signed: bool) -> None:
        self.first = math.ceil(low)
        self.last = max(math.floor(high), self.first)
        self._is_signed = is_signed

    def word(self, rank: int) -> int:
        return rank & WORD_MASK

    def rank(self, word: int) -> int:
        return signed(word) if self._is_signed else word

    def sample(self, count: int, random: np.random.Generator) -> Array:
        values = random.integers(self.first, self.last, count, endpoint=True)
        small = values >> random.integers(1, max(self.last, -self.first, 2).bit_length() + 1, count)
        values = np.where(random.random(count) < _SMALL_SHARE, small, values)
        edges = random.choice([self.first, self.last, 0, 0, 1, -1], count)
        values = np.where(random.random(count) < _EDGE_SHARE, edges, values)
        return values.clip(self.first, self.last).astype(np.uint32)


class Flags(Domain):
    def __init__(self, cell: Cell, mask: int) -> None:
        self._bits = [1 << bit for bit in range(32) if mask >> bit & 1]
        if cell.signed and self._bits[-1] == 1 << 8 * cell.width - 1:
            self._bits[-1] = -self._bits[-1] & WORD_MASK
        self.first, self.last = 0, (1 << len(self._bits)) - 1

    def word(self, rank: int) -> int:
        return sum(bit for place, bit in enumerate(self._bits) if rank >> place & 1)

    def rank(self, word: int) -> int:
        return sum(1 << place for place, bit in enumerate(self._bits) if word & bit)

    def sample(self, count: int, random: np.random.Generator) -> Array:
        density = random.choice([0.0, 0.1, 0.25, 0.5, 0.5, 0.5, 0.9], count)
        words = np.zeros(count, np.uint32)
        for bit in self._bits:
            words[random.random(count) < density] |= bit
        return words


class Choices(Domain):
    def __init__(self, cell: Cell) -> None:
        is_float = cell.storage == "f32"
        words = (as_word(c) if is_float else int(c) & WORD_MASK for c in cell.choices)
        self._order = float_rank if is_float else signed
        self._words = sorted(dict.fromkeys(words), key=self._order)
        self.first, self.last = 0, len(self._words) - 1

    def word(self, rank: int) -> int:
        return self._words[rank]

    def rank(self, word: int) -> int:
        return bisect_left(self._words, self._order(word), key=self._order)

    def sample(self, count: int, random: np.random.Generator) -> Array:
        return random.choice(np.array(self._words, np.uint32), count)


def domain_of(cell: Cell) -> Domain:
    if cell.choices:
        return Choices(cell)
    if cell.bits is not None:
        return Flags(cell, cell.bits)
    if cell.storage == "f32":
        return Floats(*cell.field.bounds)
    return Integers(*cell.field.bounds, is_signed=cell.field.type == "i32")
