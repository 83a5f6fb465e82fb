"""What a port that is built from source offers, whatever its language."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path

from samebits.ir.programs import RowProgram
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.languages.harness import HarnessPort
from samebits.ports.port import Port
from samebits.support.errors import BadInput


class Language(Enum):
    C = "C"
    CPP = "C++"
    RUST = "Rust"
    JAVASCRIPT = "JavaScript"
    TYPESCRIPT = "TypeScript"
    JAVA = "Java"
    CSHARP = "C#"


class SourcePort(HarnessPort):
    language: Language
    path: Path
    """The file that the user named."""
    load_from: Callable[[Path], Port]
    """Loads the same function, with the same options, from a file in another place."""

    @property
    @abstractmethod
    def sources(self) -> Mapping[Path, bytes]:
        """The user's own files that it is built from, as they were read. No system file is here."""

    @abstractmethod
    def program(self) -> RowProgram:
        """The model. Each operation, conversion, literal and call has the `Span` of its source.

        What the front end does not accept becomes an `Abort` of the kind `UNTRANSLATED` at its
        place, or raises `Unmodelled`. It is never guessed.
        """

    @abstractmethod
    def revised(self, contents: Mapping[Path, bytes]) -> "SourcePort":
        """The same port, built as if these files held this. The files on disk do not change."""

    def guard_test(self, guard: GuardTest) -> str:
        """The text of a test, in the language's own framework, that fails if any bit changes."""
        raise BadInput(f"--emit-test cannot write {self.language.value}")
