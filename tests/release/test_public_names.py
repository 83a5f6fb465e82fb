"""A program written against the release: each public name, with the arguments that it documented.

It passes against the release itself (see `recorder.py`). If it fails, mend samebits and not this.
"""

import importlib.util
import math
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import samebits
from samebits import bsp, f32, factorio, guards, qvm, urt
from samebits.qvm import Argument, At, Local, Operand, QvmProbe, ResultOf, Returned
from samebits.urt import ports, probes
from tests.release.recorder import PORTS, QVM, furnish

ROWS = "examples/foreign/drag.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    furnish(tmp_path)


def drag(speed, dt, friction=6.0, rounds=False):
    narrow = f32 if rounds else float
    return speed - narrow(narrow(speed * friction) * dt)


exact_drag = partial(drag, rounds=True)


def test_arithmetic():
    assert f32(0.1) == 0.10000000149011612
    assert samebits.fma(0.1, 10, -1) == 2.0**-54
    assert samebits.fma(f32(0.1), 10, -1, bits=32) == 2.0**-26


def test_check():
    verdict = samebits.check(drag, ROWS, ignore_zero_sign=True, ignore_nan_payload=True)
    assert isinstance(verdict, samebits.Verdict) and not verdict and not verdict.same
    assert (verdict.status, verdict.exact, verdict.total) == ("different", 42, 100)
    assert (verdict.worst_ulp, verdict.worst_abs, verdict.narrowed) == (40, 40 * 2.0**-20, 36)
    assert verdict.port == verdict.provenance["probe"] == "drag" and not verdict.first_divergence
    assert verdict.histogram["1"] == 31 and not verdict.carried and verdict.notes
    (output,) = verdict.outputs
    assert (output.name, output.type, output.exact, output.worst_ulp) == ("result", "f32", 42, 40)
    failure = verdict.simplest_failure
    assert (failure.row, failure.call[:5], len(failure.differences)) == (38, "drag(", 1)
    assert list(failure.inputs) == ["speed", "dt"]
    assert samebits.check(
        lambda v, dt, rounds: drag(v, dt, rounds=rounds),
        Path(ROWS),
        rename={"speed": "v"},
        inputs=["v", "dt"],
        outputs=["result"],
        constants={"rounds": True},
    )
    assert samebits.check(exact_drag, samebits.load_port(f"{PORTS}:drag"), count=50).total == 50


def test_a_port_may_return_a_tuple_a_dict_or_a_dataclass_and_carry_its_state():
    @dataclass
    class Body:
        x: float
        n: int

    x, n = np.float32([1, 2, 4]), np.int32([0, 1, 2])
    rows = samebits.Capture({"in.x": x, "in.n": n, "out.x": x * 2, "out.n": n + 1})
    for result in (lambda x, n: (x, n), lambda x, n: {"n": n, "x": x}, Body):
        verdict = samebits.check(lambda x, n, made=result: made(x * 2, n + 1), rows, carry=True)
        assert verdict.same and len(verdict.carried) == 2


@pytest.mark.parametrize(
    ("table", "port"),
    [
        ("x,result,\n1.5,3.0,\n2.5,5.0,\n", lambda x: x * 2),
        (",x,result\n0,1.5,3.0\n1,2.5,5.0\n", lambda x: x * 2),
        ("case,x,result\nlow,1.5,3.0\nhigh,2.5,5.0\n", lambda x: x * 2),
        ("x,result,remark\n1.5,3.0,low\n2.5,5.0,\n", lambda x: x * 2),
        ("x,result,remark\n1.5,3.0,\n2.5,5.0,\n", lambda x: x * 2),
        ("x,result\n1.5,3.0\n# 9.5,0.0\nx,result\n2.5,5.0\n", lambda x: x * 2),
        ("x,result\n10000000000,20000000000\n1,2\n", lambda x: x * 2.0),
        ("x,result\n0x3fc00000,0x40400000\n0x0,0x0\n", lambda x: x * 2),
        ("x:u32,result:u32\n1,4294967295\n2,4294967294\n", lambda x: -x),
        ("x:u32,result:i32\n1,1\n2,2\n", lambda x: x + 2**40),
    ],
)
def test_tables_that_matched_still_do(table, port):
    Path("rows.csv").write_text(table)
    verdict = samebits.check(port, "rows.csv")
    assert verdict.same and verdict.total == 2


def test_capture():
    ranges = ["speed:f32=0..900", "dt=0..0.2"]
    rows = samebits.capture(exact_drag, inputs=ranges, outputs=["result:f32"], count=20, seed=1)
    again = samebits.capture(exact_drag, rows=ROWS, inputs=["speed", "dt"])
    assert (len(rows), len(again)) == (20, 100)
    for name in ("a.csv", "a.tsv", "a.jsonl.gz", "a.json", "a.npz"):
        samebits.write_capture(rows, name)
        stored = samebits.read_capture(name)
        assert stored.columns["out.result"].tobytes() == rows.columns["out.result"].tobytes()
        assert stored.provenance == rows.provenance


def test_bad_input():
    with pytest.raises(samebits.BadInput) as raised:
        samebits.load_port("drag.py:drog")
    assert "drog" in raised.value.message and "drag" in raised.value.hint


@pytest.mark.parametrize("ending", ["", "import time; time.sleep(600)"])
def test_a_command_need_not_end_after_its_last_answer(ending):
    Path("port.py").write_text(
        "import json, sys\n"
        f"for line in sys.stdin: print(json.loads(line)['x'] * 2, flush=True)\n{ending}"
    )
    port = samebits.load_port(f'cmd:"{sys.executable}" -S port.py', timeout=3)
    assert samebits.check(port, samebits.Capture({"x": np.float32([1]), "y": np.float32([2])}))


def test_a_module_that_the_program_loaded_from_elsewhere_can_be_named(monkeypatch):
    spec = importlib.util.spec_from_file_location("my_plugin", "examples/foreign/drag.py")
    monkeypatch.setitem(sys.modules, "my_plugin", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    assert samebits.check("my_plugin:drag", ROWS).exact == 42


def test_ablate():
    assert [trial.exact for trial in samebits.ablate(drag, ROWS)] == [42, 100]
    trials = samebits.ablate(exact_drag, ROWS, {"friction": [6.0, 5.0]}, ignore_zero_sign=True)
    assert [trial.changes for trial in trials] == [{}, {"friction": 5.0}]


def test_guards():
    guards.assert_same_bits(exact_drag, ROWS, ignore_zero_sign=True)
    guards.assert_within(drag, ROWS, absolute=1e-4, ulps=40, relative=1e-6, gain="speed")
    guards.assert_fails({"binary64": drag}, ROWS, ulps=39)
    guards.assert_same_words([0.1], [f32(0.1)], word_type="f32")
    guards.assert_pinned({"water": 0.25}, "pins.json", update=True)
    guards.assert_pinned({"water": 0.25}, "pins.json")
    for fails in (
        lambda: guards.assert_same_bits(drag, ROWS),
        lambda: guards.assert_within(drag, ROWS, ulps=39),
        lambda: guards.assert_fails({"exact": exact_drag}, ROWS),
        lambda: guards.assert_same_words(0.0, -0.0),
        lambda: guards.assert_pinned({"water": 0.3}, "pins.json", original={"water": 0.3}),
    ):
        with pytest.raises(AssertionError):
            fails()


def test_explain():
    explanation = samebits.explain("drag.py:drag", ROWS, budget=60, exclude=[], seed=0)
    assert isinstance(explanation, samebits.Explanation) and explanation.repaired
    assert [finding.kind for finding in explanation.findings] == ["precision"]
    assert (explanation.before.exact, explanation.after.exact) == (42, 100)
    assert explanation.held_out.exact == explanation.held_out.total > 0
    assert explanation.diff.startswith("---") and explanation.to_json()["status"] == "repaired"
    explanation.write("fixed.py")
    assert Path("fixed.py").read_text() == explanation.source
    assert samebits.check(explanation.port, ROWS) and samebits.check("fixed.py:drag", ROWS)


def test_fit():
    def port(speed, dt, friction):
        return drag(speed, dt, friction, rounds=True)

    fit = samebits.fit(port, ROWS, {"friction": (0, 20)}, budget=60)
    assert isinstance(fit, samebits.Fit) and (fit.status, fit.values) == ("exact", {"friction": 6})
    assert samebits.check(port, ROWS, constants=fit.values)


def test_prove():
    def doubled(x, factor=3):
        return x * factor

    def added(y):
        return y + y

    proof = samebits.prove(
        doubled,
        added,
        assume="0 <= x <= 1",
        finite=True,
        unroll=8,
        budget=30,
        rename={"y": "x"},
        outputs=["result:f32"],
        constants={"factor": 2},
        count=20,
        seed=1,
    )
    assert isinstance(proof, samebits.Proved) and isinstance(proof, samebits.Proof) and proof
    assert proof.status == proof.to_json()["verdict"] == "proved"
    assert samebits.prove(lambda y: y * 2, added, inputs=["y:i32=1..8"], exhaustive=True)
    refuted = samebits.prove(f"{PORTS}:drag_cached", f"{PORTS}:drag", count=20)
    assert isinstance(refuted, samebits.Refuted) and refuted.status == "counterexample"
    assert refuted.inputs["speed"].number == f32(319.97) and not refuted
    undecided = samebits.prove(lambda y: math.fsum([y, y]), added, assume="0 < y < 1", count=20)
    assert isinstance(undecided, samebits.Undecided) and undecided.reason and not undecided


def test_machine():
    machine = qvm.Machine(QVM, profile="ioq3-jit", module="game", budget=5000, log=True)
    machine.write("ball+12", [30.0, 40.0, 0.0], "f32")
    machine.supply("grip", lambda call: 10.0 * (call.args[0] + 1))
    machine.snapshot().save("before.json")
    machine.call("vmMain", 1, 500)
    assert machine.read("ball+12", "f32", 3) == [27.0, 36.0, 0.0]
    assert (66, "supplied") in [(e.target, e.handling) for e in machine.log if hasattr(e, "args")]
    assert not machine.dependence()

    machine.restore(qvm.Snapshot.load("before.json"))
    machine.start("vmMain", args=[1, 500])
    assert machine.resume(until="slow_down") is None and machine.next == 95
    assert machine.read(machine.frame + 8) == 50.0
    machine.watch("ball+12", 4, reads=False, pause=True)
    machine.resume()
    assert machine.read("ball+12", "f32", 2) == [27.0, 40.0]

    machine = qvm.Machine(qvm.load_image(QVM, module="game"))
    machine.call("vmMain", 0)
    assert list(machine.printed) == ["example game ready\n"]
    machine.reset()
    machine.record("trap_Print")
    machine.call("vmMain", 0)
    assert not machine.printed
    with pytest.raises(qvm.Fault):
        qvm.Machine(QVM, strict=True).call("roll", 44, 0.5)


SCALED = """.module game
scaled: ENTER 16  LOCAL 8 LOAD4  LOCAL 24 LOAD4  MULF
middle: CONST rate CALL  ADDF
end:    LEAVE  PUSH LEAVE
rate:   ENTER 8  CONST 1.0 LEAVE  PUSH LEAVE
"""


@pytest.mark.parametrize("engine", ["auto", "interpreter"])
def test_probes(engine):
    roll = QvmProbe(
        "roll",
        entry="roll",
        module="game",
        names=["examples/qvm/porting/names.toml"],
        arguments=["ball"],
        memory={"ball+24": 1},
        inputs={"vx": At("ball+12", "f32", low=-400, high=400), "dt": Argument(1, choices=[0.5])},
        outputs={"vx": At("ball+12"), "stops": At("ball+28", "i32")},
        budget=1000,
    ).bind(QVM, profile="default", engine=engine)
    assert roll.run({"vx": [50.0, 0.25], "dt": [0.5, 0.5]})["vx"].tolist() == [32.5, 0.0]

    scaled = QvmProbe(
        "scaled",
        entry="scaled",
        inputs={"a": Local(8), "b": Argument(0), "c": ResultOf("rate", "f32", low=0, high=1)},
        outputs={"result": Returned("f32")},
    ).bind(qvm.assemble(SCALED), engine=engine)
    assert samebits.check(lambda a, b, c: f32(a * b) + c, scaled, count=50)
    assert samebits.prove(lambda a, b, c: f32(a * b) + c, scaled, in_range=True, count=20)

    piece = QvmProbe(
        "piece",
        entry=6,
        stop=9,
        stack=[0],
        locals={8: 1.0},
        supplied={"rate": 4.0},
        inputs={"x": Operand(0), "flags": Local(12, "u8", bits=3)},
        outputs={"x": Operand(0)},
    ).bind(qvm.assemble(SCALED), engine=engine)
    assert piece.run({"x": [1.5], "flags": [1]})["x"].tolist() == [5.5]


def test_maps():
    level = bsp.load_map("yard.bsp", surface_or=2)
    assert isinstance(level, bsp.Map) and level.entities[0]["classname"] == "worldspawn"
    assert level.spawn_points[0] == bsp.SpawnPoint("info_player_deathmatch", (-100, 0, 24), 90)
    assert level.bounds()[1] == (512, 512, 256) and level.contents((-100, 0, -8), model=0) == 1
    query = {"mins": (-15, -15, -24), "maxs": (15, 15, 32), "mask": 1}
    trace = level.trace((-100, 0, 50), (-100, 0, -50), **query)
    assert isinstance(trace, bsp.Trace) and not (trace.all_solid or trace.start_solid)
    assert (trace.fraction, trace.end, trace.normal) == (f32(0.25875), (-100, 0, 24.125), (0, 0, 1))
    assert (trace.distance, trace.plane_type, trace.sign_bits) == (0, 2, 0)
    assert (trace.surface_flags, trace.contents, trace.entity) == (2, 1, 1022)
    words = level.trace_words([(-100, 0, 50)], [(-100, 0, -50)], **query)
    assert words.tobytes() == trace.to_bytes()


def test_simulator():
    player = urt.Simulator(
        "toy.qasm", "yard.bsp", spawn=0, cvars={"g_pace": 1}, profile="default", layout="toy.toml"
    )
    player.set({"origin": [0, 0, 100]})
    player.set_cvars({"g_gravity": 0})
    start = player.snapshot()
    keys = {"forward": 100, "right": 0, "up": 0, "buttons": "sprint", "weapon": 1}
    frame = player.step(urt.Command(milliseconds=16, yaw=0, pitch=0, **keys))
    assert isinstance(start, urt.Checkpoint) and isinstance(frame, urt.Frame)
    assert frame.state.tobytes() == player.state.tobytes() and frame.state.command_time == 16
    assert (frame.events, frame.command.forward, frame.move.trace_mask) == ((), 100, 1)
    assert tuple(player.view) == (0, 0) and isinstance(player.map, bsp.Map)
    player.restore(start)
    futures = urt.Command(forward=[[10, 20], [30, 40]])
    every = player.rollouts(futures, every_frame=True, threads=1)
    assert player.rollouts(futures, starts=every[:, -1]).command_time.tolist() == [32, 32]
    assert player.run(urt.Command(forward=[30, 40]))[-1].state.tobytes() == every[1, 1].tobytes()


QUEUE = "sequence event0 event1 parameter0 parameter1"
LEGS = "animation move_type legs_timer legs_animation"
URBAN_TERROR = {
    "cmdscale": "forward right up buttons stamina",
    "accelerate": "vx vy vz dx dy dz speed coefficient frame_time",
    "friction": "vx vy vz frame_time walking water_level surface_flags move_type move_flags "
    "player_flags entity_flags",
    "noclip": "x y z vx vy vz forward_x forward_y forward_z right_x right_y right_z forward right "
    "up buttons stamina frame_time",
    "stamina": "speed stamina moving_time health milliseconds buttons forward right move_flags "
    "frozen g_stamina",
    "landing": "entity z previous_z previous_vz gravity water_level surface_flags health move_type "
    "move_flags vx vy wall_jumps player_flags legs_timer legs_animation vz fall_damage bob_cycle "
    f"entity_flags {QUEUE}",
    "queue_event": f"event parameter {QUEUE}",
    "add_event": f"event {QUEUE}",
    "footstep_event": f"surface_flags {QUEUE}",
    "start_legs_animation": LEGS,
    "force_legs_animation": LEGS,
}


@pytest.mark.parametrize("name", URBAN_TERROR)
def test_urban_terror(name):
    """Their values are held by the captures in `tests/urt`."""
    arguments = {each: at for at, each in enumerate(URBAN_TERROR[name].split(), 1)}
    port, probe = getattr(ports, name), getattr(probes, name)
    assert port(**arguments) == port(*arguments.values())
    assert isinstance(probe, QvmProbe) and probe.inputs.keys() >= arguments.keys()


@pytest.fixture(scope="module")
def nauvis():
    return factorio.open_surface("nauvis", seed=123456, data=factorio.load_data(None, mods=None))


def test_expressions(nauvis):
    assert isinstance(nauvis, factorio.Surface) and nauvis.map_seed == nauvis.surface_seed == 123456
    assert nauvis.at("elevation", x=[0], y=[0], threads=1).view(np.uint32).tolist() == [0x417B031A]
    assert nauvis.grid("x + 10 * y", -1, 2, 2, 1).tolist() == [[19, 20]]
    expressions = ["map_seed", factorio.Highest(["x", "y"])]
    program = nauvis.compile(expressions, kernel="grid", multisample_step=1)
    seeds, highest = program.grid(0, 0, 2, 2, step=4, surface_seed=7)
    assert isinstance(program, factorio.Program) and seeds[0, 0] == 7
    assert highest.tolist() == [[0, 0], [1, 0]] and program.at([1], [2])[1].tolist() == [1]
    assert all(rule.name for rule in program.unconfirmed)


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("basis_noise", {}),
        ("multioctave_noise", {"octaves": 3, "persistence": 0.5}),
        ("variable_persistence_multioctave_noise", {"octaves": 3, "persistence": 0.5}),
    ],
)
def test_noise(nauvis, name, more):
    options = {"seed0": 5, "seed1": "rocks", "input_scale": 0.125, "output_scale": 2} | more
    options |= {"offset_x": 1, "offset_y": 3}
    text = ", ".join(f"{key} = {value!r}" for key, value in options.items())
    expected = nauvis.at(f"{name}{{x = x, y = y, {text}}}", [0.5, 9], [3, 4])
    assert getattr(factorio, name)([0.5, 9], [3, 4], **options).tobytes() == expected.tobytes()


def test_pictures_and_what_is_on_them(nauvis):
    window = {"size": 32, "center": (96, -25), "scale": 1, "layers": ["terrain", "ore"]}
    factorio.write_map(nauvis, "map.png", **window, threads=1)
    assert np.array_equal(Image.open("map.png"), factorio.draw_map(nauvis, **window))
    assert factorio.find_tiles(nauvis, (32, -64, 64, -32)).name_at(45, -60) == "deepwater"
    coal = factorio.find_ore_patches(nauvis, (-64, 0, 0, 32), threads=1)[0]
    assert (coal.resource, coal.entities, coal.amount, coal.cut) == ("coal", 181, 108_764, False)
    assert [round(each) for each in coal.center] == [-36, 17] and len(coal.outline) > 3
    x, y, prototype, orientation = factorio.find_cliffs(nauvis, (-320, -128, 128, 128))[0]
    assert (x % 4, y % 4, prototype) == (2, 2.5, "cliff") and "-to-" in orientation


def test_exchange_strings_and_search():
    settings = {"autoplace_controls": {"iron-ore": {"frequency": 2}}}
    string = factorio.encode_exchange(settings, data=factorio.load_data(), seed=42)
    decoded = factorio.decode_exchange(string)
    assert decoded["map_gen_settings"]["seed"] == 42 and factorio.encode_exchange(decoded) == string
    options = {"preset": "rail-world", "exchange": string, "settings": {"starting_area": 2}}
    surface = factorio.open_surface(**options)
    frequency = "var('control:iron-ore:frequency')"
    assert (surface.map_seed, surface.at(frequency, [0], [0])[0]) == (42, 2)
    high = {"measure": "max", "expression": f"map_seed * {frequency}", "within": 2, "at_least": 6}
    hits = factorio.search_seeds({"conditions": {"high": high}}, range(5), top=3, **options)
    found = [(hit.seed, hit.score, hit.values["high"]) for hit in hits]
    assert found == [(4, 8, 8), (3, 6, 6)]
