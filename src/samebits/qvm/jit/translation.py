"""One bytecode function as one LLVM function.

It takes the caller's stack pointer, the instructions left in the budget, and the caller's frame,
from which LLVM can tell the locals of inlined functions apart. It returns its word, whether it left
by PUSH, LEAVE, and what is left of the budget, which is negative after any stop.
The budget is charged block by block, and looked at on entering a loop's head and after a call.
"""

from collections.abc import Container
from typing import NamedTuple

from samebits.qvm.flow import BytecodeBlock, BytecodeFunction, Exit
from samebits.qvm.jit import operations
from samebits.qvm.jit.accesses import Accesses
from samebits.qvm.jit.code import ALIGNED_LOOP, Code
from samebits.qvm.jit.loops import COPIES, Loops, find_loops
from samebits.qvm.jit.operations import Local, Word, bits
from samebits.qvm.jit.target import Stop, Target
from samebits.qvm.jit.traps import is_pure, native_numbers
from samebits.qvm.opcodes import (
    BINARY,
    FIRST_ARGUMENT,
    FLOAT_BRANCHES,
    LOAD_BYTES,
    STORE_BYTES,
    UNARY,
    Op,
    signed,
)
from samebits.qvm.trap_tables import trap_number
from samebits.qvm.traps import MOST_ARGUMENTS

_RESULT_KINDS = ("i32", "i1", "i64")
RESULT = f"{{{', '.join(_RESULT_KINDS)}}}"
# LLVM's time grows faster than a function's length. Real ones are under a tenth of this.
_LONGEST_FUNCTION = 100_000
_OPS = tuple(Op)
_ENDING_LENGTH = {Exit.FALL: 0, Exit.GOTO: 2, Exit.BRANCH: 1, Exit.COMPUTED: 1, Exit.RETURN: 1}


class _Result(NamedTuple):
    """The variables that a function returns."""

    word: str
    is_void: str
    budget: str


class Strategy(NamedTuple):
    recurs: bool
    """Whether its calls may nest deeply."""
    inlined: bool
    thorough: bool
    promotes: bool
    """Whether the locals of its loops are kept in registers."""


def translate(
    target: Target, function: BytecodeFunction, linked: Container[int], strategy: Strategy
) -> str:
    """`linked` are the functions of the same module."""
    header = (
        f"internal fastcc {RESULT} @f{function.entry}"
        "(ptr %context, ptr %memory, i64 %above, i64 %given, ptr %callers_frame) nounwind"
        f"{' alwaysinline' * strategy.inlined}"
    )
    code = Code(target, header, "br label %unwind")
    result = _Result(*(code.variable(kind) for kind in _RESULT_KINDS))
    code.instruction = function.entry
    # A call must use up some of the stack, since that is what bounds the depth of calls.
    smallest_frame = FIRST_ARGUMENT if function.calls else 0
    is_too_long = function.end - function.entry > _LONGEST_FUNCTION
    if function.irregularity or function.frame_size < smallest_frame or is_too_long:
        code.stop(Stop.UNSUPPORTED)
    else:
        _Translator(code, function, linked, result, strategy).write()
    code.emit("unreachable")
    _write_exit(code, function, result)
    return code.text()


def _write_exit(code: Code, function: BytecodeFunction, result: _Result) -> None:
    """There is one return, so that a caller that inlines it can tell a stop from a result."""
    code.begin("unwind")
    code.emit(f"call fastcc void @unwind(ptr %context, i32 {function.entry})")
    code.emit(f"store i64 -1, ptr {result.budget}")
    code.emit("br label %exit")
    code.begin("exit")
    whole = "undef"
    for index, (kind, variable) in enumerate(zip(_RESULT_KINDS, result, strict=True)):
        part = code.value(f"load {kind}, ptr {variable}")
        whole = code.value(f"insertvalue {RESULT} {whole}, {kind} {part}, {index}")
    code.emit(f"ret {RESULT} {whole}")


class _Translator:
    def __init__(
        self,
        code: Code,
        function: BytecodeFunction,
        linked: Container[int],
        result: _Result,
        strategy: Strategy,
    ) -> None:
        self.code, self.function, self.linked, self.strategy = code, function, linked, strategy
        self.target, self.image = code.target, code.target.image
        self.stack: list[Word] = []
        self.result, self.budget = result, result.budget
        deepest = max(block.depth or 0 for block in function.reachable)
        self.carried = [code.variable("i32") for _ in range(deepest)]
        """The operands that stay on the stack from one block to the next."""
        self._enter()
        loops = find_loops(self.target, function) if strategy.promotes else Loops()
        self.accesses = Accesses(code, function, loops, strategy.inlined)
        self.unrolled = loops.unrolled
        self.copy = 0
        """Which copy of an unrolled loop is being written."""

    def write(self) -> None:
        code = self.code
        if self.strategy.recurs:
            code.check_native_stack()
        code.emit(f"br label %i{self.function.entry}.0")
        for block in self.function.reachable:
            for copy in range(COPIES if block.start in self.unrolled else 1):
                self.copy = copy
                self._block(block)
        code.begin("end")

    def _enter(self) -> None:
        code, size = self.code, self.function.frame_size
        code.emit(f"store i64 %given, ptr {self.budget}")
        code.emit(f"%sp = sub nsw i64 %above, {size}")
        is_lowest = code.value(f"icmp slt i64 %sp, {code.get('lowest_stack_pointer')}")
        with code.when(is_lowest, rare=True):
            overflows = code.value(f"icmp slt i64 %sp, {self.target.stack_floor}")
            code.stop_if(overflows, Stop.STACK_OVERFLOW)
            code.set("lowest_stack_pointer", "%sp")
        code.emit("%sp32 = trunc nuw nsw i64 %sp to i32")
        code.emit(f"%frame = getelementptr inbounds i8, ptr %callers_frame, i64 {-size}")

    def _block(self, block: BytecodeBlock) -> None:
        code = self.code
        code.begin(f"i{block.start}.{self.copy}")
        self.accesses.begin_block(block.start)
        left = code.value(f"add i64 {self._left()}, {block.start - block.end}")
        code.emit(f"store i64 {left}, ptr {self.budget}")
        if any(source >= block.start for source in self.function.predecessors[block.start]):
            code.instruction = block.start
            code.stop_if(code.value(f"icmp slt i64 {code.settled(left)}, 0"), Stop.BUDGET)
        self.stack = [code.value(f"load i32, ptr {slot}") for slot in self.carried[: block.depth]]
        for index in range(block.start, block.end - _ENDING_LENGTH[block.exit]):
            code.instruction = index
            self._instruction(_OPS[self.image.ops[index]], self.image.operands[index])
        code.instruction = block.end - 1
        self._ending(block)

    def _label(self, block: BytecodeBlock, start: int) -> str:
        """Where a jump from `block` lands. In an unrolled loop, a jump back is to the next copy."""
        stays = start in self.unrolled.get(block.start, ())
        copy = (self.copy + (start <= block.start)) % COPIES if stays else 0
        return f"label %i{start}.{copy}"

    def _left(self) -> str:
        return self.code.value(f"load i64, ptr {self.budget}")

    def _instruction(self, op: Op, operand: int) -> None:
        code, accesses, push, pop = self.code, self.accesses, self.stack.append, self.stack.pop
        if op is Op.CONST:
            push(operand)
        elif op is Op.LOCAL:
            push(Local(operand))
        elif op in LOAD_BYTES:
            push(accesses.load(pop(), LOAD_BYTES[op]))
        elif op in STORE_BYTES:
            accesses.store(pop(-2), pop(), STORE_BYTES[op])
        elif op in BINARY:
            push(operations.binary(code, op, pop(-2), pop()))
        elif op in UNARY:
            push(operations.unary(code, op, pop()))
        elif op is Op.ARG:
            accesses.store(Local(operand), pop(), 4, may_fault=False)
        elif op is Op.CALL:
            push(self._call(pop()))
        elif op is Op.PUSH:
            push(signed(self.target.profile.void_word))
        elif op is Op.POP:
            pop()
        elif op is Op.BLOCK_COPY:
            accesses.copy(pop(-2), pop(), operand)
        elif op in self.target.profile.faulting_opcodes:
            code.stop(Stop.BAD_OPCODE, op.value)

    def _call(self, callee: Word) -> str:
        code, arguments = self.code, "ptr %context, ptr %memory, i64 %sp"
        if isinstance(callee, int) and callee < 0:
            return self._trap(trap_number(callee))
        arguments += f", i64 {self._left()}"
        if isinstance(callee, int) and callee in self.linked:
            result = code.value(f"call fastcc {RESULT} @f{callee}({arguments}, ptr %frame)")
        else:
            arguments += f", i32 {bits(code, callee)}"
            helper = "call_function" if isinstance(callee, int) else "call_pointer"
            result = code.value(f"call fastcc {RESULT} @{helper}({arguments})")
        left = code.value(f"extractvalue {RESULT} {result}, 2")
        code.emit(f"store i64 {left}, ptr {self.budget}")
        code.fail_if_negative(left)
        self.accesses.promoted.refresh()
        return code.value(f"extractvalue {RESULT} {result}, 0")

    def _trap(self, number: int) -> str:
        code, arguments = self.code, "ptr %context, ptr %memory, i64 %sp"
        # A promoted local may also be an argument.
        self.accesses.promoted.flush(
            self.accesses.promoted.overlapping(FIRST_ARGUMENT, 4 * MOST_ARGUMENTS)
        )
        if number in native_numbers(self.target):
            result = code.value(f"call fastcc i64 @trap{number}({arguments})")
        else:
            result = code.value(f"call fastcc i64 @python_trap({arguments}, i64 {number})")
        code.fail_if_negative(result)
        if not is_pure(self.target, number):
            self.accesses.promoted.refresh()
        return code.value(f"trunc i64 {result} to i32")

    def _ending(self, block: BytecodeBlock) -> None:
        code, pop, last = self.code, self.stack.pop, block.end - 1
        if block.exit is Exit.RETURN:
            self.accesses.promoted.flush()
            is_void = int(self.image.ops[last - 1] == Op.PUSH)
            code.emit(f"store i1 {is_void}, ptr {self.result.is_void}")
            code.emit(f"store i32 {bits(code, pop())}, ptr {self.result.word}")
            code.emit("br label %exit")
        elif block.exit is Exit.BRANCH:
            self._branch(block, _OPS[self.image.ops[last]], pop(-2), pop())
        elif block.exit is Exit.COMPUTED:
            self._jump(block, pop())
        else:
            self._carry()
            code.emit(f"br {self._label(block, block.successors[0])}")

    def _branch(self, block: BytecodeBlock, op: Op, left: Word, right: Word) -> None:
        code, (target, following) = self.code, block.successors
        taken = operations.comparison(code, op, left, right)
        self._carry()
        untaken = f"untaken{block.start}.{self.copy}"
        branch = f"br i1 {taken}, {self._label(block, target)}, label %{untaken}"
        code.emit(branch + ALIGNED_LOOP * (target <= block.start))
        code.begin(untaken)
        if op in FLOAT_BRANCHES and self.strategy.thorough:
            # Keeps a clamp a branch. As a select, it would hold up the arithmetic that follows.
            code.emit("call void @llvm.sideeffect()")
        code.emit(f"br {self._label(block, following)}")

    def _carry(self) -> None:
        for word, slot in zip(self.stack, self.carried, strict=False):
            self.code.emit(f"store i32 {bits(self.code, word)}, ptr {slot}")

    def _jump(self, block: BytecodeBlock, word: Word) -> None:
        """A jump table is memory that may have changed, so what decides is the word itself."""
        code, index = self.code, bits(self.code, word)
        self._carry()
        cases = " ".join(f"i32 {start}, {self._label(block, start)}" for start in block.successors)
        other = f"other{block.start}.{self.copy}"
        code.emit(f"switch i32 {index}, label %{other} [{cases}]")
        code.begin(other)
        outside = code.value(f"icmp uge i32 {index}, {len(self.image.ops)}")
        code.stop_if(outside, Stop.BAD_JUMP, index)
        code.stop(Stop.UNSUPPORTED)
        code.emit("unreachable")
