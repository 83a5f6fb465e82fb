import sys
from typing import Annotated

import typer

from samebits.cli.factorio_options import GameOptions, MapSeed, map_seed_of, with_game_options
from samebits.cli.output import JsonFlag, show, show_json
from samebits.support.errors import BadInput
from samebits.support.files import parse_json, read_json


@with_game_options
def command(
    game: GameOptions,
    file: Annotated[
        str | None,
        typer.Argument(help="JSON as decode prints it, or map-gen settings. - is standard input."),
    ] = None,
    seed: MapSeed = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the map exchange string of a JSON file, or of --seed, --preset and --settings."""
    from samebits.factorio.exchange.strings import SIZE_LIMIT, encode_exchange, string_for_seed

    data = game.load()
    has_choices = bool(game.settings or game.preset or game.exchange)
    if file is None and (has_choices or seed is not None):
        settings = game.resolve(data, "nauvis")
        string = string_for_seed(data, settings.choices, map_seed_of(seed, settings))
    elif has_choices:
        raise BadInput("give a file, or --settings, --preset and --exchange, but not both")
    else:
        if file in (None, "-"):
            text = sys.stdin.buffer.read(SIZE_LIMIT).decode("utf-8-sig", "replace")
            content = parse_json(text, "standard input")
        else:
            content = read_json(str(file), limit=SIZE_LIMIT)
        string = encode_exchange(content, data=data, seed=seed)
    if as_json:
        show_json({"string": string})
    else:
        show(string)
