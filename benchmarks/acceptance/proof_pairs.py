"""2,000 random pairs of Python functions that differ at one input. None may be proved.

    python -m benchmarks.acceptance.proof_pairs [COUNT [FIRST_SEED]]

Every fifth pair's twin, which equals the original, is tried too: it must never be refuted.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from samebits.ports.modules import load_object
from samebits.proofs.prover import prove
from tests.proofs.random_pairs import pair

PAIRS = 2000
BUDGET_SECONDS = 10


def main(count: int = PAIRS, first: int = 0) -> int:
    verdicts = {"port": Counter[str](), "twin": Counter[str]()}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(first, first + count):
            path = pair(seed).write(Path(scratch), f"pair_{seed}")
            for name in ("port",) if seed % 5 else ("port", "twin"):
                sides = load_object(f"{path}:{name}"), load_object(f"{path}:original")
                proof = prove(*sides, count=10, budget=BUDGET_SECONDS)
                verdicts[name][proof.status] += 1
                if proof.status != ("counterexample" if name == "port" else "proved"):
                    print(f"seed {seed}, {name}: {str(proof).splitlines()[0]}", flush=True)
    print(f"pairs that differ: {dict(verdicts['port'])}\nequal twins: {dict(verdicts['twin'])}")
    return 1 if verdicts["port"]["proved"] or verdicts["twin"]["counterexample"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
