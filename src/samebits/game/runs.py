"""A run's files: each player's script, table or recording, and the settings that scripts state."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from samebits.game.command_tables import is_table, read_table
from samebits.game.command_text import at_line
from samebits.game.commands import USERCMD, Buttons, Command, degrees
from samebits.game.games import Game
from samebits.game.recordings import Header, read_recording
from samebits.game.scripts import Action, Directive, read_script, require_frames
from samebits.game.settings import latin1
from samebits.game.timeline import AimedCommand, ClientCommand, PlayerAction
from samebits.support.errors import BadInput
from samebits.support.files import MIB, StrPath, read_bytes, unless_utf_16

DIRECTIVES = ("do", "map", "cvar", "seed", "cheats", "spawn", "entities", "userinfo")
_FIRST_COMMAND_TIME = 400
"""The server's time after a load, which runs four frames of 100 ms."""


@dataclass
class Run:
    """A later script's setting replaces an earlier one's."""

    map: str | None = None
    cvars: dict[str, str] = field(default_factory=dict)
    seed: int = 0
    cheats: bool = False
    spawn: int | None = None
    entities: str | None = None
    userinfo: list[dict[str, str]] = field(default_factory=list)
    scripts: list[list[PlayerAction] | Path] = field(default_factory=list)
    """A table waits as a path, since it starts from the view that the game gives its player."""
    files: list[Path] = field(default_factory=list)
    """All that were read."""

    def set_cvar(self, name: str, value: str) -> None:
        self.cvars = {key: text for key, text in self.cvars.items() if key.lower() != name.lower()}
        self.cvars[name] = value

    def actions(self, game: Game) -> list[list[PlayerAction]]:
        return [
            _table_actions(script, game, player) if isinstance(script, Path) else script
            for player, script in enumerate(self.scripts)
        ]


def is_recording(path: StrPath) -> bool:
    return ".jsonl" in map(str.lower, Path(path).suffixes)


def read_run(paths: Sequence[StrPath], buttons: Buttons) -> Run:
    """One file for each player."""
    run = Run(files=list(map(Path, paths)))
    for path in paths:
        run.userinfo.append({})
        if is_table(path):
            run.scripts.append(Path(path))
        elif is_recording(path):
            run.scripts.append(_recorded_actions(path, run))
        else:
            actions = read_script(path, buttons, (0, 0), DIRECTIVES)
            require_frames(path, actions)
            run.scripts.append(list(player_actions(path, actions, run)))
    return run


def player_actions(path: StrPath, actions: list[Action], run: Run) -> Iterator[PlayerAction]:
    """A script's actions. Its settings go into `run`, for its newest player."""
    for action in actions:
        if not isinstance(action, Directive):
            yield action
            continue
        with at_line(path, action.line):
            if not action.text and action.word != "cheats":
                raise BadInput(f"{action.word} needs something after it")
            if action.word == "do":
                yield ClientCommand(" ".join(latin1(action.text, "the command").split()))
            else:
                _apply(run, action, Path(path).parent)


def _apply(run: Run, directive: Directive, folder: Path) -> None:
    text = _unquoted(directive.text)
    match directive.word:
        case "map":
            run.map = text
        case "cvar":
            run.set_cvar(*_pair(directive.text))
        case "userinfo":
            run.userinfo[-1].update([_pair(directive.text)])
        case "seed":
            run.seed = _whole("seed", text)
        case "spawn":
            run.spawn = _whole("spawn", text)
        case "cheats":
            if text:
                raise BadInput("cheats takes nothing after it. Leave the line out for no cheats")
            run.cheats = True
        case "entities":
            run.entities = read_entities(folder / text)
            run.files.append(folder / text)


def read_entities(path: StrPath) -> str:
    """The game reads bytes, so each stands for itself. An editor's byte order mark is dropped."""
    content = unless_utf_16(read_bytes(path, limit=16 * MIB), path)
    return content.removeprefix(b"\xef\xbb\xbf").decode("latin-1")


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def _pair(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"([^\s=]+)(?:\s*=\s*|\s+)(.*)", text)):
        raise BadInput(f"expected a name and a value, not {text!r:.60}")
    return found[1], _unquoted(found[2])


def _whole(name: str, text: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,10}", text):
        raise BadInput(f"{name} takes one whole number, not {text!r:.60}")
    return int(text)


def _table_actions(path: Path, game: Game, player: int) -> list[PlayerAction]:
    state = game.state(player)
    pitch, yaw, _ = map(degrees, state["delta_angles"].tolist())
    commands = read_table(path, game.dialect.buttons, (yaw, pitch))
    require_frames(path, commands)
    return [AimedCommand(command) for command in commands]


def _recorded_actions(path: StrPath, run: Run) -> list[PlayerAction]:
    """A lone player's commands. The frames between them fall as they do for any script."""
    header, steps = read_recording(path)
    _take_header(run, header)
    actions: list[PlayerAction] = []
    pending: list[bytes] = []
    time = _FIRST_COMMAND_TIME

    def flush() -> None:
        nonlocal time
        if pending:
            usercmds = np.frombuffer(b"".join(pending), USERCMD)
            actions.append(_as_command(usercmds, time))
            time = int(usercmds["server_time"][-1])
            pending.clear()

    for step in steps:
        if step.client != 0 or step.operation == "restart":
            raise BadInput(
                f"{step.place}: only a recording of one player, with no restart, can be a script",
                hint="`samebits game replay` plays any recording.",
            )
        if step.operation == "connect":
            words = step.text.split("\\")[1:]
            run.userinfo[-1].update(zip(words[::2], words[1::2], strict=False))
        elif step.operation == "think":
            pending.append(step.usercmd)
        elif step.operation == "command":
            flush()
            actions.append(ClientCommand(step.text))
        elif step.operation == "disconnect":
            break
    flush()
    if not any(isinstance(action, Command) for action in actions):
        raise BadInput(f"{path}: has no `think` steps")
    return actions


def _take_header(run: Run, header: Header) -> None:
    run.map, run.seed, run.cheats = header.map, header.seed, header.cheats
    run.entities = None if header.entities is None else header.entities.decode("latin-1")
    names = {cvar.name: cvar.value for cvar in header.cvars if cvar.name == "mapname"}
    for name, value in {**header.settings, **names}.items():
        if name.lower() != "sv_cheats":
            run.set_cvar(name, value)


def _as_command(usercmds: np.ndarray, time: int) -> Command:
    return Command(
        milliseconds=np.diff(usercmds["server_time"].astype(np.int64), prepend=time),
        pitch=degrees(usercmds["angles"][:, 0]),
        yaw=degrees(usercmds["angles"][:, 1]),
        **{name: usercmds[name] for name in ("buttons", "weapon", "forward", "right", "up")},
    )
