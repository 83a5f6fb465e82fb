from typing import Annotated

import typer

from samebits.cli import originals as option
from samebits.cli.output import Exit, JsonFlag, show, show_json

_EXITS = {"proved": Exit.SAME, "counterexample": Exit.DIFFERENT, "undecided": Exit.UNDECIDED}


def command(
    port: option.PortArgument,
    against: Annotated[
        str, typer.Option(metavar="ORIGINAL", help="A function or a probe: FILE.py:NAME, urt:NAME.")
    ],
    assume: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help='Such as "0 <= dt <= 0.2", in Python. Repeatable.'),
    ] = None,
    finite: Annotated[
        bool, typer.Option("--finite", help="Assume that no input is a NaN or an infinity.")
    ] = False,
    in_range: Annotated[
        bool, typer.Option("--in-range", help="Assume the ranges that the probe declares.")
    ] = False,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="Run every input natively. Up to 32 bits in all.")
    ] = False,
    unroll: Annotated[
        int,
        typer.Option(metavar="N", help="Rounds to follow of a loop that depends on the inputs."),
    ] = 64,
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", help="When the solver gives up.")
    ] = 60.0,
    rename: option.Rename = None,
    inputs: option.Inputs = None,
    outputs: option.Outputs = None,
    constants: option.Constants = None,
    qvm: option.Qvm = None,
    profile: option.Profile = "default",
    count: option.Count = 1000,
    seed: option.Seed = 0,
    timeout: option.Timeout = 10.0,
    as_json: JsonFlag = False,
) -> None:
    """Prove that a port gives the original's bits on every input, or find one where it does not."""
    from samebits.proofs.prover import prove

    original = option.open_original(against, qvm=qvm, profile=profile)
    proof = prove(
        port,
        original,
        assume=assume or (),
        finite=finite,
        in_range=in_range,
        exhaustive=exhaustive,
        unroll=unroll,
        budget=budget,
        constants=option.constant_options(constants),
        count=count,
        seed=seed,
        **option.column_options(rename, inputs, outputs),
    )
    if as_json:
        show_json(proof.to_json())
    else:
        show(str(proof))
    raise typer.Exit(_EXITS[proof.status])
