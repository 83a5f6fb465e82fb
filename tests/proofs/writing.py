"""Ports from text. They need a file, since proving and exporting read their source."""

import textwrap
from itertools import count

from samebits.ports.modules import load_object

PRELUDE = """\
import ctypes, dataclasses, enum, functools, math, struct, typing
import numpy as np
from samebits import f32, fma
from samebits.bits import from_word, to_word
"""
_numbers = count()


def write_module(folder, source):
    path = folder / f"port_{next(_numbers)}.py"
    path.write_text(PRELUDE + textwrap.dedent(source))
    return path


def functions(folder, source, *names):
    path = write_module(folder, source)
    return [load_object(f"{path}:{name}") for name in names]
