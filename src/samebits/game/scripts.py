"""Commands from a short script like this:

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
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from samebits.game.command_text import KEYS, MAX_FRAMES, at_line, read_number
from samebits.game.commands import FULL, Buttons, Command
from samebits.support.errors import BadInput, suggest
from samebits.support.files import MIB, StrPath, read_text

_DEEPEST_REPEAT = 16
"""Deeper than anyone writes, and far from Python's own limit."""
_DURATION = re.compile(r"([\d.,]+)(ms|s)?")
_UNITS = re.compile(r"(?<=\d)\s+(ms|s|frames?)\b")
# In a directive, a comment starts after a space, and not inside quotes.
_UP_TO_COMMENT = re.compile(r'(?:"[^"]*"|(?!\s(?:#|//)).)*')
_SETTINGS = ("forward", "right", "up", "buttons", "weapon", "yaw", "pitch", "turn")

Line = tuple[int, list[str]]


class Aim(NamedTuple):
    """The next command's yaw or pitch was stated, and not carried on from the last one."""

    yaw: bool
    pitch: bool


class Directive(NamedTuple):
    """A line that the caller gives meaning to. `text` is the rest of it, in its own case."""

    line: int
    word: str
    text: str


Action = Command | Aim | Directive


def read_script(
    path: StrPath, buttons: Buttons, view: tuple[float, float], directives: Collection[str] = ()
) -> list[Action]:
    """`view` is the yaw and pitch at first. `directives` are the words that start a Directive."""
    return parse_script(read_text(path, limit=16 * MIB), str(path), buttons, view, directives)


def parse_script(
    text: str, name: str, buttons: Buttons, view: tuple[float, float], directives: Collection[str]
) -> list[Action]:
    script = _Script(name, buttons, directives, *view)
    script.perform(script.nest(text))
    return script.actions


def require_frames(path: StrPath, actions: Iterable[Action]) -> None:
    if not any(np.size(action.yaw) for action in actions if isinstance(action, Command)):  # type: ignore[arg-type]
        raise BadInput(f"{path}: has no frames", hint="A script's line is like `100 forward jump`.")


@dataclass
class _Repeat:
    line: int
    count: int
    body: list["Line | Directive | _Repeat"] = field(default_factory=list)


@dataclass
class _Script:
    path: str
    buttons: Buttons
    directives: Collection[str]
    yaw: float
    pitch: float
    milliseconds: int = 8
    frame_count: int = 0
    actions: list[Action] = field(default_factory=list)

    def nest(self, text: str) -> _Repeat:
        open_blocks = [_Repeat(1, 1)]
        for number, line in enumerate(text.splitlines(), 1):
            word, *rest = _UP_TO_COMMENT.findall(line)[0].split(maxsplit=1) or [""]
            if word.lower() in self.directives:
                open_blocks[-1].body.append(Directive(number, word.lower(), "".join(rest).strip()))
                continue
            content = re.sub(r"\s*=\s*", "=", re.split("#|//", line.lower())[0])
            words = _UNITS.sub(lambda unit: "" if unit[1][0] == "f" else unit[1], content).split()
            with at_line(self.path, number):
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
                elif isinstance(item, Directive):
                    self.actions.append(item)
                else:
                    with at_line(self.path, item[0]):
                        self._line(*item[1])

    def _line(self, first: str, *rest: str) -> None:
        if first == "look" and len(rest) in (1, 2):
            self.yaw = read_number("yaw", _with_point(rest[0]))
            self.pitch = read_number("pitch", _with_point(rest[1])) if rest[1:] else self.pitch
            self.actions.append(Aim(True, len(rest) == 2))
        elif first == "step" and len(rest) == 1:
            self.milliseconds = read_number("milliseconds", rest[0].removesuffix("ms"))
        elif duration := _DURATION.fullmatch(first):
            self._hold(self._frames(*duration.groups()), rest)
        else:
            raise BadInput(
                f"cannot read {' '.join((first, *rest))[:60]!r}",
                hint="A line is like `100 forward jump`, `2s back`, `look 90`, `step 8` or "
                "`repeat 3`. A table of commands must be named .csv or .tsv.",
            )

    def _frames(self, amount: str, unit: str | None) -> int:
        length = read_number("the duration", _with_point(amount))
        if unit is None and length != int(length):
            raise BadInput(f"{amount} is not a whole number of frames", hint=f"Try {amount}s.")
        if unit is not None:
            length = round(length * (1000 if unit == "s" else 1), 6) / max(self.milliseconds, 1)
        count: int = math.ceil(length)
        self.frame_count += count
        if self.frame_count > MAX_FRAMES:
            raise BadInput(f"the script is longer than the limit of {MAX_FRAMES:,} frames")
        return count

    def _hold(self, count: int, words: tuple[str, ...]) -> None:
        values: dict[str, Any] = {"forward": 0, "right": 0, "up": 0, "buttons": 0}
        for word in words:
            name, has_value, text = word.partition("=")
            if has_value and name in _SETTINGS:
                value = read_number(name, _with_point(text))
                values[name] = values[name] | value if name == "buttons" else value
            elif word in KEYS:
                axis, amount = KEYS[word]
                values[axis] = max(-FULL, min(values[axis] + amount, FULL))
            elif word in self.buttons:
                values["buttons"] |= self.buttons[word]
            elif word != "wait":
                known = [*KEYS, *self.buttons, "wait", *(f"{key}=" for key in _SETTINGS)]
                raise BadInput(f"unknown word {word!r}", hint=suggest(word, known, list_up_to=30))
        if "yaw" in values or "pitch" in values:
            self.actions.append(Aim("yaw" in values, "pitch" in values))
        yaws = values.pop("yaw", self.yaw) + values.pop("turn", 0.0) * np.arange(count + 1)
        self.yaw, self.pitch = yaws[-1], values.pop("pitch", self.pitch)
        timing = {"milliseconds": self.milliseconds, "yaw": yaws[1:], "pitch": self.pitch}
        self.actions.append(Command(**timing, **values))


def _with_point(text: str) -> str:
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise BadInput(f"in {text}, the comma could be a decimal mark or group the thousands")
    return text.replace(",", ".")
