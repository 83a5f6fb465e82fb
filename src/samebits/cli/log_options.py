"""The options of the commands that read a log."""

import re
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.originals import LIVE_ORIGINALS
from samebits.support.errors import BadInput

Against = Annotated[
    str | None, typer.Option(metavar="ORIGINAL", help=f"A capture file, {LIVE_ORIGINALS}.")
]
Log = Annotated[
    Path | None,
    typer.Option(metavar="GAME", help="In place of --against: the game's state on each frame."),
]
Skip = Annotated[
    list[str] | None,
    typer.Option(metavar="FRAMES", help="Leave out of the log: teleports, N or FIRST..LAST."),
]
Key = Annotated[
    list[str] | None,
    typer.Option(metavar="FRAME[,ENTITY]", help="The log's fields for the frame and the entity."),
]
Rollback = Annotated[
    bool, typer.Option("--rollback", help="Where frames are simulated again, take the last run.")
]


def frame_range(text: str) -> tuple[int | None, int | None]:
    """`5..9`, `5..`, `..9` or `5`."""
    found = re.fullmatch(r"(-?\d{1,18})?(\.\.)?(-?\d{1,18})?", text.strip())
    if not found or not (found[1] or found[3]) or (found[3] and not found[2]):
        raise BadInput(f"{text!r} is not a frame, nor of the form FIRST..LAST")
    first, last = found[1], found[3] if found[2] else found[1]
    return int(first) if first else None, int(last) if last else None
