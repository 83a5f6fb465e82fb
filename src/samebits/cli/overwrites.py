"""Refusing, for every command and before any work, to write over one of its own inputs."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from pathlib import Path

from samebits.support.errors import BadInput
from samebits.support.files import refuse_overwriting

WRITTEN = frozenset({"output", "html", "plot", "gallery", "save", "case", "map_file"})
"""A command's parameter that names a file to write has one of these names.

`--write` is not among them: `explain` may repair a port in place, and guards its own files.
"""
_CARRIED_FORWARD = {"save": "restore", "output": "state"}
"""A snapshot or a player's state may replace the one that the run started from."""


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**arguments: object) -> None:
        _check(arguments)
        command(**arguments)

    return run


def _check(arguments: Mapping[str, object]) -> None:
    written = {
        name: path for name, path in arguments.items() if name in WRITTEN and isinstance(path, Path)
    }
    places: set[Path] = set()
    for name, path in written.items():
        others = arguments.keys() - written.keys() - {_CARRIED_FORWARD.get(name)}
        refuse_overwriting([path], (file for each in others for file in _files(arguments[each])))
        if path.resolve() in places and not path.is_char_device():
            raise BadInput(f"two outputs would both be written to {path}")
        places.add(path.resolve())


def _files(argument: object) -> Iterator[str]:
    """Every part of an argument that may be a file: `port.py:f` and `cmd:node port.js` hold one."""
    if isinstance(argument, list | tuple):
        for item in argument:
            yield from _files(item)
    elif isinstance(argument, str | Path):
        text = str(argument).removeprefix("cmd:")
        for part in {text, *re.split("[=\"']", text), *text.split()}:
            before_colon = re.sub(r"(?<!:):(?!:)(?:[^:]|::)*$", "", part)
            yield from (part, before_colon, before_colon.replace(".", "/") + ".py")
