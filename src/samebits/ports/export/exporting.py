"""The whole job: settle the types, translate, write, and recheck."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from samebits.bits import Array, WordType, format_with_word, type_of
from samebits.bits.narrowing import narrow
from samebits.captures.probe import random_inputs
from samebits.captures.table import Columns, Samples, iterate_rows, take_rows
from samebits.ports.as_original import declared_inputs
from samebits.ports.export.c import C
from samebits.ports.export.program import OuterType
from samebits.ports.export.rechecking import Crashed, is_installed, run_exported, tool_for
from samebits.ports.export.rust import Rust
from samebits.ports.export.tidying import tidy
from samebits.ports.export.translation import translate
from samebits.ports.export.typescript import TypeScript, with_types
from samebits.ports.export.writing import Writer
from samebits.ports.port import arguments_at
from samebits.ports.python import PythonPort
from samebits.ports.results import named_outputs
from samebits.ports.symbolic.trials import Failure, call_safely
from samebits.support.errors import BadInput, suggest
from samebits.symbolic.terms import Unmodelled

_WRITERS: dict[str, type[Writer]] = {"c": C, "rust": Rust, "typescript": TypeScript}
_MOST_ROWS = 10_000_000


@dataclass(frozen=True)
class Export:
    source: str
    language: str
    function: str
    reference: str
    """What the code was rechecked against."""
    same: bool | None = None
    """None if there was nothing to run it with."""
    exact: int = 0
    total: int = 0
    difference: str | None = None
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        keys = (
            "language",
            "function",
            "reference",
            "same",
            "exact",
            "total",
            "difference",
            "notes",
        )
        return {"format": "samebits-export", "version": 1} | {
            key: getattr(self, key) for key in keys
        }

    def __str__(self) -> str:
        tool = tool_for(self.language)[0]
        head = f"not rechecked: {tool} is not installed"
        if self.same is not None:
            verdict = "same bits" if self.same else "DIFFERENT"
            rows = f"{self.exact:,} of {self.total:,} rows"
            head = f"{verdict}: in {tool}, {rows} match {self.reference}"
        details = [f"  {self.difference}"] if self.difference else []
        return "\n".join([head, *details, *(f"note: {note}" for note in self.notes)])


def export_port(
    port: PythonPort,
    language: str,
    samples: Samples | None = None,
    *,
    count: int = 10_000,
    seed: int = 0,
) -> Export:
    """Types come from `samples`. Without them, an `int` parameter is i32 and any other f32."""
    if language not in _WRITERS:
        raise BadInput(f"there is no language {language!r}", suggest(language, _WRITERS))
    outputs: Mapping[str, WordType | None]
    if samples is None:
        inputs, outputs = _generated(port, count, seed)
    else:
        inputs = samples.inputs
        outputs = {name: type_of(values) for name, values in samples.expected.items()}
    try:
        program = translate(
            port, {name: type_of(values) for name, values in inputs.items()}, outputs
        )
        tidy(program)
        writer = _WRITERS[language](program)
        source = writer.source()
    except Unmodelled as error:
        raise BadInput(f"{port.name} cannot be exported: {error}") from None
    except RecursionError:
        raise BadInput(f"{port.name} cannot be exported: it is nested too deeply") from None
    notes = list(program.notes)
    if writer.library_calls:
        called = ", ".join(sorted(writer.library_calls))
        notes.append(f"The last bit of {called} depends on the math library.")
    reference = "the Python port" if samples is None else "the original"
    export = Export(
        with_types(source), language, writer.names[program.entry], reference, notes=tuple(notes)
    )
    if not is_installed(language):
        return export
    python = _narrowed(port.run(inputs, dict.fromkeys(outputs, "f64")), program.outputs)
    export = replace(export, total=len(next(iter(inputs.values()))))
    try:
        got = _narrowed(run_exported(writer, source, inputs), program.outputs)
    except Crashed as crash:
        return replace(export, same=False, difference=f"it stopped: {crash}")
    return _judged(
        export, port, inputs, got, python if samples is None else samples.expected, python
    )


def _generated(port: PythonPort, count: int, seed: int) -> tuple[Columns, dict[str, None]]:
    """Random inputs on which the port returns, and the names of its outputs."""
    if not 1 <= count <= _MOST_ROWS or seed < 0:
        raise BadInput(f"the count must be from 1 to {_MOST_ROWS:,}, and the seed not negative")
    if not (fields := declared_inputs(port)):
        raise BadInput(f"{port.name} has no inputs")
    inputs = random_inputs(fields, count, seed=seed)
    kept, names, failure = [], dict[str, Any](), None
    for row, values in enumerate(iterate_rows(inputs)):
        result = call_safely(port, dict(zip(inputs, values, strict=True)))
        if not isinstance(result, Failure):
            kept.append(row)
            names = names or named_outputs(result)
        elif not (failure := result).is_behaviour:
            kept = []
            break
    if not kept and failure:
        raise BadInput(
            f"{port.call_text(arguments_at(inputs, row))} {failure.text}",
            hint="Give types and ranges with --against CAPTURE, or as --inputs n:i32=1..8.",
        )
    return take_rows(inputs, np.array(kept)), dict.fromkeys(names)


def _narrowed(columns: Columns, types: Mapping[str, OuterType]) -> Columns:
    return {
        name: columns[name] if kind == "i64" else narrow(columns[name], kind)
        for name, kind in types.items()
    }


def _differing(got: Array, expected: Array) -> Array:
    """All NaNs are one, since languages and compilers make different ones."""
    if got.dtype.kind != "f":
        return np.asarray(got != expected)
    alike = (got == expected) & (np.signbit(got) == np.signbit(expected))
    return np.asarray(~(alike | (np.isnan(got) & np.isnan(expected))))


def _judged(
    export: Export,
    port: PythonPort,
    inputs: Columns,
    got: Columns,
    expected: Columns,
    python: Columns,
) -> Export:
    wrong = {name: _differing(got[name], expected[name]) for name in got}
    rows = np.flatnonzero(np.any(list(wrong.values()), axis=0))
    export = replace(export, same=not len(rows), exact=export.total - len(rows))
    if not len(rows):
        return export
    row = int(rows[0])
    name = next(name for name in wrong if wrong[name][row])
    ours, theirs = (
        format_with_word(column[row], type_of(column)) if column.dtype.kind == "f" else column[row]
        for column in (got[name], expected[name])
    )
    difference = f"{port.call_text(arguments_at(inputs, row))} gives {name} = {ours}, not {theirs}"
    if not any(_differing(got[name], python[name]).any() for name in got):
        export = replace(
            export,
            notes=(
                *export.notes,
                "The Python port differs in the same way. `explain` may repair it.",
            ),
        )
    return replace(export, difference=difference)
