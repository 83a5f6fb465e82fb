"""A loaded map, and what Python code can ask of it."""

import gc
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from pathlib import Path, PurePosixPath

import numpy as np
from numba import types
from numba.core.dispatcher import Dispatcher
from numpy.typing import ArrayLike

from samebits.bits import Array, f32
from samebits.bsp import traps
from samebits.bsp.entities import Entity, Point, SpawnPoint, find_spawn_points, parse_entities
from samebits.bsp.lumps import read_lumps
from samebits.bsp.patches import load_patches
from samebits.bsp.records import QUERY, TRACE
from samebits.bsp.tables import Tables
from samebits.support.errors import BadInput
from samebits.support.files import MIB, StrPath
from samebits.support.pk3 import GameFile, find_game_file, is_container, list_game_files

MAX_MAP_BYTES = 512 * MIB
SOLID = 1
_ORIGIN = (0.0, 0.0, 0.0)
_TRACE_T = struct.Struct("<iif3f3ffBBxxIIi")
_TRACE_ARGUMENTS, _CONTENTS_ARGUMENTS = 7, 2


@dataclass(frozen=True)
class Trace:
    """The engine's trace_t. Each float is exactly the binary32 that the engine gives."""

    all_solid: bool
    start_solid: bool
    fraction: float
    end: Point
    normal: Point
    distance: float
    plane_type: int
    sign_bits: int
    surface_flags: int
    contents: int
    entity: int

    @classmethod
    def from_bytes(cls, content: bytes) -> "Trace":
        item = _TRACE_T.unpack(content)
        return cls(bool(item[0]), bool(item[1]), item[2], item[3:6], item[6:9], *item[9:])

    def to_bytes(self) -> bytes:
        place = self.all_solid, self.start_solid, self.fraction, *self.end
        plane = *self.normal, self.distance, self.plane_type, self.sign_bits
        return _TRACE_T.pack(*place, *plane, self.surface_flags, self.contents, self.entity)


@cache
def c_address(function: Dispatcher, argument_count: int) -> int:
    """The address of a kernel, compiled as a C function of 64-bit integers."""
    signature = (types.int64,) * argument_count
    # Numba's compiler makes millions of objects, and looking through them takes time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        function.compile(signature)
    finally:
        if was_collecting:
            gc.enable()
    compiled = function.overloads[signature]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))


def trace_function() -> int:
    """The address of `traps.trace_trap` as a C function of 64-bit integers."""
    return c_address(traps.trace_trap, _TRACE_ARGUMENTS)


def contents_function() -> int:
    """The address of `traps.contents_trap` as a C function of 64-bit integers."""
    return c_address(traps.contents_trap, _CONTENTS_ARGUMENTS)


class Map:
    """A Quake 3 map's entities and collision. Any number of threads may query it at once.

    `surface_or` is added to the surface flags of every shader: 2 makes all the map slick.
    """

    def __init__(self, content: bytes, *, name: str = "map", surface_or: int = 0) -> None:
        if not 0 <= surface_or < 1 << 32:
            raise BadInput(f"surface_or is {surface_or}, which is not an unsigned 32-bit word")
        self.name, self.content = name, content
        self.sha256 = sha256(content).hexdigest()
        try:
            self.lumps = read_lumps(content)
            self.entities: list[Entity] = parse_entities(self.lumps.entities.tobytes())
            self._tables = Tables(self.lumps, load_patches(self.lumps, self.sha256), surface_or)
        except BadInput as error:
            raise BadInput(f"{name}: {error.message}", hint=error.hint) from None

    @cached_property
    def spawn_points(self) -> list[SpawnPoint]:
        return find_spawn_points(self.entities)

    @property
    def model_count(self) -> int:
        return len(self.lumps.models)

    def bounds(self, *, model: int = 0) -> tuple[Point, Point]:
        """The lowest and highest corner of the world, or of the model that an entity calls `*N`."""
        record = self.lumps.models[self._checked(model)]
        return tuple(record["mins"].tolist()), tuple(record["maxs"].tolist())

    def contents(self, point: Sequence[float], *, model: int = 0) -> int:
        """The content flags of every brush that holds `point`."""
        coordinates = _vectors(point).reshape(3)
        return traps.contents_trap(self.world_address(model), coordinates.ctypes.data)

    def trace(
        self,
        start: Sequence[float],
        end: Sequence[float],
        *,
        mins: Sequence[float] = _ORIGIN,
        maxs: Sequence[float] = _ORIGIN,
        mask: int = SOLID,
        model: int = 0,
    ) -> Trace:
        """Sweep a box, by default a point, until it meets contents that are in `mask`."""
        words = self.trace_words(start, end, mins=mins, maxs=maxs, mask=mask, model=model)
        return Trace.from_bytes(words.tobytes())

    def trace_words(
        self,
        start: ArrayLike,
        end: ArrayLike,
        *,
        mins: ArrayLike = _ORIGIN,
        maxs: ArrayLike = _ORIGIN,
        mask: ArrayLike = SOLID,
        model: int = 0,
    ) -> Array:
        """Many traces at once. The arguments broadcast, and each result is trace_t's 14 words."""
        vectors = [_vectors(vector) for vector in (start, end, mins, maxs)]
        masks = np.asarray(mask).astype(np.uint32)
        shape = np.broadcast_shapes(masks.shape, *(vector.shape[:-1] for vector in vectors))
        queries = np.empty((*shape, QUERY.itemsize // 4), np.uint32)
        for position, vector in enumerate(vectors):
            queries[..., 3 * position : 3 * position + 3] = vector.view(np.uint32)
        queries[..., -1] = masks
        traces = np.empty((*shape, TRACE.itemsize // 4), np.uint32)
        addresses = self.world_address(model), queries.ctypes.data, traces.ctypes.data
        traps.trace_each(trace_function(), *addresses, queries[..., 0].size)
        return traces

    def world_address(self, model: int = 0) -> int:
        """Internal: the first argument of the C functions, valid while this map lives."""
        worlds = self._tables.worlds
        return int(worlds.ctypes.data) + self._checked(model) * worlds.itemsize

    def _checked(self, model: int) -> int:
        if not 0 <= model < self.model_count:
            raise BadInput(f"{self.name} has no model {model}; it has {self.model_count}")
        return model


def _vectors(values: ArrayLike) -> Array:
    vectors = f32(np.asarray(values))
    if vectors.shape[-1:] != (3,):
        raise BadInput(f"a point needs three coordinates, but its shape is {vectors.shape}")
    return np.ascontiguousarray(vectors)


def load_map(source: StrPath, *, name: str | None = None, surface_or: int = 0) -> Map:
    """Load a `.bsp` file, or the map `name` of a pk3 or game folder, also written `SOURCE:NAME`."""
    file = _locate(os.fspath(source), name)
    label = PurePosixPath((file.member or file.path.name).replace("\\", "/")).name
    return _parsed(file.read(limit=MAX_MAP_BYTES), label, surface_or)


@lru_cache(maxsize=4)
def _parsed(content: bytes, name: str, surface_or: int) -> Map:
    return Map(content, name=name, surface_or=surface_or)


def _locate(source: str, name: str | None) -> GameFile:
    container, _, member = source.rpartition(":")
    if (
        container
        and not Path(source).exists()
        and not is_container(source)
        and is_container(container)
    ):
        source, name = container, member
    if not is_container(source):
        return GameFile(Path(source))
    if name is not None:
        stem = name.replace("\\", "/").lower().removeprefix("maps/").removesuffix(".bsp")
        return find_game_file(source, f"maps/{stem}.bsp")
    maps = {
        PurePosixPath(member).stem: file
        for member, file in list_game_files(source, "maps").items()
        if member.endswith(".bsp")
    }
    if len(maps) != 1:
        raise BadInput(
            f"{source}: holds {len(maps)} maps",
            hint=f"Name one, as in {source}:{min(maps)}" if maps else None,
        )
    return maps.popitem()[1]
