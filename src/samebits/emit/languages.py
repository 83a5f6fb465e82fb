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
        taken |= {name + suffix for name in LIBRARY for suffix in ("", "f", "l")}
    return Namespace(taken)
