"""Writing one LLVM function as text, which is several times quicker than llvmlite's builder.

Every function has `%context` and `%memory`. Each access names a class of memory, so that LLVM may
keep a local in a register across a store to a global, and either across our own bookkeeping.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum

from samebits.qvm.jit.target import PAGE_BITS, REGION_BITS, REGION_MARKS, Context, Stop, Target
from samebits.qvm.opcodes import FIRST_ARGUMENT

PARAMETERS = "ptr %context, ptr %memory, i64 %sp"
METADATA = """
!0 = !{!"branch_weights", i32 1, i32 100000}
!1 = !{!"qvm"}
!2 = !{!"anywhere", !1, i64 0}
!3 = !{!"stack", !2, i64 0}
!4 = !{!"global", !2, i64 0}
!5 = !{!"context", !1, i64 0}
!6 = !{!"marks", !1, i64 0}
!7 = !{!"branch_weights", i32 8, i32 1}
!8 = distinct !{!8, !9}
!9 = !{!"llvm.loop.align", i32 64}
!12 = !{!2, !2, i64 0}
!13 = !{!3, !3, i64 0}
!14 = !{!4, !4, i64 0}
!15 = !{!5, !5, i64 0}
!16 = !{!6, !6, i64 0}
"""

ALIGNED_LOOP = ", !llvm.loop !8"
"""For a jump backwards. A short loop that lies across two cache lines is slower."""

Operand = str | int

_CONTEXT_OFFSETS = {name: vars(Context)[name].offset for name, *_ in Context._fields_}


class Area(Enum):
    ANYWHERE = "!12"
    STACK = "!13"
    GLOBAL = "!14"
    """A constant address below the lowest that the stack may reach."""
    CONTEXT = "!15"
    MARKS = "!16"


class Code:
    def __init__(self, target: Target, header: str, failure: str = "ret i64 -1") -> None:
        """`failure` is how the function ends after a stop."""
        self.target = target
        self.label = "start"
        self.instruction: int | None = None
        """The bytecode instruction being translated, for the message of a stop."""
        self._header, self._failure = header, failure
        self._variables: list[str] = []
        self._lines = ["br label %start", "start:"]
        self._count = 0
        self.emit = self._lines.append

    def text(self) -> str:
        body = [*self._variables, *self._lines, "failed:", self._failure]
        return "\n".join([f"define {self._header} {{", *body, "}"])

    def _name(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def value(self, expression: str) -> str:
        name = f"%{self._name()}"
        self.emit(f"{name} = {expression}")
        return name

    def variable(self, kind: str) -> str:
        name = f"%{self._name()}"
        self._variables.append(f"{name} = alloca {kind}")
        return name

    def begin(self, label: str) -> None:
        self.emit(f"{label}:")
        self.label = label

    def leave(self, terminator: str) -> None:
        """End the block. What is written next is unreachable, until a label."""
        self.emit(terminator)
        self.begin(self._name())

    @contextmanager
    def when(self, condition: str, *, rare: bool = False) -> Iterator[None]:
        then, after = self._name(), self._name()
        self.emit(f"br i1 {condition}, label %{then}, label %{after}{', !prof !0' * rare}")
        self.begin(then)
        yield
        self.emit(f"br label %{after}")
        self.begin(after)

    @contextmanager
    def either(self, usual: str) -> Iterator[Callable[[], None]]:
        """The block is for when `usual` holds, up to the call of the function that it is given."""
        then, other, after = self._name(), self._name(), self._name()
        self.emit(f"br i1 {usual}, label %{then}, label %{other}, !prof !7")
        self.begin(then)

        def otherwise() -> None:
            self.emit(f"br label %{after}")
            self.begin(other)

        yield otherwise
        self.emit(f"br label %{after}")
        self.begin(after)

    @contextmanager
    def repeat(self, variable: str, condition: str) -> Iterator[str]:
        """Loop while `condition` holds. In it, and as the result, {} is the i64 variable."""
        test, body, after = self._name(), self._name(), self._name()
        self.emit(f"br label %{test}")
        self.begin(test)
        current = self.value(f"load i64, ptr {variable}")
        self.emit(f"br i1 {self.value(condition.format(current))}, label %{body}, label %{after}")
        self.begin(body)
        yield current
        self.emit(f"br label %{test}")
        self.begin(after)

    @contextmanager
    def count(self, start: Operand, stop: Operand, step: int = 1) -> Iterator[str]:
        counter = self.variable("i64")
        self.emit(f"store i64 {start}, ptr {counter}")
        with self.repeat(counter, f"icmp slt i64 {{}}, {stop}") as index:
            yield index
            self.emit(f"store i64 {self.value(f'add i64 {index}, {step}')}, ptr {counter}")

    def offset(self, pointer: str, distance: Operand) -> str:
        return self.value(f"getelementptr inbounds i8, ptr {pointer}, i64 {distance}")

    def load(self, kind: str, pointer: str, area: Area) -> str:
        return self.value(f"load {kind}, ptr {pointer}, align 1, !tbaa {area.value}")

    def store(self, kind: str, value: Operand, pointer: str, area: Area) -> None:
        self.emit(f"store {kind} {value}, ptr {pointer}, align 1, !tbaa {area.value}")

    def move(self, destination: str, source: str, length: Operand) -> None:
        arguments = f"ptr {destination}, ptr {source}, i64 {length}, i1 false"
        self.emit(f"call void @llvm.memmove.p0.p0.i64({arguments})")

    def field(self, name: str) -> str:
        return self.offset("%context", _CONTEXT_OFFSETS[name])

    def get(self, name: str, kind: str = "i64") -> str:
        return self.load(kind, self.field(name), Area.CONTEXT)

    def set(self, name: str, value: Operand) -> None:
        self.store("i64", value, self.field(name), Area.CONTEXT)

    def wide(self, word: Operand) -> str:
        return self.value(f"zext i32 {word} to i64")

    def settled(self, value: str) -> str:
        """The same i64. LLVM will test this value, and not redo the test on what it came from."""
        return self.value(f"freeze i64 {value}")

    def masked(self, word: Operand) -> str:
        return self.value(f"and i64 {self.wide(word)}, {self.target.size - 1}")

    def trap_argument(self, index: int) -> str:
        place = self.offset(self.offset("%memory", "%sp"), FIRST_ARGUMENT + 4 * index)
        return self.load("i32", place, Area.STACK)

    def is_unusable(self, word: str, length: Operand) -> str:
        """Whether a trap's pointer is null, or has fewer than `length` bytes above it."""
        end = self.value(f"add i64 {self.masked(word)}, {length}")
        too_long = self.value(f"icmp ugt i64 {end}, {self.target.size}")
        return self.value(f"or i1 {too_long}, {self.value(f'icmp eq i32 {word}, 0')}")

    def mark(self, address: Operand) -> None:
        """Note a store that starts at `address`. It may run three bytes into the next page."""
        if not self.target.marks_pages:
            return
        for marks, bits in ((REGION_MARKS, REGION_BITS), (self.target.page_marks, PAGE_BITS)):
            if isinstance(address, int):
                place = self.offset("%context", marks + (address >> bits))
            else:
                index = self.value(f"lshr i64 {address}, {bits}")
                place = self.offset(self.offset("%context", marks), index)
            self.store("i8", 1, place, Area.MARKS)

    def fill(self, address: str, length: Operand) -> None:
        """Note and charge a store to a range. One instruction can fill all of memory."""
        left = self.value(f"sub i64 {self.get('movable')}, {length}")
        self.set("movable", left)
        self.stop_if(self.value(f"icmp slt i64 {left}, 0"), Stop.MOVED_TOO_MUCH)
        self.emit(f"call fastcc void @mark_range(ptr %context, i64 {address}, i64 {length})")

    def native_stack_pointer(self) -> str:
        return self.value(f"ptrtoint ptr {self.variable('i8')} to i64")

    def check_native_stack(self) -> None:
        """Recursion that the QVM's stack has room for may still be too deep for the thread's."""
        floor = self.get("native_stack_floor")
        too_deep = self.value(f"icmp ult i64 {self.native_stack_pointer()}, {floor}")
        self.stop_if(too_deep, Stop.UNSUPPORTED)

    def fail_if_negative(self, value: str) -> None:
        """Pass on a callee's stop. If that had no instruction of its own, it gets this one."""
        with self.when(self.value(f"icmp slt i64 {value}, 0"), rare=True):
            if self.instruction is not None:
                self.emit(f"call fastcc void @locate(ptr %context, i64 {self.instruction})")
            self.leave("br label %failed")

    def stop(self, reason: Stop, value: Operand = 0) -> None:
        at = -1 if self.instruction is None else self.instruction
        self.emit(f"call fastcc void @stop(ptr %context, i64 {reason:d}, i64 {at}, i32 {value})")
        self.leave("br label %failed")

    def stop_if(self, condition: str, reason: Stop, value: Operand = 0) -> None:
        with self.when(condition, rare=True):
            self.stop(reason, value)
