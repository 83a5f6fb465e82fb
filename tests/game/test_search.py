import json
from pathlib import Path

import pytest

from samebits.bsp import load_map
from samebits.game.search import rounds

DETOUR = 'cvar g_motd "a # b"\nlook 90\n25 forward\nlook 0\n60 forward\n'
# The gate's nearest corner is (180, 80), and a command moves 127 / 32 units: 50 commands of 8 ms.
BEST = 400


@pytest.fixture
def search(play, monkeypatch):
    monkeypatch.setattr(rounds, "_COMMANDS_PER_TASK", 15_000)
    Path("a.txt").write_text(DETOUR)
    return lambda *more: play("search", "a.txt", *more, "-o", "best.txt", "--json", "--threads", 2)


def timer_of(play, *scripts):
    lines = play("run", *scripts, "--json").json_lines
    return [each["value"] for line in lines for each in line["events"] if each["kind"] == "timer"]


@pytest.mark.parametrize("goal", ["timer", "trigger:trigger_push", "trigger:15"])
def test_the_search_finds_the_straight_line_and_its_script_replays(play, search, goal):
    outcome = search("--goal", goal, "--beat", BEST + 1)
    assert (outcome.json["before"], outcome.json["milliseconds"]) == (568, BEST)
    assert timer_of(play, "best.txt") == [BEST]
    assert 'cvar g_motd "a # b"' in Path("best.txt").read_text()


def test_a_place_is_reached_sooner_beside_another_player_and_after_a_fixed_start(play, search):
    Path("b.txt").write_text("step 20\nlook 200\n9 forward\n")
    outcome = search("b.txt", "--goal", "place:150,99,0,10", "--from", 80, "--beat", 410)
    assert outcome.json["milliseconds"] < 410 < outcome.json["before"]
    lines = play("run", "best.txt", "b.txt", "--json").json_lines
    own = [line for line in lines if line["entity"] == 0]
    assert own[:10] == [n for n in play("run", "a.txt", "--json").json_lines if n["frame"] <= 10]
    assert own[-1]["time"] - 400 == outcome.json["milliseconds"]
    assert abs(complex(own[-1]["x"] - 150, own[-1]["y"] - 99)) <= 10


def test_ctrl_c_keeps_the_best_and_a_checkpoint_resumes(play, search, monkeypatch):
    def one_round(problem, run, before, real=rounds.next_round):
        if before.rounds:
            raise KeyboardInterrupt
        return real(problem, run, before)

    monkeypatch.setattr(rounds, "next_round", one_round)
    first = search("--checkpoint", "state.json")
    assert (first.status, first.json["interrupted"]) == (130, True)
    assert timer_of(play, "best.txt") == [first.json["milliseconds"]] < [568]
    again = search("--checkpoint", "state.json", "--seconds", 0).json
    assert (again["milliseconds"], again["trials"]) == (
        first.json["milliseconds"],
        first.json["trials"],
    )
    assert "another script" in search("--checkpoint", "state.json", "--seed", 5).err
    record = json.loads(Path("state.json").read_text())
    Path("state.json").write_text(json.dumps(record | {"inputs": "0" * len(record["inputs"])}))
    assert "do not achieve" in search("--checkpoint", "state.json").err


def test_a_cluster_gives_what_threads_give(search):
    from distributed import LocalCluster

    expected = search("--beat", 568).json["milliseconds"], Path("best.txt").read_text()
    shape = {"n_workers": 2, "threads_per_worker": 1, "processes": False}
    with LocalCluster(**shape, protocol="tcp", host="127.0.0.1", dashboard_address=None) as cluster:
        outcome = search("--beat", 568, "--scheduler", cluster.scheduler_address)
    assert (outcome.json["milliseconds"], Path("best.txt").read_text()) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--goal", "place:1,2"), "cannot read the goal"),
        (("--goal", "trigger:trigger_posh"), "Did you mean trigger_push"),
        (("--goal", "place:0,-500,0"), "never achieves"),
        (("--from", 600), "has finished before"),
        (("--checkpoint", "a.txt"), "would overwrite"),
    ],
)
def test_a_search_that_cannot_start_says_why(search, arguments, message):
    outcome = search(*arguments)
    assert (outcome.status, Path("best.txt").exists()) == (2, False)
    assert message in outcome.err


def test_the_entity_text_beside_the_script_overwrites_nothing(play, search):
    Path("best.txt.ent").write_text("mine")
    Path("a.txt").write_text(f"entities course.ent\n{DETOUR}")
    course = load_map("yard.bsp").lumps.entities.tobytes()
    Path("course.ent").write_bytes(course)
    search("--seconds", 0)
    assert Path("best.txt.ent").read_text() == "mine"
    assert Path("best.txt-2.ent").read_bytes() == course
    assert timer_of(play, "best.txt") == [568]
