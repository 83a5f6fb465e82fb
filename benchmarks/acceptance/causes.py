"""`explain` on random functions with every cause that it searches for, a third with two at once.

    python -m benchmarks.acceptance.causes [COUNT [LANGUAGE...]]

The languages take turns. One more function in ten lacks a term or a branch, and must be refused.
A function whose cause changes no row is not counted. One whose original calls a math library that
the port's language lacks cannot be repaired, and should have that library named.
"""

import sys
import tempfile
import time
from collections import Counter
from itertools import count as seeds_from

from tests.repair.causes.author import NOT_CAUSES, make_case
from tests.repair.causes.trials import LANGUAGES, attempt

FIRST_SEED = 80_000
"""The search was developed on seeds below this."""
TARGET = 0.9


def main(count: int = 200, *languages: str) -> int:
    languages, counts = languages or tuple(LANGUAGES), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds_from(FIRST_SEED):
            if counts.total() == count + count // 10:
                break
            is_logic = counts.total() >= count
            case = make_case(seed, [NOT_CAUSES[seed % 2]] if is_logic else None)
            language = languages[counts.total() % len(languages)]
            explanation, fresh = attempt(case, folder, language)
            if explanation.status == "same":
                continue
            if is_logic:
                outcome = "false repair" if explanation else "refused"
            elif fresh is None:
                is_named = any("port lacks" in note for note in explanation.notes)
                outcome = "library named" if is_named else "not explained"
            else:
                outcome = "exact on fresh inputs" if fresh else "exact on the capture only"
            counts[outcome] += 1
            if outcome not in ("exact on fresh inputs", "refused"):
                verdict = explanation.after if fresh is None else fresh
                rows = f"{verdict.exact}/{verdict.total}"
                print(f"seed {seed}, {language}, {case.causes}: {outcome} ({rows})", flush=True)
                for rival in explanation.ambiguities if fresh is not None else ():
                    print(f"    rival: {rival.text}")
    print(dict(counts), f"{time.process_time():.0f} s of CPU")
    return int(counts["exact on fresh inputs"] < TARGET * count or counts["false repair"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:2]), *sys.argv[2:]))
