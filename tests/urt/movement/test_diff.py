"""`urt diff` and `urt replay`."""

import json
import shlex
import struct
import sys

import pytest

from samebits.urt import Command
from samebits.urt.movement.simulator import prepared
from tests.mutation import mutations
from tests.resources import REPOSITORY
from tests.urt.movement.toy import QVM

SCRIPT = "look 30\n30 wait\n10 forward jump turn=1"

PORT = """
import json, sys
from samebits import f32
for line in sys.stdin:
    ps, seconds = json.loads(line)["ps"], f32(8 * f32(0.001))
    fall = f32(ps["velocity"][2] - f32(ps["gravity"] * seconds))
    x, y, z = ps["origin"]
    end = [x, y, f32(z + f32(fall * seconds))]
    print(json.dumps({"contents": [x, y, -1]}), flush=True)
    assert json.loads(input()) == {"contents": 1}
    box = {"mins": [-15, -15, -24], "maxs": [15, 15, 32]}
    print(json.dumps({"trace": {"start": [x, y, z], "end": end, **box}}), flush=True)
    trace = json.loads(input())["trace"]
    print(json.dumps({"ps": {"origin": trace["end"]}}), flush=True)
"""


def with_change(urt, tmp_path, frame, name, index):
    lines = urt("move", SCRIPT, "--json").json_lines
    lines[frame - 1]["ps"][name][index] += 1
    (tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return urt("diff", SCRIPT, "--frames", "mine.jsonl", "--json")


@pytest.mark.parametrize("name", ["mine.csv", "mine.jsonl"])
def test_the_same_frames_pass_and_no_case_is_saved(urt, tmp_path, name):
    urt("move", SCRIPT, "-o", name)
    outcome = urt("diff", SCRIPT, "--frames", name)
    assert (outcome.status, outcome.out.split()[:2], outcome.err) == (0, ["40", "frames"], "")
    assert not (tmp_path / "divergence.jsonl").exists()
    assert "ends before frame 41" in urt("diff", SCRIPT + "\n1 wait", "--frames", name).err
    assert "more frames than commands" in urt("diff", "look 30\n9 wait", "--frames", name).err


def test_the_writer_is_the_last_function_to_change_the_field_before_snapvector(urt, tmp_path, cli):
    outcome = with_change(urt, tmp_path, 35, "velocity", 1)
    found = outcome.json
    assert (outcome.status, found["frame"], found["field"]) == (1, 35, "velocity[1]")
    assert (found["function"], found["call_stack"]) == ("steer", ["Pmove", "steer"])
    assert [writer["trap"] for writer in found["writers"]] == [None, "SnapVector"]
    assert float(found["got"]) == float(found["expected"]) + 1
    # Its argument pointed into its caller's frame, and the saved case must still see that vector.
    for engine in ("interpreter", "jit"):
        run = cli("qvm", "run", QVM, "--cases", found["case"], "--engine", engine)
        (written,) = run.json["memory"].values()
        assert run.status == 0
        assert bytes.fromhex(written)[4:] == struct.pack("<f", float(found["writers"][0]["value"]))


def test_the_case_of_a_function_that_traces_runs_with_the_map(urt, tmp_path, cli, yard_path):
    found = with_change(urt, tmp_path, 33, "origin", 2).json
    assert found["call_stack"] == ["Pmove", "slide", "sweep"]
    run = cli("qvm", "run", QVM, "--cases", found["case"], "--map", yard_path)
    assert run.status == 0
    assert struct.pack("<f", float(found["expected"])).hex() in "".join(run.json["memory"].values())
    assert f"--map {yard_path}" in urt("diff", SCRIPT, "--frames", "mine.jsonl").out


def test_a_field_that_the_game_leaves_alone_has_no_writer(urt, tmp_path):
    found = with_change(urt, tmp_path, 3, "view_angles", 2).json
    assert (found["frame"], found["function"], found["case"]) == (3, None, None)


def test_frames_with_too_few_digits_are_recognised(urt, tmp_path):
    heights = [line["ps"]["origin"][2] for line in urt("move", SCRIPT, "--json").json_lines]
    (tmp_path / "mine.csv").write_text("Z\n" + "\n".join(f"{z:.3f}" for z in heights))
    assert "too few digits" in urt("diff", SCRIPT, "--frames", "mine.csv").out


def test_a_command_may_ask_about_the_map(urt, tmp_path):
    (tmp_path / "port.py").write_text(PORT)
    command = shlex.join([sys.executable, "port.py"])
    found = urt("diff", SCRIPT, "--command", command, "--timeout", 60, "--json").json
    assert (found["exact_frames"], found["field"]) == (30, "origin[0]")


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("exit(3)", "status 3"),
        ("input(); print({})", "must give fields"),
        ("input(); print([1])", "wrong form"),
        ("input(); print('{\"orign\": 1}')", "Did you mean origin"),
        ("input(); print('{\"trace\": {}}')", "'start' is missing"),
    ],
)
def test_a_command_that_misbehaves_is_bad_input(urt, program, message):
    command = shlex.join([sys.executable, "-c", program])
    outcome = urt("diff", SCRIPT, "--command", command, "--timeout", 60)
    assert outcome.status == 2 and message in outcome.err


def test_a_script_alone_cannot_pass(urt):
    assert urt("diff", SCRIPT).status == 2


@pytest.fixture
def sequence(toy):
    pmove = prepared(toy(), [Command(forward=[127] * 3)], "walk")
    start = pmove.start
    frames = zip(start.commands, pmove.frames(), strict=True)
    return {
        "name": "walk",
        "map": "yard",
        "entry": start.entry,
        "pm_addr": start.pm_address,
        "ps_addr": start.ps_address,
        "pm": start.pm.hex(),
        "ps": start.ps.hex(),
        "frames": [{"cmd": cmd.hex(), "ps": ps.hex(), "pm": pm.hex()} for cmd, (ps, pm) in frames],
    }


def test_replay_and_diff_take_sequences(urt, sequence, tmp_path):
    text = f"{json.dumps(sequence)}\n" * 2
    replayed = urt("replay", text, name="s.jsonl")
    frames = [{"ps": frame["ps"], "pm": frame["pm"]} for frame in sequence["frames"]]
    assert replayed.json_lines == [{"name": "walk", "frames": frames}] * 2
    (tmp_path / "replayed.jsonl").write_text(replayed.out)
    for options in ([], ["--frames", "replayed.jsonl"]):
        assert urt("diff", text, "--json", *options, name="s.jsonl").json["exact_frames"] == 6
    elsewhere = json.dumps({**sequence, "map": "other"})
    assert "made on the map other" in urt("replay", elsewhere, name="s.jsonl").err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"entry": 3}, "does not start a function"),
        ({"ps_addr": 1 << 30}, "outside memory"),
        ({"memory": {"-4": "00"}}, "outside memory"),
        ({"frames": [{"cmd": "00"}]}, "frame 1's cmd has 1 bytes"),
        ({"pm": "xyz"}, "wrong form"),
    ],
)
def test_a_bad_sequence_is_refused(urt, sequence, change, message):
    outcome = urt("replay", json.dumps({**sequence, **change}), name="s.jsonl")
    assert outcome.status == 2 and message in outcome.err


def test_damaged_sequences_and_frames_give_a_verdict_or_a_clear_error(urt, sequence, tmp_path):
    statuses = {
        urt("diff", content, name="s.jsonl").status
        for content in mutations(json.dumps(sequence).encode(), 60)
    }
    for content in mutations(urt("move", "1 forward", "--json").out.encode(), 60):
        (tmp_path / "mine.jsonl").write_bytes(content)
        statuses.add(urt("diff", "1 forward", "--frames", "mine.jsonl").status)
        statuses.add(urt("move", "1 forward", "--state", "mine.jsonl").status)
    assert statuses == {0, 1, 2}


def test_the_example_ports_missing_rounding_is_found(cli, game_file, openarena_maps, tmp_path):
    examples, qvm = REPOSITORY / "examples" / "urt", game_file("urt434-qagame")
    level, case = ("--map", f"{openarena_maps}:oa_dm3"), tmp_path / "case.jsonl"
    command = shlex.join([sys.executable, str(examples / "falling.py")])
    options = "--command", command, "--timeout", 60, "--case", case, "--spawn", 1, "--json"
    found = cli("urt", "diff", examples / "strafe.txt", "--qvm", qvm, *level, *options).json
    assert (found["field"], found["function"]) == ("velocity[2]", "slide_move")
    assert cli("qvm", "run", qvm, "--cases", case, *level).status == 0


@pytest.mark.parametrize(
    ("header", "cause"),
    [("z,veloctiy[2]", "Did you mean velocity[2]"), ("z,Z", "more than one"), ("z,vz", "vz: ")],
)
def test_a_column_that_cannot_be_compared_stops_the_run(urt, tmp_path, header, cause):
    height = urt("move", "1 wait", "--json").json["ps"]["origin"][2]
    (tmp_path / "mine.csv").write_text(f"{header}\n{height},\n")
    outcome = urt("diff", "1 wait", "--frames", "mine.csv")
    assert outcome.status == 2 and cause in outcome.err


@pytest.mark.parametrize(("then", "cause"), [("print(1)", "more answers"), ("exit(1)", "status 1")])
def test_a_command_must_end_well_after_its_last_frame(urt, then, cause):
    echo = "import json; print(json.dumps({'gravity': json.loads(input())['ps']['gravity']}))"
    command = shlex.join([sys.executable, "-uc", f"{echo}; {then}"])
    outcome = urt("diff", "1 wait", "--command", command, "--timeout", 60)
    assert outcome.status == 2 and cause in outcome.err


def test_a_case_is_not_saved_over_a_file_that_the_user_did_not_name(urt, tmp_path):
    (tmp_path / "divergence.jsonl").write_text("mine")
    for _ in range(2):
        assert with_change(urt, tmp_path, 35, "velocity", 1).json["case"] == "divergence-2.jsonl"
    assert (tmp_path / "divergence.jsonl").read_text() == "mine"
