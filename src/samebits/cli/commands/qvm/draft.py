from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.names import FUNCTION_HELP, NamesOption
from samebits.cli.output import JsonFlag, show, show_json
from samebits.cli.qvm_options import Module, QvmFile
from samebits.support.errors import BadInput


def command(
    file: QvmFile,
    function: Annotated[str, typer.Argument(metavar="FUNCTION", help=FUNCTION_HELP)],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write the probe here.")
    ] = None,
    stop: Annotated[
        str | None, typer.Option("--to", metavar="STOP", help="End before this instruction.")
    ] = None,
    module: Module = None,
    names: NamesOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Draft a probe for a function, with every field that it reads and writes, and its traces."""
    from samebits.qvm.analysis.name_resolution import find_function
    from samebits.qvm.loader import load_image
    from samebits.qvm.lookup import Lookup
    from samebits.qvm.probes.draft import Drafter
    from samebits.qvm.probes.draft_text import probe_source
    from samebits.support.files import write_file

    lookup = Lookup(load_image(file, module=module), names)
    entry = find_function(lookup.image, lookup.names, function)
    probe = Drafter(lookup, entry, stop=None if stop is None else lookup.instruction(stop)).draft()
    if not probe.inputs or not probe.outputs:
        missing = "give a result" if probe.inputs else "read an input"
        raise BadInput(
            f"no run of {probe.name} was seen to {missing}",
            hint="`samebits qvm call --log` shows what it does.",
        )
    source = probe_source(probe)
    if output:
        write_file(output, source)
    if as_json:
        show_json({"inputs": list(probe.inputs), "outputs": list(probe.outputs), "source": source})
    elif output:
        show(f"{output}:probe has {len(probe.inputs)} inputs and {len(probe.outputs)} outputs")
    else:
        show(source.rstrip())
