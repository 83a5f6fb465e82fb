"""What a subject's rewrite gives: the port's files with new text, which can be run and written."""

from collections.abc import Sequence
from typing import Protocol

from samebits.compare.equality import Equality
from samebits.compare.verdict import Verdict
from samebits.ports.port import Port
from samebits.support.files import StrPath


class SourceFile(Protocol):
    """One of the port's files, as it was read."""

    @property
    def filename(self) -> str: ...
    @property
    def label(self) -> str:
        """Its name without the folder."""

    @property
    def text(self) -> str: ...


class Revision(Protocol):
    """The port's files with a candidate written into them."""

    @property
    def texts(self) -> Sequence[tuple[SourceFile, str]]:
        """Each file with its new text, the entry's first."""

    def build(self) -> Port:
        """The new port, by the quickest way that runs the new text. Raises `Untraceable`."""

    def load_as_written(self) -> Port:
        """The port as `check` would find it in the written files. Raises `Untraceable`."""

    def write(self, path: StrPath, verdict: Verdict, equality: Equality) -> list[str]:
        """Write the entry's file to `path`, and give the paths of all the files written.

        `verdict` is what has been claimed for the revision, and must hold for what is written. No
        file but `path` may be replaced, and that not if it is the port and has been edited since.
        """
