"""The log of a run: requests, stores, branches and watched accesses, in order."""

from dataclasses import asdict, dataclass

from samebits.qvm.interpreter import QvmInterpreter
from samebits.qvm.observer import Handling, Observer
from samebits.qvm.opcodes import Op


@dataclass(frozen=True)
class Event:
    instruction: int

    def to_json(self) -> dict[str, object]:
        fields = {
            name: value.hex() if isinstance(value, bytes) else value
            for name, value in asdict(self).items()
        }
        return {"event": type(self).__name__.removeprefix("Logged").lower(), **fields}


@dataclass(frozen=True)
class Request(Event):
    """A call to a function, or to a trap if `target` is negative."""

    target: int
    args: tuple[int, ...]
    handling: Handling


@dataclass(frozen=True)
class Reply(Event):
    target: int
    word: int | None


@dataclass(frozen=True)
class LoggedStore(Event):
    address: int
    before: bytes
    after: bytes
    local: int | None
    """The offset in the running function's frame, if the address lies there."""


@dataclass(frozen=True)
class LoggedLoad(Event):
    """Only watched loads are logged."""

    address: int
    content: bytes
    local: int | None


@dataclass(frozen=True)
class Branch(Event):
    op: str
    a: int
    b: int
    taken: bool


@dataclass(frozen=True)
class Jump(Event):
    """A computed jump, such as a switch."""

    target: int


@dataclass(frozen=True)
class Watchpoint:
    span: range
    reads: bool
    pause: bool


class Recorder(Observer):
    """Logs watched accesses and requests that ran nothing, or else `everything`."""

    def __init__(self, interpreter: QvmInterpreter, *, everything: bool) -> None:
        self.events: list[Event] = []
        self.watchpoints: list[Watchpoint] = []
        self._interpreter = interpreter
        self._everything = everything

    def _watched(self, address: int, length: int, *, is_read: bool) -> bool:
        hits = [
            point
            for point in self.watchpoints
            if address < point.span.stop and point.span.start < address + length
            if point.reads or not is_read
        ]
        if any(point.pause for point in hits):
            self._interpreter.pause()
        return bool(hits)

    def reading(self, address: int, length: int) -> None:
        run = self._interpreter
        if run.running and self.watchpoints and self._watched(address, length, is_read=True):
            content = run.memory.buffer[address : address + length]
            self.events.append(
                LoggedLoad(run.instruction, address, content, run.local_offset(address))
            )

    def writing(self, address: int, content: bytes) -> None:
        run = self._interpreter
        if not run.running:
            return
        # A request shows its arguments, so the ARG stores would only repeat them.
        wanted = self._everything and run.image.ops[run.instruction] != Op.ARG
        if self._watched(address, len(content), is_read=False) or wanted:
            before = run.memory.buffer[address : address + len(content)]
            self.events.append(
                LoggedStore(run.instruction, address, before, content, run.local_offset(address))
            )

    def branched(self, op: Op, a: int, b: int, taken: bool) -> None:
        if self._everything:
            self.events.append(Branch(self._interpreter.instruction, op.name, a, b, taken))

    def jumped(self, target: int) -> None:
        run = self._interpreter
        if self._everything and run.image.ops[run.instruction - 1] != Op.CONST:
            self.events.append(Jump(run.instruction, target))

    def calling(self, target: int, handling: Handling) -> None:
        run = self._interpreter
        if self._everything or handling != "evaluated":
            self.events.append(Request(run.instruction, target, run.call_arguments(), handling))

    def returned(self, target: int, word: int | None) -> None:
        if self._everything:
            self.events.append(Reply(self._interpreter.instruction, target, word))
