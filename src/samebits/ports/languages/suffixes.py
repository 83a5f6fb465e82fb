"""Which files are ports in other languages, and the module that loads each kind."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from samebits.ports.languages.options import BuildOptions
from samebits.support.errors import BadInput

if TYPE_CHECKING:
    from samebits.ports.port import Port

_PACKAGE = "samebits.ports.languages"
_LOADERS = {
    ".c": "c.port",
    ".h": "c.port",
    ".cc": "c.port",
    ".cpp": "c.port",
    ".cxx": "c.port",
    ".hh": "c.port",
    ".hpp": "c.port",
    ".rs": "rust.port",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"), "managed.javascript.port"),
    **dict.fromkeys((".java", ".jar", ".cs"), "managed.classes.port"),
    ".lua": "managed.lua.port",
}
"""Each of these modules has `load(path, function, options, timeout)`, which gives a `Port`."""
_ASSEMBLY = "managed.classes.port"
"""For a .NET assembly, which only its content tells from a native library."""

SOURCE_NAME = re.compile(
    rf"(.+?(?:{'|'.join(map(re.escape, _LOADERS))}))(?::([^/\\]*))?", re.IGNORECASE | re.DOTALL
)
"""`FILE:FUNCTION`. The function may be `Class.method`, `space::name` or `name(float, int)`."""


def load_source(file: str, function: str | None, options: BuildOptions, timeout: float) -> "Port":
    from samebits.ports.languages.source_port import SourcePort

    if not function:
        raise BadInput(f"{file}: names no function", hint=f"Write {file}:FUNCTION.")
    for path in (Path(file), *options.sources):
        if not path.exists():
            raise BadInput(f"{path}: no such file")
    loader = import_module(f"{_PACKAGE}.{_LOADERS.get(Path(file).suffix.lower(), _ASSEMBLY)}")
    port: Port = loader.load(Path(file).resolve(), function.strip(), options, timeout)
    if isinstance(port, SourcePort):
        port.load_from = lambda path: load_source(str(path), function, options, timeout)
    return port
