"""The 60 opcodes: their numbers, operands and effect on the operand stack."""

from enum import IntEnum


class Op(IntEnum):
    UNDEF = 0
    IGNORE = 1
    BREAK = 2
    ENTER = 3
    LEAVE = 4
    CALL = 5
    PUSH = 6
    POP = 7
    CONST = 8
    LOCAL = 9
    JUMP = 10
    EQ = 11
    NE = 12
    LTI = 13
    LEI = 14
    GTI = 15
    GEI = 16
    LTU = 17
    LEU = 18
    GTU = 19
    GEU = 20
    EQF = 21
    NEF = 22
    LTF = 23
    LEF = 24
    GTF = 25
    GEF = 26
    LOAD1 = 27
    LOAD2 = 28
    LOAD4 = 29
    STORE1 = 30
    STORE2 = 31
    STORE4 = 32
    ARG = 33
    BLOCK_COPY = 34
    SEX8 = 35
    SEX16 = 36
    NEGI = 37
    ADD = 38
    SUB = 39
    DIVI = 40
    DIVU = 41
    MODI = 42
    MODU = 43
    MULI = 44
    MULU = 45
    BAND = 46
    BOR = 47
    BXOR = 48
    BCOM = 49
    LSH = 50
    RSHI = 51
    RSHU = 52
    NEGF = 53
    ADDF = 54
    SUBF = 55
    DIVF = 56
    MULF = 57
    CVIF = 58
    CVFI = 59


def _between(first: Op, last: Op) -> frozenset[Op]:
    return frozenset(op for op in Op if first <= op <= last)


BRANCHES = _between(Op.EQ, Op.GEF)
FLOAT_BRANCHES = _between(Op.EQF, Op.GEF)
UNSIGNED_BRANCHES = _between(Op.LTU, Op.GEU)
FLOAT_ARITHMETIC = _between(Op.ADDF, Op.MULF)
UNARY = frozenset({Op.SEX8, Op.SEX16, Op.NEGI, Op.BCOM, Op.NEGF, Op.CVIF, Op.CVFI})
BINARY = _between(Op.ADD, Op.MULF) - UNARY
LOAD_BYTES = {Op.LOAD1: 1, Op.LOAD2: 2, Op.LOAD4: 4}
STORE_BYTES = {Op.STORE1: 1, Op.STORE2: 2, Op.STORE4: 4}

OPERAND_BYTES: dict[Op, int] = {
    **dict.fromkeys(Op, 0),
    **dict.fromkeys({Op.ENTER, Op.LEAVE, Op.CONST, Op.LOCAL, Op.BLOCK_COPY, *BRANCHES}, 4),
    Op.ARG: 1,
}

STACK_EFFECT: dict[Op, tuple[int, int]] = {
    **dict.fromkeys((Op.UNDEF, Op.IGNORE, Op.BREAK, Op.ENTER), (0, 0)),
    **dict.fromkeys((Op.PUSH, Op.CONST, Op.LOCAL), (0, 1)),
    **dict.fromkeys((Op.LEAVE, Op.POP, Op.JUMP, Op.ARG), (1, 0)),
    **dict.fromkeys((Op.CALL, *UNARY, *LOAD_BYTES), (1, 1)),
    **dict.fromkeys((Op.BLOCK_COPY, *BRANCHES, *STORE_BYTES), (2, 0)),
    **dict.fromkeys(BINARY, (2, 1)),
}
"""Words popped and pushed, as one function sees it: LEAVE hands its word to the caller."""

FIRST_ARGUMENT = 8
"""Argument i lies at the caller's stack pointer + 8 + 4i."""

WORD_MASK = 0xFFFF_FFFF


def signed(word: int) -> int:
    return ((word & WORD_MASK) ^ 0x8000_0000) - 0x8000_0000
