"""What the simulator must know about one game: where Pmove is, its structures and its names."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from samebits.decompile.layouts import VEC3, ArrayOf, DataType, Struct
from samebits.qvm.analysis import quake3
from samebits.qvm.analysis.layouts import SCALARS, leaves, place_named
from samebits.qvm.analysis.name_resolution import find_function, names_for
from samebits.qvm.analysis.names import Names
from samebits.qvm.image import Image
from samebits.support.errors import BadInput, suggest
from samebits.support.files import StrPath, check_format, read_toml, record_fields
from samebits.urt.movement.records import dtype_of, encode, without_gaps

_SHIPPED = Path(__file__).with_name("layouts")
_LARGEST_STRUCTURE = 16_000
"""Both structures must fit in the lower half of the stack reserve."""
_KEYS = ("game", "function", "names", "columns", "binaries", "start", "cvars", "buttons", "events")
_I32 = SCALARS["i32"]
_NEEDED: dict[str, DataType] = {
    "command_time": _I32,
    "origin": VEC3,
    "velocity": VEC3,
    "view_angles": VEC3,
    "event_sequence": _I32,
    "pm.mins": VEC3,
    "pm.maxs": VEC3,
    "pm.trace_mask": _I32,
}
_USERCMD = [
    ("pm.cmd.server_time", 4, "i32"),
    *((f"pm.cmd.angles[{axis}]", 8 + 4 * axis, "i32") for axis in range(3)),
    ("pm.cmd.buttons", 20, "i32"),
    ("pm.cmd.weapon", 24, "u8"),
    *((f"pm.cmd.{key}", 25 + at, "i8") for at, key in enumerate(("forward", "right", "up"))),
]
SHORT_NAMES = {
    **{axis: f"origin[{index}]" for index, axis in enumerate("xyz")},
    **{f"v{axis}": f"velocity[{index}]" for index, axis in enumerate("xyz")},
}

Root = Literal["ps", "pm", "global"]


class LayoutField(NamedTuple):
    """A part of the playerState or the pmove_t, by offset, or of a global, by address."""

    name: str
    root: Root
    offset: int
    type: DataType

    def of(self, content: bytes) -> bytes:
        return content[self.offset : self.offset + self.type.size]

    def parts(self) -> list["LayoutField"]:
        places = leaves(self.type, self.name, self.offset)
        return [
            LayoutField(p.path.removeprefix("ps."), self.root, p.offset, p.type) for p in places
        ]


@dataclass(frozen=True, eq=False)
class Layout:
    game: str
    entry: int
    names: Names
    state: Struct
    move: Struct
    start: Mapping[str, object]
    cvars: Mapping[str, tuple[str, object]]
    """The field that each sets, and its default."""
    buttons: Mapping[str, int]
    events: Mapping[int, str]
    columns: tuple[str, ...]

    @cached_property
    def state_dtype(self) -> np.dtype[np.void]:
        return dtype_of(self.state)

    @cached_property
    def move_dtype(self) -> np.dtype[np.void]:
        return dtype_of(self.move)

    @cached_property
    def fields(self) -> list[LayoutField]:
        """Every number in the playerState, and then in the pmove_t."""
        return self.field("ps").parts() + self.field("pm").parts()

    def field(self, name: str) -> LayoutField:
        """`velocity[2]`, `vz`, `pm.water_level`, or a global such as `g_stamina`."""
        path = SHORT_NAMES.get(name, name)
        head = path.replace("[", ".").partition(".")[0]
        if head in self.state.members or head == "ps":
            inner = path.removeprefix("ps") if head == "ps" else path
            place = place_named(self.state, inner)
            return LayoutField(place.path[1:] or "ps", "ps", place.offset, place.type)
        if head == "pm":
            place = place_named(self.move, path.removeprefix(head))
            return LayoutField(path, "pm", place.offset, place.type)
        named = {each.name: each for each in self.names.globals.values()}
        if head not in named:
            hint = suggest(head, [*self.state.members, *SHORT_NAMES, *named])
            raise BadInput(f"{self.game} has no field {name!r}", hint=hint)
        place = place_named(named[head].type or _I32, path.removeprefix(head))
        return LayoutField(path, "global", named[head].address + place.offset, place.type)

    def encode(self, values: Mapping[str, Any]) -> Iterator[tuple[LayoutField, bytes]]:
        """Each number among named values. A structure is a mapping, a record or hex bytes."""
        for name, value in values.items():
            field = self.field(name)
            if isinstance(field.type, Struct):
                yield from self._encode_structure(field, value)
            elif isinstance(field.type, ArrayOf):
                if isinstance(value, str | Mapping) or np.shape(value)[:1] != (field.type.count,):
                    raise BadInput(f"{name} needs {field.type.count} values, not {value!r:.60}")
                yield from self.encode({f"{field.name}[{n}]": each for n, each in enumerate(value)})
            else:
                yield field, encode(value, field.type, name)

    def _encode_structure(
        self, field: LayoutField, value: Any
    ) -> Iterator[tuple[LayoutField, bytes]]:
        if isinstance(value, Mapping):
            yield from self.encode({f"{field.name}.{name}": each for name, each in value.items()})
            return
        content = value.tobytes() if isinstance(value, np.void) else bytes.fromhex(value)
        if len(content) != field.type.size:
            raise BadInput(f"{field.name} has {len(content)} bytes, not {field.type.size}")
        for part in field.parts():
            yield part, content[part.offset - field.offset :][: part.type.size]


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml")) if "." not in path.stem}


def find_layout(
    image: Image, layout: StrPath | None = None, names: Iterable[StrPath] | None = None
) -> Layout:
    """A layout file, a shipped layout by name, or else the shipped one that lists this binary."""
    shipped = _shipped()
    if layout is not None:
        return _read(shipped.get(str(layout), Path(layout)), image, list(names or ()))
    for path in shipped.values():
        if image.sha256 in read_toml(path)["binaries"]:
            return _read(path, image, list(names or ()))
    raise BadInput(
        f"{image.name} is not a binary whose movement samebits knows",
        hint=f"Give --layout with a layout file, or with one of {', '.join(shipped)}.",
    )


def _read(path: Path, image: Image, name_files: list[StrPath]) -> Layout:
    document = read_toml(path)
    check_format(document, "samebits-movement", 1, str(path))
    for key in document.keys() - {"format", "version", *_KEYS}:
        raise BadInput(f"{path}: unknown key {key!r}", hint=suggest(key, _KEYS))
    with record_fields(str(path)):
        beside = [path.parent / document["names"]] if "names" in document else []
        if beside and beside[0].name == quake3.LAYOUTS.name and not beside[0].exists():
            beside = [quake3.LAYOUTS]
        names = names_for(image, [*beside, *name_files])
        try:
            layout = _layout(document, image, names)
            _check(layout)
        except BadInput as error:
            raise BadInput(f"{path}: {error.message}", error.hint) from None
    return layout


def _layout(document: dict[str, Any], image: Image, names: Names) -> Layout:
    function = document.get("binaries", {}).get(image.sha256, document["function"])
    state, move = map(names.struct_named, ("playerState_t", "pmove_t"))
    if max(state.size, move.size) > _LARGEST_STRUCTURE:
        raise BadInput(f"a structure is larger than the limit of {_LARGEST_STRUCTURE:,} bytes")
    cvars = document.get("cvars", {})
    return Layout(
        game=str(document["game"]),
        entry=find_function(image, names, str(function)),
        names=names,
        state=without_gaps(state),
        move=without_gaps(move),
        start=dict(document.get("start", {})),
        cvars={name.lower(): (cvar["sets"], cvar["default"]) for name, cvar in cvars.items()},
        buttons={name.lower(): int(bit) for name, bit in document.get("buttons", {}).items()},
        events={int(number): name for name, number in document.get("events", {}).items()},
        columns=tuple(document.get("columns", ())),
    )


def _check(layout: Layout) -> None:
    for name, kind in _NEEDED.items():
        if layout.field(name).type != kind:
            raise BadInput(f"{name} must be {kind}")
    usercmd = [(part.name, part.offset, str(part.type)) for part in layout.field("pm.cmd").parts()]
    if usercmd != _USERCMD:
        raise BadInput("pm.cmd must be the engine's usercmd_t, at 4, as in quake3.names.toml")
    for name in ("events[0]", "pm.ps", *layout.columns):
        layout.field(name)
    list(layout.encode({**layout.start, **dict(layout.cvars.values())}))
