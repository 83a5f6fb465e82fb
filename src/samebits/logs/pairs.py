"""Setting each row of one log beside the row of the other for the same frame and entity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from samebits.bits import Array
from samebits.logs.rows import NO_ENTITY, Rows, gathered, is_filled

# Below this, a frame, an entity and a count of repeats fit in one integer without being ranked.
_SMALL_RANGE = 1 << 20


@dataclass(frozen=True)
class Paired:
    mine: Rows
    game: Rows
    """As long as `mine`, and in the order of GAME's file."""
    only_mine: Rows
    only_game: Rows
    has_repeats: bool = False
    """Whether a field came twice for one frame and entity. Repeats are paired in order."""


def pair_rows(mine: Rows, game: Rows) -> Paired:
    our_keys, their_keys = _keys([mine, game])
    has_repeats = False
    if depth := max(_most_repeats(our_keys), _most_repeats(their_keys)):
        mine, our_keys = _merged(mine, our_keys, depth + 1)
        game, their_keys = _merged(game, their_keys, depth + 1)
        has_repeats = bool(np.any(our_keys % (depth + 1)) or np.any(their_keys % (depth + 1)))
    if np.array_equal(our_keys, their_keys):
        return Paired(mine, game, Rows(), Rows(), has_repeats)
    partners = _positions(their_keys, our_keys)
    found = partners >= 0
    is_alone = np.ones(len(mine), bool)
    is_alone[partners[found]] = False
    return Paired(
        mine.take(partners[found]),
        game.take(found),
        mine.take(is_alone),
        game.take(~found),
        has_repeats,
    )


def merge_rows(rows: Rows) -> tuple[Rows, Rows]:
    """One row for each frame and entity, and the rows left over because a field came twice."""
    [keys] = _keys([rows])
    if not (depth := _most_repeats(keys)):
        return rows, Rows()
    rows, keys = _merged(rows, keys, depth + 1)
    is_first = keys % (depth + 1) == 0
    return rows.take(is_first), rows.take(~is_first)


def find_rows(wanted: Rows, among: Rows, frames_later: int) -> Array:
    """For each wanted row, where `among` has that entity some frames later, or -1."""
    return _positions(*_keys([replace(wanted, frames=wanted.frames + frames_later), among]))


def spread_frame_fields(rows: Rows) -> Rows:
    """Copy the fields of a row about the whole frame to each of the frame's entities."""
    is_whole = rows.entities == NO_ENTITY
    whole, repeats = merge_rows(rows.take(is_whole))
    if not len(whole) or len(repeats):
        return rows
    source = _positions(rows.frames, whole.frames)
    cells = dict(rows.cells)
    for name, column in whole.cells.items():
        if column.null_count() < len(column):
            if is_filled(cells[name])[~is_whole].any():
                return rows
            cells[name] = gathered(column, source)
    has_entities = np.isin(rows.frames, rows.frames[~is_whole])
    return replace(rows, cells=cells).take(~is_whole | ~has_entities)


def _keys(parts: Sequence[Rows]) -> list[Array]:
    """One integer for each row's frame and entity, which rises with the frame."""
    frames = _ranked(np.concatenate([part.frames for part in parts]))
    entities = _ranked(np.concatenate([part.entities for part in parts]))
    keys = frames * (int(entities.max(initial=0)) + 1) + entities
    return np.split(keys, np.cumsum([len(part) for part in parts[:-1]], dtype=int))


def _ranked(values: Array) -> Array:
    if len(values) and int(values.max()) - int(values.min()) < _SMALL_RANGE:
        small: Array = values - values.min()
        return small
    return np.unique(values, return_inverse=True)[1]


def _repeat_numbers(ordered: Array) -> Array:
    """0 for the first of each run of equal keys, 1 for the second, and so on."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)


def _most_repeats(keys: Array) -> int:
    if np.all(keys[1:] > keys[:-1]):
        return 0
    ordered = np.sort(keys)
    return int(_repeat_numbers(ordered).max()) if np.any(ordered[1:] == ordered[:-1]) else 0


def _merged(rows: Rows, keys: Array, depth: int) -> tuple[Rows, Array]:
    """Join the lines that hold different fields of one frame and entity.

    A field's second value goes in a second row, so that no value is lost. The new keys count
    those rows in their lowest place.
    """
    order = np.argsort(keys, kind="stable")
    placed = {}
    for name, column in rows.cells.items():
        filled = order[is_filled(column)[order]]
        placed[name] = (filled, keys[filled] * depth + _repeat_numbers(keys[filled]))
    if not placed:
        return Rows(), keys[:0]
    merged, first = np.unique(
        np.concatenate([each for _, each in placed.values()]), return_index=True
    )
    source = np.concatenate([filled for filled, _ in placed.values()])[first]
    in_file_order = np.argsort(source, kind="stable")
    merged, source = merged[in_file_order], source[in_file_order]
    cells = {}
    for name, (filled, own_keys) in placed.items():
        cells[name] = gathered(
            rows.cells[name], np.append(filled, -1)[_positions(merged, own_keys)]
        )
    return Rows(rows.lines[source], cells, rows.frames[source], rows.entities[source]), merged


def _positions(wanted: Array, keys: Array) -> Array:
    """Where each wanted key is among `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    low, high = int(keys.min()), int(keys.max())
    if high - low < 4 * len(keys):
        # Dense keys are looked up in a table, which is several times quicker than sorting.
        table = np.full(high - low + 3, -1)
        table[keys - (low - 1)] = np.arange(len(keys))
        return np.asarray(table.take(wanted - (low - 1), mode="clip"))
    order = np.argsort(keys, kind="stable")
    at = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[at] == wanted, at, -1)
