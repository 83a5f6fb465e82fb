"""The searches that `explain` makes of a port that is built from source."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from samebits.captures.table import Columns
from samebits.ports.languages.source_port import SourcePort
from samebits.repair.budget import Budget
from samebits.repair.explanation import Explanation
from samebits.repair.languages.subject import SourceSubject, unchanged_revision
from samebits.repair.model.libraries import Implementation
from samebits.repair.subject import Subject

Search = Callable[[Callable[[Columns], Subject]], Explanation]


def explain_source(
    port: SourcePort,
    search: Search,
    exclude: Sequence[str],
    libraries: Sequence[Implementation],
    budget: Budget,
) -> Explanation:
    """A helper has one reading at first, which is likelier and quicker to find.

    If that explains nothing, each of its callers gets a reading of its own.
    """
    subjects: list[SourceSubject] = []

    def open_subject(by_caller: bool, rows: Columns) -> Subject:
        subjects.append(SourceSubject(port, exclude, rows, budget, libraries, by_caller=by_caller))
        return subjects[-1]

    explanation = search(partial(open_subject, False))
    if subjects and not explanation:
        if subjects[0].inventory.has_shared_helpers and not budget.stopped:
            explanation = search(partial(open_subject, True)) or explanation
        notes = () if explanation else subjects[0].unsearched_notes()
        explanation = replace(explanation, notes=(*explanation.notes, *notes))
    return replace(explanation, revision=explanation.revision or unchanged_revision(port))
