"""Drops what no output depends on: most of the flags, and the copies made where paths meet.

A local is used if an output, a branch that matters or another used local is computed from it. That
is followed through calls in both directions, so a helper loses the parameters that it never reads
and the results that no caller does.
"""

from collections.abc import Iterable

from samebits.export.draft import (
    Arguments,
    CallHelper,
    GiveBack,
    Leave,
    Local,
    Outcome,
    Procedure,
    Remark,
    Step,
    Steps,
    Stop,
    blocks_of,
    map_blocks,
    operands_of,
    parts_of,
    targets_of,
    walk,
)
from samebits.symbolic.terms import Term


def without_dead_code(procedures: list[Procedure]) -> dict[Procedure, Steps]:
    """The bodies of those that are called. The last is the entry, and each calls earlier ones."""
    marker = _Marker(procedures[-1])
    while marker.has_grown:
        marker.has_grown = False
        for procedure in reversed(procedures):
            if procedure in marker.called:
                marker.mark(procedure.body)
    return {each: marker.swept(each.body, set()) for each in procedures if each in marker.called}


def _may_stop(procedure: Procedure) -> bool:
    steps = list(walk(procedure.body))
    callees = {step.helper for step in steps if isinstance(step, CallHelper)}
    return any(isinstance(step, Stop) for step in steps) or any(map(_may_stop, callees))


class _Marker:
    def __init__(self, entry: Procedure) -> None:
        self.called = {entry}
        self.has_grown = True
        self._needed: set[Step] = set()
        self._use([*entry.results, *entry.parameters])

    def _use(self, locals_: Iterable[Local]) -> None:
        for local in locals_:
            self.has_grown |= not local.is_used
            local.is_used = True

    def _call(self, helper: Procedure) -> None:
        self.has_grown |= helper not in self.called
        self.called.add(helper)

    def mark(self, steps: Steps) -> bool:
        """Whether any of the steps is needed."""
        for step in reversed(steps):
            holds_needed = [self.mark(block) for block in blocks_of(step)]
            if any(holds_needed) or self._has_effect(step):
                self._needed.add(step)
                self._mark_operands(step)
        return not self._needed.isdisjoint(steps)

    def _has_effect(self, step: Step) -> bool:
        if isinstance(step, Leave | GiveBack | Stop) or step in self._needed:
            return True
        is_read = any(target.is_used for target in targets_of(step))
        return is_read or (isinstance(step, CallHelper) and _may_stop(step.helper))

    def _mark_operands(self, step: Step) -> None:
        if isinstance(step, CallHelper):
            self._call(step.helper)
            self._use(result for result, target in step.targets.items() if target.is_used)
            self._use(target for result, target in step.targets.items() if result.is_used)
            self._use(_written_and_read(step.helper, step.arguments))
        for part in parts_of(operands_of(step)):
            if isinstance(part, Local):
                self._use([part])
            elif isinstance(part, Term) and isinstance(part.detail, Outcome):
                self._call(part.detail.helper)
                self._use([part.detail.result])

    def swept(self, steps: Steps, remarked: set[str]) -> Steps:
        """A comment that inlining or unrolling has repeated is kept once."""
        kept: Steps = []
        for step in steps:
            if isinstance(step, Remark) and step.place not in remarked:
                remarked.add(step.place)
                kept.append(step)
            elif step in self._needed:
                kept.append(map_blocks(step, lambda block: self.swept(block, remarked)))
        return kept


def _written_and_read(helper: Procedure, arguments: Arguments) -> list[Local]:
    return [
        parameter
        for parameter, array in arguments
        if parameter in helper.written and isinstance(array, Local) and array.is_used
    ]
