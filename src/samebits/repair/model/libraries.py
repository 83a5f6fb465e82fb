"""The implementations that a library function, such as `sin`, may have.

IEEE 754 fixes the result of `+ - * /` and the square root, but not of these. C's `sinf` is not the
rounded `sin`, and two C libraries differ too. We copy none of them: the real library is called.
"""

import ctypes
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from samebits.bits import libm
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

HOST = ""
"""Stands for this machine's C library, in place of a path."""
_HOST_NAME = {"win32": "ucrtbase", "darwin": "libm.dylib"}.get(sys.platform, "libm.so.6")
NAMED_LIBRARIES = {
    libm.CORRECTLY_ROUNDED: "the correctly rounded function",
    libm.STRICT_MATH: "Java's `StrictMath.{}`",
    libm.JAVA_MATH: "Java's `Math.{}`",
    libm.JAVASCRIPT_MATH: "JavaScript's `Math.{}`",
}
"""Those of `bits.libm`, all binary64, each with its description."""


@dataclass(frozen=True)
class Implementation:
    """The `ref` of a function's node is the index of one of these in `Sites.implementations`."""

    text: str = ""
    """How the port spells its own function. Empty for one that a move brings in."""
    is_single: bool = False
    """Whether it takes and gives binary32."""
    library: str = HOST
    """The path of a C library, or one of `NAMED_LIBRARIES`."""
    compute: Callable[..., float] | None = None
    """For a function of the port's that is in none of those, such as NumPy's."""

    @property
    def is_slow(self) -> bool:
        """Whether the machine must call Python for it."""
        return self.compute is not None or self.library in NAMED_LIBRARIES

    def has(self, function: str) -> bool:
        if self.library in NAMED_LIBRARIES:
            return libm.is_available(function, self.library)
        return self.address(function) is not None

    def python_function(self, function: str) -> Callable[..., float] | None:
        """None for a C library's, which has an `address`."""
        if self.compute is None and self.library in NAMED_LIBRARIES:
            return libm.math_function(function, self.library)
        return self.compute

    @property
    def path(self) -> str:
        return self.library or _HOST_NAME

    def symbol(self, function: str) -> str:
        return f"{function}f" if self.is_single else function

    def address(self, function: str) -> int | None:
        """Of the C function. None if the library lacks it."""
        try:
            found = _load(self.library)[self.symbol(function)]
        except AttributeError:
            return None
        return ctypes.cast(found, ctypes.c_void_p).value

    def describe(self, function: str) -> str:
        if self.library in NAMED_LIBRARIES:
            return NAMED_LIBRARIES[self.library].format(function)
        owner = "this machine's C library" if self.library == HOST else Path(self.library).name
        return self.text or f"`{self.symbol(function)}` of {owner}"


def library_implementations(paths: Sequence[StrPath]) -> list[Implementation]:
    """Both widths of this machine's C library and of each that the user names, and a few more."""
    libraries = [HOST, *(str(Path(path).resolve()) for path in paths)]
    for library in libraries:
        _load(library)
    in_c = [
        Implementation(is_single=is_single, library=library)
        for library in libraries
        for is_single in (True, False)
    ]
    return in_c + [Implementation(library=library) for library in NAMED_LIBRARIES]


@cache
def _load(library: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(library or _HOST_NAME)
    except OSError as error:
        raise BadInput(f"cannot load the library {library}: {error}") from None
