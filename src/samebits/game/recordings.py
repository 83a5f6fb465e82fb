"""Reading a recording of a server: its setup, its steps and, if they are there, their results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from samebits.bsp.maps import Map
from samebits.game.cvars import SPARE_HANDLE, Cvar, with_frame_rate
from samebits.game.files import FileSource
from samebits.game.records import MAX_CLIENTS, MAX_ENTITIES, PLAYER_STATE_BYTES
from samebits.game.server import Setup
from samebits.qvm.image import Image
from samebits.qvm.profiles import Profile
from samebits.qvm.trap_signatures import USERCMD_BYTES
from samebits.support.errors import BadInput, suggest
from samebits.support.files import StrPath, check_format, read_json_lines, record_fields
from samebits.support.pk3 import fold

FORMAT = "q3-game-truth"
STATE_BYTES, SHARED_BYTES = 208, 100

Operation = Literal[
    "load", "connect", "begin", "think", "command", "frame", "disconnect", "restart"
]
_OPERATIONS: tuple[Operation, ...] = get_args(Operation)
_WITHOUT_CLIENT = ("load", "frame", "restart")


@dataclass(frozen=True)
class Header:
    map: str | None
    qvm_sha256: str | None
    map_sha256: str | None
    entities: bytes | None
    seed: int
    cheats: bool
    cvars: tuple[Cvar, ...]
    cvar_count: int
    settings: Mapping[str, str]
    """The cvars that were set before the map was loaded. `cvars` already includes them."""
    files: Mapping[str, bytes]

    def setup(self, image: Image, level: Map, profile: Profile) -> Setup:
        for loaded, wanted in ((image, self.qvm_sha256), (level, self.map_sha256)):
            if wanted not in (None, loaded.sha256):
                raise BadInput(
                    f"{loaded.name} has the sha256 {loaded.sha256}, "
                    f"but the recording was made with {wanted}",
                    hint="To try it anyway, take that hash out of the recording's header.",
                )
        entities = level.lumps.entities.tobytes() if self.entities is None else self.entities
        cvars = with_frame_rate(self.cvars, self.settings), self.cvar_count
        files = FileSource(self.files)
        return Setup(image, level, entities, *cvars, files, self.seed, self.cheats, profile)


class Results(NamedTuple):
    """What the real server had after a step. None, or empty, where the recording does not say."""

    world: tuple[int, int] | None
    world_calls: list[tuple[int, bytes]] | None
    """Each world trap's number, and all its words."""
    time: int | None
    entity_count: int | None
    players: dict[int, bytes] | None
    states: dict[int, bytes]
    shared: dict[int, bytes]
    gone: list[int]
    hash: int | None
    memory: int | None


class Step(NamedTuple):
    place: str
    operation: Operation
    client: int
    text: str
    """The userinfo, or the client's command."""
    usercmd: bytes
    results: Results


def read_recording(path: StrPath) -> tuple[Header, Iterator[Step]]:
    lines = read_json_lines(path)
    place, record = next(lines)
    check_format(record, FORMAT, 1, place)
    with record_fields(place):
        header = _header(record)
    return header, _steps(path, lines)


def _header(record: Mapping[str, Any]) -> Header:
    count = _integer(record["cvar_count"], 0, SPARE_HANDLE)
    cvars = tuple(
        Cvar(
            _text(name),
            _text(value),
            _integer(flags),
            _integer(at, 0, count - 1),
            _changes(changes),
        )
        for name, value, flags, at, changes in record["cvars"]
    )
    if not isinstance(cheats := record["cheats"], bool):
        raise ValueError(f"cheats is {cheats!r:.40}, not true or false")
    map_name, qvm_hash, map_hash, entities = (
        None if record.get(key) is None else _text(record[key])
        for key in ("map", "qvm_sha256", "map_sha256", "entities")
    )
    return Header(
        map=map_name,
        qvm_sha256=qvm_hash and qvm_hash.lower(),
        map_sha256=map_hash and map_hash.lower(),
        entities=None if entities is None else entities.encode("latin-1"),
        seed=_integer(record["seed"]),
        cheats=cheats,
        cvars=cvars,
        cvar_count=count,
        settings={_text(name): _text(value) for name, value in record.get("set", {}).items()},
        files={fold(name): bytes.fromhex(text) for name, text in record.get("files", {}).items()},
    )


def _steps(path: StrPath, lines: Iterator[tuple[str, dict[str, Any]]]) -> Iterator[Step]:
    is_first = True
    for place, record in lines:
        with record_fields(place):
            step = _step(place, record)
        if (step.operation == "load") != is_first:
            raise BadInput(f"{place}: the first step must be `load`, and no other may be")
        is_first = False
        yield step
    if is_first:
        raise BadInput(f"{path}: has a header, but no steps")


def _step(place: str, record: Mapping[str, Any]) -> Step:
    operation = record["op"]
    if operation not in _OPERATIONS:
        hint = suggest(str(operation), _OPERATIONS)
        raise BadInput(f"{place}: there is no op {operation!r:.40}", hint=hint)
    client = 0 if operation in _WITHOUT_CLIENT else _integer(record["client"], 0, MAX_CLIENTS - 1)
    text_key = {"connect": "userinfo", "command": "text"}.get(operation)
    usercmd = _bytes(record["cmd"], USERCMD_BYTES) if operation in ("begin", "think") else b""
    text = _text(record[text_key]) if text_key else ""
    return Step(place, operation, client, text, usercmd, _results(record))


def _results(record: Mapping[str, Any]) -> Results:
    def number(key: str) -> int | None:
        return _integer(record[key]) if key in record else None

    def by_number(key: str, length: int) -> dict[int, bytes]:
        return {
            _integer(int(name), 0, MAX_ENTITIES - 1): _bytes(text, length)
            for name, text in record.get(key, {}).items()
        }

    world = calls = None
    if "world" in record:
        count, crc = record["world"]
        world = _integer(count), _integer(crc)
    if "world_calls" in record:
        calls = [(_integer(call[0]), b"".join(map(_item, call))) for call in record["world_calls"]]
    return Results(
        world=world,
        world_calls=calls,
        time=number("time"),
        entity_count=number("num_entities"),
        players=by_number("ps", PLAYER_STATE_BYTES) if "ps" in record else None,
        states=by_number("state", STATE_BYTES),
        shared=by_number("shared", SHARED_BYTES),
        gone=[_integer(int(number)) for number in record.get("gone", ())],
        hash=number("hash"),
        memory=number("memory"),
    )


def _item(value: object) -> bytes:
    if isinstance(value, str):
        return bytes.fromhex(value)
    return (_integer(value) & 0xFFFF_FFFF).to_bytes(4, "little")


def _integer(value: object, low: int = -(1 << 31), high: int = (1 << 32) - 1) -> int:
    if type(value) is not int or not low <= value <= high:
        raise ValueError(f"{value!r:.40} is not a whole number from {low} to {high}")
    return value


def _changes(value: object) -> int:
    return _integer(value, 0, 1 << 30)


def _text(value: object) -> str:
    if not isinstance(value, str) or max(value, default="") > "\xff":
        raise ValueError(f"{value!r:.40} is not Latin-1 text")
    return value


def _bytes(value: object, length: int) -> bytes:
    if len(content := bytes.fromhex(_text(value))) != length:
        raise ValueError(f"{len(content)} bytes where there should be {length}")
    return content
