import gzip
import json
import struct
import zlib
from pathlib import Path

import pytest

from samebits.game.stand_ins import stand_in_models
from tests import resources
from tests.game.puppet import floats

RECORDINGS = """defrag-de4th_run1 defrag-oa_koth1 defrag-timer q3-duel q3-fan q3-kaos2 q3-oa_ctf4ish
q3-oa_spirit3-nocheats q3-restart urt-duel urt-oa_dm5 urt-sleekgrinder urt-timer""".split()  # noqa: SIM905
HEADER = {"format": "q3-game-truth", "version": 1, "seed": 1, "cheats": False, "cvar_count": 2}
HEADER["cvars"] = [["sv_maxclients", "2", 4, 1, 1], ["sv_cheats", "1", 0, 0, 1]]
HEADER["set"] = {"sv_fps": "40"}


def read(path):
    with gzip.open(path) as stream:
        return [json.loads(line) for line in stream]


def write(path, records):
    Path(path).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def steps():
    forward = struct.pack("<5iB3b", 408, 0, 0, 0, 0, 0, 64, 0, 0).hex()
    return [
        {"op": "load"},
        {"op": "connect", "client": 1, "userinfo": "\\name\\a"},
        {"op": "begin", "client": 1, "cmd": bytes(24).hex()},
        {"op": "think", "client": 1, "cmd": forward},
        {"op": "frame"},
    ]


def with_results():
    """Worked out from the rules, and not by running."""
    state = struct.pack("<i16x3f3f", 408, 2, 0, 0, 2, 0, 0).ljust(468, b"\0")
    gate = struct.pack("<i156xi12xi28x", 15, 2, 0xFFFFFF)
    shared = struct.pack("<5i6fi", 1, 1, 0, 0, 1, -21, -21, -1, 21, 21, 65, -1)
    shared += floats(178, 78, -2, 222, 122, 66, 200, 100, 0, 0, 0, 0) + bytes(4)
    contact = [33, floats(2, 0, 0).hex(), floats(2, 0, 32).hex(), 15, 0]
    records = steps()
    records[0] |= {"world": [1, zlib.crc32(struct.pack("<3i", 23, 15, 2))]}
    records[0] |= {"state": {"15": gate.hex()}, "shared": {"15": shared.hex()}}
    records[3] |= {"world_calls": [contact]}
    records[4] |= {"time": 425, "ps": {"1": state.hex()}}
    records[4] |= {"hash": zlib.crc32(struct.pack("<i", 15) + gate + shared)}
    return records


def test_inputs_alone_give_the_results_and_no_verdict(play):
    outcome = play("replay", write("r.jsonl", [HEADER, *steps()]))
    lines, expected = outcome.json_lines, with_results()[-1]
    assert [line["op"] for line in lines] == ["load", "connect", "begin", "frame"]
    assert {key: lines[-1][key] for key in expected} == expected
    assert (outcome.status, lines[-1]["same"]) == (0, None)
    assert "nothing was compared" in outcome.err
    assert play("replay", "r.jsonl", "--last").json_lines == lines[-1:]


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
def test_results_that_agree_are_counted(play, engine):
    path = write("r.jsonl", [HEADER, *with_results()])
    outcome = play("replay", path, "--last", "--engine", engine)
    assert (outcome.status, outcome.json["same"]) == (0, True)
    assert "3 of 5 steps have results" in outcome.err


def flipped(text, offset):
    content = bytearray.fromhex(text)
    content[offset] ^= 1
    return content.hex()


@pytest.mark.parametrize(
    ("step", "key", "change", "expected"),
    [
        (5, "ps", lambda old: {"1": flipped(old["1"], 24)}, ("ps", 1, "origin[1]")),
        (5, "ps", lambda old: {}, ("ps", 1, "connected")),
        (1, "shared", lambda old: {"15": flipped(old["15"], 4)}, ("shared", 15, "link_count")),
        (1, "state", lambda old: {"15": flipped(old["15"], 160)}, ("state", 15, "model")),
        (5, "hash", lambda old: old ^ 1, ("hash", None, None)),
        (5, "time", lambda old: 450, ("time", None, None)),
        (5, "memory", lambda old: 0, ("memory", None, None)),
        (1, "world", lambda old: [2, old[1]], ("world", None, None)),
        (4, "world_calls", lambda old: [], ("world_calls", None, "count")),
        (
            4,
            "world_calls",
            lambda old: [[*old[0][:-1], 1]],
            ("world_calls[0]", None, "EntityContact.result"),
        ),
    ],
)
def test_the_first_step_entity_and_field_that_differ_are_named(play, step, key, change, expected):
    records = with_results()
    records[step - 1][key] = change(records[step - 1].get(key))
    outcome = play("replay", write("r.jsonl", [HEADER, *records]), "--last")
    found = outcome.json["difference"]
    assert (outcome.status, outcome.json["same"], found["step"]) == (1, False, step)
    assert (found["part"], found["entity"], found["field"]) == expected


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([HEADER], "no steps"),
        (steps(), "not a q3-game-truth"),
        ([HEADER, *steps()[1:]], "must be `load`"),
        ([HEADER, *steps(), {"op": "userinfo"}], "line 7: there is no op"),
        ([HEADER, *steps(), {"op": "think", "client": 1, "cmd": "00"}], "should be 24"),
        ([HEADER, *steps(), {"op": "command", "client": 0, "text": "x"}], "0 is not connected"),
        ([HEADER, *steps(), {"op": "connect", "client": 2, "userinfo": ""}], "sv_maxclients is 2"),
        ([HEADER | {"set": {"sv_fps": "0"}}, *steps()], "sv_fps is '0'"),
        ([HEADER | {"map_sha256": "00"}, *steps()], "recording was made with 00"),
    ],
)
def test_a_recording_that_cannot_be_played_whole_is_bad_input(play, records, message):
    outcome = play("replay", write("r.jsonl", records))
    assert outcome.status == 2
    assert message in outcome.err
    assert '"same"' not in outcome.out


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_real_servers_recording_has_the_same_bits(cli, shared, game_file, name):
    path = shared / f"captures/games/{name}.jsonl.gz"
    header, *recorded = read(path)
    maps = resources.map_source(header["map"])
    outcome = cli("game", "replay", path, "--qvm", game_file(header["qvm"]), "--map", maps)
    assert (outcome.status, outcome.json_lines[-1]["difference"]) == (0, None)
    printed = [(line["ps"], line["hash"]) for line in outcome.json_lines]
    assert printed == [(step["ps"], step["hash"]) for step in recorded if step["op"] != "think"]
    for key in ("ps", "hash", "world", "memory"):
        assert outcome.json_lines[-1]["compared"][key] == sum(key in step for step in recorded)


def test_the_interpreter_gives_a_real_servers_bits(
    cli, shared, game_file, openarena_maps, tmp_path
):
    path = write(tmp_path / "r.jsonl", read(shared / "captures/games/q3-duel.jsonl.gz")[:12])
    places = "--qvm", game_file("qvmd-qagame"), "--map", openarena_maps
    outcome = cli("game", "replay", path, *places, "--engine", "interpreter", "--last")
    assert (outcome.json["same"], outcome.json["compared"]["world"]) == (True, 11)


def test_the_stand_in_models_are_those_that_were_recorded_with(shared):
    files = read(shared / "captures/games/urt-duel.jsonl.gz")[0]["files"]
    assert {name: content.hex() for name, content in stand_in_models().items()} == files
