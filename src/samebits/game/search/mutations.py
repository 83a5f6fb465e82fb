"""Random changes to a run's inputs, of the kinds that a player would try.

Speed in these games comes from where the keys push, relative to where the player is already going,
and from when jumps are timed. So besides nudging the view, one change replaces a stretch with
strafing: a steady angle to the velocity that the run had there, and a steady turn. Another drops or
repeats a command, which moves all that follows in time. That is how a gain early in a run is passed
on to its later jumps and turns.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samebits.bits import Array
from samebits.game.commands import FULL, TURN

_STEPS_PER_DEGREE = TURN / 360
_PITCH, _YAW = 0, 1
# Forward and right, and the angle from the view to the way that they push, in degrees to the left.
_KEYS = (
    ((FULL, 0), 0),
    ((FULL, -FULL), 45),
    ((FULL, FULL), -45),
    ((0, -FULL), 90),
    ((0, FULL), -90),
)
# Most changes should stand alone, so that a bad one does not hide a good one. But a gain in speed
# often needs a turn to go with it before it reaches the goal.
_CHANCE_OF_ANOTHER_CHANGE = 0.35


@dataclass
class Draft:
    """A copy of the inputs, to be changed in place."""

    usercmds: Array
    velocities: Array
    """The player's, after each command of the run that this began as."""
    length: int
    """How many commands that run took to finish."""
    helpful_buttons: int
    random: np.random.Generator

    def spread(self, smallest: float, largest: float) -> float:
        """Every scale between the two is as likely as any other."""
        return math.exp(self.random.uniform(math.log(smallest), math.log(largest)))

    def sign(self) -> int:
        return 1 if self.random.random() < 0.5 else -1

    def place(self) -> int:
        return int(self.random.integers(self.length))

    def stretch(self, longest: int = 120) -> slice:
        start = self.place()
        return slice(start, min(start + round(self.spread(1, longest)), len(self.usercmds)))

    def turn(self, where: slice, degrees: Array | float, axis: int = _YAW) -> None:
        angles = self.usercmds["angles"][where, axis]
        angles[:] = (angles + np.rint(degrees * _STEPS_PER_DEGREE).astype(np.int64)) % TURN


def _turn_a_stretch(draft: Draft) -> None:
    where, degrees = draft.stretch(), draft.sign() * draft.spread(0.2, 30)
    count = where.stop - where.start
    ramp = np.arange(1, count + 1) / count
    shapes = np.ones(count), ramp, ramp[::-1], np.sin(np.pi * (ramp - 0.5 / count))
    draft.turn(where, degrees * shapes[draft.random.integers(len(shapes))])


def _turn_the_rest(draft: Draft) -> None:
    draft.turn(slice(draft.place(), None), draft.sign() * draft.spread(0.1, 10))


def _tilt(draft: Draft) -> None:
    """Pitch matters in water, on ladders and with a rocket launcher."""
    draft.turn(draft.stretch(), draft.sign() * draft.spread(0.5, 30), _PITCH)


def _strafe(draft: Draft) -> None:
    where = draft.stretch(80)
    (forward, right), push = _KEYS[draft.random.integers(len(_KEYS))]
    x, y, _ = draft.velocities[max(min(where.start, draft.length) - 1, 0)].tolist()
    side = draft.sign()
    # Gains come from pushing up to a right angle off the velocity, which then turns that way.
    angle = math.degrees(math.atan2(y, x)) + side * draft.random.uniform(0, 75) - push
    rate = side * draft.spread(0.05, 3)
    usercmds = draft.usercmds[where]
    usercmds["forward"], usercmds["right"], usercmds["angles"][:, _YAW] = forward, right, 0
    draft.turn(where, np.nan_to_num(angle) + rate * np.arange(len(usercmds)))


def _change_keys(draft: Draft) -> None:
    """Other keys, with the view turned so that they push the same way as before."""
    where = draft.stretch()
    (forward, right), push = _KEYS[draft.random.integers(len(_KEYS))]
    usercmds = draft.usercmds[where]
    pushed = np.degrees(np.arctan2(-usercmds["right"].astype(float), usercmds["forward"]))
    draft.turn(where, pushed - push)
    usercmds["forward"], usercmds["right"] = forward, right


def _jump(draft: Draft) -> None:
    """A short press, since a held key weakens the push. Jumps close to it make way."""
    at, up = draft.place(), draft.usercmds["up"]
    reach = round(draft.spread(1, 40))
    up[max(at - reach, 0) : at + reach] = 0
    up[at : at + round(draft.spread(0.6, 4))] = FULL


def _hold_up_or_down(draft: Draft) -> None:
    draft.usercmds["up"][draft.stretch()] = draft.random.choice([0, 0, 0, FULL, -FULL])


def _press_or_release(draft: Draft) -> None:
    """Sprint, and any button that the script uses somewhere."""
    bits = [1 << bit for bit in range(31) if draft.helpful_buttons >> bit & 1]
    if not bits:
        return _turn_a_stretch(draft)
    buttons, bit = draft.usercmds["buttons"][draft.stretch(400)], draft.random.choice(bits)
    buttons[:] = buttons | bit if draft.random.random() < 0.7 else buttons & ~bit


def _drop_or_repeat(draft: Draft) -> None:
    at, count, usercmds = draft.place(), round(draft.spread(0.6, 8)), draft.usercmds
    order = np.arange(len(usercmds))
    order[at:] += count if draft.random.random() < 0.6 else -count
    order[at:] = np.clip(order[at:], at, len(usercmds) - 1)
    times = usercmds["server_time"].copy()
    usercmds[:] = usercmds[order]
    usercmds["server_time"] = times


# Turns find most of the gains, and the rest open the way to them.
_WEIGHTS: dict[Callable[[Draft], None], int] = {
    _turn_a_stretch: 30,
    _turn_the_rest: 12,
    _strafe: 20,
    _change_keys: 6,
    _jump: 10,
    _hold_up_or_down: 4,
    _press_or_release: 4,
    _drop_or_repeat: 12,
    _tilt: 2,
}
_BAG = [change for change, weight in _WEIGHTS.items() for _ in range(weight)]


def mutate(draft: Draft) -> None:
    while True:
        _BAG[draft.random.integers(len(_BAG))](draft)
        if draft.random.random() >= _CHANCE_OF_ANOTHER_CHANGE:
            return
