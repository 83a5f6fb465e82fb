"""How the user wants a source file built."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from samebits.ports.port import Port


@dataclass(frozen=True)
class BuildOptions:
    flags: tuple[str, ...] = ()
    """For the compiler. They come after ours, and so overrule them."""
    sources: tuple[Path, ...] = ()
    """Further files to build or link with: sources, objects, libraries, jars or assemblies."""
    compile_commands: Path | None = None
    """For C and C++. By default, one is looked for in the file's folder and those above it."""


class NameWithOptions(str):
    """`FILE:FUNCTION` as the command line got it, with the build options that came along.

    It is text, so it reaches `load_port` through any code that passes a port's name on.
    """

    options = BuildOptions()
    open_binary: Callable[[], Port] | None = None
    """Set if it names machine code, which this layer cannot load."""
