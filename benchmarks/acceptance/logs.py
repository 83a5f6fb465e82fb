"""Plant 200 divergences, and compare 100 pairs of equal logs. Exits 1 unless every one is right.

Where a log gives floats as bare integers, nothing may show that they are floats. A wrong `kind` is
then counted and printed, but does not fail the run.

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
        wanted = case.expected, case.late
        is_untyped = any(style in case.description for style in ("int bits", "bare word"))
        if found == wanted:
            right[case.expected["kind"] or "equal"] += 1
        elif is_untyped and (found[0] | {"kind": case.expected["kind"]}, found[1]) == wanted:
            right["all but the kind"] += 1
            print(f"{case.description}: {case.expected['kind']} was called {found[0]['kind']}")
        else:
            print(f"{case.description}: expected {case.expected}, {case.late}, but got {found}")
    print(f"{right.total()} of {PLANTED + EQUAL} right: {dict(right)}")
    return 0 if right.total() == PLANTED + EQUAL else 1


if __name__ == "__main__":
    sys.exit(main())
