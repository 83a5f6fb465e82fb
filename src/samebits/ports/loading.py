"""From a callable, or the text that names one, to a `Port`."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from samebits.ports.command import CommandPort
from samebits.ports.languages.managed.classes.assemblies import is_assembly
from samebits.ports.languages.options import BuildOptions, NameWithOptions
from samebits.ports.languages.suffixes import SOURCE_NAME, load_source
from samebits.ports.library import LibraryPort
from samebits.ports.machines import SIGNATURE_HINT, machine_of
from samebits.ports.modules import load_object
from samebits.ports.port import Port
from samebits.ports.python import PythonPort
from samebits.ports.watchdog import DEFAULT_TIMEOUT, watchdog
from samebits.support.errors import BadInput

PortLike = Port | Callable[..., object] | str

COMMAND_PREFIX = "cmd:"
_LIBRARY = re.compile(r"(.+\.(?:so(?:\.\d+)*|dylib|dll))(?::(.*))?", re.IGNORECASE)


def load_port(
    port: PortLike, *, timeout: float | None = None, build: BuildOptions | None = None
) -> Port:
    """Take a function, `FILE:FUNCTION`, `module:FUNCTION`, `LIB.so:SYMBOL` or `cmd:COMMAND`.

    A port that spends `timeout` seconds on one row has hung. The default is 10, but there is no
    limit for a Python function, which may be stopped in a debugger. `build` is for a source file in
    another language.
    """
    limit = timeout or watchdog.timeout or DEFAULT_TIMEOUT
    found = load_named(port, timeout=limit, build=build) if isinstance(port, str) else port
    if isinstance(found, Port):
        return found
    if not callable(found):
        raise BadInput(f"{port!s:.80} is a {type(found).__name__}, not a function")
    return PythonPort(found, timeout=timeout)


def load_named(
    spec: str, *, timeout: float = DEFAULT_TIMEOUT, build: BuildOptions | None = None
) -> Any:
    """A foreign port, or whatever Python object the text names."""
    if isinstance(spec, NameWithOptions):
        if spec.open_binary:
            return spec.open_binary()
        build = spec.options
    source = None if spec.startswith(COMMAND_PREFIX) else SOURCE_NAME.fullmatch(spec)
    # `package.c:f` may be a Python module.
    if source and (Path(source[1]).exists() or not _is_module(source[1])):
        return load_source(source[1], source[2], build or BuildOptions(), timeout)
    library = None if spec.startswith(COMMAND_PREFIX) else _LIBRARY.fullmatch(spec)
    # An assembly may also export native symbols, whose names have no class.
    if library and "." in (library[2] or "") and is_assembly(Path(library[1])):
        return load_source(library[1], library[2], build or BuildOptions(), timeout)
    if build:
        raise BadInput(f"{spec} is not built from source, so build options mean nothing for it")
    if spec.startswith(COMMAND_PREFIX):
        return CommandPort(spec.removeprefix(COMMAND_PREFIX), timeout=timeout)
    if library:
        if not library[2]:
            raise BadInput(f"{spec}: names no symbol", hint=f"Write {library[1]}:SYMBOL.")
        return LibraryPort(library[1], library[2], timeout=timeout)
    if (file := spec.rpartition(":")[0]) and not file.endswith(".py") and machine_of(file):
        raise BadInput(f"{file} is machine code, so its function needs a signature", SIGNATURE_HINT)
    return load_object(spec)


def _is_module(name: str) -> bool:
    package = name.partition(".")[0]
    if not package.isidentifier():
        return False
    found = find_spec(package)
    return Path(package).is_dir() or bool(found and found.submodule_search_locations)
