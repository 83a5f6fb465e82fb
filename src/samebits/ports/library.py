"""A port that is a symbol in a shared library, run in a child process so that it may crash.

The C signature follows the columns: the inputs in order, then any constants. One output is the
return value. Several are written through pointers that come last.
"""

import sys
import weakref
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

import numpy as np

from samebits.bits import DTYPES, Array, WordType, type_of
from samebits.bits.narrowing import narrow
from samebits.captures.table import Columns, row_count
from samebits.ports.machines import SIGNATURE_HINT, machine_of
from samebits.ports.port import Port, PortFailure, arguments_at
from samebits.ports.process import DEFAULT_TIMEOUT, JsonLinesProcess, ProcessStopped
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, scratch_folder

_WORKER = Path(__file__).with_name("library_worker.py")
_NOT_STARTED = -1


class LibraryPort(Port):
    def __init__(self, path: StrPath, symbol: str, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        if not Path(path).is_file():
            raise BadInput(f"{path}: no such library")
        if (machine := machine_of(path)) and not machine.is_this_one:
            raise BadInput(f"{path} is for {machine}, and cannot be loaded here", SIGNATURE_HINT)
        self.path = Path(path).resolve()
        self.name = symbol
        self.parameters = None
        self._timeout = timeout
        self._worker: JsonLinesProcess | None = None

    def provenance(self) -> dict[str, object]:
        return {"probe": self.name, "sha256": sha256(self.path.read_bytes()).hexdigest()}

    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, object] | None = None,
    ) -> Columns:
        arguments = [*inputs.values(), *_constant_columns(inputs, constants or {})]
        with scratch_folder() as folder:
            return self._run_through(folder / "rows", inputs, arguments, outputs)

    def _run_through(
        self, file: Path, inputs: Columns, arguments: list[Array], outputs: Mapping[str, WordType]
    ) -> Columns:
        """The file is mapped only until this returns, so that Windows can then delete it."""
        count = row_count(inputs)
        types = [*map(type_of, arguments), *outputs.values()]
        row_type = np.dtype([(f"c{at}", DTYPES[each]) for at, each in enumerate(types)], align=True)
        # Shared memory: the row being run, then the table.
        shared = np.memmap(file, np.uint8, "w+", 0, 8 + count * row_type.itemsize)
        running, table = shared[:8].view(np.int64), shared[8:].view(row_type)
        running[0] = _NOT_STARTED
        for at, values in enumerate(arguments):
            table[f"c{at}"] = values
        job = {
            "library": str(self.path),
            "symbol": self.name,
            "table": str(file),
            "types": types,
            "arguments": len(arguments),
            "rows": count,
        }
        self._wait_for(job, running, inputs)
        return {name: np.array(table[f"c{at}"]) for at, name in enumerate(outputs, len(arguments))}

    def _wait_for(self, job: Mapping[str, object], running: Array, inputs: Columns) -> None:
        if self._worker is None:
            self._worker = JsonLinesProcess(
                [sys.executable, "-I", str(_WORKER)], timeout=self._timeout
            )
            weakref.finalize(self, self._worker.close)
        self._worker.send(job)
        seen = None
        while True:
            try:
                answer = self._worker.receive()
                break
            except ProcessStopped as stop:
                row = int(running[0])
                if stop.hung and row != seen:
                    seen = row
                    continue
                self._worker.close()
                self._worker = None
                if row == _NOT_STARTED:
                    raise BadInput(f"{self.path.name} {stop.what} while loading") from None
                called = self.call_text(arguments_at(inputs, row))
                hint = "Check that its C signature matches the columns, in order and type."
                raise PortFailure(row, f"{called} {stop.what}", hint) from None
        if answer.get("error"):
            raise BadInput(answer["error"], answer.get("hint"))


def _constant_columns(inputs: Columns, constants: Mapping[str, object]) -> list[Array]:
    """A float constant is a `double` if any input is. An integer has 64 bits if it needs them."""
    wide = any(values.dtype == np.float64 for values in inputs.values())
    columns = []
    for name, value in constants.items():
        word_type: WordType
        if isinstance(value, float | np.floating):
            word_type = "f64" if wide else "f32"
        elif isinstance(value, int | np.integer) and -(1 << 63) <= int(value) < 1 << 64:
            word_type = "i32" if -(1 << 31) <= int(value) < 1 << 32 else "i64"
        else:
            raise BadInput(
                f"{name} is {value!r}, but a library takes only numbers of up to 64 bits"
            )
        columns.append(narrow(np.full(row_count(inputs), value), word_type))
    return columns
