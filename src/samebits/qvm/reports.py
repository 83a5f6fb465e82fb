"""Machine reports: what ran on which binary, with every fixture, in bytes that repeat."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from samebits.captures.table import Columns
from samebits.qvm.cases import Case
from samebits.qvm.faults import Fault
from samebits.qvm.flow import function_at
from samebits.qvm.interpreter import QvmInterpreter
from samebits.qvm.lookup import Lookup
from samebits.qvm.observer import Handling, Observer
from samebits.qvm.probes.live_probe import BoundProbe
from samebits.qvm.probes.plans import Cell
from samebits.qvm.probes.rows import RowRunner, to_rows
from samebits.qvm.reach import reachable, spans
from samebits.qvm.runner import InterpreterEngine, run_cases
from samebits.support.files import StrPath, check_format, read_bytes, read_json, record_fields

_FORMAT = "samebits-qvm-report"
_EXCERPT = 60

Report = dict[str, Any]


class _Survey(Observer):
    """Counts calls, and notes what is read from the fresh image because no fixture wrote it."""

    def __init__(self, interpreter: QvmInterpreter) -> None:
        self.calls: Counter[tuple[Handling, int]] = Counter()
        self.unsupplied: set[int] = set()
        self.written: set[int] = set()
        self.interpreter = interpreter
        interpreter.observers.append(self)

    def calling(self, target: int, handling: Handling) -> None:
        self.calls[handling, target] += 1

    def writing(self, address: int, content: bytes) -> None:
        self.written.update(range(address, address + len(content)))

    def reading(self, address: int, length: int) -> None:
        if self.interpreter.running:
            self.unsupplied |= set(range(address, address + length)) - self.written


def case_report(engine: InterpreterEngine, cases: Iterable[Case], lookup: Lookup) -> Report:
    survey = _Survey(engine.machine.interpreter)
    fixtures, entries = [], set()
    for result in run_cases(engine.image, cases, engine=engine):
        outcome = result.to_json()
        del outcome["name"]
        fixtures.append({**result.case.to_json(), "result": outcome})
        entries.add(result.case.entry)
        survey.written.clear()
    return _report(survey, lookup, sorted(entries), None, {}, fixtures, engine.machine.strict)


def probe_report(
    probe: BoundProbe, inputs: Columns, lookup: Lookup, *, strict: bool = False
) -> Report:
    plan = probe.plan
    runner = RowRunner(plan, strict=strict)
    survey = _Survey(runner.machine.interpreter)
    fixtures = []
    for row in to_rows(plan.inputs, inputs).tolist():
        survey.written.clear()
        result: dict[str, object]
        try:
            outputs = runner.run(row)
            result = {"outputs": _named(plan.outputs, outputs)}
            if dependence := runner.dependence(row, outputs):
                result["depends_on"] = dependence.to_json()
        except Fault as fault:
            result = {"error": str(fault)}
        fixtures.append({"inputs": _named(plan.inputs, row), "result": result})
    declaration = {
        "name": probe.name,
        "start": plan.start,
        "stop": plan.stop,
        "stack_pointer": plan.stack_pointer,
        "stack": plan.stack,
        "memory": {str(address): content.hex() for address, content in plan.fixed},
        "inputs": {cell.name: [cell.storage, cell.kind, cell.at] for cell in plan.inputs},
        "outputs": {cell.name: [cell.storage, cell.kind, cell.at] for cell in plan.outputs},
    }
    return _report(
        survey, lookup, [plan.start], plan.stop, {"probe": declaration}, fixtures, strict
    )


def _named(cells: Iterable[Cell], words: Iterable[int]) -> dict[str, int]:
    return {cell.name: word for cell, word in zip(cells, words, strict=True)}


def _report(
    survey: _Survey,
    lookup: Lookup,
    starts: list[int],
    stop: int | None,
    subject: Report,
    fixtures: list[Report],
    strict: bool,
) -> Report:
    run, image = survey.interpreter, lookup.image
    handled = {target for handling, target in survey.calls}
    entered = [
        target for handling, target in survey.calls if handling == "evaluated" and target >= 0
    ]
    possible = reachable(image, [*starts, *entered], stop=stop, skip=image.entries)
    functions = sorted({image.function_range(index).start for index in possible})
    uncalled = {
        call.target
        for entry in functions
        for call in function_at(image, entry).calls
        if call.index in possible and call.target is not None and call.target not in handled
    }

    def callees(wanted: Handling) -> list[Report]:
        return [
            {"target": target, "name": lookup.callee_label(target), "calls": count}
            for (handling, target), count in sorted(survey.calls.items())
            if handling == wanted
        ]

    return {
        "format": _FORMAT,
        "version": 1,
        "binary": {
            "sha256": image.sha256,
            "bytes": len(image.content),
            "instructions": len(image.ops),
            "module": image.module,
        },
        "profile": run.profile.name,
        "strict": strict,
        **subject,
        "functions": [
            {
                "entry": entry,
                "name": lookup.callee_label(entry),
                "covered": spans(i for i in image.function_range(entry) if run.visited[i]),
                "unreached": spans(
                    i for i in image.function_range(entry) if i in possible and not run.visited[i]
                ),
            }
            for entry in functions
        ],
        "evaluated": callees("evaluated"),
        "supplied": callees("supplied"),
        "omitted": callees("recorded"),
        "never_called": [{"target": t, "name": lookup.callee_label(t)} for t in sorted(uncalled)],
        "read_from_image": spans(survey.unsupplied),
        "fixtures": fixtures,
    }


def report_text(report: Report) -> str:
    """JSON with a line for each item of a list, so that a diff shows the fixture that changed."""

    def member(key: str, value: object) -> str:
        if not isinstance(value, list) or not value:
            return f' "{key}": {json.dumps(value)}'
        return f' "{key}": [\n' + ",\n".join(f"  {json.dumps(item)}" for item in value) + "\n ]"

    return "{\n" + ",\n".join(member(key, value) for key, value in report.items()) + "\n}\n"


def first_difference(report: Report, path: StrPath) -> str | None:
    """Where the saved report differs from this one, or None if their bytes are the same."""
    saved, fresh = read_bytes(path), report_text(report).encode()
    if saved == fresh:
        return None
    with record_fields(str(path)):
        check_format(read_json(path), _FORMAT, 1, str(path))
    pairs = zip_longest(saved.splitlines(True), fresh.splitlines(True), fillvalue=b"")
    number, (old, new) = next(item for item in enumerate(pairs, 1) if item[1][0] != item[1][1])
    column = next(at for at, (a, b) in enumerate(zip_longest(old, new)) if a != b)
    excerpt = slice(max(column - _EXCERPT // 2, 0), column + _EXCERPT // 2)
    return (
        f"line {number}, column {column + 1}\n"
        f"  saved: {repr(old[excerpt])[2:-1]}\n  now:   {repr(new[excerpt])[2:-1]}"
    )
