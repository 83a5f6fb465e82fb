"""The searches that `explain` makes of a port that is built from source."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from samebits.captures.table import Columns
from samebits.ports.languages.source_port import SourcePort
from samebits.repair.budget import Budget
from samebits.repair.explanation import Explanation
from samebits.repair.languages.other_users import notes_on_other_users
from samebits.repair.languages.rewrite.floats import can_call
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

    If that explains nothing, each of its callers gets a reading of its own. And if the answer needs
    a library that the language cannot call, there may be another that does not.
    """
    subjects: list[SourceSubject] = []

    def attempt(libraries: Sequence[Implementation], *, by_caller: bool = False) -> Explanation:
        def open_subject(rows: Columns) -> Subject:
            subjects.append(
                SourceSubject(port, exclude, rows, budget, libraries, by_caller=by_caller)
            )
            return subjects[-1]

        return search(open_subject)

    explanation = attempt(libraries)
    if subjects and not (explanation or budget.stopped):
        first, own = subjects[0], [each for each in libraries if can_call(port.language, each)]
        if first.lacked_something:
            explanation = attempt(own) or explanation
        elif first.inventory.has_shared_helpers:
            explanation = attempt(own, by_caller=True) or explanation
    if subjects and not explanation:
        explanation = replace(
            explanation, notes=(*explanation.notes, *subjects[0].unsearched_notes())
        )
    if subjects and explanation.repaired and explanation.revision:
        notes = notes_on_other_users(subjects[0].inventory, explanation.revision)
        explanation = replace(explanation, notes=(*explanation.notes, *notes))
    return replace(explanation, revision=explanation.revision or unchanged_revision(port))
