"""Printing the structured form of `decompile` as C, Rust, Python or TypeScript.

| Module | Holds |
| --- | --- |
| `source_file` | what is printed: definitions, their memory, and any runtime of the caller's |
| `printer`, `braces` | what all the languages share, and what those with braces do |
| `c`, `rust`, `python`, `typescript` | one printer for each language |
| `projects`, `c_projects`, `rust_projects` | their additions for modules with real structures |
| `lowering` | the operators that languages lack, written once in terms of those that they have |
| `float_units` | the x87 and other float modes, as calls of a software unit |
| `runtime`, `runtimes/` | the memory and helpers of each language, copied in only where used |

Every operator keeps the meaning that the IR gives it, except that which NaN comes out is left to
the compiler. What a language cannot do exactly is refused by name. An integer of any width is held
as a signed value, and is cast wherever an operator reads it as unsigned.
"""

from samebits.emit.languages import Language, new_namespace, source_of
from samebits.emit.source_file import SourceFile

__all__ = ["Language", "SourceFile", "new_namespace", "source_of"]
