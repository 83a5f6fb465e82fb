"""`diff` must stream two logs of 10 million rows nearly as fast as Polars reads them.

Both run as processes of their own, so both figures include starting Python. SAMEBITS_LOG_ROWS sets
another size.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, command_line, usage_of

ROWS = int(os.environ.get("SAMEBITS_LOG_ROWS", 10_000_000))
_ENTITIES, _ROWS_PER_PART = 10, 100_000
_READ = "import sys, polars\nfor path in sys.argv[2:]: getattr(polars, sys.argv[1])(path)"


def write_logs(folder: str) -> None:
    """MINE takes a wrong last bit on the last frame but one, so every row has to be compared."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    for start in range(0, ROWS, _ROWS_PER_PART):
        frame, entity = np.divmod(np.arange(start, start + _ROWS_PER_PART), _ENTITIES)
        floats = {name: random.normal(0, 100, len(frame)).astype("f4") for name in "xyzuv"}
        health = random.integers(0, 100, len(frame))
        game = pl.DataFrame({"frame": frame, "id": entity, **floats, "health": health})
        is_wrong = frame == ROWS // _ENTITIES - 2
        mine = game.with_columns(x=np.where(is_wrong, np.nextafter(floats["x"], 1e9), floats["x"]))
        # The entities in another order, the columns too, and each f32 printed as an f64.
        unlike = mine.sort("frame", -pl.col("id")).cast({pl.Float32: pl.Float64})[:, ::-1]
        for name, table in (("game", game), ("mine", mine), ("unlike", unlike)):
            with Path(folder, f"{name}.csv").open("ab") as stream:
                table.write_csv(stream, include_header=start == 0)
            if name != "unlike":
                with Path(folder, f"{name}.jsonl").open("ab") as stream:
                    table.write_ndjson(stream)


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        write_logs(folder)
        for label, mine, game, reader in (
            ("CSV", "mine.csv", "game.csv", "read_csv"),
            ("CSV printed and ordered differently", "unlike.csv", "game.csv", "read_csv"),
            ("JSON Lines", "mine.jsonl", "game.jsonl", "read_ndjson"),
        ):
            paths = [str(Path(folder, name)) for name in (mine, game)]
            peer, peer_cpu, _, _ = usage_of([sys.executable, "-c", _READ, reader, *paths])
            seconds, cpu, memory, output = usage_of(command_line("diff", *paths, "--json"))
            report = json.loads(output)
            if (report["frame"], report["rows"]) != (ROWS // _ENTITIES - 2, ROWS):
                raise RuntimeError(f"diff gave {report}")
            yield Figure(f"diff, {ROWS:,} rows of {label}", seconds, "s")
            yield Figure(f"diff, {label}: time", seconds / peer, "x Polars", at_most=3)
            yield Figure(f"diff, {label}: processor time", cpu / peer_cpu, "x Polars")
            yield Figure(f"diff, {label}: memory", memory, "MB", at_most=500)
