"""A port that is any command: one JSON object a row in, one answer a row out.

Each batch is one run of the command, whose input is then closed, so the command need not flush.
"""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from samebits.bits import WordType
from samebits.captures.cells import parse_column
from samebits.captures.records import Spelling, flatten
from samebits.captures.table import Columns, iterate_rows
from samebits.ports.port import Port, PortFailure
from samebits.ports.process import DEFAULT_TIMEOUT, JsonLinesProcess, ProcessStopped, split_command
from samebits.ports.results import outputs_of
from samebits.support.errors import BadInput

__all__ = ["CommandPort", "JsonLinesProcess"]

_BATCH_ROWS = 100_000


class CommandPort(Port):
    def __init__(self, command: str | Sequence[str], *, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._words = split_command(command)
        self._timeout = timeout
        self.name = " ".join(self._words)
        self.parameters = None

    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, Any] | None = None,
    ) -> Columns:
        requests = [
            _request({**dict(zip(inputs, values, strict=True)), **(constants or {})})
            for values in iterate_rows(inputs)
        ]
        rows: list[Sequence[str]] = []
        for start in range(0, len(requests), _BATCH_ROWS):
            batch = requests[start : start + _BATCH_ROWS]
            answers, stop = self._ask(batch)
            rows += [self._cells(answer, start + at, outputs) for at, answer in enumerate(answers)]
            if stop:
                row = start + self._culprit(batch, len(answers))
                what = stop.what if isinstance(stop, ProcessStopped) else "gave a bad answer"
                detail = "" if isinstance(stop, ProcessStopped) else f": {stop}"
                raise PortFailure(row, f"on {requests[row]}, {self.name} {what}{detail}")
        return {
            name: parse_column(
                [cells[index] for cells in rows], word_type, name, lambda at: f"row {at + 1}"
            )
            for index, (name, word_type) in enumerate(outputs.items())
        }

    def call_text(self, arguments: Mapping[str, Any]) -> str:
        return f"echo '{_request(arguments)}' | {self.name}"

    def _ask(self, requests: Sequence[str]) -> tuple[list[Any], BadInput | None]:
        """The answers, and what cut them short."""
        answers: list[Any] = []
        with JsonLinesProcess(self._words, timeout=self._timeout) as process:
            process.send_text("\n".join(requests) + "\n")
            process.end_input()
            try:
                while len(answers) < len(requests):
                    answers.append(process.receive(number=Spelling))
            except BadInput as stop:
                return answers, stop
        return answers, None

    def _culprit(self, batch: Sequence[str], answered: int) -> int:
        """The row that stopped the command. Answers to earlier rows may have died in a buffer."""
        low, high, width = answered, len(batch), 1
        while high - low > 1:
            middle = low + min(width, (high - low) // 2)
            if self._ask(batch[low:middle])[1]:
                high = middle
            else:
                low, width = middle, width * 4
        # A failure that needs the earlier rows does not show on one row alone.
        return low if low == answered or self._ask(batch[low:high])[1] else answered

    def _cells(self, answer: Any, row: int, outputs: Mapping[str, WordType]) -> Sequence[str]:
        cells = dict(flatten(answer, f"row {row + 1}, the answer of {self.name}"))
        try:
            shaped = cells if isinstance(answer, dict) else list(cells.values())
            return outputs_of(shaped, list(outputs))
        except ValueError as error:
            raise PortFailure(row, f"{self.name} {error}") from None


def _request(arguments: Mapping[str, Any]) -> str:
    """Floats go as their exact binary64 value, which reads right in either width."""
    return json.dumps({name: _json_value(value) for name, value in arguments.items()})


def _json_value(value: Any) -> Any:
    is_special = isinstance(value, float) and not math.isfinite(value)
    return json.dumps(value) if is_special else value
