import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.map_options import (
    Cvars,
    Fields,
    GameQvm,
    LayoutOption,
    MapOption,
    Spawn,
    StateFile,
    open_simulator,
)
from samebits.cli.names import NamesOption
from samebits.cli.originals import Profile, Timeout
from samebits.cli.output import JsonFlag, finish, show, show_json
from samebits.support.errors import BadInput
from samebits.support.files import unused_name, write_file
from samebits.support.pk3 import locate_map


def command(
    commands: Annotated[
        Path,
        typer.Argument(
            metavar="COMMANDS", help="A script, a .csv of commands, or .jsonl sequences."
        ),
    ],
    qvm: GameQvm,
    map_source: MapOption,
    frames: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your frames, as CSV or JSON Lines.")
    ] = None,
    program: Annotated[
        str | None,
        typer.Option("--command", metavar="COMMAND", help="Your movement, speaking JSON Lines."),
    ] = None,
    case: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where to save the call that diverges. Default: a new divergence.jsonl.",
        ),
    ] = None,
    spawn: Spawn = None,
    state: StateFile = None,
    fields: Fields = None,
    cvars: Cvars = None,
    layout: LayoutOption = None,
    names: NamesOption = None,
    profile: Profile = "default",
    timeout: Timeout = 10.0,
    as_json: JsonFlag = False,
) -> None:
    """Find the first frame and field where your movement code leaves the game's.

    It names the function that wrote the field, and saves that call as a case for `qvm run`.
    Without --frames or --command, your frames are those in COMMANDS itself.
    """
    from samebits.ports.process import JsonLinesProcess
    from samebits.qvm.loader import load_image
    from samebits.qvm.profiles import find_profile
    from samebits.urt.movement import reports
    from samebits.urt.movement.divergence import compare
    from samebits.urt.movement.frames import is_json_lines
    from samebits.urt.movement.layout import find_layout
    from samebits.urt.movement.pmove import open_sequences
    from samebits.urt.movement.scripts import read_commands
    from samebits.urt.movement.simulator import prepared

    if frames and program:
        raise BadInput("give --frames or --command, not both")
    image = load_image(qvm, module="game")
    game = find_layout(image, layout, names)
    if is_json_lines(commands):
        if spawn is not None or state or fields or cvars:
            raise BadInput(
                "a sequence has its own start, so --spawn, --state, --set and --cvar do not apply"
            )
        runs = open_sequences(commands, image, find_profile(profile), locate_map(map_source, qvm))
    else:
        options = {"spawn": spawn, "layout": layout, "names": names, "profile": profile}
        simulator = open_simulator(qvm, map_source, state, fields, cvars, **options)
        script = read_commands(commands, game, simulator.view)
        runs = iter([prepared(simulator, script, commands.name)])
        frames = frames or (None if program else commands)
    with ExitStack() as stack:
        reporter: reports.Reporter = (
            reports.FrameFile(frames, game) if frames else reports.own_frames
        )
        if program:
            process = stack.enter_context(JsonLinesProcess(program, timeout=timeout))
            reporter = partial(reports.ask_process, process, game)
        comparison = compare(runs, game, reporter)
        if program and comparison.divergence is None:
            process.finish()
    found = comparison.divergence
    if found is None and isinstance(reporter, reports.FrameFile):
        reporter.check_finished()
    if saved := found and found.case:
        content = f"{json.dumps(saved.to_json())}\n".encode()
        case = case or unused_name(Path("divergence.jsonl"), content)
        write_file(case, content)
    if as_json:
        show_json({**comparison.to_json(), "case": str(case) if saved else None})
    else:
        show(str(comparison))
        if found and saved:
            world = f" --map {map_source}" if found.needs_map else ""
            show(f"That call is saved: samebits qvm run {qvm} --cases {case}{world}")
    finish(found is None)
