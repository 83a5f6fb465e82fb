"""The whole job: settle the types, write the code, and recheck it in its own language."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import cast

import numpy as np

from samebits import emit
from samebits.bits import DTYPES, Array, WordType, format_with_word, type_of
from samebits.bits.narrowing import narrow
from samebits.captures.probe import Field, random_inputs
from samebits.captures.table import Columns, Samples, iterate_rows, row_count, take_rows
from samebits.codegen.toolchains import ProgramFailed
from samebits.export.compiler import CompiledPort, compile_port
from samebits.export.edge_rows import Row, edge_rows
from samebits.export.harness import TOOLS, run_exported
from samebits.export.interpreter import Fuel, PastLimit, Stopped, TooLong, run_draft
from samebits.export.lifted_structures import with_fields_as_arguments
from samebits.ports.as_original import declared_inputs
from samebits.ports.port import arguments_at
from samebits.ports.python import PythonPort
from samebits.ports.results import named_outputs
from samebits.ports.symbolic.trials import Failure, call_safely
from samebits.support.errors import BadInput, suggest
from samebits.symbolic.terms import Unmodelled

_MOST_ROWS = 10_000_000
_USUAL_ROWS = 100
"""Of the samples, from which the inputs of an edge row that are not special are taken."""
_STEPS_PER_ROW = 30_000
"""An edge value as a loop's count would take hours. This is some thousand rounds."""
_STEPS_FOR_ALL_ROWS = 600_000
"""A few seconds."""


@dataclass(frozen=True)
class Export:
    source: str
    language: str
    function: str
    reference: str
    """What the samples were rechecked against. Edge rows always are against the Python port."""
    same: bool | None = None
    """None if there was nothing to run it with."""
    exact: int = 0
    total: int = 0
    edge_exact: int = 0
    edge_total: int = 0
    difference: str | None = None
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, object]:
        fields = {key: value for key, value in asdict(self).items() if key != "source"}
        return {"format": "samebits-export", "version": 1, **fields}

    def __str__(self) -> str:
        tool = TOOLS[self.language].name
        lines = [f"not rechecked: {tool} is not installed"]
        if self.same is not None:
            verdict = "same bits" if self.same else "DIFFERENT"
            rows = f"{self.exact:,} of {self.total:,} rows"
            lines = [f"{verdict}: in {tool}, {rows} match {self.reference}"]
        if self.edge_total:
            edges = f"{self.edge_exact:,} of {self.edge_total:,} rows"
            lines.append(f"  at branches and edge values, {edges} match the Python port")
        lines += [f"  {self.difference}"] if self.difference else []
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])


def export_port(
    port: PythonPort,
    language: str,
    samples: Samples | None = None,
    *,
    ranges: Sequence[Field] = (),
    count: int = 10_000,
    seed: int = 0,
) -> Export:
    """Types come from `samples`. Without them, an `int` parameter is i32 and any other f32.

    The edge values that are tried keep within `ranges`.
    """
    if language not in TOOLS:
        raise BadInput(f"there is no language {language!r}", suggest(language, TOOLS))
    port = with_fields_as_arguments(port)
    outputs: Mapping[str, WordType | None]
    if samples is None:
        inputs, outputs = _generated(port, count, seed)
    else:
        inputs = samples.inputs
        outputs = {name: type_of(values) for name, values in samples.expected.items()}
    try:
        compiled = compile_port(port, {name: type_of(inputs[name]) for name in inputs}, outputs)
        source = emit.source_of(compiled.file, cast(emit.Language, language))
    except Unmodelled as error:
        raise BadInput(f"{port.name} cannot be exported: {error}") from None
    except RecursionError:
        raise BadInput(f"{port.name} cannot be exported: it is nested too deeply") from None
    reference = "the Python port" if samples is None else "the original"
    export = Export(source, language, compiled.signature.name, reference, notes=(*compiled.limits,))
    if not TOOLS[language].find():
        return export
    edges = _edge_inputs(port, compiled, inputs, ranges, seed)
    export = replace(export, total=row_count(inputs), edge_total=row_count(edges))
    inputs = {name: np.concatenate([inputs[name], edges[name]]) for name in inputs}
    runnable = emit.source_of(compiled.file, "javascript") if language == "typescript" else source
    try:
        got = run_exported(language, runnable, compiled.signature, inputs)
    except ProgramFailed as failure:
        return replace(export, same=False, difference=f"it stopped: {failure}")
    types = compiled.signature.outputs
    python = {name: narrow(values, types[name]) for name, values in port.run(inputs, types).items()}
    expected = {name: values.copy() for name, values in python.items()}
    for name, values in samples.expected.items() if samples else ():
        expected[name][: export.total] = values
    return _judged(export, port, inputs, got, expected, python)


def _generated(port: PythonPort, count: int, seed: int) -> tuple[Columns, dict[str, None]]:
    """Random inputs on which the port returns, and the names of its outputs."""
    if not 1 <= count <= _MOST_ROWS or seed < 0:
        raise BadInput(f"the count must be from 1 to {_MOST_ROWS:,}, and the seed not negative")
    if not (fields := declared_inputs(port)):
        raise BadInput(f"{port.name} has no inputs")
    inputs = random_inputs(fields, count, seed=seed)
    kept, names, failure = list[int](), list[str](), None
    with port.own_modules():
        for row, values in enumerate(iterate_rows(inputs)):
            result = call_safely(port, dict(zip(inputs, values, strict=True)))
            if isinstance(result, Failure) and not (failure := result).is_behaviour:
                kept = []
                break
            if not isinstance(result, Failure):
                kept.append(row)
                names = names or list(named_outputs(result))
    if not kept and failure:
        raise BadInput(
            f"{port.call_text(arguments_at(inputs, row))} {failure.text}",
            hint="Give types and ranges with --against CAPTURE, or as --inputs n:i32=1..8.",
        )
    return take_rows(inputs, np.array(kept)), dict.fromkeys(names)


def _edge_inputs(
    port: PythonPort, compiled: CompiledPort, samples: Columns, ranges: Sequence[Field], seed: int
) -> Columns:
    """The edge rows on which the port returns, and which are within the stated limits."""
    stated, types = {field.name: field for field in ranges}, compiled.signature.inputs
    fields = [replace(stated.get(name, Field(name)), type=kind) for name, kind in types.items()]
    usual = list(iterate_rows({name: values[:_USUAL_ROWS] for name, values in samples.items()}))
    kept, steps_left = list[Row](), _STEPS_FOR_ALL_ROWS
    rows = edge_rows(port, compiled.draft, fields, usual, seed)
    with port.own_modules():
        for row in rows:
            allowed = min(_STEPS_PER_ROW, steps_left)
            fuel = Fuel(allowed)
            if _is_promised(compiled, row, fuel):
                result = call_safely(port, dict(zip(types, row, strict=True)))
                kept += [] if result is None or isinstance(result, Failure) else [row]
            steps_left -= allowed - fuel.steps
    return {
        name: np.array([row[at] for row in kept], DTYPES[kind])
        for at, (name, kind) in enumerate(types.items())
    }


def _is_promised(compiled: CompiledPort, row: Row, fuel: Fuel) -> bool:
    try:
        run_draft(compiled.draft.entry, row, compiled.whole_outputs, fuel)
    except (PastLimit, TooLong):
        return False
    except Stopped:
        # If Python does return here, the code is wrong, and running it will show that.
        return True
    return True


def differing(got: Array, expected: Array) -> Array:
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
    """The samples come first in each column, and then the edge rows."""
    wrong = {name: differing(got[name], expected[name]) for name in got}
    rows = np.flatnonzero(np.any(list(wrong.values()), axis=0))
    among_samples = int(np.count_nonzero(rows < export.total))
    export = replace(
        export,
        same=not len(rows),
        exact=export.total - among_samples,
        edge_exact=export.edge_total - (len(rows) - among_samples),
    )
    if not len(rows):
        return export
    row = int(rows[0])
    name = next(name for name in wrong if wrong[name][row])
    ours, theirs = (
        format_with_word(column[row], type_of(column)) if column.dtype.kind == "f" else column[row]
        for column in (got[name], expected[name])
    )
    difference = f"{port.call_text(arguments_at(inputs, row))} gives {name} = {ours}, not {theirs}"
    if not any(differing(got[name], python[name]).any() for name in got):
        blameless = "The Python port differs in the same way. `explain` may repair it."
        export = replace(export, notes=(*export.notes, blameless))
    return replace(export, difference=difference)
