"""What the ports in JavaScript, TypeScript, Java and C# share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from samebits.codegen.toolchains import ProgramFailed, run_program
from samebits.ir.programs import RowProgram
from samebits.ports.languages.managed.entry import program_of
from samebits.ports.languages.managed.signatures import Slot, StatedSignature, array_lengths
from samebits.ports.languages.managed.translator import Observer, Translator
from samebits.ports.languages.source_port import SourcePort
from samebits.support.errors import BadInput
from samebits.support.files import parse_json, scratch_folder, unless_utf_16

_SECONDS_TO_DESCRIBE = 60.0
"""A virtual machine can take long to start on a busy computer."""


class ManagedPort(SourcePort):
    signature: StatedSignature
    _program: RowProgram | None = None

    @abstractmethod
    def translator(self) -> Translator:
        """A new one, which has not yet run any of the user's code."""

    def program(self) -> RowProgram:
        if self._program is None:
            self._program = self.observed_program(None)
        return self._program

    def observed_program(self, observe: Observer | None) -> RowProgram:
        """The model, translated anew while `observe` watches each numeric expression."""
        translator = self.translator()
        translator.observe = observe
        return program_of(translator, self.signature, self.name)


def read_source(path: Path, contents: Mapping[Path, bytes]) -> bytes:
    """The file as `contents` has it, or else as the disk has."""
    try:
        content = contents[path] if path in contents else path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    return unless_utf_16(content, path)


def ask_harness(command: Sequence[str], function: str, seconds: float = 0) -> object:
    """The JSON that a harness writes to the file that is named after its other arguments."""
    with scratch_folder() as folder:
        answer = Path(folder, "answer.json")
        try:
            run_program([*command, str(answer)], Path.cwd(), seconds + _SECONDS_TO_DESCRIBE)
        except ProgramFailed as complaint:
            raise BadInput(f"{function} could not be loaded: {complaint}") from None
        if not answer.exists():
            raise BadInput(f"{function} ended its process while loading")
        return parse_json(answer.read_text("utf-8"), f"the description of {function}")


def require_lengths(function: str, slots: Sequence[Slot], example: str) -> None:
    for slot in slots:
        if 0 in array_lengths(slot.shape):
            raise BadInput(
                f"{function} does not show how long the array {slot.name} is",
                hint=f"State it after the name, as in '{function}({example})'.",
            )
