"""The habits of lcc, the compiler of QVMs, that show which slots of a frame a pointer may reach.

A QVM does not say where an array ends. Where the code that receives an address shows how far it
goes, that is the extent. Otherwise the object is taken to run on until a slot shows one of lcc's
habits for scalars. Unlike a guess at a type, this one could change a result.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from samebits.decompile.expressions import READS_FLOATS, Access, FrameAddress, Invocation, Reach
from samebits.decompile.platform import FrameObject
from samebits.decompile.webs import Web
from samebits.ir.expressions import Const, Operation
from samebits.ir.operators import Operator
from samebits.qvm.lift.routines import CHECKED_DIVISIONS

_VECTOR = 12
"""Bytes of a vector, which is what most addresses of locals point to."""
_BUFFER_GAP = 60
"""More untouched bytes than a trace_t has are the inside of a buffer."""


@dataclass(frozen=True)
class _Extent:
    start: int
    known_end: int
    guessed_end: int | None
    is_part: bool
    """It seems to be a member of the object before it, which decides only how it is named."""

    @property
    def span(self) -> range:
        return range(self.start, self.guessed_end or self.known_end)

    def may_reach(self, web: Web) -> bool:
        if web.end <= self.start:
            return False
        # Blocks that are not nested share their slots, so an object may lie where a scalar did.
        is_exposed = web.from_entry or self.start in web.exposed_to
        if web.offset < self.known_end:
            return is_exposed or self.guessed_end is not None
        if self.guessed_end is None or _is_temporary(web):
            return False
        return _is_member(web) or (is_exposed and web.offset < self.guessed_end)


def frame_objects(
    reaches: dict[int, Reach], webs: list[Web], frame_size: int, *, whole_frame: bool
) -> list[FrameObject]:
    """With `whole_frame`, an object may also reach every slot above it, which is no guess."""
    return [
        FrameObject(
            each.span,
            [w for w in webs if each.may_reach(w) or (whole_frame and w.offset >= each.start)],
            each.is_part,
        )
        for each in _find_extents(reaches, webs, frame_size)
    ]


def _find_extents(reaches: dict[int, Reach], webs: list[Web], frame_size: int) -> list[_Extent]:
    starts = sorted(offset for offset in reaches if offset < frame_size)
    ordered = sorted(webs, key=lambda web: web.offset)
    extents: list[_Extent] = []
    for start, limit in zip(starts, [*starts[1:], frame_size], strict=False):
        reach, above = reaches[start], [web for web in ordered if web.offset >= start]
        end, guess = start + max(reach.size, 1), None
        if reach.is_open:
            members = (web.end for web in above if web.offset < limit and _is_member(web))
            guess = _guess_end(start, max(end, start + _VECTOR, *members), above, starts)
        is_filled = reach.is_written or any(web.stores for web in above if web.offset < end)
        is_part = any(
            start < each.known_end
            or (
                each.guessed_end
                and (
                    not is_filled
                    or (start < each.start + _VECTOR and reach.size == 4 and reach.is_open)
                )
            )
            for each in extents
        )
        extents.append(_Extent(start, end, guess, is_part))
    return extents


def _guess_end(start: int, end: int, webs: list[Web], starts: list[int]) -> int:
    """An address that is taken further up may be a member's, so the search goes on past it."""
    head = [web for web in webs if web.offset < start + _VECTOR]
    is_vector = any(web.is_float for web in head) and not any(map(_is_integer, head))
    for web in webs:
        if web.offset < end:
            continue
        touched = [end, *(each for each in starts if end < each < web.offset), web.offset]
        is_past_buffer = any(high - low >= _BUFFER_GAP for low, high in pairwise(touched))
        is_past_vector = is_vector and end == start + _VECTOR and _is_integer(web)
        is_past = (is_past_buffer or is_past_vector) and not _is_member(web)
        if is_past or _is_temporary(web) or _is_counter(web):
            break
        end = web.end
    return end


def _is_integer(web: Web) -> bool:
    return any(each.op not in READS_FLOATS for each in web.operations)


def _is_member(web: Web) -> bool:
    """Something else must read a slot that is only stored, or write one that is only loaded."""
    return web.from_entry or not (web.loads or _is_temporary(web))


def _is_temporary(web: Web) -> bool:
    """lcc puts every call's result, and every value that a statement needs twice, in a new slot."""
    if len(web.stores) != 1 or web.from_entry:
        return False
    loads_in_statement = Counter(statement for statement, _ in web.loads)
    value = web.stores[0].value
    is_result = isinstance(value, Invocation) and value.routine.name not in CHECKED_DIVISIONS
    return is_result or max(loads_in_statement.values(), default=0) > 1


def _is_counter(web: Web) -> bool:
    for store in web.stores:
        match store.value:
            case Operation(
                Operator.ADD | Operator.SUB, (Access(FrameAddress(web.offset)), Const())
            ):
                return not web.from_entry
    return False
