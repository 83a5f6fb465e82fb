"""A port that is any command: one JSON object a row in, one answer a row out.

Each batch is one run of the command, whose input is then closed, so the command need not flush.
"""

import json
import math
from collections.abc import Mapping, Sequence

from samebits.bits import Array, WordType, is_integer_type
from samebits.bits.spelling import as_binary64, exact_number
from samebits.captures.cells import holds_integers, parse_column
from samebits.captures.records import Spelling, cells_of
from samebits.captures.table import Columns, iterate_rows
from samebits.ports.port import Port, PortFailure
from samebits.ports.process import DEFAULT_TIMEOUT, JsonLinesProcess, ProcessStopped, split_command
from samebits.ports.results import number_array, outputs_of
from samebits.support.errors import BadInput

__all__ = ["CommandPort", "JsonLinesProcess"]

_BATCH_ROWS = 100_000
"""Enough that starting the command costs little, and few enough to keep its answers in memory."""


class CommandPort(Port):
    def __init__(self, command: str | Sequence[str], *, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._words = split_command(command)
        self._timeout = timeout
        self.name = " ".join(self._words)
        self.parameters = None
        self.rounded_integers: set[str] = set()
        """Outputs answered with integers alone, which the float type asked for did not hold."""

    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, object] | None = None,
    ) -> Columns:
        requests = [
            _request({**dict(zip(inputs, values, strict=True)), **(constants or {})})
            for values in iterate_rows(inputs)
        ]
        rows: list[Sequence[str]] = []
        spare: set[str] = set()
        for start in range(0, len(requests), _BATCH_ROWS):
            batch = requests[start : start + _BATCH_ROWS]
            answers, stop = self._ask(batch)
            for row, answer in enumerate(answers, start):
                rows.append(self._cells(answer, row, outputs, spare))
            if stop and len(answers) == len(batch):
                raise stop
            if stop:
                row = start + self._culprit(batch, len(answers))
                what = stop.what if isinstance(stop, ProcessStopped) else "gave a bad answer"
                detail = "" if isinstance(stop, ProcessStopped) else f": {stop}"
                raise PortFailure(row, f"on {requests[row]}, {self.name} {what}{detail}")
        self.spare_outputs |= spare
        return {
            name: self._column([cells[index] for cells in rows], word_type, name)
            for index, (name, word_type) in enumerate(outputs.items())
        }

    def named_answers(
        self, inputs: Columns, constants: Mapping[str, object]
    ) -> list[dict[str, str]]:
        """Every value that the command answers, for a caller that does not know its outputs."""
        rows = (dict(zip(inputs, values, strict=True)) for values in iterate_rows(inputs))
        answers, stop = self._ask([_request({**row, **constants}) for row in rows])
        if stop:
            raise stop
        listed = (each if isinstance(each, dict) else {"result": each} for each in answers)
        return [cells_of(each, f"the answer of {self.name}") for each in listed]

    def _column(self, cells: Sequence[str], word_type: WordType, name: str) -> Array:
        """The answers in the column's type or, if they do not fit, as a Python port's would be."""
        if word_type == "f32":
            cells = [as_binary64(cell) for cell in cells]
        try:
            values = parse_column(cells, word_type, name, lambda row: f"row {row + 1}")
        except BadInput:
            # Out of the type's range, or a fraction for an integer: a result, if a wrong one.
            return number_array(
                [self._number(cell, word_type, row) for row, cell in enumerate(cells)]
            )
        if not is_integer_type(word_type) and not holds_integers(cells, values):
            self.rounded_integers.add(name)
        return values

    def _number(self, cell: str, word_type: WordType, row: int) -> float:
        try:
            return exact_number(cell, word_type)
        except ValueError as error:
            raise PortFailure(row, f"{self.name} gave a bad answer: {error}") from None

    def call_text(self, arguments: Mapping[str, object]) -> str:
        return f"echo '{_request(arguments)}' | {self.name}"

    def _ask(self, requests: Sequence[str]) -> tuple[list[object], BadInput | None]:
        """The answers, and what cut them short."""
        answers: list[object] = []
        with JsonLinesProcess(self._words, timeout=self._timeout) as process:
            process.send_text("\n".join(requests) + "\n")
            process.end_input()
            try:
                while len(answers) < len(requests):
                    answers.append(process.receive(number=Spelling))
                process.finish()
            except BadInput as stop:
                return answers, stop
        return answers, None

    def _culprit(self, batch: Sequence[str], answered: int) -> int:
        """The row that stopped the command. Answers to earlier rows may have died in a buffer.

        So the unanswered rows are run again in growing pieces, and a piece that fails is halved.
        """
        low, high, width = answered, len(batch), 1
        while high - low > 1:
            middle = low + min(width, (high - low) // 2)
            if self._falls_short(batch[low:middle]):
                high = middle
            else:
                low, width = middle, width * 4
        # A failure that needs the earlier rows does not show on one row alone.
        return low if low == answered or self._falls_short(batch[low:high]) else answered

    def _falls_short(self, requests: Sequence[str]) -> bool:
        return len(self._ask(requests)[0]) < len(requests)

    def _cells(
        self, answer: object, row: int, outputs: Mapping[str, WordType], spare: set[str]
    ) -> Sequence[str]:
        cells = cells_of(answer, f"row {row + 1}, the answer of {self.name}")
        try:
            shaped = cells if isinstance(answer, dict) else list(cells.values())
            return outputs_of(shaped, list(outputs), spare)
        except ValueError as error:
            raise PortFailure(row, f"{self.name} {error}") from None


def _request(arguments: Mapping[str, object]) -> str:
    """Floats go as their exact binary64 value, which reads right in either width."""
    return json.dumps({name: _json_value(value) for name, value in arguments.items()})


def _json_value(value: object) -> object:
    is_special = isinstance(value, float) and not math.isfinite(value)
    return json.dumps(value) if is_special else value
