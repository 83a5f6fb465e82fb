"""The ports of the 2,000 pairs that `proof_pairs` tries. None that is exported may differ.

    python -m benchmarks.acceptance.export_pairs [COUNT [FIRST_SEED]]

Each is run in C, Rust and TypeScript: on its one spoiled input, beside it, and on random rows.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.acceptance.proof_pairs import PAIRS
from samebits.export.harness import TOOLS
from tests.export.batch import Batch

_PORTS_IN_FILE = 200
"""Enough that starting the compilers costs little."""


def main(count: int = PAIRS, first: int = 0) -> int:
    seeds, exported, wrong = range(first, first + count), 0, set[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for start in range(0, count, _PORTS_IN_FILE):
            batch = Batch()
            for seed in seeds[start : start + _PORTS_IN_FILE]:
                batch.add_pair(seed, Path(scratch))
            exported += len(batch.cases)
            for language in TOOLS if batch.cases else ():
                for label, row, difference in batch.differences(language):
                    print(f"{label}, {language}, {row}: {difference}", flush=True)
                    wrong.add(label)
    print(f"{exported:,} exported, {count - exported:,} refused; {len(wrong):,} differ")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
