"""Plant 200 divergences, and compare 100 pairs of equal logs. Exits 1 unless every one is right.

python -m benchmarks.acceptance.logs [FIRST_SEED]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import samebits
from tests.logs.planted import observed, plant

PLANTED, EQUAL = 200, 100


def main() -> int:
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    right: Counter[str] = Counter()
    for number in range(PLANTED + EQUAL):
        with tempfile.TemporaryDirectory() as folder:
            case = plant(first + number, Path(folder), is_equal=number >= PLANTED)
            found = observed(samebits.diff(case.mine, case.game).to_json(), case)
        if found == (case.expected, case.late):
            right[case.expected["kind"] or "equal"] += 1
        else:
            print(f"{case.description}: expected {case.expected}, {case.late}, but got {found}")
    print(f"{right.total()} of {PLANTED + EQUAL} right: {dict(right)}")
    return 0 if right.total() == PLANTED + EQUAL else 1


if __name__ == "__main__":
    sys.exit(main())
