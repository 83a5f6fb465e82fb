from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli import originals as option
from samebits.cli.output import Exit, JsonFlag, show_json
from samebits.support.errors import BadInput
from samebits.support.files import write_file
from samebits.support.terminal import note

_EXITS = {True: Exit.SAME, False: Exit.DIFFERENT, None: Exit.UNDECIDED}


class ExportLanguage(StrEnum):
    C = "c"
    RUST = "rust"
    TYPESCRIPT = "typescript"


def command(
    source: Annotated[
        str, typer.Argument(metavar="PORT_OR_CAPTURE", help="FILE.py:FUNCTION, or a capture file.")
    ],
    to: Annotated[
        ExportLanguage, typer.Option(case_sensitive=False, help="The language to write.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Default: standard output."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="ORIGINAL",
            help="Take the types from this original, and recheck against it. Default: the port.",
        ),
    ] = None,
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
    """Write a port, or a capture as test fixtures, in C, Rust or TypeScript.

    A port keeps every rounding, and is compiled and rechecked. Without a compiler it exits 3.
    """
    from samebits.bits import type_of
    from samebits.captures.field_specs import parse_field
    from samebits.captures.fixtures import fixture_source
    from samebits.captures.probe import Field
    from samebits.captures.table import Capture
    from samebits.compare.samples import samples_for
    from samebits.export import export_port, with_fields_as_arguments
    from samebits.ports.python import PythonPort

    # Any Python file may be a module that the port imports.
    if output and output.is_file() and output.resolve().suffix.lower() == ".py":
        raise BadInput(f"writing {output} would overwrite Python source", "Choose another name.")
    opened = option.open_original(source, timeout=timeout)
    if isinstance(opened, Capture):
        text = fixture_source(opened, to.value, Path(source).name.partition(".")[0])
        _deliver(text, output, {"rows": len(opened)} if as_json else None)
        return
    if not isinstance(opened, PythonPort):
        raise BadInput(f"{source} is neither a Python function nor a capture")
    opened = with_fields_as_arguments(opened)
    columns = option.column_options(rename, inputs, outputs)
    samples = None
    if against:
        original = option.open_original(
            against, qvm=qvm, profile=profile, engine=engine, timeout=timeout
        )
        samples = samples_for(opened, original, count=count, seed=seed, **columns)
    elif inputs or outputs:
        samples = samples_for(opened, opened, count=count, seed=seed, **columns)
    typed = (
        [Field(name, type_of(values)) for name, values in samples.inputs.items()] if samples else []
    )
    ranges = [parse_field(spec, typed) for spec in option.split_commas(inputs) if "=" in spec]
    exported = export_port(opened, to.value, samples, ranges=ranges, count=count, seed=seed)
    _deliver(exported.source, output, exported.to_json() if as_json else None)
    if not as_json:
        note(str(exported))
    raise typer.Exit(_EXITS[exported.same])


def _deliver(text: str, output: Path | None, summary: dict[str, object] | None) -> None:
    if output:
        write_file(output, text)
    if summary is not None:
        show_json(summary if output else summary | {"source": text})
    elif not output:
        print(text, end="")
