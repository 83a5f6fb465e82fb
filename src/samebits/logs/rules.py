"""Whether two cells hold the same word, once it is known how each log prints the field."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from samebits.bits import DTYPES, Array, WordType, to_word, to_words
from samebits.captures.precision import Printing
from samebits.logs.styles import Style, exact_value, normal_spelling, prints_f32, real_value

# A printed step this close to an f64's own is no rounding at all.
_FINEST_STEP_IN_ULPS = 4


@dataclass(frozen=True)
class Notation:
    """How one log's cells for one field become numbers."""

    style: Style
    radix: int = 10
    float_bits: WordType | None = None
    """The float type whose bits the cells give as an integer, if they do."""
    stated: WordType | None = None

    def integers(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is not plainly an integer."""
        if self.radix == 10:
            return cells.cast(pl.Int128, strict=False)
        digits = cells.str.strip_prefix("0x").str.strip_prefix("0X")
        return digits.str.to_integer(base=16, dtype=pl.Int128, strict=False)

    def reals(self, cells: pl.Series) -> Array:
        """As f64. Text and a missing cell give NaN."""
        if self.float_bits:
            dtype = DTYPES[self.float_bits]
            size = 1 << 8 * dtype.itemsize
            integers = self.integers(cells)
            fits = ((integers >= -size // 2) & (integers < size)).fill_null(False).to_numpy()
            words = integers.fill_null(0).cast(pl.UInt64, wrap_numerical=True).to_numpy()
            with np.errstate(invalid="ignore"):
                wide = words.astype(f"u{dtype.itemsize}").view(dtype).astype(np.float64)
            return np.where(fits, wide, np.nan)
        source = self.integers(cells) if self.radix == 16 else cells
        numbers = source.cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count() or self.radix == 16:
            return numbers.to_numpy()
        values = numbers.to_numpy(writable=True)
        odd = np.flatnonzero((numbers.is_null() & cells.is_not_null()).to_numpy())
        values[odd] = np.array(list(map(real_value, cells.gather(odd).to_list())), np.float64)
        return values

    @property
    def may_be_f32(self) -> bool:
        """Whether a decimal may stand for the f32 nearest to it."""
        if self.float_bits or self.radix == 16:
            return False
        return self.stated == "f32" if self.stated else not self.style.is_wide

    def stands_for_f32(self, cells: pl.Series, rows: Array) -> Array:
        """Which of these rows' decimals are a print of the f32 nearest to them."""
        if not self.may_be_f32 or self.stated == "f32":
            return np.full(len(rows), self.may_be_f32)
        stands: Array = cells.str.len_bytes().to_numpy()[rows] <= self.style.f32_length
        if self.style.is_fixed and self.style.printing:
            # A fixed number of places may be finer than f32, as cents of a million are.
            values = self.reals(cells.gather(rows))
            slack = self.style.printing.step(values) / 2 + np.spacing(np.abs(values))
            stands &= np.abs(values - values.astype(np.float32)) <= slack
        if len(unsure := np.flatnonzero(~stands)):
            # Most of these are an f32's shortest print, which Polars can tell for all at once.
            long = cells.gather(rows[unsure])
            shortest = long.cast(pl.Float64, strict=False).cast(pl.Float32).cast(pl.String)
            stands[unsure] = long.eq_missing(shortest).to_numpy()
        if len(unsure := np.flatnonzero(~stands)):
            stands[unsure] = list(map(prints_f32, cells.gather(rows[unsure]).to_list()))
        return stands

    def nan_word(self, cell: str) -> int | None:
        """The bits of a NaN, widened to f64's, if the cell gives them."""
        value = exact_value(cell, self.radix)
        if not isinstance(value, int):
            return None
        if self.float_bits == "f64" or (not self.float_bits and value >> 32):
            return value % 2**64
        return (value >> 31 & 1) << 63 | 0x7FF << 52 | (value & 0x7F_FFFF) << 29


@dataclass(frozen=True)
class Word:
    """A cell as the report shows it."""

    value: int | float | str | None
    bits: int | None = None
    type: WordType | None = None


@dataclass(frozen=True)
class ExactRule:
    """For integers of any size, for text, and for decimals too long for f64."""

    mine: Notation
    game: Notation
    widths: tuple[int, ...] = ()
    """The sizes of word in which one log may print with a sign, and the other without."""

    def differs(self, mine: pl.Series, game: pl.Series) -> Array:
        differs = _unlike_text(self.mine, self.game, mine, game)
        rows = np.flatnonzero(differs)
        if not len(rows):
            return differs
        ours, theirs = _taken(mine, rows), _taken(game, rows)
        a, b = self.mine.integers(ours), self.game.integers(theirs)
        same = a == b
        for width in self.widths:
            is_signed = (a < 0) & (a >= -(1 << width - 1)) | (b < 0) & (b >= -(1 << width - 1))
            same = same | (is_signed & ((a - b).abs() == 1 << width))
        differs[rows] = ~same.fill_null(False).to_numpy()
        # A zero may be -0.
        unsure = rows[(same.is_null() | (a == 0)).fill_null(True).to_numpy()]
        differs[unsure] = ~_each_pair(self._is_same, mine, game, unsure)
        return differs

    def _is_same(self, mine: str, game: str) -> bool:
        a, b = exact_value(mine, self.mine.radix), exact_value(game, self.game.radix)
        if isinstance(a, int) and isinstance(b, int) and a != b:
            return any(abs(a - b) == 1 << w and -(1 << w - 1) <= min(a, b) < 0 for w in self.widths)
        return a == b

    def words(self, mine: str | None, game: str | None) -> tuple[Word, Word]:
        a = None if mine is None else exact_value(mine, self.mine.radix)
        b = None if game is None else exact_value(game, self.game.radix)
        integers = [each for each in (a, b) if isinstance(each, int)]
        width = 32 if all(-(2**31) <= each < 2**32 for each in integers) else 64

        def word(value: object, cell: str | None) -> Word:
            if not isinstance(value, int):
                return Word(cell)
            if not -(2**63) <= value < 2**64:
                return Word(value)
            return Word(value, value % 2**width, "u32" if width == 32 else "u64")

        return word(a, mine), word(b, game)


@dataclass(frozen=True)
class FloatRule:
    """Two cells are the same if they are one f64, or prints of one f32, or agree as printed."""

    mine: Notation
    game: Notation
    printings: tuple[Printing | None, Printing | None] = (None, None)
    """For each log, the rounding that is allowed for."""
    ignore_zero_sign: bool = False
    ignore_nan_payload: bool = False

    def differs(self, mine: pl.Series, game: pl.Series) -> Array:
        differs = _unlike_text(self.mine, self.game, mine, game)
        rows = np.flatnonzero(differs)
        if len(rows):
            with np.errstate(all="ignore"):
                differs[rows] = ~self._same(_taken(mine, rows), _taken(game, rows))
        return differs

    def _same(self, mine: pl.Series, game: pl.Series) -> Array:
        a, b = self.mine.reals(mine), self.game.reals(game)
        if self.ignore_zero_sign:
            a, b = a + 0.0, b + 0.0
        same: Array = to_words(a) == to_words(b)
        narrow_a, narrow_b = a.astype(np.float32), b.astype(np.float32)
        alike = ~same & (to_words(narrow_a) == to_words(narrow_b)) & np.isfinite(narrow_a)
        for notation, cells, wide in ((self.mine, mine, a), (self.game, game, b)):
            rows = np.flatnonzero(alike & (wide != narrow_a))
            if len(rows):
                alike[rows] = notation.stands_for_f32(cells, rows)
        same |= alike
        sides = ((a, b, self.game, game), (b, a, self.mine, mine))
        for printing, (short, other, notation, cells) in zip(self.printings, sides, strict=True):
            if printing and not same.all():
                same |= self._rounds_to(short, printing, other)
                narrow = other.astype(np.float32)
                rows = np.flatnonzero(~same & self._rounds_to(short, printing, narrow))
                if len(rows):
                    same[rows] = notation.stands_for_f32(cells, rows)
        # A float cannot tell NaNs or texts apart, nor integers that need more than its 53 bits.
        special = np.flatnonzero(np.isnan(a) | (same & (np.abs(a) >= 2.0**53)))
        same[special] = _each_pair(self._is_same_special, mine, game, special)
        return same

    def _rounds_to(self, short: Array, printing: Printing, other: Array) -> Array:
        step, ulp = printing.step(short), np.spacing(np.abs(short))
        # A cell with more digits than the printing allows for shows that it was misjudged.
        is_on_step = np.abs(np.rint(short / step) * step - short) <= 2 * ulp
        is_near = np.abs(short - other) <= step / 2 + ulp
        has_sign = (np.signbit(short) == np.signbit(other)) | self.ignore_zero_sign
        rounds: Array = is_on_step & is_near & has_sign & (step > _FINEST_STEP_IN_ULPS * ulp)
        return rounds

    def _is_same_special(self, mine: str, game: str) -> bool:
        ours, theirs = self.words(mine, game)
        if not isinstance(ours.value, float) or not isinstance(theirs.value, float):
            return normal_spelling(mine) == normal_spelling(game)
        if not math.isnan(ours.value):
            return self._is_same_large(mine, game)
        if not math.isnan(theirs.value) or self.ignore_nan_payload:
            return math.isnan(theirs.value)
        words = self.mine.nan_word(mine), self.game.nan_word(game)
        if None not in words:
            return words[0] == words[1]
        if words == (None, None):
            # C prints a NaN's sign. The languages that spell it NaN do not.
            return mine.startswith("-") == game.startswith("-") or "NaN" in (mine, game)
        word, text = (words[0], game) if words[1] is None else (words[1], mine)
        return not text.startswith("-") or bool((word or 0) >> 63)

    def _is_same_large(self, mine: str, game: str) -> bool:
        """Cells that are one float. As integers they may still differ."""
        exact = [
            None if notation.float_bits or not cell.lstrip("+-").isdigit() else int(cell)
            for notation, cell in ((self.mine, mine), (self.game, game))
        ]
        if None not in exact:
            return exact[0] == exact[1]
        return all(each is None or _is_float(each) for each in exact)

    def words(self, mine: str | None, game: str | None) -> tuple[Word, Word]:
        sides = ((self.mine, mine), (self.game, game))
        values = [_real(notation, cell) for notation, cell in sides]
        is_f32 = all(
            _is_f32(notation, cell, value)
            for (notation, cell), value in zip(sides, values, strict=True)
        )
        word_type: WordType = "f32" if is_f32 else "f64"
        first, second = (
            _float_word(notation, cell, value, word_type)
            for (notation, cell), value in zip(sides, values, strict=True)
        )
        return first, second


@dataclass(frozen=True)
class ClockRule:
    """For a time that one log counts from another start. Its last bits cannot be compared."""

    mine: Notation
    game: Notation
    shift: float
    slack: float

    def differs(self, mine: pl.Series, game: pl.Series) -> Array:
        with np.errstate(all="ignore"):
            is_near = (
                np.abs(self.mine.reals(mine) - self.game.reals(game) - self.shift) < self.slack
            )
        differs: Array = ~is_near & (mine.is_not_null() | game.is_not_null()).to_numpy()
        return differs

    def words(self, mine: str | None, game: str | None) -> tuple[Word, Word]:
        return FloatRule(self.mine, self.game).words(mine, game)


Rule = ExactRule | FloatRule | ClockRule


def _unlike_text(ours: Notation, theirs: Notation, mine: pl.Series, game: pl.Series) -> Array:
    """The rows that need a closer look. Equal text in one notation is the same word."""
    if (ours.radix, ours.float_bits) == (theirs.radix, theirs.float_bits):
        return mine.ne_missing(game).to_numpy(writable=True)
    return (mine.is_not_null() | game.is_not_null()).to_numpy(writable=True)


def _taken(cells: pl.Series, rows: Array) -> pl.Series:
    return cells if len(rows) == len(cells) else cells.gather(rows)


def _each_pair(
    is_same: Callable[[str, str], bool], mine: pl.Series, game: pl.Series, rows: Array
) -> Array:
    if not len(rows):
        return np.zeros(0, bool)
    judge = cache(is_same)
    pairs = zip(mine.gather(rows).to_list(), game.gather(rows).to_list(), strict=True)
    return np.array([a is not None and b is not None and judge(a, b) for a, b in pairs], bool)


def _is_float(integer: int) -> bool:
    """Whether an integer is an f64, or the shortest print of one padded with zeros."""
    return abs(integer) < 2**1023 and integer in (float(integer), exact_value(repr(float(integer))))


def _real(notation: Notation, cell: str | None) -> float | None:
    if cell is None:
        return None
    if not notation.float_bits and notation.radix == 10:
        return real_value(cell)
    word = exact_value(cell, notation.radix)
    if not isinstance(word, int) or abs(word) >> 64:
        return None
    if not notation.float_bits:
        return float(word)
    size = 1 << 8 * DTYPES[notation.float_bits].itemsize
    digits = 2 * DTYPES[notation.float_bits].itemsize
    return real_value(f"0x{word % size:0{digits}x}") if -size // 2 <= word < size else None


def _is_f32(notation: Notation, cell: str | None, value: float | None) -> bool:
    if "f64" in (notation.float_bits, notation.stated):
        return False
    if cell is None or value is None or not math.isfinite(value):
        return not notation.style.is_wide
    with np.errstate(all="ignore"):
        is_exact = float(np.float32(value)) == value
    is_print = notation.may_be_f32 and (notation.stated == "f32" or prints_f32(cell))
    return is_print or (is_exact and (notation.may_be_f32 or notation.float_bits == "f32"))


def _float_word(
    notation: Notation, cell: str | None, value: float | None, word_type: WordType
) -> Word:
    if cell is None or value is None:
        return Word(cell)
    if math.isnan(value):
        bits = notation.nan_word(cell)
        if bits is not None and word_type == "f32":
            bits = bits >> 63 << 31 | 0xFF << 23 | (bits >> 29 & 0x7F_FFFF)
        return Word(value, bits, word_type)
    if word_type == "f32" and not notation.float_bits and notation.radix == 10:
        with np.errstate(all="ignore"):
            value = float(np.float32(value))
    return Word(value, to_word(value, word_type), word_type)
