"""The engine's side of the traps that need no world: math, memory and printing."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.qvm import vector_traps
from samebits.qvm.arithmetic import INVALID, QUIET, SIGN, as_float, as_word, is_finite, is_nan
from samebits.qvm.faults import Fault
from samebits.qvm.memory import Memory
from samebits.qvm.profiles import Profile
from samebits.qvm.trap_signatures import SIGNATURES
from samebits.qvm.trap_tables import MATH_TRAPS, Module, trap_names, trap_number

MOST_ARGUMENTS = 4
"""No trap that is evaluated here takes more."""
_LISTED_ARGUMENTS = {
    name: len(SIGNATURES[name]) for name in ("memset", "memcpy", "strncpy", "atan2")
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "sin": math.sin,
    "cos": math.cos,
    "atan2": math.atan2,
    "sqrt": math.sqrt,
    "floor": math.floor,
    "ceil": math.ceil,
    "acos": math.acos,
}
_LONGEST_TEXT = 4096


HostTraps = Callable[[int, int], int | None]
"""A host that goes before `TrapHost`. Given a trap's number and the address of its arguments, it
returns the trap's word, or None to leave the trap to `TrapHost`."""


class TrapCall(NamedTuple):
    """As a case lists it: three arguments for the memory traps, two for atan2, otherwise one."""

    number: int
    args: tuple[int, ...]


def math_trap(name: str, words: Sequence[int]) -> int:
    """Widen to double, call the C library, and round. `sinf` would be another computation."""
    words = words[: MATH_TRAPS[name]]
    # glibc's atan2(y, x) looks at x first.
    for word in reversed(words):
        if is_nan(word):
            return word | QUIET
    if name in ("floor", "ceil"):
        word = words[0]
        return as_word(_FUNCTIONS[name](as_float(word))) | word & SIGN if is_finite(word) else word
    try:
        return as_word(_FUNCTIONS[name](*map(as_float, words)))
    except ValueError:
        # glibc reports acos's domain error with a NaN of its own, not the processor's.
        return INVALID ^ SIGN if name == "acos" else INVALID


def is_modelled(name: str) -> bool:
    return name in MATH_TRAPS or name in _SERVICES


class TrapHost:
    """`supplied` gives fixed results by call target; `on_edge` is as for `Arithmetic`."""

    def __init__(
        self,
        module: Module,
        profile: Profile,
        memory: Memory,
        supplied: Mapping[int, int] | None = None,
        on_edge: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.calls: list[TrapCall] = []
        self.printed: list[str] = []
        self._module = module
        self._names = trap_names(module)
        self._profile = profile
        self._memory = memory
        self._supplied = supplied or {}
        self._on_edge = on_edge

    def call(self, number: int, args: Sequence[int]) -> int:
        words = [*args, *[0] * MOST_ARGUMENTS]
        self.list_call(number, words)
        if (target := trap_number(number)) in self._supplied:
            return self._supplied[target]
        name = self._names.get(number, "")
        if name in MATH_TRAPS:
            return math_trap(name, words)
        if name not in _SERVICES:
            raise Fault(
                f"no model of trap {number} ({name or f'not in the {self._module} module'})",
                hint=f"Give its result with --supply trap:{number}=VALUE, or skip it with "
                f"--record trap:{number}. In Python, use supply() or a probe's `supplied`.",
            )
        with np.errstate(all="ignore"):
            return _SERVICES[name](self, *words[:MOST_ARGUMENTS]) or 0

    def list_call(self, number: int, args: Sequence[int]) -> None:
        count = _LISTED_ARGUMENTS.get(self._names.get(number, ""), 1)
        self.calls.append(TrapCall(number, tuple(args[:count])))

    def _pointer(self, word: int, length: int = 1) -> int:
        if length and not word:
            raise Fault("a trap was given a null pointer")
        self._memory.check(word & self._memory.mask, length)
        return word & self._memory.mask

    def _text(self, word: int) -> str:
        return self._memory.read_string(self._pointer(word), _LONGEST_TEXT).decode("latin-1")

    def _floats(self, word: int, count: int) -> Array:
        return np.frombuffer(self._memory.read(self._pointer(word), 4 * count), "<f4")

    def _store_floats(self, word: int, values: Array) -> None:
        self._memory.write(self._pointer(word), values.astype("<f4").tobytes())

    def _print(self, text: int, *_: int) -> None:
        self.printed.append(self._text(text))

    def _error(self, text: int, *_: int) -> None:
        raise Fault(f"the module raised the error {self._text(text).strip()!r}")

    def _nothing(self, *_: int) -> None:
        pass

    def _filled(self, destination: int) -> int:
        self._on_edge("memset_returns")
        return destination if self._profile.memset_returns == "destination" else 0

    def _memset(self, destination: int, byte: int, length: int, *_: int) -> int:
        self._memory.write(self._pointer(destination, length), bytes([byte & 0xFF]) * length)
        return self._filled(destination)

    def _memcpy(self, destination: int, source: int, length: int, *_: int) -> int:
        self._memory.copy(self._pointer(destination, length), self._pointer(source, length), length)
        return self._filled(destination)

    def _strncpy(self, destination: int, source: int, length: int, *_: int) -> int:
        address = self._pointer(destination, length)
        text = self._memory.read_string(self._pointer(source, min(length, 1)), length)
        self._memory.write(address, text.ljust(length, b"\0"))
        return destination

    def _snap_vector(self, vector: int, *_: int) -> None:
        exact = np.rint(self._floats(vector, 3))
        fits = np.abs(exact) < 2**31
        through_int32 = np.where(fits, exact, -(2**31)).astype(np.int32).astype(np.float32)
        if exact.tobytes() != through_int32.tobytes():
            self._on_edge("snap")
        self._store_floats(vector, exact if self._profile.snap == "rint" else through_int32)

    def _matrix_multiply(self, left: int, right: int, product: int, *_: int) -> None:
        factors = self._floats(left, 9), self._floats(right, 9)
        self._store_floats(product, vector_traps.matrix_product(*factors))

    def _angle_vectors(self, angles: int, *results: int) -> None:
        vectors = vector_traps.angle_vectors(self._floats(angles, 3))
        for address, vector in zip(results, vectors, strict=True):
            if address:
                self._store_floats(address, vector)

    def _perpendicular_vector(self, result: int, normal: int, *_: int) -> None:
        self._store_floats(result, vector_traps.perpendicular(self._floats(normal, 3)))


_SERVICES: dict[str, Callable[..., int | None]] = {
    "Print": TrapHost._print,
    "Error": TrapHost._error,
    # A run has no clock, so that it can be repeated.
    "Milliseconds": TrapHost._nothing,
    "testPrintInt": TrapHost._nothing,
    "testPrintFloat": TrapHost._nothing,
    "memset": TrapHost._memset,
    "memcpy": TrapHost._memcpy,
    "strncpy": TrapHost._strncpy,
    "SnapVector": TrapHost._snap_vector,
    "MatrixMultiply": TrapHost._matrix_multiply,
    "AngleVectors": TrapHost._angle_vectors,
    "PerpendicularVector": TrapHost._perpendicular_vector,
}
