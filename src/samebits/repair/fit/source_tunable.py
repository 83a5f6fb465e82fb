"""A port that is built from source, as a function of the constants in its text.

Building it for each point would take far too long, so the points are tried on traces. To find the
constants in those, the port is first rebuilt with a *marker* for each: a value near its own that
nothing else has. What is reported comes from building the port with the fitted values.
"""

from dataclasses import replace

import numpy as np

from samebits.bits import Array, f32
from samebits.captures.table import Columns, Samples
from samebits.ports.languages.source_port import SourcePort
from samebits.repair.budget import Budget
from samebits.repair.fit.constants import WantedConstant, as_number
from samebits.repair.fit.tunable import Tunable, output_types
from samebits.repair.languages.numbers import PortNumbers, Spelling
from samebits.repair.languages.subject import SourceSubject
from samebits.repair.model.trees import Candidate
from samebits.repair.tape.evaluator import Evaluator
from samebits.support.errors import BadInput, suggest

_MARKER_STEP = 37 * 2.0**-22
"""Relative. Small, so that the rows keep to their paths, and no number that people type."""


def suggested_in_source(numbers: PortNumbers) -> list[WantedConstant]:
    """The named constants, and the entry's literals that are not whole numbers."""
    literals = [repr(each) for each in numbers.in_entry if each % 1]
    return [WantedConstant(name) for name in (*numbers.named, *literals)]


def numbers_of(port: SourcePort, samples: Samples, budget: Budget) -> PortNumbers:
    return PortNumbers(SourceSubject(port, (), samples.inputs, budget).inventory)


class SourceTunable(Tunable):
    def __init__(
        self,
        numbers: PortNumbers,
        constants: list[WantedConstant],
        samples: Samples,
        budget: Budget,
    ) -> None:
        self._numbers, self.budget = numbers, budget
        self._places = [self._spellings(each.name) for each in constants]
        self.constants = [
            each if each.start is not None or each.scan else replace(each, start=places[0].value)
            for each, places in zip(constants, self._places, strict=True)
        ]
        markers = [
            f32((places[0].value or 2.0**-10) * (1 + number * _MARKER_STEP))
            for number, places in enumerate(self._places, 1)
        ]
        subject = SourceSubject(self._revised(markers), (), samples.inputs, budget)
        self._written = subject.sites.written
        self._literals = [
            [index for index, value in enumerate(self._written.values) if f32(value) == marker]
            for marker in markers
        ]
        self._evaluator = Evaluator(
            subject.sites, subject.tracer, samples, budget, ignore_zero_sign=True
        )
        self._rows: dict[bytes, Array] = {}
        widths = [
            2 if each.itemsize == 8 and each.dtype.kind != "f" else 1
            for each in samples.expected.values()
        ]
        self._columns = np.cumsum([0, *widths[:-1]])
        """The evaluator has two columns for a 64-bit integer."""

    def _spellings(self, name: str) -> list[Spelling]:
        numbers, value = self._numbers, as_number(name)
        if name in numbers.named:
            return [numbers.named[name]]
        if value is not None and value in numbers.literals:
            return numbers.literals[value]
        raise BadInput(
            f"no parameter, float constant or literal {name} is used in the port's arithmetic",
            hint=suggest(name, [*numbers.named, *map(repr, numbers.literals)]),
        )

    def _revised(self, values: list[float]) -> SourcePort:
        pairs = zip(self._places, values, strict=True)
        return self._numbers.revised({each: value for places, value in pairs for each in places})

    def run(self, point: Array, samples: Samples) -> Columns:
        return self._revised(point.tolist()).run(samples.inputs, output_types(samples))

    def _candidate(self, point: Array) -> Candidate:
        pairs = zip(self._literals, point.tolist(), strict=True)
        return self._written.with_values({each: value for own, value in pairs for each in own})

    def outputs(self, points: Array, samples: Samples) -> Array:
        evaluator = self._evaluator
        key = b"".join(each.tobytes() for each in samples.inputs.values())
        outputs = np.full((len(points), len(samples), len(samples.expected)), np.nan)
        if key not in self._rows and len(points):
            self._rows[key] = evaluator.add_rows(samples.inputs, samples.expected)
            evaluator.trace(self._candidate(points[0]), self._rows[key].tolist())
        for place, point in enumerate(points):
            with evaluator.scratch():
                outputs[place] = evaluator.outputs(self._candidate(point), self._rows[key])[
                    :, self._columns
                ]
        return outputs
