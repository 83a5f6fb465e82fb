"""The JIT gives the interpreter's words and faults, and keeps its guarantees."""

import ctypes
import itertools

import pytest

from samebits.codegen import llvm
from samebits.qvm import assemble
from samebits.qvm.cases import Case, read_cases
from samebits.qvm.faults import DEFAULT_BUDGET, Fault
from samebits.qvm.jit import program
from samebits.qvm.jit.engine import JitEngine
from samebits.qvm.jit.machine import NativeMachine
from samebits.qvm.jit.target import LISTED_TRAPS, NativeTrap, Parameter
from samebits.qvm.loader import load_image
from samebits.qvm.opcodes import BINARY, BRANCHES, UNARY
from samebits.qvm.profiles import DEFAULT, PROFILES
from samebits.qvm.runner import run_cases
from tests.qvm.core.programs import arg, function, operation
from tests.qvm.jit.agreement import both, ending
from tests.qvm.jit.random_programs import MATH, WORDS, random_program

LOOP = "@again: {} CONST @again JUMP"


def agreed(body, *args, rest="", profile="default", budget=DEFAULT_BUDGET):
    ours, theirs = both(function(body, rest), [Case("case", 0, args)], profile, budget)
    assert ours == theirs
    return ours[0]


def on_jit(body, *args, rest="", budget=DEFAULT_BUDGET):
    return ending(JitEngine(function(body, rest), DEFAULT, budget), Case("case", 0, args))


@pytest.mark.parametrize("profile", PROFILES)
def test_every_operation_and_math_trap_at_its_edges(profile):
    bodies = [
        operation(op.name, [arg(0)] if op in UNARY else [arg(0), arg(1)])
        for op in sorted(UNARY | BINARY | BRANCHES)
    ]
    bodies += [f"{arg(0)} ARG 8 {arg(1)} ARG 12 CONST trap_{name} CALL LEAVE" for name in MATH]
    functions = (f"f{n}: ENTER 16 {body} PUSH LEAVE" for n, body in enumerate(bodies))
    image = assemble("\n".join([".module cgame", *functions]))
    pairs = [*itertools.product(WORDS[::2], WORDS[1::3]), *itertools.product(WORDS[-6:], repeat=2)]
    pairs += [*zip(WORDS, WORDS, strict=True), (0x8000_0000, 0xFFFF_FFFF)]
    cases = [Case("edge", entry, pair) for entry in image.entries for pair in pairs]
    ours, theirs = both(image, cases, profile)
    assert [row for row in zip(cases, ours, theirs, strict=True) if row[1] != row[2]] == []


@pytest.mark.parametrize(("seed", "profile"), list(enumerate([*PROFILES] * 2)))
def test_random_programs(seed, profile):
    # With enough cases, the engine undoes each one's stores and does not map new memory.
    image, cases = random_program(seed, cases=40 if seed % 2 else 12)
    ours, theirs = both(image, cases, profile)
    assert ours == theirs
    assert not all(isinstance(outcome, str) for outcome in theirs)


def test_a_tree_large_enough_for_the_quick_pipeline():
    image, cases = random_program(20, functions=24, cases=24)
    assert len(image.ops) > program._LARGEST_THOROUGH
    ours, theirs = both(image, cases)
    assert ours == theirs


@pytest.mark.parametrize(
    ("binary", "pattern", "count"),
    [
        ("urt434-qagame", "urt434-qagame/*", 2612),
        ("qvmd-qagame", "library/qvmd-qagame*", 135),
        ("qvmd-cgame", "library/qvmd-cgame*", 46),
        ("qvmd-ui", "library/qvmd-ui*", 55),
        ("defrag-qagame", "library/defrag-qagame*", 94),
    ],
)
def test_every_captured_function_case(shared, game_file, binary, pattern, count):
    image = load_image(game_file(binary))
    cases = [case for path in (shared / "captures/qvm").glob(pattern) for case in read_cases(path)]
    engine = JitEngine(image, DEFAULT, DEFAULT_BUDGET)
    assert sum(result.same for result in run_cases(image, cases, engine=engine)) == count
    assert engine.interpreted == 0


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("CONST main CALL LEAVE", "stack overflow"),
        (f"CONST 1 {arg(0)} MODU LEAVE", "division by zero"),
        (f"CONST 0x80000000 {arg(1)} DIVI LEAVE", "divided by -1"),
        (f"{arg(1)} JUMP", "outside the code"),
        (f"{arg(0)} CONST 2 ADD CALL LEAVE", "does not start a function"),
        (f"{arg(0)} CONST 0x7fffffff ADD CALL LEAVE", "does not start a function"),
        ("CONST -6 CALL LEAVE", "trap 5"),
        (f"{arg(1)} ARG 8 CONST 9 ARG 16 CONST trap_memset CALL LEAVE", "outside memory"),
        ("CONST 4 ARG 8 CONST 9 ARG 16 CONST trap_memcpy CALL LEAVE", "null pointer"),
        (f"{arg(1)} ARG 8 CONST trap_SnapVector CALL LEAVE", "outside memory"),
    ],
)
def test_a_fault_has_the_interpreters_message_place_and_call_stack(body, message):
    assert message in agreed(body, 0, 0xFFFF_FFFF, rest=".module game")


def test_the_budget_is_exact():
    body = "@again: LOCAL 8 LOCAL 8 LOAD4 CONST 1 ADD STORE4 LOCAL 8 LOAD4 CONST 100 LTI @again"
    needed = 1 + 100 * 10 + 2
    assert agreed(body, budget=needed).returned is None
    assert "budget of 1,002 instructions" in on_jit(body, budget=needed - 1)


@pytest.mark.parametrize("turns", range(1, 10))
def test_an_unrolled_loop_may_end_in_any_of_its_copies(turns):
    body = f"""@again:
        LOCAL 8 LOCAL 8 LOAD4 CONST 1 ADD STORE4
        LOCAL 8 LOAD4 {arg(0)} LTI @again
        LOCAL 8 LOAD4 LEAVE"""
    needed = 1 + turns * 11 + 3
    assert agreed(body, turns, budget=needed).returned == turns
    assert "budget" in on_jit(body, turns, budget=needed - 1)


@pytest.mark.parametrize("turn", range(6))
def test_an_unrolled_loop_may_overwrite_its_counter_in_any_of_its_copies(turn):
    body = f"""@again:
        LOCAL 28 LOAD4 LOCAL 28 ADD {arg(0)} SUB CONST 100 STORE4
        LOCAL 28 LOCAL 28 LOAD4 CONST 4 ADD STORE4
        LOCAL 28 LOAD4 CONST 64 LTI @again
        LOCAL 28 LOAD4 LEAVE"""
    assert agreed(body, 4 * turn).returned == 104


def test_runaway_code_is_an_error():
    assert "budget" in on_jit(LOOP.format(""))
    doubling = "".join(
        f"f{n}: ENTER 8 CONST f{n + 1} CALL CONST f{n + 1} CALL ADD LEAVE PUSH LEAVE\n"
        for n in range(50)
    )
    rest = f"{doubling}f50: ENTER 8 CONST 4 CONST 4 LOAD4 CONST 1 ADD STORE4 PUSH LEAVE"
    assert "budget" in on_jit("CONST f0 CALL LEAVE", rest=rest)


@pytest.mark.parametrize(
    "step",
    [
        "CONST big CONST big+4 BLOCK_COPY 1000000",
        "CONST big ARG 8 CONST 1000000 ARG 16 CONST trap_memset CALL POP",
        "CONST big ARG 8 CONST 4 ARG 12 CONST 1000000 ARG 16 CONST trap_strncpy CALL POP",
    ],
)
def test_a_loop_of_huge_copies_ends(step):
    message = on_jit(LOOP.format(step), rest=".space big 1000004", budget=100_000)
    assert "filling and copying" in message


@pytest.mark.parametrize("address", [0xFFFF_FFFF, 0x7FFF_FFFD, 0x8000_0000, 0x1_0000 - 1])
def test_an_access_anywhere_stays_in_the_qvms_memory(address):
    body = f"{arg(0)} CONST 0x01020304 STORE4 {arg(0)} CONST 4 BLOCK_COPY 64 {arg(0)} LOAD4 LEAVE"
    assert agreed(body, address).returned is not None
    assert agreed(f"LOCAL {address} CONST 7 STORE4 LOCAL {address} LOAD4 LEAVE").returned == 7


@pytest.mark.parametrize("profile", PROFILES)
def test_a_vector_copy_between_known_places_may_overlap_or_end_at_the_top(profile):
    top = 32 + PROFILES[profile].entry_frame - 12
    places = [f"CONST table+{n}" for n in (0, 4, 12)] + [f"LOCAL {n}" for n in (8, 10, 20, top)]
    fill = "LOCAL 8 CONST table+4 BLOCK_COPY 24"
    save = "CONST saved LOCAL 8 BLOCK_COPY 24"
    functions = (
        f"f{n}: ENTER 32 {fill} {to} {source} BLOCK_COPY 12 {save} PUSH LEAVE"
        for n, (to, source) in enumerate(itertools.product(places, repeat=2))
    )
    image = assemble("\n".join([".words table 1 2 3 4 5 6 7", ".space saved 24", *functions]))
    table = next(symbol.value for symbol in image.symbols if symbol.name == "table")
    cases = [Case("copy", entry, read=((table, 28 + 24),)) for entry in image.entries]
    ours, theirs = both(image, cases, profile)
    assert ours == theirs


def test_a_pointer_reaches_a_local_that_a_loop_keeps_in_a_register():
    body = f"""
        LOCAL 16 LOCAL 12 {arg(0)} ADD STORE4
    @again:
        LOCAL 12 LOCAL 12 LOAD4 CONST 3 ADD STORE4
        LOCAL 16 LOAD4 LOCAL 16 LOAD4 LOAD4 CONST 2 MULI STORE4
        LOCAL 12 LOAD4 CONST 100 LTI @again
        LOCAL 12 LOAD4 LEAVE"""
    assert agreed(body, 0).returned == 186
    assert agreed(body, 40).returned == 102


@pytest.mark.parametrize(
    ("body", "rest"),
    [
        ("CONST inside JUMP", "other: ENTER 64 inside: CONST 5 LEAVE PUSH LEAVE"),
        ("CONST 9 CONST 5 LEAVE", ""),
        (f"{arg(0)} JUMP CONST 7 POP CONST 5 LEAVE", ""),
    ],
)
def test_code_that_no_compiler_emits_is_left_to_the_interpreter(body, rest):
    engine = JitEngine(function(body, rest), DEFAULT, DEFAULT_BUDGET)
    assert engine.run(Case("odd", 0, (6,))).returned == 5
    assert engine.interpreted == 1


def test_deep_recursion_through_pointers_compiles_what_it_meets():
    rest = f"""
        .words pointer down
        down: ENTER 12 {arg(0)} CONST 0 NE @deeper CONST 0 LEAVE
        @deeper: {arg(0)} CONST 1 SUB ARG 8 CONST pointer LOAD4 CALL CONST 2 ADD LEAVE PUSH LEAVE"""
    body = f"{arg(0)} ARG 8 CONST pointer LOAD4 CALL LEAVE"
    assert agreed(body, 4000, rest=rest).returned == 8000
    assert "stack overflow" in on_jit(body, 100_000, rest=rest)


def test_traps_are_listed_in_order_however_many_and_may_be_supplied():
    count = 2 * LISTED_TRAPS + 5
    image = function(
        f"""@again: LOCAL 16 LOAD4 CVIF ARG 8 LOCAL 20 CONST trap_sqrt CALL STORE4
        LOCAL 16 LOAD4 CONST 1500 NE @quiet CONST trap_Milliseconds CALL POP
        @quiet: LOCAL 16 LOCAL 16 LOAD4 CONST 1 ADD STORE4 LOCAL 16 LOAD4 CONST {count} LTI @again
        LOCAL 20 LOAD4 LEAVE"""
    )
    ours, theirs = both(image, [Case("real", 0), Case("supplied", 0, supplied={-107: 42})])
    assert ours == theirs
    assert (len(ours[0].traps), ours[1].returned) == (count + 1, 42)


def test_a_c_function_serves_a_trap_through_checked_pointers():
    @ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)
    def fill(context, destination, word):
        ctypes.c_int32.from_address(destination).value = context + word
        return 9

    address = ctypes.cast(fill, ctypes.c_void_p).value
    trap = NativeTrap(address, 100, (Parameter(0, "write", 4), Parameter(1)))
    image = function(f"{arg(0)} ARG 8 CONST 5 ARG 12 CONST -25 CALL LEAVE")
    machine = NativeMachine(image, DEFAULT, native={24: trap})
    assert (machine.call(0, [512], 100), machine.memory.read(512, 1)) == (9, bytes([105]))
    for pointer in (0, machine.memory.size - 3):
        with pytest.raises(Fault, match="unusable pointer"):
            machine.call(0, [pointer], 100)
    # The same word again is answered from memory, in the new place.
    assert (machine.call(0, [700], 100), machine.memory.read(700, 1)) == (9, bytes([105]))
    machine.note_changes().reset()
    assert machine.memory.read(512, 1) == machine.memory.read(700, 1) == b"\0"


def test_object_code_is_cached_by_binary_and_profile_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path))
    compiled, compile_text = [], llvm._object_code
    monkeypatch.setattr(
        llvm, "_object_code", lambda *source: compiled.append(1) or compile_text(*source)
    )

    def negated_zero(profile):
        program.program_for.cache_clear()
        return NativeMachine(function(f"{arg(0)} NEGF LEAVE"), PROFILES[profile]).call(0, [0], 99)

    assert [negated_zero(name) for name in ("default", "quake3e-jit", "default")] == [
        1 << 31,
        0,
        1 << 31,
    ]
    assert len(compiled) == 2
    for entry in (tmp_path / "jit").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert (negated_zero("default"), len(compiled)) == (1 << 31, 3)
