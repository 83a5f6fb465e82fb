"""A log in place of a capture: the samples for a step function, and a verdict by frame."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from samebits.bits import Array, type_of
from samebits.captures.names import find_name
from samebits.captures.table import Columns, Samples, take_rows
from samebits.compare.equality import Equality, absolute_error
from samebits.compare.samples import Skip, samples_for
from samebits.compare.scores import score
from samebits.compare.verdict import FailingRow, Verdict, describe
from samebits.logs.comparison import as_names
from samebits.logs.field_names import pair_names
from samebits.logs.history import History
from samebits.logs.phrases import counted, listed
from samebits.logs.repeats import repeated
from samebits.logs.signature import StepSignature, find_signature
from samebits.logs.steps import Place, Steps
from samebits.ports.port import Port
from samebits.ports.python import PythonPort
from samebits.ports.results import number_array
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

_MOST_PLACES = 1000
_RANGE = re.compile(r"(-?\d+(?:\.\d+)?)(?:\.\.(-?\d+(?:\.\d+)?))?")


@dataclass(frozen=True)
class LogVerdict(Verdict):
    """A verdict whose rows are frames, each judged from the game's own state."""

    frame: float | None
    """The first that differs."""
    entity: int | str | None
    fields: tuple[str, ...]
    failing: tuple[Place, ...]
    free_run: Place | None
    """Where the step first differs when it is fed its own results."""
    teleports: tuple[Place, ...]

    def __str__(self) -> str:
        heading, _, rest = describe(self).partition("\n")
        lines = [heading]
        if self.failing:
            lines.append(
                f"Frames that differ, each from the game's own state: {listed(self.failing)}."
            )
        if self.free_run:
            lines.append(f"A free run first diverges on frame {self.free_run}.")
        elif self.same:
            lines.append("A free run stays the same too.")
        return "\n".join([*lines, rest]).rstrip()

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {
            "frame": self.frame,
            "entity": self.entity,
            "fields": list(self.fields),
            "failing": [asdict(place) for place in self.failing],
            "free_run": self.free_run and asdict(self.free_run),
            "teleports": [asdict(place) for place in self.teleports],
        }


class Replay:
    """`port` and `samples` stand in for the step and a capture of it.

    `constants` are passed to the step. `fitted` is given by `fit`: the constants that it will
    look for, besides any parameter that the log lacks.
    """

    def __init__(
        self,
        port: Port,
        log: StrPath,
        key: str | Sequence[str] = (),
        skip: Skip = (),
        rename: Mapping[str, str] | None = None,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        constants: Mapping[str, object] | None = None,
        fitted: Collection[str] | None = None,
    ) -> None:
        history = History(log, as_names(key), rename or {})
        self._constants = dict(constants or {})
        if fitted is not None:
            self._constants = dict.fromkeys(_unknowns(port, history, fitted), 1.0)
        self._signature = find_signature(
            port, history, inputs or (), outputs or (), self._constants
        )
        self._steps = steps = Steps(history, self._signature)
        self.port = repeated(port, steps.span) if steps.span else port
        samples = samples_for(self.port, steps.capture, constants=self._constants)
        self._teleports = self._find_teleports(samples, can_run=fitted is None)
        skips = [str(each) for each in (as_names(skip) if isinstance(skip, str) else skip)]
        self._rows = np.flatnonzero(~self._skipped(skips))
        if not len(self._rows):
            raise BadInput("--skip leaves no frame to judge")
        notes = [_roles(self._signature, steps.longest), *steps.notes, *self._skip_notes(skips)]
        self.samples = replace(samples.take(self._rows), notes=(*notes, *samples.notes))

    def verdict(self, verdict: Verdict, equality: Equality) -> LogVerdict:
        """`verdict` is of `port` on `samples`."""
        failing = np.flatnonzero(verdict.evidence.ulps)
        places = tuple(self._place(row) for row in failing[:_MOST_PLACES].tolist())
        first = self._failure(verdict, equality, int(failing[0])) if places else None
        free_run = self._free_run(verdict, equality, int(failing[0]) if places else None)
        outputs = self._signature.outputs
        return LogVerdict(
            **vars(replace(verdict, first_divergence=first)),
            frame=places[0].frame if places else None,
            entity=places[0].entity if places else None,
            fields=tuple(outputs[each.output] for each in first.differences) if first else (),
            failing=places,
            free_run=None if free_run is None else self._place(free_run),
            teleports=tuple(map(self._steps.place, self._teleports[:_MOST_PLACES].tolist())),
        )

    def _failure(self, verdict: Verdict, equality: Equality, row: int) -> FailingRow | None:
        at, evidence = slice(row, row + 1), verdict.evidence
        alone = score(self.port, evidence.samples.take(at), take_rows(evidence.got, at), equality)
        return alone.simplest_failure and replace(alone.simplest_failure, row=row + 1)

    def _place(self, row: int) -> Place:
        return self._steps.place(int(self._rows[row]))

    def _run(self, inputs: Columns, expected: Columns) -> Columns:
        types = {name: type_of(values) for name, values in expected.items()}
        return self.port.run(inputs, types, self._constants)

    def _find_teleports(self, samples: Samples, can_run: bool) -> Array:
        """The rows on which the state leaps, unless the step makes most of that leap too."""
        jumps = self._steps.jumps()
        rows = np.flatnonzero(np.any([np.zeros(len(samples)), *jumps.values()], axis=0))
        if not len(rows) or not can_run:
            return rows
        leaping = samples.take(rows)
        try:
            got = self._run(leaping.inputs, leaping.expected)
        except BadInput:
            return rows  # The whole run reports this, with its row.
        is_missed = [
            (size[rows] > 0) & (absolute_error(got[name], leaping.expected[name]) > size[rows] / 2)
            for name, size in jumps.items()
        ]
        return np.extract(np.any(is_missed, axis=0), rows)

    def _skipped(self, skips: Sequence[str]) -> Array:
        skipped = np.zeros(len(self._steps.frames), bool)
        for each in skips:
            if each.lower() in ("teleports", "respawns"):
                skipped[self._teleports] = True
            elif found := _RANGE.fullmatch(each):
                frames = self._steps.frame_labels()
                skipped |= (frames >= float(found[1])) & (frames <= float(found[2] or found[1]))
            else:
                raise BadInput(f"cannot skip {each!r}", hint="Give teleports, N or FIRST..LAST.")
        return skipped

    def _skip_notes(self, skips: Sequence[str]) -> list[str]:
        notes = []
        if len(self._teleports):
            places = listed([self._steps.place(row) for row in self._teleports.tolist()])
            advice = " To leave these out, give --skip teleports."
            notes.append(
                f"The state leaps, as at a teleport or a respawn, on frame {places}."
                + (advice if np.isin(self._teleports, self._rows).any() else "")
            )
        if skipped := len(self._steps.frames) - len(self._rows):
            notes.append(f"Not judged: {counted(skipped, 'row')}, by --skip {','.join(skips)}.")
        return notes

    def _free_run(
        self, verdict: Verdict, equality: Equality, first_failing: int | None
    ) -> int | None:
        """The first row that differs when the step is fed its own results.

        Until then those results are the game's state, so it is the first row that fails anyway,
        unless the step keeps more bits than the log. Only then is it run again, frame by frame.
        """
        if not verdict.narrowed or not isinstance(self.port, PythonPort):
            return first_failing
        samples, state = verdict.evidence.samples, self._signature.state
        position = np.full(len(self._steps.frames) + 1, -1)
        position[self._rows] = np.arange(len(self._rows))
        previous = position[self._steps.previous[self._rows]]
        held = {name: np.zeros(len(samples), object) for name in state}
        starts = np.flatnonzero(np.diff(self._steps.frames[self._rows])) + 1
        for rows in np.split(np.arange(len(samples)), starts):
            inputs, expected = take_rows(samples.inputs, rows), take_rows(samples.expected, rows)
            for name in state:
                carried = np.where(previous[rows] >= 0, held[name][previous[rows]], inputs[name])
                inputs[name] = number_array(carried.tolist())
            got = self._run(inputs, expected)
            differs = np.any([equality.distance(got[n], expected[n]) for n in expected], axis=0)
            if differs.any():
                return int(rows[differs.argmax()])
            for name, result in state.items():
                held[name][rows] = got[result].tolist()
        return None


def _unknowns(port: Port, history: History, fitted: Collection[str]) -> list[str]:
    if port.parameters is None:
        return list(fitted)
    fed = pair_names(history.numeric_fields(), [each.name for each in port.parameters])
    return [
        each.name
        for each in port.parameters
        if find_name(each.name, fitted) or (each.required and each.name not in fed)
    ]


def _roles(signature: StepSignature, span: int) -> str:
    state = [signature.inputs[name] for name in signature.state]
    inputs = [field for field in signature.inputs.values() if field not in state]
    earlier = "the frame before" if span == 1 else f"{span:,} frames before"
    text = f"State, from {earlier}: {listed(state)}."
    return f"{text} Inputs, from each frame itself: {listed(inputs)}." if inputs else text
