"""Running a port through its harness, a small program that samebits writes around the function.

A harness is started with three more arguments: INPUT OUTPUT ROWS. The file INPUT holds ROWS rows,
each of them the inputs in order, little-endian and without padding. Once the port has loaded, the
harness creates the file OUTPUT. After each call it writes that row's outputs there in the same
layout, with no buffering, and at the end it exits with status 0. To fail, it says why on standard
error and exits with another status.

So the size of OUTPUT tells which row crashed, threw or hangs, and nothing that the port prints can
be taken for an answer. Each batch is a process of its own, which starts from the same state.
"""

import signal
import subprocess
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from samebits.bits import DTYPES, Array, WordType, is_integer_type
from samebits.bits.narrowing import narrow, same_values
from samebits.captures.probe import Field
from samebits.captures.table import Columns, row_count
from samebits.ports.languages.shapes import match_outputs
from samebits.ports.port import Parameter, Port, PortFailure, arguments_at
from samebits.ports.watchdog import HUNG_HINT, POLL_SECONDS
from samebits.support.children import mortal_group
from samebits.support.errors import BadInput, suggest

_SECONDS_TO_START = 60.0
"""A virtual machine can take long to start on a busy computer, and that is no row's fault."""
_BYTES_OF_COMPLAINT = 4000
_LINES_OF_COMPLAINT = 3
_STANDARD_ERROR = 2


class HarnessPort(Port):
    """A subclass says how to start its harness, and calls this constructor."""

    parameters: tuple[Parameter, ...]

    def __init__(
        self, name: str, inputs: Sequence[Field], outputs: Sequence[Field], timeout: float
    ) -> None:
        if not outputs:
            raise BadInput(f"{name} returns nothing and changes no parameter")
        self.name = name
        self.inputs = tuple(inputs)
        """The parameters as columns, typed by the source. `v[3]` is `v_0` to `v_2`."""
        self.outputs = tuple(outputs)
        self.timeout = timeout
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
    def command(self) -> Sequence[str]:
        """The command line that starts the harness. The first call builds it."""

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

    def arguments(self, inputs: Columns, constants: Mapping[str, object] | None = None) -> Columns:
        """A column for each of `self.inputs`, in its type. An output not given starts as 0."""
        count, known = row_count(inputs), [field.name for field in self.inputs]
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

    def run_fields(self, arguments: Columns) -> Columns:
        """Each of `self.outputs`, for columns that `arguments` gave."""
        count = row_count(arguments)
        rows = np.empty(count, _row_type(self.inputs))
        for field in self.inputs:
            rows[field.name] = arguments[field.name]
        row_type, command = _row_type(self.outputs), self.command()
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            source, answers, errors = (Path(folder, name) for name in ("in", "out", "errors"))
            source.write_bytes(rows.tobytes())
            words = [*command, str(source), str(answers), str(count)]
            status = _run_harness(words, answers, errors, self.timeout)
            done = _size(answers) // row_type.itemsize
            if status == 0 and done == count:
                table = np.fromfile(answers, row_type)
                return {
                    each.name: table[each.name].astype(DTYPES[each.type]) for each in self.outputs
                }
            what = _ending(status, errors, self.timeout)
        if not 0 <= done < count:
            raise BadInput(f"{self.name} {what} {'while loading' if done < 0 else 'at its end'}")
        called = self.call_text(arguments_at(arguments, done))
        raise PortFailure(done, f"{called} {what}", HUNG_HINT if status is None else None)


def _row_type(fields: Sequence[Field]) -> np.dtype:
    return np.dtype([(field.name, DTYPES[field.type].newbyteorder("<")) for field in fields])


def _size(path: Path) -> int:
    """Negative until the file exists."""
    return path.stat().st_size if path.exists() else -1


def _run_harness(words: Sequence[str], answers: Path, errors: Path, timeout: float) -> int | None:
    """The exit status, or None if the answers stopped growing."""
    with mortal_group() as group, errors.open("wb") as complaints:
        try:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,
                stderr=complaints,
                process_group=group,
            )
        except OSError as error:
            raise BadInput(f"cannot start {words[0]}: {error.strerror}") from None
        try:
            size, deadline = -1, time.monotonic() + max(timeout, _SECONDS_TO_START)
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(POLL_SECONDS)
                if (grown := _size(answers)) != size:
                    size, deadline = grown, time.monotonic() + timeout
                elif time.monotonic() > deadline:
                    return None
        finally:
            process.kill()
            process.wait()


def _ending(status: int | None, errors: Path, timeout: float) -> str:
    if status is None:
        return f"gave no answer for {timeout:g} s"
    with errors.open("rb") as stream:
        stream.seek(max(0, _size(errors) - _BYTES_OF_COMPLAINT))
        lines = stream.read().decode(errors="replace").splitlines()
    said = " / ".join([line.strip() for line in lines if line.strip()][-_LINES_OF_COMPLAINT:])
    if status < 0:
        ending = f"crashed ({signal.strsignal(-status)})"
    else:
        ending = "failed" if status and said else f"exited with status {status}"
    return f"{ending}: {said}" if said else ending
