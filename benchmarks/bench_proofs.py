"""How long proofs take: Urban Terror's ports against the bytecode, and every binary32 input."""

import time
from collections.abc import Iterator

from benchmarks.harness import Figure
from samebits.proofs.prover import prove
from samebits.urt import ports, probes
from tests import resources

EXAMPLES = resources.REPOSITORY / "examples/prove/ports.py"


def _seconds_to_prove(port, original, **options) -> float:
    started = time.perf_counter()
    proof = prove(port, original, **options)
    assert proof, proof
    return time.perf_counter() - started


def figures() -> Iterator[Figure]:
    snaps = f"{EXAMPLES}:snap_by_magic", f"{EXAMPLES}:snap"
    yield Figure("--exhaustive on 2^32 inputs", _seconds_to_prove(*snaps, exhaustive=True), "s")
    binary = resources.game_file("urt434-qagame")
    for name in ("cmdscale", "accelerate", "queue_event", "friction", "landing"):
        seconds = _seconds_to_prove(getattr(ports, name), getattr(probes, name).bind(binary))
        yield Figure(f"prove {name} against the bytecode", seconds, "s", at_most=60)
