"""The options that name things in a QVM."""

from pathlib import Path
from typing import Annotated

import typer

NamesOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--names",
        metavar="FILE",
        help="A q3asm .map file, a TOML of names and layouts, or `quake3`. May be repeated.",
    ),
]
FUNCTION_HELP = "A function's name, or the index of one of its instructions."
