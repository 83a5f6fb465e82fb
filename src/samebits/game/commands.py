"""What a player does in one frame, and the usercmd that the game gets for it."""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from samebits.bits import Array
from samebits.qvm.opcodes import signed
from samebits.support.errors import BadInput, suggest

FULL = 127
"""A held key's value of `forward`, `right` or `up`."""
TURN = 65536
_USERCMD = struct.Struct("<5iB3b")
"""The engine fixes this structure, so every game has the same."""
USERCMD = np.dtype(
    [
        ("server_time", "<i4"),
        ("angles", "<i4", 3),
        ("buttons", "<i4"),
        ("weapon", "u1"),
        *((key, "i1") for key in ("forward", "right", "up")),
    ]
)
_LARGEST_ANGLE = 1e12
"""Degrees. Up to here, binary64 still holds the angle's steps exactly."""
LIMITS = {
    "milliseconds": (0, 1 << 20),
    "forward": (-128, 127),
    "right": (-128, 127),
    "up": (-128, 127),
    "buttons": (0, (1 << 31) - 1),
    "weapon": (0, 255),
}


Whole = int | Array
"""A number for one frame, or an array of them."""
_Angle = TypeVar("_Angle", float, Array)

Buttons = Mapping[str, int]
"""A game's buttons: the bit of each name."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Command:
    """One frame's input. For many frames or rollouts at once, any number may be an array."""

    milliseconds: ArrayLike = 8
    forward: ArrayLike = 0
    right: ArrayLike = 0
    up: ArrayLike = 0
    """127 jumps and -127 crouches."""
    yaw: ArrayLike | None = None
    """Degrees, rounded to the game's 65,536 steps. None keeps the last command's."""
    pitch: ArrayLike | None = None
    buttons: ArrayLike | Iterable[str] = 0
    """Bits, or names such as "sprint"."""
    weapon: ArrayLike | None = None


class Held(NamedTuple):
    """What a command keeps from the last one, unless it says otherwise."""

    pitch: Whole
    yaw: Whole
    weapon: Whole


def degrees(steps: _Angle) -> _Angle:
    return steps * (360 / TURN)


def _numbers(
    command: Command, buttons: Buttons, held: Held
) -> tuple[Whole, Whole, dict[str, Whole]]:
    """The pitch and yaw in the game's steps, and the other numbers in a usercmd's order."""
    numbers = {
        "milliseconds": command.milliseconds,
        "buttons": _bits(command.buttons, buttons),
        "weapon": held.weapon if command.weapon is None else command.weapon,
        "forward": command.forward,
        "right": command.right,
        "up": command.up,
    }
    pitch = held.pitch if command.pitch is None else _steps("pitch", command.pitch)
    yaw = held.yaw if command.yaw is None else _steps("yaw", command.yaw)
    return pitch, yaw, {name: _whole(name, value) for name, value in numbers.items()}


def to_usercmd(command: Command, buttons: Buttons, time: int, held: Held) -> bytes:
    """One frame's usercmd. Arrays would cost many times what the frame itself does."""
    pitch, yaw, numbers = _numbers(command, buttons, held)
    if any(
        isinstance(value, np.ndarray) and value.ndim for value in (pitch, yaw, *numbers.values())
    ):
        raise BadInput("step takes one frame's command", hint="Use run or rollouts for arrays.")
    milliseconds, *rest = map(int, numbers.values())
    return _USERCMD.pack(signed(time + milliseconds), pitch, yaw, 0, *rest)


def held_after(usercmd: bytes) -> Held:
    _, pitch, yaw, _, _, weapon, *_ = _USERCMD.unpack(usercmd)
    return Held(pitch, yaw, weapon)


def to_usercmds(
    command: Command, buttons: Buttons, time: Whole, held: Held, shape: tuple[int, ...] = ()
) -> Array:
    """Usercmds whose last axis is time, which starts after `time`. They are at least `shape`."""
    pitch, yaw, numbers = _numbers(command, buttons, held)
    try:
        full = np.broadcast(np.empty(shape, "V0"), pitch, yaw, *numbers.values()).shape or (1,)
    except ValueError as error:
        raise BadInput(f"the command's arrays do not fit together ({error})") from None
    usercmds = np.zeros(full, USERCMD)
    times = usercmds["server_time"]
    times[...] = numbers.pop("milliseconds")
    times[...] = times.cumsum(axis=-1, dtype=np.int32) + time
    usercmds["angles"][..., 0], usercmds["angles"][..., 1] = pitch, yaw
    for name, value in numbers.items():
        usercmds[name] = value
    return usercmds


def button_bits(names: Iterable[str], buttons: Buttons) -> int:
    bits = 0
    for name in names:
        if name not in buttons:
            raise BadInput(f"there is no button {name!r}", hint=suggest(name, buttons))
        bits |= buttons[name]
    return bits


def _bits(pressed: ArrayLike | Iterable[str], buttons: Buttons) -> object:
    if isinstance(pressed, str):
        return button_bits(pressed.split(), buttons)
    if isinstance(pressed, list | tuple | set) and all(isinstance(name, str) for name in pressed):
        return button_bits(map(str, pressed), buttons)
    return pressed


def _whole(name: str, value: object) -> Whole:
    low, high = LIMITS[name]
    if type(value) is int and low <= value <= high:
        return value
    values = np.asarray(value)
    if values.dtype.kind not in "biuf":
        raise BadInput(f"{name} must be a number, not {value!r:.60}")
    if len(wrong := values[(values < low) | (values > high) | (values != np.floor(values))]):
        raise BadInput(f"{name} is {wrong[0]}, but must be a whole number from {low} to {high}")
    return values


def _steps(name: str, angle: ArrayLike) -> Whole:
    if isinstance(angle, int | float) and abs(angle) < _LARGEST_ANGLE:
        return round(angle * (TURN / 360)) % TURN
    values = np.asarray(angle)
    if values.dtype.kind not in "iuf" or not (np.abs(values) < _LARGEST_ANGLE).all():
        raise BadInput(f"{name} must be a finite number of degrees, not {angle!r:.60}")
    steps: Array = np.rint(values * np.float64(TURN / 360)).astype(np.int64)
    return steps & (TURN - 1)
