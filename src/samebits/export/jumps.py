"""Turns the draft's forward jumps into what every target language has.

A jump to the end of a round becomes `continue`, and one to just after a loop becomes `break`. A
jump out of an `if` disappears once the steps that it skips are moved into the other arm. Any other
sets a flag, which ends the loops around it and guards the steps that it skips.
"""

from dataclasses import replace
from functools import partial

from samebits.export.draft import (
    GiveBack,
    IfElse,
    Label,
    Labelled,
    Leave,
    Local,
    LoopJump,
    Remark,
    Repeat,
    SetLocal,
    Step,
    Steps,
    Stop,
    blocks_of,
    map_blocks,
    walk,
)
from samebits.export.number_slots import BOOLEAN
from samebits.symbolic import build


def without_labels(steps: Steps) -> Steps:
    plain: Steps = []
    for step in (map_blocks(each, without_labels) for each in steps):
        if isinstance(step, Labelled):
            plain += _Jumps(step.label).removed(step.body)
        elif isinstance(step, Repeat):
            body = _as_loop_jumps(_without_last(step.body, step.round), step.round, is_break=False)
            plain.append(replace(step, body=_Jumps(step.round).removed(body)))
        elif not isinstance(step, IfElse) or any(map(_has_code, blocks_of(step))):
            plain.append(step)
    return plain


def _has_code(steps: Steps) -> bool:
    return not all(isinstance(step, Remark) for step in steps)


def _leaves(step: Step, label: Label) -> bool:
    return any(isinstance(each, Leave) and each.label is label for each in walk([step]))


def _without_last(steps: Steps, label: Label) -> Steps:
    """Without the jumps to the label that nothing follows."""
    match steps[-1:]:
        case [Leave() as last] if last.label is label:
            return steps[:-1]
        case [IfElse() as last]:
            return [*steps[:-1], map_blocks(last, lambda arm: _without_last(arm, label))]
    return steps


def _as_loop_jumps(steps: Steps, label: Label, *, is_break: bool) -> Steps:
    def changed(step: Step) -> Step:
        if isinstance(step, IfElse):
            return map_blocks(step, lambda arm: _as_loop_jumps(arm, label, is_break=is_break))
        return LoopJump(is_break) if isinstance(step, Leave) and step.label is label else step

    return list(map(changed, steps))


def falls_through(steps: Steps) -> bool:
    match steps[-1:]:
        case [IfElse() as last]:
            return falls_through(last.then) or falls_through(last.otherwise)
        case [Leave() | LoopJump() | GiveBack() | Stop()]:
            return False
    return True


class _Jumps:
    """Those to one label."""

    def __init__(self, label: Label) -> None:
        self._label = label
        self._flag = Local("done", "bool", BOOLEAN, is_used=True)
        self._needs_flag = False

    def removed(self, body: Steps) -> Steps:
        steps = self._block(body, is_last=True)
        return [SetLocal(self._flag, build.FALSE), *steps] if self._needs_flag else steps

    def _raise_flag(self) -> Step:
        self._needs_flag = True
        return SetLocal(self._flag, build.TRUE)

    def _block(self, steps: Steps, *, is_last: bool) -> Steps:
        """`is_last` says that the end of these steps is the label."""
        steps = _without_last(steps, self._label) if is_last else steps
        at = next((at for at, step in enumerate(steps) if _leaves(step, self._label)), None)
        if at is None:
            return steps
        before, step, rest = steps[:at], steps[at], steps[at + 1 :]
        if isinstance(step, Leave):
            return before if is_last else [*before, self._raise_flag()]
        if isinstance(step, IfElse) and rest and not all(map(falls_through, blocks_of(step))):
            step = map_blocks(step, partial(_followed_by, rest))
            rest = []
        is_last_step = is_last and not rest
        if isinstance(step, IfElse):
            step = map_blocks(step, lambda arm: self._block(arm, is_last=is_last_step))
        else:
            step = map_blocks(step, lambda body: self._in_loop(body, is_last=is_last_step))
        if not rest:
            return [*before, step]
        goes_on = build.negate(self._flag.term())
        return [*before, step, IfElse(goes_on, self._block(rest, is_last=is_last), [])]

    def _in_loop(self, steps: Steps, *, is_last: bool) -> Steps:
        """`is_last` says that the end of the loop is the label."""
        changed: Steps = []
        for step in steps:
            if not _leaves(step, self._label):
                changed.append(step)
            elif isinstance(step, Leave):
                changed += [] if is_last else [self._raise_flag()]
                changed.append(LoopJump(is_break=True))
            elif isinstance(step, IfElse):
                changed.append(map_blocks(step, lambda arm: self._in_loop(arm, is_last=is_last)))
            else:
                changed.append(map_blocks(step, lambda body: self._in_loop(body, is_last=False)))
                changed.append(IfElse(self._flag.term(), [LoopJump(is_break=True)], []))
        return changed


def _followed_by(rest: Steps, arm: Steps) -> Steps:
    return arm + rest if falls_through(arm) else arm
