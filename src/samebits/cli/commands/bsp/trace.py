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
) -> None:
    """Answer traces and point contents with ioquake3's bits, one JSON line a query.

    Exits 1 if a query has an `expect` that differs from the result.
    """
    from samebits.bsp.maps import load_map
    from samebits.bsp.queries import answer

    level = load_map(map_source)
    compared = same = 0
    for place, query in read_json_lines(queries):
        line: dict[str, object] = {"result": answer(level, query, place)}
        if "expect" in query:
            line["same"] = line["result"] == query["expect"]
            compared += 1
            same += line["result"] == query["expect"]
        show_json(line)
    if compared:
        note(f"{same:,} of {compared:,} expected results have the same bits")
    finish(same == compared)
