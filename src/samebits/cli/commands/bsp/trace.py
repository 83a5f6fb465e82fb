from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.map_options import MapArgument
from samebits.cli.output import finish, show_json
from samebits.support.files import read_json_lines
from samebits.support.terminal import note


def command(
    map_source: MapArgument,
    queries: Annotated[
        Path, typer.Option(metavar="FILE", help="Trace and contents queries, as JSON Lines.")
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 unless every result is its query's `expect`.")
    ] = False,
) -> None:
    """Answer traces and point contents with ioquake3's bits, one JSON line a query."""
    from samebits.bsp.maps import load_map
    from samebits.bsp.queries import answer

    level = load_map(map_source)
    compared = same = 0
    for place, query in read_json_lines(queries):
        line: dict[str, object] = {"result": answer(level, query, place)}
        if check or "expect" in query:
            line["same"] = line["result"] == query.get("expect")
            compared += 1
            same += bool(line["same"])
        show_json(line)
    if compared:
        note(f"{same:,} of {compared:,} expected results have the same bits")
    finish(same == compared or not check)
