"""Running cases through lifted code."""

import ctypes
import mmap
import struct
from abc import abstractmethod
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import ClassVar, cast

from samebits.codegen.toolchains import C_COMPILER, RUST_COMPILER, Tool, compile_files, load_library
from samebits.emit.languages import Language
from samebits.qvm.analysis.name_resolution import names_for
from samebits.qvm.analysis.names import Names
from samebits.qvm.cases import Case, Outcome
from samebits.qvm.engines import Engine
from samebits.qvm.faults import Fault
from samebits.qvm.image import Image
from samebits.qvm.lift.functions import obstacle
from samebits.qvm.lift.meter import MISSING_FUNCTION
from samebits.qvm.lift.node import NodeProcess
from samebits.qvm.lift.sources import C_FLAGS, RUST_FLAGS, deep_recursion, lift_unit, source_of
from samebits.qvm.memory import Memory
from samebits.qvm.opcodes import FIRST_ARGUMENT, WORD_MASK, signed
from samebits.qvm.profiles import Profile
from samebits.qvm.trap_tables import trap_number
from samebits.qvm.traps import MOST_ARGUMENTS, TrapHost

Host = Callable[[int, Sequence[int]], int]


class _NotLifted(Exception):
    """A pointer led to a function that the file does not hold."""

    def __init__(self, entry: int) -> None:
        self.entry = entry


class LiftedEngine(Engine):
    """Lifts the functions that the cases call. One that a pointer leads to is added when met."""

    language: ClassVar[Language]

    def __init__(
        self,
        image: Image,
        profile: Profile,
        budget: int,
        *,
        names: Names | None = None,
        whole_frames: bool = False,
    ) -> None:
        super().__init__(image, profile, budget)
        self._names = names or names_for(image)
        self._whole_frames = whole_frames
        self._roots: set[int] = set()
        self._sometimes_void: set[int] = set()
        self._void: set[int | None] = set()

    def prepare(self, cases: Sequence[Case]) -> None:
        entries = {case.entry for case in cases}
        self._include({entry for entry in entries if not obstacle(self.image, entry)})

    def _include(self, entries: set[int]) -> None:
        if entries <= self._roots:
            return
        roots = self._roots | entries
        unit = lift_unit(
            self.image,
            roots,
            self._names,
            profile=self.profile,
            with_callees=True,
            whole_frames=self._whole_frames,
            metered=True,
        )
        self._load(source_of(unit, self.language))
        self._roots, self._sometimes_void = roots, unit.sometimes_void
        self._void = {each.routine.address for each in unit.functions if not each.routine.result}

    def run(self, case: Case) -> Outcome:
        self._include({case.entry})
        while True:
            try:
                return self._run(case)
            except _NotLifted as missing:
                if (entry := missing.entry) not in self.image.entries:
                    raise Fault(f"a call to {entry}, where no function starts") from None
                self._include({entry})

    def _run(self, case: Case) -> Outcome:
        memory = self._fresh_memory()
        for address, content in case.memory:
            memory.write(address, content)
        arguments = struct.pack(f"<{len(case.args)}I", *case.args)
        memory.write(self.image.entry_stack_pointer(self.profile) + FIRST_ARGUMENT, arguments)
        traps = TrapHost(self.image.module, self.profile, memory, case.supplied)

        def host(number: int, passed: Sequence[int]) -> int:
            if number == MISSING_FUNCTION:
                raise _NotLifted(passed[0])
            words = [word & WORD_MASK for word in passed] + [0] * MOST_ARGUMENTS
            if number >= 0:
                return signed(traps.call(number, words))
            # A built-in trap asks whether to run, as the meter module describes.
            if number not in case.supplied:
                traps.list_call(trap_number(number), words)
            return number in case.supplied

        result, has_value = self._call(case.entry, memory, host)
        is_void = case.entry in self._void or (case.entry in self._sometimes_void and not has_value)
        read = {address: memory.read(address, length) for address, length in case.read}
        return Outcome(None if is_void else result & WORD_MASK, read, tuple(traps.calls))

    def _fresh_memory(self) -> Memory:
        return Memory(self.image, self.profile)

    @abstractmethod
    def _load(self, source: str) -> None: ...

    @abstractmethod
    def _call(self, entry: int, memory: Memory, host: Host) -> tuple[int, bool]:
        """The word returned, and whether the last function that had a choice returned one."""


class LiftedPython(LiftedEngine):
    language = "python"

    def _load(self, source: str) -> None:
        self._module = ModuleType("lifted")
        with deep_recursion():
            exec(compile(source, "<lifted>", "exec"), vars(self._module))

    def _call(self, entry: int, memory: Memory, host: Host) -> tuple[int, bool]:
        vars(self._module).update(memory=memory.buffer, trap=host)
        try:
            with deep_recursion():
                result, has_value = self._module.enter(entry, self.budget)
        except self._module.Fault as fault:
            raise Fault(str(fault)) from None
        except RecursionError:
            raise Fault("stack overflow") from None
        return result, has_value


_HOST = ctypes.CFUNCTYPE(
    ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_int32), ctypes.c_int32
)


class _Meter(ctypes.Structure):
    """As in the C and Rust runtimes."""

    _fields_ = (
        ("memory", ctypes.c_void_p),
        ("host", _HOST),
        ("budget", ctypes.c_int64),
        ("host_failed", ctypes.c_int32),
        ("has_value", ctypes.c_int32),
        ("result", ctypes.c_int32),
        ("reason", ctypes.c_char * 80),
    )


class _LiftedNative(LiftedEngine):
    """Compiled without optimising, since a case runs for microseconds and a compile for seconds."""

    tool: ClassVar[Tool]
    arguments: ClassVar[tuple[str, ...]]
    file: ClassVar[str]

    def _load(self, source: str) -> None:
        arguments, purpose = [*self.arguments, "-o", "lifted.so"], "the lifted code"
        built = compile_files(self.tool, arguments, {self.file: source}, "lifted.so", purpose)
        self._library = load_library(built)

    def _fresh_memory(self) -> Memory:
        memory = super()._fresh_memory()
        memory.buffer = mmap.mmap(-1, self._library.padded_size() & WORD_MASK)
        memory.write(0, self.image.data)
        return memory

    def _call(self, entry: int, memory: Memory, host: Host) -> tuple[int, bool]:
        errors: list[BaseException] = []

        def answer(number: int, words: "ctypes._Pointer[ctypes.c_int32]", count: int) -> int:
            # An exception cannot cross native frames, so it waits here until they have gone.
            try:
                return host(number, words[:count])
            except BaseException as error:
                errors.append(error)
                meter.host_failed = True
                return 0

        start = ctypes.addressof(ctypes.c_char.from_buffer(memory.buffer))
        meter = _Meter(start, _HOST(answer), min(self.budget, 1 << 62), has_value=True)
        self._library.enter(ctypes.byref(meter), entry)
        if errors:
            raise errors[0]
        if meter.reason:
            raise Fault(meter.reason.decode())
        return meter.result, meter.has_value


class LiftedC(_LiftedNative):
    language = "c"
    tool, file = C_COMPILER, "lifted.c"
    arguments = (*C_FLAGS, "-shared", "-fPIC", "-w", file, "-lm")


class LiftedRust(_LiftedNative):
    language = "rust"
    tool, file = RUST_COMPILER, "lifted.rs"
    arguments = (*RUST_FLAGS, "-Cdebug-assertions=off", "-Awarnings", "--crate-type=cdylib", file)


class LiftedTypeScript(LiftedEngine):
    """Node.js runs it without its annotations, which is all that a TypeScript compiler removes."""

    language = "javascript"

    def _load(self, source: str) -> None:
        self._node = NodeProcess(source, self.image.data)

    def _fresh_memory(self) -> Memory:
        memory = super()._fresh_memory()
        memory.buffer = cast(mmap.mmap, self._node)
        self._node.reset()
        return memory

    def _call(self, entry: int, memory: Memory, host: Host) -> tuple[int, bool]:
        return self._node.enter(entry, self.budget, host)


ENGINES: dict[Language, type[LiftedEngine]] = {
    "python": LiftedPython,
    "c": LiftedC,
    "rust": LiftedRust,
    "typescript": LiftedTypeScript,
}
