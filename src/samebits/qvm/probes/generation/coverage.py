"""What a search reached, how close it came at each comparison, and what it left."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from samebits.captures.table import Columns
from samebits.qvm.flow import Exit, function_at
from samebits.qvm.opcodes import Op
from samebits.qvm.probes.generation.archive import Archive, Target
from samebits.qvm.probes.generation.search import DEFAULT_EFFORT, search
from samebits.qvm.probes.generation.tracer import Decision
from samebits.qvm.probes.plans import Plan
from samebits.qvm.probes.rows import Row, RowRunner, to_columns
from samebits.qvm.reach import Span, reachable, spans

SIDES = {-1: "below", 0: "equal", 1: "above"}


@dataclass(frozen=True)
class Approach:
    """The row that came closest to a comparison's threshold from one side."""

    row: int
    decision: Decision

    def to_json(self) -> dict[str, object]:
        decision = self.decision
        return {"row": self.row, "a": decision.a, "b": decision.b, "steps": abs(decision.steps)}


@dataclass(frozen=True)
class Comparison:
    instruction: int
    op: Op
    inputs: tuple[str, ...]
    """Those that its operands are computed from."""
    closest: dict[str, Approach]
    """By where the left operand lies: below, equal or above."""


@dataclass(frozen=True)
class Missed:
    """A way out of a branch or switch that was reached, which no row took."""

    instruction: int
    target: int
    inputs: tuple[str, ...]


@dataclass(frozen=True)
class Coverage:
    inputs: Columns
    """The rows that the search kept. They alone give this coverage."""
    instructions: int
    unreached: tuple[Span, ...]
    branches: int
    """Ways out of branches and switches, counted once for each."""
    taken: int
    missed: tuple[Missed, ...]
    comparisons: tuple[Comparison, ...]
    runs: int
    faults: int
    first_fault: str | None
    cut_short: bool

    @property
    def covered(self) -> int:
        return self.instructions - sum(last - first + 1 for first, last in self.unreached)

    def to_json(self) -> dict[str, object]:
        return {
            "instructions": {"covered": self.covered, "reachable": self.instructions},
            "branches": {"covered": self.taken, "reachable": self.branches},
            "unreached": self.unreached,
            "missed": [vars(way) for way in self.missed],
            "comparisons": [
                {
                    "instruction": each.instruction,
                    "op": each.op.name,
                    "inputs": each.inputs,
                    **{side: approach.to_json() for side, approach in each.closest.items()},
                }
                for each in self.comparisons
            ],
            "runs": self.runs,
            "faults": self.faults,
            "first_fault": self.first_fault,
            "cut_short": self.cut_short,
        }


def cover(plan: Plan, *, seed: int = 0, effort: int = DEFAULT_EFFORT) -> Coverage:
    archive = search(plan, seed=seed, effort=effort)
    rows = list(archive.witnesses())
    runner = RowRunner(plan)
    for row in rows:
        runner.run(row)
    visited = runner.machine.interpreter.visited
    skipped = [*plan.supplied, *(cell.at for cell in plan.inputs if cell.kind == "result")]
    entered = [entry for entry in plan.image.entries if visited[entry]]
    possible = reachable(plan.image, [plan.start, *entered], stop=plan.stop, skip=skipped)
    targets = defaultdict(list)
    for site, target in archive.targets.items():
        targets[site.instruction].append(target)
    ways = _ways_out(plan, possible, archive)
    return Coverage(
        inputs=to_columns(plan.inputs, rows),
        instructions=len(possible),
        unreached=spans(index for index in possible if not visited[index]),
        branches=len(ways),
        taken=sum(ways.values()),
        missed=tuple(
            Missed(index, target, _names(plan, targets[index]))
            for (index, target), taken in ways.items()
            if visited[index] and not taken
        ),
        comparisons=tuple(
            _comparison(plan, index, targets[index], {row: n for n, row in enumerate(rows)})
            for index in sorted(targets)
            if plan.image.ops[index] != Op.JUMP and _names(plan, targets[index])
        ),
        runs=archive.runs,
        faults=archive.faults,
        first_fault=archive.first_fault,
        cut_short=archive.cut_short,
    )


def _ways_out(plan: Plan, possible: set[int], archive: Archive) -> dict[tuple[int, int], bool]:
    """Whether each (instruction, target) was taken."""
    ways = {}
    for entry in sorted({plan.image.function_range(index).start for index in possible}):
        for block in function_at(plan.image, entry).blocks.values():
            last = block.end - 1
            if last in possible and block.exit in (Exit.BRANCH, Exit.COMPUTED):
                outcomes = (1, 0) if block.exit is Exit.BRANCH else block.successors
                for target, outcome in zip(block.successors, outcomes, strict=True):
                    ways[last, target] = (last, outcome) in archive.outcomes
    return ways


def _names(plan: Plan, targets: Sequence[Target]) -> tuple[str, ...]:
    return tuple(
        cell.name
        for position, cell in enumerate(plan.inputs)
        if any(target.sources >> position & 1 for target in targets)
    )


def _comparison(
    plan: Plan, index: int, targets: Sequence[Target], numbers: dict[Row, int]
) -> Comparison:
    closest = {}
    for side, name in SIDES.items():
        found = [t.closest[side] for t in targets if t.sources and side in t.closest]
        if found:
            row, decision = min(found, key=lambda witness: abs(witness.decision.steps))
            closest[name] = Approach(numbers[row], decision)
    return Comparison(index, Op(plan.image.ops[index]), _names(plan, targets), closest)
