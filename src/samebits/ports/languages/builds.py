"""Keeping what a compiler made of the user's files, for as long as none of them changes.

Which files a build reads is known only afterwards, from the compiler. So a cache entry is found by
the rest (the tools, their arguments, our own text), and lists each file that was read with a hash
of its content. It is used only if all of them still match. Flags and variables can make a build
read what no compiler lists, such as a library found by a search. Such a build is never kept.
"""

import io
import json
import os
import shutil
import weakref
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp

from samebits.codegen.toolchains import SECONDS_TO_COMPILE, ProgramFailed, run_program
from samebits.support import cache
from samebits.support.errors import BadInput
from samebits.support.terminal import progress

_SHELF = "ports"
_MANIFEST = "files-read.json"
_READ_BY_COMPILERS = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"),
    *("CCC_OVERRIDE_OPTIONS", "JDK_JAVAC_OPTIONS", "MCS_OPTIONS"),
)


class Build:
    """A private folder of a build's products. It is deleted when this object is."""

    def __init__(self) -> None:
        self.folder = Path(mkdtemp(prefix="samebits-")).resolve()
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)


def cached_build(
    key: object,
    products: Sequence[str],
    make: Callable[[Path], Iterable[Path]],
    *,
    may_keep: bool = True,
) -> Build:
    """A folder that holds `products`, which are glob patterns, from the cache or else from `make`.

    `make` builds in the folder that it is given, and returns the files that it read. The `repr` of
    `key` names all else that the products depend on: see `tool_key`. If either may be incomplete,
    `may_keep` must be false.
    """
    build, name = Build(), repr(key)
    may_keep = may_keep and not any(map(os.environ.get, _READ_BY_COMPILERS))
    if may_keep and (stored := cache.load(_SHELF, name)) and _unpack(stored, build):
        return build
    started = build.folder.stat().st_mtime_ns
    read = {path.absolute() for path in make(build.folder)}
    outside = sorted(path for path in read if build.folder not in path.parents)
    hashes = {str(path): _hash(path) for path in outside}
    # A file that was saved during the build may not be the one that the compiler saw.
    if may_keep and all(path.exists() and path.stat().st_mtime_ns <= started for path in outside):
        cache.store(_SHELF, name, _pack(build.folder, products, hashes))
    return build


def tool_key(command: Sequence[str]) -> tuple[object, ...]:
    """A command line as part of a key, which changes when its program is replaced."""
    program = Path(command[0]).resolve()
    return *command, str(program), program.stat().st_mtime_ns


def run_compiler(
    command: Sequence[str],
    folder: Path,
    subject: str,
    environment: Mapping[str, str] | None = None,
) -> bytes:
    """Its standard output. Its complaints about `subject`, the user's file, become `BadInput`."""
    tool = Path(command[0]).stem
    with progress(f"Compiling with {tool}"):
        try:
            return run_program(command, folder, SECONDS_TO_COMPILE, environment)
        except ProgramFailed as complaint:
            raise BadInput(f"{tool} could not compile {subject}:\n{complaint}") from None


def _hash(path: Path) -> str | None:
    try:
        return sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


def _pack(folder: Path, products: Sequence[str], hashes: Mapping[str, str | None]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, json.dumps(hashes))
        for path in sorted({path for pattern in products for path in folder.glob(pattern)}):
            if path.is_file():
                archive.write(path, path.relative_to(folder))
    return packed.getvalue()


def _unpack(stored: bytes, build: Build) -> bool:
    with zipfile.ZipFile(io.BytesIO(stored)) as archive:
        hashes = {Path(name): value for name, value in json.loads(archive.read(_MANIFEST)).items()}
        if any(_hash(path) != value for path, value in hashes.items()):
            return False
        for name in archive.namelist():
            Path(archive.extract(name, build.folder)).chmod(0o700)
    return True
