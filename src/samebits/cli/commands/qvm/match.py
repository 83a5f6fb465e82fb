from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.names import NamesOption
from samebits.cli.output import JsonFlag, show_json, show_table
from samebits.cli.qvm_options import Module
from samebits.support.errors import BadInput
from samebits.support.terminal import note


def command(
    a: Annotated[str, typer.Argument(help="The QVM that you know. --names describes this one.")],
    b: Annotated[str, typer.Argument(help="The other QVM.")],
    write: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Write A's names as they apply to B.")
    ] = None,
    names: NamesOption = None,
    module: Module = None,
    as_json: JsonFlag = False,
) -> None:
    """Pair the functions of two QVMs, so that names move from one release to the next."""
    from samebits.qvm.analysis.matcher import Matching
    from samebits.qvm.analysis.named_image import open_program
    from samebits.qvm.analysis.names_toml import format_names_toml
    from samebits.support.files import write_file

    if write and write.resolve() in [Path(path).resolve() for path in (a, b, *(names or ()))]:
        raise BadInput(f"{write} is an input, and would be lost", hint="Write to another file.")
    first, second = open_program(a, names=names, module=module), open_program(b, module=module)
    matching = Matching(first, second)
    if write:
        write_file(write, format_names_toml(matching.carried_names(), second.image.sha256))
    header = ["a", "b", "name", "code", "likeness"]
    rows = [
        (p.first, p.second, first.label(p.first), _CODE[p.identical], p.likeness)
        for p in matching.pairs
    ]
    if as_json:
        for row in rows:
            show_json(dict(zip(header, row, strict=True)))
    else:
        show_table(header, rows)
    identical = sum(pair.identical for pair in matching.pairs)
    note(
        f"{len(rows):,} pairs, {identical:,} of them identical; "
        f"A has {len(first.entries):,} functions and B {len(second.entries):,}"
    )


_CODE = {True: "identical", False: "similar"}
