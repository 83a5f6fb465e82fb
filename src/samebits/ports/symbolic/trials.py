"""Calling a port for real on inputs that its author may never have meant."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple

import numpy as np

from samebits.ports.modules import describe_exception
from samebits.ports.python import PythonPort
from samebits.ports.symbolic.calls import split_arguments
from samebits.support.errors import BadInput

_MOST_LINES = 300_000


class Failure(NamedTuple):
    text: str
    is_behaviour: bool = True
    """False if the run was cut short by a limit of ours, which says nothing about the function."""


class _TooLong(BaseException):
    pass


@contextmanager
def _line_limit() -> Iterator[None]:
    """Lines are counted, not seconds, so that the outcome is the same on any machine."""
    lines = 0

    def count(*_: Any) -> Any:
        nonlocal lines
        lines += 1
        if lines > _MOST_LINES:
            raise _TooLong
        return count

    tracer = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(tracer)


def call_safely(port: PythonPort, arguments: Mapping[str, Any]) -> Any:
    """The port's result, or a Failure."""
    args, options = split_arguments(port, arguments)
    try:
        with (
            port.calling(arguments),
            redirect_stdout(sys.stderr),
            np.errstate(all="ignore"),
            _line_limit(),
        ):
            return port.function(*args, **options)
    except _TooLong:
        return Failure(f"ran more than {_MOST_LINES:,} lines", is_behaviour=False)
    except BadInput as error:
        return Failure(str(error), is_behaviour=False)
    except (Exception, SystemExit) as error:
        ours = isinstance(error, MemoryError | RecursionError)
        return Failure(f"raised {describe_exception(error)}", is_behaviour=not ours)
