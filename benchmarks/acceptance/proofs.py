"""The prover at full size: each layer against real Python, and 550 planted faults."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from samebits.proofs.prover import prove
from tests.proofs.layers import CATALOGUE, check_layers
from tests.proofs.planting import planted
from tests.proofs.writing import functions

FAULTS = 550


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder, known = Path(scratch), 0
        for expression in CATALOGUE:
            (function,) = functions(folder, f"def f(x, y, i, j):\n    return {expression}", "f")
            known += check_layers(function, terms=2000, ranged=40, solver=25, compiled=8, seed=1)
        print(f"{len(CATALOGUE)} expressions agree with Python on {known:,} rows", flush=True)
        twins, faults = Counter[str](), Counter[str]()
        for seed in range(FAULTS):
            ports = planted(seed, folder)
            twins[prove(ports.twin, ports.original, count=100).status] += 1
            faults[prove(ports.faulty, ports.original, count=100).status] += 1
    print(f"equal twins: {dict(twins)}\nplanted faults: {dict(faults)}")
    return 1 if faults["proved"] or twins["counterexample"] else 0


if __name__ == "__main__":
    sys.exit(main())
