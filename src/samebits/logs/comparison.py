"""`diff`: find the first frame on which two logs differ."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from samebits.bits import DTYPES, WordType
from samebits.captures.names import find_name
from samebits.logs.alignment import align
from samebits.logs.caveats import caveats
from samebits.logs.field_names import names_words
from samebits.logs.findings import Findings
from samebits.logs.generators import GeneratorLike, load_generators
from samebits.logs.judges import Leniency
from samebits.logs.log_file import LogFile
from samebits.logs.phrases import counted
from samebits.logs.plan import Choices, Plan
from samebits.logs.result import LogDiff
from samebits.logs.scan import Absence, Scan
from samebits.logs.streams import OutOfOrder
from samebits.logs.tables import split_stated_type
from samebits.support.errors import BadInput, suggest
from samebits.support.files import StrPath
from samebits.support.terminal import progress


def diff(
    mine: StrPath,
    game: StrPath,
    *,
    key: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    types: Mapping[str, WordType] | None = None,
    offset: float | None = None,
    late: Mapping[str, int] | None = None,
    frames: tuple[int | None, int | None] = (None, None),
    rollback: bool = False,
    rng: GeneratorLike | None = None,
    rng_fields: str | Sequence[str] = (),
    ignore_zero_sign: bool = False,
    ignore_nan_payload: bool = False,
) -> LogDiff:
    """Compare the log of a port with the log of the game, bit for bit.

    `key` names the frame field and then any entity fields. `offset` is MINE's frame number minus
    GAME's, and `late` says how many frames late MINE logs a field. All three are found if left out.
    `frames` is the first and the last of GAME's frames to compare. With `rollback`, the last run
    of a frame counts. `rng` is a generator's name, an LCG's `(multiplier, increment, modulus)`, or
    a function from a state to the next, and `rng_fields` hold its state.
    """
    for word_type in (types or {}).values():
        if word_type not in DTYPES:
            raise BadInput(f"{word_type!r} is not a type", suggest(word_type, DTYPES))
    choices = Choices(
        as_names(key),
        as_names(ignore),
        rename or {},
        types or {},
        late or {},
        offset,
        frames,
        rollback,
        Leniency(ignore_zero_sign, ignore_nan_payload),
    )
    generators = None if rng is None else load_generators(rng)
    with readable_twice(mine) as our_path, readable_twice(game) as their_path:
        logs = [
            LogFile(path, os.fspath(name), choices.key, choices.rename)
            for path, name in ((our_path, mine), (their_path, game))
        ]
        scan = _scan(logs, choices)
    refuse_unknown_names(logs, choices)
    state_fields = [scan.plan.field_named(name) for name in as_names(rng_fields)]
    result = _summary(scan)
    absence, notes = _real_absence(scan)
    if scan.onsets or absence:
        result = Findings(scan, generators, state_fields).added_to(result, absence)
    elif doubt := _doubt(scan):
        result = replace(result, status="undecided", summary=doubt)
    return replace(result, notes=(*caveats(scan, result), *notes))


def as_names(names: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)


@contextmanager
def readable_twice(path: StrPath) -> Iterator[StrPath]:
    """The path itself, or for a pipe a copy of what comes through it."""
    if not Path(path).is_fifo():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, Path(path).name)
        with Path(path).open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy


def _scan(logs: Sequence[LogFile], choices: Choices) -> Scan:
    """Read both logs. Start again on learning something that their openings did not show."""
    unsorted: dict[LogFile, int] = {}
    while True:
        plan = Plan(logs[0], logs[1], choices)
        if plan.time and choices.frames != (None, None):
            raise BadInput(f"--frames needs whole frame numbers, and {plan.time} has fractions")
        for stream in plan.streams:
            stream.unsorted_at = unsorted.get(stream.log)
        scan = Scan(plan, align(plan))
        try:
            with progress("Rows compared") as advance:
                scan.run(advance)
        except OutOfOrder as disorder:
            unsorted[disorder.log] = disorder.line
            continue
        if plan.pair_fields() == plan.pairs:
            break
    if not scan.rows:
        raise BadInput(
            "the logs have no row in common, with the same frame and entity",
            hint="Check --key, --offset and --frames. If entities are numbered differently, "
            "--ignore that field, and rows are compared in order.",
        )
    return scan


def refuse_unknown_names(logs: Sequence[LogFile], choices: Choices) -> None:
    """A misspelt option would otherwise do nothing, and say nothing."""
    names = [name for log in logs for name in log.headings]
    own = [[split_stated_type(each)[0] for each in log.headings.values()] for log in logs]
    for old in choices.rename:
        if not any(find_name(old, each) for each in own):
            raise BadInput(f"no log has a field {old!r} to rename", suggest(old, names))
    for pattern in choices.ignore:
        if not any(map(Choices(ignore=[pattern]).ignores, names)):
            raise BadInput(f"no log has a field {pattern!r} to ignore", suggest(pattern, names))


def _summary(scan: Scan) -> LogDiff:
    plan, alignment = scan.plan, scan.alignment
    only_mine, only_game, ignored = plan.unpaired()
    offset: float = alignment.offset
    if plan.time:
        offset = (
            float(f"{alignment.clocks[plan.time][0]:.7g}") if plan.time in alignment.clocks else 0
        )
    return LogDiff(
        "same",
        offset,
        compared=tuple(name for name in plan.pairs if not names_words(name)),
        frames=scan.frames,
        rows=scan.rows,
        span=scan.span,
        late=dict(alignment.late),
        as_printed=tuple(name for name in plan.pairs if scan.judges[name].is_short),
        only_mine=tuple(only_mine),
        only_game=tuple(only_game),
        ignored=tuple(ignored),
    )


def _real_absence(scan: Scan) -> tuple[Absence | None, list[str]]:
    """Where one program logs before its step and the other after, one log ends a frame on."""
    absence, alignment, (ours, theirs) = scan.absence, scan.alignment, scan.coverage
    is_numbered_alike = (
        abs(alignment.offset) == alignment.stride
        and ours.last + alignment.offset == theirs.last
        and (ours.first or 0) + alignment.offset == theirs.first
    )
    if absence and is_numbered_alike and absence.frame > min(ours.last, theirs.last):
        side = "GAME" if absence.is_from_mine else "MINE"
        return None, [f"Not compared: {side}'s last frame, which the offset leaves over."]
    return absence, []


def _doubt(scan: Scan) -> str | None:
    """Why logs that match wherever they meet still cannot be called the same."""
    theirs = scan.coverage[1]
    if any(stream.log.reader.cut_line for stream in scan.plan.streams):
        return "The frames that could be read are the same, but a last line is cut short."
    # A port often leaves out the state before the first step.
    if theirs.leading > 1:
        return (
            f"The frames that both logs have are the same, but MINE lacks GAME's first "
            f"{counted(theirs.leading, 'frame')}. To leave them out, give --frames."
        )
    if theirs.between:
        return "The frames that both logs have are the same, but MINE has only some of GAME's."
    return None
