"""A log as a capture of a step function: a row for each frame, from the game's state before it."""

from dataclasses import dataclass

import numpy as np

from samebits.bits import Array
from samebits.bits.narrowing import widen
from samebits.captures.table import INPUT_PREFIX, OUTPUT_PREFIX, Capture, Columns
from samebits.logs.field_names import names_bits, names_time
from samebits.logs.history import History
from samebits.logs.pairs import find_rows
from samebits.logs.phrases import counted, listed
from samebits.logs.repeats import COUNT, FrameSpan, on_frame
from samebits.logs.result import Entity, Number
from samebits.logs.rows import Rows, is_filled
from samebits.logs.signature import StepSignature
from samebits.logs.styles import exact_value
from samebits.support.errors import BadInput

# Each input of each frame between two states is a column of the capture.
_COLUMN_LIMIT = 5000
# A teleport moves a field this many times further than on the frames before and after it, and
# this many times further than on nine frames in ten.
_JUMP_OVER_NEIGHBOURS, _JUMP_OVER_USUAL = 5, 3


@dataclass(frozen=True)
class Place:
    frame: Number
    entity: Entity

    def __str__(self) -> str:
        return f"{self.frame:,}" + ("" if self.entity is None else f" (entity {self.entity})")


class Steps:
    """Rows are in the order of their frames."""

    def __init__(self, history: History, signature: StepSignature) -> None:
        self._history, self._signature, rows = history, signature, history.rows
        self.notes = list(history.notes)
        # A clock may advance by any amount on a frame, so its frames are counted instead.
        is_clock = history.stream.is_timed or names_time(history.log.frame or "")
        frames = np.unique(rows.frames, return_inverse=True)[1] if is_clock else rows.frames
        self._keys = Rows(rows.lines, {}, frames, rows.entities)
        self._before, self._after, self.longest = self._pair_states()
        self.frames: Array = frames[self._after]
        self.previous: Array = np.full(len(rows), -1)
        """For each row, the row that ends where it starts, or -1."""
        self.previous[self._after] = np.arange(len(self._after))
        self.previous = self.previous[self._before]
        fields = dict.fromkeys([*signature.inputs.values(), *signature.outputs.values()])
        self._typed = history.typed(list(fields), signature.types)
        self.span: FrameSpan | None = None
        """How the step is repeated, if a row spans more than one frame."""
        self.capture = self._capture()

    def place(self, row: int) -> Place:
        return self._place(int(self._after[row]))

    def frame_labels(self) -> Array:
        """Each row's frame as the log gives it."""
        rows, stream = self._history.rows, self._history.stream
        times = (
            rows.column(stream.log.frame or "").cast(float).to_numpy() if stream.is_timed else None
        )
        return np.take(rows.frames if times is None else times, self._after)

    def jumps(self) -> dict[str, Array]:
        """For each result that is state: how far it moves on rows where it leaps, and else 0."""
        following = np.full(len(self._after) + 1, -1)
        following[self.previous] = np.arange(len(self._after))
        jumps = {}
        for result in self._signature.state.values():
            field = self._signature.outputs[result]
            values = widen(self._typed.columns[field])
            with np.errstate(all="ignore"):
                moves = np.nan_to_num(np.abs(values[self._after] - values[self._before]), posinf=0)
            if names_bits(field) or not moves.any():
                continue
            padded = np.append(moves, 0)
            beside = np.maximum(padded[self.previous], padded[following[:-1]])
            usual = np.quantile(moves[moves > 0], 0.9, method="lower")
            leaps = (moves / _JUMP_OVER_NEIGHBOURS > beside) & (moves / _JUMP_OVER_USUAL > usual)
            jumps[result] = np.where(leaps, moves, 0)
        return jumps

    def _place(self, at: int) -> Place:
        rows, stream = self._history.rows, self._history.stream
        frame: Number = int(rows.frames[at])
        if stream.is_timed:
            time = exact_value(rows.column(stream.log.frame or "")[at])
            frame = time if isinstance(time, int) else float(time)
        return Place(frame, stream.codes.label(int(rows.entities[at])))

    def _pair_states(self) -> tuple[Array, Array, int]:
        """Each row that has the whole state, the entity's next such row, and their usual gap."""
        rows, keys, outputs = self._history.rows, self._keys, self._signature.outputs
        filled = np.array([is_filled(rows.column(field)) for field in outputs.values()])
        whole = np.flatnonzero(filled.all(axis=0))
        whole = whole[np.argsort(keys.entities[whole], kind="stable")]
        before, after = whole[:-1], whole[1:]
        is_one_entity = keys.entities[before] == keys.entities[after]
        order = np.argsort(after[is_one_entity])
        before, after = before[is_one_entity][order], after[is_one_entity][order]
        if not len(after):
            raise BadInput(
                f"{self._history.log.name}: no entity has {listed(list(outputs.values()))} on two "
                "frames, so there is no step to judge"
            )
        gaps = keys.frames[after] - keys.frames[before]
        usual = int(np.quantile(gaps, 0.5, method="lower"))
        if len(returns := after[gaps > usual]):
            places = listed([self._place(row) for row in returns.tolist()])
            self.notes.append(
                f"Not judged: {counted(len(returns), 'frame')} after a gap in the log, as at a "
                f"respawn: {places}."
            )
        if usual == 1 and (partial := int(np.sum(filled.any(axis=0) & ~filled.all(axis=0)))):
            self.notes.append(f"Not judged: {counted(partial, 'row')} with only some of the state.")
        return before[gaps <= usual], after[gaps <= usual], usual

    def _capture(self) -> Capture:
        signature, typed = self._signature, self._typed
        sources: dict[str, str] = {}
        columns: Columns = {}
        varying = []
        for name, field in signature.inputs.items():
            if name in signature.state:
                own = {name: typed.columns[field][self._before]}
            else:
                own = self._inputs(name, field)
                varying += [] if name in own else [name]
            columns |= {INPUT_PREFIX + each: values for each, values in own.items()}
            sources |= dict.fromkeys((INPUT_PREFIX + each for each in own), field)
        if self.longest > 1:
            self.span = FrameSpan(
                list(signature.inputs),
                signature.state,
                list(signature.outputs),
                varying,
                self.longest,
            )
            counts = self.frames - self._keys.frames[self._before]
            columns[INPUT_PREFIX + COUNT] = counts.astype(np.int32)
        for name, field in signature.outputs.items():
            columns[OUTPUT_PREFIX + name] = typed.columns[field][self._after]
            sources[OUTPUT_PREFIX + name] = field
        short = typed.short_decimals
        return Capture(
            columns,
            untyped=frozenset(name for name, field in sources.items() if field in typed.untyped),
            short_decimals={
                name: short[field] for name, field in sources.items() if field in short
            },
            hex_words=frozenset(
                name for name, field in sources.items() if field in typed.hex_words
            ),
        )

    def _inputs(self, name: str, field: str) -> Columns:
        """A parameter that is not state: its value on each frame that a row spans."""
        history, values = self._history, self._typed.columns[field]
        filled = is_filled(history.rows.column(field))
        if history.rows.column(field).drop_nulls().n_unique() == 1 and self.longest > 1:
            return {name: values[self._after]}
        if len(missing := self._after[~filled[self._after]]):
            line = history.rows.lines[missing[0]]
            raise BadInput(f"{history.log.name}, line {line}: the input {field} has no value")
        if self.longest == 1 or field in history.stream.entity:
            return {name: values[self._after]}
        if self.longest * len(self._signature.inputs) > _COLUMN_LIMIT:
            raise BadInput(
                f"{history.log.name}: the state comes only every {self.longest:,} frames, which is "
                f"past the limit of {_COLUMN_LIMIT:,} inputs between two states"
            )
        starts, ends = self._keys.take(self._before), self.frames
        columns, is_assumed = {}, False
        for number in range(1, self.longest + 1):
            rows = find_rows(starts, self._keys, number)
            is_known = (rows >= 0) & filled[rows]
            if field == history.log.frame and not names_time(field):
                columns[on_frame(name, number)] = (starts.frames + number).astype(values.dtype)
            else:
                is_assumed |= bool(np.any(~is_known & (starts.frames + number <= ends)))
                columns[on_frame(name, number)] = values[np.where(is_known, rows, self._after)]
        if is_assumed:
            self.notes.append(
                f"Assumed: on frames that the log leaves out, {field} is as on the next logged "
                "frame. If it is not, a right step differs too: log the inputs on every frame."
            )
        return columns
