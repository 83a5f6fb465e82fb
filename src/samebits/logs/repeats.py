"""A step function run across several frames, for a log that has only every Nth frame's state."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from samebits.bits import DTYPES, WordType, type_of
from samebits.bits.narrowing import narrow
from samebits.captures.table import Columns, take_rows
from samebits.ports.port import Port, PortFailure
from samebits.ports.python import PythonPort
from samebits.ports.results import outputs_of
from samebits.ports.source.functions import Driven

COUNT = "frames_to_run"
"""The input that says how many frames a row spans."""


def on_frame(name: str, number: int) -> str:
    """The input that holds a parameter's value on a row's first, second, ... frame."""
    return f"{name}_on_frame_{number}"


@dataclass(frozen=True)
class FrameSpan:
    parameters: Sequence[str]
    """The step's, in its order."""
    state: Mapping[str, str]
    """From each parameter that is carried on to the result that feeds it."""
    results: Sequence[str]
    varying: Sequence[str]
    """The parameters that have a value for each frame."""
    frames: int
    """The most that a row spans."""


def repeated(port: Port, span: FrameSpan) -> Port:
    """A Python step stays a Python port, so that `explain` and `fit` can read its source."""
    if isinstance(port, PythonPort):
        return PythonPort(Driven(port.function, lambda step: _looped(step, span)))
    return RepeatedPort(port, span)


def _looped(step: Callable[..., object], span: FrameSpan) -> Callable[..., object]:
    own = inspect.signature(step).parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [COUNT, *(on_frame(name, n + 1) for name in span.varying for n in range(span.frames))]
    kept = [each for each in own if each.name not in span.varying]
    named = [each for each in kept if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]

    def run(**arguments: object) -> object:
        own_inputs = {name: arguments.pop(name) for name in added}
        count, result = own_inputs[COUNT], None
        assert isinstance(count, int)
        for number in range(1, count + 1):
            arguments |= {name: own_inputs[on_frame(name, number)] for name in span.varying}
            result = step(**arguments)
            values = dict(zip(span.results, outputs_of(result, span.results), strict=True))
            arguments |= {name: values[each] for name, each in span.state.items()}
        return result

    run.__name__ = getattr(step, "__name__", run.__name__)
    vars(run)["__signature__"] = inspect.Signature(
        [
            *(each.replace(kind=keyword) for each in named),
            *(inspect.Parameter(name, keyword) for name in added),
            *(each for each in kept if each.kind is each.VAR_KEYWORD),
        ]
    )
    return run


class RepeatedPort(Port):
    """A port that is not Python. All rows take their first step together, then their second."""

    def __init__(self, port: Port, span: FrameSpan) -> None:
        self.name, self.parameters = port.name, None
        self.port, self.span = port, span

    @property
    def inner(self) -> Port:
        return self.port

    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, object] | None = None,
    ) -> Columns:
        span, counts = self.span, inputs[COUNT]
        own = {on_frame(name, n + 1) for name in span.varying for n in range(span.frames)}
        # `fit` passes its constants as further inputs.
        further = [name for name in inputs if name not in {*own, *span.parameters, COUNT}]
        given = {name: inputs.get(name, counts) for name in [*span.parameters, *further]}
        results = {name: np.zeros(len(counts), DTYPES[each]) for name, each in outputs.items()}
        for number in range(1, int(counts.max(initial=0)) + 1):
            rows = np.flatnonzero(counts >= number)
            given |= {name: inputs[on_frame(name, number)] for name in span.varying}
            try:
                got = self.port.run(take_rows(given, rows), outputs, constants)
            except PortFailure as failure:
                raise PortFailure(int(rows[failure.row]), failure.what, failure.hint) from failure
            for name, values in got.items():
                results[name][rows] = narrow(values, outputs[name])
            for name, result in span.state.items():
                given[name] = narrow(results[result], type_of(given[name]))
        return results
