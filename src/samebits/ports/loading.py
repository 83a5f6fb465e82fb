"""From a callable, or the text that names one, to a `Port`."""

import re
from collections.abc import Callable
from typing import Any

from samebits.ports.command import CommandPort
from samebits.ports.library import LibraryPort
from samebits.ports.modules import load_object
from samebits.ports.port import Port
from samebits.ports.process import DEFAULT_TIMEOUT
from samebits.ports.python import PythonPort
from samebits.support.errors import BadInput

PortLike = Port | Callable[..., Any] | str

COMMAND_PREFIX = "cmd:"
_LIBRARY = re.compile(r"(.+\.(?:so(?:\.\d+)*|dylib|dll))(?::(.*))?", re.IGNORECASE)


def load_port(port: PortLike, *, timeout: float = DEFAULT_TIMEOUT) -> Port:
    """Take a function, `FILE.py:FUNCTION`, `module:FUNCTION`, `LIB.so:SYMBOL` or `cmd:COMMAND`.

    A library or command that is silent on one row for `timeout` seconds has hung.
    """
    found = load_named(port, timeout=timeout) if isinstance(port, str) else port
    if isinstance(found, Port):
        return found
    if not callable(found):
        raise BadInput(f"{port!s:.80} is a {type(found).__name__}, not a function")
    return PythonPort(found)


def load_named(spec: str, *, timeout: float = DEFAULT_TIMEOUT) -> Any:
    """A foreign port, or whatever Python object the text names."""
    if spec.startswith(COMMAND_PREFIX):
        return CommandPort(spec.removeprefix(COMMAND_PREFIX), timeout=timeout)
    if library := _LIBRARY.fullmatch(spec):
        if not library[2]:
            raise BadInput(f"{spec}: names no symbol", hint=f"Write {library[1]}:SYMBOL.")
        return LibraryPort(library[1], library[2], timeout=timeout)
    return load_object(spec)
