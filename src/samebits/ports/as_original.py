"""A function in any language, used as the original."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from samebits.bits import Array, WordType, f32, is_integer_type
from samebits.bits.narrowing import fits_width, has_floats, narrow, same_values
from samebits.captures.field_specs import parse_field
from samebits.captures.names import find_name
from samebits.captures.probe import Field, Probe, random_inputs
from samebits.captures.table import Columns
from samebits.ports.command import CommandPort
from samebits.ports.port import Port, PortFailure
from samebits.ports.python import PythonPort
from samebits.ports.results import named_outputs, number_array
from samebits.ports.shapes import match_outputs
from samebits.ports.typed import TypedPort
from samebits.support.errors import BadInput


class PortProbe(Probe):
    def __init__(
        self,
        port: Port,
        inputs: Sequence[Field],
        outputs: Sequence[Field],
        assumed: Collection[str] = (),
    ) -> None:
        """`assumed` names the outputs whose type the user did not state."""
        self.port = port
        self._assumed = assumed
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
        for name in self._assumed:
            if self._loses_integers(name, results[name], types[name]):
                raise BadInput(
                    f"the original, {self.name}, returns integers for {name} that do not fit in "
                    f"the assumed type, {types[name]}",
                    hint=f"State the type, such as --outputs {name}:u64.",
                )
        return {name: narrow(values, types[name]) for name, values in results.items()}

    def _loses_integers(self, name: str, values: Array, word_type: WordType) -> bool:
        if isinstance(self.port, CommandPort) and name in self.port.rounded_integers:
            return True
        if has_floats(values):
            return False
        if not is_integer_type(word_type):
            return not same_values(narrow(values, word_type), values).all()
        return not fits_width(values, word_type)

    def provenance(self) -> dict[str, object]:
        return self.port.provenance()

    def generate(self, count: int, *, seed: int = 0) -> Columns:
        if isinstance(self.port, TypedPort):
            return self.port.generate(self.inputs, count, seed)
        return super().generate(count, seed=seed)


def declared_inputs(port: Port) -> list[Field]:
    """The required parameters: i32 where annotated `int`, and f32 otherwise.

    A port in a typed language states them itself.
    """
    if isinstance(port, TypedPort):
        return list(port.inputs)
    return [
        Field(parameter.name, "i32" if parameter.kind is int else "f32")
        for parameter in port.parameters or ()
        if parameter.required
    ]


def inputs_like(function: PythonPort, port: TypedPort) -> list[Field]:
    """The inputs of a Python original, in the types that the port's source gives them.

    An annotation `int` still holds against a float.
    """
    declared = declared_inputs(function)
    typed = port.for_columns({each.name: each.type for each in declared})
    own, fields = {each.name: each for each in typed.inputs}, []
    for field in declared:
        other = own.get(find_name(field.name, own) or "", field)
        holds = is_integer_type(field.type) and not is_integer_type(other.type)
        fields.append(field if holds else replace(other, name=field.name))
    return fields


def typed_outputs(port: TypedPort, specs: Sequence[str]) -> list[Field]:
    """The outputs that the user picked, or else all, in the source's types unless one is stated."""
    if not specs:
        return list(port.outputs)
    picked = [parse_field(spec) for spec in specs]
    own = [field.name for field in port.outputs]
    places = match_outputs(port.name, own, [field.name for field in picked])
    return [
        field if ":" in spec else Field(field.name, port.outputs[place].type)
        for spec, field, place in zip(specs, picked, places, strict=True)
    ]


def observed_outputs(
    port: PythonPort, inputs: Sequence[Field], like: Port | None = None
) -> list[Field]:
    """The outputs that some calls return: integers as wide as they need, and f32 otherwise.

    But a float is an f64 if it needs to be, and the source of `like` returns one there.
    """
    results: list[dict[str, object]] = []
    port.call_each(random_inputs(inputs, 32), lambda result: results.append(named_outputs(result)))
    columns = {name: [each.get(name) for each in results] for name in results[0]}
    types = {name: _type_for(values) for name, values in columns.items()}
    if isinstance(like, TypedPort):
        with suppress(BadInput):  # The comparison itself says which output is missing.
            for field in typed_outputs(like, list(columns)):
                if field.type == "f64" and any(map(_needs_f64, columns[field.name])):
                    types[field.name] = "f64"
    return [Field(name, kind) for name, kind in types.items()]


def _needs_f64(value: object) -> bool:
    return isinstance(value, float) and value == value and f32(value) != value


def _type_for(results: Sequence[object]) -> WordType:
    if not all(isinstance(each, int | np.integer | np.bool_) for each in results):
        return "f32"
    values = number_array(results)
    if fits_width(values, "i32"):
        return "i32"
    return "i64" if same_values(narrow(values, "i64"), values).all() else "u64"
