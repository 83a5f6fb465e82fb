from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.map_options import (
    Cvars,
    Fields,
    FramesOutput,
    GameQvm,
    LayoutOption,
    MapOption,
    PlotOutput,
    Spawn,
    StateFile,
    open_simulator,
)
from samebits.cli.names import NamesOption
from samebits.cli.originals import Profile, split_commas
from samebits.cli.output import JsonFlag, show
from samebits.support.files import writing
from samebits.support.terminal import note


def command(
    script: Annotated[
        Path, typer.Argument(metavar="SCRIPT", help="A script, or a .csv table of commands.")
    ],
    qvm: GameQvm,
    map_source: MapOption,
    spawn: Spawn = None,
    state: StateFile = None,
    fields: Fields = None,
    cvars: Cvars = None,
    output: FramesOutput = None,
    columns: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="More fields for the CSV, or all.")
    ] = None,
    plot: PlotOutput = None,
    layout: LayoutOption = None,
    names: NamesOption = None,
    profile: Profile = "default",
    as_json: JsonFlag = False,
) -> None:
    """Move a player on a map with the game's own code, and write every frame.

    A script's line says how long and what is held: `1s forward sprint`, `1 jump`,
    `40 forward right turn=-0.4`. There are also `look YAW [PITCH]`, `step MILLISECONDS`, and
    `repeat N` to `end`.
    """
    from samebits.urt.movement.contacts import path_warnings
    from samebits.urt.movement.frames import chosen_fields, csv_lines, is_json_lines, json_lines
    from samebits.urt.movement.scripts import read_commands
    from samebits.urt.movement.simulator import layout_of

    simulator = open_simulator(
        qvm,
        map_source,
        state,
        fields,
        cvars,
        spawn=spawn,
        layout=layout,
        names=names,
        profile=profile,
    )
    game, start = layout_of(simulator), simulator.state
    extra = chosen_fields(game, split_commas(columns))
    frames = simulator.run(read_commands(script, game, simulator.view))
    if plot:
        from samebits.game.plot import Route, write_plot

        route = Route.of([frame.state for frame in frames], [frame.events for frame in frames])
        write_plot(simulator.map, [route], plot)
    if as_json or (output and is_json_lines(output)):
        lines = json_lines(frames)
    else:
        lines = csv_lines(frames, game, extra, start["command_time"])
    if output:
        with writing(output) as stream:
            stream.writelines(f"{line}\n".encode() for line in lines)
    else:
        for line in lines:
            show(line)
    for warning in path_warnings(simulator.map, start["origin"], frames):
        note(f"warning: {warning}")
