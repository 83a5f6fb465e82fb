"""Running cases through lifted code."""

import ctypes
import mmap
import re
import struct
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from samebits.qvm.cases import Case, Outcome
from samebits.qvm.engines import Engine
from samebits.qvm.faults import Fault
from samebits.qvm.image import Image
from samebits.qvm.lift.compilers import load_compiled
from samebits.qvm.lift.functions import obstacle
from samebits.qvm.lift.lifting import Language, deep_recursion, lift_unit, source_of
from samebits.qvm.memory import Memory
from samebits.qvm.opcodes import FIRST_ARGUMENT, WORD_MASK, signed
from samebits.qvm.profiles import DEFAULT, Profile
from samebits.qvm.reading.names import Names
from samebits.qvm.reading.naming import names_for
from samebits.qvm.trap_tables import trap_number
from samebits.qvm.traps import MOST_ARGUMENTS, TrapHost
from samebits.support.errors import BadInput

Host = Callable[[int, Sequence[int]], int]
_NOT_LIFTED = re.compile(r"function (\d+) was not lifted")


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
        if profile != DEFAULT:
            raise BadInput(
                f"lifted code follows the default profile, not {profile.name}",
                hint="Use the interpreter or the JIT for other profiles.",
            )
        super().__init__(image, profile, budget)
        self._names = names or names_for(image)
        self._whole_frames = whole_frames
        self._roots: set[int] = set()
        self._may_return_nothing: set[int | None] = set()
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
            with_callees=True,
            whole_frames=self._whole_frames,
            metered=True,
        )
        self._load(source_of(unit, self.language))
        routines = [each.routine for each in unit.functions]
        self._roots = roots
        self._void = {each.entry for each in routines if not each.result}
        self._may_return_nothing = {each.entry for each in routines if each.may_return_nothing}

    def run(self, case: Case) -> Outcome:
        self._include({case.entry})
        while True:
            try:
                return self._run(case)
            except Fault as fault:
                if not (missing := _NOT_LIFTED.fullmatch(fault.reason)):
                    raise
                if (entry := int(missing[1])) not in self.image.entries:
                    raise Fault(f"a call to {entry}, where no function starts") from None
                self._include({entry})

    def _run(self, case: Case) -> Outcome:
        memory = self._fresh_memory()
        for address, content in case.memory:
            memory.write(address, content)
        arguments = struct.pack(f"<{len(case.args)}I", *case.args)
        memory.write(self.image.entry_stack_pointer() + FIRST_ARGUMENT, arguments)
        traps = TrapHost(self.image.module, self.profile, memory, case.supplied)

        def host(number: int, passed: Sequence[int]) -> int:
            words = [word & WORD_MASK for word in passed] + [0] * MOST_ARGUMENTS
            if number >= 0:
                return signed(traps.call(number, words))
            # A built-in trap asks whether to run, as the metering module describes.
            if number not in case.supplied:
                traps.list_call(trap_number(number), words)
            return number in case.supplied

        result, has_value = self._call(case.entry, memory, host)
        is_void = case.entry in self._void or (
            case.entry in self._may_return_nothing and not has_value
        )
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
        self._module: dict[str, Any] = {}
        with deep_recursion():
            exec(compile(source, "<lifted>", "exec"), self._module)

    def _call(self, entry: int, memory: Memory, host: Host) -> tuple[int, bool]:
        self._module.update(memory=memory.buffer, trap=host)
        try:
            with deep_recursion():
                result, has_value = self._module["enter"](entry, self.budget)
        except self._module["Fault"] as fault:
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
    def _load(self, source: str) -> None:
        self._library = load_compiled(source, self.language)

    def _fresh_memory(self) -> Memory:
        memory = super()._fresh_memory()
        memory.buffer = mmap.mmap(-1, self._library.padded_size() & WORD_MASK)
        memory.write(0, self.image.data)
        return memory

    def _call(self, entry: int, memory: Memory, host: Host) -> tuple[int, bool]:
        errors: list[BaseException] = []

        def answer(number: int, words: Any, count: int) -> int:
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


class LiftedRust(_LiftedNative):
    language = "rust"


ENGINES = {each.language: each for each in (LiftedPython, LiftedC, LiftedRust)}
