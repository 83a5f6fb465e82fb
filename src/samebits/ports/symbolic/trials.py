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
"""A fraction of a second, and as many as the model would follow."""


class Failure(NamedTuple):
    text: str
    is_behaviour: bool = True
    """False if the run was cut short by a limit of ours, which says nothing about the function."""
    error: str | None = None
    """The class of a Python exception, as `error_name` gives it."""


def error_name(kind: type[BaseException]) -> str:
    """With its bases, since a port and its original may each define an exception of one name."""
    return " < ".join(base.__name__ for base in kind.__mro__[:-2])


class _TooLong(BaseException):
    pass


@contextmanager
def _line_limit() -> Iterator[None]:
    """Lines are counted, not seconds, so that the outcome is the same on any machine."""
    lines = 0

    def count(*_: object) -> Any:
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
    if lines > _MOST_LINES:  # The port caught it, with a bare `except`.
        raise _TooLong


def call_safely(port: PythonPort, arguments: Mapping[str, object]) -> object:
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
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        ours = isinstance(error, MemoryError | RecursionError)
        return Failure(f"raised {describe_exception(error)}", not ours, error_name(type(error)))
