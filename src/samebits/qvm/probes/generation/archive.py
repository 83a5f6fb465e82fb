"""What a search has learned: the rows worth keeping, and how close each comparison has come."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from samebits.qvm.opcodes import Op
from samebits.qvm.probes.generation.tracer import Decision, Site, Trace
from samebits.qvm.probes.rows import Row

_STARTS_KEPT = 24
"""A few more than a target's attempts, so that each can start somewhere new."""
_FAULTS_KEPT = 8
"""Enough to show a draft the pointers and traps that it lacks."""


class Witness(NamedTuple):
    row: Row
    decision: Decision


@dataclass
class Target:
    """The progress at one site."""

    op: Op
    starts: list[Row] = field(default_factory=list)
    """Rows that reach it."""
    outcomes: set[int] = field(default_factory=set)
    closest: dict[int, Witness] = field(default_factory=dict)
    """By side: -1 where the left operand is below the right, 0 where equal, and 1 where above."""
    edges: list[Row] = field(default_factory=list)
    """Rows that solving left at the threshold or one step of an input from it."""
    sources: int = 0
    """A bit mask of the inputs that its operands were seen to come from."""
    attempts: int = 0
    ties: int = 0
    """Attempts that made the operands equal."""

    def note(self, row: Row, decision: Decision) -> None:
        self.outcomes.add(decision.outcome)
        if len(self.starts) < _STARTS_KEPT:
            self.starts.append(row)
        gap = decision.gap
        if self.op != Op.JUMP and not math.isnan(gap):
            side = (gap > 0) - (gap < 0)
            best = self.closest.get(side)
            if best is None or (side and abs(decision.steps) < abs(best.decision.steps)):
                self.closest[side] = Witness(row, decision)


@dataclass
class Archive:
    targets: dict[Site, Target] = field(default_factory=dict)
    outcomes: set[tuple[int, int]] = field(default_factory=set)
    covering: list[Row] = field(default_factory=list)
    """The first row, and each that was the first to go some way at a branch or a jump."""
    faulting: list[Row] = field(default_factory=list)
    """The first few rows that faulted."""
    runs: int = 0
    faults: int = 0
    first_fault: str | None = None
    cut_short: bool = False
    """The effort ran out before the search had finished."""

    def add(self, row: Row, trace: Trace, outcomes: set[tuple[int, int]]) -> None:
        if not self.covering or not outcomes <= self.outcomes:
            self.covering.append(row)
            self.outcomes |= outcomes
        for site, decision in trace.items():
            if site not in self.targets:
                self.targets[site] = Target(decision.op)
            self.targets[site].note(row, decision)

    def add_fault(self, row: Row, message: str) -> None:
        self.faults += 1
        self.first_fault = self.first_fault or message
        if len(self.faulting) < _FAULTS_KEPT:
            self.faulting.append(row)

    def witnesses(self) -> dict[Row, int]:
        """The rows to keep, the most telling first, each with the inputs that put it on an edge."""
        kept = dict.fromkeys(self.covering, 0)
        steered = [target for target in self.targets.values() if target.sources]
        closest = [(w.row, target) for target in steered for w in target.closest.values()]
        for row, target in (*closest, *((row, t) for t in steered for row in t.edges)):
            kept[row] = kept.get(row, 0) | target.sources
        return kept
