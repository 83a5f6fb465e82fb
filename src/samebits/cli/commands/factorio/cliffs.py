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
    answer_batch,
    note_view,
    parse_area,
)
from samebits.cli.output import JsonFlag, show_json, show_table


@with_game_options
def command(
    game: GameOptions,
    planet: PlanetOption = "nauvis",
    seed: MapSeed = None,
    area: AreaOption = DEFAULT_AREA,
    batch: Batch = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """List the cliffs of an area, with their orientations."""
    from samebits.factorio.maps.landscape import find_cliffs
    from samebits.factorio.maps.records import answer_cliffs

    if batch:
        answer_batch(answer_cliffs, batch, game, planet, seed, threads)
    bounds = parse_area(area)
    cliffs = find_cliffs(game.surface(planet, seed), bounds, threads=threads)
    note_view("surface", "cliffs")
    if as_json:
        show_json({"area": bounds, "cliffs": cliffs})
    else:
        show_table(("x", "y", "prototype", "orientation"), cliffs)
