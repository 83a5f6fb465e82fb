from dataclasses import asdict
from typing import Annotated

import typer

from samebits.cli.names import NamesOption
from samebits.cli.output import JsonFlag, show_json, show_table
from samebits.cli.qvm_options import Module, QvmFile
from samebits.support.errors import BadInput
from samebits.support.terminal import note

_TARGET_HELP = "Any of the four below. A bare number is taken as constant, address and function."


def command(
    file: QvmFile,
    target: Annotated[str | None, typer.Argument(help=_TARGET_HELP)] = None,
    function: Annotated[
        str | None, typer.Option(metavar="NAME", help="Callers of: accelerate, 40275, trap_sqrt.")
    ] = None,
    global_: Annotated[
        str | None,
        typer.Option("--global", metavar="NAME", help="Accesses to: pml.frame_time, 35023928."),
    ] = None,
    field: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Accesses to: playerState_t.stamina, ps+184, 184."),
    ] = None,
    constant: Annotated[
        str | None, typer.Option(metavar="VALUE", help="Uses of: 256, 0x100, 220.0.")
    ] = None,
    names: NamesOption = None,
    module: Module = None,
    as_json: JsonFlag = False,
) -> None:
    """Find who calls a function, reads or writes a global or a field, or uses a constant.

    A kind marked ? fits by number alone, such as the same offset from a pointer of unknown type.
    """
    from samebits.qvm.analysis import targets
    from samebits.qvm.analysis.named_image import open_program
    from samebits.qvm.analysis.references import references

    program = open_program(file, names=names, module=module)
    wanted = [] if target is None else targets.parse_target(program, target)
    wanted += [targets.parse_callee(program, function)] if function else []
    wanted += [targets.parse_global(program, global_)] if global_ else []
    wanted += [targets.parse_field(program, field)] if field else []
    wanted += [targets.parse_constant(constant)] if constant else []
    if not wanted:
        raise BadInput(
            "nothing to look for",
            hint="Give a name or a number, or --function, --global, --field or --constant.",
        )
    found = references(program, wanted)
    if not found:
        note("no references")
    elif as_json:
        for reference in found:
            show_json(asdict(reference))
    else:
        rows = [(r.at, r.function or "", r.kind + "?" * (not r.certain), r.detail) for r in found]
        show_table(["at", "function", "kind", "what"], rows)
