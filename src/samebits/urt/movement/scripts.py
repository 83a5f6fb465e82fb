"""Commands from a file: a short script, or a table with a row for each frame.

look 90                # yaw, and optionally pitch, in degrees
step 8                 # milliseconds a frame
1s forward sprint      # how long, in frames, ms or s, and what is held
repeat 3
    1 forward jump
    40 forward right turn=-0.4
end
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from samebits.bits import parse_number
from samebits.captures.delimited import fold, read_delimited
from samebits.support.errors import BadInput, suggest
from samebits.support.files import MIB, StrPath, read_text
from samebits.support.terminal import note
from samebits.urt.movement.commands import FULL, LIMITS, Command
from samebits.urt.movement.frames import DERIVED_COLUMNS
from samebits.urt.movement.layout import Layout

MAX_FRAMES = 1_000_000
_DEEPEST_REPEAT = 16
_TABLE_SUFFIXES = {".csv", ".tsv"}
_DURATION = re.compile(r"([\d.,]+)(ms|s)?")
_UNITS = re.compile(r"(?<=\d)\s+(ms|s|frames?)\b")
_KEYS = {
    "forward": ("forward", FULL),
    "back": ("forward", -FULL),
    "right": ("right", FULL),
    "left": ("right", -FULL),
    "jump": ("up", FULL),
    "crouch": ("up", -FULL),
}
_SETTINGS = ("forward", "right", "up", "buttons", "weapon", "yaw", "pitch", "turn")
_COLUMNS = tuple(item.name for item in fields(Command))
_OTHER_SPELLINGS = {"msec": "milliseconds", "ms": "milliseconds", "upmove": "up"}
_OTHER_SPELLINGS |= {"forwardmove": "forward", "rightmove": "right"}

Line = tuple[int, list[str]]


def read_commands(path: StrPath, layout: Layout, view: tuple[float, float]) -> list[Command]:
    """`view` is the yaw and pitch at first."""
    if _TABLE_SUFFIXES.intersection(map(str.lower, Path(path).suffixes)):
        commands = _read_table(path, layout, view)
    else:
        script = _Script(str(path), layout, *view)
        script.perform(script.nest(read_text(path, limit=16 * MIB)))
        commands = script.commands
    if not any(np.size(command.yaw) for command in commands):
        raise BadInput(f"{path}: has no frames", hint="A script's line is like `100 forward jump`.")
    return commands


@contextmanager
def _at_line(path: StrPath, line: int) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{path}, line {line}: {error.message}", error.hint) from None


def _number(name: str, text: str) -> Any:
    try:
        is_bits = name in LIMITS and text.lower().startswith("0x")
        value = int(text, 16) if is_bits else parse_number(text, "f64")
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None
    if name not in LIMITS:
        if not abs(value) < 1e9:
            raise BadInput(f"{name} is {text}, which is too large")
        return value
    low, high = LIMITS[name]
    if not low <= value <= high or value != int(value):
        raise BadInput(f"{name} is {text}, but must be a whole number from {low} to {high}")
    return int(value)


@dataclass
class _Repeat:
    line: int
    count: int
    body: list["Line | _Repeat"] = field(default_factory=list)


@dataclass
class _Script:
    path: str
    layout: Layout
    yaw: float
    pitch: float
    milliseconds: int = 8
    work: int = 0
    commands: list[Command] = field(default_factory=list)

    def nest(self, text: str) -> _Repeat:
        open_blocks = [_Repeat(1, 1)]
        for number, line in enumerate(text.lower().splitlines(), 1):
            content = re.sub(r"\s*=\s*", "=", re.split("#|//", line)[0])
            words = _UNITS.sub(lambda unit: "" if unit[1][0] == "f" else unit[1], content).split()
            with _at_line(self.path, number):
                if words[:1] == ["repeat"]:
                    if not re.fullmatch(r"\d{1,9}", " ".join(words[1:]), re.ASCII):
                        raise BadInput("repeat takes one whole number")
                    if len(open_blocks) > _DEEPEST_REPEAT:
                        raise BadInput(f"repeats nest deeper than the limit of {_DEEPEST_REPEAT}")
                    open_blocks.append(_Repeat(number, int(words[1])))
                    open_blocks[-2].body.append(open_blocks[-1])
                elif words == ["end"]:
                    if open_blocks.pop() and not open_blocks:
                        raise BadInput("this end has no repeat")
                elif words:
                    open_blocks[-1].body.append((number, words))
        if len(open_blocks) > 1:
            raise BadInput(f"{self.path}, line {open_blocks[-1].line}: this repeat has no end")
        return open_blocks[0]

    def perform(self, block: _Repeat) -> None:
        if self._cost(block) > MAX_FRAMES:
            raise BadInput(f"{self.path}: runs more lines than the limit of {MAX_FRAMES:,}")
        self._perform(block)

    def _cost(self, block: _Repeat) -> int:
        inner = (self._cost(item) if isinstance(item, _Repeat) else 1 for item in block.body)
        return block.count * max(sum(inner), 1) or 1

    def _perform(self, block: _Repeat) -> None:
        for _ in range(block.count):
            for item in block.body:
                if isinstance(item, _Repeat):
                    self._perform(item)
                    continue
                with _at_line(self.path, item[0]):
                    self._line(*item[1])

    def _line(self, first: str, *rest: str) -> None:
        if first == "look" and len(rest) in (1, 2):
            self.yaw = _number("yaw", _with_point(rest[0]))
            self.pitch = _number("pitch", _with_point(rest[1])) if rest[1:] else self.pitch
        elif first == "step" and len(rest) == 1:
            self.milliseconds = _number("milliseconds", rest[0].removesuffix("ms"))
        elif duration := _DURATION.fullmatch(first):
            self._hold(self._frames(*duration.groups()), rest)
        else:
            raise BadInput(
                f"cannot read {' '.join((first, *rest))[:60]!r}",
                hint="A line is like `100 forward jump`, `2s back`, `look 90`, `step 8` or "
                "`repeat 3`. A table of commands must be named .csv or .tsv.",
            )

    def _frames(self, amount: str, unit: str | None) -> int:
        length = _number("the duration", _with_point(amount))
        if unit is None and length != int(length):
            raise BadInput(f"{amount} is not a whole number of frames", hint=f"Try {amount}s.")
        if unit is not None:
            length = round(length * (1000 if unit == "s" else 1), 6) / max(self.milliseconds, 1)
        self.work += (count := math.ceil(length))
        if self.work > MAX_FRAMES:
            raise BadInput(f"the script is longer than the limit of {MAX_FRAMES:,} frames")
        return count

    def _hold(self, count: int, words: tuple[str, ...]) -> None:
        values: dict[str, Any] = {"forward": 0, "right": 0, "up": 0, "buttons": 0}
        for word in words:
            name, has_value, text = word.partition("=")
            if has_value and name in _SETTINGS:
                value = _number(name, _with_point(text))
                values[name] = values[name] | value if name == "buttons" else value
            elif word in _KEYS:
                axis, amount = _KEYS[word]
                values[axis] = max(-FULL, min(values[axis] + amount, FULL))
            elif word in self.layout.buttons:
                values["buttons"] |= self.layout.buttons[word]
            elif word != "wait":
                known = [*_KEYS, *self.layout.buttons, "wait", *(f"{key}=" for key in _SETTINGS)]
                raise BadInput(f"unknown word {word!r}", hint=suggest(word, known, list_up_to=30))
        yaws = values.pop("yaw", self.yaw) + values.pop("turn", 0.0) * np.arange(count + 1)
        self.yaw, self.pitch = yaws[-1], values.pop("pitch", self.pitch)
        timing = {"milliseconds": self.milliseconds, "yaw": yaws[1:], "pitch": self.pitch}
        self.commands.append(Command(**timing, **values))


def _with_point(text: str) -> str:
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise BadInput(f"in {text}, the comma could be a decimal mark or group the thousands")
    return text.replace(",", ".")


def _read_table(path: StrPath, layout: Layout, view: tuple[float, float]) -> list[Command]:
    known = {fold(name): name for name in (*_COLUMNS, "frames", *_KEYS, *layout.buttons)}
    known |= _OTHER_SPELLINGS
    sheet = read_delimited(path, wanted=known)
    names = [known.get(fold(name)) for name in sheet.header]
    _check_header(path, sheet.header, names, layout)
    columns: dict[str, list[Any]] = {name: [] for name in (*_COLUMNS, "frames")}
    held = {"milliseconds": 8, "yaw": view[0], "pitch": view[1], "weapon": None}
    for line, cells in zip(sheet.lines, sheet.rows, strict=True):
        with _at_line(path, line):
            row = _row(dict(zip(names, cells, strict=True)), layout, held)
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
    path: StrPath, header: list[str], names: list[str | None], layout: Layout
) -> None:
    if not any(names):
        raise BadInput(f"{path}: no column is a command's", hint=f"Known: {', '.join(_COLUMNS)}.")
    written = {fold(name) for name in (*DERIVED_COLUMNS, *(f.name for f in layout.fields))}
    for title, name in zip(header, names, strict=True):
        if name and names.count(name) > 1:
            raise BadInput(f"{path}: more than one column gives {name}")
        if name is None and title and fold(title) not in written:
            note(f"warning: {path}: the column {title!r} is not a command's, so it is ignored")


def _row(cells: dict[str | None, str], layout: Layout, held: dict[str, Any]) -> dict[str, Any]:
    """An empty cell keeps the view, the frame's length and the weapon, and releases a key."""
    row = {"frames": 1, "forward": 0, "right": 0, "up": 0, "buttons": 0, **held}
    pressed = []
    for name, text in cells.items():
        if name is None or not text:
            continue
        if name == "buttons" and text[0].isalpha():
            row[name] = layout.button_bits(re.findall(r"\w+", text.lower()))
        elif name in row:
            row[name] = _number(name, text)
        elif text.lower() not in ("0", "0.0", "1", "1.0", "true", "false"):
            raise BadInput(f"{name} is {text!r}, but must be 0 or 1")
        elif text.lower() in ("1", "1.0", "true"):
            pressed.append(name)
    for name in pressed:
        if name in _KEYS:
            row[_KEYS[name][0]] = _KEYS[name][1]
        else:
            row["buttons"] |= layout.buttons[name]
    if row["frames"] < 0 or row["frames"] != int(row["frames"]):
        raise BadInput(f"frames is {row['frames']}, but must be a whole number")
    return {**row, "frames": int(row["frames"])}
