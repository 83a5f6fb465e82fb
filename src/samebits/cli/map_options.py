"""The options that name a map, and the game that moves on it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from samebits.cli.originals import split_pair
from samebits.support.pk3 import locate_map

if TYPE_CHECKING:
    from samebits.urt.movement.simulator import Simulator

MAP_HELP = "A .bsp file, or a pk3 or game folder and a map's name, as in pak1-maps.pk3:oa_dm3."

MapArgument = Annotated[str, typer.Argument(metavar="MAP", help=MAP_HELP)]
MapOption = Annotated[str, typer.Option("--map", metavar="MAP", help=MAP_HELP)]
GameQvm = Annotated[
    str, typer.Option("--qvm", metavar="FILE", help="The game's qagame.qvm, or its pk3 or folder.")
]
LayoutOption = Annotated[
    str | None,
    typer.Option(
        "--layout", metavar="FILE", help="A movement layout, or urt434 or quake3. Default: by hash."
    ),
]
Spawn = Annotated[
    int | None, typer.Option(metavar="N", help="Start at this spawn point. Default: 0.")
]
StateFile = Annotated[
    Path | None,
    typer.Option("--state", metavar="FILE", help="Start from the last frame of this file."),
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Start with this field, as origin=0,0,24. Repeatable."
    ),
]
Cvars = Annotated[
    list[str] | None,
    typer.Option("--cvar", metavar="NAME=VALUE", help="Set a cvar, as g_gravity=400. Repeatable."),
]
FramesOutput = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="A .csv or .jsonl file. Default: standard output."
    ),
]
PlotOutput = Annotated[
    Path | None,
    typer.Option("--plot", metavar="FILE", help="Also draw the path: .png, .svg or .pdf."),
]


def open_simulator(
    qvm: str,
    map_source: str,
    state_file: Path | None,
    fields: list[str] | None,
    cvars: list[str] | None,
    **options: Any,
) -> "Simulator":
    from samebits.qvm.loader import load_image
    from samebits.urt.movement.layout import find_layout
    from samebits.urt.movement.reports import last_state
    from samebits.urt.movement.simulator import Simulator

    image, state = load_image(qvm, module="game"), {}
    if state_file:
        state = last_state(state_file, find_layout(image, options["layout"], options["names"]))
    for name, text in (split_pair(pair, "NAME=VALUE") for pair in fields or ()):
        parts = text.replace(",", " ").split()
        state[name] = parts if len(parts) > 1 else text
    settings = dict(split_pair(pair, "NAME=VALUE") for pair in cvars or ())
    return Simulator(image, locate_map(map_source, qvm), state=state, cvars=settings, **options)
