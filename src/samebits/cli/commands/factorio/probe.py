import shlex
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.factorio_options import (
    At,
    GameOptions,
    MapSeed,
    PlanetOption,
    Points,
    with_game_options,
)
from samebits.cli.output import JsonFlag, show, show_json
from samebits.support.errors import BadInput
from samebits.support.files import unused_name


@with_game_options
def command(
    game: GameOptions,
    expressions: Annotated[
        list[str], typer.Argument(help="Names, such as elevation, or expression texts.")
    ],
    planet: PlanetOption = "nauvis",
    seed: MapSeed = None,
    at: At = None,
    points: Points = None,
    count: Annotated[
        int,
        typer.Option(min=1, max=1_000_000, metavar="N", help="Scattered points, if none is given."),
    ] = 1000,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FOLDER", help="By default, a new folder probe."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a mod that captures expressions in your own copy of the game."""
    from samebits.factorio.probe.mod import OUTPUT_FILE, scattered_points, write_probe
    from samebits.factorio.series import parse_point, read_points

    if at and points:
        raise BadInput("give --at or --points, but not both")
    given = read_points(points) if points else [parse_point(text) for text in at or ()]
    positions = given or scattered_points(count)
    output = output or unused_name(Path("probe"))
    mod = write_probe(game.surface(planet, seed), expressions, positions, output / "mods")
    mods = game.mods or mod.parent
    run = ["factorio", "--mod-directory", str(mods), "--create", str(output / "probe.zip")]
    capture = f"script-output/{OUTPUT_FILE}"
    if as_json:
        show_json({"mod": str(mod), "command": run, "capture": capture, "points": len(positions)})
        return
    show(f"Wrote {mod}, which captures {len(positions):,} points.")
    show(f"Copy it into {mods}, and run:" if game.mods else "Run:")
    show(f"  {shlex.join(run)}")
    show(f"The game writes {capture} in its user data folder. Then:")
    show(f"  samebits check PORT --against {OUTPUT_FILE}")
