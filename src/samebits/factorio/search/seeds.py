"""Which seeds to try."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.tape.runner import checked_seed
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, read_json_lines, read_lines, record_fields

Seeds = range | NDArray[np.uint32]

ALL_SEEDS = range(1 << 32)
# An end of a range may group its digits with commas, which in a list stand between seeds.
_END = r"(\d{0,20}|\d{1,3}(?:,\d{3}){1,5})"
_RANGE = re.compile(rf"{_END}:{_END}(?::{_END})?", re.ASCII)
_LISTED_SEED = re.compile(r"0|[1-9]\d{0,19}", re.ASCII)
_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:[,\s']\d{3}){1,3}")
_SEPARATORS = re.compile(r"""[\s,;\[\]"']+""")
_FORMS = "Write A:B or A:B:STEP, as in 0:1000000, or a list, as in 7,42,1000."


def parse_seeds(text: str) -> Seeds:
    """A list, or `A:B` or `A:B:STEP` with B excluded. An end left out is that of all seeds."""
    if ":" not in text:
        if not len(listed := as_seeds(_listed(text))):
            raise BadInput("no seeds are given", _FORMS)
        return listed
    if not (found := _RANGE.fullmatch(re.sub(r"[\s_]", "", text))):
        raise BadInput(f"{text!r} is not a range of seeds", _FORMS)
    start, stop, step = (part.replace(",", "") for part in found.groups(""))
    if int(step or 1) == 0:
        raise BadInput(f"seeds A:B:STEP need a STEP of at least 1, not {text}")
    seeds = range(int(start or 0), int(stop or ALL_SEEDS.stop), min(int(step or 1), ALL_SEEDS.stop))
    if not seeds or seeds.stop > ALL_SEEDS.stop:
        raise BadInput(f"seeds A:B need A < B <= {ALL_SEEDS.stop}, not {text}", "B is excluded.")
    return seeds


def _listed(text: str) -> Iterator[int]:
    """A leading zero is refused, because 1,000,000 is more likely one seed than three."""
    for word in filter(None, _SEPARATORS.split(text)):
        if not _LISTED_SEED.fullmatch(word.replace("_", "")):
            hint = "A list has whole numbers without leading zeros or thousands separators."
            raise BadInput(f"{word[:40]!r} is not a seed", hint)
        yield checked_seed(int(word.replace("_", "")))


def as_seeds(seeds: Iterable[int]) -> Seeds:
    """Each seed once, in the order given."""
    if isinstance(seeds, range) and seeds and 0 <= seeds[0] <= seeds[-1] < ALL_SEEDS.stop:
        return seeds
    given = np.fromiter(map(checked_seed, seeds), np.uint32)
    return given[np.sort(np.unique(given, return_index=True)[1])]


def read_seeds(path: StrPath, within: Seeds = ALL_SEEDS) -> Seeds:
    """A plain list of seeds, or the `seed` of each line of an earlier search's results."""
    _, first = next(read_lines(path), ("", ""))
    seeds = as_seeds(_of_results(path) if first.startswith("{") else _of_list(path))
    if not len(seeds):
        raise BadInput(f"{path}: has no seeds")
    numbers = np.asarray(seeds, np.uint32)
    return numbers[are_among(numbers, within)]


def _of_results(path: StrPath) -> Iterator[int]:
    for place, record in read_json_lines(path):
        with record_fields(place):
            seed = record["seed"]
        try:
            yield checked_seed(seed)
        except BadInput as error:
            raise BadInput(f"{place}: {error.message}") from None


def _of_list(path: StrPath) -> Iterator[int]:
    """It may be one column of a spreadsheet, under the heading "seed"."""
    has_several_lines = len(list(islice(read_lines(path), 2))) > 1
    for number, (place, line) in enumerate(read_lines(path)):
        cell = line.strip("\"',; ")
        if has_several_lines and _GROUPED_DIGITS.fullmatch(cell):
            hint = "Write one seed a line, without thousands separators."
            raise BadInput(f"{place}: {cell} could be one seed or several", hint)
        if number or cell.lower() not in ("seed", "seeds"):
            try:
                yield from _listed(line.partition("#")[0])
            except BadInput as error:
                raise BadInput(f"{place}: {error.message}", error.hint) from None


def seeds_at(seeds: Seeds, places: NDArray[np.int64]) -> NDArray[np.uint32]:
    if isinstance(seeds, range):
        step = seeds.step if len(seeds) > 1 else 1
        return (seeds.start + places * step).astype(np.uint32)
    return seeds[places]


def are_among(numbers: NDArray[np.uint32], seeds: Seeds) -> NDArray[np.bool_]:
    if isinstance(seeds, range):
        return np.array([number in seeds for number in numbers.tolist()], bool)
    return np.isin(numbers, seeds)


def identity(seeds: Seeds) -> str:
    return repr(seeds) if isinstance(seeds, range) else sha256(seeds.astype("<u4").data).hexdigest()


def drawn_from(seeds: Seeds, count: int) -> Seeds:
    """At random, and the same on every run."""
    if count >= len(seeds):
        return seeds
    places = np.random.default_rng(0).choice(len(seeds), count, replace=False)
    return seeds_at(seeds, np.sort(places))
