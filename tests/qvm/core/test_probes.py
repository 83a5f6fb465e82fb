from dataclasses import replace

import numpy as np
import pytest

from samebits import BadInput, check, f32
from samebits.ports.modules import load_object
from samebits.qvm import Argument, At, Local, Operand, QvmProbe, ResultOf, Returned, load_image
from samebits.qvm.arithmetic import as_float
from samebits.qvm.opcodes import signed
from samebits.qvm.probes.draft_cases import function_cases
from samebits.qvm.probes.generation.coverage import cover
from samebits.qvm.runner import run_cases
from tests.qvm.core.programs import EXAMPLE, EXAMPLES, arg, example_probe, function


def slow_down(speed, friction, dt, *, windy=lambda speed: speed > 250):
    loss = f32(friction * dt)
    if windy(speed):
        loss = f32(loss + f32(f32(f32(f32(0.0025) * speed) * speed) * dt))
    return f32(speed - loss) if loss < speed else 0.0


def bound(body, inputs, rest="", **options):
    declared = QvmProbe("test", entry=0, inputs=inputs, outputs={"r": Returned("i32")}, **options)
    return declared.bind(function(body, rest), engine="interpreter")


def test_generated_cases_pass_a_right_port_and_catch_a_wrong_threshold():
    probe = example_probe("slow_down").bind(EXAMPLE, engine="interpreter")

    def wrong(speed, friction, dt):
        return slow_down(speed, friction, dt, windy=lambda speed: speed >= 250)

    assert check(slow_down, probe, count=500).same
    assert not check(wrong, probe, count=50).same


def test_generation_is_seeded_and_stays_in_range():
    inputs = {
        "x": Argument(0, low=-0.1, high=0.3),
        "flags": Argument(1, "i32", bits=0x8000_0005),
        "byte": Argument(2, "i8"),
        "pick": Argument(3, "u32", choices=(3, 4_000_000_000)),
    }
    probe = bound(f"{arg(0)} CONST 5.0 GTF @a {arg(1)} CONST 7 EQ @a @a: CONST 0 LEAVE", inputs)
    first, again, other = (probe.generate(3000, seed=seed) for seed in (1, 1, 2))
    assert all(
        first[name].tobytes() == again[name].tobytes() != other[name].tobytes() for name in inputs
    )
    assert -0.1 <= float(first["x"].min()) < float(first["x"].max()) <= 0.3
    assert len(set(first["flags"])) == 8 and not (first["flags"] & 0x7FFF_FFFA).any()
    assert (first["byte"].min(), first["byte"].max()) == (-128, 127)
    assert set(first["pick"].tolist()) == {3, 4_000_000_000}


def test_the_search_passes_nested_needles_and_every_case_of_a_wide_switch():
    cases = " ".join(f"@case{n}" for n in range(30))
    body = f"""
        .words @table {cases}
        {arg(0)} CONST 3 MULI CONST 1234567 SUB CONST 2 NE @no
        {arg(1)} {arg(1)} MULF {arg(2)} ADDF CONST 777.25 NEF @no
        {arg(3)} CONST 5000 LTI @no {arg(3)} CONST 5029 GTI @no
        {arg(3)} CONST 2 LSH CONST @table-20000 ADD LOAD4 JUMP
        {" ".join(f"@case{n}: CONST {n} LEAVE" for n in range(30))}
        @no: CONST -1 LEAVE"""
    wide = {"low": -(10**6), "high": 10**6}
    inputs = {
        "a": Argument(0, "i32", **wide),
        "x": Argument(1),
        "y": Argument(2),
        "k": Argument(3, "i32", **wide),
    }
    probe = bound(body, inputs)
    coverage = cover(probe.plan)
    assert (coverage.unreached, coverage.missed) == ((), ())
    assert set(probe.run(coverage.inputs)["r"]) == set(range(-1, 30))


def test_coverage_lists_what_stayed_unreached_and_why():
    body = f"""{arg(0)} CONST 10 LEI @small CONST 1 LEAVE
        @small: CONST cvar LOAD4 CONST 0 EQ @off CONST 2 LEAVE
        @off: CONST 9 {arg(0)} DIVI LEAVE"""
    coverage = cover(bound(body, {"n": Argument(0, "i32", low=0, high=10)}, ".space cvar 4").plan)
    assert [(way.instruction, way.inputs) for way in coverage.missed] == [(4, ("n",)), (10, ())]
    assert coverage.unreached == ((5, 6), (11, 12))
    assert coverage.faults == 1 and "divide fault" in coverage.first_fault


def test_a_search_that_runs_out_of_effort_says_so():
    assert cover(example_probe("roll").bind(EXAMPLE).plan, effort=5000).cut_short


@pytest.mark.parametrize(
    ("name", "thresholds"), [("cmdscale", [80, 10]), ("landing", [1.0, 7.0, 30.0, 45.0, 300.0])]
)
def test_urban_terrors_thresholds_are_found_untold(game_file, name, thresholds):
    probe = load_object(f"samebits.urt.probes:{name}").bind(game_file("urt434-qagame"))
    found = {
        (as_float if each.op.name.endswith("F") else signed)(each.closest["equal"].decision.b): max(
            abs(approach.decision.steps) for approach in each.closest.values()
        )
        for each in cover(probe.plan).comparisons
        if len(each.closest) == 3
    }
    # The score is a square, which skips up to three floats in four.
    assert all(
        found[threshold] <= (4 if threshold in (1, 7, 30, 45) else 1) for threshold in thresholds
    )


def test_cover_writes_a_capture_that_check_reads(cli, tmp_path):
    spec = f"{EXAMPLES / 'probes.py'}:slow_down"
    outcome = cli("qvm", "cover", spec, "--qvm", EXAMPLE, "-o", tmp_path / "c.csv", "--json")
    assert outcome.json["instructions"] == {"covered": 41, "reachable": 41}
    verdict = check(slow_down, tmp_path / "c.csv")
    assert verdict.exact == verdict.total == len(outcome.json["rows"])


def test_a_slice_with_locals_operands_and_a_supplied_result():
    probe = QvmProbe(
        "slice",
        entry=2,
        stop=8,
        inputs={
            "top": Operand(0, "i32"),
            "local": Local(8, "i16"),
            "answer": ResultOf("trap:5", "i32"),
        },
        outputs={"total": Operand(0, "i32"), "low": Local(8, "i8")},
    ).bind(function("CONST 1 LOCAL 8 LOAD2 ADD CONST -6 CALL MULI LEAVE"))
    outputs = probe.run({"top": [1, 2], "local": [0x1FF, 3], "answer": [2, -1]})
    assert {name: values.tolist() for name, values in outputs.items()} == {
        "total": [1024, -5],
        "low": [-1, 3],
    }
    assert probe.provenance()["supplied"] == [-6]
    assert cover(probe.plan).instructions == 6


def test_auto_and_both_engines_agree():
    results = []
    for engine in ("interpreter", "jit", "auto"):
        probe = example_probe("roll").bind(EXAMPLE, engine=engine)
        results.append(np.array(list(probe.run(probe.generate(1000)).values())).tobytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
def test_a_fault_names_the_row_and_its_inputs(engine):
    declared = QvmProbe(
        "f", entry=0, inputs={"n": Argument(0, "i32")}, outputs={"r": Returned("i32")}
    )
    probe = declared.bind(function(f"CONST 9 {arg(0)} DIVI LEAVE"), engine=engine)
    with pytest.raises(BadInput, match=r"row 2 \(n=0\): divide fault.* at instruction 4"):
        probe.run({"n": [3, 0]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sha256": "ab" * 32}, "is for the binary with sha256 abab"),
        ({"entry": 97}, "does not start a function"),
        ({"inputs": {"a": At(8), "b": At(10, "u8")}}, "a and b are in the same place"),
        ({"inputs": {"a": At(1 << 20)}}, "outside memory"),
        ({"inputs": {"a": At(8, "f64")}}, "no type 'f64'"),
        ({"inputs": {"a": At(8, low=2, high=1)}}, "range of a is empty"),
        ({"inputs": {"a": At(8, "u8", high=300)}}, "does not fit in u8"),
        ({"inputs": {"a": Returned()}}, "a cannot be"),
        ({"outputs": {}}, "at least one input and one output"),
    ],
)
def test_a_bad_declaration_is_refused_when_bound(change, message):
    with pytest.raises(BadInput, match=message):
        replace(example_probe("slow_down"), **change).bind(EXAMPLE)


def test_a_drafted_probe_finds_the_pointer_the_fields_and_their_types(cli, tmp_path):
    assert cli("qvm", "draft", EXAMPLE, "roll", "-o", tmp_path / "drafted.py").status == 0
    probe = load_object(f"{tmp_path / 'drafted.py'}:probe").bind(EXAMPLE)
    floats = {f"arg0_{offset}": "f32" for offset in range(0, 24, 4)}
    assert {field.name: field.type for field in probe.outputs} == {**floats, "arg0_28": "i32"}
    assert {field.name for field in probe.inputs} == {*floats, "arg0_24", "arg0_28", "arg1"}
    assert cover(probe.plan).unreached == ()


def test_cases_for_a_bare_function_reach_its_branches():
    image = load_image(EXAMPLE)
    results = list(run_cases(image, function_cases(image, 66, 40)))
    grips = {as_float(result.outcome.returned) for result in results}
    assert (len(results), grips) == (40, {0, f32(0.7), 12, 35, 90})
