import math

import pytest

from samebits import f32
from samebits.qvm import Fault, Machine, assemble
from samebits.qvm.arithmetic import as_word
from samebits.qvm.memory import PAGE
from samebits.qvm.profiles import PROFILES
from tests.qvm.core.programs import arg, function, operation, run

NAN = 0x7FC0_0000
BYTES = ".words bytes 0x04030201 0x08070605 0x0c0b0a09"


def by_profile(body, *args, rest=BYTES):
    """Results under ioquake3's interpreter and JIT, then Quake3e's."""

    def attempt(profile):
        try:
            return run(body, *args, rest=rest, profile=profile)
        except Fault:
            return "fault"

    return [attempt(profile) for profile in list(PROFILES)[1:]]


@pytest.mark.parametrize(
    ("body", "results"),
    [
        ("CONST 3e9 CVFI LEAVE", [0xB2D0_5E00, 1 << 31, 1 << 31, 1 << 31]),
        ("CONST 0 NEGF LEAVE", [1 << 31, 1 << 31, 1 << 31, 0]),
        (operation("LTF", ["CONST nan", "CONST 1.0"]), [0, 1, 0, 0]),
        (operation("NEF", ["CONST nan", "CONST 1.0"]), [1, 0, 1, 0]),
        (f"CONST {NAN + 1} CONST {NAN + 2} MULF LEAVE", [NAN + 1, NAN + 2, NAN + 1, NAN + 1]),
        ("CONST bytes+0x40000000 LOAD1 LEAVE", [1, 1, 1, "fault"]),
        (
            "CONST 0 CONST bytes+0x40000000 BLOCK_COPY 4 CONST 0 LOAD1 LEAVE",
            ["fault", "fault", 1, 1],
        ),
        ("CONST 0 CONST bytes BLOCK_COPY 3 CONST 0 LOAD4 LEAVE", [0x30201] * 3 + [0]),
        ("CONST bytes+4 CONST bytes BLOCK_COPY 8 CONST bytes+8 LOAD1 LEAVE", [5, 5, 5, 1]),
        ("BREAK CONST 1 LEAVE", [1, "fault", 1, "fault"]),
        ("IGNORE CONST 1 LEAVE", [1, "fault", 1, 1]),
        ("UNDEF CONST 1 LEAVE", [1, 1, 1, "fault"]),
        ("CONST 8 ARG 8 CONST 0 ARG 12 CONST 1 ARG 16 CONST trap_memset CALL LEAVE", [0, 0, 8, 8]),
        (
            "CONST bytes CONST -0.3 STORE4 CONST bytes ARG 8 CONST trap_SnapVector CALL POP "
            "CONST bytes LOAD4 LEAVE",
            [0, 0, 1 << 31, 1 << 31],
        ),
    ],
)
def test_profiles_differ_as_the_engines_do(body, results):
    assert by_profile(body) == results
    machine = Machine(function(body, BYTES), profile="ioq3-interpreter")
    if results[0] != "fault":
        machine.call("main")
        names = list(PROFILES)[1:]
        others = tuple(n for n, result in zip(names, results, strict=True) if result != results[0])
        assert machine.dependence().profiles == others


def test_an_edge_that_dies_out_is_not_a_dependence():
    machine = Machine(function("CONST 0 NEGF CONST 1.0 ADDF LEAVE"))
    assert (machine.call("main"), machine.dependence()) == (as_word(1.0), None)


def test_using_the_word_of_a_void_function_depends_on_the_engine():
    machine = Machine(function("CONST void CALL LEAVE", "void: ENTER 8 PUSH LEAVE"))
    machine.call("main")
    assert "void function" in str(machine.dependence())


def test_the_entry_stack_pointer_and_memory_size_follow_the_profile():
    tops = by_profile("LOCAL 64 LEAVE", rest=".space big 60000")
    assert tops == [(1 << 17) - 60] * 2 + [(1 << 18) - 24] * 2


def test_unaligned_access_and_the_spare_bytes_past_the_top():
    assert run("CONST bytes+1 LOAD4 LEAVE", rest=BYTES) == 0x05040302
    assert run("CONST -1 CONST 0x11223344 STORE4 CONST -1 LOAD4 LEAVE") == 0x11223344


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("CONST inner CALL LEAVE", r"divide fault.* at instruction 9 \(call stack: 0 > 6\)"),
        (
            "CONST main CALL LEAVE",
            r"stack overflow at instruction 0 \(call stack: 0 > 0 > \(\d+ more\)",
        ),
        ("CONST flat CALL LEAVE", "stack overflow"),
        ("@again: CONST @again JUMP", "the budget of 500,000 instructions is spent at instruction"),
        ("@again: CONST 1 CONST @again JUMP", "operand stack overflow"),
        ("@again: CONST 0 CONST 4 BLOCK_COPY 99996 CONST @again JUMP", "spent on filling"),
        ("POP POP", "operand stack underflow at instruction 1"),
        ("CONST 9999 JUMP", "a jump to 9999"),
        ("CONST 2 CALL", "a call to 2, which does not start a function"),
        ("CONST -778 CALL", "trap 777 .* --supply trap:777=VALUE"),
        ("CONST trap_Trace CALL", r"trap 24 \(Trace\)"),
        ("CONST oops ARG 8 CONST trap_Error CALL", "raised the error 'oops'"),
        ("CONST 4 ARG 8 CONST 0 ARG 12 CONST -1 ARG 16 CONST trap_memset CALL", "outside memory"),
    ],
)
def test_a_fault_names_its_cause_and_place(body, message):
    rest = """inner: ENTER 8 CONST 1 CONST 0 DIVI LEAVE flat: ENTER 0 CONST flat CALL
        .string oops "oops" """
    with pytest.raises(Fault, match=message):
        run(body, rest=rest, budget=500_000)


@pytest.mark.parametrize(
    ("module", "number", "value", "word"),
    [
        ("game", 110, -0.25, as_word(-1.0)),
        ("game", 111, -0.25, as_word(-0.0)),
        ("cgame", 107, 2.5, as_word(2.0)),
        ("ui", 108, 2.5, as_word(3.0)),
        ("cgame", 111, -1.0, as_word(math.pi)),
        ("cgame", 111, 2.0, NAN),
        ("ui", 106, -1.0, 0xFFC0_0000),
        ("ui", 106, -0.0, 1 << 31),
        ("game", 103, math.inf, 0xFFC0_0000),
    ],
)
def test_math_traps_are_numbered_by_module(module, number, value, word):
    assert run(f"{arg(0)} ARG 8 CONST {-1 - number} CALL LEAVE", value, module=module) == word


def test_a_reset_touches_only_the_pages_that_were_written():
    machine = Machine(
        assemble(".space big 60000000\n.words w 7\nf: ENTER 8 CONST w CONST 9 STORE4 PUSH LEAVE")
    )
    machine.write(PAGE * 1000 - 2, 0x01020304)
    assert machine.call("f") is None
    assert machine.memory.dirty == {0, 999, 1000}
    machine.reset()
    assert (machine.read("w", "i32"), machine.read(PAGE * 1000 - 2, "u32")) == (7, 0)
    assert not machine.memory.dirty


def test_perpendicular_vector_projects_the_furthest_axis_and_multiplies_by_a_reciprocal():
    normal = [f32(0.48), f32(-0.6), f32(0.64)]

    def squared(v):
        return f32(f32(f32(v[0] * v[0]) + f32(v[1] * v[1])) + f32(v[2] * v[2]))

    scale = f32(1 / squared(normal))
    along = f32(normal[0] * scale)
    plane = [
        f32(unit - f32(along * f32(n * scale))) for unit, n in zip((1, 0, 0), normal, strict=True)
    ]
    inverse = f32(1 / f32(math.sqrt(squared(plane))))
    machine = Machine(
        function("CONST 8 ARG 8 CONST 20 ARG 12 CONST trap_PerpendicularVector CALL POP")
    )
    machine.write(20, normal)
    machine.call("main")
    assert machine.read(8, "u32", 3) == [as_word(value * inverse) for value in plane]


def test_every_trap_without_a_model_can_be_recorded_at_once():
    machine = Machine(
        function("CONST trap_Argc CALL POP CONST 4.0 ARG 8 CONST trap_sqrt CALL LEAVE")
    )
    machine.record("trap:*")
    assert (machine.call("main"), [event.target for event in machine.log]) == (as_word(2.0), [-9])
