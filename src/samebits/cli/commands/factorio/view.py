import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.factorio_options import (
    GameOptions,
    MapSeed,
    PlanetOption,
    Threads,
    with_game_options,
)
from samebits.cli.output import JsonFlag, show, show_json
from samebits.support.cores import thread_count
from samebits.support.terminal import note


@with_game_options
def command(
    game: GameOptions,
    planet: PlanetOption = "nauvis",
    seed: MapSeed = None,
    hits: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A search's results, to step through.")
    ] = None,
    tcp_port: Annotated[
        int | None,
        typer.Option("--port", min=0, max=65535, metavar="N", help="By default 8473, if free."),
    ] = None,
    opens: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the page in your browser.")
    ] = False,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Explore maps in a browser. The page is served on this machine only, until Ctrl-C."""
    import webbrowser

    from samebits.factorio.exchange.strings import read_exchange_text
    from samebits.factorio.settings import read_settings
    from samebits.factorio.viewer.answers import Answers, Opening
    from samebits.factorio.viewer.atlas import Atlas, NewGame
    from samebits.factorio.viewer.hit_list import read_hits
    from samebits.factorio.viewer.server import open_server

    listed = read_hits(hits) if hits else []
    pasted = None if game.exchange is None else read_exchange_text(game.exchange)
    new_game = NewGame(game.preset, pasted)
    atlas = Atlas(game.load(), read_settings(game.settings) if game.settings else {})
    settings = atlas.settings(new_game, planet)
    for text in settings.notes:
        note(f"note: {text}")
    # With no seed, the page opens the best hit, or else a random map.
    first_seed = settings.seed if seed is None and not hits else seed
    opening = Opening(new_game, settings.planet, first_seed, thread_count(threads))
    answers = Answers(atlas, opening, listed)
    with open_server(answers, tcp_port) as server, suppress(KeyboardInterrupt):
        if as_json:
            show_json({"url": server.url})
        else:
            show(server.url)
            sys.stdout.flush()
        note("Open that address in a browser. Ctrl-C stops the viewer.")
        if opens:
            webbrowser.open(server.url)
        server.serve_forever()
