"""Writing frames as CSV or JSON Lines. Every float reads back to the same bits."""

import json
import math
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from samebits.game.commands import degrees
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.urt.movement.layout import SHORT_NAMES, Layout, LayoutField
from samebits.urt.movement.records import spell, to_json
from samebits.urt.movement.simulator import Frame

FORMAT, VERSION = "samebits-frames", 1
COMMAND_COLUMNS = ("milliseconds", "forward", "right", "up", "yaw", "pitch", "buttons")
DERIVED_COLUMNS = ("frame", *SHORT_NAMES, "ground_speed", "events")


def is_json_lines(path: StrPath) -> bool:
    return bool({".jsonl", ".json", ".ndjson"}.intersection(map(str.lower, Path(path).suffixes)))


def ground_speed(frame: Frame) -> float:
    return math.hypot(*frame.state["velocity"][:2].tolist())


def chosen_fields(layout: Layout, names: Collection[str]) -> list[LayoutField]:
    """The layout's usual columns and `names`, of which "all" stands for every field."""
    chosen = [layout.field(name) for name in (*layout.columns, *names) if name != "all"]
    if globals_ := [field.name for field in chosen if field.root == "global"]:
        raise BadInput(f"{globals_[0]} is a global, and a frame has only the state and `pm`")
    parts = layout.fields if "all" in names else [p for field in chosen for p in field.parts()]
    return [field for field in dict.fromkeys(parts) if field.name not in SHORT_NAMES.values()]


def csv_lines(
    frames: Iterable[Frame], layout: Layout, extra: list[LayoutField], time: int
) -> Iterator[str]:
    """The first columns are the commands, so the table can be run again. `time` is the start's."""
    motion = [layout.field(name) for name in SHORT_NAMES]
    yield f"# {json.dumps({'format': FORMAT, 'version': VERSION})}"
    titles = ["frame", *COMMAND_COLUMNS, *SHORT_NAMES, "ground_speed"]
    yield ",".join([*titles, *(field.name for field in extra), "events"])
    for number, frame in enumerate(frames, 1):
        command = frame.command
        pitch, yaw, _ = map(degrees, command["angles"].tolist())
        keys = command["forward"], command["right"], command["up"]
        cells = [number, command["server_time"] - time, *keys, yaw, (pitch + 180) % 360 - 180]
        cells.append(command["buttons"])
        contents = {"ps": frame.state.tobytes(), "pm": frame.move.tobytes()}
        values = [spell(field.of(contents[field.root]), field.type) for field in motion + extra]
        values.insert(len(motion), f"{ground_speed(frame):.2f}")
        yield ",".join([*map(str, cells), *values, " ".join(frame.events)])
        time = command["server_time"]


def json_lines(frames: Iterable[Frame]) -> Iterator[str]:
    for number, frame in enumerate(frames, 1):
        records = {"cmd": frame.command, "ps": frame.state, "pm": frame.move}
        line = {"format": FORMAT, "version": VERSION, "frame": number, "events": frame.events}
        yield json.dumps(line | {name: to_json(record) for name, record in records.items()})
