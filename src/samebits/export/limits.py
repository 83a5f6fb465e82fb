"""What exported code does not promise, as sentences for its header."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from samebits.export import draft
from samebits.export.draft import Local, Procedure, Step, Steps
from samebits.export.translator import Draft
from samebits.export.widths import may_not_fit, reads_nan_word, whole_operands
from samebits.symbolic.terms import Term

_WIDE = "an integer beyond 64 bits, of which only the low 64 are kept"
_NAN = "the sign or the bits of a NaN"
_MOST_PLACES = 4
"""For one limit. More would bury the header."""


def limits_of(bodies: Mapping[Procedure, Steps], whole_outputs: Sequence[Local]) -> list[str]:
    """`bodies` are without dead code, in which nothing is a limit."""
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for procedure, body in bodies.items():
        for step in draft.walk(body):
            for what in _limits_in(step, whole_outputs):
                places[what][step.place] = None
        for step in draft.walk(procedure.body):
            if isinstance(step, draft.Limit):
                places[step.what][step.place] = None
    return [f"It may differ from Python for {what} ({_listed(at)})." for what, at in places.items()]


def unchecked_errors(port: Draft) -> list[str]:
    names = " or ".join(sorted(error.__name__ for error in port.escapes.unchecked))
    return (
        [f"Where Python raises {names}, it does not check, and its result means nothing."]
        if names
        else []
    )


def _limits_in(step: Step, whole_outputs: Sequence[Local]) -> Iterator[str]:
    terms = [each for each in draft.parts_of(draft.operands_of(step)) if isinstance(each, Term)]
    groups = list(map(whole_operands, terms))
    if isinstance(step, draft.Repeat) and step.counter:
        groups.append([step.counter.start, step.counter.stop])
    if isinstance(step, draft.GiveBack):
        groups += [[value] for result, value in step.values.items() if result in whole_outputs]
    if any(map(may_not_fit, groups)):
        yield _WIDE
    if any(map(reads_nan_word, terms)):
        yield _NAN


def _listed(places: Mapping[str, None]) -> str:
    shown = list(places)[:_MOST_PLACES]
    return "; ".join(shown) + ("; and more" if len(places) > len(shown) else "")
