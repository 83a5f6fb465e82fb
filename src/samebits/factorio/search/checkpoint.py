"""How far a search has come, on disk.

The file is replaced whole from time to time, and the search resumes from there. Hits that it then
meets again must not be printed again. So one field, `printed`, has a fixed place and width, and is
overwritten before each hit goes out, which takes about a microsecond.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import IO

import numpy as np

from samebits.factorio.search.hits import Table
from samebits.support.errors import BadInput
from samebits.support.files import check_format, read_json, record_fields, write_file

FORMAT = "samebits-checkpoint"
_OPENING = b'{"printed": '
# Room for any count of 63 bits.
_DIGITS = 19


@dataclass
class Progress:
    """`done` and `printed` are places in the list of seeds: all before them is dealt with."""

    best: Table
    done: int = 0
    hits: int = 0
    printed: int = 0
    # The length of the results file when `done` was reached.
    written: int = 0


class SearchCheckpoint:
    def __init__(self, path: Path, identity: Mapping[str, str]) -> None:
        if path.suffix.lower() == ".gz":
            raise BadInput(f"{path}: a checkpoint is changed in place, so it cannot be compressed")
        self._path = path
        self._identity = {
            what: sha256(text.encode()).hexdigest() for what, text in identity.items()
        }
        self._file: IO[bytes] | None = None

    def load(self, fresh: Progress) -> Progress:
        """What the file holds, or `fresh` if there is none yet."""
        if not self._path.exists() or not self._path.stat().st_size:
            return fresh
        place, saved = str(self._path), read_json(self._path)
        with record_fields(place):
            check_format(saved, FORMAT, 1, place)
            for what, digest in self._identity.items():
                if saved["search"][what] != digest:
                    raise BadInput(
                        f"{place} is of another search: the {what} changed",
                        hint="Undo the change, or name a new checkpoint file.",
                    )
            words = np.array([[int(word, 16) for word in row] for row in saved["best"]], np.uint64)
            best = words.view(np.float64).reshape(-1, fresh.best.shape[1])
            counts = [saved[key] for key in ("done", "hits", "printed", "written")]
            if not all(type(count) is int and 0 <= count < 1 << 63 for count in counts):
                raise ValueError("a count is not a whole number")
        return Progress(best, *counts)

    def save(self, progress: Progress) -> None:
        rest = {
            "format": FORMAT,
            "version": 1,
            "done": progress.done,
            "hits": progress.hits,
            "written": progress.written,
            "search": self._identity,
            "best": [list(map(hex, row)) for row in progress.best.view(np.uint64).tolist()],
        }
        self.close()
        opening = _OPENING + _padded(progress.printed)
        write_file(self._path, opening + b", " + json.dumps(rest).encode()[1:] + b"\n")
        self._file = self._path.open("r+b", buffering=0)

    def mark_printed(self, place: int) -> None:
        assert self._file
        self._file.seek(len(_OPENING))
        self._file.write(_padded(place))

    def close(self) -> None:
        if self._file:
            self._file.close()


def _padded(number: int) -> bytes:
    return str(number).rjust(_DIGITS).encode()
