from typing import Annotated

import typer

from samebits.cli import binary_options as option
from samebits.cli.output import JsonFlag, show, show_json


def command(
    function: Annotated[
        str, typer.Argument(metavar="BINARY:FUNCTION", help="A symbol, an address, or START..END.")
    ],
    processor: option.Processor = None,
    base: option.Base = None,
    linker_map: option.LinkerMap = None,
    as_json: JsonFlag = False,
) -> None:
    """List a function's instructions. Without a symbol's size, its jumps are followed."""
    binary, name = option.split_place(function)
    process = option.binary_files(binary, processor, base, linker_map).load()
    from samebits.native.listing import disassemble

    for line in disassemble(process, name):
        if as_json:
            show_json(line._asdict())
        else:
            note = f"  ; {line.target}" if line.target else ""
            show(f"{line.address:#x}  {line.code:<20}  {line.text}{note}")
