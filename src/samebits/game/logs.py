"""Writing ticks as a log, in CSV or JSON Lines. Every float reads back to the same bits."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import numpy as np

from samebits.bits import format_number
from samebits.game.dialects import Dialect
from samebits.game.ticks import Tick

FORMAT, VERSION = "samebits-game-log", 1
_FLOATS = ("x", "y", "z", "vx", "vy", "vz", "pitch", "yaw")
_INTEGERS = ("ground_entity", "move_type", "move_flags", "weapon")


def _floats(tick: Tick) -> list[np.float32]:
    return [*tick.state["origin"], *tick.state["velocity"], *tick.state["view_angles"][:2]]


def _spelled(value: np.float32) -> str:
    return format_number(value, "f32") if np.isfinite(value) else f"0x{value.view(np.uint32):08x}"


def csv_lines(ticks: Iterable[Tick], dialect: Dialect) -> Iterator[str]:
    integers = (*_INTEGERS, *dialect.stats)
    yield f"# {json.dumps({'format': FORMAT, 'version': VERSION})}"
    yield ",".join(["frame", "entity", "time", *_FLOATS, *integers, "events"])
    for tick in ticks:
        numbers = [*map(_spelled, _floats(tick)), *(tick.state[name] for name in integers)]
        events = " ".join("_".join(str(event).split()) for event in tick.events)
        line = io.StringIO()
        csv.writer(line).writerow([tick.frame, tick.player, tick.time, *numbers, events])
        yield line.getvalue().rstrip("\r\n")


def json_lines(ticks: Iterable[Tick], dialect: Dialect) -> Iterator[str]:
    for tick in ticks:
        record: dict[str, object] = {"format": FORMAT, "version": VERSION}
        record |= {"frame": tick.frame, "entity": tick.player, "time": tick.time}
        for name, value in zip(_FLOATS, _floats(tick), strict=True):
            record[name] = float(value) if np.isfinite(value) else _spelled(value)
        record |= {name: int(tick.state[name]) for name in (*_INTEGERS, *dialect.stats)}
        record["events"] = [
            {key: value for key, value in asdict(event).items() if value is not None}
            for event in tick.events
        ]
        yield json.dumps(record)
