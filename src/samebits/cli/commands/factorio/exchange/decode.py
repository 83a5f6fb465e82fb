import json
import sys
from typing import Annotated

import typer

from samebits.cli.factorio_options import GameOptions, with_game_options
from samebits.cli.output import JsonFlag, show, show_json
from samebits.support.terminal import note


@with_game_options
def command(
    game: GameOptions,
    string: Annotated[
        list[str] | None,
        typer.Argument(help="The string, or a file that holds it. By default, standard input."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a map exchange string's settings as the game's JSON; with --json, on one line."""
    from samebits.factorio.exchange.strings import (
        SIZE_LIMIT,
        decode_exchange,
        read_exchange_text,
        version_notes,
    )

    source = " ".join(string or ()) or game.exchange or "-"
    if source == "-":
        pasted = sys.stdin.buffer.read(SIZE_LIMIT + 1).decode(errors="replace")
    else:
        pasted = read_exchange_text(source)
    decoded = decode_exchange(pasted, data=game.load())
    for text in version_notes(decoded, game.load()):
        note(f"note: {text}")
    if as_json:
        show_json(decoded)
    else:
        show(json.dumps(decoded, indent=2))
