"""From a callable, or the text that names one, to a `Port`."""

import re
from collections.abc import Callable
from typing import Any

from samebits.ports.command import CommandPort
from samebits.ports.library import LibraryPort
from samebits.ports.modules import load_object
from samebits.ports.port import Port
from samebits.ports.python import PythonPort
from samebits.ports.watchdog import DEFAULT_TIMEOUT
from samebits.support.errors import BadInput

PortLike = Port | Callable[..., object] | str

COMMAND_PREFIX = "cmd:"
_LIBRARY = re.compile(r"(.+\.(?:so(?:\.\d+)*|dylib|dll))(?::(.*))?", re.IGNORECASE)


def load_port(port: PortLike, *, timeout: float | None = None) -> Port:
    """Take a function, `FILE.py:FUNCTION`, `module:FUNCTION`, `LIB.so:SYMBOL` or `cmd:COMMAND`.

    A port that spends `timeout` seconds on one row has hung. The default is 10 for a library or a
    command, and no limit for a function, which may be stopped in a debugger.
    """
    found = load_named(port, timeout=timeout or DEFAULT_TIMEOUT) if isinstance(port, str) else port
    if isinstance(found, Port):
        return found
    if not callable(found):
        raise BadInput(f"{port!s:.80} is a {type(found).__name__}, not a function")
    return PythonPort(found, timeout=timeout)


def load_named(spec: str, *, timeout: float = DEFAULT_TIMEOUT) -> Any:
    """A foreign port, or whatever Python object the text names."""
    if spec.startswith(COMMAND_PREFIX):
        return CommandPort(spec.removeprefix(COMMAND_PREFIX), timeout=timeout)
    if library := _LIBRARY.fullmatch(spec):
        if not library[2]:
            raise BadInput(f"{spec}: names no symbol", hint=f"Write {library[1]}:SYMBOL.")
        return LibraryPort(library[1], library[2], timeout=timeout)
    return load_object(spec)
