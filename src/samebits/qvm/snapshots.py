"""A machine's whole state, as the pages that differ from the image, and its file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from samebits.qvm.interpreter import StackFrame
from samebits.qvm.memory import word_of
from samebits.support.files import StrPath, check_format, read_json, record_fields, write_file

_FORMAT = "samebits-snapshot"


@dataclass(frozen=True)
class Snapshot:
    sha256: str
    memory_size: int
    next: int | None
    stack_pointer: int
    stack_floor: int
    stack: tuple[int, ...]
    frames: tuple[StackFrame, ...]
    executed: int
    returned: int | None
    edges: Mapping[str, int]
    pages: Mapping[int, bytes]
    known: Mapping[int, bytes] | None
    """Which bytes strict mode takes as supplied, if the machine was strict."""

    def save(self, path: StrPath) -> None:
        record = {
            "format": _FORMAT,
            "version": 1,
            **vars(self),
            "pages": _spelled(self.pages),
            "known": None if self.known is None else _spelled(self.known),
        }
        write_file(path, json.dumps(record) + "\n")

    @classmethod
    def load(cls, path: StrPath) -> "Snapshot":
        record = read_json(path)
        with record_fields(str(path)):
            check_format(record, _FORMAT, 1, str(path))
            return cls(
                sha256=str(record["sha256"]),
                memory_size=int(record["memory_size"]),
                next=None if record["next"] is None else int(record["next"]),
                stack_pointer=int(record["stack_pointer"]),
                stack_floor=max(int(record["stack_floor"]), 0),
                stack=tuple(map(word_of, record["stack"])),
                frames=tuple(StackFrame(*map(int, frame)) for frame in record["frames"]),
                executed=int(record["executed"]),
                returned=None if record["returned"] is None else word_of(record["returned"]),
                edges={rule: int(index) for rule, index in record["edges"].items()},
                pages=_parsed(record["pages"]),
                known=None if record["known"] is None else _parsed(record["known"]),
            )


def _spelled(pages: Mapping[int, bytes]) -> dict[str, str]:
    return {str(address): content.hex() for address, content in pages.items()}


def _parsed(pages: dict[str, str]) -> dict[int, bytes]:
    return {int(address): bytes.fromhex(content) for address, content in pages.items()}
