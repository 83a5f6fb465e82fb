"""The table of languages."""

import builtins
from typing import Literal

from samebits.decompile.names import Namespace
from samebits.emit import lowering, runtime
from samebits.emit.c import CPrinter
from samebits.emit.operators import LIBRARY
from samebits.emit.printer import Printer
from samebits.emit.python import PythonPrinter
from samebits.emit.rust import RustPrinter
from samebits.emit.source_file import SourceFile
from samebits.emit.typescript import JavaScriptPrinter, TypeScriptPrinter

Language = Literal["python", "c", "rust", "typescript", "javascript"]
"""JavaScript is the TypeScript without its annotations."""

PRINTERS: dict[Language, type[Printer]] = {
    "python": PythonPrinter,
    "c": CPrinter,
    "rust": RustPrinter,
    "typescript": TypeScriptPrinter,
    "javascript": JavaScriptPrinter,
}
_OTHER_C_FUNCTIONS = """
lrint llrint lround llround nearbyint ldexp frexp modf scalbn scalbln ilogb logb remainder remquo
fmin fmax fdim nextafter erf erfc tgamma lgamma gamma j0 j1 y0 y1 exp10 sincos nan finite
rand srand random srandom drand48 lrand48 labs llabs div ldiv atoi atof
"""
"""What the headers of printed C declare besides, and a game's library may well define."""
_PRINTERS_NAMES = ("g", "G", "Globals", "vm", "selector", "at_start", "main")


def source_of(file: SourceFile, language: Language) -> str:
    return PRINTERS[language](file).source()


def new_namespace(package: str | None = None, *, has_library: bool = True) -> Namespace:
    """One that keeps clear of every name that a printer, or the runtime of `package`, defines.

    Without `has_library`, the code calls no function of the C library, whose names are then free.
    """
    taken = {*_PRINTERS_NAMES, *lowering.FORMULA_NAMES, *dir(builtins)}
    for printer in PRINTERS.values():
        taken |= runtime.defined_names(printer.suffix, package)
    if has_library:
        functions = (*LIBRARY, *_OTHER_C_FUNCTIONS.split())
        taken |= {name + suffix for name in functions for suffix in ("", "f", "l")}
    return Namespace(taken)
