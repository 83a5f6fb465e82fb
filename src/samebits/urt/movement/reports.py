"""Frames as someone's own movement code reports them: in a file, or live from a command."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from samebits.bits import parse_number
from samebits.bits.spelling import as_binary64
from samebits.bsp.maps import Map
from samebits.captures.delimited import fold, read_delimited
from samebits.captures.names import split_role
from samebits.game.command_text import KEYS
from samebits.ports.process import JsonLinesProcess
from samebits.support.errors import BadInput, repeated
from samebits.support.files import (
    StrPath,
    check_format,
    parse_json,
    read_json_lines,
    read_text,
    record_fields,
)
from samebits.support.terminal import note
from samebits.urt.movement.frames import (
    COMMAND_COLUMNS,
    DERIVED_COLUMNS,
    FORMAT,
    VERSION,
    is_json_lines,
)
from samebits.urt.movement.layout import SHORT_NAMES, Layout
from samebits.urt.movement.pmove import Pmove
from samebits.urt.movement.records import to_json

Report = tuple[str, Mapping[str, object]]
"""Where a frame came from, and its values by name, as `Layout.encode` takes them."""
Reporter = Callable[[Pmove, int], Report]
"""Gives their frame of that index. It is called before ours is run."""

_MISSPELLING = 0.8
"""How like a field's name a column's must be to count as a slip: about one letter in five."""
_MOST_QUESTIONS = 10_000
"""A frame needs a few dozen traces. A program that asks this many is in a loop."""
_NOT_FIELDS = {"format", "version", "frame", "events", "cmd", "instructions", "world", "name"}


def fields_in(record: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in record.items() if name not in _NOT_FIELDS}


def own_frames(pmove: Pmove, index: int) -> Report:
    """The `ps` and `pm` in the sequence's own file."""
    return f"{pmove.start.name}, frame {index + 1}", fields_in(pmove.start.reported[index])


class FrameFile:
    """A table or JSON Lines with a frame a line, or `urt replay`'s lines, in the order of ours."""

    def __init__(self, path: StrPath, layout: Layout) -> None:
        self._path = path
        self._frames = _frames(path, layout)

    def __call__(self, pmove: Pmove, index: int) -> Report:
        if (report := next(self._frames, None)) is None:
            raise BadInput(f"{self._path}: ends before frame {index + 1} of {pmove.start.name}")
        return report

    def check_finished(self) -> None:
        if report := next(self._frames, None):
            raise BadInput(f"{report[0]}: there are more frames than commands")


def last_state(path: StrPath, layout: Layout) -> dict[str, object]:
    """The playerState's fields in a file's last frame. A `.json` file is one frame."""
    if Path(path).suffix.lower() == ".json":
        reports: Iterable[Report] = [
            (str(path), parse_json(read_text(path), str(path), number=str))
        ]
    else:
        reports = deque(_frames(path, layout), maxlen=1)
    for place, values in reports:
        with record_fields(place):
            return {
                name: value
                for name, value in fields_in(values).items()
                if name.split(".")[0] != "pm"
            }
    raise BadInput(f"{path}: has no frames")


def _frames(path: StrPath, layout: Layout) -> Iterator[Report]:
    return _json_frames(path) if is_json_lines(path) else _table_frames(path, layout)


def _json_frames(path: StrPath) -> Iterator[Report]:
    for place, record in read_json_lines(path, number=as_binary64):
        with record_fields(place):
            if "format" in record:
                check_format({**record, "version": int(record["version"])}, FORMAT, VERSION, place)
            frames = [fields_in(frame) for frame in record.get("frames", [record])]
        yield from ((place, frame) for frame in frames)


def _table_frames(path: StrPath, layout: Layout) -> Iterator[Report]:
    known = {fold(name): name for name in (*(field.name for field in layout.fields), *SHORT_NAMES)}
    sheet = read_delimited(path, wanted=known)
    others = {fold(name) for name in (*COMMAND_COLUMNS, *DERIVED_COLUMNS, *KEYS, *layout.buttons)}
    # A heading may be written as a capture's: `out.z:f32` is `z`.
    titles = [fold(title.partition(":")[0].lower().removeprefix("out.")) for title in sheet.header]
    if twice := repeated(title for title in titles if title in known):
        raise BadInput(f"{path}: more than one column gives {known[twice]}")
    unknown = []
    for heading, title in zip(sheet.header, titles, strict=True):
        if title and title not in known and title not in others:
            near = get_close_matches(title, known, 1, _MISSPELLING)
            if near or split_role(heading)[0] == "out.":
                raise BadInput(
                    f"{path}: the column {heading!r} is no field, so it cannot be compared",
                    hint=f"Did you mean {known[near[0]]}?" if near else None,
                )
            unknown.append(heading)
    if unknown:
        note(f"warning: {path}: not compared, since no field is so named: {', '.join(unknown)}")
    for line, cells in zip(sheet.lines, sheet.rows, strict=True):
        row = zip(titles, map(as_binary64, cells), strict=True)
        yield f"{path}, line {line}", {known[title]: cell for title, cell in row if title in known}


def ask_process(process: JsonLinesProcess, layout: Layout, pmove: Pmove, index: int) -> Report:
    """Send a command and the state before it, then answer questions until a frame comes."""
    start = pmove.start
    place = f"{process.name}, {start.name}, frame {index + 1}"
    move = np.frombuffer(start.pm_with(start.commands[index]), layout.move_dtype)[0]
    state = np.frombuffer(pmove.ps, layout.state_dtype)[0]
    records = {"cmd": to_json(move["cmd"]), "ps": to_json(state), "pm": to_json(move)}
    process.send({"name": start.name, "frame": index + 1, **records})
    for _ in range(_MOST_QUESTIONS):
        message = process.receive(number=as_binary64)
        with record_fields(place):
            if not message.keys() & {"trace", "contents"}:
                return place, fields_in(message)
            process.send(_answer(pmove.level, message, int(move["trace_mask"])))
    raise BadInput(f"{place}: asked about the map {_MOST_QUESTIONS:,} times and gave no frame")


def _answer(level: Map, question: Mapping[str, Any], usual_mask: int) -> dict[str, object]:
    def point(values: Iterable[object]) -> list[float]:
        return [parse_number(str(value), "f32") for value in values]

    if "contents" in question:
        return {"contents": level.contents(point(question["contents"]))}
    query = question["trace"]
    mins, maxs = (point(query.get(name, (0, 0, 0))) for name in ("mins", "maxs"))
    mask = int(query.get("mask", usual_mask)) & 0xFFFF_FFFF
    trace = level.trace(point(query["start"]), point(query["end"]), mins=mins, maxs=maxs, mask=mask)
    return {"trace": asdict(trace)}
