"""How long `explain` and `fit` take on the reference puzzles, as whole commands."""

import subprocess
import sys
from collections.abc import Iterator

from benchmarks.harness import Figure, best_seconds
from tests import resources

LIMITS = dict.fromkeys(("drag", "blend", "fade", "turn", "ripple", "unfinished"), 30) | {
    "octaves": 120,
    "persistence": 120,
}
SCANS = {"octaves": "-1774.83", "persistence": "-7936"}


def _seconds(command: str, name: str, *options: str) -> float:
    folder = resources.shared() / "puzzles" / name
    line = [
        sys.executable,
        "-m",
        "samebits",
        command,
        f"{folder}/port.py:{name}",
        "--against",
        str(folder / "capture.csv"),
        *options,
    ]

    def run() -> None:
        status = subprocess.run(line, capture_output=True).returncode
        if status != (name == "unfinished"):
            raise RuntimeError(f"{command} on {name} exited {status}")

    return best_seconds(run, 1)


def figures() -> Iterator[Figure]:
    _seconds("explain", "drag")  # Compiles the kernel, if no run has yet.
    for name, limit in LIMITS.items():
        yield Figure(f"explain, {name}", _seconds("explain", name), "s", at_most=limit)
    for name, literal in SCANS.items():
        yield Figure(
            f"fit, wide scan of {name}",
            _seconds("fit", name, f"--constant={literal}=-8000..8000"),
            "s",
        )
