"""Probes whose names lead through pointers, and whose traces are inputs."""

import re
from dataclasses import replace

import pytest

from samebits import BadInput, check, f32, prove
from samebits.ports.modules import load_object
from samebits.qvm import Argument, At, Machine, QvmProbe, ResultOf, Returned, TraceOf
from samebits.qvm.probes.generation.coverage import cover
from tests.resources import REPOSITORY

# `move` traces along the velocity if the needle is set, then once more, and then calls `feel`.
SOURCE = """
.module game
.space pm 4
vmMain: ENTER 8  CONST 0  LEAVE
move: ENTER 100
    .define @ps 36
    .define @hit 40
    LOCAL @ps  CONST pm LOAD4 LOAD4  STORE4
    LOCAL @ps LOAD4 CONST 24 ADD LOAD4  CONST 16 RSHI  CONST 77 NE @always
    LOCAL @hit ARG 8  LOCAL @ps LOAD4 ARG 12  CONST 0 ARG 16  CONST 0 ARG 20
    LOCAL @ps LOAD4 ARG 24  CONST 5 ARG 28  CONST 1 ARG 32
    CONST pm LOAD4 CONST 8 ADD LOAD4 CALL POP
    LOCAL @ps LOAD4 CONST 32 ADD  LOCAL @ps LOAD4 CONST 28 ADD LOAD4  STORE4
@always:
    LOCAL @hit ARG 8  LOCAL @ps LOAD4 ARG 12  CONST 0 ARG 16  CONST 0 ARG 20
    LOCAL @ps LOAD4 CONST 12 ADD ARG 24  CONST 6 ARG 28  CONST 1 ARG 32
    CONST pm LOAD4 CONST 8 ADD LOAD4 CALL POP
    LOCAL @ps LOAD4 ARG 8
    LOCAL @ps LOAD4  LOCAL @hit+8 LOAD4  LOCAL @hit+12 LOAD4 MULF  CONST feel CALL ADDF  STORE4
    CONST pm LOAD4 CONST 5 ADD LOAD1 SEX8  LEAVE
    PUSH LEAVE
feel: ENTER 100
    LOCAL 40 ARG 8  LOCAL @args LOAD4 ARG 12  CONST 0 ARG 16  CONST 0 ARG 20
    LOCAL @args LOAD4 ARG 24  CONST 7 ARG 28  CONST 1 ARG 32  CONST trap_Trace CALL POP
    LOCAL 72 LOAD4  LEAVE
    PUSH LEAVE
"""
NAMES = """
[functions]
feel = { at = FEEL, parameters = ["ps: *state_t"] }
[globals]
pm = { at = PM, type = "*move_t" }
[structs.move_t]
size = 12
fields.ps = { at = 0, type = "*state_t" }
fields.forward = { at = 4, type = "i8" }
fields.up = { at = 5, type = "i8" }
fields.trace = { at = 8, parameters = ["result"] }
[structs.state_t]
size = 36
fields = { origin = { at = 0, type = "vec3" }, goal = { at = 12, type = "vec3" }, needle = 24, stamina = 28, spent = 32 }
"""  # noqa: E501


@pytest.fixture
def game(tmp_path):
    path, names = tmp_path / "game.qasm", tmp_path / "names.toml"
    path.write_text(SOURCE)
    lookup = Machine(path).lookup
    text = NAMES.replace("FEEL", str(lookup.callee("feel")))
    names.write_text(text.replace("PM", str(lookup.address("pm"))))
    return path, names


MOVE = QvmProbe(
    "move",
    entry="move",
    inputs={
        "goal": At("pm.ps.goal[0]"),
        "needle": At("pm->ps->needle", choices=(0, 77 << 16)),
        "up": At("g.pm.up"),
        "first": TraceOf("move.fraction"),
        "second": TraceOf("move[1].fraction"),
        "slope": TraceOf("feel.normal[2]"),
    },
    outputs={
        "x": At("pm.ps.origin[0]"),
        "result": Returned("i32"),
        "skipped": TraceOf("move[0].asked.skip"),
        "aim": TraceOf("move[1].asked.end[0]"),
    },
)


def move(goal, needle, up, first, second, slope):
    if needle >> 16 == 77:
        return f32(f32(second * goal) + slope), up, 5, goal
    return f32(f32(first * goal) + slope), up, 6, 0.0


def bind(game, **changes):
    return replace(MOVE, names=[game[1]], **changes).bind(game[0])


def test_traces_are_counted_for_each_function_when_run_and_when_proved(game):
    probe = bind(game)
    assert [field.type for field in probe.inputs] == ["f32", "i32", "i32", "f32", "f32", "f32"]
    assert set(probe.run(probe.generate(50))["skipped"]) == {5, 6}
    assert check(move, probe, count=200).same
    assert prove(move, probe).status == "proved"

    def miscounting(goal, needle, up, first, second, slope):
        return move(goal, needle, up, first, first, slope)

    assert prove(miscounting, probe).status == "counterexample"


def test_a_trace_that_is_not_named_hits_nothing(game):
    probe = bind(
        game,
        inputs={"goal": At("pm.ps.goal[0]"), "slope": TraceOf("feel.normal[2]")},
        outputs={"x": At("pm.ps.origin[0]")},
    )
    assert probe.run({"goal": [3.0], "slope": [0.5]})["x"].tolist() == [3.5]
    assert prove(lambda goal, slope: f32(f32(1.0 * goal) + slope), probe).status == "proved"


def test_fixed_values_have_their_fields_type_and_may_place_a_structure(game):
    memory = {"pm.up": -3, "pm.forward": 1, "pm.ps.goal": [2, 0, 0], "pm": 400, "pm.ps": 800}
    probe = bind(
        game,
        memory=memory,
        inputs={"first": TraceOf("move.fraction")},
        outputs={"x": At(800), "result": Returned("i32")},
    )
    assert [each.tolist() for each in probe.run({"first": [0.25]}).values()] == [[0.5], [-3]]


def test_a_path_may_start_from_a_parameter(game):
    probe = bind(
        game,
        entry="feel",
        inputs={"y": At("ps.origin[1]")},
        outputs={"y": TraceOf("feel.asked.start[1]")},
    )
    assert probe.run({"y": [7.5]})["y"].tolist() == [7.5]


def test_a_machine_follows_the_pointers_that_it_holds(game):
    machine = Machine(game[0], names=[game[1]])
    with pytest.raises(BadInput, match="pm is a null pointer"):
        machine.read("pm.ps.stamina")
    machine.write("pm", 400)
    machine.write("pm.ps", 800)
    machine.write("pm.ps.stamina", 9)
    assert machine.read(828, "i32") == 9


@pytest.mark.parametrize(
    ("place", "message"),
    [
        (At("pm.ps.stamna"), "no field 'stamna'"),
        (At("pm.ps.origin"), "is vec3, not one number"),
        (At("pm.ps"), "other names lead through pm.ps"),
        (At("*pm.up"), "not a pointer"),
        (TraceOf("move"), "not a field of a trace"),
        (TraceOf("move.asked.mask"), "can only be an output"),
        (TraceOf("move.plane_type", "i32"), "is u8, not i32"),
        (TraceOf("move[0].fraction"), "in the same place"),
        (ResultOf("Trace"), "a trace returns nothing"),
        (Argument(-1), "not a place"),
    ],
)
def test_a_bad_name_is_refused(game, place, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        bind(game, inputs={**MOVE.inputs, "extra": place})


@pytest.mark.parametrize(
    ("has_names", "stamina", "spent"),
    [(True, "ps_stamina", "ps_spent"), (False, "pm_0_28", "pm_0_32")],
)
def test_a_draft_has_the_fields_that_no_run_reaches(game, cli, tmp_path, has_names, stamina, spent):
    names = ["--names", game[1]] if has_names else []
    assert cli("qvm", "draft", game[0], "move", *names, "-o", tmp_path / "p.py").status == 0
    declared = load_object(f"{tmp_path / 'p.py'}:probe")
    assert {stamina, "move_1_fraction", "move_0_end_0", "feel_0_normal_2"} <= set(declared.inputs)
    assert spent in declared.outputs and "feel_0_fraction" not in declared.inputs
    coverage = cover(declared.bind(game[0]).plan, effort=50_000)
    assert coverage.faults == 0 and coverage.unreached


def test_the_draft_of_air_move_has_the_shipped_names(cli, game_file):
    source = cli("qvm", "draft", game_file("urt434-qagame"), "air_move", "--json").json["source"]
    for place in ('At("pm.ps.stamina", "i32"', 'At("pm.ps.items[15]"', '"slide_move[3].normal[2]"'):
        assert place in source
    assert not re.search(r'At\((\d|"\*)', source)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("wall_jump", "<= -450", "< -450"), ("ledge_grab", '["left_hand"] != 1', '["left_hand"] < 1')],
)
def test_the_wall_jump_and_the_ledge_grab_are_proved(game_file, tmp_path, name, old, new):
    ports, probes = (REPOSITORY / f"examples/urt/{file}.py" for file in ("walls", "wall_probes"))
    probe = load_object(f"{probes}:{name}").bind(game_file("urt434-qagame"))
    assert check(f"{ports}:{name}", probe, count=300).same
    assert prove(f"{ports}:{name}", probe).status == "proved"
    (tmp_path / "wrong.py").write_text(ports.read_text().replace(old, new))
    assert prove(f"{tmp_path / 'wrong.py'}:{name}", probe).status == "counterexample"
