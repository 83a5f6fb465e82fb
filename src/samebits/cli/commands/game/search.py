from pathlib import Path
from time import monotonic, process_time
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli.game_options import (
    Cheats,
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
from samebits.cli.map_options import Cvars
from samebits.cli.originals import Profile
from samebits.cli.output import JsonFlag, show, show_json
from samebits.support.errors import BadInput
from samebits.support.files import refuse_overwriting, unused_name, write_file
from samebits.support.terminal import note, progress

if TYPE_CHECKING:
    from samebits.game.runs import Run

_INTERRUPTED = 130


def command(
    scripts: Scripts,
    qvm: GameFolder,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Write the best script here.")
    ],
    goal: Annotated[
        str, typer.Option(metavar="WHAT", help="timer, trigger:NAME or place:X,Y,Z[,RADIUS].")
    ] = "timer",
    map_source: NamedMap = None,
    seconds: Annotated[float, typer.Option(min=0, metavar="S", help="How long to search.")] = 60,
    beat: Annotated[
        int | None, typer.Option(metavar="MS", help="Stop as soon as the time is below this.")
    ] = None,
    start: Annotated[
        int | None,
        typer.Option("--from", min=0, metavar="MS", help="Leave the script alone up to this time."),
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep progress here, and resume from it.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: all cores.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask cluster.")
    ] = None,
    cvars: Cvars = None,
    seed: Seed = None,
    cheats: Cheats = False,
    spawn: OnlySpawn = None,
    entities: Entities = None,
    files: Files = None,
    profile: Profile = "default",
    as_json: JsonFlag = False,
) -> None:
    """Make the first script reach its goal sooner, by changing its keys and its view.

    The best script is played once more in a new game, and written only if it gives the same time.
    Ctrl-C stops the search, and still writes it.
    """
    from samebits.game.search import rounds
    from samebits.game.search.goals import parse_goal
    from samebits.game.search.script_text import checked_script

    wanted = parse_goal(goal)
    options = GameOptions(qvm, map_source, cvars, seed, cheats, spawn, entities, files, profile)
    run = options.read(scripts)
    _check_outputs(run, qvm, output, checkpoint)
    game = options.start(run)
    show_warnings(game)
    problem, given = rounds.pose(game, run.actions(game), wanted, start)
    state, interrupted = rounds.Progress(given), False
    if checkpoint and checkpoint.exists():
        state = rounds.load_checkpoint(checkpoint, game, problem)
    note(f"The script takes {given.finish.milliseconds:,} ms.")
    started, cpu_started, shown = monotonic(), process_time(), given.finish.milliseconds
    try:
        with (
            rounds.workers(problem, threads, scheduler) as run_round,
            progress("Searching", seconds) as advance,
        ):
            while (before := monotonic()) - started < seconds:
                if beat is not None and state.best.finish.milliseconds < beat:
                    break
                state = rounds.next_round(problem, run_round, state)
                if checkpoint:
                    rounds.save_checkpoint(checkpoint, problem, state)
                if state.best.finish.milliseconds < shown:
                    shown = state.best.finish.milliseconds
                    note(f"{shown:,} ms after {state.trials:,} trials")
                advance(min(monotonic(), started + seconds) - before)
    except KeyboardInterrupt:
        interrupted = True
    cpu_seconds = process_time() - cpu_started
    entity_text = None if run.entities is None else run.entities.encode("latin-1")
    entity_file = unused_name(output.with_name(f"{output.name}.ent"), entity_text)
    text = checked_script(options.start, run, game, problem, state.best, entity_file.name)
    if entity_text is not None:
        write_file(entity_file, entity_text)
    write_file(output, text)
    before_ms, after_ms = given.finish.milliseconds, state.best.finish.milliseconds
    if as_json:
        times = {"goal": str(wanted), "before": before_ms, "milliseconds": after_ms}
        work = {"trials": state.trials, "cpu_seconds": round(cpu_seconds, 1)}
        show_json({**times, **work, "cheats": run.cheats, "interrupted": interrupted})
    else:
        gain = f"{before_ms - after_ms:,} ms faster" if after_ms < before_ms else "no faster"
        show(f"{output}: {after_ms:,} ms, {gain}, after {state.trials:,} trials")
    if interrupted:
        raise typer.Exit(_INTERRUPTED)


def _check_outputs(run: "Run", qvm: str, output: Path, checkpoint: Path | None) -> None:
    """Now, and not after an hour of searching."""
    from samebits.game.command_tables import is_table
    from samebits.game.runs import is_recording

    if is_table(output) or is_recording(output):
        raise BadInput(f"{output}: that is a table's or a recording's name", "End it with .txt.")
    targets = [output, *filter(None, [checkpoint])]
    refuse_overwriting(targets, [*run.files, qvm])
    if len({path.resolve() for path in targets}) < len(targets):
        raise BadInput(f"{checkpoint} is named twice, and would be overwritten")
    for path in targets:
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise BadInput(f"cannot write {path}: it is a folder, or its folder does not exist")
