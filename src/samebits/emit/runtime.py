"""Copying the parts of a runtime that some code uses.

A runtime file is a list of sections. Each follows a comment such as `//: copy move | wrap`, which
gives the names that call for it and, after a bar, an option without which it does not apply. A
section is included if the code, or another included section, has one of its names as a word.
`$name` in a section stands for a value.
"""

import re
from functools import cache
from importlib.resources import files
from string import Template
from typing import NamedTuple

from samebits.emit.source_file import Runtime

_MARKER = re.compile(r"^(?:#|//): (.*)\n", re.MULTILINE)
_WORD = re.compile(r"(?<![.\w])[A-Za-z_]\w*")
_NOT_CODE = re.compile(r'(//|# |#pragma).*|"[^"\n]*"')
_NOT_PYTHON = re.compile(r'#.*|"[^"\n]*"')


class _Section(NamedTuple):
    names: frozenset[str]
    option: str
    code: str


@cache
def _sections(suffix: str, package: str | None) -> list[_Section]:
    """The printer's own, and then those of `package`."""
    found = []
    for home in ("samebits.emit", package) if package else ("samebits.emit",):
        text = (files(home) / "runtimes" / f"runtime{suffix}.txt").read_text("utf-8")
        pieces = _MARKER.split(text)[1:]
        for marker, code in zip(pieces[::2], pieces[1::2], strict=True):
            names, _, option = marker.partition(" | ")
            found.append(_Section(frozenset(names.split()), option, code))
    return found


def defined_names(suffix: str, package: str | None) -> set[str]:
    return {name for section in _sections(suffix, package) for name in section.names}


def sections_for(code: str, suffix: str, runtime: Runtime) -> str:
    def words(text: str) -> set[str]:
        return set(_WORD.findall((_NOT_PYTHON if suffix == ".py" else _NOT_CODE).sub("", text)))

    sections = [
        each
        for each in _sections(suffix, runtime.package)
        if not each.option or each.option in runtime.options
    ]
    used, texts = words(code) | set(runtime.roots), dict[int, str]()
    while fresh := {i for i, each in enumerate(sections) if each.names & used} - texts.keys():
        for index in fresh:
            texts[index] = Template(sections[index].code).substitute(runtime.values)
            used |= words(texts[index])
    return "".join(texts[index] for index in sorted(texts))
