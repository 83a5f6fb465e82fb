"""One QVM of our own, run in Debian's ioq3ded and in the interpreter, must print the same words.

Debian's build allows fast-math: it normalises with an approximate reciprocal root, and floor and
ceil lose the sign of zero. PerpendicularVector, and those two of -0, are therefore left out.
"""

import itertools
import re
from functools import cache

import pytest

from samebits.qvm import Fault, Machine, assemble
from samebits.qvm.arithmetic import Arithmetic, as_word
from samebits.qvm.opcodes import BINARY, BRANCHES, FLOAT_ARITHMETIC, FLOAT_BRANCHES, UNARY, Op
from samebits.qvm.profiles import PROFILES
from samebits.support.pk3 import find_game_file
from tests.ioq3ded import INTERPRETER, JIT, run_game

INTEGERS = [
    0,
    1,
    7,
    31,
    33,
    0x80,
    0x8000,
    0x100_0001,
    0x7FFF_FFFF,
    0x8000_0000,
    2**32 - 7,
    2**32 - 1,
]
FLOATS = [
    *map(as_word, (0.0, -0.0, 1.0, -2.5, 0.1, 16777216.0, 3e9, 3.4e38, 1e-45, 1.2e-38)),
    *(0x7F80_0000, 0xFF80_0000, 0x7FC0_0001),
]

SUPPORT = r"""
.string digits "0123456789abcdef"
.string line "word 00000000\n"
.string text "abc"
.words pattern 0x04030201 0x88878685 0x0c0b0a09 0x100f0e0d
.words left 0.1 0.2 0.3 -1.7 2.9 3.3 1e-3 77.7 -0.6
.words right 9.1 -0.2 1.3 0.7 0.9 -3.1 5.5 0.01 8.8
.words angles 33.3 -147.9 12.1
.words ties 2.5 -3.5 7.49
.space out 64

emit: ENTER 16
    LOCAL 12 CONST 0 STORE4
@digit:
    CONST line+12 LOCAL 12 LOAD4 SUB
    CONST digits LOCAL @args LOAD4 LOCAL 12 LOAD4 CONST 2 LSH RSHU CONST 15 BAND ADD LOAD1 STORE1
    LOCAL 12 LOCAL 12 LOAD4 CONST 1 ADD STORE4
    LOCAL 12 LOAD4 CONST 8 LTI @digit
    CONST line ARG 8 CONST trap_Print CALL POP
    PUSH LEAVE
factorial: ENTER 12
    LOCAL @args LOAD4 CONST 1 GTI @deeper
    CONST 1 LEAVE
@deeper:
    LOCAL @args LOAD4 CONST 1 SUB ARG 8
    CONST factorial CALL LOCAL @args LOAD4 MULI LEAVE
    PUSH LEAVE
choose: ENTER 8
    .words @table @first @second
    LOCAL @args LOAD4 CONST 2 LSH CONST @table ADD LOAD4 JUMP
@first: CONST 111 LEAVE
@second: CONST 222 LEAVE
    PUSH LEAVE
.words pointer factorial
"""


def call(callee, *args):
    passed = " ".join(f"CONST {value} ARG {8 + 4 * i}" for i, value in enumerate(args))
    return f"{passed} CONST {callee} CALL"


def engines_agree(op, operands):
    try:
        tables = [{**a.unary, **a.binary, **a.branch} for a in map(Arithmetic, PROFILES.values())]
        return len({table[op](*operands) for table in tables}) == 1
    except Fault:
        return False


def operations():
    """Code that leaves one word, with its operands loaded so that no JIT can fold them."""
    for op in sorted(UNARY | BINARY | BRANCHES):
        on_floats = op in FLOAT_ARITHMETIC | FLOAT_BRANCHES | {Op.NEGF, Op.CVFI}
        table, words = ("floats", FLOATS) if on_floats else ("integers", INTEGERS)
        for picks in itertools.product(range(len(words)), repeat=1 if op in UNARY else 2):
            if engines_agree(op, [words[pick] for pick in picks]):
                code = " ".join(f"CONST {table}+{4 * pick} LOAD4" for pick in picks) + f" {op.name}"
                if op in BRANCHES:
                    label = f"@{op.name}_{picks[0]}_{picks[1]}"
                    code = (
                        f"LOCAL 28 CONST 1 STORE4 {code} {label} "
                        f"LOCAL 28 CONST 0 STORE4 {label}: LOCAL 28 LOAD4"
                    )
                yield code


def effects():
    def outputs(code, count, base="out"):
        return [
            f"{code} CONST {base} LOAD4",
            *(f"CONST {base}+{4 * i} LOAD4" for i in range(1, count)),
        ]

    for width, offset in itertools.product((1, 2, 4), range(1, 5)):
        yield f"CONST pattern+{offset} LOAD{width}"
        yield from outputs(f"CONST out+{offset} CONST 0xa1b2c3d4 STORE{width}", 2)
    yield from outputs("CONST out CONST pattern BLOCK_COPY 12", 4)
    yield from outputs(call("trap_memset", "out+1", 0x1EE, 6) + " POP", 2)
    yield from outputs(call("trap_memcpy", "out+2", "pattern", 9) + " POP", 3)
    yield from outputs(call("trap_strncpy", "out", "text", 7) + " POP", 3)
    yield from outputs(call("trap_MatrixMultiply", "left", "right", "out") + " POP", 9)
    yield from outputs(call("trap_AngleVectors", "angles", "out", "out+12", "out+24") + " POP", 9)
    yield from outputs(call("trap_SnapVector", "ties") + " POP", 3, "ties")
    yield from (call("factorial", 12), call("choose", 0), call("choose", 1))
    yield "CONST 5 ARG 8 CONST pointer LOAD4 CALL"
    for name, word in itertools.product(("sin", "cos", "sqrt", "floor", "ceil"), FLOATS):
        if name not in ("floor", "ceil") or word != as_word(-0.0):
            yield call(f"trap_{name}", word)
    for y, x in itertools.product(FLOATS, repeat=2):
        yield call("trap_atan2", y, x)


@cache
def conformance():
    cases = [*operations(), *effects()]
    image = assemble(
        "vmMain: ENTER 32 LOCAL @args LOAD4 CONST 0 NE @done\n"
        + "".join(f"{code} ARG 8 CONST emit CALL POP\n" for code in cases)
        + f"@done: CONST 0 LEAVE PUSH LEAVE\n{SUPPORT}.version 2\n"
        + f".words integers {' '.join(map(str, INTEGERS))}\n"
        + f".words floats {' '.join(map(str, FLOATS))}"
    )
    machine = Machine(image)
    machine.call("vmMain", 0)
    return image, cases, printed_words("".join(machine.printed))


def printed_words(text):
    return re.findall(r"word ([0-9a-f]{8})", text)


def test_the_conformance_program_has_every_opcode_that_compilers_emit():
    image, cases, words = conformance()
    assert set(image.ops) == set(range(3, 60))
    assert len(words) == len(cases) > 3000


@pytest.mark.parametrize("mode", [INTERPRETER, JIT], ids=["interpreter", "jit"])
def test_ioq3ded_prints_the_same_words(ioq3ded, openarena_maps, mode):
    image, cases, ours = conformance()
    level = find_game_file(openarena_maps, "maps/oa_dm3.bsp").read(limit=1 << 26)
    printed = run_game(ioq3ded, image, level, mode=mode).printed
    theirs = printed_words(printed)
    assert len(theirs) == len(ours), printed[-2000:]
    assert [row for row in zip(cases, ours, theirs, strict=True) if row[1] != row[2]] == []
