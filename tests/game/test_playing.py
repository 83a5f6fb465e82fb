import shutil
from pathlib import Path

import numpy as np
import pytest

from samebits import BadInput
from samebits.game import Command, Event, Game
from samebits.qvm.memory import bytes_of
from tests.game.puppet import Puppet

TO_THE_GATE = "look 26.565\n70 forward\n"


def events_of(lines):
    return [(line["entity"], event) for line in lines for event in line["events"]]


def test_frames_fall_between_commands_as_for_a_client_without_latency():
    puppet = Puppet()
    counts = []
    for milliseconds in (49, 1, 49, 102):
        puppet.game.step(Command(milliseconds=milliseconds))
        counts.append(puppet.word("frames") - 4)
    assert counts == [0, 1, 1, 4]


def test_a_stated_view_is_the_worlds_and_a_kept_one_turns_with_the_game():
    puppet = Puppet()

    def heading(offset, **view):
        puppet.memory.write(puppet.server.player_address(0) + 60, bytes_of(offset))
        (tick,) = puppet.game.step(Command(forward=32, **view))
        return tick.state.velocity[:2].round().tolist()

    assert [heading(16384), heading(16384, yaw=0), heading(32768)] == [[0, 1], [1, 0], [0, 1]]


@pytest.mark.parametrize("players", [1, 2])
def test_rollouts_end_as_runs_do_and_leave_the_game_alone(players):
    game = Puppet(players=players).game
    game.run(Command(forward=[127] * 7))
    yaws = np.linspace(0, 90, 5)[:, None] + np.arange(30)
    saved, last = game.snapshot(), players - 1
    ends = game.rollouts(Command(forward=127, yaw=yaws), player=last, threads=2)
    frames = game.rollouts(Command(forward=127, yaw=yaws), player=last, every_frame=True)
    assert (game.time, frames.shape) == (450, (5, 30))
    for row, end, states in zip(yaws, ends, frames, strict=True):
        ticks = game.run(*[()] * last, Command(forward=127, yaw=row))
        own = [tick.state.tobytes() for tick in ticks if tick.player == last]
        assert own == [state.tobytes() for state in states]
        assert own[-1] == end.tobytes()
        game.restore(saved)


def test_a_snapshot_fits_another_engine_but_not_another_game():
    game, other = Puppet().game, Puppet("interpreter").game
    game.run(Command(forward=[127] * 9, yaw=30))
    other.restore(game.snapshot())
    states = [each.step(Command(forward=50))[0].state.tobytes() for each in (game, other)]
    assert states[0] == states[1]
    with pytest.raises(BadInput, match="snapshot is of another"):
        Puppet(entities="{ }").game.restore(game.snapshot())


def test_each_players_trigger_is_named_once_and_is_its_own(play):
    Path("a.txt").write_text("look 180\n5 forward\n")
    Path("b.txt").write_text(f"step 16\n{TO_THE_GATE}")
    lines = play("run", "a.txt", "b.txt", "--json").json_lines
    assert events_of(lines) == [(1, {"kind": "trigger", "name": "trigger_push", "value": 15})]
    assert [sum(line["entity"] == n for line in lines) for n in (0, 1)] == [140, 70]


def test_a_run_is_logged_and_plotted(play):
    Path("a.txt").write_text(TO_THE_GATE)
    outcome = play("run", "a.txt", "--events", "--plot", "route.svg")
    _, header, row = outcome.out.splitlines()
    cells = dict(zip(header.split(","), row.split(","), strict=True))
    assert (cells["frame"], cells["events"]) == ("51", "trigger:trigger_push:15 timer:408")
    assert "timer" in Path("route.svg").read_text()


def test_a_table_is_a_script(play):
    Path("a.txt").write_text(TO_THE_GATE)
    Path("a.csv").write_text("frames,forward,yaw\n70,127,26.565\n")
    assert play("run", "a.csv").out == play("run", "a.txt").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seed x", "line 1: seed takes one whole number"),
        ("cvar g_gravity", "expected a name and a value"),
        ("cvar sv_cheats 1", "--cheats"),
        ("cheats 0", "takes nothing"),
        ("spawn 2", "2 spawn points"),
        ("do", "needs something"),
        ("entities none.ent", "none.ent"),
        ("userinfo name a\\b", "backslash"),
        ("5 sprint", "unknown word 'sprint'"),
    ],
)
def test_a_bad_line_is_refused(play, line, message):
    Path("a.txt").write_text(f"{line}\n1 wait\n")
    outcome = play("run", "a.txt")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_game_folder_and_a_maps_name_are_enough(cli, game_file, openarena_maps, tmp_path):
    (tmp_path / "q3ut4/vm").mkdir(parents=True)
    shutil.copy(game_file("urt434-qagame"), tmp_path / "q3ut4/vm/qagame.qvm")
    (tmp_path / "q3ut4/maps.pk3").symlink_to(openarena_maps)
    (tmp_path / "a.txt").write_text("spawn 1\n1s wait\n1 jump\n9 wait\nDo kill  # bye\n1 wait\n")
    places = "--qvm", tmp_path / "q3ut4", "--map", "oa_dm3"
    outcome = cli("game", "run", tmp_path / "a.txt", *places, "--json")
    assert [outcome.json_lines[0][key] for key in ("x", "y", "yaw")] == [-640, -704, 90]
    assert [event["kind"] for _, event in events_of(outcome.json_lines)] == [
        "jump",
        "damage",
        "death",
    ]
    assert "hit locations are not the game's" in outcome.err


def test_a_teleporter_is_named(game_file, openarena_maps):
    game = Game(game_file("qvmd-qagame"), f"{openarena_maps}:oa_dm3", cheats=True)
    teleporter = next(e for e in game.map.entities if e["classname"] == "trigger_teleport")
    centre = np.mean(game.map.bounds(model=int(teleporter["model"][1:])), axis=0)
    game.command(f"setviewpos {' '.join(map(str, centre))} 0")
    ticks = game.run(Command(milliseconds=[8] * 3))
    triggers = [event for tick in ticks for event in tick.events if event.kind == "trigger"]
    assert [(each.name, each.target) for each in triggers] == [
        ("trigger_teleport", teleporter["target"])
    ]
    game.command("setviewpos -640 -704 0 90")
    assert Event("teleport") in game.step(Command())[0].events


@pytest.mark.parametrize(
    ("name", "qvm", "times"),
    [("defrag-timer", "defrag-qagame", [1560, 1560]), ("urt-timer", "urt434-qagame", [2250, 1450])],
)
def test_a_recording_plays_as_a_script_with_its_times(
    cli, shared, game_file, openarena_maps, name, qvm, times
):
    path = shared / f"captures/games/{name}.jsonl.gz"
    outcome = cli("game", "run", path, "--qvm", game_file(qvm), "--map", openarena_maps, "--json")
    events = [event for _, event in events_of(outcome.json_lines)]
    assert [event["value"] for event in events if event["kind"] == "timer"] == times
    kinds = [event["kind"] for event in events]
    assert [kinds.count(kind) for kind in ("timer_start", "death", "spawn")] == [2, 2, 2]


def test_a_log_does_not_depend_on_the_parts_that_it_is_played_in(play, monkeypatch):
    Path("a.txt").write_text(f"step 12\n{TO_THE_GATE}")
    Path("b.txt").write_text(f"3 wait\ndo x\n{TO_THE_GATE}")
    whole = play("run", "a.txt", "b.txt").out
    monkeypatch.setattr("samebits.game.timeline._MOVES_PER_PART", 1)
    assert play("run", "a.txt", "b.txt").out == whole
    assert (whole.count("trigger:"), whole.count("timer:")) == (2, 1)
