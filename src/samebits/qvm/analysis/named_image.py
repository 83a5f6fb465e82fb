"""An image together with its names, and what every reading tool asks of the two."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from samebits.qvm.analysis.dataflow import Access, Facts, trace
from samebits.qvm.analysis.name_resolution import callee_label, find_function, names_for
from samebits.qvm.analysis.names import Names
from samebits.qvm.flow import function_at
from samebits.qvm.image import Image
from samebits.qvm.loader import load_image
from samebits.qvm.opcodes import Op
from samebits.support.files import StrPath

LONGEST_STRING = 4096


@dataclass(frozen=True, eq=False)
class NamedImage:
    image: Image
    names: Names

    def find(self, function: str) -> int:
        return find_function(self.image, self.names, function)

    def facts(self, entry: int) -> Facts:
        return _facts(self, entry)

    @cached_property
    def accesses(self) -> list[Access]:
        """Every use of memory outside a frame, in all functions."""
        return [
            each for entry in self.image.entries for each in self.facts(entry).accesses.values()
        ]

    def label(self, target: int) -> str:
        return callee_label(self.image, self.names, target)

    def entry_of(self, index: int) -> int:
        return self.image.function_range(index).start

    @cached_property
    def entries(self) -> frozenset[int]:
        return frozenset(self.image.entries)

    @cached_property
    def call_sites(self) -> Mapping[int, list[int]]:
        """The CALL instructions that name each target."""
        sites = defaultdict(list)
        for call in self.image.find(Op.CALL):
            if self.image.ops[call - 1] == Op.CONST:
                sites[self.image.operands[call - 1]].append(call)
        return dict(sites)

    def callers(self, target: int) -> list[int]:
        return sorted({self.entry_of(call) for call in self.call_sites.get(target, ())})

    def callees(self, entry: int) -> list[int]:
        """The targets that a function calls directly, traps included, in order of first call."""
        targets = (call.target for call in function_at(self.image, entry).calls)
        return [target for target in dict.fromkeys(targets) if target is not None]

    @cached_property
    def data_words(self) -> tuple[int, ...]:
        return struct.unpack_from(f"<{self.image.data_length // 4}i", self.image.data)

    def string_at(self, address: int) -> str | None:
        """The string that starts at `address` in lit. Each byte is one character."""
        data, first = self.image.data, self.image.data_length
        if not first <= address < len(data) or (address > first and data[address - 1]):
            return None
        return data[address : address + LONGEST_STRING].partition(b"\0")[0].decode("latin-1")


# Every tool works through the functions in order, and the facts of all would fill much memory.
@lru_cache(maxsize=1)
def _facts(program: NamedImage, entry: int) -> Facts:
    return trace(program.image, function_at(program.image, entry), program.names)


def open_program(
    source: StrPath | Image, *, names: Iterable[StrPath] | None = None, module: str | None = None
) -> NamedImage:
    image = load_image(source, module=module)
    return NamedImage(image, names_for(image, names))
