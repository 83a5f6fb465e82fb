"""Which seeds to try."""

import re
from collections.abc import Iterable
from hashlib import sha256

import numpy as np

from samebits.factorio.search.plan import Seeds
from samebits.factorio.tape.runner import checked_seed
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, read_json_lines, record_fields

ALL_SEEDS = range(1 << 32)


def parse_range(text: str) -> range:
    """`A:B`, with B excluded. An end that is left out is that of all seeds."""
    found = re.fullmatch(r"(\d{0,20}):(\d{0,20})", re.sub(r"[\s_,]", "", text), re.ASCII)
    if not found:
        raise BadInput(f"{text!r} is not a range of seeds", "Write A:B, as in 0:1000000.")
    seeds = range(int(found[1] or 0), int(found[2] or ALL_SEEDS.stop))
    if not seeds or seeds.stop > ALL_SEEDS.stop:
        raise BadInput(f"seeds A:B need A < B <= {ALL_SEEDS.stop}, not {text}", "B is excluded.")
    return seeds


def as_seeds(seeds: Iterable[int]) -> Seeds:
    """Each seed once, in the order given."""
    if isinstance(seeds, range) and seeds.step == 1 and 0 <= seeds.start < seeds.stop <= 1 << 32:
        return seeds
    given = np.fromiter(map(checked_seed, seeds), np.uint32)
    return given[np.sort(np.unique(given, return_index=True)[1])]


def read_seeds(path: StrPath, within: range = ALL_SEEDS) -> Seeds:
    """The `seed` of each line of an earlier search's results."""

    def listed() -> Iterable[int]:
        for place, record in read_json_lines(path):
            with record_fields(place):
                seed = record["seed"]
            try:
                if checked_seed(seed) in within:
                    yield seed
            except BadInput as error:
                raise BadInput(f"{place}: {error.message}") from None

    return as_seeds(listed())


def identity(seeds: Seeds) -> str:
    return repr(seeds) if isinstance(seeds, range) else sha256(seeds.astype("<u4").data).hexdigest()


def drawn_from(seeds: Seeds, count: int) -> Seeds:
    """At random, and the same on every run."""
    if count >= len(seeds):
        return seeds
    places = np.sort(np.random.default_rng(0).choice(len(seeds), count, replace=False))
    return (places + seeds.start).astype(np.uint32) if isinstance(seeds, range) else seeds[places]
