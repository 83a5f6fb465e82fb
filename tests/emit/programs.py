"""Modules of the IR, as machine code might give them: every operator, and random programs."""

import random
from itertools import product

from samebits.bits import to_word
from samebits.bits.softfloat import FloatMode, Rounding
from samebits.ir import build
from samebits.ir.expressions import Const, Load, Operation, Var
from samebits.ir.modules import Function, Module
from samebits.ir.operators import (
    COMPARISONS,
    FLOAT_ARITHMETIC,
    FLOAT_COMPARISONS,
    INTEGER_ARITHMETIC,
    INTEGER_COMPARISONS,
    OPERAND_COUNTS,
    Operator,
)
from samebits.ir.statements import Assign, Block, Call, Copy, Return, Store, Test
from samebits.ir.types import BOOL, F32, F64, I8, I16, I32, I64, INTEGER_OF_SIZE

INTEGERS, FLOATS = [I8, I16, I32, I64], [F32, F64]
RUN = 1_000_000
"""The address of the function that calls the others by number."""


def _signatures():
    """Each operator with each operand type, result type and mode that it takes."""
    usual = FloatMode()
    for op in Operator:
        is_float = op in FLOAT_ARITHMETIC | FLOAT_COMPARISONS
        if is_float or op in INTEGER_ARITHMETIC | INTEGER_COMPARISONS:
            modes = map(FloatMode, Rounding) if op is Operator.FROUND else [usual]
            for mode, kind in product(modes, FLOATS if is_float else INTEGERS):
                yield op, kind, BOOL if op in COMPARISONS else kind, mode
    for op in (Operator.AND, Operator.OR, Operator.XOR, Operator.NOT, Operator.EQ, Operator.NE):
        yield op, BOOL, BOOL, usual
    for narrow, wide in product([BOOL, *INTEGERS], INTEGERS):
        if narrow.bits < wide.bits:
            yield from ((op, narrow, wide, usual) for op in (Operator.ZEXT, Operator.SEXT))
            yield Operator.TRUNC, wide, narrow, usual
    for integer, real in product(INTEGERS, FLOATS):
        yield from ((op, integer, real, usual) for op in (Operator.SITOF, Operator.UITOF))
        for op in (Operator.FTOSI, Operator.FTOUI, Operator.FTOSI_OR_MIN):
            yield op, real, integer, usual
    yield from ((Operator.FCONVERT, a, b, usual) for a, b in (FLOATS, FLOATS[::-1]))


SIGNATURES = list(_signatures())


def edge_words(kind):
    if kind.is_float:
        sizes = [0.0, 0.5, 1.5, 2.5, 0.1, 128.0, 255.5, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 3e38]
        values = [*sizes, *(-each for each in sizes), 1e-45, float("inf"), float("nan")]
        return [to_word(each, kind.label) for each in values]
    # The last two are missed by rounding to binary64 on the way to binary32.
    values = [0, 1, 2, 7, -1, -7, kind.bits - 1, kind.bits, kind.sign_bit, kind.sign_bit - 1]
    values += [0x9E37_79B9_7F4A_7C15, (1 << 60) + (1 << 36) + 1, -(1 << 60) - (1 << 36) - 1]
    return sorted({each & kind.mask for each in values})


def from_long(word, kind):
    if kind is BOOL:
        return build.apply(Operator.NE, build.apply(Operator.AND, word, 1), 0)
    return build.bitcast(build.resize(word, INTEGER_OF_SIZE[kind.size]), kind)


def to_long(value):
    """Every NaN gives one word, since which comes out is left to the compiler."""
    if value.type is BOOL:
        return build.convert(Operator.ZEXT, value, I64)
    word = build.resize(build.bitcast(value, INTEGER_OF_SIZE[value.type.size]), I64)
    if not value.type.is_float:
        return word
    return build.apply(Operator.SELECT, build.apply(Operator.FNE, value, value), -1, word)


def module_of(functions, spaces=(), stack_top=None):
    n, *words = parameters = [Var(I64) for _ in range(4)]
    arguments = (*words, *([stack_top] if stack_top else []))
    arms = []
    for each in functions:
        call = Call((result := Var(I64),), Const(each.address, I64), arguments)
        arms.append(Block(each.address + 1, [call, Return((result,))]))
    entry = Block(0, [Test(n)], arms, [(each.address,) for each in functions[:-1]])
    run = Function("run", RUN, tuple(parameters), (I64,), entry)
    return Module(tuple(spaces), {each.address: each for each in (*functions, run)})


def every_operator():
    """The module, and its rows."""
    functions, rows, choices = [], [], random.Random(0)
    for number, (op, source, result, mode) in enumerate(SIGNATURES):
        parameters, count = tuple(Var(I64) for _ in range(3)), OPERAND_COUNTS[op]
        operands = tuple(from_long(each, source) for each in parameters[:count])
        value = Var(result)
        body = [Assign(value, Operation(op, operands, result, mode)), Return((to_long(value),))]
        functions.append(Function(f"f{number}", number, parameters, (I64,), Block(0, body)))
        edges = list(product(edge_words(source), repeat=count))
        rows += [(number, *each, 0, 0)[:4] for each in choices.sample(edges, min(len(edges), 200))]
    return module_of(functions), rows


class _RandomFunction:
    """It reuses a few registers, spills to a frame, branches, loops and calls earlier functions."""

    def __init__(self, choices, space, number):
        self.choices, self.space, self.number = choices, space, number
        self.parameters = (*(Var(I64) for _ in range(3)), Var(space.address_type, "sp"))
        self.frame = Var(space.address_type)
        self.registers = [Var(kind) for kind in [BOOL, *INTEGERS, *FLOATS] for _ in range(2)]
        self.blocks = [Block(0)]
        self.is_leaf = choices.random() < 0.6

    def build(self):
        self.emit(Assign(self.frame, build.apply(Operator.SUB, self.parameters[3], 32)))
        for offset in range(0, 32, 8):
            self.emit(Store(self.space, self.slot(offset), self.parameters[offset % 3]))
        for register in self.registers[1:]:
            self.emit(
                Assign(register, from_long(self.choices.choice(self.parameters[:3]), register.type))
            )
        self.statements(8, depth=2)
        total = Var(I64)
        for each in [*self.registers, *(Load(self.space, self.slot(at), I64) for at in (0, 8))]:
            mixed = build.apply(Operator.MUL, total, 0x9E37_79B9_7F4A_7C15)
            self.emit(Assign(total, build.apply(Operator.XOR, mixed, to_long(each))))
        self.emit(Return((total,)))
        name, entry = f"f{self.number}", self.blocks[0]
        return Function(name, self.number, self.parameters, (I64,), entry, self.frame)

    def emit(self, statement):
        self.blocks[-1].statements.append(statement)

    def start_block(self, *sources):
        self.blocks.append(block := Block(len(self.blocks)))
        for source in sources:
            source.successors.append(block)
        return block

    def slot(self, offset):
        return build.apply(Operator.ADD, self.frame, offset)

    def address(self, kind, *, may_be_global=True):
        if not may_be_global or self.choices.random() < 0.6:
            return self.slot(self.choices.choice([0, 8, 16, 24, 24 + 8 - kind.size]))
        index = build.apply(Operator.AND, self.value(self.space.address_type, 0), 0x1F)
        start = self.space.base + self.choices.choice([0, 3, 16])
        return build.apply(Operator.ADD, index, start)

    def value(self, kind, depth):
        choose, roll = self.choices.choice, self.choices.random()
        if depth and roll < 0.7:
            op, source, _, mode = choose([each for each in SIGNATURES if each[2] is kind])
            operands = tuple(self.value(source, depth - 1) for _ in range(OPERAND_COUNTS[op]))
            return Operation(op, operands, kind, mode)
        if depth and roll < 0.77:
            parts = (self.value(each, depth - 1) for each in (BOOL, kind, kind))
            return Operation(Operator.SELECT, tuple(parts), kind)
        if depth and roll < 0.9 and kind is not BOOL:
            return Load(self.space, self.address(kind), kind)
        if self.choices.random() < 0.3:
            return Const(choose(edge_words(kind)), kind)
        return choose([each for each in self.registers if each.type is kind])

    def statements(self, count, depth):
        for _ in range(count):
            roll, register = self.choices.random(), self.choices.choice(self.registers)
            if roll < 0.5:
                self.emit(Assign(register, self.value(register.type, 3)))
            elif roll < 0.7 and register.type is not BOOL:
                word = build.resize(to_long(register), INTEGER_OF_SIZE[register.type.size])
                self.emit(Store(self.space, self.address(register.type), word))
            elif roll < 0.8 and not self.is_leaf:
                self.leave_frame()
            elif depth:
                self.branch_or_loop(depth - 1)

    def leave_frame(self):
        kind = self.space.address_type
        if self.number and self.choices.random() < 0.5:
            callee, result = Const(self.choices.randrange(self.number), I64), Var(I64)
            self.emit(
                Call((result,), callee, (*(self.value(I64, 1) for _ in range(3)), self.frame))
            )
            self.emit(Assign(self.registers[8], result))
        else:
            self.emit(Copy(self.space, self.address(I64), self.address(I64), Const(7, kind)))

    def branch_or_loop(self, depth):
        if self.choices.random() < 0.6:
            self.emit(Test(self.value(BOOL, 2)))
            test, ends = self.blocks[-1], []
            for count in (2, self.choices.randrange(2)):
                self.start_block(test)
                self.statements(count, depth)
                ends.append(self.blocks[-1])
            self.start_block(*ends)
            return
        counter = Var(self.choices.choice(INTEGERS))
        self.emit(Assign(counter, Const(0, counter.type)))
        head = self.start_block(self.blocks[-1])
        self.statements(2, depth)
        self.emit(Assign(counter, build.apply(Operator.ADD, counter, 1)))
        self.emit(Test(build.apply(Operator.SLT, counter, 3)))
        self.blocks[-1].successors.append(head)
        self.start_block(self.blocks[-1])


def random_programs(seed, space, count=12):
    """The module, and its rows. Memory lasts from one row to the next."""
    choices = random.Random(seed)
    functions = [_RandomFunction(choices, space, number).build() for number in range(count)]
    words = [word for kind in (I64, F32, F64) for word in edge_words(kind)]
    rows = [(number, *choices.choices(words, k=3)) for number in range(count) for _ in range(8)]
    top = build.constant(space.base + space.size, space.address_type)
    return module_of(functions, [space], top), rows
