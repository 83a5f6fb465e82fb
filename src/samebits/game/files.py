"""The files that a module opens. It reads the user's game folders, and writes only to memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from samebits.qvm.faults import Fault
from samebits.support.files import MIB
from samebits.support.pk3 import GameFile, fold, list_game_files, top_folder

MAX_FILE_BYTES = 64 * MIB
MAX_OPEN_FILES = 63
_READ, _WRITE = 0, 1
_FROM_HERE, _FROM_END, _FROM_START = range(3)


@dataclass
class FileSource:
    """What can be read. `given` goes before the folders, and `fallbacks` after them."""

    given: Mapping[str, bytes] = field(default_factory=dict)
    folders: str | None = None
    fallbacks: Mapping[str, bytes] = field(default_factory=dict)
    used: dict[str, bytes] = field(default_factory=dict)
    """What has been read from the folders or the fallbacks."""
    used_fallback: bool = False
    _listings: dict[str, dict[str, GameFile]] = field(default_factory=dict)

    def _listing(self, name: str) -> dict[str, GameFile]:
        top = top_folder(name)
        if self.folders and top not in self._listings:
            self._listings[top] = list_game_files(self.folders, top, with_base_game=True)
        return self._listings.get(top, {})

    def read(self, name: str) -> bytes | None:
        if name in self.given:
            return self.given[name]
        if name not in self.used:
            if file := self._listing(name).get(name):
                self.used[name] = file.read(limit=MAX_FILE_BYTES)
            elif name in self.fallbacks:
                self.used[name], self.used_fallback = self.fallbacks[name], True
        return self.used.get(name)

    def names_under(self, folder: str) -> set[str]:
        return {name for name in (*self.given, *self._listing(folder)) if name.startswith(folder)}

    def portable(self) -> "FileSource":
        """The files that were read so far, for a machine that lacks the folders."""
        return FileSource({**self.used, **self.given})


class OpenFile(NamedTuple):
    name: str
    position: int
    is_written: bool


class Files:
    """One game's open files, and what it has written."""

    def __init__(self, source: FileSource) -> None:
        self.source = source
        self.written: dict[str, bytes] = {}
        self.handles: dict[int, OpenFile] = {}

    def content(self, path: str) -> bytes | None:
        name = fold(path).lstrip("/")
        return self.written[name] if name in self.written else self.source.read(name)

    def open(self, path: str, mode: int) -> tuple[int, int]:
        """The trap's result, and the handle. A mode above 1 appends."""
        name, content = fold(path).lstrip("/"), self.content(path)
        if mode == _READ and content is None:
            return -1, 0
        handle = next(number for number in count(1) if number not in self.handles)
        if handle > MAX_OPEN_FILES:
            raise Fault(f"the module opened more files at once than the limit of {MAX_OPEN_FILES}")
        self.handles[handle] = OpenFile(name, 0, mode != _READ)
        if mode == _READ:
            return len(content or b""), handle
        self.written[name] = b"" if mode == _WRITE else content or b""
        return 0, handle

    def _opened(self, handle: int) -> OpenFile:
        if handle not in self.handles:
            raise Fault(f"the module used the file handle {handle}, which is not open,")
        return self.handles[handle]

    def read(self, handle: int, length: int) -> bytes:
        file = self._opened(handle)
        part = (self.content(file.name) or b"")[file.position : file.position + length]
        self.handles[handle] = file._replace(position=file.position + len(part))
        return part

    def write(self, handle: int, content: bytes) -> None:
        if (file := self._opened(handle)).is_written:
            if len(content) + sum(map(len, self.written.values())) > MAX_FILE_BYTES:
                raise Fault(f"the module wrote more than the limit of {MAX_FILE_BYTES // MIB} MiB")
            self.written[file.name] += content

    def seek(self, handle: int, offset: int, origin: int) -> int:
        file = self._opened(handle)
        length = len(self.content(file.name) or b"")
        start = {_FROM_HERE: file.position, _FROM_END: length, _FROM_START: 0}.get(origin)
        if start is None or start + offset < 0:
            return -1
        self.handles[handle] = file._replace(position=start + offset)
        return 0

    def list(self, folder: str, extension: str) -> list[str]:
        """The names directly in a folder, sorted. The engine's own order is not confirmed."""
        prefix = f"{fold(folder).strip('/')}/".lstrip("/")
        written = (name for name in self.written if name.startswith(prefix))
        inner = {name.removeprefix(prefix) for name in (*self.source.names_under(prefix), *written)}
        if extension == "/":
            return sorted({name.partition("/")[0] for name in inner if "/" in name})
        return sorted(name for name in inner if "/" not in name and name.endswith(fold(extension)))
