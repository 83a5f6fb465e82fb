"""Finding a file in a pk3 archive or a Quake 3 game folder, in ioquake3's order.

Names match whatever their case, and a backslash equals a slash. In a folder, loose files beat
archives, the archive whose name sorts last wins, and one that cannot be read is skipped. In an
archive, the last member of a name wins. Several places may be joined as in `PATH`, and the first
that has the file wins, except that among installations any mod's folder beats any base game's.
"""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from samebits.support.errors import BadInput, suggest
from samebits.support.files import MIB, StrPath, read_bytes
from samebits.support.terminal import note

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
            entry = archive.getinfo(self.member)  # The last, if several have the name.
            if entry.file_size > limit:
                raise BadInput(f"{self}: larger than the limit of {limit / MIB:g} MiB")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise BadInput(f"{self}: engines read only stored and deflated members")
            with archive.open(entry) as stream:
                return stream.read(entry.file_size + 1)


_Listing = list[tuple[str, GameFile]]


def is_container(source: StrPath) -> bool:
    """Whether `source` names archives or folders, and not the wanted file itself."""
    return all(_is_archive(place) or place.is_dir() for place in _places(source))


def locate_map(source: str, game: str | None) -> str:
    """A map's bare name is looked for in the game's folder or pk3, as `GAME:NAME`."""
    is_name = not any(mark in source for mark in f".:/{os.sep}") and not Path(source).exists()
    return f"{game}:{source}" if is_name and game and is_container(game) else source


def list_game_files(
    source: StrPath, folder: str, *, with_base_game: bool = False
) -> dict[str, GameFile]:
    """The winning file for each lower-case name in `folder`, such as "vm", or "" for the top.

    `with_base_game` also looks in a base game's folder that lies beside a mod's.
    """
    places = _places(source)
    if with_base_game:
        beside = [p.resolve().parent / base for p in places if p.is_dir() for base in _BASE_GAMES]
        places += [base for base in beside if base.is_dir()]
    found: dict[str, GameFile] = {}
    for name, file in _files(places, folder):
        found.setdefault(name, file)
    return found


def find_game_file(source: StrPath, name: str) -> GameFile:
    """The file that an engine would load as `name`, such as "vm/qagame.qvm"."""
    wanted = fold(name)
    files = list_game_files(source, top_folder(wanted), with_base_game=True)
    if wanted not in files:
        raise BadInput(f"{source}: holds no {name}", hint=suggest(wanted, sorted(files)))
    return files[wanted]


def top_folder(name: str) -> str:
    return name.partition("/")[0] if "/" in name else ""


def fold(name: str) -> str:
    """The spelling under which a name is looked up."""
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


def _files(places: list[Path], folder: str) -> _Listing:
    """Every file of that folder, each name's winner first."""
    found: _Listing = []
    base_games: _Listing = []
    for place in places:
        if not place.is_dir():
            found += _members(place, folder)
        elif _is_installation(place) or not (own := _in_game_folder(place, folder)):
            mod, base = _in_installation(place, folder)
            found += mod
            base_games += base
        else:
            found += own
    return found + base_games


def _is_installation(place: Path) -> bool:
    """A base game's folder is inside, and the place has no archives or modules of its own."""
    names = [child.name.lower() for child in place.iterdir()]
    has_own = any(name in ("vm", "maps") or name.endswith((".pk3", ".pk3dir")) for name in names)
    return not has_own and any(name in _BASE_GAMES for name in names)


def _is_in(name: str, folder: str) -> bool:
    return name.startswith(f"{folder}/") and not name.endswith("/") if folder else "/" not in name


def _members(path: Path, folder: str) -> _Listing:
    with _archive(path) as archive:
        names = archive.namelist()
    return [
        (fold(name), GameFile(path, name)) for name in names[::-1] if _is_in(fold(name), folder)
    ]


def _loose(root: Path, folder: str) -> _Listing:
    paths = sorted(root.iterdir())
    if folder:
        paths = [p for top in paths if top.name.lower() == folder for p in sorted(top.rglob("*"))]
    return [
        (fold(path.relative_to(root).as_posix()), GameFile(path))
        for path in paths
        if path.is_file()
    ]


@cache
def _warn_once(text: str) -> None:
    note(f"warning: {text}")


def _in_game_folder(root: Path, folder: str) -> _Listing:
    found = _loose(root, folder)
    # Upper-casing, as the engine does, puts "_" after the letters.
    for pack in sorted(root.iterdir(), key=lambda p: os.fsencode(p.name).upper(), reverse=True):
        if pack.suffix.lower() == ".pk3dir" and pack.is_dir():
            found += _loose(pack, folder)
        elif pack.suffix.lower() == ".pk3" and pack.is_file():
            try:
                found += _members(pack, folder)
            except BadInput as error:
                _warn_once(f"{error.message}; it is skipped, as the engine would skip it")
    return found


def _in_installation(root: Path, folder: str) -> tuple[_Listing, _Listing]:
    """The files of an installation's one mod, and those of its base game."""
    games = {
        child.name: files
        for child in sorted(root.iterdir())
        if child.is_dir() and (files := _in_game_folder(child, folder))
    }
    mods = [name for name in games if name.lower() not in _BASE_GAMES]
    if len(mods) > 1:
        raise BadInput(f"{root}: holds several mods ({', '.join(mods)})", hint="Name one of them.")
    mod = games.pop(mods[0]) if mods else []
    return mod, [item for files in games.values() for item in files]
