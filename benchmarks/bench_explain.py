"""How long `explain` and `fit` take on the reference puzzles, as whole commands."""

from collections.abc import Iterator

from benchmarks.harness import Figure, command_seconds
from tests import resources

LIMITS = dict.fromkeys(("drag", "blend", "fade", "turn", "ripple", "unfinished"), 30) | {
    "octaves": 120,
    "persistence": 120,
}
SCANS = {"octaves": "-1774.83", "persistence": "-7936"}


def _seconds(command: str, name: str, *options: str) -> float:
    folder = resources.shared() / "puzzles" / name
    puzzle = f"{folder}/port.py:{name}", "--against", folder / "capture.csv"
    return command_seconds(command, *puzzle, *options, status=int(name == "unfinished"))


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
