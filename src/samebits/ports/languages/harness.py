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
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from samebits.bits import DTYPES
from samebits.captures.probe import Field
from samebits.captures.table import Columns, row_count
from samebits.ports.port import PortFailure, arguments_at
from samebits.ports.typed import TypedPort
from samebits.ports.watchdog import HUNG_HINT, POLL_SECONDS
from samebits.support.children import mortal_group
from samebits.support.errors import BadInput
from samebits.support.files import scratch_folder

_SECONDS_TO_START = 60.0
"""A virtual machine can take long to start on a busy computer, and that is no row's fault."""
_BYTES_OF_COMPLAINT = 4000
_LINES_OF_COMPLAINT = 3
_STANDARD_ERROR = 2


class HarnessPort(TypedPort):
    """A subclass says how to start its harness, and calls this constructor."""

    def __init__(
        self, name: str, inputs: Sequence[Field], outputs: Sequence[Field], timeout: float
    ) -> None:
        super().__init__(name, inputs, outputs)
        self.timeout = timeout

    @abstractmethod
    def command(self) -> Sequence[str]:
        """The command line that starts the harness. The first call builds it."""

    def run_fields(self, arguments: Columns) -> Columns:
        count = row_count(arguments)
        rows = np.empty(count, _row_type(self.inputs))
        for field in self.inputs:
            rows[field.name] = arguments[field.name]
        row_type, command = _row_type(self.outputs), self.command()
        with scratch_folder() as folder:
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
        if status is None:
            raise PortFailure(done, f"{called} {what}", HUNG_HINT)
        raise PortFailure(done, f"{called} {what}", is_behaviour=True)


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
