from typing import Annotated

import typer

from samebits.cli import originals as option
from samebits.cli.output import JsonFlag, finish, show_json, show_table


def command(
    port: option.PortArgument,
    against: option.Against,
    switch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=A,B]",
            help="A parameter to vary, with its values, the present one first. Repeatable. "
            "Default: every parameter that defaults to True or False.",
        ),
    ] = None,
    ignore_zero_sign: option.IgnoreZeroSign = False,
    ignore_nan_payload: option.IgnoreNanPayload = False,
    rename: option.Rename = None,
    inputs: option.Inputs = None,
    outputs: option.Outputs = None,
    qvm: option.Qvm = None,
    profile: option.Profile = "default",
    engine: option.Engine = "auto",
    count: option.Count = 10_000,
    seed: option.Seed = 0,
    timeout: option.Timeout = 10.0,
    as_json: JsonFlag = False,
) -> None:
    """Check a port under each of its own switches, alone and together.

    Exits 0 if some combination gives the same bits.
    """
    from samebits.compare.ablation import ablate
    from samebits.ports.loading import load_port

    named = (text.partition("=") for text in switch or ())
    trials = ablate(
        load_port(port, timeout=timeout),
        option.open_original(against, qvm=qvm, profile=profile, engine=engine, timeout=timeout),
        {name: [*map(option.parse_value, option.split_commas([text]))] for name, _, text in named},
        ignore_zero_sign=ignore_zero_sign,
        ignore_nan_payload=ignore_nan_payload,
        count=count,
        seed=seed,
        **option.column_options(rename, inputs, outputs),
    )
    if as_json:
        rows = [trial.to_json() for trial in trials]
        show_json({"format": "samebits-ablation", "version": 1, "trials": rows})
    else:
        show_table(
            ["switches", "exact", "worst ULP", "worst error"],
            (
                [
                    ", ".join(f"{name}={value}" for name, value in trial.changes.items())
                    or "as written",
                    f"{trial.exact}/{trial.total}",
                    f"{trial.worst_ulp:,}",
                    f"{trial.worst_abs:.3g}",
                ]
                for trial in trials
            ),
        )
    finish(any(trial.exact == trial.total for trial in trials))
