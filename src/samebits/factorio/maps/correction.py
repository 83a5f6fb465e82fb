"""The pass that turns a preview's tiles into a generated surface's.

The game draws a border by laying the higher tile's edge over the lower tile, so a strip of a low
tile that is one tile wide would vanish. This pass widens or removes such strips, and puts shallow
water between deep water and land. A tile's *level* is its drawing layer.

Each chunk has one task, which works on a copy of the 3x3 chunks around it. From every tile of the
middle chunk the task starts a breadth-first *walk*. At first only that tile is *settled*. The walk
tests each neighbour against the tiles settled so far, changes it until it passes, and settles it.
It goes on only from a tile that changed, or whose test met an unsettled tile that could still make
it fail (a *doubt*). Tasks see what earlier tasks wrote, so their order is part of the result. Ours
is that of a new game: chunks from west to east, and each column from north to south.
"""

from collections.abc import Sequence

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from samebits.factorio.data.model import TileRule
from samebits.factorio.kernels.pointers import Pointer, inlined_kernel, inner_kernel, start_of
from samebits.factorio.maps.area import CHUNK
from samebits.support.kernels import kernel

Ints = NDArray[np.int32]
# The copy's kinds and levels, and for each tile the number of the last walk that settled it.
Copy = tuple[Pointer, Pointer, Pointer]
# Each kind's level, the table of `_first_steps`, and the number of kinds.
Rules = tuple[Pointer, Pointer, int]

# A test reads up to two tiles away, so the copy has a border that wide. Like the void beyond a
# map's edge, the border is never visited and is higher than any tile.
_BORDER = 2
_SIDE = 3 * CHUNK + 2 * _BORDER
_VOID_LEVEL = 1 << 16
# North first, and then clockwise.
_VISITS = (-_SIDE, 1 - _SIDE, 1, 1 + _SIDE, _SIDE, _SIDE - 1, -1, -1 - _SIDE)
# A test goes through the neighbours column by column, from the west and from the north.
_TESTS = np.array([(dx, dy) for dx in (-1, 0, 1) for dy in (-_SIDE, 0, _SIDE) if dx or dy])
# As the number of a walk, this makes every tile count as settled.
_ALL_SETTLED = 0
# A test gives one of these, or the kind to try next.
_PASS, _DOUBT, _FAIL = -1, -2, -3


class Corrector:
    """For one list of tiles. The index after the last stands for the void."""

    def __init__(self, names: Sequence[str], rules: Sequence[TileRule]) -> None:
        self._levels = np.array([*(rule.level for rule in rules), _VOID_LEVEL], np.int32)
        allows = np.array(
            [
                [not it.allowed_neighbors or name in it.allowed_neighbors for name in names]
                for it in rules
            ]
        )
        self._between = _first_steps(allows & allows.T)

    def correct(self, tiles: NDArray[np.uint16]) -> None:
        """Run the task of every chunk but the outermost, in place."""
        _correct(tiles, self._levels, self._between)


def _first_steps(may_touch: NDArray[np.bool_]) -> Ints:
    """For kinds a and b that may not touch, a's neighbour on the shortest chain of kinds to b.

    Where no chain joins them, as between lava and land, it is b itself. The test then fails, but
    the tile stays as it is, so lava neither grows nor shrinks.
    """
    same = np.eye(len(may_touch), dtype=bool)
    steps = np.where(may_touch | same, _PASS, np.arange(len(may_touch))).astype(np.int32)
    for goal in np.flatnonzero(~may_touch.all(0)).tolist():
        reached = may_touch[goal].copy()
        reached[goal] = True
        queue = np.flatnonzero(reached).tolist()
        for kind in queue:
            further = np.flatnonzero(may_touch[kind] & ~reached)
            steps[further, goal], reached[further] = kind, True
            queue += further.tolist()
    return steps


@inlined_kernel
def _has_support(copy: Copy, walk: int, at: int, level: int, dx: int, dy: int, weak: bool) -> bool:
    """Whether higher tiles flank one of the corners that lie off the diagonal (dx, dy).

    An unsettled tile may yet become higher. That is enough for weak support, and not for strong.
    """
    _, levels, settled = copy
    for sign in (1, -1):
        flanked = True
        for flank in (at + sign * dx, at - sign * dy):
            is_known = settled[flank] >= walk or levels[flank] == _VOID_LEVEL
            flanked &= levels[flank] > level if is_known else weak
        if flanked:
            return True
    return False


@inlined_kernel
def _count_around(kinds: Pointer, at: int, kind: int) -> int:
    count = 0
    for step in _VISITS:
        count += 1 if kinds[at + step] == kind else 0
    return count


@inlined_kernel
def _beside_lower(copy: Copy, walk: int, at: int, dx: int, dy: int) -> int:
    """Would this tile squeeze its lower neighbour into a strip, against the tile beyond?"""
    kinds, levels, settled = copy
    neighbour, beyond = at + dx + dy, at + 2 * (dx + dy)
    low, is_straight = levels[neighbour], dx == 0 or dy == 0
    if levels[beyond] > low:
        if settled[beyond] >= walk:
            if is_straight or not _has_support(copy, walk, neighbour, low, dx, dy, True):
                return _FAIL
        elif is_straight:
            kind = kinds[neighbour] + 0
            if _count_around(kinds, at, kind) > _count_around(kinds, beyond, kind):
                return _FAIL
    outcome = _PASS
    if not is_straight:
        for step in (dy, dx):
            far, side = neighbour + step, at + step
            if settled[far] >= walk and levels[far] > low:
                if settled[side] < walk:
                    outcome = _DOUBT
                elif levels[side] <= low:
                    return _FAIL
    return outcome


@inlined_kernel
def _beside_higher(copy: Copy, walk: int, at: int, level: int, dx: int, dy: int) -> int:
    """Would this tile be a strip itself, between its higher neighbour and the opposite one?"""
    _, levels, settled = copy
    opposite, is_straight = at - dx - dy, dx == 0 or dy == 0
    outcome = _PASS
    if levels[opposite] > level:
        if not is_straight and _has_support(copy, walk, at, level, dx, dy, True):
            if not _has_support(copy, walk, at, level, dx, dy, False):
                outcome = _DOUBT
        elif settled[opposite] >= walk:
            return _FAIL
        else:
            outcome = _DOUBT
    if not is_straight:
        for back, side in ((at - dx, at + dy), (at - dy, at + dx)):
            if levels[back] > level:
                if settled[side] < walk:
                    outcome = _DOUBT
                elif levels[side] <= level:
                    if settled[back] >= walk:
                        return _FAIL
                    outcome = _DOUBT
    return outcome


@inlined_kernel
def _rivals(copy: Copy, walk: int, at: int, kind: int) -> int:
    """A bit for each of `_TESTS` that leads to a settled tile of another kind. Most have none."""
    kinds, _, settled = copy
    bits = 0
    for number in range(len(_TESTS)):
        neighbour = at + _TESTS[number, 0] + _TESTS[number, 1]
        bits |= ((settled[neighbour] >= walk) & (kinds[neighbour] != kind)) << number
    return bits


@inner_kernel
def _test(copy: Copy, walk: int, at: int, kind: int, rules: Rules, rivals: int) -> int:
    """Test a kind at a place against its settled neighbours. The first failure decides."""
    kinds, levels, _ = copy
    level_of, between, kind_count = rules
    outcome, level = _PASS, level_of[kind] + 0
    while rivals:
        number = trailing_zeros(rivals)
        rivals &= rivals - 1
        dx, dy = _TESTS[number, 0], _TESTS[number, 1]
        neighbour = at + dx + dy
        theirs: int = kinds[neighbour]
        if levels[neighbour] == _VOID_LEVEL:
            continue
        if between[theirs * kind_count + kind] != _PASS:
            return int(between[theirs * kind_count + kind])
        found = _PASS
        if levels[neighbour] < level:
            found = _beside_lower(copy, walk, at, dx, dy)
        elif levels[neighbour] > level:
            found = _beside_higher(copy, walk, at, level, dx, dy)
        if found == _FAIL:
            return theirs
        if found == _DOUBT:
            outcome = _DOUBT
    return outcome


@inner_kernel
def _walk(
    copy: Copy,
    walk: int,
    queue: Pointer,
    changed: Pointer,
    tried: Pointer,
    rules: Rules,
) -> int:
    """Walk from `queue[0]`, and give the queue's length.

    `changed` holds a count, and then the places that have changed.
    """
    kinds, levels, settled = copy
    level_of = rules[0]
    settled[queue[0]] = walk
    head, length = 0, 1
    while head < length:
        for step in _VISITS:
            at = queue[head] + step
            if settled[at] >= walk or levels[at] == _VOID_LEVEL:
                continue
            kind, tries, is_new = kinds[at] + 0, 0, True
            while is_new:
                tried[tries] = kind
                tries += 1
                rivals = _rivals(copy, walk, at, kind)
                outcome = _test(copy, walk, at, kind, rules, rivals) if rivals else _PASS
                if outcome < 0:
                    break
                kind = outcome
                for earlier in range(tries):
                    is_new &= tried[earlier] != kind
            settled[at] = walk
            has_changed = kind != kinds[at]
            if has_changed:
                kinds[at], levels[at] = kind, level_of[kind]
                _note_change(changed, at)
            if has_changed or outcome == _DOUBT:
                queue[length] = at
                length += 1
        head += 1
    return length


@inlined_kernel
def _note_change(changed: Pointer, at: int) -> None:
    """Each place is listed once. The list is followed by a flag for each place."""
    if not changed[_SIDE * _SIDE + at]:
        changed[_SIDE * _SIDE + at] = 1
        changed[0] += 1
        changed[changed[0]] = at


@kernel
def _correct(tiles: NDArray[np.uint16], level_of: Ints, between: Ints) -> None:
    cells, void = _SIDE * _SIDE, len(level_of) - 1
    rules = start_of(level_of), start_of(between), len(between)
    kinds, levels = np.full(cells, void, np.int32), np.full(cells, _VOID_LEVEL, np.int32)
    settled, queue = np.zeros(cells, np.int32), np.zeros(cells, np.int32)
    changed, tried = np.zeros(2 * cells, np.int32), np.zeros(len(level_of), np.int32)
    for left in range(0, tiles.shape[1] - 2 * CHUNK, CHUNK):
        for top in range(0, tiles.shape[0] - 2 * CHUNK, CHUNK):
            for row in range(3 * CHUNK):
                line, first = start_of(tiles[top + row]), (row + _BORDER) * _SIDE + _BORDER
                for column in range(3 * CHUNK):
                    kind = line[left + column]
                    start_of(kinds)[first + column] = kind
                    start_of(levels)[first + column] = rules[0][kind]
            settled[:], changed[:] = 0, 0
            first_pass, last_queue = _task(kinds, levels, settled, queue, changed, tried, rules)
            for places in (changed[1 : first_pass + 1], queue[:last_queue]):
                for at in places:
                    tiles[top + at // _SIDE - _BORDER, left + at % _SIDE - _BORDER] = kinds[at]


@inner_kernel
def _task(
    kinds: Ints,
    levels: Ints,
    settled: Ints,
    queue: Ints,
    changed: Ints,
    tried: Ints,
    rules: Rules,
) -> tuple[int, int]:
    """Correct one copy. The game writes back only two lists of places, whose lengths this gives.

    They are the changes of the first pass, and the queue of the last walk of the second pass.
    """
    copy = start_of(kinds), start_of(levels), start_of(settled)
    lists = start_of(queue), start_of(changed), start_of(tried)
    walk = _ALL_SETTLED
    for column in range(CHUNK + _BORDER, 2 * CHUNK + _BORDER):
        for row in range(CHUNK + _BORDER, 2 * CHUNK + _BORDER):
            at = row * _SIDE + column
            # Among eight of its own kind, a walk would find nothing to test.
            if levels[at] != _VOID_LEVEL and _count_around(copy[0], at, kinds[at] + 0) < 8:
                walk, queue[0] = walk + 1, at
                _walk(copy, walk, *lists, rules)
    first_pass, last_queue = changed[0] + 0, 0
    for number in range(1, first_pass + 1):
        at = changed[number] + 0
        kind = kinds[at] + 0
        if _test(copy, _ALL_SETTLED, at, kind, rules, _rivals(copy, _ALL_SETTLED, at, kind)) >= 0:
            walk, queue[0] = walk + 1, at
            last_queue = _walk(copy, walk, *lists, rules)
    return first_pass, last_queue
