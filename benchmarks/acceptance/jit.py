"""The JIT against the interpreter on seeded random programs, under every profile."""

import sys

from samebits.qvm.profiles import PROFILES
from tests.qvm.jit.agreement import both
from tests.qvm.jit.random_programs import random_program

PROGRAMS = 100


def main(first: int = 1000) -> int:
    total = faults = wrong = 0
    for seed in range(first, first + PROGRAMS):
        profile = list(PROFILES)[seed % len(PROFILES)]
        # Every tenth is large enough for the quick pipeline; every other one reuses its memory.
        image, cases = random_program(
            seed, functions=30 if seed // 5 % 10 == 0 else 4, cases=40 if seed // 5 % 2 else 16
        )
        for case, ours, theirs in zip(cases, *both(image, cases, profile), strict=True):
            total += 1
            faults += isinstance(theirs, str)
            if ours != theirs:
                wrong += 1
                print(f"{profile}: case {case.name} differs", flush=True)
    print(f"{PROGRAMS} programs, {total:,} cases of which {faults:,} fault, {wrong} differ")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
