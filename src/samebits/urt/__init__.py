"""Urban Terror 4.3.4: layouts, probes, ports and movement."""

from typing import TYPE_CHECKING

from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.game.commands import Command
    from samebits.urt.movement.simulator import Checkpoint, Frame, Simulator

__all__ = ["Checkpoint", "Command", "Frame", "Simulator"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Command": "samebits.game.commands",
        **dict.fromkeys(["Checkpoint", "Frame", "Simulator"], "samebits.urt.movement.simulator"),
    },
)
