"""Finding which fields are a generator's state, and how many more draws MINE made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, permutations

from samebits.logs.field_names import names_checksum, names_generator
from samebits.logs.generators import KNOWN, Generator, Lcg, State, Stepper
from samebits.logs.judges import FieldJudge
from samebits.logs.rules import ExactRule
from samebits.logs.scan import Excerpt
from samebits.logs.styles import exact_value

# The most draws between two logged states, tried in turn: a search that fails costs the whole
# limit, and most frames make few draws. Only a field that is named like a state gets the last.
_LIMITS = (64, 2048, 32_768)
# A congruential generator's count costs the same however large it is.
_LCG_LIMIT = 200_000
MOST_DRAWS = 1_000_000
_MOST_FIELDS = 8
"""Each choice among them is tried as a generator's state, so few can be afforded."""
_SMALLEST_STATE = 1 << 16
"""A field that stays below this is taken for a counter, and not a state."""


@dataclass(frozen=True)
class Stream:
    generator: str
    fields: tuple[str, ...]
    draws: int | None
    """MINE's draws minus GAME's. None if MINE's state is not on GAME's stream, or far along it."""


@dataclass(frozen=True)
class _Layout:
    """Where a state's words are: one in each field, or several fields joined, or one split."""

    fields: tuple[str, ...]
    is_reversed: bool = False

    def state(self, values: Mapping[str, int], generator: Generator) -> State:
        words = [values[name] for name in self.fields]
        bits = (generator.modulus - 1).bit_length()
        if len(words) > generator.words:
            half = 64 if bits > 64 else 32
            return ((words[0] % 2**half) << half | words[1] % 2**half,)
        if len(words) < generator.words:
            words = [words[0] >> bits * at & generator.modulus - 1 for at in range(generator.words)]
        return tuple(reversed(words) if self.is_reversed else words)


def find_stream(
    excerpt: Excerpt,
    judges: Mapping[str, FieldJudge],
    differing: Sequence[str],
    given: Sequence[Generator] | None = None,
    named: Sequence[str] = (),
) -> Stream | None:
    """The generator whose state is in the excerpt. One that differs comes before one that doesn't.

    `given` and `named` are the user's generators and fields.
    """
    columns: dict[str, list[int | None]] = {}
    ours: dict[str, int] = {}
    for name in named or judges:
        rule = judges[name].rule
        cells = excerpt.game.column(name).to_list()
        values = [_integer(cell, rule.game.radix) for cell in cells]
        mine = _integer(excerpt.mine.column(name)[excerpt.at], rule.mine.radix)
        is_large = any(abs(value or 0) >= _SMALLEST_STATE for value in values)
        is_likely = names_generator(name) or (is_large and not names_checksum(name))
        is_state = named or ((is_likely or given) and isinstance(rule, ExactRule))
        if is_state and mine is not None and values[excerpt.at] is not None:
            columns[name], ours[name] = values, mine
    is_named = {name: bool(named) or names_generator(name) for name in columns}
    likely = [name for name in columns if is_named[name] or judges[name].is_scrambled]
    fields = sorted(likely or columns, key=lambda name: not is_named[name])[:_MOST_FIELDS]
    search = _Search({name: columns[name] for name in columns if name in fields}, ours, excerpt.at)
    generators = _variants(given, len(named)) if given else KNOWN
    found = None
    for limit in _LIMITS if any(is_named.values()) or given else _LIMITS[:-1]:
        for stream in search.streams(generators, limit):
            if set(stream.fields) & set(differing):
                return stream
            found = found or stream
        if found and not set(fields) & set(differing):
            break
    return found


def _variants(given: Sequence[Generator], field_count: int) -> list[Generator]:
    """A user's function may keep its words unsigned, whatever the log prints."""
    variants = list(given)
    for each in given:
        if isinstance(each, Stepper) and not each.modulus:
            each = replace(each, words=field_count or each.words)
            variants[-1:] = [each, *(_unsigned(each, 1 << bits) for bits in (32, 64))]
    return variants


def _unsigned(stepper: Stepper, modulus: int) -> Stepper:
    def step(state: State) -> State:
        return tuple(word % modulus for word in stepper.step(state))

    return replace(stepper, step=step, modulus=modulus)


def _integer(cell: str | None, radix: int) -> int | None:
    value = exact_value(cell or "", radix)
    return value if isinstance(value, int) else None


class _Search:
    def __init__(
        self, columns: Mapping[str, Sequence[int | None]], ours: Mapping[str, int], at: int
    ) -> None:
        self._columns, self._ours, self._at = columns, ours, at
        self._widths = {
            name: max(abs(value or 0).bit_length() for value in values)
            for name, values in columns.items()
        }
        self._settled: set[str] = set()

    def streams(self, generators: Sequence[Generator], limit: int) -> Iterator[Stream]:
        for generator in generators:
            # Guessing an increment is slow and has a limit of its own, so it is tried once.
            if isinstance(generator, Lcg) and generator.increment is None and limit != _LIMITS[1]:
                continue
            for layout in self._layouts(generator, limit == _LIMITS[0]):
                if self._settled.isdisjoint(layout.fields) and (
                    stream := self._try(generator, layout, limit)
                ):
                    self._settled.update(layout.fields)
                    yield stream

    def _layouts(self, generator: Generator, in_any_order: bool) -> Iterator[_Layout]:
        bits = (generator.modulus - 1).bit_length() if generator.modulus else 0

        def fitting(width: int) -> list[str]:
            """A word's top bits are set now and then, and Java's may be logged unmasked."""
            most = 64 if width == 48 else width
            return [
                name
                for name, used in self._widths.items()
                if not bits or width // 2 < used <= most or used <= width < 32
            ]

        names, count = fitting(bits), generator.words
        if in_any_order and len(names) <= 5:
            yield from map(_Layout, permutations(names, count))
        else:
            runs = (
                tuple(order[start : start + count])
                for order in (names, sorted(names), names[::-1])
                for start in range(len(names) - count + 1)
            )
            yield from map(_Layout, dict.fromkeys(runs))
        if count > 1 and bits:
            for name in fitting(bits * count):
                yield from (_Layout((name,)), _Layout((name,), True))
        elif bits > 32:
            half = 64 if bits > 64 else 32
            halves = [name for name, used in self._widths.items() if used <= half]
            for pair in pairwise(halves):
                yield from (_Layout(pair), _Layout(pair[::-1]))

    def _try(self, generator: Generator, layout: _Layout, limit: int) -> Stream | None:
        rows = zip(*(self._columns[name] for name in layout.fields), strict=True)
        states = {
            at: layout.state(
                {name: word or 0 for name, word in zip(layout.fields, row, strict=True)}, generator
            )
            for at, row in enumerate(rows)
            if None not in row
        }
        theirs, ours = states[self._at], layout.state(self._ours, generator)
        # GAME's own steps, nearest to the difference first, and the step between the logs.
        steps = [
            (abs(at - self._at), (before, after))
            for (_, before), (at, after) in pairwise(states.items())
            if before != after
        ]
        pairs = [pair for _, pair in sorted(steps)[:2]] + [(theirs, ours)] * (theirs != ours)
        if not pairs:
            return None
        candidates: Sequence[Generator] = [generator]
        if isinstance(generator, Lcg) and generator.increment is None:
            candidates = list(generator.streams(*pairs.pop(0))) if len(pairs) > 1 else []
        for each in candidates:
            is_power_of_two = isinstance(each, Lcg) and not each.modulus & (each.modulus - 1)
            reach = _LCG_LIMIT if is_power_of_two and len(pairs) > 1 else limit
            if all(each.count(*pair, reach) is not None for pair in pairs[:2]):
                return Stream(each.name, layout.fields, each.count(theirs, ours, MOST_DRAWS))
        return None
