from typing import Annotated

import typer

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
    PreviewFlag,
    note_view,
    parse_area,
    view_of,
)
from samebits.cli.output import JsonFlag, show, show_json, show_table


@with_game_options
def command(
    game: GameOptions,
    planet: PlanetOption = "nauvis",
    seed: MapSeed = None,
    area: AreaOption = DEFAULT_AREA,
    only: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Prototypes, or of ore,cliffs,enemies,nests,worms,trees,rocks,fish.",
        ),
    ] = None,
    each: Annotated[bool, typer.Option("--list", help="One line an entity.")] = False,
    preview: PreviewFlag = False,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Count the entities and territories of an area; with --list or --json, list every one."""
    from samebits.factorio.maps.census import counts_of, find_entities
    from samebits.factorio.maps.territories import find_territories

    surface, bounds, view = game.surface(planet, seed), parse_area(area), view_of(preview)
    names = only.replace(",", " ").split() if only else None
    entities = find_entities(surface, bounds, names=names, view=view, threads=threads)
    territories = [] if only or preview else find_territories(surface, bounds)
    note_view(view, "entities", *["territories"] if territories else [])
    counts, amounts = counts_of(entities), dict[str, int]()
    for entity in entities:
        if entity.amount:
            amounts[entity.name] = amounts.get(entity.name, 0) + entity.amount
    if as_json:
        listed = [
            {key: value for key, value in entity._asdict().items() if value is not None}
            for entity in entities
        ]
        show_json(
            {
                "area": bounds,
                "view": view,
                "counts": counts,
                "amounts": amounts,
                "territories": [vars(territory) for territory in territories],
                "entities": listed,
            }
        )
        return
    if each:
        lines = ((it.name, it.x, it.y, it.amount or it.orientation or "") for it in entities)
        show_table(("entity", "x", "y", "amount or orientation"), lines)
    else:
        totals = (
            (it, f"{n:,}", f"{amounts[it]:,}" if it in amounts else "") for it, n in counts.items()
        )
        show_table(("entity", "count", "amount"), totals)
    if territories:
        show("")
        guarded = (
            (it.unit or "none", *map(round, it.center), len(it.chunks)) for it in territories
        )
        show_table(("territory of", "x", "y", "chunks"), guarded)
