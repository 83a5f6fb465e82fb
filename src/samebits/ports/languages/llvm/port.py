"""What the ports in C, C++ and Rust have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from samebits.bits import DTYPES
from samebits.ir.programs import RowProgram
from samebits.ports.languages.builds import Build
from samebits.ports.languages.llvm.signature import CompiledSignature
from samebits.ports.languages.llvm.types import round_up
from samebits.ports.languages.source_port import SourcePort
from samebits.ports.shapes import fields_of

EXECUTABLE = "harness.exe"
_ROOM = 256
"""Regions start at multiples of this, and as much lies between them, to absorb a small overrun."""


class CompiledPort(SourcePort):
    def __init__(
        self, signature: CompiledSignature, sources: Mapping[Path, bytes], timeout: float
    ) -> None:
        self.signature, self._sources = signature, sources
        name = signature.function.name
        inputs = fields_of(name, (cell.leaf for cell in signature.inputs))
        super().__init__(
            name, inputs, fields_of(name, (cell.leaf for cell in signature.outputs)), timeout
        )

    @property
    def sources(self) -> Mapping[Path, bytes]:
        return self._sources

    @abstractmethod
    def _build(self) -> Build:
        """A folder that holds `EXECUTABLE`."""

    @abstractmethod
    def _translate(self) -> RowProgram: ...

    @cached_property
    def _built(self) -> Build:
        return self._build()

    @cached_property
    def _program(self) -> RowProgram:
        return self._translate()

    def command(self) -> Sequence[str]:
        return [str(self._built.folder / EXECUTABLE)]

    def program(self) -> RowProgram:
        return self._program

    def harness_text(self, template: str) -> str:
        """A harness, with the places of the arguments filled in. They lie in one block."""
        signature, starts, size = self.signature, {}, _ROOM
        for region in signature.regions:
            starts[region], size = size, size + round_up(region.size, _ROOM) + _ROOM
        slots = signature.slots
        tables = {
            "SLOTS": [starts[each] for each in slots],
            "TARGETS": [starts[each.points_at] if each.points_at else 0 for each in slots],
            "LENGTHS": [each.length or 0 for each in slots],
            "TRUTHS": [
                starts[c.region] + c.offset for c in signature.inputs if c.leaf.number.is_truth
            ],
        }
        for name, cells in (("INPUT_BYTES", signature.inputs), ("OUTPUT_BYTES", signature.outputs)):
            tables[name] = [
                starts[cell.region] + cell.offset + byte
                for cell in cells
                for byte in range(DTYPES[cell.leaf.number.type].itemsize)
            ]
        for name, numbers in tables.items():
            template = template.replace(f"@{name}@", "".join(f"{each}, " for each in numbers))
        return template.replace("@SIZE@", str(size))
