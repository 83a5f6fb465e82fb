from functools import partial

from samebits.cli.factorio_options import (
    GameOptions,
    MapSeed,
    PlanetOption,
    Threads,
    with_game_options,
)
from samebits.cli.factorio_window import (
    DEFAULT_AREA,
    AreaOption,
    Batch,
    PreviewFlag,
    answer_batch,
    note_view,
    parse_area,
    view_of,
)
from samebits.cli.output import JsonFlag, show_json, show_table


@with_game_options
def command(
    game: GameOptions,
    planet: PlanetOption = "nauvis",
    seed: MapSeed = None,
    area: AreaOption = DEFAULT_AREA,
    batch: Batch = None,
    preview: PreviewFlag = False,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Count the tiles of an area; with --json, list every one."""
    from samebits.factorio.maps.records import answer_tiles
    from samebits.factorio.maps.tiles import find_tiles

    view = view_of(preview)
    if batch:
        answer_batch(partial(answer_tiles, view=view), batch, game, planet, seed, threads)
    tiles = find_tiles(game.surface(planet, seed), parse_area(area), view=view, threads=threads)
    note_view(view, "terrain")
    if as_json:
        show_json(tiles.to_json())
    else:
        total = tiles.indices.size
        rows = ((name, count, f"{count / total:.1%}") for name, count in tiles.counts().items())
        show_table(("tile", "count", "share"), rows)
