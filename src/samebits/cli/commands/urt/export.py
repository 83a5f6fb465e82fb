from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.map_options import GameQvm
from samebits.cli.names import NamesOption
from samebits.cli.originals import Profile
from samebits.cli.output import Exit, JsonFlag, show, show_json

_EXITS = {True: Exit.SAME, False: Exit.DIFFERENT, None: Exit.UNDECIDED}


class ProjectLanguage(StrEnum):
    RUST = "rust"
    C = "c"


def command(
    qvm: GameQvm,
    to: Annotated[
        ProjectLanguage, typer.Option(case_sensitive=False, help="The language to write.")
    ],
    folder: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="A new or empty folder.")
    ],
    frames: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Also test on these captured runs of Pmove. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the recorded runs.")] = 0,
    names: NamesOption = None,
    profile: Profile = "default",
    as_json: JsonFlag = False,
) -> None:
    """Write the game's whole movement as a Rust crate or a C library, with tests.

    The tests replay frames recorded from the QVM, and are run at once. Without a compiler it
    exits 3.
    """
    from samebits.qvm.loader import load_image
    from samebits.urt.export.exporter import export_movement

    exported = export_movement(
        load_image(qvm, module="game"),
        to.value,
        folder,
        captures=frames or (),
        seed=seed,
        profile=profile,
        names=names or (),
    )
    if as_json:
        show_json(exported.to_json())
    else:
        show(f"{folder}: {exported.functions} functions")
        show(str(exported))
    raise typer.Exit(_EXITS[exported.same])
