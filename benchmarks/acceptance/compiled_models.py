"""The model of C, C++ and Rust against the real build, on seeded random functions.

python -m benchmarks.acceptance.compiled_models [FUNCTIONS_PER_LANGUAGE]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.ports.languages.random_programs import compare

ROWS = 60

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    with TemporaryDirectory() as folder:
        for suffix in ("c", "cpp", "rs"):
            results = [
                compare(seed, suffix, Path(folder), ROWS) for seed in range(100, 100 + count)
            ]
            same, stopped = map(sum, zip(*results, strict=True))
            print(f"{suffix}: {count} functions, {same:,} rows the same, {stopped:,} stopped")
