"""`urt move`: scripts, tables, the frames it writes, warnings and the plot."""

import numpy as np
import pytest
from PIL import Image

from samebits import BadInput
from samebits.urt.movement.scripts import read_commands
from samebits.urt.movement.simulator import layout_of
from tests.mutation import mutations
from tests.urt.movement.toy import DATA, table

SCRIPT = """# A comment.
look 10 -5
step 20
0.05s forward sprint   // 3 frames
repeat 2
    1 jump left
    repeat 1
        2 frames forward=64 turn=1.40625
    end
end
"""
TABLE = "milliseconds,forward,up,yaw,buttons\n16,127,0,22.5,sprint\n16,-64,127,45,0\n8,0,0,,256\n"


def test_a_script_says_what_each_frame_holds(urt):
    rows = table(urt("move", SCRIPT).out)
    held = [(row["forward"], row["right"], row["up"], row["buttons"]) for row in rows]
    lap = [("0", "-127", "127", "0"), ("64", "0", "0", "0"), ("64", "0", "0", "0")]
    assert held == [("127", "0", "0", "256")] * 3 + lap * 2
    turns = [round((float(row["yaw"]) - 10) / 1.40625) for row in rows]
    assert turns == [0, 0, 0, 0, 1, 2, 2, 3, 4]
    assert {(row["milliseconds"], round(float(row["pitch"]))) for row in rows} == {("20", -5)}


def test_the_csv_that_is_written_can_be_run_again(urt):
    first = urt("move", SCRIPT, "--columns", "all")
    again = urt("move", first.out, "--columns", "all", name="again.csv")
    assert (again.out, again.err) == (first.out, "")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";").replace("22.5", "22,5"),
        "My run\n\n" + TABLE.replace(",", "\t") + "\n\n",
        TABLE.replace("milliseconds,forward,up,yaw", "MSEC, Forward ,UpMove,YAW"),
        TABLE.replace("22.5", "2.25e+01f").replace("127", "127.0").replace("256", "0x100"),
        "ms,forward,jump,yaw,sprint\n16,127,0,22.5,TRUE\n16,-64,1,45,\n8,,,,1\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_frames(urt, saved):
    clean = urt("move", TABLE, name="clean.csv").out
    assert [row["yaw"] for row in table(clean)] == ["22.5", "45.0", "45.0"]
    assert urt("move", saved, name="saved.CSV").out == clean


def test_a_script_as_people_save_it_gives_the_same_frames(urt):
    saved = SCRIPT.upper().replace("0.05S", "0,05 s").replace("=", " = ").replace("    ", "\t")
    assert urt("move", "\ufeff" + saved.replace("\n", "\r\n")).out == urt("move", SCRIPT).out


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\n3 forwrd", "line 2: unknown word 'forwrd'. Did you mean forward"),
        ("a.txt", "forward 3", "line 1: cannot read 'forward 3'"),
        ("a.txt", "1.5 jump", "Try 1.5s"),
        ("a.txt", "1,500 ms jump", "decimal mark or group"),
        ("a.txt", "repeat 2\n1 jump", "line 1: this repeat has no end"),
        ("a.txt", "1 jump\nend", "line 2: this end has no repeat"),
        ("a.txt", "repeat 99999\nrepeat 99999\nend\nend", "limit"),
        ("a.txt", "99999999999 jump", "too large"),
        ("a.txt", "2000000 jump", "limit of 500,000 frames"),
        ("a.txt", "# nothing", "has no frames"),
        ("a.txt", TABLE, "must be named .csv"),
        ("a.csv", "forward\n300", "line 2: forward is 300"),
        ("a.csv", "a,b\n1,2", "no column is a command's"),
        ("a.csv", "up,upmove\n1,2", "more than one column gives up"),
    ],
)
def test_bad_commands_name_the_line_and_the_cause(urt, tmp_path, name, content, message):
    outcome = urt("move", content, "-o", "out.csv", name=name)
    assert outcome.status == 2 and message in outcome.err
    assert not (tmp_path / "out.csv").exists()


def test_a_column_that_is_ignored_is_mentioned(urt):
    assert "'yaww' is not a command's" in urt("move", "forward,yaww\n1,2", name="a.csv").err


@pytest.mark.parametrize(("name", "valid"), [("a.txt", SCRIPT), ("a.csv", TABLE)])
def test_damaged_commands_give_frames_or_a_clear_error(toy, tmp_path, name, valid):
    simulator, outcomes = toy(), set()
    for content in mutations(valid.encode(), 500):
        (tmp_path / name).write_bytes(content)
        try:
            commands = read_commands(tmp_path / name, layout_of(simulator), (0, 0))
            outcomes.add(type(simulator.run(commands[:9])))
        except BadInput:
            outcomes.add(BadInput)
    assert outcomes == {list, BadInput}


@pytest.mark.parametrize("saved", [["-o", "a.jsonl"], ["-o", "a.csv.gz", "--columns", "all"]])
def test_a_run_goes_on_from_a_saved_frame(urt, saved):
    whole = urt("move", "30 wait\n9 forward jump turn=3\n20 forward", "--json").json_lines
    urt("move", "30 wait\n9 forward jump turn=3", *saved)
    rest = urt("move", "20 forward", "--json", "--state", saved[1]).json_lines
    assert whole[30]["events"] == ["jump"]
    assert [frame["ps"]["origin"] for frame in rest] == [
        frame["ps"]["origin"] for frame in whole[39:]
    ]


@pytest.mark.parametrize("sample", ["frames-version-1.csv", "frames-version-1.jsonl"])
def test_version_1_frames_still_open(urt, sample):
    assert urt("diff", "2 forward", "--frames", DATA / sample).status == 0


def test_fields_and_cvars_are_set_from_the_command_line(urt):
    options = "--set", "origin=1,2,300", "--set", "vz=125", "--cvar", "g_gravity=0"
    (row,) = table(urt("move", "1 wait", *options).out)
    assert (row["x"], row["y"], row["z"]) == ("1.0", "2.0", "301.0")


def test_a_path_through_a_door_or_a_trigger_gets_a_warning(urt):
    assert urt("move", "20 forward").err == ""
    assert "frame 91 touches func_door (model *1)" in urt("move", "120 forward").err
    assert "frame 82 touches trigger_push" in urt("move", "120 back").err
    assert "starts inside a solid" in urt("move", "1 wait", "--set", "z=0").err


def test_the_plot_shows_the_path_and_the_map(urt, tmp_path):
    assert urt("move", "look 180\n30 wait\n200 forward jump", "--plot", "a.png").status == 0
    picture = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"))
    map_panel = picture[:, : picture.shape[1] // 3].reshape(-1, 3)
    for colour in ((0x4A, 0x4F, 0x57), (0x2C, 0xA0, 0x2C)):  # A wall, and the start.
        assert (map_panel == colour).all(axis=1).sum() > 20
    assert "must end in .png" in urt("move", "1 wait", "--plot", "a.doc").err


def test_an_endless_loop_is_not_met_with_advice_on_an_option_that_move_lacks(urt, monkeypatch):
    monkeypatch.setattr("samebits.urt.movement.pmove.DEFAULT_BUDGET", 5)
    outcome = urt("move", "1 forward")
    assert (outcome.status, "budget of 5" in outcome.err) == (2, True)
    assert "--budget" not in outcome.err
