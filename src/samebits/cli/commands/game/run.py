from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.game_options import (
    Cheats,
    EngineOption,
    Entities,
    Files,
    GameFolder,
    GameOptions,
    NamedMap,
    OnlySpawn,
    Scripts,
    Seed,
    show_warnings,
)
from samebits.cli.map_options import Cvars, FramesOutput, PlotOutput
from samebits.cli.originals import Profile
from samebits.cli.output import JsonFlag, show
from samebits.support.files import refuse_overwriting, writing


def command(
    scripts: Scripts,
    qvm: GameFolder,
    map_source: NamedMap = None,
    cvars: Cvars = None,
    seed: Seed = None,
    cheats: Cheats = False,
    spawn: OnlySpawn = None,
    entities: Entities = None,
    files: Files = None,
    output: FramesOutput = None,
    events: Annotated[
        bool, typer.Option("--events", help="Write only the frames that have an event.")
    ] = False,
    plot: PlotOutput = None,
    engine: EngineOption = "jit",
    profile: Profile = "default",
    as_json: JsonFlag = False,
) -> None:
    """Play scripts in the whole game, and write each player's frames and events.

    A script is as for `urt move`. It may also have `do TEXT` for a client command, and the settings
    `map NAME`, `cvar NAME VALUE`, `seed N`, `cheats`, `spawn N`, `entities FILE` and
    `userinfo KEY VALUE`.
    """
    from samebits.game.logs import csv_lines, json_lines
    from samebits.game.ticks import Tick
    from samebits.urt.movement.frames import is_json_lines

    options = GameOptions(
        qvm, map_source, cvars, seed, cheats, spawn, entities, files, profile, engine
    )
    run = options.read(scripts)
    refuse_overwriting([output, plot], [*run.files, Path(qvm)])
    if plot:
        from samebits.game.plot import Route, plot_format, write_plot

        plot_format(plot)
    game = options.start(run)
    show_warnings(game)
    ticks: Iterable[Tick] = game.play(game.timeline(run.actions(game)))
    if plot:
        ticks = list(ticks)
    write = json_lines if as_json or (output and is_json_lines(output)) else csv_lines
    lines = write((tick for tick in ticks if tick.events or not events), game.dialect)
    if output:
        with writing(output) as stream:
            stream.writelines(f"{line}\n".encode() for line in lines)
    else:
        for line in lines:
            show(line)
    if plot:
        players = [[tick for tick in ticks if tick.player == n] for n in range(len(scripts))]
        routes = [
            Route.of([tick.state for tick in own], [[e.kind for e in tick.events] for tick in own])
            for own in players
        ]
        write_plot(game.map, routes, plot)
