from typing import Annotated

import typer

from samebits.cli import log_options
from samebits.cli import originals as option
from samebits.cli.output import Exit, JsonFlag, show, show_json
from samebits.support.files import write_file

_EXITS = {"same": Exit.SAME, "different": Exit.DIFFERENT, "undecided": Exit.UNDECIDED}


def command(
    port: option.PortArgument,
    against: log_options.Against = None,
    log: log_options.Log = None,
    key: log_options.Key = None,
    skip: log_options.Skip = None,
    carry: Annotated[
        bool, typer.Option("--carry", help="Feed the port its own outputs, row after row.")
    ] = False,
    ignore_zero_sign: option.IgnoreZeroSign = False,
    ignore_nan_payload: option.IgnoreNanPayload = False,
    rename: option.Rename = None,
    inputs: option.Inputs = None,
    outputs: option.Outputs = None,
    constants: option.Constants = None,
    qvm: option.Qvm = None,
    profile: option.Profile = "default",
    engine: option.Engine = "auto",
    count: option.Count = 10_000,
    seed: option.Seed = 0,
    timeout: option.Timeout = 10.0,
    html: option.Html = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare a port with the original, bit for bit."""
    from samebits.compare.checker import check
    from samebits.ports.loading import load_port

    verdict = check(
        load_port(port, timeout=timeout),
        None
        if against is None
        else option.open_original(
            against, qvm=qvm, profile=profile, engine=engine, timeout=timeout
        ),
        ignore_zero_sign=ignore_zero_sign,
        ignore_nan_payload=ignore_nan_payload,
        carry=carry,
        log=log,
        key=option.split_commas(key),
        skip=option.split_commas(skip),
        count=count,
        seed=seed,
        constants=option.constant_options(constants),
        **option.column_options(rename, inputs, outputs),
    )
    if as_json:
        show_json(verdict.to_json())
    else:
        show(str(verdict))
    if html:
        from samebits.compare.html import render_page

        write_file(html, render_page(verdict))
    raise typer.Exit(_EXITS[verdict.status])
