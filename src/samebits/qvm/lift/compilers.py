"""Compiling lifted C or Rust to a shared library, with the flags that its header names."""

import ctypes
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from samebits.qvm.lift.emitters import c, rust
from samebits.support import cache
from samebits.support.errors import BadInput
from samebits.support.terminal import progress

_SHELF = "lifted"
_LINES_OF_COMPLAINT = 12


def _command(language: str) -> list[str]:
    """Unoptimised, since a case runs for microseconds and a compile for seconds."""
    if language == "c":
        compiler = shlex.split(os.environ.get("CC") or "cc")
        return [*compiler, *c.FLAGS, "-shared", "-fPIC", "-w", "lifted.c", "-lm"]
    flags = ["-C", "strip=symbols", "-C", "debug-assertions=off", "-A", "warnings"]
    return ["rustc", *rust.FLAGS, *flags, "--crate-type", "cdylib", "lifted.rs"]


def load_compiled(source: str, language: str) -> ctypes.CDLL:
    command = _command(language)
    compiler = shutil.which(command[0])
    if not compiler:
        raise BadInput(
            f"lifted {language.capitalize()} needs {command[0]}, which is not installed",
            hint="Lifted Python needs no compiler.",
        )
    key = f"{compiler} {Path(compiler).stat().st_mtime_ns} {command} {source}"
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        library = Path(folder, "lifted.so")
        if content := cache.load(_SHELF, key):
            library.write_bytes(content)
        else:
            Path(folder, "lifted.c" if language == "c" else "lifted.rs").write_text(source, "utf-8")
            _compile([*command, "-o", library.name], folder)
            cache.store(_SHELF, key, library.read_bytes())
        return ctypes.CDLL(str(library))


def _compile(command: list[str], folder: str) -> None:
    with progress(f"Compiling with {command[0]}"):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        complaint = "\n".join(done.stderr.splitlines()[:_LINES_OF_COMPLAINT])
        raise BadInput(f"{command[0]} could not compile the lifted code:\n{complaint}")
