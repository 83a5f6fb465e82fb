"""Changing a user's own file, such as a port that is being repaired, without losing anything."""

import codecs
import io
import os
import tokenize
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from samebits.support.errors import BadInput
from samebits.support.files import MIB, StrPath, read_bytes, write_file

SOURCE_LIMIT = 64 * MIB
_ENCODING_BY_BOM = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@dataclass(frozen=True)
class UserFile:
    """A file as it was when it was read. Read it before the long work, and `replace` it after."""

    path: Path
    content: bytes

    @classmethod
    def read(cls, path: StrPath) -> "UserFile":
        return cls(Path(path).absolute(), read_bytes(path, limit=SOURCE_LIMIT))

    @property
    def text(self) -> str:
        """The text without a byte order mark, each line ending in a line feed alone."""
        return "".join(map(_with_line_feed, self._lines()))

    def encode(self, text: str) -> bytes:
        """`text` in this file's encoding, with its byte order mark and line endings.

        A line that is unchanged keeps its own ending, so a file of mixed endings gets the smallest
        diff. A new line gets the file's commonest ending.
        """
        old, new = self._lines(), list(io.StringIO(text, newline=None))
        endings = Counter(line[len(line.rstrip("\r\n")) :] for line in old if line[-1] in "\r\n")
        ending = max(endings, key=endings.__getitem__, default="\n")
        lines = [line.replace("\n", ending) for line in new]
        if len(endings) > 1:
            matcher = SequenceMatcher(None, list(map(_with_line_feed, old)), new, autojunk=False)
            for start, new_start, size in matcher.get_matching_blocks():
                lines[new_start : new_start + size] = old[start : start + size]
        mark, encoding = self._encoding()
        try:
            return mark + "".join(lines).encode(encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise BadInput(f"{self.path}: the new text cannot be saved as {encoding}") from error

    def replace(self, text: str) -> "UserFile":
        """Write `text` over the file, whole or not at all, and return the file as it now is."""
        content = self.encode(text)
        if not self.path.is_file() or read_bytes(self.path) != self.content:
            raise BadInput(
                f"{self.path} has changed since it was read, so it was left as it is",
                hint="Run the command again.",
            )
        if not os.access(self.path, os.W_OK):
            raise BadInput(f"{self.path} is read-only, so it was left as it is")
        write_file(self.path, content)
        return UserFile(self.path, content)

    def _lines(self) -> list[str]:
        mark, encoding = self._encoding()
        try:
            # Bytes that are not UTF-8, as in an old comment, pass through unchanged.
            text = self.content[len(mark) :].decode(encoding, "surrogateescape")
        except UnicodeDecodeError:
            raise BadInput(f"{self.path}: not {encoding} text") from None
        return list(io.StringIO(text, newline=""))

    def _encoding(self) -> tuple[bytes, str]:
        for mark, encoding in _ENCODING_BY_BOM.items():
            if self.content.startswith(mark):
                return mark, encoding
        if self.path.suffix.lower() != ".py":
            return b"", "utf-8"
        try:
            return b"", tokenize.detect_encoding(io.BytesIO(self.content).readline)[0]
        except SyntaxError as error:
            raise BadInput(f"{self.path}: {error.msg}") from None


def _with_line_feed(line: str) -> str:
    return line.rstrip("\r\n") + "\n" if line[-1] in "\r\n" else line
