import struct
from itertools import product

import pytest

from samebits.qvm import assemble
from samebits.qvm.analysis.names import Names
from samebits.qvm.cases import Case
from samebits.qvm.lift.sources import lift_unit, source_of
from samebits.qvm.opcodes import BINARY, BRANCHES, UNARY
from samebits.qvm.profiles import PROFILES
from samebits.qvm.runner import run_cases
from samebits.qvm.trap_tables import MATH_TRAPS
from samebits.support.errors import BadInput
from tests.qvm.lift.random_programs import FLOATS, INTEGERS
from tests.qvm.lift.running import disagreements, expecting

WORDS = [
    word & 0xFFFF_FFFF for word in (*INTEGERS[:3], *INTEGERS[6:9], *INTEGERS[-2:], *FLOATS[1:])
]
SIGNALLING = 0xFF80_0001

UNUSUAL = """
.module game
.space cell 16
.string text "abc"
forever: ENTER 8  @again: CONST @again JUMP
recursion: ENTER 4000  CONST recursion CALL LEAVE
unknown_trap: ENTER 12  CONST 1 ARG 8  CONST -25 CALL LEAVE
through_pointer: ENTER 12  CONST 20 ARG 8  LOCAL @args LOAD4 CALL LEAVE
only_by_pointer: ENTER 8  LOCAL @args LOAD4 CONST 1 ADD LEAVE
computed_jump: ENTER 8
    .words @targets @one @two
    LOCAL @args LOAD4 CONST 2 LSH CONST @targets ADD CONST 0 BOR LOAD4 JUMP
@one: CONST 11 LEAVE
@two: CONST 22 LEAVE
beyond_the_mask: ENTER 8
    CONST cell LOCAL @args LOAD4 ADD CONST 1 ADD  CONST 0x11223344 STORE4
    CONST cell+8 LOCAL @args LOAD4 ADD  CONST cell BLOCK_COPY 7  PUSH LEAVE
move_float: ENTER 12
    LOCAL 8 LOCAL @args LOAD4 STORE4  CONST cell LOCAL 8 LOAD4 STORE4
    CONST cell+4 LOCAL 8 LOAD4 NEGF STORE4  CONST cell+8 LOCAL 8 LOAD4 CVFI STORE4  PUSH LEAVE
union: ENTER 12
    LOCAL 8 LOCAL @args LOAD4 STORE4  LOCAL 9 CONST 0x55 STORE1  LOCAL @args CONST 0x66 STORE1
    LOCAL 8 LOAD4 LOCAL @args LOAD4 BXOR LEAVE
pad_text: ENTER 20
    CONST cell ARG 8  CONST text ARG 12  LOCAL @args LOAD4 ARG 16  CONST trap_strncpy CALL LEAVE
unbalanced: ENTER 8  CONST 1 CONST 2 LEAVE
"""


@pytest.fixture(scope="module")
def unusual():
    return assemble(UNUSUAL)


def case(image, name, *args, **fields):
    symbols = {each.name: each.value for each in image.symbols}
    words = tuple(symbols.get(each, each) for each in args)
    return Case(name, symbols[name], words, read=((symbols["cell"], 16),), **fields)


def test_every_operation_agrees_at_its_edges(runnable):
    a, b = "LOCAL @args LOAD4", "LOCAL @args+4 LOAD4"
    binary = [f"{a} {b} {op.name} LEAVE" for op in sorted(BINARY)]
    binary += [f"{a} {b} {op.name} @taken CONST 0 LEAVE @taken: CONST 1 LEAVE" for op in BRANCHES]
    binary.append(f"{a} ARG 8 {b} ARG 12 CONST trap_atan2 CALL LEAVE")
    unary = [f"{a} {op.name} LEAVE" for op in sorted(UNARY)]
    unary += [f"{a} ARG 8 CONST trap_{name} CALL LEAVE" for name in MATH_TRAPS if name != "atan2"]
    bodies = (f"f{index}: ENTER 16 {body}" for index, body in enumerate(binary + unary))
    image = assemble("\n".join([".module cgame", *bodies]))
    pairs, singles = list(product(WORDS, repeat=2)), [(each,) for each in (*WORDS, SIGNALLING)]
    cases = expecting(
        image,
        [
            Case(f"{entry} {args}", entry, args)
            for index, entry in enumerate(image.entries)
            for args in (pairs if index < len(binary) else singles)
        ],
    )
    results = run_cases(image, cases, engine=f"lifted-{runnable}")
    wrong = [r.case for r in results if not (r.same if r.case.expect else r.fault)]
    # Which of two NaNs an operation passes on is the compiler's choice.
    assert [each.name for each in wrong if min(map(_magnitude, each.args)) <= 0x7F80_0000] == []
    assert [each.name for each in wrong if len(each.args) == 1] == []


def _magnitude(word):
    return word & 0x7FFF_FFFF


def test_unusual_code_agrees(unusual, runnable):
    cases = [
        case(unusual, "through_pointer", "only_by_pointer"),
        case(unusual, "through_pointer", -107 & 0xFFFF_FFFF),
        case(unusual, "unknown_trap", supplied={-25: 9}),
        case(unusual, "pad_text", 2, supplied={-103: 5}),
        *(case(unusual, "pad_text", length, memory=((8, b"x" * 16),)) for length in (0, 2, 9)),
        *(case(unusual, "computed_jump", index) for index in (0, 1)),
        *(case(unusual, "beyond_the_mask", offset) for offset in (0, 1 << 31, 1 << 20)),
        case(unusual, "union", 0x1122_3344),
    ]
    expected = expecting(unusual, cases)
    assert all(each.expect for each in expected)
    assert disagreements(unusual, expected, runnable) == []


def test_a_signalling_nan_is_moved_as_it_is(unusual, runnable):
    (result,) = run_cases(
        unusual, [case(unusual, "move_float", SIGNALLING)], engine=f"lifted-{runnable}"
    )
    (content,) = result.outcome.memory.values()
    assert struct.unpack("<4I", content) == (SIGNALLING, 0x7F80_0001, 0x8000_0000, 0)


def test_a_fault_ends_only_its_own_case(unusual, runnable):
    faults = {
        "budget": case(unusual, "forever"),
        "stack overflow": case(unusual, "recursion"),
        "trap 24": case(unusual, "unknown_trap"),
        "no function starts": case(unusual, "through_pointer", 1),
        "no table names": case(unusual, "computed_jump", 9),
        "bad pointer": case(unusual, "pad_text", 1 << 30),
        "cannot be lifted": case(unusual, "unbalanced"),
    }
    cases = [*faults.values(), case(unusual, "only_by_pointer", 4)]
    *failed, last = run_cases(unusual, cases, engine=f"lifted-{runnable}", budget=10_000)
    for reason, result in zip(faults, failed, strict=True):
        assert reason in str(result.fault)
    assert last.outcome.returned == 5


ENGINE_EDGES = """
.module game
.space cell 16
convert: ENTER 8  LOCAL @args LOAD4 CVFI LEAVE
negate: ENTER 8  LOCAL @args LOAD4 NEGF LEAVE
equal: ENTER 8  LOCAL @args LOAD4 CONST 1.0 EQF @yes CONST 0 LEAVE @yes: CONST 1 LEAVE
unequal: ENTER 8  LOCAL @args LOAD4 CONST 1.0 NEF @yes CONST 0 LEAVE @yes: CONST 1 LEAVE
less: ENTER 8  LOCAL @args LOAD4 CONST 1.0 LTF @yes CONST 0 LEAVE @yes: CONST 1 LEAVE
dropped_load: ENTER 8  LOCAL @args LOAD4 LOAD4 POP CONST 1 LEAVE
copy: ENTER 8  CONST cell+4 LOCAL @args LOAD4 CONST cell ADD BLOCK_COPY 11 PUSH LEAVE
fill: ENTER 20  CONST cell ARG 8 CONST 1 ARG 12 CONST 2 ARG 16 CONST trap_memset CALL LEAVE
snap: ENTER 12
    CONST cell LOCAL @args LOAD4 STORE4  CONST cell ARG 8 CONST trap_SnapVector CALL POP PUSH LEAVE
pause: ENTER 8  BREAK CONST 1 LEAVE
"""


def test_every_rule_of_every_profile_is_followed(runnable):
    image = assemble(ENGINE_EDGES)
    cell = next(each.value for each in image.symbols if each.name == "cell")
    words = (0, 0x7FC0_0000, 0x4F80_0001, 0xBE99_999A, image.memory_size() - 8 - cell)
    state = {"memory": ((cell, bytes(range(1, 17))),), "read": ((cell, 16),)}
    cases = [Case(f"{e} {w:#x}", e, (w,), **state) for e in image.entries for w in words]
    outcomes = set()
    for profile in PROFILES:
        expected = expecting(image, cases, profile)
        outcomes.add(repr([each.expect for each in expected]))
        assert disagreements(image, expected, runnable, profile) == []
    assert len(outcomes) == len(PROFILES)


def test_a_missing_compiler_is_named(unusual, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(BadInput, match="needs no-such-compiler"):
        list(run_cases(unusual, [case(unusual, "union", 1)], engine="lifted-c"))


@pytest.mark.parametrize("nest", ["guards", "else-ifs", "loops", "product"])
def test_code_past_the_nesting_of_any_parser_still_runs(nest):
    x, step = "LOCAL @args LOAD4", "LOCAL @args LOCAL @args LOAD4 CONST 3 ADD STORE4"
    many = range(400 if nest != "loops" else 30)
    body = {
        "guards": " ".join(f"{x} CONST {i} EQ @end {step}" for i in many),
        "else-ifs": " ".join(
            f"{x} CONST {i} GEU @n{i} {step} CONST @end JUMP @n{i}:" for i in many
        ),
        "loops": " ".join(f"@l{i}: {step}" for i in many)
        + "".join(f" {x} CONST {200 - i} LTI @l{i}" for i in reversed(many)),
        "product": f"LOCAL @args {x} " + f"{x} MULI CONST 1 BXOR " * len(many) + "STORE4",
    }[nest]
    image = assemble(f"f: ENTER 8 {body} @end: {x} LEAVE")
    cases = expecting(image, [Case(nest, 0, (start,)) for start in (1, 399)])
    module = {}
    exec(source_of(lift_unit(image, [0], Names()), "python"), module)
    got = [module["sub_0"](*each.args) & 0xFFFF_FFFF for each in cases]
    assert got == [each.expect["return"] for each in cases]
