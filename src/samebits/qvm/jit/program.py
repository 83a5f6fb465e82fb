"""A binary's compiled functions. They are compiled when first needed.

A function that is run by itself is compiled with its whole call tree, so that LLVM can inline
across it. A whole game is too large for that, and a run reaches only part of it. So each of its
functions is compiled alone, with its own copy of the short helpers that it calls, and reaches the
others through the table of entries.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from samebits.codegen.llvm import LOCK, Library, Source
from samebits.qvm.faults import BYTES_PER_INSTRUCTION
from samebits.qvm.flow import BytecodeFunction, function_at
from samebits.qvm.jit.code import METADATA, PARAMETERS, Code
from samebits.qvm.jit.runtime import runtime
from samebits.qvm.jit.target import Target
from samebits.qvm.jit.translation import RESULT, Strategy, translate
from samebits.support.fingerprint import source_fingerprint

# Callees past this many instructions wait until they are called, so vmMain is not all compiled.
_LARGEST_MODULE = 40_000
# A larger tree is game logic, which gains nothing from work on loops and takes long to give it.
_LARGEST_THOROUGH = 6000
# Once a vector helper is inlined, its pointers are known places and its floats stay in registers.
_LARGEST_INLINED = 250
_DEEPEST_INLINED = 4
"""Levels of helpers. Each level may multiply the code that LLVM must compile."""
# In a whole program, each caller gets its own copy of a function this short, such as a dot product.
_LARGEST_HELPER = 60
# Past this depth of calls, functions check the native stack even without recursion.
_DEEPEST_UNCHECKED = 32
_NATIVE_STACK_BYTES = 1 << 20
"""How much of the calling thread's stack compiled code may use."""


class CompiledImage:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.entries = np.zeros(len(target.image.ops), np.int64)
        """By instruction: the address of `i64 (context, memory, stack pointer, budget)`, or 0."""
        self._libraries: list[Library] = []

    def compile(self, entries: Iterable[int]) -> None:
        """Make these functions callable."""
        with LOCK:
            if not (roots := sorted({entry for entry in entries if not self.entries[entry]})):
                return
            key = f"{self.target.key} {roots} {source_fingerprint(__name__)}"
            library = Library(key, lambda: _source(self.target, roots))
            self._libraries.append(library)
            self.entries[roots] = [library.address(f"enter{root}") for root in roots]


@lru_cache(maxsize=16)
def program_for(target: Target) -> CompiledImage:
    return CompiledImage(target)


def _source(target: Target, roots: list[int]) -> Source:
    tree = _with_helpers(target, roots) if target.whole_program else _call_tree(target, roots)
    bounded = _bounded(tree)
    size = sum(function.end - function.entry for function in tree.values())
    thorough = size <= _LARGEST_THOROUGH and not target.whole_program
    inlined = _inlined(tree) if thorough else set()
    promotes = thorough or target.whole_program
    functions = [
        translate(
            target,
            function,
            tree,
            Strategy(entry not in bounded, entry in inlined, thorough, promotes),
        )
        for entry, function in tree.items()
    ]
    doors = [_door(target, root) for root in roots]
    return Source("\n".join([*runtime(target), *functions, *doors, METADATA]), thorough)


def _call_tree(target: Target, roots: list[int]) -> dict[int, BytecodeFunction]:
    tree = {root: function_at(target.image, root) for root in roots}
    entries, pending = set(target.image.entries), deque(tree.values())
    size = sum(function.end - function.entry for function in pending)
    while pending and size < _LARGEST_MODULE:
        for call in pending.popleft().calls:
            if call.target is not None and call.target in entries and call.target not in tree:
                tree[call.target] = callee = function_at(target.image, call.target)
                pending.append(callee)
                size += callee.end - callee.entry
    return tree


def _with_helpers(target: Target, roots: list[int]) -> dict[int, BytecodeFunction]:
    """The roots, and the short functions that they call, directly or through other short ones."""
    tree = {root: function_at(target.image, root) for root in roots}
    entries, pending = set(target.image.entries), deque(tree.values())
    while pending:
        for call in pending.popleft().calls:
            if call.target is None or call.target not in entries or call.target in tree:
                continue
            if len(target.image.function_range(call.target)) <= _LARGEST_HELPER:
                tree[call.target] = callee = function_at(target.image, call.target)
                pending.append(callee)
    return tree


def _bounded(tree: Mapping[int, BytecodeFunction]) -> set[int]:
    """Functions whose direct calls end within a few levels. Any other call checks for itself."""
    bounded: set[int] = set()
    for _ in range(_DEEPEST_UNCHECKED):
        bounded = {
            entry
            for entry, function in tree.items()
            if all(call.target in bounded or call.target not in tree for call in function.calls)
        }
    return bounded


def _inlined(tree: Mapping[int, BytecodeFunction]) -> set[int]:
    """Functions that are short even with their callees, unless there are too many calls to them."""
    sizes: dict[int | None, int] = {}
    for _ in range(_DEEPEST_INLINED):
        for entry, function in tree.items():
            callees = [call.target for call in function.calls if call.target in tree]
            size = function.end - function.entry
            size += sum(sizes.get(callee, _LARGEST_INLINED) for callee in callees)
            if size <= _LARGEST_INLINED:
                sizes[entry] = size
    calls = [call.target for function in tree.values() for call in function.calls]
    growth = sum(sizes[callee] for callee in calls if callee in sizes)
    return {entry for entry in tree if entry in sizes} if growth <= _LARGEST_THOROUGH else set()


def _door(target: Target, root: int) -> str:
    """The way in from C. The outermost call sets the limits on the stack and on copying."""
    code = Code(target, f"i64 @enter{root}({PARAMETERS}, i64 %budget) nounwind")
    floor = code.get("native_stack_floor")
    allowed = code.value(f"sub i64 {code.native_stack_pointer()}, {_NATIVE_STACK_BYTES}")
    is_outermost = code.value(f"icmp eq i64 {floor}, 0")
    with code.when(is_outermost):
        code.set("native_stack_floor", allowed)
        movable = code.value(f"mul i64 %budget, {BYTES_PER_INSTRUCTION}")
        code.set("movable", code.value(f"add i64 {movable}, {4 * target.size}"))
    code.check_native_stack()
    arguments = f"{PARAMETERS}, i64 %budget, ptr {code.offset('%memory', '%sp')}"
    result = code.value(f"call fastcc {RESULT} @f{root}({arguments})")
    word, is_void, left = (code.value(f"extractvalue {RESULT} {result}, {n}") for n in range(3))
    void_bit = code.value(f"select i1 {is_void}, i64 {1 << 32}, i64 0")
    code.set("result", code.value(f"or i64 {code.wide(word)}, {void_bit}"))
    code.set("native_stack_floor", floor)
    code.emit(f"ret i64 {left}")
    return code.text()
