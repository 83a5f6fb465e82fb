"""A player's commands from a file, which is a script or a table."""

from samebits.game.command_tables import is_table, read_table
from samebits.game.commands import Command
from samebits.game.scripts import read_script, require_frames
from samebits.support.files import StrPath
from samebits.urt.movement.frames import DERIVED_COLUMNS
from samebits.urt.movement.layout import Layout


def read_commands(path: StrPath, layout: Layout, view: tuple[float, float]) -> list[Command]:
    """`view` is the yaw and pitch at first."""
    if is_table(path):
        outputs = (*DERIVED_COLUMNS, *(field.name for field in layout.fields))
        commands = read_table(path, layout.buttons, view, outputs)
    else:
        actions = read_script(path, layout.buttons, view)
        commands = [action for action in actions if isinstance(action, Command)]
    require_frames(path, commands)
    return commands
