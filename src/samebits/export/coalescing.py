"""Turns the draft's many short-lived locals back into the user's few variables.

Two locals can share a variable unless one is assigned while the other's value is still to be read.
That is found by the usual backward liveness analysis, run over the structured steps. Locals that
are copied to each other are merged first, which removes the copy, and then those of one name.
"""

from collections import defaultdict

from samebits.export.draft import (
    CallHelper,
    CopyArray,
    FillArray,
    GiveBack,
    IfElse,
    Label,
    Labelled,
    Leave,
    Local,
    Procedure,
    Repeat,
    SetLocal,
    Step,
    Steps,
    Stop,
    locals_in,
    map_blocks,
    operands_of,
    targets_of,
    walk,
)

Live = frozenset[Local]


def _copied(step: Step) -> Local | None:
    if isinstance(step, CopyArray):
        return step.source
    source = step.value.detail if isinstance(step, SetLocal) else None
    return source if isinstance(source, Local) else None


class _Interference:
    def __init__(self, procedure: Procedure, body: Steps) -> None:
        self.clashes: dict[Local, set[Local]] = defaultdict(set)
        self._at_label: dict[Label, Live] = {}
        self._at_return = frozenset(each for each in procedure.written if each.is_used)
        self._reads = {step: frozenset(locals_in(operands_of(step))) for step in walk(body)}
        # Whatever is live on entry without being a parameter is a value that no path reads.
        live = self._before(body, frozenset()) | frozenset(procedure.parameters)
        for parameter in procedure.parameters:
            self._clash(parameter, live)

    def _clash(self, local: Local, others: Live) -> None:
        self.clashes[local] |= others - {local}
        for other in others - {local}:
            self.clashes[other].add(local)

    def _before(self, steps: Steps, live: Live) -> Live:
        for step in reversed(steps):
            live = self._before_step(step, live) | self._reads[step]
        return live

    def _before_step(self, step: Step, after: Live) -> Live:
        match step:
            case IfElse():
                return self._before(step.then, after) | self._before(step.otherwise, after)
            case Labelled():
                self._at_label[step.label] = after
                return self._before(step.body, after)
            case Repeat():
                return self._before_loop(step, after)
            case Leave():
                return self._at_label[step.label]
            case GiveBack():
                return self._at_return
            case Stop():
                return frozenset()
        targets = frozenset(targets_of(step))
        # These write an array piece by piece, while they are still reading.
        is_gradual = isinstance(step, FillArray | CallHelper)
        for target in targets:
            reads = self._reads[step] if is_gradual and target.length else frozenset()
            self._clash(target, (after - {_copied(step)}) | targets | reads)
        return after - targets

    def _before_loop(self, loop: Repeat, after: Live) -> Live:
        own = {loop.counter.local} if loop.counter else set()
        head = after | frozenset(locals_in([loop.counter.stop])) if loop.counter else frozenset()
        head |= self._at_label.get(loop.round, frozenset())
        while True:
            self._at_label[loop.round] = head
            live = self._before(loop.body, head) - own
            if live <= head:
                return head
            head |= live


class Homes:
    """For one procedure: the variable that each local lives in."""

    def __init__(self, procedure: Procedure, body: Steps) -> None:
        self._procedure = procedure
        self._merged: dict[Local, Local] = {}
        self._clashes = _Interference(procedure, body).clashes
        steps = list(walk(body))
        self._counters = {s.counter.local for s in steps if isinstance(s, Repeat) and s.counter}
        self.ranges = {each: each.range for s in steps for each in targets_of(s)}
        self.ranges |= {each: each.range for each in procedure.parameters}
        self._merge_counters(steps)
        # The copies at the end of a round come last, and matter most.
        for step in reversed(steps):
            if source := _copied(step):
                (target,) = targets_of(step)
                a, b = self.of(source), self.of(target)
                if a.name == b.name or not (a.is_named and b.is_named):
                    self._merge(a, b)
        namesakes: dict[str, list[Local]] = defaultdict(list)
        for local in dict.fromkeys(map(self.of, [*procedure.parameters, *self.ranges])):
            earlier = namesakes[local.name]
            if not any(self._merge(self.of(each), local) for each in earlier):
                earlier.append(local)

    def of(self, local: Local) -> Local:
        while local in self._merged:
            local = self._merged[local]
        return local

    def _merge_counters(self, steps: list[Step]) -> None:
        """A loop's variable is its counter, unless it is read after the loop."""
        reads = {step: set(locals_in(operands_of(step))) for step in steps}
        assigned = [target for step in steps for target in targets_of(step)]
        for loop in (step for step in steps if isinstance(step, Repeat) and step.counter):
            inside = set(walk(loop.body))
            for step in inside:
                if loop.counter and _copied(step) is loop.counter.local:
                    (target,) = targets_of(step)
                    is_inner = all(each in inside for each in steps if target in reads[each])
                    if is_inner and assigned.count(target) == 1:
                        self._merged[target] = loop.counter.local

    def _merge(self, a: Local, b: Local) -> bool:
        if a is b:
            return True
        parameters = self._procedure.parameters
        if b in parameters or (not a.is_named and a not in parameters):
            a, b = b, a
        is_fixed = (each.values or each in self._counters for each in (a, b))
        if any(is_fixed) or (a.sort, a.length) != (b.sort, b.length) or b in self._clashes[a]:
            return False
        if a in parameters and not self._parameter_holds(a, b):
            return False
        self._merged[b] = a
        self.ranges[a] = self.ranges.get(a, a.range).join(self.ranges.get(b, b.range))
        for other in self._clashes.pop(b, set()):
            self._clashes[other].add(a)
            self._clashes[a].add(other)
        return True

    def _parameter_holds(self, parameter: Local, other: Local) -> bool:
        """A parameter's type is fixed, and an array that is only read is the caller's."""
        if parameter.length:
            return parameter in self._procedure.written
        bounds = self.ranges.get(other, other.range)
        return parameter.sort != "int" or bounds.within(*parameter.range[:2])

    def without_copies(self, steps: Steps) -> Steps:
        kept = (
            step
            for step in steps
            if not (source := _copied(step)) or self.of(source) is not self.of(targets_of(step)[0])
        )
        return [map_blocks(step, self.without_copies) for step in kept]
