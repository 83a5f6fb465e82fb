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
    """List the ore patches of an area, nearest first; with --json, with their outlines."""
    from samebits.factorio.maps.ore import find_ore_patches
    from samebits.factorio.maps.records import answer_resources

    view = view_of(preview)
    if batch:
        answer_batch(partial(answer_resources, view=view), batch, game, planet, seed, threads)
    bounds = parse_area(area)
    patches = find_ore_patches(game.surface(planet, seed), bounds, view=view, threads=threads)
    note_view(view, "ore")
    if as_json:
        show_json({"area": bounds, "view": view, "patches": [patch.to_json() for patch in patches]})
    else:
        rows = (
            (it.resource, *map(round, it.center), it.entities, f"{it.amount:,}", "cut" * it.cut)
            for it in patches
        )
        show_table(("resource", "x", "y", "entities", "amount", ""), rows)
