from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.map_options import GameQvm, MapOption
from samebits.cli.originals import Profile
from samebits.cli.output import show_json
from samebits.support.pk3 import locate_map


def command(
    sequences: Annotated[
        Path, typer.Argument(metavar="SEQUENCES", help="Runs of Pmove, as JSON Lines.")
    ],
    qvm: GameQvm,
    map_source: MapOption,
    profile: Profile = "default",
) -> None:
    """Run recorded commands again, and print each sequence's frames as one JSON line.

    A frame has the bytes of `ps` and `pm`. To compare them with the file's own, use `urt diff`.
    """
    from samebits.qvm.loader import load_image
    from samebits.qvm.profiles import find_profile
    from samebits.urt.movement.pmove import open_sequences

    image, source = load_image(qvm, module="game"), locate_map(map_source, qvm)
    for pmove in open_sequences(sequences, image, find_profile(profile), source):
        frames = [{"ps": ps.hex(), "pm": pm.hex()} for ps, pm in pmove.frames()]
        show_json({"name": pmove.start.name, "frames": frames})
