"""`--log`: judging a step function by one log."""

import subprocess
import sys

import pytest

import samebits
from samebits import BadInput, f32, fma
from tests.resources import REPOSITORY

EXAMPLES = REPOSITORY / "examples/logs"
DRAG = 0.9


def step(x, v, push):
    v = f32(f32(v * f32(0.97)) + push)
    return f32(x + v), v


def fused(x, v, push):
    v = fma(v, f32(0.97), push, bits=32)
    return f32(x + v), v


def record(path, game=step, *, every=1, teleport=None, ids=(1,), gone=()):
    lines, bodies = ["frame,id,x,v,push"], dict.fromkeys(ids, (f32(1.1), f32(0.3)))
    for frame in range(121):
        for entity in ids:
            push = f32((frame * 7 + entity) % 11 / 10 - 0.5)
            x, v = game(*bodies[entity], push)
            x, v = bodies[entity] = (900.0 if frame == teleport else x), v
            state = "," if frame % every else f"{x:.9g},{v:.9g}"
            lines += [] if (frame, entity) in gone else [f"{frame},{entity},{state},{push:.9g}"]
    path.write_text("\n".join(lines))
    return path


@pytest.fixture
def log(tmp_path):
    return tmp_path / "game.csv"


def test_one_fault_does_not_spoil_the_frames_after_it(log):
    def faulty(frame, id, x, v, push):
        x, v = step(x, v, push)
        return {"new_v": v, "x": x + ((frame, id) == (40, 2))}

    verdict = samebits.check(faulty, log=record(log, ids=(1, 2)))
    assert (verdict.exact, verdict.total) == (239, 240)
    assert (verdict.frame, verdict.entity, verdict.fields) == (40, 2, ("x",))
    assert verdict.free_run.frame == 40


def test_a_free_run_shows_a_step_that_keeps_more_bits_than_the_game(log):
    def wide(push, v, x):
        return x + step(x, v, push)[1], step(x, v, push)[1]

    verdict = samebits.check(wide, log=record(log))
    x, v = step(f32(1.1), f32(0.3), f32(-0.4))
    y, frame = x, 0
    while f32(y) == x:
        frame += 1
        x, v = step(x, v, f32((frame * 7 + 1) % 11 / 10 - 0.5))
        y += v
    assert verdict.same and verdict.free_run.frame == frame


def test_teleports_and_respawns_are_pointed_out_and_can_be_skipped(log, cli):
    record(log, teleport=50, ids=(1, 2), gone={(80, 2), (81, 2)})
    outcome = cli("check", f"{__file__}:step", "--log", log, "--json")
    assert outcome.status == 1 and outcome.json["frame"] == 50
    assert outcome.json["teleports"] == [{"frame": 50, "entity": 1}, {"frame": 50, "entity": 2}]
    assert "respawn: 82 (entity 2)" in " ".join(outcome.json["notes"])
    for skip in ("teleports", "50", "48..52"):
        assert cli("check", f"{__file__}:step", "--log", log, "--skip", skip).status == 0


def test_a_log_with_every_nth_state_is_stepped_with_each_frames_inputs(log):
    assert samebits.check(step, log=record(log, every=8)).total == 15
    assert samebits.check(step, log=log).same and not samebits.check(fused, log=log).same


def test_a_log_with_only_every_nth_row_is_stepped_too(log):
    def coast(x, v, frame):
        return step(x, v, f32(frame / 100))

    states = [(1.5, 2.5)]
    for frame in range(1, 51):
        states.append(coast(*states[-1], frame))
    log.write_text(
        "".join(f"frame={n} x={x} v={v}\n" for n, (x, v) in enumerate(states) if n % 5 == 0)
    )
    verdict = samebits.check(coast, log=log)
    assert verdict.same and verdict.total == 10


@pytest.mark.parametrize("every", [1, 4])
def test_fit_finds_a_constant_from_a_log(log, every):
    def unknown(x, v, push):
        v = f32(f32(v * f32(DRAG)) + push)
        return f32(x + v), v

    def with_parameter(x, v, push, drag):
        v = f32(f32(v * f32(drag)) + push)
        return f32(x + v), v

    for port in (unknown, with_parameter):
        result = samebits.fit(port, log=record(log, every=every))
        assert result.status == "exact" and f32(result.constants[0].value) == f32(0.97)


@pytest.mark.parametrize("every", [1, 4])
def test_a_library_and_a_command_serve_as_the_step(log, tmp_path, program, every):
    record(log, every=every)
    source, library, script = tmp_path / "step.c", tmp_path / "step.so", tmp_path / "step.py"
    source.write_text(
        "void step(float x, float v, float push, float *nx, float *nv)"
        "{ *nv = v * 0.97f + push; *nx = x + *nv; }"
    )
    build = [program("gcc"), "-shared", "-fPIC", "-ffp-contract=off", source, "-o", library]
    subprocess.run(build, check=True)
    names = {"inputs": ["x", "v", "push"], "outputs": ["x", "v"]}
    assert samebits.check(f"{library}:step", log=log, **names).same
    with pytest.raises(BadInput, match="--inputs"):
        samebits.check(f"{library}:step", log=log)
    script.write_text(
        "import json, struct, sys\n"
        "f32 = lambda a: struct.unpack('f', struct.pack('f', a))[0]\n"
        "for s in map(json.loads, sys.stdin):\n"
        "    v = f32(f32(s['v'] * f32(0.97)) + s['push'])\n"
        "    print(json.dumps({'x': f32(s['x'] + v), 'v': v}))\n"
    )
    assert samebits.check(f"cmd:{sys.executable} -S {script}", log=log).same


def test_explain_repairs_a_step_from_every_nth_state(log, tmp_path, cli):
    port = tmp_path / "port.py"
    port.write_text(
        "from samebits import f32\n\n\ndef step(x, v, push):\n"
        "    v = f32(f32(v * f32(0.97)) + push)\n    return f32(x + v), v\n"
    )
    record(log, fused, every=3, ids=(1, 2, 3))
    fixed = tmp_path / "fixed.py"
    outcome = cli("explain", f"{port}:step", "--log", log, "--json", "--write", fixed)
    assert [each["kind"] for each in outcome.json["findings"]] == ["fusion"]
    assert samebits.check(f"{fixed}:step", log=record(log, fused)).same


def test_a_program_built_with_and_without_fma_leads_to_its_fused_lines(tmp_path, program):
    logs = {}
    for name, flags in (
        ("plain", ["-ffp-contract=off"]),
        ("fused", ["-ffp-contract=fast", "-mfma"]),
    ):
        built = tmp_path / name
        command = [program("gcc"), "-O2", *flags, EXAMPLES / "orbit.c", "-o", built]
        if (
            subprocess.run(command).returncode
            or (run := subprocess.run([built], capture_output=True)).returncode
        ):
            pytest.skip("this processor has no -mfma")
        logs[name] = tmp_path / f"{name}.log"
        logs[name].write_bytes(run.stdout)
    result = samebits.diff(logs["plain"], logs["fused"])
    assert (result.frame, result.entity, result.kind, result.draws) == (4, 1, "last bit", 0)
    port = f"{EXAMPLES / 'orbit.py'}:step"
    assert samebits.check(port, log=logs["plain"]).same
    explanation = samebits.explain(port, log=logs["fused"])
    assert explanation.repaired
    assert [(each.kind, each.lines) for each in explanation.findings] == [("fusion", (9, 11))]
    in_c = samebits.explain(f"{EXAMPLES / 'orbit.c'}:step", log=logs["fused"])
    assert in_c.repaired
    assert [(each.kind, each.lines) for each in in_c.findings] == [("fusion", (13, 15))]


@pytest.mark.parametrize(
    ("port", "options", "message"),
    [
        (lambda x, w: x, {}, "takes 'w'"),
        (lambda x: {"speed": x}, {}, "returns none of its parameters"),
        (step, {"skip": "soon"}, "cannot skip"),
        (step, {"skip": "0..999"}, "no frame to judge"),
        (step, {"against": "capture.csv"}, "either"),
        (step, {"carry": True}, "free run"),
    ],
)
def test_a_step_that_does_not_fit_the_log_is_refused(log, port, options, message):
    with pytest.raises(BadInput, match=message):
        samebits.check(port, log=record(log), **options)
