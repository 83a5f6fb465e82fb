"""The numbers that the source of either side names, as inputs to try for real.

A model can only lead the solver into code that it has seen. If it took the wrong one of two
functions of one name, say, then no branch of the right one is ever tested. But a rare branch nearly
always compares an input with a number in the text, and that is found here without any model.
"""

import linecache
import re
from collections.abc import Iterator
from contextlib import suppress

from samebits.ports.imports import globals_of
from samebits.ports.languages.source_port import SourcePort
from samebits.ports.port import Port
from samebits.ports.python import PythonPort

_NUMBER = r"-?(?:0[xX][\da-fA-F_]{1,32}|\d[\d_]{0,40}(?:\.\d{0,40})?(?:[eE][-+]?\d{1,3})?)"
_COMPARED = re.compile(rf"(?:[=<>]|\bcase|#define +\w+) *({_NUMBER})|\b({_NUMBER})\w{{0,3}} *[=!]=")
"""A number that is compared or given a name. The entries of a table are neither."""


def named_numbers(port: Port) -> Iterator[float]:
    for found in _COMPARED.finditer(_text(port)):
        spelling = (found[1] or found[2]).replace("_", "")
        with suppress(ValueError):
            is_whole = "x" in spelling.lower() or spelling.lstrip("-").isdigit()
            yield int(spelling, 0) if is_whole else float(spelling)


def _text(port: Port) -> str:
    if isinstance(port, SourcePort):
        return b"\n".join(port.sources.values()).decode(errors="replace")
    if isinstance(port, PythonPort):
        return "".join(linecache.getlines(str((globals_of(port.function) or {}).get("__file__"))))
    return ""
