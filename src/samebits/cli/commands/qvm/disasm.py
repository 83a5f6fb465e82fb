import json
from typing import Annotated

import typer

from samebits.cli.names import FUNCTION_HELP, NamesOption
from samebits.cli.output import JsonFlag, show
from samebits.cli.qvm_options import Module, QvmFile


def command(
    file: QvmFile,
    function: Annotated[str | None, typer.Argument(help=FUNCTION_HELP)] = None,
    names: NamesOption = None,
    module: Module = None,
    as_json: JsonFlag = False,
) -> None:
    """Disassemble one function, or the whole file, a line an instruction.

    Comments give callers, traps, strings, switch tables, exact floats and fields.
    """
    from samebits.qvm.analysis.listing import function_records, function_text
    from samebits.qvm.analysis.named_image import open_program

    program = open_program(file, names=names, module=module)
    for entry in program.image.entries if function is None else [program.find(function)]:
        if as_json:
            show("\n".join(map(json.dumps, function_records(program, entry))))
        else:
            show(function_text(program, entry))
