"""A run of Pmove as raw memory: how it starts, and each command. This is the captures' layout."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from samebits.support.errors import BadInput
from samebits.support.files import StrPath, read_json_lines, record_fields

COMMAND_OFFSET, COMMAND_BYTES = 4, 24
"""Where the usercmd is in every Quake 3 game's pmove_t."""


@dataclass(frozen=True)
class Sequence:
    name: str
    entry: int
    pm_address: int
    ps_address: int
    memory: Mapping[int, bytes]
    pm: bytes
    """Written afresh before each frame, with the frame's command in it."""
    ps: bytes
    commands: tuple[bytes, ...] = ()
    map: str | None = None
    surface_or: int = 0
    reported: tuple[Mapping[str, object], ...] = ()
    """Each frame as the file has it."""

    def pm_with(self, command: bytes) -> bytes:
        return self.pm[:COMMAND_OFFSET] + command + self.pm[COMMAND_OFFSET + len(command) :]


def read_sequences(path: StrPath) -> Iterator[Sequence]:
    for number, (place, record) in enumerate(read_json_lines(path), 1):
        with record_fields(place):
            sequence = _sequence(record, f"sequence {number}")
        for index, command in enumerate(sequence.commands, 1):
            if len(command) != COMMAND_BYTES:
                raise BadInput(
                    f"{place}: frame {index}'s cmd has {len(command)} bytes, not {COMMAND_BYTES}"
                )
        if len(sequence.pm) < COMMAND_OFFSET + COMMAND_BYTES or not sequence.ps:
            raise BadInput(f"{place}: pm or ps is too short to be that structure")
        yield sequence


def _sequence(record: dict[str, Any], default_name: str) -> Sequence:
    return Sequence(
        name=str(record.get("name", default_name)),
        entry=_whole(record["entry"]),
        pm_address=_whole(record["pm_addr"]),
        ps_address=_whole(record["ps_addr"]),
        memory={int(at): bytes.fromhex(data) for at, data in record.get("memory", {}).items()},
        pm=bytes.fromhex(record["pm"]),
        ps=bytes.fromhex(record["ps"]),
        commands=tuple(bytes.fromhex(frame["cmd"]) for frame in record["frames"]),
        map=None if record.get("map") is None else str(record["map"]),
        surface_or=_whole(record.get("surface_or", 0)),
        reported=tuple(record["frames"]),
    )


def _whole(value: object) -> int:
    if type(value) is not int or not 0 <= value < 1 << 32:
        raise ValueError(f"{value!r:.40} is not an unsigned 32-bit number")
    return value
