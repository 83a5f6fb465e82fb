"""What `explain --emit-test` asks of a port: a test in its own language, that needs no samebits."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from samebits.bits import WordType, type_of
from samebits.captures.fixtures import fixture_source, member_names
from samebits.captures.table import INPUT_PREFIX, OUTPUT_PREFIX, Capture, Columns


def relative_path(path: Path, file: Path) -> str:
    """How `file` refers to `path`."""
    return Path(os.path.relpath(path.resolve(), file.resolve().parent)).as_posix()


@dataclass(frozen=True)
class GuardTest:
    path: Path
    port_path: Path
    """The file that the test must use, which may be a repaired copy of the port."""
    arguments: Columns
    """For each of the port's inputs, in its type."""
    expected: Columns
    """By the port's names for its outputs. A result is converted to its column's type first."""
    provenance: Mapping[str, object]
    ignore_zero_sign: bool
    ignore_nan_payload: bool

    def relative(self, path: Path) -> str:
        return relative_path(path, self.path)

    @property
    def _capture(self) -> Capture:
        columns = {INPUT_PREFIX + name: values for name, values in self.arguments.items()}
        columns |= {OUTPUT_PREFIX + name: values for name, values in self.expected.items()}
        return Capture(columns, self.provenance)

    def rows(self, language: str, name: str) -> str:
        """The rows as source code: see `captures.fixtures`."""
        return fixture_source(self._capture, language, name)

    @property
    def input_members(self) -> dict[str, str]:
        """What `rows` calls each input."""
        return dict(zip(self.arguments, member_names(self._capture.columns), strict=False))

    @property
    def output_members(self) -> dict[str, tuple[str, WordType]]:
        members = member_names(self._capture.columns)[len(self.arguments) :]
        pairs = zip(self.expected.items(), members, strict=True)
        return {name: (member, type_of(values)) for (name, values), member in pairs}
