"""Bytecode translated to the IR gives what the QVM interpreter and real engines give."""

import pytest

from samebits.ir import text, verifier
from samebits.ir.interpreter import Interpreter
from samebits.qvm import assemble, load_image
from samebits.qvm.cases import Case
from samebits.qvm.faults import DEFAULT_BUDGET, Fault
from samebits.qvm.profiles import PROFILES
from samebits.qvm.runner import InterpreterEngine, case_profile, run_cases
from samebits.qvm.to_ir import Translator
from samebits.support.files import read_json_lines
from tests.ir.engine import IrEngine
from tests.qvm.core.programs import operation
from tests.qvm.core.test_captures import COLUMNS, COUNTS, cases_of
from tests.qvm.jit.random_programs import random_program


def outcome(engine, case):
    try:
        return engine.run(case)
    except Fault:
        return "fault"


@pytest.mark.parametrize("name", COUNTS)
def test_every_captured_case_matches(shared, game_file, name):
    image = load_image(game_file(name))
    engine = IrEngine(image, case_profile("default"), DEFAULT_BUDGET)
    results = list(run_cases(image, cases_of(shared, name), engine=engine))
    assert len(results) == COUNTS[name]
    assert [result.to_json() for result in results if not result.same] == []
    functions = list(engine.module.functions.values())
    assert [each for f in functions for each in verifier.problems(f, engine.module)] == []


@pytest.mark.parametrize("profile", PROFILES)
def test_random_programs_match_the_qvm_interpreter(profile):
    finished = 0
    for seed in range(20):
        image, cases = random_program(seed)
        engines = [
            kind(image, case_profile(profile), DEFAULT_BUDGET)
            for kind in (IrEngine, InterpreterEngine)
        ]
        for case in cases:
            ours, oracle = (outcome(engine, case) for engine in engines)
            assert ours == oracle, case.name
            finished += ours != "fault"
    assert finished > 80


@pytest.mark.parametrize("profile", PROFILES)
def test_all_94_opcode_edges(shared, profile):
    for _, edge in read_json_lines(shared / "captures/qvm/opcode_edges.jsonl.gz"):
        source = operation(edge["op"], [f"CONST {word}" for word in edge["operands"]])
        image = assemble(f"ENTER 64 {source} LEAVE")
        got = outcome(IrEngine(image, case_profile(profile), DEFAULT_BUDGET), Case("edge", 0))
        assert (got if got == "fault" else got.returned) == edge["result"][COLUMNS[profile]], edge


@pytest.mark.parametrize("profile", PROFILES)
def test_translations_are_well_typed_and_their_text_reads_back(profile):
    image, _ = random_program(5)
    module = Translator(image, PROFILES[profile]).module()
    for entry in image.entries:
        assert verifier.problems(module.function_at(entry), module) == []
    assert text.show(text.parse(text.show(module))) == text.show(module)


def test_a_slice_takes_and_gives_its_operand_stack():
    image = assemble("ENTER 8 CONST 2 CONST 3 ADD CONST 4 MULI LEAVE")
    translator = Translator(image, stop=5)
    interpreter = Interpreter(translator.module(), {})
    assert interpreter.run(translator.function(3), [0, 10, 20]).values == (30, 4)
