"""The protocol between the search and the port that it repairs.

The search knows no language. It asks its subject for three things:

1. **The formulas** (`Subject.sites`): the port's arithmetic as trees, each node with the width
   that it has in the port. Whatever is not arithmetic is a leaf.
2. **A trace of a row** (`Subject.tracer`): the subject runs the port, and hands each formula to a
   `TraceRecorder`, which evaluates it as the current candidate has it. Loops, calls, objects and
   memory stay the subject's business. It only has to say which recorded value each leaf holds, and
   to leave a guard wherever the run depended on such a value: at a branch or an index.
3. **A rewrite** (`Subject.rewrite`): the user's own files, edited so that they compute a candidate.

Traces only propose. What is reported comes from building and running a `Revision`, so a subject
that models its language wrongly can miss a repair, but cannot claim a false one.

A subject for a compiled language would take its formulas from the port's IR, with a position on
each node; trace by interpreting that IR; and build a revision with the user's own toolchain.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from samebits.repair.model.sites import Formula, Sites
from samebits.repair.model.trees import Candidate, Tree
from samebits.repair.revision import Revision
from samebits.repair.tape.recorder import Tracer, TraceRecorder


@dataclass(frozen=True)
class Observed:
    """What the traces showed of a candidate. It lets a rewrite leave out what changes nothing."""

    inexact: Sequence[frozenset[Tree]]
    """By formula, the nodes that rounding to binary32 may change."""
    sources: Mapping[int, frozenset[int]]
    """By leaf, the formulas whose results it held."""
    foreign: frozenset[int]
    """The leaves that also held values from no formula, which need not be binary32."""
    movable: frozenset[int]
    """The formulas that the rows can say something about."""


class Subject(Protocol):
    @property
    def sites(self) -> Sites: ...
    @property
    def steps_per_row(self) -> int:
        """About how long a row takes to trace. A slow port is searched on fewer rows."""

    def tracer(self, recorder: TraceRecorder, outputs: Sequence[str]) -> Tracer:
        """Load the port for tracing. What runs meanwhile is recorded as its start-up."""

    def rewrite(self, candidate: Candidate, observed: Observed) -> Revision:
        """Raises `Unwritable` if the candidate needs what the port's language lacks."""

    def quote(self, formula: Formula, node: Tree, candidate: Candidate, observed: Observed) -> str:
        """Part of a formula as a rewrite would print it, roundings included."""
