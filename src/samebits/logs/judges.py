"""Learning how two logs print a field, while comparing it.

A log states no types, and its first values may be all zeros. So each field keeps a sample of the
distinct cells that either log has shown, and derives its rule from them. Before a difference is
believed, the cells from there on join the sample and the rule is derived again: what looked like
integers may have turned out to be floats.

Allowing for short decimals can hide a real difference, so it needs evidence. Trailing zeros are
proof. A column that merely looks rounded gets the allowance only if the logs have not already
matched without it on values of that length.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import polars as pl

from samebits.bits import DTYPES, Array, WordType, is_integer_type
from samebits.logs.field_names import names_bits
from samebits.logs.rows import texts
from samebits.logs.rules import ClockRule, ExactRule, FloatRule, Notation, Rule
from samebits.logs.styles import PERCENT_G_DIGITS, Base, Habits, exact_value, fills, find_style

# Enough distinct cells to show the longest that a format prints.
_SAMPLE_CELLS = 100
_SAMPLED_ROWS = 1000
"""A column is printed in one way throughout, so a sample shows it."""
_LARGEST_SAMPLE = 1000
"""Cells to learn from once a column differs, when a wrong guess at its type would matter."""
# Exact matches that show a column not to be rounded. Seven digits or more often match by chance.
_MATCHES_OF_SHORT_VALUES, _MATCHES_OF_LONG_VALUES = 3, 24
# Two readings of the same values agree to this share, however briefly they are printed.
_ROUGHLY = 1e-2
# A game's floats lie between these, and random bits read as a float mostly do not.
_SMALLEST_USUAL, _LARGEST_USUAL = 1e-12, 1e12
_USUAL_SHARE = 0.9
"""Hex words are floats if nearly all have a usual size. Few of a hash's words do."""
_NAN_SPELLINGS = ["nan", "-nan", "NaN", "NAN", "-NAN", "-nan(ind)", "1.#QNAN", "-1.#IND"]


@dataclass(frozen=True)
class Leniency:
    ignore_zero_sign: bool = False
    ignore_nan_payload: bool = False


@dataclass
class _Side:
    habits: Habits
    stated: WordType | None
    sample: dict[str, None]
    matched: set[str]
    """Sampled cells that matched with no allowance."""


def distinct_cells(column: pl.Series) -> list[str]:
    """The first distinct cells of a column, in order."""
    cells = column.drop_nulls()
    found = cells.head(_SAMPLED_ROWS).unique(maintain_order=True)
    if len(found) < _SAMPLE_CELLS and len(cells) > _SAMPLED_ROWS:
        spread = cells.gather_every(len(cells) // _SAMPLED_ROWS)
        found = pl.concat([found, spread]).unique(maintain_order=True)
    return found.head(_SAMPLE_CELLS).to_list()


class FieldJudge:
    def __init__(
        self,
        name: str,
        habits: tuple[Habits, Habits],
        stated: tuple[WordType | None, WordType | None],
        leniency: Leniency,
    ) -> None:
        self.name, self._leniency = name, leniency
        self._sides = [_Side(*each, {}, set()) for each in zip(habits, stated, strict=True)]
        self._is_rounded: bool | None = None
        """Whether a column that only looks rounded is taken to be. None until it matters."""
        self._clock: tuple[float, float] | None = None
        self.has_plain_nans = False
        self.rule = self._derive()

    def learn(self, mine: pl.Series, game: pl.Series, limit: int = _SAMPLE_CELLS) -> bool:
        """Add cells to the samples. Returns whether any were new."""
        before = [len(side.sample) for side in self._sides]
        for side, column in zip(self._sides, (mine, game), strict=True):
            if len(side.sample) < limit:
                side.sample |= dict.fromkeys(distinct_cells(column))
        if before == [len(side.sample) for side in self._sides]:
            return False
        self.rule = self._derive()
        return True

    def count_from(self, shift: float, slack: float) -> None:
        """Treat the field as a clock that MINE has `shift` ahead."""
        self._clock = (shift, slack)
        self.rule = self._derive()

    def lenient_rule(self) -> Rule:
        if not isinstance(self.rule, FloatRule):
            return self.rule
        styles = self.rule.mine.style, self.rule.game.style
        return replace(self.rule, printings=(styles[0].printing, styles[1].printing))

    def differs(self, mine: pl.Series, game: pl.Series) -> Array:
        """Judge the next rows. The first row marked is the field's first difference."""
        self.learn(mine, game)
        differs, looked_at = self.rule.differs(mine, game), -1
        while differs.any() and (first := int(differs.argmax())) != looked_at:
            looked_at, before = first, self.rule
            self._remember_matches(mine[:first], game[:first])
            self.learn(mine[first:], game[first:], _LARGEST_SAMPLE)
            if self._is_rounded is None and self.lenient_rule() != self.rule:
                self._is_rounded = not self._has_matched_exactly()
                self.rule = self._derive()
            if self.rule != before:
                differs = self.rule.differs(mine, game)
        if not differs.any():
            self._remember_matches(mine, game)
        if isinstance(self.rule, FloatRule) and not self.has_plain_nans:
            self.has_plain_nans = _has_plain_nan(mine) or _has_plain_nan(game)
        return differs

    @property
    def is_short(self) -> bool:
        """Whether either log's decimals may have lost bits."""
        rule = self.lenient_rule()
        return isinstance(rule, FloatRule) and any(rule.printings)

    @property
    def is_scrambled(self) -> bool:
        """Whether GAME's values look like a checksum or a generator's state."""
        sample = list(self._sides[1].sample)
        return isinstance(self.rule, ExactRule) and _is_scrambled(sample, self.rule.game.radix)

    def _remember_matches(self, mine: pl.Series, game: pl.Series) -> None:
        for side, column in zip(self._sides, (mine, game), strict=True):
            if self._is_rounded is None and len(side.matched) < _SAMPLE_CELLS:
                side.matched.update(distinct_cells(column))

    def _has_matched_exactly(self) -> bool:
        for side, notation in zip(self._sides, (self.rule.mine, self.rule.game), strict=True):
            if (printing := notation.style.printing) and not notation.style.is_fixed:
                is_long = notation.style.digits > PERCENT_G_DIGITS
                needed = _MATCHES_OF_LONG_VALUES if is_long else _MATCHES_OF_SHORT_VALUES
                shown = sum(1 for cell in side.sample if fills(cell, printing))
                matched = sum(1 for cell in side.matched if fills(cell, printing))
                if matched < max(1, min(needed, shown)):
                    return False
        return True

    def _derive(self) -> Rule:
        samples = [list(side.sample) for side in self._sides]
        ours, theirs = self._notations(samples)
        if self._clock:
            return ClockRule(ours, theirs, *self._clock)
        styles = ours.style, theirs.style
        stated = [each for each in (ours.stated, theirs.stated) if each]
        is_float = (
            any(style.base is Base.DECIMAL for style in styles)
            or bool(ours.float_bits or theirs.float_bits)
            or not all(map(is_integer_type, stated))
        )
        if not is_float or any(style.is_too_wide for style in styles):
            return ExactRule(ours, theirs, self._widths(ours, theirs, samples))
        first, second = (
            style.printing if style.is_fixed or self._is_rounded else None for style in styles
        )
        return FloatRule(ours, theirs, (first, second), **vars(self._leniency))

    def _notations(self, samples: Sequence[list[str]]) -> tuple[Notation, Notation]:
        """An integer may be a number or a float's bits. Take what makes the logs agree most."""
        options = [
            _notations(side, sample, self.name)
            for side, sample in zip(self._sides, samples, strict=True)
        ]
        bases = {each[0].style.base for each in options}
        if bases == {Base.HEX}:
            # Two logs of words: only floats of two widths could be equal without equal words.
            if all(each[0].float_bits for each in options):
                return options[0][0], options[1][0]
            ours, theirs = (replace(each[0], float_bits=None) for each in options)
            return ours, theirs
        pairs = [
            (ours, theirs)
            for ours, theirs in product(*options)
            if bases != {Base.INTEGER} or not (ours.float_bits and theirs.float_bits)
            if bases != {Base.INTEGER} or ours.radix == theirs.radix == 10
        ]
        if len(pairs) == 1:
            return pairs[0]
        values = [
            {notation: _readings(notation, sample) for notation in each}
            for each, sample in zip(options, samples, strict=True)
        ]
        ours, theirs = max(pairs, key=lambda p: _agreement(values[0][p[0]], values[1][p[1]]))
        # Beside an f32's own bits, a decimal is an f32 whatever the rest of its log holds.
        if "f32" in (ours.float_bits, theirs.float_bits):
            ours, theirs = (
                replace(each, style=find_style(sample, replace(side.habits, is_wide=False)))
                for each, sample, side in zip((ours, theirs), samples, self._sides, strict=True)
            )
        return ours, theirs

    def _widths(
        self, ours: Notation, theirs: Notation, samples: Sequence[list[str]]
    ) -> tuple[int, ...]:
        """When -1 and 4294967295 are one word. In a counter, they are a wrap in only one log."""
        if ours.stated and theirs.stated:
            return (8 * DTYPES[theirs.stated].itemsize,)
        firsts = [exact_value(sample[0]) if sample else None for sample in samples]
        is_pattern = (
            16 in (ours.radix, theirs.radix)
            or names_bits(self.name)
            or _is_scrambled(samples[1], theirs.radix)
            or firsts[0] != firsts[1]
        )
        digits = max(ours.style.digits, theirs.style.digits)
        is_long = digits > len("-2147483648") or any(
            each.radix == 16 and each.style.digits > 8 for each in (ours, theirs)
        )
        return ((64,) if is_long else (32, 64)) if is_pattern else ()


def _has_plain_nan(cells: pl.Series) -> bool:
    # Polars compares with each spelling several times faster than `is_in` hashes the cells.
    return any((cells == spelling).any() for spelling in _NAN_SPELLINGS)


def _notations(side: _Side, sample: list[str], name: str) -> list[Notation]:
    """The ways to read a column, likeliest first."""
    style = find_style(sample, side.habits)
    plain = Notation(style, 16 if style.base is Base.HEX else 10, None, side.stated)
    if style.base not in (Base.HEX, Base.INTEGER) or (side.stated and is_integer_type(side.stated)):
        return [plain]
    hex_bits = replace(plain, radix=16, float_bits="f32" if style.digits <= 8 else "f64")
    if style.base is Base.HEX:
        if side.stated:
            return [replace(hex_bits, float_bits=side.stated)]
        is_float = not names_bits(name) and _looks_like_floats(hex_bits, sample)
        return [hex_bits, plain] if is_float else [plain, hex_bits]
    options = [plain, replace(plain, float_bits="f32" if style.digits <= 11 else "f64")]
    if {len(cell) for cell in sample} - {1} in ({8}, {16}):
        # Hex words without their prefix may happen to have no letter.
        options.append(replace(plain, radix=16))
        options.insert(0 if "80000000" in sample else len(options), hex_bits)
    return options


def _looks_like_floats(notation: Notation, sample: list[str]) -> bool:
    sizes = np.abs(notation.reals(texts(sample)))
    usual = (sizes == 0) | ((sizes > _SMALLEST_USUAL) & (sizes < _LARGEST_USUAL))
    finite = np.isfinite(sizes)
    return 0 < usual.sum() >= _USUAL_SHARE * finite.sum() and notation.style.digits in (8, 16)


def _readings(notation: Notation, sample: list[str]) -> Array:
    values = notation.reals(texts(sample))
    if notation.radix == 16 and not notation.float_bits:
        size = 2.0 ** (32 if notation.style.digits <= 8 else 64)
        values = np.concatenate([values, values[values >= size / 2] - size])
    return np.extract(np.isfinite(values) & (values != 0), values)


def _agreement(ours: Array, theirs: Array) -> tuple[int, int]:
    """How many values the other log has as the same f32, and how many it has roughly."""
    with np.errstate(all="ignore"):
        gaps = np.abs(ours[:, None] / theirs[None, :] - 1).min(axis=0, initial=math.inf)
    return int(np.count_nonzero(gaps < 1e-7)), int(np.count_nonzero(gaps < _ROUGHLY))


def _is_scrambled(sample: Sequence[str], radix: int) -> bool:
    """Whether most steps between the first values are a fair part of their whole range."""
    values = [v for cell in sample[:32] if isinstance(v := exact_value(cell, radix), int)]
    if len(values) < 4 or (largest := max(map(abs, values))) < 1 << 24:
        return False
    steps = sorted(abs(b - a) for a, b in pairwise(values))
    gaps = sorted(b - a for a, b in pairwise(sorted(values)))
    # The gaps tell random values from several counters that take turns.
    return steps[len(steps) // 2] > largest // 32 and gaps[len(gaps) // 2] > largest // 2048
