"""Which of a log's fields a step function takes, and which it returns."""

import ast
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from samebits.bits import Array, WordType
from samebits.bits.narrowing import widen
from samebits.captures.names import find_name, split_type
from samebits.captures.table import Columns
from samebits.logs.field_names import pair_names
from samebits.logs.history import History
from samebits.logs.rows import is_filled
from samebits.logs.styles import real_value
from samebits.ports.command import CommandPort
from samebits.ports.languages.harness import HarnessPort
from samebits.ports.port import Port
from samebits.ports.python import PythonPort
from samebits.ports.results import named_outputs
from samebits.ports.source.functions import read_function
from samebits.support.errors import BadInput, suggest

_TRIAL_ROWS = 40
"""Enough to tell which result follows which field, and quick for a slow port."""
# Each trial may start a process. Past this many, the user had better name the results.
_MOST_TRIALS = 130
_UNNAMED = re.compile(r"result(?:_\d+)?")
_NEXT_VALUE = re.compile(r"^(?:new|next|out)_?|_?(?:new|next|out)$", re.IGNORECASE)


@dataclass(frozen=True)
class StepSignature:
    inputs: Mapping[str, str]
    """From each parameter to the field that feeds it."""
    outputs: Mapping[str, str]
    """From the name of each result, in the order returned, to its field."""
    types: Mapping[str, WordType]
    """The types that the user stated for fields."""

    @property
    def state(self) -> dict[str, str]:
        """From each parameter that the step also returns to the name of that result."""
        returned = {field: name for name, field in self.outputs.items()}
        return {name: returned[field] for name, field in self.inputs.items() if field in returned}


def find_signature(
    port: Port,
    history: History,
    inputs: Sequence[str],
    outputs: Sequence[str],
    constants: Mapping[str, object],
) -> StepSignature:
    """`constants` are the parameters that no field feeds, with values to try the step on."""
    fields = history.numeric_fields()
    types: dict[str, WordType] = {}

    def picked(specs: Sequence[str]) -> dict[str, str]:
        found = {}
        for name, word_type in (split_type(spec, spec) for spec in specs):
            found[name] = pair_names(fields, [name]).get(name) or history.log.require(name)
            types.update({found[name]: word_type} if word_type else {})
        return found

    given, returned = picked(inputs), picked(outputs)
    if port.parameters is not None:
        given = _fed_parameters(port, history, fields, constants)
    elif not given and isinstance(port, CommandPort):
        given = {name: name for name in fields if name not in constants}
    elif not given or not (returned or isinstance(port, CommandPort)):
        raise BadInput(
            f"{port.name} does not name its parameters and results",
            hint="List the log's fields in its order, such as --inputs x,v,dt --outputs x,v.",
        )
    if not returned:
        returned = _returned_fields(port, history, fields, given, types, constants)
    signature = StepSignature(given, returned, types)
    if not signature.state:
        raise BadInput(
            f"{port.name} returns none of its parameters, so it has no state to step",
            hint="Return the new state under the parameters' names, or list it with --outputs.",
        )
    return signature


def _fed_parameters(
    port: Port, history: History, fields: Sequence[str], constants: Collection[str]
) -> dict[str, str]:
    wanted = [each for each in port.parameters or () if each.name not in constants]
    given = pair_names(fields, [each.name for each in wanted])
    if isinstance(port, HarnessPort):
        short = _member_names([each.name for each in wanted])
        for each in sorted(wanted, key=lambda each: not each.required):
            free = [field for field in fields if field not in given.values()]
            member = short.get(each.name)
            if each.name not in given and member and (paired := pair_names(free, [member])):
                given[each.name] = paired[member]
    for each in wanted:
        if each.required and each.name not in given:
            hint = suggest(each.name, fields, list_up_to=40) or ""
            raise BadInput(
                f"{port.name} takes {each.name!r}, but {history.log.name} has no such field "
                "of numbers",
                hint=f"{hint} Map one with --rename FIELD={each.name}.".strip(),
            )
    if port.takes_any_name:
        given |= {name: name for name in fields if name not in given.values()}
    return given


def _member_names(columns: Sequence[str]) -> dict[str, str]:
    """`body_x` and `body_v` are the members of one structure, which a log may call `x` and `v`."""
    parts = {column: column.partition("_") for column in columns}
    owners = Counter(owner for owner, _, member in parts.values() if member)
    return {
        column: member
        for column, (owner, _, member) in parts.items()
        if owners[owner] > 1 and member[:1].isalpha()
    }


def _returned_fields(
    port: Port,
    history: History,
    fields: Sequence[str],
    given: Mapping[str, str],
    types: Mapping[str, WordType],
    constants: Mapping[str, object],
) -> dict[str, str]:
    """Try the step on some rows, and see what comes back."""
    filled = np.all([is_filled(history.rows.column(name)) for name in given.values()], axis=0)
    usable = np.flatnonzero(filled) if filled.any() else np.arange(len(filled))
    usable = usable[np.argsort(history.rows.entities[usable], kind="stable")]
    starts = np.arange(0, len(usable), 1 + len(usable) // _TRIAL_ROWS)
    rows = usable[np.concatenate([starts, np.minimum(starts + 1, len(usable) - 1)])]
    typed = history.typed(list(dict.fromkeys(given.values())), types, rows).columns
    before = {name: typed[field][: len(starts)] for name, field in given.items()}
    after = {name: typed[field][len(starts) :] for name, field in given.items()}
    names = list(_trial(port, before, constants))
    if all(map(_UNNAMED.fullmatch, names)):
        written = _returned_variables(port, len(names))
        known = [name if name and find_name(name, [*given, *fields]) else None for name in written]
        names = _name_by_trials(port, known, before, after, constants)
    returned: dict[str, str] = {}
    short = _member_names(names) if isinstance(port, HarnessPort) else {}
    for name in names:
        for spelling in (name, _NEXT_VALUE.sub("", name), short.get(name, name)):
            field = given.get(spelling) or pair_names(fields, [spelling]).get(spelling)
            if field and name not in returned and field not in returned.values():
                returned[name] = field
    return returned


def _trial(port: Port, inputs: Columns, constants: Mapping[str, object]) -> dict[str, Array]:
    if isinstance(port, HarnessPort):
        results = port.run_fields(port.arguments(inputs, constants))
        return {name: widen(values) for name, values in results.items()}
    answers: list[Mapping[str, object]] = []
    if isinstance(port, PythonPort):
        port.call_each(inputs, lambda result: answers.append(named_outputs(result)), constants)
    elif isinstance(port, CommandPort):
        answers += port.named_answers(inputs, constants)
    else:
        raise BadInput(
            f"{port.name} does not name its results",
            hint="List the log's fields that it returns, in order, such as --outputs x,v.",
        )
    return {
        name: np.array([real_value(str(each.get(name))) for each in answers], np.float64)
        for name in answers[0]
    }


def _name_by_trials(
    port: Port,
    known: Sequence[str | None],
    before: Columns,
    after: Columns,
    constants: Mapping[str, object],
) -> list[str]:
    """Name those members of a tuple that the `return` statement does not.

    Each choice of parameters is tried as the state. The one wins under which the results come
    nearest to the log's next values.
    """
    places = [at for at, name in enumerate(known) if name is None]
    if not places:
        return [name for name in known if name]
    from scipy.optimize import linear_sum_assignment

    free = [name for name in before if name not in known]
    if not 0 < math.comb(len(free), len(places)) <= _MOST_TRIALS:
        raise BadInput(
            f"{port.name} returns {len(known)} values without names",
            hint="Return a dictionary, or list their fields in order with --outputs.",
        )
    choices = []
    for state in combinations(free, len(places)):
        inputs = {name: (before if name in (*state, *known) else after)[name] for name in before}
        results = list(_trial(port, inputs, constants).values())
        # A log of every Nth frame has moved on, so likeness to the value before counts as well.
        costs = np.array(
            [
                [
                    _gap(results[at], after[name]) + _gap(results[at], before[name]) / 4
                    for name in state
                ]
                for at in places
            ]
        )
        matching = linear_sum_assignment(costs)
        choices.append((costs[matching].sum(), [state[column] for column in matching[1]]))
    chosen = iter(min(choices, key=lambda choice: choice[0])[1])
    return [name or next(chosen) for name in known]


def _gap(results: Array, logged: Array) -> float:
    """The mean relative difference, from 0 to 1."""
    wide = widen(logged)
    with np.errstate(all="ignore"):
        return float(
            np.nan_to_num(np.abs(results - wide) / (np.abs(results) + np.abs(wide))).mean()
        )


def _returned_variables(port: Port, count: int) -> list[str | None]:
    """For `return x, f32(new_v)`: x and v."""
    unknown: list[str | None] = [None] * count
    if not isinstance(port, PythonPort):
        return unknown
    try:
        node = read_function(port.function).node
    except BadInput:
        return unknown
    last = node.body if isinstance(node, ast.Lambda) else node.body[-1]
    value = last.value if isinstance(last, ast.Return) else last
    members = value.elts if isinstance(value, ast.Tuple | ast.List) else [value]
    names: list[str | None] = []
    for member in members:
        while isinstance(member, ast.Call) and len(member.args) == 1:
            member = member.args[0]
        names.append(_NEXT_VALUE.sub("", member.id) if isinstance(member, ast.Name) else None)
    return names if len(names) == count else unknown
