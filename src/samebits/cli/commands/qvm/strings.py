from dataclasses import asdict
from typing import Annotated

import typer

from samebits.cli.names import NamesOption
from samebits.cli.output import JsonFlag, show, show_json
from samebits.cli.qvm_options import Module, QvmFile


def command(
    file: QvmFile,
    text: Annotated[str, typer.Argument(help="Only the strings that hold this text.")] = "",
    names: NamesOption = None,
    module: Module = None,
    as_json: JsonFlag = False,
) -> None:
    """List the strings, each with the functions that use it and the tables that point to it."""
    from samebits.qvm.analysis.constants import quote
    from samebits.qvm.analysis.listing import listed
    from samebits.qvm.analysis.named_image import open_program
    from samebits.qvm.analysis.overview import strings

    for found in strings(open_program(file, names=names, module=module), text):
        if as_json:
            show_json(asdict(found))
            continue
        users = listed([*found.functions, *(f"data {address}" for address in found.tables)])
        show(f"{found.address:7}  {quote(found.text, len(found.text))}  ; {users or 'unused'}")
