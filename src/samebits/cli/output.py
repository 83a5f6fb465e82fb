"""Standard output and the exit status, the same for every command."""

import json
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Annotated

import typer

from samebits.support.terminal import plain

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


class Exit(IntEnum):
    SAME = 0
    DIFFERENT = 1
    BAD_INPUT = 2
    UNDECIDED = 3


def finish(same: bool) -> None:
    raise typer.Exit(Exit.SAME if same else Exit.DIFFERENT)


def show(text: str = "") -> None:
    print(plain(text))


def show_json(value: object) -> None:
    """Print one value on one line, so that repeated calls make JSON Lines."""
    print(json.dumps(value), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([plain(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        show("  ".join(map(str.ljust, row, widths)).rstrip())
