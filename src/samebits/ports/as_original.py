"""A function in any language, used as the original."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np

from samebits.bits.narrowing import narrow
from samebits.captures.probe import Field, Probe, random_inputs
from samebits.captures.table import Columns
from samebits.ports.library import LibraryPort
from samebits.ports.port import Port, PortFailure
from samebits.ports.python import PythonPort
from samebits.ports.results import named_outputs
from samebits.support.errors import BadInput


class PortProbe(Probe):
    def __init__(self, port: Port, inputs: Sequence[Field], outputs: Sequence[Field]) -> None:
        self.port = port
        self.name = port.name
        self.inputs = tuple(inputs)
        self.outputs = tuple(outputs)

    def run(self, inputs: Columns) -> Columns:
        types = {field.name: field.type for field in self.outputs}
        try:
            results = self.port.run(
                {field.name: inputs[field.name] for field in self.inputs}, types
            )
        except PortFailure as failure:
            raise BadInput(f"the original, {failure.message}", failure.hint) from failure
        return {name: narrow(values, types[name]) for name, values in results.items()}

    def provenance(self) -> dict[str, Any]:
        if isinstance(self.port, LibraryPort):
            return {"probe": self.name, "sha256": sha256(self.port.path.read_bytes()).hexdigest()}
        return {"probe": self.name}


def declared_inputs(port: Port) -> list[Field]:
    """The required parameters: i32 where annotated `int`, and f32 otherwise."""
    return [
        Field(parameter.name, "i32" if parameter.kind is int else "f32")
        for parameter in port.parameters or ()
        if parameter.required
    ]


def observed_outputs(port: PythonPort, inputs: Sequence[Field]) -> list[Field]:
    """The outputs that some calls return: i32 where they are all integers, and f32 otherwise."""
    results: list[dict[str, Any]] = []
    port.call_each(random_inputs(inputs, 32), lambda result: results.append(named_outputs(result)))
    return [
        Field(name, "i32" if all(_is_integer(each.get(name)) for each in results) else "f32")
        for name in results[0]
    ]


def _is_integer(value: Any) -> bool:
    return isinstance(value, int | np.integer | np.bool_)
