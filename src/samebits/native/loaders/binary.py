"""A binary file as every loader describes it. Addresses are those that the file itself uses."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from samebits.native.memory import Region

System = Literal["linux", "windows", "macos", "none"]


class SymbolKind(Enum):
    FUNCTION = "function"
    DATA = "data"
    INDIRECT = "indirect function"
    """Its address is that of a function that returns the real one."""
    THREAD_LOCAL = "thread-local"
    """Its address is an offset in the binary's thread-local block."""
    ABSOLUTE = "absolute"


@dataclass(frozen=True)
class Symbol:
    name: str
    address: int | None
    """None if it is imported."""
    kind: SymbolKind = SymbolKind.FUNCTION
    size: int = 0
    version: str = ""
    is_default: bool = True
    """Whether it is the version that a new program gets."""
    is_weak: bool = False
    is_exported: bool = False


class Site(ABC):
    """One relocation, as the linker offers it to its patch. Its addresses are as loaded."""

    place: int
    target: int
    """The symbol's address, with the addend. Without a symbol, the addend plus the load bias."""
    addend: int

    @abstractmethod
    def read(self, size: int) -> int:
        """The signed number that is at the place."""

    @abstractmethod
    def write(self, value: int, size: int, mask: int = -1) -> None:
        """Replace those of the place's bits that are in the mask."""

    @abstractmethod
    def slot(self, value: int) -> int:
        """The address of a word that holds the value, in a global offset table of our making."""

    @property
    @abstractmethod
    def table(self) -> int:
        """The base of that table."""

    @abstractmethod
    def indirect(self, resolver: int) -> int:
        """An address that stands for the function which the resolver returns."""

    @abstractmethod
    def builtin(self, name: str) -> int:
        """An address that stands for one of our own functions."""

    @property
    @abstractmethod
    def thread_block(self) -> int:
        """The thread-local block of the binary that defines the symbol."""

    @property
    @abstractmethod
    def thread_offset(self) -> int:
        """How far the thread-local target is from the thread pointer."""

    @abstractmethod
    def copy(self) -> None:
        """Fill the place with the symbol's bytes from the library that defines it."""


Patch = Callable[[Site], None]


class Relocation(NamedTuple):
    address: int
    patch: Patch | None
    """None for a type that we do not know. Code that meets those bytes then stops."""
    symbol: Symbol | None = None
    addend: int = 0


@dataclass
class Binary:
    format: str
    processor: str
    system: System
    regions: list[Region] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    relocations: list[Relocation] = field(default_factory=list)
    sections: list[range] = field(default_factory=list)
    fixed: list[range] = field(default_factory=list)
    """What is writable only for the loader's sake."""
    is_movable: bool = False
    thread_data: bytes = b""
    thread_alignment: int = 1
    has_wide_float_registers: bool = False
    """MIPS's FR=1."""


def absolute(size: int, *, adds: bool = False) -> Patch:
    """The target's address, added to what is there if the format keeps its addends in place."""
    return lambda site: site.write(site.target + (site.read(size) if adds else 0), size)


def relative(size: int, *, adds: bool = False) -> Patch:
    return lambda site: site.write(
        site.target - site.place + (site.read(size) if adds else 0), size
    )


def no_change(_: Site) -> None:
    pass


def arm64_branch(site: Site) -> None:
    site.write(site.target - site.place >> 2, 4, 0x03FF_FFFF)


def arm64_page(site: Site, target: int | None = None) -> None:
    """For `adrp`, whose distance in pages is split over two fields."""
    pages = ((site.target if target is None else target) >> 12) - (site.place >> 12)
    site.write((pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5, 4, 0x60FF_FFE0)


def arm64_offset(site: Site, target: int | None = None) -> None:
    """The offset in the page, for `add`, or for a load or store, which scales it by its size."""
    word = site.read(4)
    is_access, is_128_bits = word & 0x3B00_0000 == 0x3900_0000, word & 0x0480_0000 == 0x0480_0000
    scale = 0 if not is_access else 4 if is_128_bits else word >> 30 & 3
    site.write(((site.target if target is None else target) & 0xFFF) >> scale << 10, 4, 0x3F_FC00)


def arm64_slot_page(site: Site) -> None:
    arm64_page(site, site.slot(site.target))


def arm64_slot_offset(site: Site) -> None:
    arm64_offset(site, site.slot(site.target))


def x86_slot(site: Site) -> None:
    site.write(site.slot(site.target - site.addend) + site.addend - site.place, 4)


def aligned(address: int, alignment: int) -> int:
    return address + -address % max(alignment, 1)


def text_of(name: str | bytes) -> str:
    """LIEF gives bytes for a name that is not UTF-8."""
    return name.decode(errors="replace") if isinstance(name, bytes) else name
