"""Build the tables of `records` from a map's lumps."""

import numpy as np

from samebits.bits import Array
from samebits.bsp import records
from samebits.bsp.lumps import Lumps, tree_levels
from samebits.bsp.patches import Patches

# Bounds that only select candidates are this much too large, which covers any rounding.
_SLACK = 1
_AXIAL_SIDES = 6
_CACHE_LINE = 64


class Tables:
    """The arrays that kernels read, which must stay alive while their addresses are in use."""

    def __init__(self, lumps: Lumps, patches: Patches, surface_or: int) -> None:
        flags = lumps.shaders["flags"] | np.uint32(surface_or).view(np.int32)
        self.nodes = _nodes(lumps)
        self.sides = _sides(lumps, flags)
        self.faces = np.ascontiguousarray(patches.faces)
        self.facets = _facets(patches.faces, patches.face_counts)
        brushes = _brushes(lumps)
        self.bundles = _bundles(brushes, lumps)
        self.solids = np.concatenate([brushes, _patches(lumps, patches, flags)])
        boxes(self.solids, "near")[:] = _grown_by_gap(boxes(self.solids))
        self.leaves, self.members = _leaves(lumps)
        _note_leaves(self.solids, self.leaves[: len(lumps.leafs)], self.members)
        origin, scale, self.slabs = _slabs(self.solids, lumps.models[0])

        # One record for each model. The world is the tree, and any other model is one leaf.
        self.worlds = np.zeros(len(lumps.models), records.WORLD)
        tables = {
            "nodes": self.nodes,
            "leaves": self.leaves,
            "members": self.members,
            "solids": self.solids,
            "sides": self.sides,
            "bundles": self.bundles,
            "facets": self.facets,
            "faces": self.faces,
            "slabs": self.slabs,
        }
        for name in records.TABLES:
            self.worlds[name] = tables[name].ctypes.data
        self.worlds["root"][1:] = ~np.arange(len(lumps.leafs), len(self.leaves))
        self.worlds["brush_count"] = len(lumps.brushes)
        self.worlds["slab_bytes"] = self.slabs.shape[-1]
        self.worlds["slab_origin"], self.worlds["slab_scale"] = tuple(origin), tuple(scale)


def boxes(table: Array, name: str = "box") -> Array:
    """A writable view of each record's box: by record, low or high, and axis."""
    first = records.offset_of(table.dtype, name) // 4
    floats = table.view(np.float32).reshape(len(table), table.itemsize // 4)
    return floats[:, first : first + 6].reshape(-1, 2, 3)


def _grown_by_gap(bounds: Array) -> Array:
    """Rounded inwards, so that a binary32 compares with it as with the engine's binary64 sum."""
    outwards = np.array([[-1], [1]])
    exact = bounds + outwards * records.GAP
    rounded = exact.astype(np.float32)
    is_too_far = (rounded - exact) * outwards > 0
    grown: Array = np.where(is_too_far, np.nextafter(rounded, bounds), rounded)
    return grown


def _aligned(table: Array) -> Array:
    """A copy that starts a cache line, so that no vector load has to touch two."""
    spacious = np.empty(table.nbytes + _CACHE_LINE, np.uint8)
    copy = spacious[-spacious.ctypes.data % _CACHE_LINE :][: table.nbytes].view(table.dtype)
    copy[:] = table.ravel()
    return copy.reshape(table.shape)


def _spread(ranges: Array) -> tuple[Array, Array]:
    """Every index in a list of (first, count), and the range that each came from."""
    first, count = ranges.astype(np.int64).T
    owners = np.repeat(np.arange(len(ranges)), count)
    return np.arange(len(owners)) + (first - (np.cumsum(count) - count))[owners], owners


def _set_ranges(table: Array, counts: Array) -> None:
    table["end"] = np.cumsum(counts)
    table["first"] = table["end"] - counts


def _plane_types(normals: Array) -> Array:
    return np.select(list((normals == 1).T), [0, 1, 2], records.SLANTED)


def _nodes(lumps: Lumps) -> Array:
    nodes = np.zeros(len(lumps.nodes), records.NODE)
    planes, children = lumps.planes[lumps.nodes["plane"]], lumps.nodes["children"]
    nodes["plane"], nodes["type"] = planes.view(records.PLANE), _plane_types(planes["normal"])
    nodes["front"], nodes["back"] = children.T
    for level in reversed(tree_levels(lumps)):
        below = children[level]
        inner = nodes[np.maximum(below, 0)]
        nodes["first_leaf"][level] = np.where(below < 0, ~below, inner["first_leaf"]).min(axis=1)
        nodes["last_leaf"][level] = np.where(below < 0, ~below, inner["last_leaf"]).max(axis=1)
    return nodes


def _sides(lumps: Lumps, flags: Array) -> Array:
    sides = np.zeros(len(lumps.sides), records.SIDE)
    planes = lumps.planes[lumps.sides["plane"]]
    sides["plane"], sides["flags"] = planes.view(records.PLANE), flags[lumps.sides["shader"]]
    sides["type"] = _plane_types(planes["normal"]) | (planes["normal"] < 0) @ [256, 512, 1024]
    return sides


def _brushes(lumps: Lumps) -> Array:
    brushes = np.zeros(len(lumps.brushes), records.SOLID)
    first, count = lumps.brushes["sides"].T
    real = count > 0
    brushes["first"][real], brushes["end"][real] = first[real], (first + count)[real]
    brushes["contents"][real] = lumps.shaders["contents"][lumps.brushes["shader"][real]]
    # The engine takes the bounds from the first six sides, even if the brush has fewer.
    axial = lumps.sides["plane"].take(first[real, None] + np.arange(_AXIAL_SIDES), mode="clip")
    distances = lumps.planes["distance"][axial]
    boxes(brushes)[real] = np.stack([-distances[:, ::2], distances[:, 1::2]], axis=1)
    return brushes


def _bundles(brushes: Array, lumps: Lumps) -> Array:
    """Spare lanes hold a plane that everything is behind. This also sets `first_bundle`."""
    sides, owners = _spread(lumps.brushes["sides"])
    counts = -(-lumps.brushes["sides"][:, 1].astype(np.int64) // records.LANES)
    brushes["first_bundle"] = np.cumsum(counts) - counts
    planes = np.tile(np.array([0, 0, 0, 1], np.float32), (counts.sum() * records.LANES, 1))
    lanes = brushes["first_bundle"][owners] * records.LANES + sides - brushes["first"][owners]
    planes[lanes] = lumps.planes.view(np.float32).reshape(-1, 4)[lumps.sides["plane"][sides]]
    return _aligned(planes.reshape(-1, records.LANES, 4).swapaxes(1, 2))


def _patches(lumps: Lumps, built: Patches, flags: Array) -> Array:
    patches = np.zeros(len(built.bounds), records.SOLID)
    shaders = lumps.surfaces["shader"][lumps.patches]
    patches["contents"], patches["flags"] = lumps.shaders["contents"][shaders], flags[shaders]
    boxes(patches)[:] = built.bounds
    _set_ranges(patches, built.facet_counts)
    return patches


def _facets(faces: Array, counts: Array) -> Array:
    """A facet's box comes from its exactly axial faces, and is open where it has none."""
    facets = np.zeros(len(counts), records.FACET)
    _set_ranges(facets, counts)
    owners = np.repeat(np.arange(len(counts)), counts)
    outward = faces[:, :4] * faces[:, 4:]
    for axis, direction in enumerate(np.eye(3)):
        for end, sign in enumerate((-1, 1)):
            axial = (outward[:, :3] == sign * direction).all(axis=1)
            reach = np.full(len(counts), np.inf, np.float32)
            np.minimum.at(reach, owners[axial], outward[axial, 3] + _SLACK)
            boxes(facets)[:, end, axis] = sign * reach
    return facets


def _leaves(lumps: Lumps) -> tuple[Array, Array]:
    """The tree's leaves, and then one for each model but the world."""
    solid_of_surface = np.full(len(lumps.surfaces), -1)
    solid_of_surface[lumps.patches] = len(lumps.brushes) + np.arange(len(lumps.patches))
    leaf_count, models = len(lumps.leafs), lumps.models[1:]
    members, owners = [], []
    for ranges, solids, first_owner in (
        (lumps.leafs["brushes"], lumps.leaf_brushes, 0),
        (lumps.leafs["surfaces"], solid_of_surface[lumps.leaf_surfaces], 0),
        (models["brushes"], np.arange(len(lumps.brushes)), leaf_count),
        (models["surfaces"], solid_of_surface, leaf_count),
    ):
        positions, owner = _spread(ranges)
        collides = solids[positions] >= 0
        members.append(solids[positions][collides])
        owners.append(owner[collides] + first_owner)
    all_owners = np.concatenate(owners)
    leaves = np.zeros(leaf_count + len(models), records.LEAF)
    _set_ranges(leaves, np.bincount(all_owners, minlength=len(leaves)))
    return leaves, np.concatenate(members)[np.argsort(all_owners, kind="stable")].astype(np.uint32)


def _note_leaves(solids: Array, leaves: Array, members: Array) -> None:
    owners = np.repeat(np.arange(len(leaves), dtype=np.int32), leaves["end"] - leaves["first"])
    solids["first_leaf"], solids["last_leaf"] = len(leaves), -1
    np.minimum.at(solids["first_leaf"], members[: len(owners)], owners)
    np.maximum.at(solids["last_leaf"], members[: len(owners)], owners)


def _slabs(solids: Array, world: Array) -> tuple[Array, Array, Array]:
    """The index that `survey` describes: by axis, begun or not yet ended, slab, word."""
    origin = world["mins"]
    scale = records.SLABS / np.maximum(world["maxs"] - origin, records.SLABS)
    grown = boxes(solids) + np.array([[-_SLACK], [_SLACK]], np.float32)
    spans = np.clip((grown - origin) * scale, 0, records.SLABS - 1).astype(np.int32)
    can_collide = (solids["last_leaf"] >= 0) & (solids["contents"] != 0)
    set_bytes = -(-len(solids) // (64 * records.SET_WORDS)) * 8 * records.SET_WORDS
    sets = np.zeros((3, 2, records.SLABS, set_bytes), np.uint8)
    slabs = np.arange(records.SLABS)[:, None]
    for axis in range(3):
        begun, not_ended = spans[:, 0, axis] <= slabs, spans[:, 1, axis] >= slabs
        packed = np.packbits([begun, not_ended & can_collide], axis=-1, bitorder="little")
        sets[axis, ..., : packed.shape[-1]] = packed
    return origin, scale, _aligned(sets)
