"""A port whose source or signature states the type of each input and output."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from samebits.bits import DTYPES, Array, WordType, is_integer_type
from samebits.bits.narrowing import narrow, same_values
from samebits.captures.probe import Field, random_inputs
from samebits.captures.table import Columns, row_count, take_rows
from samebits.ir.programs import RowProgram
from samebits.ports.port import Parameter, Port, PortFailure
from samebits.ports.shapes import match_outputs
from samebits.support.errors import BadInput, suggest
from samebits.symbolic.terms import Unmodelled

_MOST_FAILURES = 12
"""After each failure a process has to be started again, and these few show what is wrong."""


class Attempted(NamedTuple):
    outputs: Columns
    """They mean nothing in a row that failed. There are fewer rows if too many did."""
    failures: dict[int, PortFailure]


class TypedPort(Port):
    """A subclass calls this constructor, and runs rows in the types that it stated."""

    parameters: tuple[Parameter, ...]

    def __init__(self, name: str, inputs: Sequence[Field], outputs: Sequence[Field]) -> None:
        if not outputs:
            raise BadInput(f"{name} returns nothing and changes no parameter")
        self.name = name
        self.inputs = tuple(inputs)
        """The parameters as columns, typed by the source. `v[3]` is `v_0` to `v_2`."""
        self.outputs = tuple(outputs)
        changed = {field.name for field in outputs}
        self.parameters = tuple(
            Parameter(
                field.name,
                required=field.name not in changed,
                kind=int if is_integer_type(field.type) else float,
                is_output=field.name in changed,
            )
            for field in inputs
        )

    @abstractmethod
    def run_fields(self, arguments: Columns) -> Columns:
        """Each of `self.outputs`, for columns that `arguments` gave."""

    def program(self) -> RowProgram:
        """The port as IR, for proofs and explanations."""
        raise Unmodelled(
            f"{self.name} is not given as source or machine code, so it can only be run"
        )

    def program_to_prove(self) -> RowProgram:
        """The same, but it raises `Unmodelled` where the real build may have read it otherwise."""
        return self.program()

    def for_columns(self, types: Mapping[str, WordType]) -> "TypedPort":
        """The port for inputs of these types, which matters only where the source states none."""
        return self

    def generate(self, fields: Sequence[Field], count: int, seed: int) -> Columns:
        """Rows for it as an original. `fields` are its inputs, perhaps with other ranges."""
        return random_inputs(fields, count, seed=seed)

    def attempt(self, arguments: Columns) -> Attempted:
        """Like `run_fields`, but it goes on after a row that fails."""
        count, done = row_count(arguments), 0
        outputs = {each.name: np.zeros(count, DTYPES[each.type]) for each in self.outputs}
        failures: dict[int, PortFailure] = {}

        def run(rows: slice) -> None:
            for name, values in self.run_fields(take_rows(arguments, rows)).items():
                outputs[name][rows] = values

        while done < count and len(failures) < _MOST_FAILURES:
            try:
                run(slice(done, count))
                done = count
            except PortFailure as failure:
                failures[failed := done + failure.row] = failure
                if failed > done:
                    run(slice(done, failed))
                done = failed + 1
                if not failure.is_behaviour:
                    break
        return Attempted(take_rows(outputs, slice(done)), failures)

    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, object] | None = None,
    ) -> Columns:
        names = [field.name for field in self.outputs]
        picked = [names[at] for at in match_outputs(self.name, names, list(outputs))]
        self.spare_outputs |= set(names) - set(picked)
        results = self.run_fields(self.arguments(inputs, constants))
        return {wanted: results[name] for wanted, name in zip(outputs, picked, strict=True)}

    def arguments(
        self, inputs: Columns, constants: Mapping[str, object] | None = None, count: int = 0
    ) -> Columns:
        """A column for each of `self.inputs`, in its type. An output not given starts as 0."""
        count, known = count or row_count(inputs), [field.name for field in self.inputs]
        given = dict(inputs)
        for name, value in (constants or {}).items():
            if name not in known:
                raise BadInput(f"{self.name} has no parameter {name!r}", suggest(name, known))
            if not isinstance(value, int | float | np.number):
                raise BadInput(f"{name} is {value!r}, but {self.name} takes only numbers")
            given[name] = np.full(count, int(value) if isinstance(value, bool) else value)
        for parameter in self.parameters:
            if parameter.required and parameter.name not in given:
                raise BadInput(f"{self.name} takes {parameter.name!r}, but nothing gives it")
        return {
            field.name: self._as_argument(given.get(field.name, np.zeros(count, np.uint8)), field)
            for field in self.inputs
        }

    def _as_argument(self, values: Array, field: Field) -> Array:
        """A float is rounded, as in a call. An integer may change its sign, but loses no bit."""
        converted = narrow(values, field.type)
        if is_integer_type(field.type):
            signed, unsigned = (converted.view(f"{kind}{converted.itemsize}") for kind in "iu")
            kept = same_values(signed, values) | same_values(unsigned, values)
            if not kept.all():
                row = int(np.argmin(kept))
                what = f"{field.name} is {values[row]}, but {self.name} takes it as {field.type}"
                raise PortFailure(row, what)
        return converted
