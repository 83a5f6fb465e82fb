"""Writing a played run as a script that gives the game the very same commands."""

from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import PurePath

import numpy as np

from samebits.game.command_text import KEYS
from samebits.game.commands import TURN, Buttons, degrees
from samebits.game.games import Game
from samebits.game.runs import DIRECTIVES, Run, player_actions
from samebits.game.scripts import parse_script
from samebits.game.search.climb import Problem, RunAttempt
from samebits.game.search.goals import Played
from samebits.game.search.rounds import finish_of, judged
from samebits.game.structures import DELTA_ANGLES_OFFSET
from samebits.game.timeline import Typed, usercmds_of
from samebits.support.errors import BadInput

_KEY_WORDS = {setting: word for word, setting in KEYS.items()}


def checked_script(
    start: Callable[[Run], Game],
    run: Run,
    game: Game,
    problem: Problem,
    best: RunAttempt,
    entities: str,
) -> str:
    """The best run's script, which has been read back and played in a new game from `start`.

    `entities` is the name of the file beside it that will hold the run's entity text.
    """
    played, _ = finish_of(game, problem, best.inputs)
    buttons, milliseconds = game.dialect.buttons, best.finish.milliseconds
    heading = f"# {problem.goal} in {milliseconds} ms, found by samebits game search"
    settings = _setting_lines(run, PurePath(game.map.name).stem)
    moves = _move_lines(played, problem.typed, best.finish.move, game.time, buttons)
    lines = [heading, *settings, "", *moves, ""]

    again = Run(entities=run.entities, userinfo=[{}])
    actions = parse_script("\n".join(lines), "the new script", buttons, (0, 0), DIRECTIVES)
    again.scripts = [list(player_actions("the new script", actions, again)), *run.scripts[1:]]
    again.userinfo += run.userinfo[1:]
    fresh = start(again)
    _, finishes = judged(fresh, fresh.timeline(again.actions(fresh)), problem.goal)
    if (milliseconds, best.finish.move) not in [
        (each.milliseconds, each.move) for each in finishes
    ]:
        raise BadInput(f"the best run took {milliseconds} ms, but its script does not repeat that")
    if run.entities is not None:
        lines.insert(1, f'entities "{entities}"')
    return "\n".join(lines)


def _setting_lines(run: Run, map_name: str) -> Iterator[str]:
    yield f'map "{map_name}"'
    yield f"seed {run.seed}"
    if run.cheats:
        yield "cheats"
    if run.spawn is not None:
        yield f"spawn {run.spawn}"
    yield from (f'cvar {name} "{value}"' for name, value in run.cvars.items())
    yield from (f'userinfo {key} "{value}"' for key, value in run.userinfo[0].items())


def _move_lines(
    played: Played, typed: tuple[Typed, ...], last: int, start_time: int, buttons: Buttons
) -> Iterator[str]:
    """Player 0's moves, up to and including move `last`.

    A line aims once, so a new one starts wherever the game has turned the player.
    """
    own = np.flatnonzero(played.moves["client"][: last + 1] == 0)
    usercmds, outcomes = usercmds_of(played.moves)[own], played.outcomes[own]
    lengths = np.diff(usercmds["server_time"], prepend=start_time).tolist()
    offsets = outcomes["state"][:, DELTA_ANGLES_OFFSET : DELTA_ANGLES_OFFSET + 8]
    offsets = np.roll(offsets, 1, axis=0)  # Those that each command met.
    texts: dict[int, list[str]] = {}
    for each in typed:
        if each.client == 0:
            texts.setdefault(int(np.searchsorted(own, each.before_move)), []).append(each.text)

    def line(at: int) -> tuple[str, int, bytes, int | None]:
        words = _held(usercmds[at], buttons)
        words += [f"yaw={_angle(outcomes['yaw'][at])}", f"pitch={_angle(outcomes['pitch'][at])}"]
        if usercmds["weapon"][at] != (usercmds["weapon"][at - 1] if at else 0):
            words.append(f"weapon={usercmds['weapon'][at]}")
        return " ".join(words), lengths[at], offsets[at].tobytes(), at if at in texts else None

    step = None
    for (words, length, _, typed_at), frames in groupby(range(len(own)), line):
        if typed_at is not None:
            yield from (f"do {text}" for text in texts[typed_at])
        if length != step:
            step = length
            yield f"step {step}"
        yield f"{len(list(frames))} {words}"


def _held(usercmd: np.void, buttons: Buttons) -> list[str]:
    words = [
        _KEY_WORDS.get((axis, int(usercmd[axis])), f"{axis}={usercmd[axis]}")
        for axis in ("forward", "right", "up")
        if usercmd[axis]
    ]
    pressed = int(usercmd["buttons"])
    words += [name for name, bit in buttons.items() if pressed & bit]
    unnamed = pressed & ~sum(buttons.values())
    return [*words, f"buttons={unnamed}"] if unnamed else words


def _angle(steps: int) -> str:
    """From -180 to 180. Three decimals are enough to tell the game's 65,536 steps apart."""
    return f"{degrees((int(steps) + TURN // 2) % TURN - TURN // 2):.3f}".rstrip("0").rstrip(".")
