"""Hosting a whole game module: server frames for Urban Terror, Defrag and Quake 3."""

from typing import TYPE_CHECKING

from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.game.commands import Command
    from samebits.game.events import Event
    from samebits.game.games import Game, SavedGame
    from samebits.game.ticks import Tick

__all__ = ["Command", "Event", "Game", "SavedGame", "Tick"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Command": "samebits.game.commands",
        "Event": "samebits.game.events",
        "Tick": "samebits.game.ticks",
        **dict.fromkeys(["Game", "SavedGame"], "samebits.game.games"),
    },
)
