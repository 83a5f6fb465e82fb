from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.output import JsonFlag, show, show_json


def command(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="Assembly text.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The .qvm file.")],
    map_file: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="Also write a q3asm .map file.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Assemble text into a .qvm file that real engines load."""
    from samebits.qvm.assembler import assemble, map_text
    from samebits.qvm.image import FILE_LIMIT
    from samebits.support.files import read_text, write_file

    image = assemble(read_text(source, limit=FILE_LIMIT), str(source))
    write_file(output, image.content)
    if map_file:
        write_file(map_file, map_text(image))
    if as_json:
        show_json({"instructions": len(image.ops), "sha256": image.sha256})
    else:
        show(f"{output}: {len(image.ops):,} instructions, sha256 {image.sha256}")
