"""The searches that `explain` makes of a port that is built from source.

The first takes the port as it stands, with one reading of each helper, which is likelier and
quicker to find. If that explains nothing, each of these is tried where it applies:

- with every declaration left as it is, if the answer's source did not build;
- with fewer math libraries, if the answer needed one that the language cannot call;
- with a library's sums written as loops, and with short loops written as one formula;
- with a reading of each helper for each of its callers.

While another may follow, a search soon gives up. If all do, the first is made again at full length.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from samebits.captures.table import Columns
from samebits.ports.languages.source_port import SourcePort
from samebits.repair.budget import Budget
from samebits.repair.explanation import Explanation, with_stop_noted
from samebits.repair.languages.other_users import notes_on_other_users
from samebits.repair.languages.rewrite.floats import can_call
from samebits.repair.languages.spelling import Spelling, library_calls, short_loops
from samebits.repair.languages.subject import SourceSubject, unchanged_revision
from samebits.repair.model.libraries import Implementation
from samebits.repair.subject import Subject
from samebits.support.errors import BadInput

Search = Callable[[Callable[[Columns], Subject]], Explanation]
_SHORT_PATIENCE = 0.3
"""Nearly every search that succeeds gains all the way, and never stalls for this long."""


def explain_source(
    port: SourcePort,
    search: Search,
    exclude: Sequence[str],
    libraries: Sequence[Implementation],
    budget: Budget,
) -> Explanation:
    attempts = _Attempts(port, search, exclude, budget)
    explanation = attempts.run(libraries)
    if attempts.subjects and not explanation:
        notes = attempts.subjects[0].unsearched_notes()
        explanation = replace(explanation, notes=(*explanation.notes, *notes))
    if attempts.subjects and explanation.repaired and explanation.revision:
        notes = notes_on_other_users(attempts.subjects[0].inventory, explanation.revision)
        explanation = replace(explanation, notes=(*explanation.notes, *notes))
    return replace(explanation, revision=explanation.revision or unchanged_revision(port))


class _Attempt(NamedTuple):
    port: SourcePort
    """The user's, or that of an earlier attempt."""
    libraries: Sequence[Implementation]
    spellings: Sequence[Spelling] = ()
    by_caller: bool = False
    may_retype: bool = True


class _Attempts:
    def __init__(
        self, port: SourcePort, search: Search, exclude: Sequence[str], budget: Budget
    ) -> None:
        self._port, self._search, self._exclude, self._budget = port, search, exclude, budget
        self.subjects: list[SourceSubject] = []

    def run(self, libraries: Sequence[Implementation]) -> Explanation:
        budget, patience, first = (
            self._budget,
            self._budget.patience,
            _Attempt(self._port, libraries),
        )
        explanation = self._search(partial(self._open, first))
        for attempt in self._others(libraries) if self.subjects else ():
            if explanation or budget.stopped:
                break
            explanation = self._repair_by(attempt) or explanation
        if budget.patience != patience and not (explanation or budget.stopped):
            budget.patience = patience
            again = self._search(partial(self._open, first))
            explanation = again if again.after.exact >= explanation.after.exact else explanation
        return explanation if explanation else with_stop_noted(explanation, budget)

    def _open(self, attempt: _Attempt, rows: Columns) -> SourceSubject:
        subject = SourceSubject(
            attempt.port,
            self._exclude,
            rows,
            self._budget,
            attempt.libraries,
            by_caller=attempt.by_caller,
            may_retype=attempt.may_retype,
            edits=[(each.file, splice) for each in attempt.spellings for splice in each.splices],
            saved=self._port,
        )
        self.subjects.append(subject)
        if len(self.subjects) == 1 and any(self._others(attempt.libraries)):
            self._budget.patience = _SHORT_PATIENCE
        return subject

    def _repair_by(self, attempt: _Attempt) -> Explanation | None:
        """What was written out to no purpose is put back, by searching again without it."""
        try:
            found = self._search(partial(self._open, attempt))
        except BadInput:
            return None  # What was written out does not build.
        texts = {file.filename: text for file, text in found.texts.items()}
        needed = [
            each
            for each in attempt.spellings
            if not each.is_unchanged_in(texts.get(each.file.filename, ""))
        ]
        if found and len(needed) < len(attempt.spellings) and not self._budget.stopped:
            return self._repair_by(attempt._replace(spellings=needed)) or found
        return found

    def _others(self, libraries: Sequence[Implementation]) -> Iterator[_Attempt]:
        """Each is chosen once the one before it has been searched."""
        first = looping = self.subjects[0]
        own = [each for each in libraries if can_call(self._port.language, each)]
        if first.failed_to_build:
            yield _Attempt(self._port, own, may_retype=False)
        for fewer in (own, []):
            if self.subjects[-1].lacked_something:
                yield _Attempt(self._port, fewer)
        if first.lacked_something:
            return
        if spellings := list(library_calls(first.inventory)):
            yield _Attempt(self._port, own, spellings)
            looping = self.subjects[-1]
        if spellings := list(short_loops(looping.inventory)):
            yield _Attempt(looping.port, own, spellings)
        if first.inventory.has_shared_helpers:
            yield _Attempt(self._port, own, by_caller=True)
