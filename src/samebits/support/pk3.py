"""Finding a file in a pk3 archive or a Quake 3 game folder, in ioquake3's order.

Names match whatever their case, and a backslash equals a slash. In a folder, loose files beat
archives, and of the archives the one whose name sorts last wins. Several folders may be joined as
in `PATH`; the first that has the file wins.
"""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from samebits.support.errors import BadInput, suggest
from samebits.support.files import MIB, StrPath, read_bytes

ARCHIVE_SUFFIXES = (".pk3", ".zip")
_BASE_GAMES = ("baseq3", "baseoa")
_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    OverflowError,
    RuntimeError,  # An encrypted member, or an unknown compression method.
)


@dataclass(frozen=True)
class GameFile:
    """A loose file, or the member of an archive."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.member}" if self.member else str(self.path)

    def read(self, *, limit: int) -> bytes:
        if self.member is None:
            return read_bytes(self.path, limit=limit)
        with _archive(self.path) as archive:
            entry = next(item for item in archive.infolist() if item.filename == self.member)
            if entry.file_size > limit:
                raise BadInput(f"{self}: larger than the limit of {limit / MIB:g} MiB")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise BadInput(f"{self}: engines read only stored and deflated members")
            with archive.open(entry) as stream:
                return stream.read(entry.file_size + 1)


def is_container(source: StrPath) -> bool:
    """Whether `source` names archives or folders, and not the wanted file itself."""
    return all(_is_archive(place) or place.is_dir() for place in _places(source))


def list_game_files(source: StrPath, folder: str) -> dict[str, GameFile]:
    """The winning file for each lower-case name in `folder`, such as "vm" or "maps"."""
    found: dict[str, GameFile] = {}
    for place in _places(source):
        for name, file in _files(place, folder):
            found.setdefault(name, file)
    return found


def find_game_file(source: StrPath, name: str) -> GameFile:
    """The file that an engine would load as `name`, such as "vm/qagame.qvm"."""
    wanted = _fold(name)
    files = list_game_files(source, wanted.partition("/")[0])
    if wanted not in files:
        raise BadInput(f"{source}: holds no {name}", hint=suggest(wanted, sorted(files)))
    return files[wanted]


def _fold(name: str) -> str:
    return name.replace("\\", "/").lower()


def _places(source: StrPath) -> list[Path]:
    parts = [Path(part) for part in os.fspath(source).split(os.pathsep) if part]
    return parts if len(parts) > 1 and all(map(Path.exists, parts)) else [Path(source)]


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() in ARCHIVE_SUFFIXES and not path.is_dir()


@contextmanager
def _archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _ARCHIVE_ERRORS as error:
        reason = getattr(error, "strerror", None) or f"not a whole pk3 archive ({error})"
        raise BadInput(f"{path}: {reason}") from None


def _files(place: Path, folder: str) -> list[tuple[str, GameFile]]:
    if not place.is_dir():
        return _members(place, folder)
    return _in_game_folder(place, folder) or _in_installation(place, folder)


def _members(path: Path, folder: str) -> list[tuple[str, GameFile]]:
    with _archive(path) as archive:
        names = archive.namelist()
    return [
        (_fold(name), GameFile(path, name))
        for name in names
        if _fold(name).startswith(f"{folder}/") and not _fold(name).endswith("/")
    ]


def _loose(root: Path, folder: str) -> list[tuple[str, GameFile]]:
    return [
        (_fold(path.relative_to(root).as_posix()), GameFile(path))
        for child in sorted(root.iterdir())
        if child.name.lower() == folder
        for path in sorted(child.rglob("*"))
        if path.is_file()
    ]


def _in_game_folder(root: Path, folder: str) -> list[tuple[str, GameFile]]:
    found = _loose(root, folder)
    # Upper-casing, as the engine does, puts "_" after the letters.
    for pack in sorted(root.iterdir(), key=lambda p: os.fsencode(p.name).upper(), reverse=True):
        if pack.suffix.lower() == ".pk3dir" and pack.is_dir():
            found += _loose(pack, folder)
        elif pack.suffix.lower() == ".pk3" and pack.is_file():
            found += _members(pack, folder)
    return found


def _in_installation(root: Path, folder: str) -> list[tuple[str, GameFile]]:
    """The game folders inside an installation: its one mod, then the base game."""
    games = {
        child.name: files
        for child in sorted(root.iterdir())
        if child.is_dir() and (files := _in_game_folder(child, folder))
    }
    mods = [name for name in games if name.lower() not in _BASE_GAMES]
    if len(mods) > 1:
        raise BadInput(f"{root}: holds several mods ({', '.join(mods)})", hint="Name one of them.")
    order = mods + [name for name in games if name not in mods]
    return [item for name in order for item in games[name]]
