"""Commands from a table with a row for each frame."""

import re
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from samebits.captures.delimited import fold, read_delimited
from samebits.game.command_text import KEYS, MAX_FRAMES, at_line, read_number
from samebits.game.commands import Buttons, Command, button_bits
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.support.terminal import note

_COLUMNS = tuple(item.name for item in fields(Command))
_OTHER_SPELLINGS = {"msec": "milliseconds", "ms": "milliseconds", "upmove": "up"}
_OTHER_SPELLINGS |= {"forwardmove": "forward", "rightmove": "right"}


def is_table(path: StrPath) -> bool:
    return bool({".csv", ".tsv"}.intersection(map(str.lower, Path(path).suffixes)))


def read_table(
    path: StrPath, buttons: Buttons, view: tuple[float, float], outputs: Iterable[str] = ()
) -> list[Command]:
    """`view` is the yaw and pitch at first. Columns named in `outputs` are ignored in silence."""
    known = {fold(name): name for name in (*_COLUMNS, "frames", *KEYS, *buttons)}
    known |= _OTHER_SPELLINGS
    sheet = read_delimited(path, wanted=known)
    names = [known.get(fold(name)) for name in sheet.header]
    _check_header(path, sheet.header, names, outputs)
    columns: dict[str, list[Any]] = {name: [] for name in (*_COLUMNS, "frames")}
    held = {"milliseconds": 8, "yaw": view[0], "pitch": view[1], "weapon": None}
    for line, cells in zip(sheet.lines, sheet.rows, strict=True):
        with at_line(path, line):
            row = _row(dict(zip(names, cells, strict=True)), buttons, held)
        held = {name: row[name] for name in held}
        for name, column in columns.items():
            column.append(row[name])
    counts = columns.pop("frames")
    if sum(counts) > MAX_FRAMES:
        raise BadInput(f"{path}: is longer than the limit of {MAX_FRAMES:,} frames")
    # The weapon is unknown until the first row that gives one.
    unarmed = columns["weapon"].count(None)
    return [
        Command(
            **{
                name: np.repeat(column[part], counts[part])
                for name, column in columns.items()
                if column[part][0] is not None
            }
        )
        for part in (slice(unarmed), slice(unarmed, None))
        if counts[part]
    ]


def _check_header(
    path: StrPath, header: list[str], names: list[str | None], outputs: Iterable[str]
) -> None:
    if not any(names):
        raise BadInput(f"{path}: no column is a command's", hint=f"Known: {', '.join(_COLUMNS)}.")
    written = set(map(fold, outputs))
    for title, name in zip(header, names, strict=True):
        if name and names.count(name) > 1:
            raise BadInput(f"{path}: more than one column gives {name}")
        if name is None and title and fold(title) not in written:
            note(f"warning: {path}: the column {title!r} is not a command's, so it is ignored")


def _row(cells: dict[str | None, str], buttons: Buttons, held: dict[str, Any]) -> dict[str, Any]:
    """An empty cell keeps the view, the frame's length and the weapon, and releases a key."""
    row = {"frames": 1, "forward": 0, "right": 0, "up": 0, "buttons": 0, **held}
    pressed = []
    for name, text in cells.items():
        if name is None or not text:
            continue
        if name == "buttons" and text[0].isalpha():
            row[name] = button_bits(re.findall(r"\w+", text.lower()), buttons)
        elif name in row:
            row[name] = read_number(name, text)
        elif text.lower() not in ("0", "0.0", "1", "1.0", "true", "false"):
            raise BadInput(f"{name} is {text!r}, but must be 0 or 1")
        elif text.lower() in ("1", "1.0", "true"):
            pressed.append(name)
    for name in pressed:
        if name in KEYS:
            row[KEYS[name][0]] = KEYS[name][1]
        else:
            row["buttons"] |= buttons[name]
    if row["frames"] < 0 or row["frames"] != int(row["frames"]):
        raise BadInput(f"frames is {row['frames']}, but must be a whole number")
    return {**row, "frames": int(row["frames"])}
