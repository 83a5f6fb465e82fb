"""Saying what a comparison assumed, and everything in the logs that it did not compare."""

from collections.abc import Iterator

from samebits.captures.names import fold
from samebits.logs.phrases import counted, listed
from samebits.logs.result import LogDiff
from samebits.logs.scan import Scan
from samebits.logs.streams import FrameStream

_SIDES = ("MINE", "GAME")


def stream_caveats(stream: FrameStream, side: str) -> Iterator[str]:
    log = stream.log
    if log.frame is None:
        yield f"There is no frame column in {side}, so its rows are counted from 0."
    if log.reader.skipped:
        yield (
            f"Passed over in {side}: {counted(log.reader.skipped, 'line')} without a "
            "frame's values."
        )
    if log.reader.cut_line:
        yield f"The last line of {side} ({log.reader.cut_line:,}) is cut short, and was not read."
    if stream.replaced:
        yield (
            f"In {side}, a later run of the same frame replaced {counted(stream.replaced, 'row')}."
        )
    elif stream.unsorted_at is not None:
        yield (
            f"The frames of {side} go back at line {stream.unsorted_at:,}, so its rows were sorted."
        )


def caveats(scan: Scan, result: LogDiff) -> Iterator[str]:
    yield from _about_frames(scan, result)
    yield from _about_fields(scan, result)
    for side, stream, coverage in zip(_SIDES, scan.plan.streams, scan.coverage, strict=True):
        yield from stream_caveats(stream, side)
        if not stream.log.has_last_line_end and scan.first_frame == coverage.last:
            yield f"{side}'s last line has no line end, so it may be cut short."


def _about_frames(scan: Scan, result: LogDiff) -> Iterator[str]:
    alignment = scan.alignment
    if result.offset:
        yield f"MINE's frame numbers are GAME's with an offset of {result.offset:+,}."
    if alignment.better_offset is not None and not scan.plan.time:
        yield (
            f"The logs agree for longer with --offset {alignment.better_offset}. Either they are "
            "numbered so, or one program starts to act before the other."
        )
    for side, coverage, grid in zip(_SIDES, scan.coverage, alignment.grids[::-1], strict=True):
        if coverage.leading:
            yield (
                f"Not compared: {side} has {counted(coverage.leading, 'frame')} before the "
                "other log starts."
            )
        if coverage.between and grid:
            yield (
                f"Not compared: {counted(coverage.between, 'frame')} of {side}, since the other "
                f"log has one frame in {grid.stride:,}."
            )
    if scan.has_repeats:
        yield (
            "Some frames have several rows that no field tells apart, so these were compared in "
            "order. Name the entity with --key FRAME,ENTITY, or if the game simulates frames "
            "again, give --rollback."
        )
    if result.fields and result.span and result.frame == result.span[0]:
        yield (
            "The logs differ from their first frame. Check that both start from one state, and "
            "--ignore any field that is not part of it."
        )


def _about_fields(scan: Scan, result: LogDiff) -> Iterator[str]:
    plan, alignment = scan.plan, scan.alignment
    for name, late in result.late.items():
        yield (
            f"{name} is logged {counted(abs(late), 'frame')} late in {_SIDES[0 if late > 0 else 1]}"
            ", and was compared so, but for its values at the ends. If the program itself is late, "
            f"give --late {name}=0."
        )
    for name, (side, grid) in alignment.sparse_fields.items():
        if grid != alignment.grids[side]:
            yield (
                f"{_SIDES[side]} has {name} on one frame in {grid.stride:,}. Only those "
                "were compared."
            )
    for name, (shift, _) in alignment.clocks.items():
        yield (
            f"{name} is ahead by {shift:g} in MINE, so it was compared only to within half a frame."
        )
    if result.as_printed:
        yield (
            f"The decimals of {listed(result.as_printed)} may be too short to fix the bits, "
            "so they "
            "were compared as printed. Print f32 with %.9g and f64 with %.17g, or write hex words."
        )
    leniency = plan.choices.leniency
    if leniency.ignore_zero_sign:
        yield "-0 counted as +0."
    if leniency.ignore_nan_payload:
        yield "All NaNs counted as one."
    elif nans := [name for name, judge in scan.judges.items() if judge.has_plain_nans]:
        yield f"A NaN in {listed(nans)} is printed without its bits, so they were not compared."
    if unlike := [
        f"{own} with {name}" for name, own in plan.pairs.items() if fold(own) != fold(name)
    ]:
        yield f"Paired by their names: {listed(unlike)}."
    for what, names in (
        ("Only in MINE, and not compared", result.only_mine),
        ("Only in GAME, and not compared", result.only_game),
        ("Ignored", result.ignored),
        ("Taken for the time of day, and not compared", sorted(plan.wall_clocks)),
    ):
        if names:
            yield f"{what}: {listed(names)}."
