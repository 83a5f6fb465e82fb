"""Random traces and contents on every OpenArena map, against Debian's ioq3ded."""

import sys
from collections.abc import Iterable

import numpy as np

from samebits.bsp.maps import MAX_MAP_BYTES
from samebits.support.pk3 import list_game_files
from tests import resources
from tests.bsp.against_ioq3ded import LEAST_SAME, MOST_APART, compare, tally

QUERIES = 20_000


def main() -> int:
    # The package has maps in several archives, so this takes the whole folder.
    files = list_game_files(resources.openarena_maps().parent, "maps")
    maps = {name: file for name, file in sorted(files.items()) if name.endswith(".bsp")}
    total = np.zeros(3, int)
    for name, file in maps.items():
        ours, theirs = compare(resources.ioq3ded(), file.read(limit=MAX_MAP_BYTES), QUERIES)
        total += (counts := tally(ours, theirs))
        print(f"{name:26}", _described(counts), flush=True)
    print(f"{len(maps)} maps: {_described(total)}")
    return 0 if total[0] >= LEAST_SAME * total.sum() and total[2] <= MOST_APART * total.sum() else 1


def _described(counts: Iterable[int]) -> str:
    return "{:,} with the same bits, {:,} near, {:,} apart".format(*counts)


if __name__ == "__main__":
    sys.exit(main())
