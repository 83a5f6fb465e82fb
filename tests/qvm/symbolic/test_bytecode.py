import inspect
import math
import random

import pytest

from samebits import BadInput
from samebits.bits import from_word
from samebits.ports.modules import load_object
from samebits.ports.symbolic.trials import Failure
from samebits.proofs.domain import Domain
from samebits.proofs.prover import prove
from samebits.proofs.sides import ProbeSide
from samebits.qvm import Argument, At, Local, Operand, QvmProbe, ResultOf, Returned
from samebits.qvm.assembler import assemble
from samebits.qvm.opcodes import BINARY, BRANCHES, UNARY
from samebits.qvm.profiles import PROFILES
from samebits.symbolic import build
from samebits.symbolic.normal_form import Normaliser, reads_nan_word
from samebits.symbolic.paths import Explorer
from samebits.symbolic.semantics import evaluate, same
from samebits.symbolic.solver import Solver
from samebits.symbolic.terms import subterms
from samebits.urt import ports, probes
from tests.proofs.layers import FLOATS, INTEGERS
from tests.proofs.writing import functions
from tests.resources import REPOSITORY
from tests.urt.planted import FAULTS

A, B = "LOCAL @args LOAD4", "LOCAL @args+4 LOAD4"
EXAMPLE = REPOSITORY / "examples/qvm"


def probe_of(body, given="i32", result="i32", profile="default", rest="", **declared):
    image = assemble(f".space area 64\nf: ENTER 40\n{body}\nLEAVE\nPUSH LEAVE\n{rest}")
    inputs = {"a": Argument(0, given), "b": Argument(1, given)}
    declared = {"entry": "f", "inputs": inputs, "outputs": {"r": Returned(result)}} | declared
    return QvmProbe("f", module="game", **declared).bind(
        image, profile=profile, engine="interpreter"
    )


def assert_terms_match_the_interpreter(probe):
    side = ProbeSide(probe, [field.name for field in probe.outputs])
    domain = Domain(probe.inputs, side.model.input_ranges(), [], {})
    oracle = Solver(domain.variables.values(), build.TRUE, math.inf)
    run, (result,) = side.run_symbolically(domain.variables, Explorer(oracle, unroll=40))
    roots = list(map(Normaliser(), [run.fails, *result.terms]))
    unknown = build.any_of(reads_nan_word(roots), *run.gaps.values())
    ordered, generator = subterms([*roots, unknown]), random.Random(0)

    def pick(field):
        if field.type == "f32":
            return generator.choice(
                [*FLOATS, 3e9 // 256 * 256, from_word(generator.getrandbits(32))]
            )
        return generator.choice([*INTEGERS, *range(8), generator.randrange(-(2**31), 2**31)])

    rows = filter(domain.admits, ({f.name: pick(f) for f in probe.inputs} for _ in range(120)))
    known = [(row, values) for row in rows if not (values := evaluate(ordered, row))[unknown]]
    assert len(known) >= 20
    for row, values in known:
        (real,) = side.run([row])
        assert values[roots[0]] == isinstance(real, Failure), row
        assert values[roots[0]] or all(map(same, real.numbers, (values[r] for r in roots[1:]))), (
            row,
            real,
        )


@pytest.mark.parametrize("op", sorted(UNARY | BINARY | BRANCHES), ids=lambda op: op.name)
def test_each_operation_is_the_interpreters_under_every_profile(op):
    takes_floats = (op.name.endswith("F") and op.name != "CVIF") or op.name == "CVFI"
    gives_float = op.name.endswith("F") and op not in BRANCHES
    body = f"{A} {B if op not in UNARY else ''} {op.name}"
    body += " @yes CONST 0 LEAVE\n@yes: CONST 1" if op in BRANCHES else ""
    for profile in PROFILES if takes_floats else ["default"]:
        types = ("f32" if each else "i32" for each in (takes_floats, gives_float))
        assert_terms_match_the_interpreter(probe_of(body, *types, profile))


INDEX = f"{B} CONST 7 BAND"
PROGRAMS = {
    "bytes of a word": f"CONST area {A} STORE4 CONST area+1 {B} STORE1 CONST area LOAD4",
    "unaligned": f"CONST area {A} STORE4 CONST area+4 {B} STORE4 CONST area+3 LOAD2 SEX16",
    "overlapping stores": f"CONST area {INDEX} ADD {A} STORE4 CONST area+4 LOAD4",
    "an indexed load": f"CONST area {A} STORE4 CONST area {INDEX} ADD LOAD1",
    "a merge of unequal widths": f"CONST area {A} STORE4 {A} {B} LTI @on CONST area+2 {B} "
    "STORE2\n@on: CONST area LOAD4",
    "a float or an int": f"CONST area {A} STORE4 {A} {B} LTI @on CONST area {B} CVIF "
    "STORE4\n@on: CONST area LOAD4",
    "an operand across a branch": f"{A} {A} {B} GTU @on CONST 3 MULI\n@on: CONST 1 ADD",
    "a block copy": "CONST area LOCAL @args BLOCK_COPY 8 CONST area+2 LOAD4",
    "memory traps": f"CONST area ARG 8 {A} ARG 12 CONST 6 ARG 16 CONST trap_memset CALL POP "
    "CONST area+1 ARG 8 "
    "LOCAL @args+4 ARG 12 CONST 2 ARG 16 CONST trap_memcpy CALL CONST area LOAD4 ADD",
    "a counted loop": f"LOCAL 8 {INDEX} STORE4 CONST @test JUMP\n@body: LOCAL @args {A} CONST "
    "3 MULI STORE4 "
    f"LOCAL 8 LOCAL 8 LOAD4 CONST 1 SUB STORE4\n@test: LOCAL 8 LOAD4 CONST 0 GTI @body {A}",
    "recursion": f"{INDEX} CONST 0 NE @more {A} LEAVE\n@more: {A} CONST 5 ADD ARG 8 {INDEX} "
    "CONST 1 SUB ARG 12 CONST f CALL",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_memory_and_control_flow_are_the_interpreters(name):
    assert_terms_match_the_interpreter(probe_of(PROGRAMS[name]))


@pytest.mark.parametrize("trap", ["sqrt", "floor", "ceil", "sin", "cos", "atan2"])
def test_math_traps_are_the_interpreters(trap):
    body = f"{A} ARG 8 {B} ARG 12 CONST trap_{trap} CALL"
    assert_terms_match_the_interpreter(probe_of(body, "f32", "f32"))


@pytest.mark.parametrize("profile", ["default", "quake3e-jit"])
def test_snap_vector_is_the_interpreters(profile):
    body = "LOCAL @args ARG 8 CONST trap_SnapVector CALL POP " + B
    assert_terms_match_the_interpreter(probe_of(body, "f32", "f32", profile))


def test_a_slice_with_operands_locals_and_a_supplied_result():
    probe = probe_of(
        "CONST 0 LOCAL 8 LOAD4 ADD CONST g CALL SUB CONST area LOAD1 SEX8 MULI",
        rest="g: ENTER 8 CONST 1 LEAVE PUSH LEAVE",
        entry=2,
        stop=12,
        inputs={
            "a": Operand(0, "i32"),
            "b": Local(8, "i32"),
            "c": ResultOf("g", "i32"),
            "d": At("area", "i8"),
        },
        outputs={"r": Operand(0, "u32")},
    )
    assert_terms_match_the_interpreter(probe)


def test_a_divide_fault_is_a_difference_unless_the_port_fails_too(tmp_path):
    source = """
        def guarded(a, b): return 0 if b == 0 else a % b
        def bare(a, b): return a % b
    """
    guarded, bare = functions(tmp_path, source, "guarded", "bare")
    probe = probe_of(f"{A} {B} MODI")
    assert "divide fault" in prove(guarded, probe, assume="0 <= a < 64 and 0 <= b < 64").expected
    assert prove(bare, probe, assume="0 <= a < 64 and 0 <= b < 64", count=20)


def test_a_trap_that_needs_an_engine_is_never_proved(tmp_path):
    (port,) = functions(tmp_path, "def f(a, b): return 0", "f")
    rare = probe_of(f"{A} CONST 123456 NE @on CONST trap_Trace CALL POP\n@on: CONST 0")
    assert "trap 24 (Trace) is not modelled" in prove(port, rare, count=20).reason
    assert prove(port, rare, assume="a < 100", count=20)
    with pytest.raises(BadInput, match="trap 24"):
        prove(port, probe_of("CONST trap_Trace CALL"), count=20)


def test_a_port_is_proved_through_calls_a_switch_and_a_loop(cli):
    arguments = (
        "--against",
        f"{EXAMPLE}/probes.py:roll",
        "--qvm",
        EXAMPLE / "example.qasm",
        "--json",
    )
    proof = cli("prove", f"{EXAMPLE}/porting/port.py:roll", *arguments, "--count", 50)
    assert (proof.status, proof.json["domain"]["surface"]) == (0, "every i32")
    assert cli("prove", f"{EXAMPLE}/porting/port.py:first_try", *arguments).status == 1


def test_a_proof_holds_for_one_profile_and_in_range_narrows_it():
    port = f"{REPOSITORY}/examples/prove/ports.py:slow_down"
    probe = load_object(f"{EXAMPLE}/probes.py:slow_down").bind(
        EXAMPLE / "example.qasm", profile="ioq3-jit"
    )
    assert prove(port, probe, count=50).status == "counterexample"
    assert prove(port, probe, count=50, in_range=True).assumptions[0] == "0 <= speed <= 1000"
    assert prove(port, probe, count=50, in_range=True)


@pytest.mark.parametrize("name", probes.__all__)
def test_urban_terrors_ports_are_proved_for_every_input(name, game_file):
    probe = getattr(probes, name).bind(game_file("urt434-qagame"))
    proof = prove(getattr(ports, name), probe, count=20, budget=600)
    assert (proof.status, proof.assumptions) == ("proved", ())


@pytest.mark.parametrize("name", ["cmdscale", "accelerate", "friction", "queue_event"])
def test_faults_planted_in_them_are_found(name, game_file, tmp_path):
    probe = getattr(probes, name).bind(game_file("urt434-qagame"))
    for right, wrong in FAULTS[name]:
        (port,) = functions(tmp_path, inspect.getsource(ports).replace(right, wrong), name)
        assert prove(port, probe, count=20, budget=600).status == "counterexample", wrong
