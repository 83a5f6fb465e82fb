"""The arguments and options that `qvm` commands share."""

from typing import Annotated

import typer

QvmFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A .qvm file, a .pk3, a game folder, or .qasm assembly text."
    ),
]
Module = Annotated[
    str | None,
    typer.Option(
        "--module",
        metavar="game|cgame|ui",
        help="The module, which fixes trap numbers and picks the file from a pk3. Default: guessed.",
    ),
]
Budget = Annotated[
    int | None,
    typer.Option("--budget", metavar="N", min=1, help="The most instructions that a run may take."),
]
