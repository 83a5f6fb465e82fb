from dataclasses import asdict
from typing import Annotated

import typer

from samebits.cli.names import FUNCTION_HELP, NamesOption
from samebits.cli.output import JsonFlag, show, show_json
from samebits.cli.qvm_options import Module, QvmFile


def command(
    file: QvmFile,
    function: Annotated[str, typer.Argument(help=FUNCTION_HELP)],
    calls: Annotated[
        bool, typer.Option("--calls", help="Draw the call tree, not the control flow.")
    ] = False,
    depth: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Draw only N levels of the call tree.")
    ] = None,
    names: NamesOption = None,
    module: Module = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a function's control flow or call tree as Graphviz text, for `dot -Tsvg`."""
    from samebits.qvm.analysis.graphs import call_graph, flow_graph, to_graphviz
    from samebits.qvm.analysis.named_image import open_program

    program = open_program(file, names=names, module=module)
    entry = program.find(function)
    graph = (
        call_graph(program, entry, depth=depth) if calls or depth else flow_graph(program, entry)
    )
    if as_json:
        show_json(asdict(graph))
    else:
        show(to_graphviz(graph))
