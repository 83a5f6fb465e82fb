from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli.game_options import EngineOption, GameFolder, NamedMap, open_map
from samebits.cli.originals import Profile
from samebits.cli.output import finish, show_json
from samebits.support.errors import BadInput
from samebits.support.terminal import note

if TYPE_CHECKING:
    from samebits.game.replay import Replay


def command(
    recording: Annotated[
        Path, typer.Argument(metavar="FILE", help="A header and steps, as .jsonl or .jsonl.gz.")
    ],
    qvm: GameFolder,
    map_source: NamedMap = None,
    last: Annotated[bool, typer.Option("--last", help="Print only the last line.")] = False,
    engine: EngineOption = "jit",
    profile: Profile = "default",
) -> None:
    """Replay a recording of a server, and print `ps` and `hash` after each step but `think`.

    If the recording has results, the first step, entity and field that differ are reported, and
    the exit status is 1.
    """
    from samebits.game.recordings import read_recording
    from samebits.game.replay import Replay
    from samebits.qvm.loader import load_image
    from samebits.qvm.profiles import find_profile

    header, steps = read_recording(recording)
    image, level = load_image(qvm, module="game"), open_map(map_source, qvm, header.map)
    replay = Replay(header.setup(image, level, find_profile(profile)), engine)
    # The last line is held back, since it also carries the verdict.
    held: dict[str, object] = {}
    try:
        for line in replay.lines(steps):
            if held and not last:
                show_json(held)
            held = line
    except BadInput:
        if held and not last:
            show_json(held)
        if replay.difference:
            note(f"{recording.name}: {replay.difference}")
        raise
    difference = replay.difference
    same = False if difference else True if replay.compared else None
    verdict = {"same": same, "compared": replay.compared}
    show_json({**held, **verdict, "difference": difference and asdict(difference)})
    note(f"{recording.name}: {_summary(replay)}")
    finish(difference is None)


def _summary(replay: "Replay") -> str:
    if replay.difference:
        return str(replay.difference)
    if not replay.compared:
        return f"{replay.steps:,} steps were played. It has no results, so nothing was compared."
    counts = ", ".join(f"{key} on {count:,}" for key, count in sorted(replay.compared.items()))
    checked = replay.steps - replay.unchecked_steps
    return f"{checked:,} of {replay.steps:,} steps have results, with the same bits: {counts}."
