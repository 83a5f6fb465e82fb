"""The link tree, which finds the entities near a box. These are kernels.

The tree halves the world four times. An entity is listed in the smallest sector that holds all of
it, at the front. A query lists a sector's own entities, then its upper half's, then its lower
half's. That order is part of the game's result: it decides ties between traces, and which trigger
is touched first.
"""

import numpy as np

from samebits.bsp.records import Record, item, stack_table
from samebits.bsp.solids import apart, xyz
from samebits.bsp.vectors import ONE, Vector, add, dot, i64, inlined, inner, store, subtract
from samebits.game.records import BODY, ENTITY, INNER_SECTORS, INT, LINK, SECTOR
from samebits.qvm.trap_signatures import ENTITY_BYTES

_BRUSH_MODEL_SOLID = 0xFF_FFFF
_BLOCKS_PLAYERS = 1 | BODY
_HEIGHT_BIAS = np.float32(32)
_TOO_LARGE_FOR_A_WORD = np.float32(2**31)

_waiting_sectors = stack_table(INT, 8)


@inlined
def entity_at(host: Record, number: int) -> Record:
    """Whatever the module says about its entities, this stays inside its memory."""
    address = (host.entities + number * host.entity_size) & (host.memory_size - 1)
    highest = host.memory_size - ENTITY_BYTES
    return item(host.memory + (address if address < highest else highest), ENTITY, 0)


@inlined
def is_turned(entity: Record) -> bool:
    x, y, z = xyz(entity.angles)
    return bool((entity.is_brush_model != 0) & ((x != 0) | (y != 0) | (z != 0)))


@inlined
def _held_to_a_byte(size: np.float32) -> int:
    """Truncated, and held to 1..255. x86 truncates a NaN or a huge number to the lowest integer."""
    if not ONE <= size < _TOO_LARGE_FOR_A_WORD:
        return 1
    return 255 if size > 255 else int(size)


@inlined
def _larger_size(one: np.float32, other: np.float32) -> np.float32:
    return abs(one) if abs(one) > abs(other) else abs(other)


@inner
def unlink(host: Record, entity: Record) -> None:
    """The engine knows an entity by the number in its first word, not by its address."""
    entity.linked = 0
    own = item(host.links, LINK, entity.number)
    if own.sector < 0:
        return
    sector, own.sector = item(host.sectors, SECTOR, own.sector), -1
    if sector.first == entity.number:
        sector.first = own.next
        return
    before = item(host.links, LINK, sector.first)
    while before.next != entity.number:
        before = item(host.links, LINK, before.next)
    before.next = own.next


@inner
def link(host: Record, entity: Record) -> None:
    unlink(host, entity)
    mins, maxs, origin = xyz(entity.box.low), xyz(entity.box.high), xyz(entity.origin)
    if entity.is_brush_model:
        entity.solid = _BRUSH_MODEL_SOLID
    elif entity.contents & _BLOCKS_PLAYERS:
        height, depth = _held_to_a_byte(maxs[2] + _HEIGHT_BIAS), _held_to_a_byte(-mins[2])
        entity.solid = height << 16 | depth << 8 | _held_to_a_byte(maxs[0])
    else:
        entity.solid = 0
    if is_turned(entity):
        x, y = _larger_size(mins[0], maxs[0]), _larger_size(mins[1], maxs[1])
        corner = x, y, _larger_size(mins[2], maxs[2])
        radius = np.sqrt(dot(corner, corner))
        mins, maxs = (-radius, -radius, -radius), (radius, radius, radius)
    low, high = (
        subtract(add(origin, mins), (ONE, ONE, ONE)),
        add(add(origin, maxs), (ONE, ONE, ONE)),
    )
    own = item(host.links, LINK, entity.number)
    for box in (entity.reach, own.reach):
        store(box.low, low)
        store(box.high, high)
    entity.link_count += 1
    at = 0
    while at < INNER_SECTORS:
        sector = item(host.sectors, SECTOR, at)
        if (low[1] if sector.axis else low[0]) > sector.split:
            at = 2 * at + 1
        elif (high[1] if sector.axis else high[0]) < sector.split:
            at = 2 * at + 2
        else:
            break
    sector = item(host.sectors, SECTOR, at)
    own.sector, own.next = at, sector.first
    sector.first, entity.linked = entity.number, 1


@inner
def entities_in_box(host: Record, low: Vector, high: Vector, list_at: int, most: int) -> int:
    """Write the numbers of the entities that meet the box, and return how many there are."""
    stack, waiting, count = _waiting_sectors(), 1, 0
    item(stack, INT, 0).value = 0
    while waiting:
        waiting -= 1
        at = item(stack, INT, waiting).value
        sector = item(host.sectors, SECTOR, at)
        number = i64(sector.first)
        while number >= 0:
            if not apart(entity_at(host, number).reach, low, high):
                if count == most:
                    return count
                item(list_at, INT, count).value = number
                count += 1
            number = i64(item(host.links, LINK, number).next)
        if at >= INNER_SECTORS:
            continue
        if (low[1] if sector.axis else low[0]) < sector.split:
            item(stack, INT, waiting).value = 2 * at + 2
            waiting += 1
        if (high[1] if sector.axis else high[0]) > sector.split:
            item(stack, INT, waiting).value = 2 * at + 1
            waiting += 1
    return count
