"""The search: random rows, then each comparison in turn, then variations, until nothing is new.

Its effort is counted in instructions and attempts, never in seconds, so a seed fixes the result.
"""

from collections.abc import Callable
from random import Random

import numpy as np

from samebits.bits import Array
from samebits.qvm.faults import Fault
from samebits.qvm.flow import function_at
from samebits.qvm.opcodes import FLOAT_BRANCHES, Op
from samebits.qvm.probes.generation.archive import Archive, Target
from samebits.qvm.probes.generation.domains import Floats, domain_of
from samebits.qvm.probes.generation.thresholds import solve
from samebits.qvm.probes.generation.tracer import Site, SourceTracer, Trace, Tracer
from samebits.qvm.probes.generation.variations import random_rows, variations
from samebits.qvm.probes.plans import Plan
from samebits.qvm.probes.rows import Row
from samebits.support.errors import BadInput
from samebits.support.terminal import progress

DEFAULT_EFFORT = 20_000_000
"""Instructions, over all the runs of one search."""

_RANDOM_ROWS = 150
"""Enough to take any branch that one row in fifty takes, nineteen times in twenty."""
_VARIATIONS = 250
"""For each round. They combine edges, so there are more of them than of random rows."""
_ATTEMPTS = 20
"""At one comparison. Some can never tie, and must not use up the effort."""
_ATTEMPTS_IN_LOOPS = 2
"""Later turns of a loop are many, and mostly like the first."""
_ATTEMPTS_PER_TRANSPLANT = 5
"""A transplant costs many runs, so it waits until plain attempts have failed."""
_TRANSPLANTS = 40
"""Witnesses tried at once: about the runs of one attempt."""
_FLOAT_TIES = 4
"""What follows a tie may hide it, so several are found. For integers one is enough."""
_DECISIONS_REMEMBERED = 200_000
"""Some tens of megabytes."""
_SETUP_COST = 100
"""What a run costs besides its instructions."""


class _EffortSpent(Exception):
    pass


def search(plan: Plan, *, seed: int = 0, effort: int = DEFAULT_EFFORT) -> Archive:
    if seed < 0:
        raise BadInput(f"the seed must be 0 or more, not {seed}")
    with progress("Searching for edge cases") as advance:
        return _Search(plan, seed, effort, advance).run()


class _Search:
    def __init__(
        self, plan: Plan, seed: int, effort: int, advance: Callable[[float], None]
    ) -> None:
        self._plan = plan
        self._effort = effort
        self._advance = advance
        self._domains = [domain_of(cell) for cell in plan.inputs]
        self._random = Random(seed)
        self._arrays = np.random.default_rng([seed, 0])
        self._tracer, self._source_tracer = Tracer(plan), SourceTracer(plan)
        self._archive = Archive()
        self._traces: dict[Row, Trace] = {}
        self._remembered = 0
        self._sources: dict[Row, dict[Site, int]] = {}

    def run(self) -> Archive:
        archive = self._archive
        try:
            self._try_all(random_rows(self._domains, _RANDOM_ROWS, self._arrays))
            known = -1
            while archive.covering and known < len(archive.outcomes):
                self._aim_at_open_targets()
                known = len(archive.outcomes)
                rows = variations(archive.witnesses(), self._domains, _VARIATIONS, self._arrays)
                self._try_all(rows)
        except _EffortSpent:
            archive.cut_short = True
        return archive

    def _try_all(self, rows: Array) -> None:
        for row in rows.tolist():
            self._trace(tuple(row))

    def _spend(self, tracer: Tracer) -> None:
        self._effort -= tracer.interpreter.executed + _SETUP_COST
        self._advance(1)
        if self._effort < 0:
            raise _EffortSpent

    def _trace(self, row: Row) -> Trace:
        if row not in self._traces:
            if self._remembered > _DECISIONS_REMEMBERED:
                self._traces, self._remembered = {}, 0
            archive = self._archive
            archive.runs += 1
            try:
                self._traces[row] = self._tracer.trace(row)
                archive.add(row, self._traces[row], self._tracer.outcomes)
            except Fault as fault:
                self._traces[row] = {}
                archive.add_fault(row, fault.message)
            self._remembered += len(self._traces[row]) + 1
            self._spend(self._tracer)
        return self._traces[row]

    def _inputs_of(self, site: Site, row: Row) -> list[int]:
        if row not in self._sources:
            self._sources[row] = self._source_tracer.sources(row)
            for other, mask in self._sources[row].items():
                if other in self._archive.targets:
                    self._archive.targets[other].sources |= mask
            self._spend(self._source_tracer)
        mask = self._sources[row].get(site, 0)
        return [position for position in range(len(self._domains)) if mask >> position & 1]

    def _aim_at_open_targets(self) -> None:
        """In rounds, so that a hard comparison cannot use up the effort of the others."""
        targets = self._archive.targets
        while open_sites := [site for site, target in targets.items() if _is_open(site, target)]:
            for site in sorted(open_sites, key=lambda site: site.visit):
                self._attempt(site, targets[site])

    def _attempt(self, site: Site, target: Target) -> None:
        target.attempts += 1
        near = [witness.row for witness in target.closest.values()]
        row = self._random.choice(near if near and target.attempts % 4 == 0 else target.starts)
        if not (inputs := self._inputs_of(site, row)):
            return
        if target.op == Op.JUMP:
            self._walk_table(site, row, inputs)
            return
        if target.attempts % _ATTEMPTS_PER_TRANSPLANT == 0:
            self._transplant(near, inputs)
        rows = solve(
            row, inputs, self._domains, lambda row: self._trace(row).get(site), self._random
        )
        tied = any(self._trace(row)[site].gap == 0 for row in rows)
        if tied or len(target.edges) < 2 * _FLOAT_TIES:
            target.edges += rows
        target.ties += tied

    def _transplant(self, near: list[Row], inputs: list[int]) -> None:
        """An earlier branch may bar the last step, so try that step in the other witnesses."""
        hosts = list(self._archive.witnesses())
        for host in self._random.sample(hosts, min(len(hosts), _TRANSPLANTS) if near else 0):
            words, donor = list(host), self._random.choice(near)
            for position in inputs:
                domain = self._domains[position]
                rank = domain.rank(donor[position]) + self._random.choice((-1, 0, 1))
                words[position] = domain.word(min(max(rank, domain.first), domain.last))
            self._trace(tuple(words))

    def _walk_table(self, site: Site, row: Row, inputs: list[int]) -> None:
        """A switch's cases are neighbouring values, so step each input across the table."""
        blocks = function_at(self._plan.image, site.instruction).blocks.values()
        block = next(block for block in blocks if block.end > site.instruction)
        size = len(block.switch.targets if block.switch else block.successors)
        for position in inputs:
            domain = self._domains[position]
            here = domain.position(domain.rank(row[position]))
            step = 1.0
            if isinstance(domain, Floats):
                step = min(
                    step, (domain.position(domain.last) - domain.position(domain.first)) / size
                )
            for distance in range(-size, size + 1):
                word = domain.word(domain.nearest(here + distance * step))
                self._trace((*row[:position], word, *row[position + 1 :]))


def _is_open(site: Site, target: Target) -> bool:
    if site.visit or target.op == Op.JUMP:
        return target.attempts < _ATTEMPTS_IN_LOOPS and not target.ties
    if target.attempts >= _ATTEMPTS:
        return False
    if (
        target.ties < (_FLOAT_TIES if target.op in FLOAT_BRANCHES else 1)
        or len(target.outcomes) < 2
    ):
        return True
    # Only equality tests are content with one side. Next to zero, a difference has no ULP to reach.
    return target.op not in (Op.EQ, Op.NE, Op.EQF, Op.NEF) and any(
        abs(witness.decision.steps) > 1 and all(witness.decision.values)
        for witness in target.closest.values()
    )
