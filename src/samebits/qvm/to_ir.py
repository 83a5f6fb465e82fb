"""From QVM bytecode to the IR, under an engine profile.

The operand stack disappears: each block is run on a stack of expressions, and the words that it
leaves for the next block go through variables, one for each depth. Frames stay as they are in the
engine. Every function takes the caller's stack pointer as its one parameter, finds its arguments
in memory above it, and returns one word. A trap is a call to a negative address, with the same
parameter. Whatever a profile decides is spelled out in operators, so nothing that reads the IR
needs to know of profiles.
"""

from dataclasses import dataclass

from samebits.bits.softfloat import BINARY32, FloatMode, Unit
from samebits.ir import build
from samebits.ir.expressions import BadAddress, Const, Expr, Load, Space, Var, size, walk
from samebits.ir.modules import Function, Module
from samebits.ir.operators import Operator
from samebits.ir.statements import (
    Abort,
    Assign,
    Block,
    Call,
    Copy,
    FaultIf,
    FaultKind,
    Halt,
    Return,
    Statement,
    Store,
    Test,
)
from samebits.ir.types import F32, I8, I16, I32, I64, INTEGER_OF_SIZE
from samebits.qvm import flow
from samebits.qvm.image import Image
from samebits.qvm.opcodes import BRANCHES, LOAD_BYTES, STACK_EFFECT, STORE_BYTES, WORD_MASK, Op
from samebits.qvm.profiles import DEFAULT, Profile

LARGEST_EXPRESSION = 64
"""In nodes. A larger one gets a variable, which keeps every tree far from any recursion limit."""

_OPS = list(Op)
_INTEGER = {
    Op.ADD: Operator.ADD,
    Op.SUB: Operator.SUB,
    Op.MULI: Operator.MUL,
    Op.MULU: Operator.MUL,
    Op.BAND: Operator.AND,
    Op.BOR: Operator.OR,
    Op.BXOR: Operator.XOR,
    Op.EQ: Operator.EQ,
    Op.NE: Operator.NE,
    Op.LTI: Operator.SLT,
    Op.LEI: Operator.SLE,
    Op.GTI: Operator.SGT,
    Op.GEI: Operator.SGE,
    Op.LTU: Operator.ULT,
    Op.LEU: Operator.ULE,
    Op.GTU: Operator.UGT,
    Op.GEU: Operator.UGE,
}
_SHIFTS = {Op.LSH: Operator.SHL, Op.RSHI: Operator.ASHR, Op.RSHU: Operator.LSHR}
_DIVISIONS = {
    Op.DIVI: Operator.SDIV,
    Op.DIVU: Operator.UDIV,
    Op.MODI: Operator.SREM,
    Op.MODU: Operator.UREM,
}
_FLOAT = {
    Op.ADDF: Operator.FADD,
    Op.SUBF: Operator.FSUB,
    Op.MULF: Operator.FMUL,
    Op.DIVF: Operator.FDIV,
}
_FLOAT_BRANCHES = {
    Op.EQF: (Operator.FEQ, Operator.FLG),
    Op.NEF: (Operator.FLG, Operator.FEQ),
    Op.LTF: (Operator.FLT, Operator.FGE),
    Op.LEF: (Operator.FLE, Operator.FGT),
    Op.GTF: (Operator.FGT, Operator.FLE),
    Op.GEF: (Operator.FGE, Operator.FLT),
}
"""Each branch's comparison and its opposite, both of which are false for a NaN."""


@dataclass(frozen=True)
class Translator:
    image: Image
    profile: Profile = DEFAULT
    stop: int | None = None
    """An instruction before which the run halts, giving its function's operand stack."""
    stack_floor: int | None = None
    """For a frame that the user put below the image's own stack."""

    @property
    def space(self) -> Space:
        rule = BadAddress.WRAP if self.profile.beyond_mask == "wrap" else BadAddress.FAULT
        return Space("memory", self.image.memory_size(self.profile), I32, bad_address=rule)

    def module(self) -> Module:
        entries = frozenset(self.image.entries)
        return Module((self.space,), {}, lambda at: self.function(at) if at in entries else None)

    def function(self, start: int) -> Function:
        """The function that begins at `start`, or the rest of the one that holds it.

        From the middle of a function, the parameters are the stack pointer as its ENTER left it,
        and then the operand stack, bottom first.
        """
        return FunctionTranslator(self, flow.function_at(self.image, start)).translate(start)


class FunctionTranslator:
    """The lifter overrides `call`, `negated`, `division`, `enter` and `block_copy`."""

    def __init__(self, translator: Translator, source: flow.BytecodeFunction) -> None:
        self.image, self.profile, self.space = (
            translator.image,
            translator.profile,
            translator.space,
        )
        self.source, self.stop = source, translator.stop
        floor = translator.stack_floor
        self.stack_floor = self.image.stack_floor(self.profile) if floor is None else floor
        self.mode = FloatMode(
            unit=Unit.SSE if self.profile.nan_payload == "first" else Unit.SSE_SWAPPED
        )
        self.caller_stack, self.frame = Var(I32, "sp"), Var(I32, "frame")
        self.carried: list[Var] = []
        # The block being translated, its operand stack, and the instruction that it has reached.
        self.statements: list[Statement] = []
        self.stack: list[Expr] = []
        self.at = source.entry

    def translate(self, start: int) -> Function:
        source = self.source
        first = next(each for each in source.blocks.values() if start < each.end)
        if source.irregularity or first.depth is None:
            reason = source.irregularity or f"nothing reaches instruction {start}"
            entry = Block(start, [Abort(FaultKind.UNTRANSLATED, reason, start)])
            return Function(f"function_{start}", start, (self.caller_stack,), (I32,), entry)
        blocks = {each.start: Block(each.start) for each in source.reachable}
        for each in source.reachable:
            self._fill(blocks[each.start], each, each.start, blocks)
        if start == source.entry:
            parameters, entry = (self.caller_stack,), blocks[start]
            return Function(f"function_{start}", start, parameters, (I32,), entry, self.frame)
        operands = self._fill(entry := Block(start), first, start, blocks)
        return Function(f"slice_{start}", start, (self.frame, *operands), (I32,), entry, self.frame)

    def _fill(
        self, block: Block, source: flow.BytecodeBlock, start: int, blocks: dict[int, Block]
    ) -> list[Var]:
        """Translate `source` from `start` on. The result is the operand stack on entry."""
        effects = (STACK_EFFECT[_OPS[op]] for op in self.image.ops[source.start : start])
        depth = (source.depth or 0) + sum(pushed - popped for popped, pushed in effects)
        on_entry = self._carried(depth)
        self.statements, self.stack = block.statements, list(on_entry)
        ending: Statement | None = None
        for self.at in range(start, source.end):
            if self.at == self.stop:
                block.statements.append(Halt(tuple(self.stack), self.at))
                return on_entry
            ending = self._execute(_OPS[self.image.ops[self.at]], self.image.operands[self.at])
        # A word is built only from words at or above its own place, so this order is safe.
        for variable, value in zip(self._carried(len(self.stack)), self.stack, strict=True):
            if value is not variable:
                block.statements.append(Assign(variable, value, self.at))
        block.successors = [blocks[target] for target in source.successors]
        is_plain_goto = source.exit is flow.Exit.GOTO and start < self.at
        if ending and not is_plain_goto:
            block.statements.append(ending)
            if self.image.ops[self.at] == Op.JUMP:
                block.cases = [(target,) for target in source.successors]
                reason = "a jump to a place that no table names"
                stray = Abort(FaultKind.UNTRANSLATED, reason, self.at)
                block.successors.append(Block(source.end, [stray]))
        return on_entry

    def _carried(self, depth: int) -> list[Var]:
        while len(self.carried) < depth:
            self.carried.append(Var(I32, f"operand{len(self.carried)}", self.at))
        return self.carried[:depth]

    def _execute(self, op: Op, operand: int) -> Statement | None:
        """Translate one instruction. One that ends a block gives the block's last statement."""
        popped = STACK_EFFECT[op][0]
        words = self.stack[len(self.stack) - popped :]
        del self.stack[len(self.stack) - popped :]
        if op in BRANCHES:
            return Test(self._condition(op, *words), self.at)
        if op is Op.JUMP:
            return Test(words[0], self.at)
        if op is Op.LEAVE:
            return Return((words[0],), self.image.ops[self.at - 1] == Op.PUSH, self.at)
        if not STACK_EFFECT[op][1]:
            self._perform(op, operand, words)
            return None
        value = self._value(op, operand, words)
        self.stack.append(self._saved(value) if size(value) > LARGEST_EXPRESSION else value)
        return None

    def _perform(self, op: Op, operand: int, words: list[Expr]) -> None:
        if op in STORE_BYTES:
            value = build.resize(words[1], INTEGER_OF_SIZE[STORE_BYTES[op]], at=self.at)
            self._emit(Store(self.space, words[0], value, self.at))
        elif op is Op.ARG:
            address = self._apply(Operator.ADD, self.frame, operand)
            if operand >= self.source.frame_size:
                address = self._masked(address)
            self._emit(Store(self.space, address, words[0], self.at))
        elif op is Op.BLOCK_COPY:
            self.block_copy(words[0], words[1], operand & WORD_MASK)
        elif op is Op.ENTER:
            self.enter(operand)
        elif op is Op.POP:
            if self.space.bad_address is BadAddress.FAULT and _reads_memory(words[0]):
                self._emit(Assign(Var(I32, at=self.at), words[0], self.at))
        elif op in self.profile.faulting_opcodes:
            reason = f"{self.profile.name} refuses {op.name}"
            self._fault_if(build.TRUE, FaultKind.INSTRUCTION, reason)

    def _value(self, op: Op, operand: int, words: list[Expr]) -> Expr:
        if op in _INTEGER:
            return self._apply(_INTEGER[op], *words)
        if op in _SHIFTS:
            return self._apply(_SHIFTS[op], words[0], self._apply(Operator.AND, words[1], 31))
        if op in _DIVISIONS:
            return self.division(_DIVISIONS[op], *words)
        if op in _FLOAT:
            return self._word(self._apply(_FLOAT[op], *map(self._float, words)))
        if op in LOAD_BYTES:
            loaded = Load(self.space, words[0], INTEGER_OF_SIZE[LOAD_BYTES[op]], self.at)
            return build.resize(loaded, I32, at=self.at)
        match op:
            case Op.CONST:
                return build.constant(operand, I32, self.at)
            case Op.PUSH:
                return build.constant(self.profile.void_word, I32, self.at)
            case Op.LOCAL:
                return self._apply(Operator.ADD, self.frame, operand)
            case Op.CALL:
                return self.call(words[0], (self.frame,))
            case Op.SEX8 | Op.SEX16:
                low = build.resize(words[0], I8 if op is Op.SEX8 else I16, at=self.at)
                return build.resize(low, I32, signed=True, at=self.at)
            case Op.NEGI | Op.BCOM:
                return self._apply(Operator.NEG if op is Op.NEGI else Operator.NOT, words[0])
            case Op.NEGF:
                return self._word(self.negated(words[0]))
            case Op.CVIF:
                return self._word(build.convert(Operator.SITOF, words[0], F32, at=self.at))
        assert op is Op.CVFI
        width = I32 if self.profile.float_to_int == "int32" else I64
        whole = build.convert(Operator.FTOSI_OR_MIN, self._float(words[0]), width, at=self.at)
        return build.resize(whole, I32, at=self.at)

    def _condition(self, op: Op, left: Expr, right: Expr) -> Expr:
        if op in _INTEGER:
            return self._apply(_INTEGER[op], left, right)
        comparison, opposite = _FLOAT_BRANCHES[op]
        operands = self._float(left), self._float(right)
        if op not in self.profile.taken_on_nan:
            return self._apply(comparison, *operands)
        if op is Op.NEF:
            return self._apply(Operator.FNE, *operands)
        return self._apply(Operator.NOT, self._apply(opposite, *operands))

    def call(self, target: Expr, arguments: tuple[Expr, ...]) -> Expr:
        result = Var(I32, at=self.at)
        self._emit(Call((result,), target, arguments, self.at))
        return result

    def negated(self, word: Expr) -> Expr:
        if self.profile.negate == "subtract":
            return self._apply(Operator.FSUB, Const(0, F32, self.at), self._float(word))
        if self.profile.negate == "flip-and-quiet":
            word = self._saved(word)
            is_nan = self._apply(Operator.FUNORDERED, self._float(word), self._float(word))
            quieted = self._apply(Operator.OR, word, BINARY32.quiet_bit)
            word = self._apply(Operator.SELECT, is_nan, quieted, word)
        return self._apply(Operator.FNEG, self._float(word))

    def division(self, op: Operator, dividend: Expr, divisor: Expr) -> Expr:
        if not (isinstance(divisor, Const) and divisor.signed not in (0, -1)):
            dividend, divisor = self._saved(dividend), self._saved(divisor)
            by_zero = self._apply(Operator.EQ, divisor, 0)
            self._fault_if(by_zero, FaultKind.DIVIDE, "divide fault: integer division by zero")
            if op in (Operator.SDIV, Operator.SREM):
                overflows = self._apply(
                    Operator.AND,
                    self._apply(Operator.EQ, dividend, I32.sign_bit),
                    self._apply(Operator.EQ, divisor, -1),
                )
                reason = "divide fault: -2147483648 divided by -1"
                self._fault_if(overflows, FaultKind.DIVIDE, reason)
        return self._apply(op, dividend, divisor)

    def enter(self, frame_size: int) -> None:
        lowered = self._apply(Operator.SUB, self.caller_stack, frame_size)
        self._emit(Assign(self.frame, lowered, self.at))
        height = self._apply(Operator.SUB, self.frame, self.stack_floor)
        overflows = self._apply(Operator.UGT, height, self.space.size - self.stack_floor)
        self._fault_if(overflows, FaultKind.STACK, "stack overflow")

    def block_copy(self, destination: Expr, source: Expr, length: int) -> None:
        if self.profile.copy_bounds == "fault":
            destination, source = self._saved(destination), self._saved(source)
            reason = f"{self.profile.name} refuses a BLOCK_COPY to the top of memory"
            for address in (destination, source):
                too_high = self._apply(Operator.UGE, address, max(self.space.size - length, 0))
                self._fault_if(too_high, FaultKind.ADDRESS, reason)
        copy = Copy(
            self.space,
            self._masked(destination),
            self._masked(source),
            Const(length, I32, self.at),
            is_clipped=True,
            by_words=self.profile.copy_unit == "words",
            at=self.at,
        )
        self._emit(copy)

    def _masked(self, address: Expr) -> Expr:
        """For the accesses that every engine wraps, even one that faults on a load or store."""
        if self.space.bad_address is BadAddress.WRAP:
            return address
        return self._apply(Operator.AND, address, self.space.size - 1)

    def _apply(self, op: Operator, *operands: Expr | int) -> Expr:
        if op in _FLOAT.values():
            return build.apply(op, *operands, mode=self.mode, at=self.at)
        return build.apply(op, *operands, at=self.at)

    def _float(self, word: Expr) -> Expr:
        return build.bitcast(word, F32, self.at)

    def _word(self, value: Expr) -> Expr:
        return build.bitcast(value, I32, self.at)

    def _saved(self, value: Expr) -> Expr:
        if isinstance(value, Const | Var):
            return value
        self.statements.append(Assign(variable := Var(I32, at=self.at), value, self.at))
        return variable

    def _fault_if(self, condition: Expr, kind: FaultKind, reason: str) -> None:
        if condition != build.FALSE:
            self.statements.append(FaultIf(condition, kind, reason, self.at))

    def _emit(self, statement: Statement) -> None:
        """Words that wait on the operand stack were read before the statement changes memory."""
        self.stack[:] = [self._saved(each) if _reads_memory(each) else each for each in self.stack]
        self.statements.append(statement)


def _reads_memory(expr: Expr) -> bool:
    return any(isinstance(node, Load) for node in walk(expr))
