"""`explain` on 200 random functions compiled by gcc, and on 20 more that miss a term.

Optional arguments give the rows of each capture, and a smaller number of functions.
The fresh inputs are always 300 rows.
"""

import sys
import tempfile
import time
from collections import Counter

from tests.repair import planted

CASES, UNFINISHED = 200, 20
FIRST_SEED = 3000
"""The search was developed on seeds below this."""
CAPTURE_ROWS = 1000
"""What `samebits capture` records by default."""
TARGET = 0.95


def main(rows: int = CAPTURE_ROWS, count: int = CASES) -> int:
    cases = [planted.make_case(FIRST_SEED + number) for number in range(count)]
    cases += [
        planted.make_case(planted.FIRST_UNFINISHED_SEED + number, missing_term=True)
        for number in range(UNFINISHED * count // CASES)
    ]
    counts = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        library = planted.compile_originals(cases, folder)
        for case in cases:
            explanation, fresh = planted.attempt(case, library, folder, rows)
            if "missing term" in case.planted:
                outcome = "false claim" if explanation else "missing term refused"
            elif fresh is None:
                outcome = "not explained"
            else:
                outcome = "exact on fresh inputs" if fresh else "exact on the capture only"
            counts[outcome] += 1
            if outcome not in ("exact on fresh inputs", "missing term refused"):
                verdict = explanation.after if fresh is None else fresh
                print(f"seed {case.seed}: {outcome} ({verdict.exact}/{verdict.total})", flush=True)
            if counts.total() in (count, len(cases)):
                print(dict(counts), f"{time.process_time():.0f} s of CPU", flush=True)
    return int(counts["exact on fresh inputs"] < TARGET * count or counts["false claim"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
