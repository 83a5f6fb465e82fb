"""Generating rows that take each branch of a function, and that sit where it is most fragile.

Uniform rows seldom tie a comparison, so they pass a port with `>=` for `>`. They also seldom make a
sum cancel, and only then do the x87's extra bits reach a binary32 result. Both happen where some
site of the `observer` changes its outcome, so one search finds both.

Take two rows on which a site's outcome differs. Replace the first row's inputs by the second's, one
after another: the outcome must change at some step, and bisection finds such a step. That gives two
rows that differ in one input. Bisecting that input's words gives two neighbouring words with
different outcomes, which is a tie or the nearest miss. Many pairs are bisected side by side, as one
batch. Rows that reach something new are then varied, and the next round starts from those, so the
search gets one nested branch deeper each time.
"""

from collections.abc import Callable, Sequence

import numpy as np

from samebits.bits import DTYPES, Array, to_words
from samebits.captures.probe import Field, random_inputs
from samebits.captures.table import Columns
from samebits.codegen.batches import BatchRunner

_ROUNDS = 4
"""How many nested rare conditions the search can pass."""
_ROWS_PER_ROUND = 2048
_PAIRS_PER_ROUND = 768
_SLOW_SHARE = 32
"""A function that has to be interpreted gets this fraction of the rows and pairs."""
_MOST_INTERPRETED = 1500
"""Rows after which no further round begins: a few seconds' work."""
_LOOP_BUDGET = 20_000
"""Rounds of loops in one row. The search leaves longer rows to the uniform share."""
_UNIFORM_SHARE = 0.4
"""Of the rows that are returned, so that what is ordinary stays well tested."""
_SMALLEST_SCALE = 16
"""A varied input may shrink by up to this many powers of two. Directions and times are small."""


def seek_branches(observer: BatchRunner, fields: Sequence[Field], count: int, seed: int) -> Columns:
    uniform = random_inputs(fields, count, seed=seed)
    if not fields or not observer.program.entry.results:
        return uniform
    search = _Search(observer, fields, seed)
    for _ in range(_ROUNDS):
        if observer.interpreted_rows < _MOST_INTERPRETED:
            search.go_round()
    sought = _columns(search.best(count - round(_UNIFORM_SHARE * count)), fields)
    order = search.random.permutation(count)
    return {
        name: np.concatenate([sought[name], values])[:count][order]
        for name, values in uniform.items()
    }


def _flip(words: Array, field: Field, *, to_rank: bool) -> Array:
    """Between words and ranks, which are unsigned numbers in the order of the values."""
    sign = words.dtype.type(1 << 8 * words.itemsize - 1)
    if field.type[0] != "f":
        return words ^ sign if field.type[0] == "i" else words
    is_negative = (words >= sign) == to_rank
    return np.where(is_negative, ~words, words ^ sign)


def _ranks(columns: Columns, fields: Sequence[Field]) -> Array:
    ranks = [_flip(to_words(columns[each.name]), each, to_rank=True) for each in fields]
    return np.stack(ranks, axis=1, dtype=np.uint64)


def _columns(rows: Array, fields: Sequence[Field]) -> Columns:
    return {
        each.name: _flip(ranks.astype(f"u{DTYPES[each.type].itemsize}"), each, to_rank=False).view(
            DTYPES[each.type]
        )
        for each, ranks in zip(fields, rows.T, strict=True)
    }


class _Search:
    """A row is a line of ranks. `_outcomes` has a line for each row, with a byte for each site."""

    def __init__(self, observer: BatchRunner, fields: Sequence[Field], seed: int) -> None:
        self._observer, self._fields = observer, fields
        self.random = np.random.default_rng([seed, 1])
        self._rows = self._fresh(_ROWS_PER_ROUND // _SLOW_SHARE)
        self._outcomes = self._observe(self._rows)
        self._at_edge = np.zeros(len(self._rows), bool)
        self._share = _SLOW_SHARE if observer.interpreted_rows > len(self._rows) // 4 else 1

    def _observe(self, rows: Array) -> Array:
        """A row that has no result reaches no site."""
        words = list(map(to_words, _columns(rows, self._fields).values()))
        results = self._observer.run(words, len(rows), _LOOP_BUDGET)
        outcomes = np.zeros((len(rows), len(results.columns)), np.uint8)
        outcomes[: len(results.columns[0])] = np.stack(results.columns, axis=1)
        outcomes[list(results.stopped)] = 0
        return outcomes

    def _keep(self, rows: Array, *, at_edge: bool) -> None:
        self._rows = np.concatenate([self._rows, rows])
        self._outcomes = np.concatenate([self._outcomes, self._observe(rows)])
        self._at_edge = np.concatenate([self._at_edge, np.full(len(rows), at_edge)])

    def _fresh(self, count: int) -> Array:
        """Uniform rows, with half of the inputs made smaller where their ranges allow."""
        columns = random_inputs(self._fields, count, seed=int(self.random.integers(1 << 32)))
        shared = self.random.integers(0, _SMALLEST_SCALE, count)
        for field in self._fields:
            own = self.random.integers(0, _SMALLEST_SCALE, count)
            powers = np.where(self.random.random(count) < 0.5, shared, own)
            values, (low, high) = columns[field.name], field.bounds
            small = np.ldexp(values.astype(np.float64), -powers).astype(values.dtype)
            is_used = (self.random.random(count) < 0.5) & (low <= small) & (small <= high)
            columns[field.name] = np.where(is_used, small, values)
        return _ranks(columns, self._fields)

    def _rarity(self) -> Array:
        """For each row, its share of the outcomes that it has. A rare outcome weighs most."""
        weights = np.full(len(self._rows), 1e-12)
        for site in self._outcomes.T:
            weights += np.where(site != 0, 1 / np.bincount(site)[site], 0)
        return weights

    def _draw(self, weights: Array, count: int, *, repeats: bool = True) -> Array:
        return self._rows[self.random.choice(len(weights), count, repeats, weights / weights.sum())]

    def go_round(self) -> None:
        count = _ROWS_PER_ROUND // self._share
        is_fresh = self.random.random((count, len(self._fields))) < self.random.random((count, 1))
        varied = np.where(is_fresh, self._fresh(count), self._draw(self._rarity(), count))
        self._keep(varied, at_edge=False)
        if pairs := self._pairs():
            first, second, sites = np.array(pairs).T
            wanted = self._outcomes[first, sites]

            def is_like_first(rows: Array) -> Array:
                return np.asarray(self._observe(rows)[np.arange(len(rows)), sites] == wanted)

            near, far = _one_input_apart(self._rows[first], self._rows[second], is_like_first)
            self._keep(np.concatenate(_one_word_apart(near, far, is_like_first)), at_edge=True)

    def _pairs(self) -> list[tuple[int, int, int]]:
        """Two rows, and a site that both reach with different outcomes."""
        groups = []
        for site, outcomes in enumerate(self._outcomes.T):
            by_outcome = [np.flatnonzero(outcomes == each) for each in np.unique(outcomes) if each]
            if len(by_outcome) > 1:
                # The two commonest are the two sides. A tie is one of the things to be found.
                groups.append((site, *sorted(by_outcome, key=len)[-2:]))
        pairs = []
        for number in self.random.permutation(_PAIRS_PER_ROUND)[: _PAIRS_PER_ROUND // self._share]:
            if groups:
                site, *sides = groups[number % len(groups)]
                first, second = self.random.permutation([self.random.choice(s) for s in sides])
                pairs.append((int(first), int(second), site))
        return pairs

    def best(self, count: int) -> Array:
        """Different rows: about as many from edges as from inside branches, rare ones first."""
        weights = self._rarity()
        for group in (self._at_edge, ~self._at_edge):
            weights[group] /= weights[group].sum() or 1
        distinct = np.unique(self._rows, axis=0, return_index=True)[1]
        usable = np.zeros(len(weights), bool)
        usable[distinct] = self._outcomes[distinct].any(axis=1)
        if not usable.any():
            return self._rows[:0]
        return self._draw(weights * usable, min(count, int(usable.sum())), repeats=False)


def _one_input_apart(
    first: Array, second: Array, is_like_first: Callable[[Array], Array]
) -> tuple[Array, Array]:
    count, width = first.shape
    # Each pair starts at another input, so that every input gets its turn to be the one.
    order = (np.arange(width) + np.arange(count)[:, None]) % width

    def mixed(taken: Array) -> Array:
        return np.where(order < taken[:, None], second, first)

    low, high = np.zeros(count, int), np.full(count, width)
    while np.any(high - low > 1):
        middle = (low + high) // 2
        is_like = is_like_first(mixed(middle))
        low, high = np.where(is_like, middle, low), np.where(is_like, high, middle)
    return mixed(low), mixed(high)


def _one_word_apart(
    near: Array, far: Array, is_like_first: Callable[[Array], Array]
) -> tuple[Array, Array]:
    while np.any(np.maximum(near, far) - np.minimum(near, far) > 1):
        middle = (near >> 1) + (far >> 1) + (near & far & 1)
        is_like = is_like_first(middle)[:, None]
        near, far = np.where(is_like, middle, near), np.where(is_like, far, middle)
    return near, far
