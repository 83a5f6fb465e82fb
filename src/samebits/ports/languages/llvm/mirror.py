"""A copy of the user's files for a compiler to read, so that the real ones never change.

The real build and the model are both made from such copies of the same bytes, so they cannot be of
different versions. Each file keeps its whole path, so relative includes and modules still work.
"""

import os
import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from samebits.ports.languages.builds import run_compiler
from samebits.support.errors import BadInput

_LENGTHS = re.compile(r"(.*?)\s*\[((?:\s*\w+\s*=\s*[1-9]\d{0,5}\s*,?)+)\]", re.DOTALL)


class Mirror:
    def __init__(self, folder: Path, sources: Mapping[Path, bytes]) -> None:
        self._folder = folder
        self.prefixes = {f"{self.of(Path(path.anchor))}{os.sep}": path.anchor for path in sources}
        """What a compiler should write in place of each copy's folder."""
        for path, content in sources.items():
            self.of(path).parent.mkdir(parents=True, exist_ok=True)
            self.of(path).write_bytes(content)

    def of(self, path: Path) -> Path:
        return Path(self._folder, "files" + re.sub(r"\W", "", path.drive), *path.parts[1:])

    def compile(
        self,
        command: Sequence[str],
        folder: Path,
        subject: Path,
        environment: Mapping[str, str] | None = None,
    ) -> bytes:
        """Run a compiler. Its complaints name the user's own files."""
        try:
            return run_compiler(command, folder, subject.name, environment)
        except BadInput as error:
            message = error.message
            for prefix, anchor in self.prefixes.items():
                message = message.replace(prefix, anchor)
            ours = f"In file included from {self._folder}"
            lines = (line for line in message.splitlines() if not line.startswith(ours))
            raise BadInput("\n".join(lines), error.hint) from None


def content_key(sources: Mapping[Path, bytes]) -> list[tuple[str, str]]:
    return sorted((str(path), sha256(content).hexdigest()) for path, content in sources.items())


def files_in_rule(text: bytes, folder: Path) -> list[Path]:
    """The files that a compiler lists in a rule for `make`, as those that it read."""
    rule = re.sub(r"\\\r?\n", " ", os.fsdecode(text)).splitlines()[0].partition(": ")[2]
    names = (re.sub(r"\\([ #])|\$(\$)", r"\1\2", each) for each in re.findall(r"(?:\\ |\S)+", rule))
    return [Path(os.path.normpath(folder / name)) for name in names]


def split_lengths(function: str) -> tuple[str, dict[str, int]]:
    """`dot[a=3,b=3]` is a function, and how many elements two of its pointers or slices have."""
    found = _LENGTHS.fullmatch(function)
    if not found:
        return function, {}
    return found[1], {
        name: int(count) for name, count in re.findall(r"(\w+)\s*=\s*(\d+)", found[2])
    }
