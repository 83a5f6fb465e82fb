"""The two ways to run a whole module. Both offer vmMain as a C function, for the driver."""

import ctypes
from abc import ABC, abstractmethod

import numpy as np

from samebits.bits import Array
from samebits.game.native_traps import NATIVE_TRAPS
from samebits.game.world import World
from samebits.qvm.image import Image
from samebits.qvm.jit.machine import NativeMachine, address_of
from samebits.qvm.jit.target import NativeHost
from samebits.qvm.machine import Machine
from samebits.qvm.memory import PAGE, Memory
from samebits.qvm.opcodes import WORD_MASK
from samebits.qvm.profiles import Profile
from samebits.qvm.traps import HostTraps
from samebits.support.errors import BadInput, suggest

BUDGET = 1_000_000_000
"""Instructions for one call of vmMain. It only ends an endless loop: loading takes a hundredth."""

VmMain = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)
"""(context, memory, stack pointer, budget) gives a negative number after a fault."""


class GameEngine(ABC):
    memory: Memory
    page_marks: Array
    context: int
    vm_main: int
    machine: Machine | None = None
    """The interpreter with its hooks, if that is what runs."""
    instructions = 0
    """How many the interpreter has executed. Compiled code keeps no count."""

    @abstractmethod
    def result(self) -> int:
        """The word that the last call returned."""

    @abstractmethod
    def failure(self) -> BaseException:
        """Why the last call stopped."""

    @abstractmethod
    def stack_bottom(self) -> int:
        """Stores from this address up may have left no mark."""

    @property
    def memory_address(self) -> int:
        return address_of(self.memory)


class Compiled(GameEngine):
    def __init__(self, image: Image, profile: Profile, world: World, traps: HostTraps) -> None:
        host = NativeHost(NATIVE_TRAPS, world.serve_address, world.address, traps)
        self._native = native = NativeMachine(image, profile, host=host)
        self.memory, self.page_marks = native.memory, native.page_marks
        self.context, self.vm_main = native.addresses[0], native.function(0)

    def result(self) -> int:
        return int(self._native.context.result) & WORD_MASK

    def failure(self) -> BaseException:
        return self._native.failure(BUDGET)

    def stack_bottom(self) -> int:
        return min(int(self._native.context.lowest_stack_pointer), self._native.stack_pointer)


class Interpreted(GameEngine):
    def __init__(self, image: Image, profile: Profile, _: World, traps: HostTraps) -> None:
        self.machine = Machine(image, profile=profile, budget=BUDGET)
        self._interpreter = self.machine.interpreter
        self._interpreter.host = traps
        self.memory = self.machine.memory
        self.page_marks = np.zeros(self.memory.size // PAGE, np.uint8)
        self._callback = VmMain(self._run)
        self.context, self.vm_main = 0, ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self._raised = BaseException()

    def _run(self, _context: int, _memory: int, stack_pointer: int, _budget: int) -> int:
        # An exception cannot cross the driver's native frames, so it waits here while they return.
        run = self._interpreter
        try:
            run.start(0, stack_pointer)
            while run.next is not None:  # A watchpoint may log, but the server cannot wait for it.
                run.run()
        except BaseException as error:
            self._raised = error
            return -1
        finally:
            self.instructions += run.executed
            run.traps.calls.clear()
        return 0

    def result(self) -> int:
        return self._interpreter.returned or 0

    def failure(self) -> BaseException:
        return self._raised

    def stack_bottom(self) -> int:
        return self.memory.size - self._interpreter.profile.entry_frame


_ENGINES: dict[str, type[Compiled | Interpreted]] = {"jit": Compiled, "interpreter": Interpreted}


def find_game_engine(name: str) -> type[Compiled | Interpreted]:
    if name not in _ENGINES:
        raise BadInput(f"there is no engine {name!r} for a game", hint=suggest(name, _ENGINES))
    return _ENGINES[name]
