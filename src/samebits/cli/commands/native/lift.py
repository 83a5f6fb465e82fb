from typing import Annotated

import typer

from samebits.cli import binary_options as option
from samebits.cli.lift_options import LiftedFile, To, language_for
from samebits.cli.originals import Count, Seed
from samebits.cli.output import JsonFlag, finish, show, show_json
from samebits.support.files import write_file
from samebits.support.terminal import note


def command(
    place: option.Place,
    to: To = None,
    output: LiftedFile = None,
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Build and run the text, and compare it on generated rows."),
    ] = False,
    count: Count = 2000,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Write a function with its callees as exact Python, C, Rust or TypeScript."""
    function = option.open_function(place)
    from samebits.native import lifter

    lifted = lifter.lift(function, language_for(to, output))
    verdict = lifter.verify(function, lifted, count=count, seed=seed) if verify else None
    if output:
        write_file(output, lifted.source)
    if as_json:
        show_json(lifted._asdict() | ({} if verdict is None else {"verified": verdict.to_json()}))
    elif not output:
        show(lifted.source.rstrip("\n"))
    if verdict is not None:
        note(str(verdict))
        finish(bool(verdict))
