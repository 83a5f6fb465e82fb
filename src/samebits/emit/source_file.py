"""All that one output file holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from samebits.decompile.expressions import Routine, Variable
from samebits.decompile.layouts import Struct
from samebits.decompile.names import Namespace
from samebits.decompile.statements import Definition
from samebits.ir.expressions import Space


@dataclass(frozen=True)
class Runtime:
    """Hand-written code, in a file for each language, that the definitions may call."""

    package: str | None = None
    """Whose folder `runtimes` has the files. The `runtime` module describes them."""
    values: Mapping[str, str] = field(default_factory=dict)
    options: frozenset[str] = frozenset()
    roots: tuple[str, ...] = ()
    """Names to include though no definition uses them."""


@dataclass
class SourceFile:
    definitions: Sequence[Definition]
    namespace: Namespace
    """From `new_namespace`, with the name of each routine and constant claimed in it."""
    header: Sequence[str] = ()
    """Lines of comment."""
    memory: Space | None = None
    """Addresses stay integers, which index one block of bytes."""
    globals: Struct | None = None
    initialiser: Routine | None = None
    """It runs before anything else, to fill the memory."""
    stack_pointer: Variable | None = None
    """What a routine that `needs_stack` takes. Its value is a small positive address."""
    runtime: Runtime | None = None
    c_prefix: str = ""
    """For public names in C, where a game's own `strlen` must not meet the library's."""
    wraps_by_flag: bool = False
    """C and Rust will be compiled so that signed integers wrap, and `a + b` needs no casts."""
