"""The one driver of outside compilers and runtimes: finding them, running them, keeping builds."""

import ctypes
import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from samebits.support import cache
from samebits.support.children import mortal_group
from samebits.support.errors import BadInput
from samebits.support.files import scratch_folder
from samebits.support.terminal import progress

_LINES_OF_COMPLAINT = 12
"""A compiler's first error is the one that matters, and fits in these."""
SECONDS_TO_COMPILE = 600
"""Several times what a whole lifted game takes."""


class ProgramFailed(Exception):
    """A program ended badly, or not in time. The message is the start of what it said."""


@dataclass(frozen=True)
class Tool:
    programs: tuple[str, ...]
    """The names that it goes by, the preferred one first."""
    how_to_install: str
    variable: str | None = None
    """The environment variable in which users name their own, perhaps with flags."""

    def _wanted(self) -> list[list[str]]:
        if chosen := os.environ.get(self.variable or "", "").strip():
            # On Windows a backslash is part of a path, and no escape.
            return [[word.strip('"') for word in shlex.split(chosen, posix=os.name != "nt")]]
        return [[program] for program in self.programs]

    def find(self) -> list[str] | None:
        """The start of its command line, or None if it is not installed."""
        for program, *flags in self._wanted():
            if path := shutil.which(program):
                return [path, *flags]
        return None

    @property
    def name(self) -> str:
        return Path((self.find() or self._wanted()[0])[0]).stem

    def command(self, purpose: str) -> list[str]:
        if command := self.find():
            return command
        raise BadInput(f"{purpose} needs {self.name}, which is not installed", self.how_to_install)


C_COMPILER = Tool(("cc", "gcc", "clang"), "Install gcc or clang, or name a compiler in CC.", "CC")
CPP_COMPILER = Tool(
    ("c++", "g++", "clang++"), "Install g++ or clang, or name a compiler in CXX.", "CXX"
)
CLANG = Tool(("clang",), "Install clang, or samebits with [zig] after its path.", "CLANG")
CARGO = Tool(("cargo",), "Install Rust with rustup, or your system's cargo package.")
RUST_COMPILER = Tool(("rustc",), "Install Rust with rustup, or your system's rustc package.")
NODE = Tool(("node",), "Install Node.js, which most systems package as nodejs.")
_GET_A_JDK = "Install a JDK, such as the package default-jdk or Eclipse Temurin."
_GET_DOTNET = "Install the .NET SDK, or Mono with its compiler, which is the package mono-mcs."
JAVAC, JAVA = Tool(("javac",), _GET_A_JDK), Tool(("java",), _GET_A_JDK)
MCS, MONO = Tool(("mcs",), _GET_DOTNET), Tool(("mono",), _GET_DOTNET)
DOTNET = Tool(("dotnet",), _GET_DOTNET)
LUA = Tool(
    ("lua", "lua5.4", "lua5.3", "luajit", "lua5.2", "lua5.1"),
    "Install Lua, or name an interpreter in LUA.",
    "LUA",
)


def run_program(
    command: Sequence[str],
    folder: str | Path,
    seconds: float,
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """Run it to the end in `folder`, and give its standard output.

    `environment` adds to this process's variables.
    """
    try:
        with mortal_group() as group:
            done = subprocess.run(
                command,
                cwd=folder,
                env={**os.environ, **(environment or {})},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=seconds,
                process_group=group,
            )
    except subprocess.TimeoutExpired:
        raise ProgramFailed(f"it was still running after {seconds:g} s") from None
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()
        complaint = "\n".join(said[:_LINES_OF_COMPLAINT])
        raise ProgramFailed(complaint or f"it ended with status {done.returncode}")
    return done.stdout


def compile_files(
    tool: Tool, arguments: Sequence[str], files: Mapping[str, str], product: str, purpose: str
) -> bytes:
    """Write `files` to a new folder, run the compiler there, and give the file `product`.

    The result is cached by the compiler, the arguments and the files. `purpose` names the code in
    messages, as in "the lifted code".
    """
    command = [*tool.command(purpose), *arguments]
    key = repr((command, Path(command[0]).stat().st_mtime_ns, sorted(files.items())))
    if content := cache.load("compiled", key):
        return content
    with TemporaryDirectory() as folder, progress(f"Compiling with {tool.name}"):
        for name, text in files.items():
            Path(folder, name).write_text(text, "utf-8")
        try:
            run_program(command, folder, SECONDS_TO_COMPILE)
        except ProgramFailed as complaint:
            raise BadInput(f"{tool.name} could not compile {purpose}:\n{complaint}") from None
        content = Path(folder, product).read_bytes()
    cache.store("compiled", key, content)
    return content


def load_library(content: bytes) -> ctypes.CDLL:
    """Load a shared library that `compile_files` gave."""
    # Windows cannot delete a library while it is loaded.
    with scratch_folder() as folder:
        path = Path(folder, "compiled.so")
        path.write_bytes(content)
        return ctypes.CDLL(str(path))
