"""The guest's memory as it is when a call starts: regions of bytes, each with a name."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from samebits.support.errors import BadInput

MOST_MEMORY = 1 << 30
"""In all regions together. A damaged header can ask for far more."""
_PAGE = 0x1000


@dataclass
class Region:
    name: str
    span: range
    is_writable: bool
    is_code: bool = False
    content: bytearray = field(default_factory=bytearray, repr=False)
    """Its first bytes. The rest are zeros."""


class GuestMemory:
    def __init__(self) -> None:
        self.regions: list[Region] = []
        self._readable: tuple[range, ...] = ()
        self._writable: tuple[range, ...] = ()
        self.fixed: list[range] = []
        """Parts of writable regions that only the loader writes, such as the import table."""
        self.reserved: list[range] = []
        """Addresses that stand for something and hold no bytes."""
        self.tables: list[range] = []
        """Sections and objects, which an index into one of them is expected to stay inside."""

    def add(self, region: Region) -> Region:
        sizes = (each.span.stop - each.span.start for each in (region, *self.regions))
        if sum(sizes) > MOST_MEMORY:
            raise BadInput(
                f"{region.name} is past the limit of {MOST_MEMORY >> 20:,} MiB of memory"
            )
        if other := next((each for each in self.regions if overlap(each.span, region.span)), None):
            raise BadInput(f"{region.name} overlaps {other.name} at {region.span.start:#x}")
        del region.content[len(region.span) :]
        self.regions.append(region)
        self._readable = merged(each.span for each in self.regions)
        self._writable = merged(each.span for each in self.regions if each.is_writable)
        return region

    def free_address(self, size: int, lowest: int) -> int:
        """A page-aligned place for `size` bytes, with an empty page on each side."""
        start = lowest
        for span in merged([*self.reserved, *(each.span for each in self.regions)]):
            if overlap(range(start - _PAGE, start + size + _PAGE), span):
                start = (span.stop // _PAGE + 2) * _PAGE
        return start

    def region_at(self, address: int) -> Region | None:
        return next((each for each in self.regions if address in each.span), None)

    def holds(self, address: int, size: int, *, writing: bool = False) -> bool:
        spans = self._writable if writing else self._readable
        return any(address in span and address + size <= span.stop for span in spans)

    def read(self, address: int, size: int) -> bytes:
        """Zeros stand for what is not mapped."""
        content = bytearray(size)
        for region in self.regions:
            start = max(address, region.span.start)
            end = min(address + size, region.span.start + len(region.content))
            if start < end:
                piece = region.content[start - region.span.start : end - region.span.start]
                content[start - address : end - address] = piece
        return bytes(content)

    def write(self, address: int, content: bytes) -> None:
        """As a loader writes: to read-only regions too."""
        if not self.holds(address, len(content)):
            raise BadInput(f"{len(content)} bytes at {address:#x} are outside the mapped memory")
        for region in self.regions:
            start = max(address, region.span.start)
            end = min(address + len(content), region.span.stop)
            if start < end:
                first, last = start - region.span.start, end - region.span.start
                region.content.extend(bytes(max(last - len(region.content), 0)))
                region.content[first:last] = content[start - address : end - address]


def overlap(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop


def merged(spans: Iterable[range]) -> tuple[range, ...]:
    """The same addresses, as the fewest ranges, in order."""
    result: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if result and span.start <= result[-1].stop:
            result[-1] = range(result[-1].start, max(span.stop, result[-1].stop))
        else:
            result.append(span)
    return tuple(result)
