"""The search must beat the two recorded timer runs, with no cheats, within five minutes each.

It stops at the first faster time. A number as the argument makes it search for that many seconds.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import run_command
from tests import resources

RUNS = {"defrag-timer": ("defrag-qagame", 1560), "urt-timer": ("urt434-qagame", 1450)}


def main() -> int:
    all_well = True
    for name, (qvm, recorded) in RUNS.items():
        recording = resources.shared() / f"captures/games/{name}.jsonl.gz"
        game = "--qvm", resources.game_file(qvm), "--map", resources.openarena_maps(), "--json"
        limit = (
            ("--seconds", sys.argv[1]) if sys.argv[1:] else ("--seconds", 300, "--beat", recorded)
        )
        with TemporaryDirectory() as folder:
            script = Path(folder) / "best.txt"
            found = json.loads(
                run_command("game", "search", recording, "-o", script, *game, *limit)
            )
            lines = map(json.loads, run_command("game", "run", script, *game).splitlines())
        replayed = [e["value"] for line in lines for e in line["events"] if e["kind"] == "timer"][
            -1
        ]
        print(
            f"{name}: {found['before']} to {found['milliseconds']} ms, replayed as {replayed}, "
            f"in {found['trials']:,} trials and {found['cpu_seconds']} s of processor time"
        )
        all_well &= replayed == found["milliseconds"] < recorded and not found["cheats"]
    return 0 if all_well else 1


if __name__ == "__main__":
    sys.exit(main())
