"""Python's side of the host's native state: it builds the block that the kernels work on."""

import ctypes
from collections.abc import Sequence

import numpy as np

from samebits.bits import Array
from samebits.bsp.maps import Map, c_address, contents_function, trace_function
from samebits.bsp.records import LANES, offset_of
from samebits.bsp.visibility import areas_of_box, cluster_rows, joined_areas
from samebits.game import native_traps, records
from samebits.game.records import BLOCK, BODY, HOST, INNER_SECTORS, Journal
from samebits.qvm.trap_signatures import SIGNATURES
from samebits.qvm.trap_tables import trap_names
from samebits.support.errors import BadInput

_CHANGING = offset_of(BLOCK, "host") + offset_of(HOST, "time")
_Serve = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)

Portals = dict[tuple[int, int], int]
"""By pair of areas, how many doors between them are open."""


class World:
    """A map and the entities linked into it, for one thread."""

    def __init__(self, level: Map) -> None:
        self.level = level
        self._bytes = np.zeros(BLOCK.itemsize, np.uint8)
        self.block = self._bytes.view(BLOCK)[0]
        self.host = host = self.block["host"]
        start = self._bytes.ctypes.data
        self.address: int = start + offset_of(BLOCK, "host")
        for name in (*records.FIXED_TABLES, *records.CHANGING_TABLES):
            host[name] = start + offset_of(BLOCK, name)
        self.serve_address = c_address(native_traps.serve, 3)
        self.serve = _Serve(self.serve_address)
        self._taken: list[bytes] = []
        self._attach_map()
        self._write_signatures()
        self._build_box_world()
        self._build_sectors()
        self.block["links"]["sector"] = -1
        self.open_portals({})

    def _attach_map(self) -> None:
        host, level = self.host, self.level
        try:
            self._cluster_rows = cluster_rows(level.lumps)
        except BadInput as error:
            raise BadInput(f"{level.name}: {error.message}") from None
        self._leaf_visibility = np.ascontiguousarray(level.lumps.leafs["visibility"])
        host["worlds"], host["model_count"] = level.world_address(), level.model_count
        host["trace"], host["contents"] = trace_function(), contents_function()
        host["leaf_visibility"] = self._leaf_visibility.ctypes.data
        host["cluster_rows"] = self._cluster_rows.ctypes.data
        host["cluster_row_bytes"] = self._cluster_rows.strides[0]

    def _write_signatures(self) -> None:
        table = self.block["signatures"].reshape(-1, records.SIGNATURE_LENGTH)
        table["use"] = -1
        for number in native_traps.NATIVE_TRAPS:
            for index, each in enumerate(SIGNATURES[trap_names("game")[number]]):
                count = -1 if each.counted_by is None else each.counted_by
                table[number, index] = each.use, each.length, count, each.may_be_null

    def _build_box_world(self) -> None:
        """The sides are +x, -x, +y, -y, +z, -z. Only their distances change from box to box."""
        block, world = self.block, self.block["box_world"][0]
        for table, name in (
            ("leaves", "box_leaf"),
            ("solids", "box_solid"),
            ("sides", "box_sides"),
        ):
            world[table] = self.host[name]
        # The one leaf's one member is solid number 0.
        world["members"], world["bundles"] = self.host["zeros"], self.host["box_bundle"]
        world["root"], world["brush_count"], block["box_leaf"]["end"] = ~0, 1, 1
        block["box_solid"]["contents"], block["box_solid"]["end"] = BODY, 6
        bundle = block["box_bundle"].reshape(4, LANES)
        bundle[3] = 1  # A spare lane holds a plane that everything is behind.
        for side in range(6):
            axis, is_negative = divmod(side, 2)
            sign = -1 if is_negative else 1
            block["box_sides"]["plane"]["normal"]["xyz"[axis]][side] = bundle[axis, side] = sign
            block["box_sides"]["type"][side] = (3 + axis) | 256 << axis if is_negative else axis

    def _build_sectors(self) -> None:
        sectors = self.block["sectors"]
        sectors["first"] = -1
        boxes = [self.model_bounds(0)]
        for number in range(INNER_SECTORS):
            size = boxes[number][1] - boxes[number][0]
            axis = 0 if size[0] > size[1] else 1
            upper, lower = boxes[number].copy(), boxes[number].copy()
            upper[0, axis] = lower[1, axis] = (upper[0, axis] + upper[1, axis]) / 2
            sectors["axis"][number], sectors["split"][number] = axis, upper[0, axis]
            boxes += [upper, lower]

    def model_bounds(self, model: int) -> Array:
        """The lowest and highest corner as the engine has them: the map's, grown by 1."""
        bounds: Array = np.array(self.level.bounds(model=model), np.float32)
        bounds += np.array([[-1], [1]], np.float32)
        return bounds

    def areas_of(self, entity: int) -> tuple[int, int] | None:
        """The two areas that an entity lay between when it was last linked."""
        low, high = np.frombuffer(self.block["links"]["reach"][entity], np.float32).reshape(2, 3)
        return areas_of_box(self.level.lumps, low, high)

    def open_portals(self, portals: Portals) -> None:
        self.block["area_labels"]["value"] = joined_areas(portals)

    def keep_journal(self, level: Journal) -> None:
        self.take_journal()
        self.host["journal_level"] = level

    def note(self, words: Sequence[int]) -> None:
        """Write down a world trap that Python served."""
        if self.host["journal_level"] == Journal.EVERYTHING:
            self.make_room_in_journal()
            self._taken.append(np.array([len(words) + 1, *words], "<i4").tobytes())
            self.host["journal_taken"] += len(words) + 1

    def make_room_in_journal(self) -> None:
        if used := int(self.host["journal_used"]):
            self._taken.append(self.block["journal"][:used].tobytes())
            self.host["journal_taken"] += used
            self.host["journal_used"] = 0

    def take_journal(self) -> bytes:
        """The words written down since the last call."""
        self.make_room_in_journal()
        content = b"".join(self._taken)
        self._taken.clear()
        self.host["journal_taken"] = 0
        return content

    def state(self) -> bytes:
        return self._bytes[_CHANGING:].tobytes()

    def restore(self, state: bytes) -> None:
        self._bytes[_CHANGING:] = np.frombuffer(state, np.uint8)
