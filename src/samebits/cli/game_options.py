"""The options that the `game` commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli.map_options import MAP_HELP
from samebits.cli.originals import split_pair
from samebits.support.errors import BadInput
from samebits.support.pk3 import locate_map
from samebits.support.terminal import note

if TYPE_CHECKING:
    from samebits.bsp.maps import Map
    from samebits.game.games import Game
    from samebits.game.runs import Run

Scripts = Annotated[
    list[Path],
    typer.Argument(
        metavar="SCRIPT...", help="For each player: a script, a .csv table or a .jsonl recording."
    ),
]
GameFolder = Annotated[
    str,
    typer.Option("--qvm", "--game", metavar="PATH", help="The game's folder, pk3 or qagame.qvm."),
]
NamedMap = Annotated[
    str | None,
    typer.Option("--map", metavar="MAP", help=f"{MAP_HELP} The name defaults to the file's."),
]
EngineOption = Annotated[str, typer.Option("--engine", metavar="NAME", help="jit or interpreter.")]
Seed = Annotated[int | None, typer.Option("--seed", metavar="N", help="The game's random seed.")]
Cheats = Annotated[bool, typer.Option("--cheats", help="Allow commands such as setviewpos.")]
OnlySpawn = Annotated[
    int | None,
    typer.Option(
        "--spawn", metavar="N", help="Use only this spawn point. Default: the game picks."
    ),
]
Entities = Annotated[
    Path | None, typer.Option("--entities", metavar="FILE", help="Use these in place of the map's.")
]
Files = Annotated[
    str | None,
    typer.Option("--files", metavar="PATH", help="Folders that the game reads. Default: --qvm."),
]


@dataclass(frozen=True)
class GameOptions:
    """What the command line says, which goes before what the scripts say."""

    qvm: str
    map: str | None
    cvars: list[str] | None
    seed: int | None
    cheats: bool
    spawn: int | None
    entities: Path | None
    files: str | None
    profile: str
    engine: str = "jit"

    def read(self, scripts: list[Path]) -> "Run":
        from samebits.game.dialects import dialect_of
        from samebits.game.runs import read_entities, read_run
        from samebits.qvm.loader import load_image

        run = read_run(scripts, dialect_of(load_image(self.qvm, module="game")).buttons)
        for pair in self.cvars or ():
            run.set_cvar(*split_pair(pair, "NAME=VALUE"))
        run.seed = run.seed if self.seed is None else self.seed
        run.spawn = run.spawn if self.spawn is None else self.spawn
        run.cheats |= self.cheats
        if self.entities:
            run.entities = read_entities(self.entities)
            run.files.append(self.entities)
        return run

    def start(self, run: "Run") -> "Game":
        from samebits.game.games import Game

        return Game(
            self.qvm,
            open_map(self.map, self.files or self.qvm, run.map),
            players=run.userinfo,
            cvars=run.cvars,
            seed=run.seed,
            cheats=run.cheats,
            spawn=run.spawn,
            entities=run.entities,
            files=self.files,
            engine=self.engine,
            profile=self.profile,
        )


def show_warnings(game: "Game") -> None:
    for warning in game.warnings:
        note(f"warning: {warning}")


def open_map(source: str | None, folders: str, name: str | None) -> "Map":
    """`name` is the map that a recording or a script asks for."""
    from samebits.bsp.maps import load_map

    if source is None and name is None:
        raise BadInput("no map is given", hint="Give --map.")
    return load_map(locate_map(source or name or "", folders), name=name)
