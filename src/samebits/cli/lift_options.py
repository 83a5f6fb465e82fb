"""The options of the commands that lift code."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Language = Literal["python", "c", "rust", "typescript"]
To = Annotated[
    Language | None, typer.Option(help="The language. Default: by OUT's suffix, or python.")
]
LiftedFile = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write to this file.")
]
_BY_SUFFIX: dict[str, Language] = {".c": "c", ".rs": "rust", ".ts": "typescript"}


def language_for(to: Language | None, output: Path | None) -> Language:
    return to or _BY_SUFFIX.get(output.suffix.lower() if output else "", "python")
