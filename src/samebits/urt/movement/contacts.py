"""Where a path meets what the simulator leaves out: doors, platforms and triggers."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from samebits.bits import Array
from samebits.bsp.entities import vector_of
from samebits.bsp.maps import Map
from samebits.urt.movement.simulator import Frame

_ANY_CONTENTS = 0xFFFF_FFFF
_START_SOLID, _FRACTION = 1, 2
# Standing on a platform is touching it, though a trace leaves a small gap.
_REACH = 0.25
_MODEL = re.compile(r"\*(\d{1,9})", re.ASCII)


def path_warnings(level: Map, origin: Array, frames: Sequence[Frame]) -> Iterator[str]:
    """`origin` is where the path began. Entities are taken to be where the map puts them."""
    path = np.array([origin, *(frame.state["origin"] for frame in frames)])
    mins, maxs = (np.array([frame.move[name] for frame in frames]) for name in ("mins", "maxs"))
    mask = frames[0].move["trace_mask"]
    if level.trace(path[0], path[0], mins=mins[0], maxs=maxs[0], mask=mask).all_solid:
        yield "the player starts inside a solid"
    touches = []
    for entity in level.entities:
        named = _MODEL.fullmatch(entity.get("model", ""))
        if named and 0 < (model := int(named[1])) < level.model_count:
            local = path - vector_of(entity, "origin")
            first = _first_touch(level, model, local, mins - _REACH, maxs + _REACH)
            if first is not None:
                touches.append((first + 1, entity.get("classname", "an entity"), model))
    for number, name, model in sorted(touches):
        yield (
            f"frame {number} touches {name} (model *{model}). Only the world collides here, "
            "so from then on the game may differ"
        )


def _first_touch(level: Map, model: int, path: Array, mins: Array, maxs: Array) -> int | None:
    low, high = level.bounds(model=model)
    start, end = path[:-1], path[1:]
    overlaps = (np.minimum(start, end) + mins <= high) & (np.maximum(start, end) + maxs >= low)
    near = np.flatnonzero(overlaps.all(axis=1))
    words = level.trace_words(
        start[near], end[near], mins=mins[near], maxs=maxs[near], mask=_ANY_CONTENTS, model=model
    )
    touching = near[(words[:, _START_SOLID] != 0) | (words[:, _FRACTION].view(np.float32) < 1)]
    return int(touching[0]) if len(touching) else None
