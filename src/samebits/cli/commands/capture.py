from pathlib import Path
from typing import Annotated

import typer

from samebits.cli import originals as option
from samebits.cli.output import JsonFlag, show, show_json
from samebits.support.errors import BadInput


def command(
    original: Annotated[
        str, typer.Argument(metavar="ORIGINAL", help=f"What to record: {option.LIVE_ORIGINALS}.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "-o", "--output", metavar="FILE", help="A .csv, .jsonl, .json or .npz, perhaps .gz."
        ),
    ],
    rows: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take the inputs from this table, and generate none."),
    ] = None,
    inputs: option.Inputs = None,
    outputs: option.Outputs = None,
    qvm: option.Qvm = None,
    profile: option.Profile = "default",
    engine: option.Engine = "auto",
    count: option.Count = 1000,
    seed: option.Seed = 0,
    timeout: option.Timeout = 10.0,
    as_json: JsonFlag = False,
) -> None:
    """Run the original and record its inputs and outputs."""
    from samebits.captures.files import write_capture
    from samebits.captures.table import Capture
    from samebits.compare.recorder import capture

    live = option.open_original(original, qvm=qvm, profile=profile, engine=engine, timeout=timeout)
    if isinstance(live, Capture):
        raise BadInput(f"{original} is a capture already", hint=f"Give {option.LIVE_ORIGINALS}.")
    recorded = capture(
        live,
        rows=rows,
        inputs=option.split_commas(inputs),
        outputs=option.split_commas(outputs),
        count=count,
        seed=seed,
    )
    write_capture(recorded, output)
    if as_json:
        summary = {"rows": len(recorded), "columns": list(recorded.columns)}
        show_json(summary | {"provenance": dict(recorded.provenance)})
    else:
        show(f"Recorded {len(recorded):,} rows of {live.name} in {output}")
