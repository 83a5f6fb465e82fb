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
    note_caveat,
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
    """List the ore patches of an area, nearest first; with --json, with their outlines."""
    from samebits.factorio.maps.ore import find_ore_patches
    from samebits.factorio.maps.records import answer_resources

    if batch:
        answer_batch(answer_resources, batch, game, planet, seed, threads)
    bounds = parse_area(area)
    patches = find_ore_patches(game.surface(planet, seed), bounds, threads=threads)
    note_caveat("ore")
    if as_json:
        show_json({"area": bounds, "patches": [patch.to_json() for patch in patches]})
    else:
        rows = (
            (it.resource, *map(round, it.center), it.entities, f"{it.amount:,}", "cut" * it.cut)
            for it in patches
        )
        show_table(("resource", "x", "y", "entities", "amount", ""), rows)
