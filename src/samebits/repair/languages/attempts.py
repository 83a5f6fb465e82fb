"""The searches that `explain` makes of a port that is built from source.

The first takes the port as it stands, with one reading of each helper, which is likelier and
quicker to find. If that explains nothing, each of these is tried where it applies:

- with fewer math libraries, if the answer needed one that the language cannot call;
- with a library's sums written as loops, and with short loops written as one formula;
- with a reading of each helper for each of its callers.

While another may follow, a search soon gives up. If all do, the first is made again at full length.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from samebits.captures.table import Columns
from samebits.ports.languages.source_port import SourcePort
from samebits.repair.budget import Budget
from samebits.repair.explanation import Explanation, with_stop_noted
from samebits.repair.languages.finders.sites import Splice
from samebits.repair.languages.other_users import notes_on_other_users
from samebits.repair.languages.rewrite.floats import can_call
from samebits.repair.languages.spelling import library_calls, short_loops
from samebits.repair.languages.subject import SourceSubject, unchanged_revision
from samebits.repair.languages.syntax.files import PortFile
from samebits.repair.model.libraries import Implementation
from samebits.repair.subject import Subject
from samebits.support.errors import BadInput

Search = Callable[[Callable[[Columns], Subject]], Explanation]
Opener = Callable[[Columns], SourceSubject]
_SHORT_PATIENCE = 0.3
"""Nearly every search that succeeds gains all the way, and never stalls for this long."""


def explain_source(
    port: SourcePort,
    search: Search,
    exclude: Sequence[str],
    libraries: Sequence[Implementation],
    budget: Budget,
) -> Explanation:
    attempts = _Attempts(port, exclude, libraries, budget)
    explanation = attempts.run(search)
    if attempts.subjects and not explanation:
        notes = attempts.subjects[0].unsearched_notes()
        explanation = replace(explanation, notes=(*explanation.notes, *notes))
    if attempts.subjects and explanation.repaired and explanation.revision:
        notes = notes_on_other_users(attempts.subjects[0].inventory, explanation.revision)
        explanation = replace(explanation, notes=(*explanation.notes, *notes))
    return replace(explanation, revision=explanation.revision or unchanged_revision(port))


class _Attempts:
    def __init__(
        self,
        port: SourcePort,
        exclude: Sequence[str],
        libraries: Sequence[Implementation],
        budget: Budget,
    ) -> None:
        self._port, self._libraries, self._budget = port, libraries, budget
        self._exclude = exclude
        self.subjects: list[SourceSubject] = []

    def run(self, search: Search) -> Explanation:
        budget, patience, first = self._budget, self._budget.patience, self._opener(self._port)

        def opened(opener: Opener, rows: Columns) -> SourceSubject:
            self.subjects.append(opener(rows))
            if len(self.subjects) == 1 and any(self._others()):
                budget.patience = _SHORT_PATIENCE
            return self.subjects[-1]

        explanation = search(partial(opened, first))
        for opener in (
            self._others() if self.subjects and not (explanation or budget.stopped) else ()
        ):
            # Text that was written out may not build.
            with suppress(BadInput):
                explanation = search(partial(opened, opener)) or explanation
            if explanation or budget.stopped:
                break
        if budget.patience != patience and not (explanation or budget.stopped):
            budget.patience = patience
            again = search(partial(opened, first))
            explanation = again if again.after.exact >= explanation.after.exact else explanation
        return explanation if explanation else with_stop_noted(explanation, budget)

    def _opener(
        self,
        port: SourcePort,
        libraries: Sequence[Implementation] | None = None,
        edits: Sequence[tuple[PortFile, Splice]] = (),
        *,
        by_caller: bool = False,
    ) -> Opener:
        return partial(
            SourceSubject,
            port,
            self._exclude,
            budget=self._budget,
            libraries=self._libraries if libraries is None else libraries,
            by_caller=by_caller,
            edits=edits,
            saved=self._port,
        )

    def _others(self) -> Iterator[Opener]:
        """Each is chosen once the one before it has been searched."""
        first, port = self.subjects[0], self._port
        own = [each for each in self._libraries if can_call(port.language, each)]
        for libraries in (own, []):
            if self.subjects[-1].lacked_something:
                yield self._opener(port, libraries)
        if first.lacked_something:
            return
        looping = first
        if edits := list(library_calls(first.inventory)):
            yield self._opener(port, own, edits)
            looping = self.subjects[-1]
        if edits := list(short_loops(looping.inventory)):
            yield self._opener(looping.port, own, edits)
        if first.inventory.has_shared_helpers:
            yield self._opener(port, own, by_caller=True)
