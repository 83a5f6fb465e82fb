"""`explain` on every puzzle of ../shared/puzzles/index.jsonl, through the command line.

    python -m benchmarks.acceptance.puzzles [NAME...]

A repair must match the fresh rows, and any other puzzle must exit 1. Times are CPU seconds, with
those of the compilers. The builds are cached, so a second run is quicker.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import resources

LONGEST, MEDIAN = 60, 10


def _status(*words: object) -> int:
    command = [sys.executable, "-m", "samebits", *map(str, words)]
    return subprocess.run(command, capture_output=True, check=False).returncode


def _children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def main(*names: str) -> int:
    root, times, failures = resources.shared() / "puzzles", [], 0
    puzzles = map(json.loads, (root / "index.jsonl").read_text("utf-8").splitlines())
    for puzzle in (each for each in puzzles if each["name"] in names or not names):
        folder, started = root / puzzle["name"], _children_seconds()
        with tempfile.TemporaryDirectory() as scratch:
            port, fixed = folder / puzzle["port"], Path(scratch, puzzle["port"])
            capture, fresh = folder / "capture.csv.gz", folder / "fresh.csv.gz"
            status = _status("explain", f"{port}:f", "--against", capture, "--write", fixed)
            times.append(_children_seconds() - started)
            if puzzle["expect"] == "repair":
                is_right = status == 0 and _status("check", f"{fixed}:f", "--against", fresh) == 0
            else:
                is_right = status == 1
        failures += not is_right
        outcome = puzzle["expect"] if is_right else "WRONG"
        print(
            f"{puzzle['name']:10} {puzzle['port']:10} {outcome:12} {times[-1]:5.1f} s", flush=True
        )
    median = statistics.median(times)
    print(
        f"{len(times) - failures} of {len(times)}; median {median:.1f} s, most {max(times):.1f} s"
    )
    return int(failures > 0 or max(times) > LONGEST or median > MEDIAN)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
