"""Which instructions a run could execute, and sets of instructions as ranges."""

from collections.abc import Iterable

from samebits.qvm.flow import function_at
from samebits.qvm.image import Image
from samebits.qvm.opcodes import Op

Span = tuple[int, int]
"""The first and last instruction, both included."""


def reachable(
    image: Image, starts: Iterable[int], *, stop: int | None = None, skip: Iterable[int] = ()
) -> set[int]:
    """All that follows from `starts`, through direct calls except to `skip`, up to `stop`."""
    callees = set(image.entries).difference(skip)
    found: set[int] = set()
    pending = list(starts)
    while pending:
        start = pending.pop()
        if start in found or not 0 <= start < len(image.ops):
            continue
        function = function_at(image, start)
        block = function.blocks.get(start) or next(
            block for block in function.blocks.values() if block.end > start
        )
        run = range(start, block.end)
        if stop is not None and stop in run:
            run = range(start, stop)
        else:
            pending += block.successors
        found.update(run)
        if Op.CALL in image.ops[run.start : run.stop]:
            pending += callees.intersection(c.target for c in function.calls if c.index in run)
    return found


def spans(indices: Iterable[int]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for index in sorted(indices):
        if joined and joined[-1][1] == index - 1:
            joined[-1] = (joined[-1][0], index)
        else:
            joined.append((index, index))
    return tuple(joined)
