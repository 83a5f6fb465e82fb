from typing import Annotated

import typer

from samebits.cli.names import NamesOption
from samebits.cli.output import JsonFlag, show, show_json, show_table
from samebits.cli.qvm_options import Module, QvmFile


def command(
    file: QvmFile,
    functions: Annotated[bool, typer.Option("--functions", help="List the functions too.")] = False,
    names: NamesOption = None,
    module: Module = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a QVM's identity, module, sizes and the traps that it calls."""
    from textwrap import fill

    from samebits.qvm.analysis.named_image import open_program
    from samebits.qvm.analysis.overview import function_rows, summary

    program = open_program(file, names=names, module=module)
    facts = summary(program)
    rows = function_rows(program) if functions else []
    if as_json:
        show_json(facts | ({"function_list": rows} if functions else {}))
        return
    traps = ", ".join(trap["name"].removeprefix("trap_") for trap in facts["traps"]) or "none"
    show(_LAYOUT.format(**facts, how="guessed" if facts["module_guessed"] else "stated"))
    show(fill(traps, 100, initial_indent="traps      ", subsequent_indent=" " * 11))
    if rows:
        show()
        show_table([key.replace("_", " ") for key in rows[0]], [[*row.values()] for row in rows])


_LAYOUT = """\
sha256     {sha256}
file       {bytes:,} bytes, format version {version}
module     {module} ({how})
code       {instructions:,} instructions in {functions:,} functions, {named_functions:,} named
memory     {memory:,} bytes: data {data:,}, lit {lit:,}, bss {bss:,}"""
