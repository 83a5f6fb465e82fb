"""Running any part of a QVM: a function or a slice, with its callees run, supplied or recorded."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from samebits.decompile.layouts import Pointer
from samebits.qvm.arithmetic import as_float
from samebits.qvm.dependence import Dependence, find_dependence
from samebits.qvm.faults import DEFAULT_BUDGET, Fault
from samebits.qvm.image import Image
from samebits.qvm.interpreter import QvmInterpreter
from samebits.qvm.loader import load_image
from samebits.qvm.log import Event, Recorder, Watchpoint
from samebits.qvm.lookup import Lookup, Reference
from samebits.qvm.memory import Value, bytes_of, find_storage, word_of
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.profiles import Profile, find_profile
from samebits.qvm.snapshots import Snapshot
from samebits.qvm.strict import Strictness
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

_MOST_NAMED_ARGUMENTS = 13


@dataclass(frozen=True)
class SuppliedCall:
    """What a supplied Python function is given. It returns an int, a float or None."""

    machine: "Machine"
    args: tuple[int, ...]

    @property
    def floats(self) -> tuple[float, ...]:
        return tuple(map(as_float, self.args))


StandIn = int | float | Callable[[SuppliedCall], int | float | None] | None
"""A callee's result, a function that computes it, or None to record the call and skip it."""


def entry_pointers(
    image: Image, profile: Profile, start: int, frame: int | None
) -> tuple[int, int, int]:
    """The stack pointer at `start`, the address of LOCAL 0, and that of the first argument."""
    entry = image.function_range(start).start
    size = image.operands[entry]
    if frame is None:
        frame = image.entry_stack_pointer(profile) - size
    return frame + size * (start == entry), frame, frame + size + FIRST_ARGUMENT


class Machine:
    """The interpreter, with names. Memory lasts from one call to the next, until `reset`."""

    def __init__(
        self,
        qvm: StrPath | Image,
        *,
        profile: str | Profile = "default",
        module: str | None = None,
        names: Iterable[StrPath] | None = None,
        budget: int | None = None,
        strict: bool = False,
        log: bool = False,
    ) -> None:
        self.image = load_image(qvm, module=module)
        self.lookup = Lookup(self.image, names)
        self.interpreter = QvmInterpreter(
            self.image, find_profile(profile), budget or DEFAULT_BUDGET
        )
        self.memory = self.interpreter.memory
        self.strict = strict
        self._resumed_from: Snapshot | None = None
        self._stand_ins: dict[int, StandIn] = {}
        self._strictness = Strictness(self.interpreter, self.describe) if strict else None
        self._recorder = Recorder(self.interpreter, everything=log)
        if self._strictness:
            self.interpreter.observers.append(self._strictness)
        if log:
            self._start_recording()

    @property
    def log(self) -> list[Event]:
        """Watched accesses and supplied or recorded calls. With `log=True`, everything."""
        return self._recorder.events

    @property
    def printed(self) -> list[str]:
        return self.interpreter.traps.printed

    @property
    def next(self) -> int | None:
        """Where a paused run will go on, or None if there is nothing to resume."""
        return self.interpreter.next

    @property
    def stack(self) -> list[int]:
        """The operand stack, its top last."""
        return self.interpreter.stack

    @property
    def frame(self) -> int:
        """The stack pointer, which inside a function is the address of LOCAL 0."""
        return self.interpreter.stack_pointer

    def write(self, address: Reference, value: Value, type: str | None = None) -> None:
        """An int is a word and a float a binary32, unless `type` says, for example, "i8"."""
        content = bytes_of(value) if type is None else find_storage(type).pack(value)
        self.memory.write(self._address(address), content)

    def read(self, address: Reference, type: str = "f32", count: int | None = None) -> Any:
        """One value, or a list of `count`."""
        storage = find_storage(type)
        length = storage.width * (1 if count is None else count)
        values = storage.unpack(self.memory.read(self._address(address), length))
        return values[0] if count is None else values

    def supply(self, callee: Reference, stand_in: StandIn) -> None:
        """Answer calls to a function or trap without running it."""
        answer: Callable[[], int] | None = None
        if callable(stand_in):
            answer = partial(self._ask, stand_in)
        elif stand_in is not None:
            answer = partial(int, word_of(stand_in))
        for target in self.lookup.callees(callee):
            self._stand_ins[target], self.interpreter.stand_ins[target] = stand_in, answer
        self._start_recording()

    def record(self, callee: Reference) -> None:
        """Log calls to a function or trap, and skip them."""
        self.supply(callee, None)

    def evaluate(self, callee: Reference) -> None:
        """Undo `supply` or `record`."""
        for target in self.lookup.callees(callee):
            self._stand_ins.pop(target, None)
            self.interpreter.stand_ins.pop(target, None)

    def watch(
        self, address: Reference, length: int = 4, *, reads: bool = False, pause: bool = False
    ) -> None:
        """Log each store to these bytes. `pause` also stops the run after that instruction."""
        start = self._address(address)
        self._recorder.watchpoints.append(Watchpoint(range(start, start + length), reads, pause))
        self._start_recording()

    def call(self, function: Reference, *args: int | float) -> int | None:
        """Run a whole function. The result is its word, or None if it is void or was paused."""
        self.start(self.image.require_entry(self.lookup.instruction(function)), args=args)
        return self.resume()

    def start(
        self,
        at: Reference,
        *,
        args: Sequence[int | float] = (),
        locals: Mapping[int, Value] | None = None,
        stack: Sequence[int | float] = (),
        frame: int | None = None,
    ) -> None:
        """Get ready to run from any instruction. `locals` are by their offset from `frame`.

        By default the frame is where it would be if the engine had called the function.
        """
        if self.interpreter.running:
            raise BadInput("a supplied function cannot start a run on the machine that called it")
        index = self.lookup.instruction(at)
        pointer, frame, arguments = entry_pointers(
            self.image, self.interpreter.profile, index, frame
        )
        self.memory.check(frame, arguments - FIRST_ARGUMENT - frame)
        self.interpreter.start(index, pointer, tuple(map(word_of, stack)))
        self.memory.write(arguments, bytes_of(args))
        for offset, value in (locals or {}).items():
            self.memory.write(frame + offset, bytes_of(value))

    def resume(self, until: Reference | None = None) -> int | None:
        """Run until the function returns, a watchpoint pauses, or `until` is about to execute."""
        if self.next is None:
            raise BadInput("there is no run to resume", hint="Call start() first.")
        self._resumed_from = self.snapshot()
        self.interpreter.run(None if until is None else self.lookup.instruction(until))
        return self.interpreter.returned

    def reset(self) -> None:
        """Back to the image as loaded. What was supplied and watched stays."""
        self.interpreter.reset()
        self.log.clear()
        self._resumed_from = None
        if self._strictness:
            self._strictness.known.reset()

    def snapshot(self) -> Snapshot:
        run = self.interpreter
        return Snapshot(
            sha256=self.image.sha256,
            memory_size=self.memory.size,
            next=run.next,
            stack_pointer=run.stack_pointer,
            stack_floor=run.stack_floor,
            stack=tuple(run.stack),
            frames=tuple(run.frames),
            executed=run.executed,
            returned=run.returned,
            edges=dict(run.edges),
            pages=self.memory.changes(),
            known=self._strictness.known.changes() if self._strictness else None,
        )

    def restore(self, snapshot: Snapshot) -> None:
        if (snapshot.sha256, snapshot.memory_size) != (self.image.sha256, self.memory.size):
            raise BadInput(f"the snapshot is not of {self.image.name} under this profile")
        for index in (snapshot.next or 0, *(index for frame in snapshot.frames for index in frame)):
            self.image.function_range(index)
        if self._strictness:
            if snapshot.known is None:
                raise BadInput("the snapshot was not strict, so it cannot tell what was supplied")
            self._strictness.known.reset(snapshot.known)
        self.memory.reset(snapshot.pages)
        run = self.interpreter
        run.next, run.instruction = snapshot.next, snapshot.next or 0
        run.stack_pointer, run.stack_floor = snapshot.stack_pointer, snapshot.stack_floor
        run.stack[:], run.frames[:] = snapshot.stack, snapshot.frames
        run.executed, run.returned = snapshot.executed, snapshot.returned
        run.edges = dict(snapshot.edges)

    def dependence(self) -> Dependence | None:
        """Whether the last call or resume would have ended otherwise under another profile.

        If the run met a rule that profiles disagree on, supplied functions are called again.
        """
        run, since = self.interpreter, self._resumed_from
        if since is None or not run.edges:
            return None

        def rerun(profile: Profile) -> object:
            other = Machine(self.image, profile=profile, budget=run.budget)
            other.lookup = self.lookup
            for target, stand_in in self._stand_ins.items():
                other.supply(target, stand_in)
            other.restore(since)
            other.resume(run.next)
            # A watchpoint may have paused this run on a later turn of a loop.
            while other.next is not None and other.interpreter.executed < run.executed:
                other.resume(run.next)
            return other._state()

        return find_dependence(run.profile, run.edges, self._state(), rerun)

    def _state(self) -> object:
        """All that a later run could rely on, which leaves out the frames that have been left."""
        run = self.interpreter
        dead = range(run.stack_floor, self.memory.size if run.next is None else run.stack_pointer)
        live = {
            address: byte
            for page, content in self.memory.changes().items()
            for address, byte in enumerate(content, page)
            if address not in dead and byte != self.memory.initial_byte(address)
        }
        return run.next, run.returned, run.stack if run.next is not None else None, live

    def describe(self, address: int) -> str:
        """An address by its name, or as a local or an argument of the running function."""
        run = self.interpreter
        entry = self.image.function_range(run.instruction).start
        offset = address - run.stack_pointer
        argument = (offset - self.image.operands[entry] - FIRST_ARGUMENT) // 4
        if run.local_offset(address) is not None:
            return f"local {offset} of {self.lookup.callee_label(entry)}"
        if 0 <= argument < _MOST_NAMED_ARGUMENTS:
            return f"argument {argument} of {self.lookup.callee_label(entry)}"
        label = self.lookup.global_label(address)
        return f"{label} (address {address})" if label else f"address {address}"

    def _address(self, reference: Reference) -> int:
        return self.lookup.locate(reference, self._held_by).address

    def _held_by(self, address: int, pointer: Pointer, path: str) -> int:
        if not (word := int.from_bytes(self.memory.buffer[address : address + 4], "little")):
            raise BadInput(
                f"{path} is a null pointer",
                hint=f"First set it to the address of a {pointer.target}.",
            )
        return word & self.memory.mask

    def _start_recording(self) -> None:
        if self._recorder not in self.interpreter.observers:
            self.interpreter.observers.append(self._recorder)

    def _ask(self, function: Callable[[SuppliedCall], int | float | None]) -> int:
        try:
            result = function(SuppliedCall(self, self.interpreter.call_arguments()))
            return 0 if result is None else word_of(result)
        except Fault:
            raise
        except Exception as error:
            raise Fault(f"a supplied function raised {type(error).__name__} ({error})") from error
