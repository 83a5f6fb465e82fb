"""One log: which form it has, and its rows a block at a time."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from samebits.bits import WordType
from samebits.captures.names import find_name, fold
from samebits.logs.field_names import counter_rank
from samebits.logs.lines import LineReader
from samebits.logs.rows import Rows, joined
from samebits.logs.tables import TableReader, find_table, split_stated_type
from samebits.support.errors import BadInput, suggest
from samebits.support.files import MIB, StrPath, opened_log

# Large enough that Python's share of the work is small, and small enough to stay in the cache.
BLOCK_CHARACTERS = 4 * MIB
LINE_LIMIT = 16 * MIB
FIELD_LIMIT = 10_000
# The form is told from this many lines, starting a little above the first that names a frame.
_SAMPLE_LINES = 400
_SAMPLE_CHARACTERS = MIB // 4
_LINES_ABOVE = 20
"""A table's header, or fields of the first frame, may come before the first frame's line."""
_NAMES_A_FRAME = re.compile(r"""(?:frame|tick|step|time)\w*["']?\s*[=:]\s*"?\d""", re.IGNORECASE)
# What is compared with what is decided from this many rows.
OPENING_ROWS = 20_000


class LogFile:
    """`name` is what messages call it. `keys` are the names that the user gave with --key."""

    def __init__(
        self, path: StrPath, name: str, keys: Sequence[str], rename: Mapping[str, str]
    ) -> None:
        self.path, self.name, self._rename = path, name, rename
        self.types: dict[str, WordType] = {}
        """The types that headings such as `x:f32` state."""
        self.headings: dict[str, str] = {}
        """From each field's name to the log's own, in order of first appearance."""
        self.frame: str | None = None
        self.has_last_line_end = True
        keys = [*keys, *(old for old, new in rename.items() if _is_key(new, keys))]
        self._blank = self.reader = self._find_reader(keys)
        self._keys = {self._field(heading): heading for heading in self._blank.names}

    def frame_candidates(self) -> list[str]:
        """The fields that may number the frames, likeliest first."""
        ranks = {name: rank for name in self._keys if (rank := counter_rank(name)) is not None}
        return sorted(ranks, key=ranks.__getitem__)

    def find_key(self, wanted: str) -> str | None:
        return find_name(wanted, self._keys)

    def number_by(self, frame: str | None) -> None:
        """Say which field numbers the frames. Without one, each row is a frame."""
        self.frame = frame
        heading = self._keys[frame] if frame else None
        if isinstance(self._blank, TableReader):
            self._blank.frame = heading
        elif frame or self._blank.is_json:
            self._blank.settle(heading)
        else:
            raise BadInput(
                f"{self.name}: found no table, no JSON Lines and no lines such as Frame=12 X=1.5",
                hint="If the frame has another name than frame, tick, step or time, give --key.",
            )

    def blocks(self) -> Iterator[Rows]:
        """Read the log from its start. `reader` then counts the lines that were passed over."""
        self.reader = reader = deepcopy(self._blank)
        line = 1
        for block in self._texts():
            self.has_last_line_end = block.endswith("\n")
            count = _count_lines(block)
            rows = reader.read(block, line, count)
            line += count
            if len(rows):
                yield replace(rows, cells={self._field(h): c for h, c in rows.cells.items()})

    def opening(self) -> Rows:
        parts: list[Rows] = []
        for rows in self.blocks():
            parts.append(rows)
            if sum(map(len, parts)) > OPENING_ROWS:
                break
        if not parts:
            raise BadInput(f"{self.name}: has no rows", hint="An empty log cannot show anything.")
        return joined(parts)

    def require(self, name: str) -> str:
        found = find_name(name, self.headings)
        if found is None:
            raise BadInput(f"{self.name}: has no field {name!r}", suggest(name, self.headings))
        return found

    def _field(self, heading: str) -> str:
        name, stated = split_stated_type(heading)
        old = next((old for old in self._rename if fold(old) == fold(name)), None)
        name = self._rename[old] if old else name
        if self.headings.setdefault(name, heading) != heading:
            raise BadInput(
                f"{self.name}: {self.headings[name]!r} and {heading!r} are both named {name!r}"
            )
        if len(self.headings) > FIELD_LIMIT:
            raise BadInput(f"{self.name}: has more than the limit of {FIELD_LIMIT:,} fields")
        if stated:
            self.types[name] = stated
        return name

    def _texts(self) -> Iterator[str]:
        """Blocks of whole lines."""
        with opened_log(self.path) as stream:
            while block := stream.read(BLOCK_CHARACTERS):
                rest = stream.readline(LINE_LIMIT)
                if len(rest) == LINE_LIMIT:
                    raise BadInput(
                        f"{self.name}: a line is longer than the limit of {LINE_LIMIT // MIB} MiB"
                    )
                yield block + rest

    def _find_reader(self, keys: Sequence[str]) -> TableReader | LineReader:
        text = next(self._texts(), "")
        if not text.strip():
            raise BadInput(f"{self.name}: is empty")
        if "\0" in text[:1000]:
            raise BadInput(f"{self.name}: is not text", hint="A gzipped log's name ends in .gz.")
        if re.search(r'^\s*\[?\{\s*\n\s*"|\A\s*\[\s*\{[^\n]*\}\s*,\s*\{', text[:1000], re.M):
            raise BadInput(
                f"{self.name}: is JSON, but not with one object on each line",
                hint="`jq -c '.[]'` turns a list into JSON Lines, and `jq -c .` joins objects.",
            )
        top = _sample(text, 0)
        table = find_table(self.name, top, keys)
        if table and any(_is_key(split_stated_type(name)[0], keys) for name in table.names):
            return table
        # Start-up messages may come first.
        first = _NAMES_A_FRAME.search(text)
        above = max(0, text.count("\n", 0, first.start()) - _LINES_ABOVE) if first else 0
        lines = LineReader(self.name, _sample(text, above) if above else top, keys)
        is_named = lines.is_json or any(name != "#" for name in lines.names)
        return table if table and not is_named else lines


def _is_key(name: str, keys: Sequence[str]) -> bool:
    return counter_rank(name) is not None or fold(name) in map(fold, keys)


def _sample(text: str, skipped: int) -> list[str]:
    lines = text.split("\n", skipped + _SAMPLE_LINES)[skipped : skipped + _SAMPLE_LINES]
    fitting = int(np.searchsorted(np.cumsum([len(line) for line in lines]), _SAMPLE_CHARACTERS))
    return lines[: max(fitting, 3)]


def _count_lines(block: str) -> int:
    # NumPy counts several times faster than str.count.
    ends = int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord("\n")))
    return ends if block.endswith("\n") else ends + 1
