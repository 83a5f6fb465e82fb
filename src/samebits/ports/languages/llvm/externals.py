"""Calls into the library for something other than arithmetic: memory, output, failure."""

import re
from collections.abc import Sequence

from samebits.ir.expressions import Const, Expr, Load
from samebits.ir.operators import Operator as Op
from samebits.ir.statements import Copy, FaultKind, Store
from samebits.ir.types import I8, I32, I64
from samebits.ports.languages.llvm.emitter import MARKS, MEMORY, Emitter, Words
from samebits.ports.languages.llvm.library import Library
from samebits.ports.languages.llvm.memory import Bounded, Mark
from samebits.ports.languages.llvm.pointers import COPIES, FILLS, is_one_of
from samebits.ports.languages.llvm.types import Float, Integer

FAILURES = re.compile(
    r"abort|exit|_Exit|__assert_fail|__assert_rtn|_wassert|llvm\.trap|_ZSt9terminatev"
    r"|_ZSt\d+__glibcxx_assert_fail.*"
)
THROWS = re.compile(r"__cxa_allocate_exception|__cxa_throw|_ZSt\d+__throw_.*")
WITHOUT_EFFECT = re.compile(
    r"printf|puts|putchar|__cxa_atexit|_ZNSt8ios_base4InitC1Ev"
    r"|.*__rust_(dealloc|no_alloc_shim_is_unstable\w*)|.*RawVecInner.*10deallocate.*"
    r"|llvm\.(assume|invariant\.start.*|prefetch.*)|_[ZR].*3std2io5stdio(6_print|7_eprint).*"
)
"""They change nothing that the function can read, except through their own result."""
_ALLOCATIONS = ("malloc", "calloc", "_Znwm", "_Znam")
_RELEASES = re.compile(r"free|_Zd[la]Pvm?")
_RUST_ALLOCATION = re.compile(r"__rust_alloc(_zeroed)?$")
_HEAP_SIZE = 1 << 18
"""In bytes. Nothing is reused after `free`, and every row pays for a copy of it."""
_HEAP_ALIGNMENT = 16
_HEAP_IS_FULL = f"a heap of more than {_HEAP_SIZE:,} bytes is not modelled"


class MemoryCalls:
    def __init__(self, out: Emitter, library: Library) -> None:
        self._out, self._library = out, library
        self.heap: Bounded | None = None
        """Its first word holds the address of the first free byte."""

    def call(self, name: str, arguments: Sequence[Words]) -> Words | None:
        """None if it is not one of these."""
        out = self._out
        if is_one_of(name, COPIES):
            out.copy(arguments[0], arguments[1], out.resize(arguments[2][0], I64))
        elif is_one_of(name, FILLS):
            out.fill(arguments[0], arguments[1][0], out.resize(arguments[2][0], I64))
        elif name in _ALLOCATIONS:
            return self._allocate([each[0] for each in arguments], is_cleared=name == "calloc")
        elif _RELEASES.fullmatch(name):
            self._release(arguments[0])
            return ()
        elif rust := _RUST_ALLOCATION.search(name):
            return self._allocate(arguments[0], is_cleared=bool(rust[1]))
        elif name in ("modf", "modff"):
            fraction, whole = self._library.split(arguments[0][0])
            out.store(arguments[1], Float(whole.type), (whole,))
            return (fraction,)
        elif name == "__cxa_guard_acquire":
            # A local static is about to get its first value.
            return (Const(1, I32),)
        elif name == "__cxa_guard_release":
            out.store(arguments[0], Integer(8), (Const(1, I8),))
        elif not is_one_of(name, ["llvm.threadlocal.address"]):
            return None
        return arguments[0]

    def _heap(self) -> Bounded:
        if self.heap is None:
            image = self._out.image
            self.heap = image.allocate(_HEAP_SIZE, bytes([Mark.UNSET]) * _HEAP_SIZE)
            image.put_word(self.heap[1], self.heap[1] + _HEAP_ALIGNMENT)
        return self.heap

    def _release(self, pointer: Words) -> None:
        """Mark the object as unset, with the marks of the part of the heap that is not in use."""
        out = self._out
        if not out.tracks_unset:
            return
        _, first, last = self._heap()
        is_outside = out.apply(Op.UGE, out.apply(Op.SUB, pointer[0], first), _HEAP_SIZE)
        is_wrong = out.apply(Op.OR, is_outside, out.apply(Op.NE, pointer[0], pointer[1]))
        is_wrong = out.apply(Op.AND, is_wrong, out.apply(Op.NE, pointer[0], 0))
        out.undefined_if(is_wrong, "freeing what was not allocated")
        size = out.named(out.apply(Op.SUB, pointer[2], pointer[1]))
        unused = out.named(Load(MEMORY, Const(first, I64), I64))
        is_full = out.apply(Op.UGT, out.apply(Op.ADD, unused, size), last)
        out.fault_if(is_full, FaultKind.UNTRANSLATED, _HEAP_IS_FULL)
        out.add(Copy(MARKS, pointer[1], unused, size))

    def _allocate(self, factors: Sequence[Expr], *, is_cleared: bool) -> Words:
        out, reason, heap = self._out, _HEAP_IS_FULL, self._heap()
        for factor in factors:
            out.fault_if(out.apply(Op.UGT, factor, _HEAP_SIZE), FaultKind.UNTRANSLATED, reason)
        size = out.named(out.apply(Op.MUL, *factors) if is_cleared else factors[0])
        top = Const(heap[1], I64)
        start = out.named(Load(MEMORY, top, I64))
        end = out.named(out.apply(Op.ADD, start, size))
        out.fault_if(out.apply(Op.UGT, end, heap[2]), FaultKind.UNTRANSLATED, reason)
        beyond = out.apply(Op.ADD, end, _HEAP_ALIGNMENT)
        out.add(Store(MEMORY, top, out.apply(Op.AND, beyond, -_HEAP_ALIGNMENT)))
        pointer = (start, start, end) if out.is_checked else (start,)
        if is_cleared:
            out.fill(pointer, Const(0, I8), size)
        return pointer
