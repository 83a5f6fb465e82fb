"""Stepping, snapshots and rollouts, on the toy game and on the two real ones."""

import gzip
import json

import numpy as np
import pytest

from samebits import BadInput
from samebits.urt import Command, Simulator
from samebits.urt.movement.blame import watch_frame
from samebits.urt.movement.simulator import prepared
from tests.mutation import mutations
from tests.urt.movement.toy import DATA, LAYOUT, QVM


def test_a_player_starts_above_a_spawn_point_facing_its_way(toy):
    simulator = toy(spawn=1)
    assert simulator.state.origin.tolist() == [100, 0, 33]
    frames = simulator.run([Command()] * 30 + [Command(forward=100), Command(up=127)])
    assert frames[29].state.origin.tolist() == [100, 0, 24.125]
    assert frames[30].state.velocity.tolist() == [-200, 0, 0]
    assert [frame.events for frame in frames[-2:]] == [(), ("jump",)]
    assert frames[-1].state.command_time == 32 * 8


def test_state_and_cvars_are_set_by_name(toy):
    simulator = toy(state={"origin": (0, 0, 200), "vz": 5}, cvars={"G_Gravity": 0, "g_pace": 0.5})
    frame = simulator.step(Command(milliseconds=1000, forward=100, yaw=0, buttons="sprint"))
    assert frame.state.origin.tolist() == [50, 0, 205]
    assert frame.command.buttons == 256
    assert toy(state=frame.state).state.tobytes() == frame.state.tobytes()


def test_restoring_a_snapshot_brings_back_all_of_memory(toy):
    simulator = toy()
    simulator.run(Command(forward=[127] * 5, yaw=33))
    checkpoint = simulator.snapshot()
    first = simulator.run(Command(forward=[90] * 40))
    simulator.set_cvars({"g_pace": 9})
    simulator.set({"pm.trace_mask": 0})
    simulator.step(Command(yaw=200))
    simulator.restore(checkpoint)
    again = simulator.run(Command(forward=[90] * 40))
    assert [frame.state.tobytes() for frame in again] == [frame.state.tobytes() for frame in first]
    assert again[-1].state.at_56 == 45


def check_rollouts_against_steps(simulator, threads):
    generator = np.random.default_rng(0)
    yaws = generator.uniform(-180, 180, (150, 1)) + np.arange(120)
    ups = generator.choice([0, 0, 127], yaws.shape)
    simulator.run(Command(forward=[127] * 3))
    checkpoint, before = simulator.snapshot(), simulator.state.tobytes()
    commands = Command(milliseconds=16, forward=127, up=ups, yaw=yaws)
    states = simulator.rollouts(commands, every_frame=True, threads=threads)
    assert simulator.rollouts(commands).tobytes() == states[:, -1].tobytes()
    assert simulator.state.tobytes() == before
    for row in (0, 1, 77, 149):
        simulator.restore(checkpoint)
        frames = simulator.run(Command(milliseconds=16, forward=127, up=ups[row], yaw=yaws[row]))
        assert b"".join(frame.state.tobytes() for frame in frames) == states[row].tobytes()


@pytest.mark.parametrize("threads", [1, 3])
def test_rollouts_are_the_frames_that_stepping_gives(toy, threads):
    check_rollouts_against_steps(toy(), threads)


def test_rollouts_go_on_from_the_ends_of_earlier_ones(toy):
    simulator, yaws = toy(), np.array([[0], [45], [200]])
    whole = simulator.rollouts(Command(forward=[127] * 60, yaw=yaws))
    half = simulator.rollouts(Command(forward=[127] * 30, yaw=yaws))
    rest = simulator.rollouts(Command(forward=[127] * 30), starts=half[::-1])
    assert rest.origin.tolist() == whole.origin[::-1].tolist()
    assert rest.command_time.tolist() == [480] * 3


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda toy: toy(spawn=2), "has 2 spawn points"),
        (lambda toy: toy(state={"orign": 1}), "Did you mean origin"),
        (lambda toy: toy(state={"origin": (1, 2)}), "needs 3 values"),
        (lambda toy: toy(state={"gravity": 0.5}), "not a whole number"),
        (lambda toy: toy(cvars={"g_gravty": 1}), "Did you mean g_gravity"),
        (lambda toy: toy().step(Command(forward=200)), "from -128 to 127"),
        (lambda toy: toy().step(Command(yaw=np.nan)), "finite"),
        (lambda toy: toy().step(Command(buttons=["sprnt"])), "Did you mean sprint"),
        (lambda toy: toy().step(Command(up=[0, 1])), "one frame"),
        (lambda toy: toy().rollouts(Command(up=[0, 1], yaw=[1, 2, 3])), "do not fit together"),
        (lambda toy: toy().rollouts(Command(), starts=np.zeros(3)), "row of states"),
        (lambda toy: toy(state={"pm.trace": -99}).rollouts(Command()), "rollout 0: .*trap 98"),
    ],
)
def test_a_bad_argument_is_named(toy, act, message):
    with pytest.raises(BadInput, match=message):
        act(toy)


def test_an_unknown_binary_asks_for_a_layout(yard_path):
    with pytest.raises(BadInput, match=r"--layout .* quake3, urt434"):
        Simulator(QVM, yard_path)


def test_a_damaged_layout_gives_a_simulator_or_a_clear_error(yard_path, tmp_path):
    (tmp_path / "toy.names.toml").write_bytes((DATA / "toy.names.toml").read_bytes())
    outcomes = set()
    for content in mutations(LAYOUT.read_bytes(), 300):
        (tmp_path / "toy.toml").write_bytes(content)
        try:
            outcomes.add(type(Simulator(QVM, yard_path, layout=tmp_path / "toy.toml")))
        except BadInput:
            outcomes.add(BadInput)
    assert outcomes == {Simulator, BadInput}


@pytest.mark.parametrize(("name", "count"), [("oa_dm3", 2165), ("oa_rpg3dm2", 2145)])
def test_every_captured_frame_is_exact(
    cli, shared, game_file, openarena_maps, tmp_path, name, count
):
    path = shared / "captures" / "qvm" / "pmove" / f"{name}.jsonl.gz"
    sequences = list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))
    # Neither the recorded answers nor the recorded frames are there to be used.
    bare = [{**each, "frames": [{"cmd": f["cmd"]} for f in each["frames"]]} for each in sequences]
    (tmp_path / "bare.jsonl").write_text("\n".join(map(json.dumps, bare)))
    game = "--qvm", game_file("urt434-qagame"), "--map", openarena_maps
    assert cli("urt", "replay", tmp_path / "bare.jsonl", *game).json_lines == [
        {"name": each["name"], "frames": [{"ps": f["ps"], "pm": f["pm"]} for f in each["frames"]]}
        for each in sequences
    ]
    assert cli("urt", "diff", path, *game, "--json").json["exact_frames"] == count


def test_urban_terrors_layout_starts_as_the_captures_do(shared, game_file, openarena_maps):
    with gzip.open(shared / "captures" / "qvm" / "pmove" / "oa_dm3.jsonl.gz") as stream:
        walk = json.loads(stream.readline())
    origin = np.frombuffer(bytes.fromhex(walk["ps"]), np.float32)[5:8]
    simulator = Simulator(
        game_file("urt434-qagame"), f"{openarena_maps}:oa_dm3", state={"origin": origin}
    )
    command = Command(
        milliseconds=16, forward=64, buttons="walk", yaw=177.9510498, pitch=12.7166748
    )
    frame = simulator.step(command)
    assert frame.state.tobytes().hex() == walk["frames"][0]["ps"]
    assert frame.move.tobytes().hex() == walk["frames"][0]["pm"]


@pytest.mark.parametrize(("binary", "speed"), [("urt434-qagame", 220), ("qvmd-qagame", 320)])
def test_each_real_game_runs_and_jumps_as_it_is_known_to(game_file, yard_path, binary, speed):
    simulator = Simulator(game_file(binary), yard_path, state={"origin": (-200, -450, 25)})
    running = simulator.run(Command(forward=[127] * 150))
    assert abs(running[-1].state.velocity[1] - speed) <= 3
    jump = simulator.run(Command(up=[127] * 100))
    assert jump[0].events == ("jump",)
    # At 8 ms a frame, SnapVector lifts a jump from 45.6 to the 48.5 that players know.
    top = max(float(frame.state.origin[2]) for frame in jump)
    assert round(top - float(running[-1].state.origin[2]), 1) == 48.5
    check_rollouts_against_steps(simulator, 2)


def test_quake_3s_compiled_frames_are_the_interpreters(game_file, openarena_maps):
    simulator = Simulator(game_file("qvmd-qagame"), f"{openarena_maps}:oa_dm3")
    commands = Command(milliseconds=40, forward=127, up=[0, 0, 127] * 15, yaw=np.arange(45) * 5)
    pmove = prepared(simulator, [commands], "run")
    for command in pmove.start.commands:
        interpreted = bytearray(pmove.ps)
        for write in watch_frame(pmove, command):
            if 0 <= (at := write.address - pmove.start.ps_address) < len(interpreted):
                interpreted[at : at + len(write.after)] = write.after
        assert pmove.frame(command)[0] == interpreted
