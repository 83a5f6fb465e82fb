from typing import Annotated

import typer

from samebits.cli import log_options
from samebits.cli import originals as option
from samebits.cli.output import JsonFlag, finish, show, show_json


def command(
    port: option.PortArgument,
    against: log_options.Against = None,
    log: log_options.Log = None,
    key: log_options.Key = None,
    skip: log_options.Skip = None,
    constant: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=START|=LOW..HIGH]",
            help="A parameter, module constant or literal to fit. Repeatable. By default, the "
            "parameters that the capture lacks, or else the port's float constants.",
        ),
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Search this long at most.")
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
    """Fit a port's constants to the original, and list their aliases."""
    from samebits.ports.loading import load_port
    from samebits.repair.fit.fitter import fit

    result = fit(
        load_port(port, timeout=timeout),
        None
        if against is None
        else option.open_original(
            against, qvm=qvm, profile=profile, engine=engine, timeout=timeout
        ),
        option.split_commas(constant),
        budget=budget,
        ignore_zero_sign=ignore_zero_sign,
        ignore_nan_payload=ignore_nan_payload,
        log=log,
        key=option.split_commas(key),
        skip=option.split_commas(skip),
        count=count,
        seed=seed,
        **option.column_options(rename, inputs, outputs),
    )
    if as_json:
        show_json(result.to_json())
    else:
        show(str(result))
    finish(bool(result))
