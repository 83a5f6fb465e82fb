"""The parts of an IBSP 46 file that collision needs, with every index checked.

Native code trusts these arrays, so whatever it follows is validated here.
"""

import struct
from dataclasses import dataclass

import numpy as np

from samebits.bits import Array
from samebits.support.errors import BadInput

MAX_TREE_DEPTH = 1024
MAX_PATCH_SIZE = 129
MAX_BRUSHES = 1 << 18
MAX_PATCHES = 1 << 15
# Records may share a range of another lump, so a small file could otherwise ask for any amount.
MAX_REFERENCES = 1 << 23
MAX_COORDINATE = 1 << 24

_VERSION = 46
_LUMP_COUNT = 17
_HEADER_BYTES = 8 + 8 * _LUMP_COUNT
_PATCH_TYPE = 2
_INT, _VECTOR = "<i4", ("<f4", 3)
_RANGES = [("surfaces", _INT, 2), ("brushes", _INT, 2)]  # Each is (first, count).

_RECORDS: dict[str, tuple[int, np.dtype[np.generic]]] = {
    "entities": (0, np.dtype("u1")),
    "shaders": (1, np.dtype([("name", "S64"), ("flags", _INT), ("contents", _INT)])),
    "planes": (2, np.dtype([("normal", *_VECTOR), ("distance", "<f4")])),
    "nodes": (3, np.dtype([("plane", _INT), ("children", _INT, 2), ("bounds", _INT, 6)])),
    "leafs": (4, np.dtype([("visibility", _INT, 2), ("bounds", _INT, 6), *_RANGES])),
    "leaf_surfaces": (5, np.dtype(_INT)),
    "leaf_brushes": (6, np.dtype(_INT)),
    "models": (7, np.dtype([("mins", *_VECTOR), ("maxs", *_VECTOR), *_RANGES])),
    "brushes": (8, np.dtype([("sides", _INT, 2), ("shader", _INT)])),
    "sides": (9, np.dtype([("plane", _INT), ("shader", _INT)])),
    "vertices": (10, np.dtype([("position", *_VECTOR), ("drawing", "V32")])),
    "visibility": (16, np.dtype("u1")),
    "surfaces": (
        13,
        np.dtype(
            {
                "names": ["shader", "type", "vertices", "size"],
                "formats": [_INT, _INT, (_INT, 2), (_INT, 2)],
                "offsets": [0, 8, 12, 96],
                "itemsize": 104,
            }
        ),
    ),
}


@dataclass(frozen=True)
class Lumps:
    entities: Array
    shaders: Array
    planes: Array
    nodes: Array
    leafs: Array
    leaf_surfaces: Array
    leaf_brushes: Array
    models: Array
    brushes: Array
    sides: Array
    vertices: Array
    surfaces: Array
    visibility: Array

    @property
    def patches(self) -> Array:
        """The indices of the surfaces that are curved patches."""
        return np.flatnonzero(self.surfaces["type"] == _PATCH_TYPE)

    def control_points(self, surface: int) -> Array:
        """A patch's control points, indexed by column, row and axis."""
        first = self.surfaces["vertices"][surface, 0]
        width, height = self.surfaces["size"][surface]
        points = self.vertices["position"][first : first + width * height]
        return points.reshape(height, width, 3).swapaxes(0, 1)


def read_lumps(content: bytes) -> Lumps:
    _check_header(content)
    by_name = {name: _lump(content, name) for name in _RECORDS}
    lumps, sizes = Lumps(**by_name), {name: len(lump) for name, lump in by_name.items()}
    for name in ("shaders", "planes", "nodes", "leafs", "models"):
        if not sizes[name]:
            raise BadInput(f"the map has no {name}")
    if len(lumps.brushes) > MAX_BRUSHES or len(lumps.patches) > MAX_PATCHES:
        raise BadInput(f"past the limit of {MAX_BRUSHES:,} brushes or {MAX_PATCHES:,} patches")
    _check_references(lumps, sizes)
    _check_patches(lumps)
    _check_coordinates("a plane", lumps.planes.view("<f4"))
    _check_coordinates("a model", np.append(lumps.models["mins"], lumps.models["maxs"]))
    return lumps


def tree_levels(lumps: Lumps) -> list[Array]:
    """The nodes at each depth. Anything but a tree is refused, so every walk of it ends."""
    levels: list[Array] = []
    seen = np.zeros(len(lumps.nodes), bool)
    level = np.zeros(1, np.int32)
    while len(level):
        if seen[level].any() or len(np.unique(level)) < len(level):
            raise BadInput("the nodes do not form a tree: one is reached twice")
        if len(levels) == MAX_TREE_DEPTH:
            raise BadInput(f"the tree of nodes is deeper than the limit of {MAX_TREE_DEPTH}")
        seen[level] = True
        levels.append(level)
        children = lumps.nodes["children"][level]
        level = children[children >= 0]
    return levels


def _check_header(content: bytes) -> None:
    if content[:4] != b"IBSP":
        raise BadInput(f"not a Quake 3 map: it starts with {content[:4]!r}, not b'IBSP'")
    if len(content) < _HEADER_BYTES:
        raise BadInput(f"the header needs {_HEADER_BYTES} bytes, but the file has {len(content)}")
    if (version := int.from_bytes(content[4:8], "little")) != _VERSION:
        raise BadInput(f"IBSP version {version}; only Quake 3's version {_VERSION} is read")
    # Lumps that collision does not use are checked too: if one is cut short, so is the download.
    names = {number: f"the {name} lump" for name, (number, _) in _RECORDS.items()}
    for number, (offset, length) in enumerate(_directory(content)):
        if length and not 0 <= offset <= offset + length <= len(content):
            raise BadInput(
                f"{names.get(number, f'lump {number}')} spans bytes {offset} to {offset + length}, "
                f"but the file has {len(content)} bytes",
                hint="It looks truncated or damaged. Extract or download it again.",
            )


def _directory(content: bytes) -> list[tuple[int, int]]:
    """Each lump's offset and length."""
    return list(struct.iter_unpack("<ii", content[8:_HEADER_BYTES]))


def _lump(content: bytes, name: str) -> Array:
    number, record = _RECORDS[name]
    offset, length = _directory(content)[number]
    if length % record.itemsize:
        raise BadInput(f"the {name} lump has {length} bytes, not a multiple of {record.itemsize}")
    return np.frombuffer(memoryview(content)[offset : offset + length], record)


def _check_references(lumps: Lumps, sizes: dict[str, int]) -> None:
    children = lumps.nodes["children"]
    patches = lumps.surfaces[lumps.patches]
    for owner, indices, target in (
        ("node", lumps.nodes["plane"], "planes"),
        ("node", children[children >= 0], "nodes"),
        ("node", ~children[children < 0], "leafs"),
        ("leaf", lumps.leaf_brushes, "brushes"),
        ("leaf", lumps.leaf_surfaces, "surfaces"),
        ("brush", lumps.brushes["shader"], "shaders"),
        ("brush side", lumps.sides["plane"], "planes"),
        ("brush side", lumps.sides["shader"], "shaders"),
        ("patch", patches["shader"], "shaders"),
    ):
        size = sizes[target]
        if len(wrong := indices[(indices < 0) | (indices >= size)]):
            raise BadInput(f"a {owner} refers to item {wrong[0]} of the {target}, which has {size}")
    for owner, ranges, target in (
        ("leaf", lumps.leafs["brushes"], "leaf_brushes"),
        ("leaf", lumps.leafs["surfaces"], "leaf_surfaces"),
        ("model", lumps.models["brushes"], "brushes"),
        ("model", lumps.models["surfaces"], "surfaces"),
        ("brush", lumps.brushes["sides"], "sides"),
        ("patch", patches["vertices"], "vertices"),
    ):
        _check_ranges(owner, ranges, target, sizes[target])


def _check_ranges(owner: str, ranges: Array, target: str, size: int) -> None:
    first, count = ranges.astype(np.int64).T
    wrong = (count < 0) | ((count > 0) & ((first < 0) | (first + count > size)))
    if wrong.any():
        at = wrong.argmax()
        raise BadInput(
            f"{owner} {at} takes {count[at]} {target} from {first[at]}, but there are {size}"
        )
    if count.sum() > MAX_REFERENCES:
        raise BadInput(f"the map refers to more {target} than the limit of {MAX_REFERENCES:,}")


def _check_patches(lumps: Lumps) -> None:
    for surface in lumps.patches:
        width, height = lumps.surfaces["size"][surface].tolist()
        vertex_count = lumps.surfaces["vertices"][surface, 1]
        if not all(3 <= size <= MAX_PATCH_SIZE and size % 2 for size in (width, height)):
            raise BadInput(
                f"patch {surface} is {width} by {height}; "
                f"each must be odd, from 3 to {MAX_PATCH_SIZE}"
            )
        if width * height > vertex_count:
            raise BadInput(f"patch {surface} is {width} by {height}, but has {vertex_count} points")
        _check_coordinates(f"patch {surface}", lumps.control_points(surface))


def _check_coordinates(owner: str, values: Array) -> None:
    if len(wrong := values[~(np.abs(values) <= MAX_COORDINATE)]):
        raise BadInput(f"{owner} holds the number {wrong[0]}, beyond the limit {MAX_COORDINATE:,}")
