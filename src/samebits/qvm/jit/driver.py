"""The native loop of a batch, written for the shape of its inputs and outputs.

For each row it undoes what the last row wrote, and then calls the function once for each step,
copying inputs in before and outputs out after.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from samebits.codegen.llvm import Library, Source
from samebits.qvm.jit.code import METADATA, PARAMETERS, Area, Code
from samebits.qvm.jit.target import PAGE_BITS, REGION_BITS, REGION_GROUP, REGION_MARKS, Target
from samebits.support.fingerprint import source_fingerprint

RESULT = -1
"""In place of an address: the function's word, then a word that is 1 if it returned none."""

_SCANNED = REGION_GROUP
_LONGEST_STORE = 4
_ARGUMENTS = ("budget", "function", "baseline", "arrays", "first", "end", "steps")


class Moment(Enum):
    BEFORE_ROW = "before row"
    BEFORE_STEP = "before step"
    AFTER_STEP = "after step"
    AFTER_ROW = "after row"


class MemoryCopy(NamedTuple):
    moment: Moment
    address: int
    length: int


class Driver:
    """`run` returns the row that stopped, or `end`.

    Its arguments are those of a compiled function, then that function, the memory that each row
    starts as, a table of (address, row stride, step stride) for each copy, first, end and steps.
    """

    def __init__(self, target: Target, copies: tuple[MemoryCopy, ...]) -> None:
        key = f"{target.size} {copies} {source_fingerprint(__name__)}"
        self._library = Library(key, lambda: Source(_text(target, copies)))
        prototype = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (4 + len(_ARGUMENTS)))
        self.run: Callable[..., int] = prototype(self._library.address("drive"))


driver_for = lru_cache(maxsize=32)(Driver)


def _text(target: Target, copies: tuple[MemoryCopy, ...]) -> str:
    kinds = {"function": "ptr", "baseline": "ptr", "arrays": "ptr"}
    parameters = ", ".join(f"{kinds.get(name, 'i64')} %{name}" for name in _ARGUMENTS)
    code = Code(target, f"i64 @drive({PARAMETERS}, {parameters}) nounwind")

    def transfer(moment: Moment, row: str, step: str = "0") -> None:
        for position, copy in enumerate(copies):
            if copy.moment is moment:
                _copy(code, copy, position, row, step)

    with code.count("%first", "%end") as row:
        _undo(code)
        transfer(Moment.BEFORE_ROW, row)
        with code.count(0, "%steps") as step:
            transfer(Moment.BEFORE_STEP, row, step)
            left = code.value(f"call i64 %function({PARAMETERS}, i64 %budget)")
            with code.when(code.value(f"icmp slt i64 {left}, 0"), rare=True):
                code.leave(f"ret i64 {row}")
            transfer(Moment.AFTER_STEP, row, step)
        transfer(Moment.AFTER_ROW, row)
    code.emit("ret i64 %end")
    return code.text() + METADATA


def _copy(code: Code, copy: MemoryCopy, position: int, row: str, step: str) -> None:
    start, row_stride, step_stride = (
        code.load(kind, code.offset("%arrays", 24 * position + 8 * slot), Area.CONTEXT)
        for slot, kind in enumerate(("ptr", "i64", "i64"))
    )
    item = code.offset(start, code.value(f"mul i64 {row}, {row_stride}"))
    item = code.offset(item, code.value(f"mul i64 {step}, {step_stride}"))
    place = code.field("result") if copy.address == RESULT else code.offset("%memory", copy.address)
    if copy.moment in (Moment.BEFORE_ROW, Moment.BEFORE_STEP):
        code.move(place, item, copy.length)
    else:
        code.move(item, place, copy.length)


def _undo(code: Code) -> None:
    """Restore the marked pages and the stack. Inputs need no undoing: each row has its own."""
    target = code.target

    def restore(start: str, length: str | int) -> None:
        code.move(code.offset("%memory", start), code.offset("%baseline", start), length)

    with _each_mark(code, code.offset("%context", REGION_MARKS), target.regions) as region:
        first = code.value(f"shl i64 {region}, {REGION_BITS - PAGE_BITS}")
        marks = code.offset(code.offset("%context", target.page_marks), first)
        with _each_mark(code, marks, 1 << (REGION_BITS - PAGE_BITS)) as page:
            start = code.value(f"shl i64 {code.value(f'add i64 {first}, {page}')}, {PAGE_BITS}")
            restore(start, (1 << PAGE_BITS) + _LONGEST_STORE)
    lowest = code.get("lowest_stack_pointer")
    restore(lowest, code.value(f"sub i64 {target.size}, {lowest}"))
    code.set("lowest_stack_pointer", target.size)


@contextmanager
def _each_mark(code: Code, marks: str, count: int) -> Iterator[str]:
    """Loop over the indices of the bytes that are set, clearing them."""
    bytes_kind, pending = f"<{_SCANNED} x i8>", code.variable("i64")
    with code.count(0, count, _SCANNED) as start:
        group = code.offset(marks, start)
        content = code.load(bytes_kind, group, Area.MARKS)
        is_set = code.value(f"icmp ne {bytes_kind} {content}, zeroinitializer")
        flags = code.value(f"bitcast <{_SCANNED} x i1> {is_set} to i64")
        code.emit(f"store i64 {flags}, ptr {pending}")
        with code.repeat(pending, "icmp ne i64 {}, 0") as rest:
            lowest = code.value(f"call i64 @llvm.cttz.i64(i64 {rest}, i1 true)")
            others = code.value(f"and i64 {rest}, {code.value(f'sub i64 {rest}, 1')}")
            code.emit(f"store i64 {others}, ptr {pending}")
            code.store(bytes_kind, "zeroinitializer", group, Area.MARKS)
            yield code.value(f"add i64 {start}, {lowest}")
