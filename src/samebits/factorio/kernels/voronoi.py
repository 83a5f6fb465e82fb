"""The four Voronoi noises.

Sixteen positions are worked out together. They mostly share one or two cells, so the points around
a cell are made once and handed to all the lanes that lie in it. Costly roots and borders are then
worked out only for the points that are near enough to matter to some lane.
"""

import math

from samebits.factorio.kernels.approximations import fast_cube_root
from samebits.factorio.kernels.instructions import (
    FIRST_IMMEDIATE,
    OUTPUT,
    SCRATCH,
    SECOND_IMMEDIATE,
    Distance,
    Voronoi,
)
from samebits.factorio.kernels.lanes import (
    LANES,
    Lanes,
    first,
    floor,
    lane_bits,
    load,
    magnitude,
    maximum,
    minimum,
    root,
    spread,
    store,
    where,
)
from samebits.factorio.kernels.operands import lanes_of, operand, whole, word_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    floats_at,
    inlined_kernel,
    inner_kernel,
    words_at,
)
from samebits.factorio.kernels.taus88 import WORD

Vector = tuple[Lanes, Lanes]

# The jitter above which the search widens from 3x3 cells to 5x5, by distance type.
_WIDE_JITTER = (math.inf, 0.5, 0.6600000262260437, 0.75)
# A step of length 1 changes the gap between two points' distances by at most 2 sqrt(2). These
# leave ample room for rounding.
_MOST_GAIN = 2.9
_ROOM = 1e-3
# Scratch space holds the points around 4x4 cells: valid, cell x, cell y, then (x, y, id) each.
_REMEMBERED_ACROSS = 4
_POINTS = 3
_MOST_SEARCHED = 25
_ENTRY_CELLS = _POINTS + 3 * _MOST_SEARCHED
# Then come four vectors for each searched point: the way to it, its id, and its rough distance.
_DX, _DY, _ID, _ROUGH, _CANDIDATE_CELLS = range(0, 5 * LANES, LANES)
# The fast cube root is within 0.1% of a rising function, and flat among the subnormals.
_ROUGH_FACTOR, _ROUGH_FLOOR = 1.01, 1e-30


@inlined_kernel
def _jenkins_hash(a: int) -> int:
    a = (a + 0x7ED55D16 + (a << 12)) & WORD
    a = a ^ 0xC761C23C ^ (a >> 19)
    a = (a + 0x165667B1 + (a << 5)) & WORD
    a = ((a + 0xD3A2646C) ^ (a << 9)) & WORD
    a = (a + 0xFD7046C5 + (a << 3)) & WORD
    return a ^ 0xB55A4F09 ^ (a >> 16)


@inlined_kernel
def _points_around(
    scratch: Pointer, i: int, j: int, seed: int, jitter: float, reach: int
) -> Pointer:
    """The points of the cells within `reach`, measured from the corner of cell (i, j)."""
    slot = (i % _REMEMBERED_ACROSS) * _REMEMBERED_ACROSS + j % _REMEMBERED_ACROSS
    entry = words_at(scratch, slot * _ENTRY_CELLS)
    points = floats_at(entry, _POINTS)
    if entry[0] and entry[1] == i & WORD and entry[2] == j & WORD:
        return points
    entry[0], entry[1], entry[2] = 1, i, j
    place = 0
    for across in range(-reach, reach + 1):
        column = seed ^ _jenkins_hash((i + across) & WORD)
        for down in range(-reach, reach + 1):
            row = (j + down) & WORD
            word = column ^ _jenkins_hash(((row << 16) | (row >> 16)) & WORD)
            for n in range(3):
                number = spread(_jenkins_hash((word + n) & WORD) / 2.0**32)
                if n < 2:
                    number = jitter * number + (1.0 - spread(jitter)) * 0.5
                    number = number + (down if n else across)
                points[place + n] = first(number)
            place += 3
    return points


@inlined_kernel
def _rough_length(dx: Lanes, dy: Lanes, distance_type: int) -> Lanes:
    """The length before any root is taken."""
    a, b = magnitude(dx), magnitude(dy)
    if distance_type == Distance.CHEBYSHEV:
        return maximum(a, b)
    if distance_type == Distance.MANHATTAN:
        return a + b
    return a * a + b * b if distance_type == Distance.EUCLIDEAN else a * a * a + b * b * b


@inlined_kernel
def _length(rough: Lanes, distance_type: int) -> Lanes:
    if distance_type == Distance.MINKOWSKI3:
        return where(rough == 0.0, 0.0, fast_cube_root(rough))
    return root(rough) if distance_type == Distance.EUCLIDEAN else rough


@inlined_kernel
def _to_straight_border(near: Vector, other: Vector) -> Lanes:
    ex, ey = other[0] - near[0], other[1] - near[1]
    length = root(ex * ex + ey * ey)
    mx, my = (near[0] + other[0]) * 0.5, (near[1] + other[1]) * 0.5
    return my * (ey / length) + mx * (ex / length)


@inlined_kernel
def _turned(v: Vector) -> Vector:
    return 0.75 * v[0] + 0.75 * v[1], 0.75 * v[1] - 0.75 * v[0]


@inlined_kernel
def _along(v: Vector, y_leads: Lanes) -> Vector:
    return where(y_leads, v[1], v[0]), where(y_leads, v[0], v[1])


@inlined_kernel
def _squared_gap(x: Lanes, y: Lanes, s: Vector) -> Lanes:
    return (x - s[0]) * (x - s[0]) + (y - s[1]) * (y - s[1])


@inlined_kernel
def _to_bent_border(a: Vector, b: Vector, s: Vector) -> Lanes:
    """From `s` to the Manhattan border of `a` and `b`: a diagonal with a ray from each end."""
    y_leads = magnitude(a[1] - b[1]) > magnitude(a[0] - b[0])
    (a1, a2), (b1, b2), s = _along(a, y_leads), _along(b, y_leads), _along(s, y_leads)
    m1, m2 = (a1 + b1) * 0.5, (a2 + b2) * 0.5
    sign = where(b1 > a1, 1.0, -1.0)
    p1, q1 = m1 + sign * magnitude(a2 - m2), m1 - sign * magnitude(b2 - m2)
    d1, d2 = q1 - p1, b2 - a2
    t = (d1 * (s[0] - p1) + d2 * (s[1] - a2)) / (d1 * d1 + d2 * d2)
    t = minimum(maximum(0.0, t), 1.0)
    up = where(a2 >= b2, 1.0, -1.0)
    to_segment = _squared_gap(p1 + d1 * t, a2 + d2 * t, s)
    to_p_ray = _squared_gap(p1, a2 + up * maximum(0.0, (s[1] - a2) * up), s)
    to_q_ray = _squared_gap(q1, b2 - up * maximum(0.0, (b2 - s[1]) * up), s)
    return root(minimum(minimum(to_segment, to_p_ray), to_q_ray))


@inlined_kernel
def _to_border(near: Vector, other: Vector, f: Vector, distance_type: int) -> Lanes:
    if distance_type == Distance.EUCLIDEAN:
        return _to_straight_border(near, other)
    a, b = (f[0] - near[0], f[1] - near[1]), (f[0] - other[0], f[1] - other[1])
    if distance_type == Distance.CHEBYSHEV:
        a, b, f = _turned(a), _turned(b), _turned(f)
    return _to_bent_border(a, b, f)


@inlined_kernel
def _two_nearest(candidates: Pointer, count: int, distance_type: int) -> tuple[Lanes, ...]:
    """The least and second distance, and the nearest point's place, id and the way to it."""
    least = second = spread(math.inf)
    for n in range(0, count * _CANDIDATE_CELLS, _CANDIDATE_CELLS):
        rough = _rough_length(load(candidates, n + _DX), load(candidates, n + _DY), distance_type)
        store(candidates, n + _ROUGH, rough)
        least, second = minimum(least, rough), minimum(second, maximum(least, rough))
    too_far = second * _ROUGH_FACTOR + _ROUGH_FLOOR
    least = second = spread(math.inf)
    nearest = identity = dx = dy = spread(0.0)
    for n in range(0, count * _CANDIDATE_CELLS, _CANDIDATE_CELLS):
        if lane_bits(load(candidates, n + _ROUGH) <= too_far):
            distance = _length(load(candidates, n + _ROUGH), distance_type)
            nearer = distance < least
            least, second = minimum(least, distance), minimum(second, maximum(least, distance))
            nearest = where(nearer, n, nearest)
            identity = where(nearer, load(candidates, n + _ID), identity)
            dx = where(nearer, load(candidates, n + _DX), dx)
            dy = where(nearer, load(candidates, n + _DY), dy)
    return least, second, nearest, identity, dx, dy


@inlined_kernel
def _value(candidates: Pointer, count: int, f: Vector, result: int, distance_type: int) -> Lanes:
    least, second, nearest, identity, dx, dy = _two_nearest(candidates, count, distance_type)
    if result == Voronoi.CELL_ID:
        return identity
    if result == Voronoi.SPOT_NOISE:
        return least
    if result == Voronoi.FACET_NOISE:
        return second - least
    border, tried = spread(math.inf), 0
    # The second nearest points go first. Most others are then too far for their border to matter.
    for is_first_round in (True, False):
        for number in range(count):
            n = number * _CANDIDATE_CELLS
            too_far = second if is_first_round else least + (border + _ROOM) * _MOST_GAIN
            is_near = lane_bits(_length(load(candidates, n + _ROUGH), distance_type) <= too_far)
            if is_near & ~lane_bits(nearest == n) and not tried >> number & 1:
                tried |= 1 << number
                other = load(candidates, n + _DX), load(candidates, n + _DY)
                distance = _to_border((dx, dy), other, f, distance_type)
                border = where(nearest == n, border, minimum(border, distance))
    return border


@inlined_kernel
def _hand_out(candidates: Pointer, points: Pointer, count: int, f: Vector, here: Lanes) -> None:
    for number in range(count):
        n, point = number * _CANDIDATE_CELLS, floats_at(points, 3 * number)
        store(candidates, n + _DX, where(here, point[0] - f[0], load(candidates, n + _DX)))
        store(candidates, n + _DY, where(here, point[1] - f[1], load(candidates, n + _DY)))
        store(candidates, n + _ID, where(here, point[2], load(candidates, n + _ID)))


@inner_kernel
def voronoi(instruction: Pointer, memory: Pointer, count: int) -> None:
    """The positions come already divided by the grid size."""
    out = floats_at(memory, instruction[OUTPUT])
    us, vs = operand(instruction, memory, 0), operand(instruction, memory, 1)
    seed0, seed1 = operand(instruction, memory, 2), operand(instruction, memory, 3)
    seed = (word_of(seed0, 0) + word_of(seed1, 0)) & WORD
    jitter = first(lanes_of(operand(instruction, memory, 4), 0))
    result, distance_type = instruction[FIRST_IMMEDIATE], instruction[SECOND_IMMEDIATE]
    reach = 2 if jitter > _WIDE_JITTER[distance_type] else 1
    cells = floats_at(memory, SCRATCH)
    remembered = floats_at(cells, 2 * LANES)
    candidates = floats_at(remembered, _REMEMBERED_ACROSS**2 * _ENTRY_CELLS)
    searched = (2 * reach + 1) * (2 * reach + 1)
    for slot in range(_REMEMBERED_ACROSS**2):
        remembered[slot * _ENTRY_CELLS] = 0
    for start in range(0, count, LANES):
        u, v = lanes_of(us, start), lanes_of(vs, start)
        store(cells, 0, floor(u))
        store(cells, LANES, floor(v))
        fraction = u - floor(u), v - floor(v)
        has_cell = fraction[0] + fraction[1] >= 0.0
        waiting = lane_bits(has_cell)
        for lane in range(LANES):
            if waiting >> lane & 1:
                i, j = cells[lane], cells[LANES + lane]
                points = _points_around(remembered, whole(i), whole(j), seed, jitter, reach)
                here = (floor(u) == i) & (floor(v) == j)
                _hand_out(candidates, points, searched, fraction, here)
                waiting &= ~lane_bits(here)
        value = _value(candidates, searched, fraction, result, distance_type)
        store(out, start, where(has_cell, value, math.nan))
