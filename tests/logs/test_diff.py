import gzip
import json
import math

import pytest

import samebits
from samebits import BadInput, f32
from samebits.logs import log_file

XS = [f32(100 * math.sin(0.1 + n / 9)) for n in range(60)]
YS = [f32(7 * math.cos(0.3 + n / 5)) for n in range(60)]


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header.split(","), *rows])


def column(cells, name="x"):
    return table(f"frame,{name}", enumerate(cells))


GAME = table("frame,x,y", zip(range(60), XS, YS, strict=True))


@pytest.fixture
def logs(tmp_path):
    def write(mine, game=GAME):
        for name, text in (("mine.log", mine), ("game.log", game)):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "mine.log", tmp_path / "game.log"

    return write


@pytest.fixture
def diff(logs):
    return lambda mine, game=GAME, **options: samebits.diff(*logs(mine, game), **options)


@pytest.mark.parametrize(
    ("mine", "game", "kind"),
    [
        ("0.1", "0.100000001", None),
        ("0.1", "0x3dcccccd", None),
        ("0.10000000149011612", "0x1.99999ap-4", None),
        ("320", "0x43a00000", None),
        ("1.5f", "1.5E+00", None),
        ("True", "1", None),
        ("IDLE", "idle", None),
        ("-1", "0xffffffff", None),
        ("1.#INF", "Infinity", None),
        ("nan", "0x7fc00001", None),
        ("0.3", "0.30000000000000004", "last bit"),
        ("0.10000000149011612", "0.10000000149011613", "last bit"),
        ("0.1", "0.10000001", "last bit"),
        ("16777216", "16777217", "jump"),
        ("9007199254740992", "9007199254740993", "jump"),
        ("9007199254740992.0", "9007199254740993", "last bit"),
        (str(2**130), str(2**130 + 1), "jump"),
        ("1.00000000000000000011", "1.00000000000000000022", "text"),
        ("0", "-0", "sign of zero"),
        ("0.000", "-0.000", "sign of zero"),
        ("0x00000000", "0x80000000", "sign of zero"),
        ("0x7fc00000", "0x7fc00001", "nan"),
        ("nan", "-nan", "nan"),
        ("nan", "1.5", "nan"),
        ("2147483648", "-2147483648", "wrap"),
        ("360.5", "0.5", "wrap"),
        ("###", "1.5", "text"),
        ("", "1.5", "value missing"),
    ],
)
def test_values_are_compared_as_words(diff, mine, game, kind):
    def log(cell):
        zero = "0x00000000" if cell.startswith("0x") and "p" not in cell else "0"
        zero = "0.000" if cell.endswith(".000") else zero
        return table("frame,x,n", [(0, zero, 5), (1, zero, 7), (2, cell, 4), (3, zero, 9)])

    result = diff(log(mine), log(game))
    assert (result.same, result.frame, result.kind) == (kind is None, kind and 2, kind)


def test_a_nan_without_its_bits_is_mentioned(diff):
    assert "without its bits" in str(diff(column(["1.5", "nan"]), column(["1.5", "nan"])))


@pytest.mark.parametrize("spelling", ["{:g}", "{:.3f}", "{:.4e}", "{:.7g}"])
def test_short_decimals_are_compared_as_printed(diff, spelling):
    game = column(map(spelling.format, XS))
    result = diff(column(XS), game)
    assert result.same and result.as_printed == ("x",) and "AS PRINTED" in str(result)
    assert diff(column([*XS[:40], XS[40] + 0.02, *XS[41:]]), game).frame == 40


def test_round_values_that_have_matched_exactly_get_no_allowance(diff):
    game = [f"{100 + n / 10:.1f}" for n in range(50)]
    assert diff(column([*game[:31], "103.10001", *game[32:]]), column(game)).frame == 31


def test_a_column_may_turn_out_to_hold_floats_long_after_the_start(diff, monkeypatch):
    monkeypatch.setattr(log_file, "BLOCK_CHARACTERS", 2000)
    monkeypatch.setattr(log_file, "OPENING_ROWS", 100)
    values = [0.0] * 900 + XS
    mine, game = column(f"{v:.9g}" for v in values), column(f"{v:.17g}" for v in values)
    assert diff(mine, game).same


@pytest.mark.parametrize(
    "line",
    [
        "[12:00:{n:02}.5] [main/INFO] Frame={n} X={x} Y={y}",
        "time=2024-05-01T10:00:{n:02}Z level=info frame={n} x={x}, y={y};",
        "Frame {n}: x = {x:22}  y = {y:22}",
        "tick {n} x {x} y {y}",
        "{n}: x={x} y={y}",
        "step:{n}|x:{x}|y:{y}",
        "frame={n} player=Body {{ x: {x}, y: {y} }}",
        "frame={n} x={x}\nframe={n} y={y}\n[WARN] frame=7 took=31ms",
        "== Frame {n} ==\nx: {x}\ny: {y}",
        'INFO {{"frame": {n}, "player": {{"x": {x}, "y": "{y}"}}}}\nstarting the sound',
        "{{'frame': {n}, 'x': {x}, 'y': {y}}}",
    ],
)
def test_lines_as_people_print_them(diff, line):
    def log(xs):
        return "".join(line.format(n=n, x=xs[n], y=YS[n]) + "\n" for n in range(60))

    result = diff(log(XS))
    assert result.same and result.compared == ("x", "y") and result.frames == 60
    assert diff(log([*XS[:50], 3.0, *XS[51:]])).frame == 50


@pytest.mark.parametrize("vector", ["({x}, {y})", "[{x},{y}]", "Vec2({x}, {y})", "{x} {y}"])
def test_a_vector_pairs_with_its_named_members(diff, vector):
    mine = "".join(f"frame={n} pos={vector.format(x=XS[n], y=YS[n])}\n" for n in range(60))
    assert diff(mine, GAME.replace("x,y", "pos.x,pos.y")).compared == ("pos.x", "pos.y")


@pytest.mark.parametrize(
    "mine",
    [
        "Starting up\nloading map e1m1, please wait\n" + GAME.replace("\n9,", "\nsaved\n9,"),
        GAME.replace(",", ";").replace(".", ","),
        GAME.replace(",", "   "),
        "# " + GAME.replace(",", " "),
        GAME.encode("utf-16"),
        GAME.rstrip("\n"),
    ],
)
def test_tables_as_people_save_them(diff, mine):
    result = diff(mine)
    assert result.same and result.frames == 60 and not result.as_printed


def test_an_offset_is_found_from_the_values_when_the_logs_start_apart(diff):
    mine = table("frame,x,y", [(n + 700, XS[n], 1.0 if n > 44 else YS[n]) for n in range(9, 60)])
    result = diff(mine)
    assert (result.offset, result.frame, result.fields) == (700, 45, ("y",))


def test_a_port_that_starts_to_move_late_is_not_taken_for_an_offset(diff):
    result = diff(column([0.0] * 21 + XS[:39]), column([0.0] * 20 + XS[:40]))
    assert (result.offset, result.frame, result.kind) == (0, 20, "one frame late")
    assert "--offset 1" in str(result)


def test_a_field_logged_late_is_compared_so_unless_the_user_objects(diff):
    mine = table("frame,x,y", zip(range(60), XS, [0.0, *YS], strict=False))
    assert diff(mine).same and diff(mine).late == {"y": 1}
    assert diff(GAME, mine).late == {"y": -1}
    assert diff(mine, late={"y": 0}).frame == 0


def test_logs_that_cover_different_frames(diff):
    head, *rows = GAME.splitlines(keepends=True)
    short, tenths = head + "".join(rows[:50]), head + "".join(rows[::10])
    assert (diff(short).frame, diff(short).kind) == (50, "mine ends early")
    assert (diff(GAME, short).frame, diff(GAME, short).kind) == (50, "game ends early")
    assert diff(short, frames=(None, 49)).same
    assert diff(head + "".join(rows[20:])).status == "undecided"
    assert diff(GAME, tenths).same and diff(tenths).status == "undecided"


def test_a_time_with_fractions_serves_as_the_frame(diff):
    game = table("time,x", [(f"{n / 60:.4f}", XS[n]) for n in range(60)])
    mine = table("Time,x", [(2 + n / 60, XS[n] + (n >= 30)) for n in range(60)])
    assert (diff(mine, game).frame, diff(mine, game).offset) == (0.5, 2)


def test_repeated_rows_are_all_compared(diff):
    game = table("frame,x", [(n // 2, x) for n, x in enumerate(XS)])
    result = diff(game.replace(str(XS[41]), "1.0"), game)
    assert result.frame == 20 and "compared in order" in str(result)
    assert diff(GAME.replace("\n9,", f"\n8,{XS[8]},{YS[8]}\n9,")).kind == "row extra"


def test_rollback_takes_the_last_run_of_a_frame(diff):
    mine = GAME.replace("\n9,", "\n9,1.0,2.0\n10,1.0,2.0\n9,")
    assert diff(mine).frame == 9
    assert diff(mine, rollback=True).same


def test_an_entity_is_found_under_any_name_and_in_any_order(diff):
    rows = [(n, who, XS[n] * k) for n in range(60) for k, who in enumerate(["ann", "bob"], 1)]
    mine = [(n, who, x + (n > 30 and who == "bob")) for n, who, x in rows]
    by_entity = table("frame,tank,x", sorted(mine, key=lambda row: row[1]))
    for options in ({}, {"key": "tank"}, {"key": "frame,tank"}):
        result = diff(by_entity, table("frame,tank,x", rows), **options)
        assert (result.frame, result.entity) == (31, "bob")


def test_a_field_of_the_whole_frame_may_be_on_a_line_of_its_own(diff):
    game = table("frame,id,x,wind", [(n, i, XS[n] * i, YS[n]) for n in range(60) for i in (1, 2)])
    line = "frame={n} wind={w}\nframe={n} id=2 x={b}\nframe={n} id=1 x={a}\n"
    mine = "".join(line.format(n=n, w=YS[n], a=XS[n], b=XS[n] * 2) for n in range(60))
    assert diff(mine, game).same
    assert diff(mine.replace(f"wind={YS[33]}", "wind=1.0"), game).fields == ("wind",)


def test_a_field_that_first_shows_late_in_each_log_is_still_compared(diff, monkeypatch):
    monkeypatch.setattr(log_file, "BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(log_file, "OPENING_ROWS", 10)
    plain = "".join(f"frame={n} x={x}\n" for n, x in enumerate(XS))
    result = diff(*(plain.replace(f"frame={n} ", f"frame={n} hit=1 ") for n in (40, 55)))
    assert (result.frame, result.fields) == (40, ("hit",))


def test_fields_are_renamed_ignored_and_listed(diff):
    mine = table("frame,px,y,ms,extra", [(n, XS[n], YS[n], n, 1) for n in range(60)])
    game = table("frame,x,y,ms,z", [(n, XS[n], YS[n], 3 * n, 1) for n in range(60)])
    result = diff(mine, game, rename={"px": "x"}, ignore="m*")
    assert result.same and result.compared == ("x", "y")
    assert (result.only_mine, result.only_game, result.ignored) == (("extra",), ("z",), ("ms",))


def test_checksums_alone_say_which_frames_to_dump(diff):
    def log(wrong_from):
        crcs = [(n * 2654435761 + (n >= wrong_from)) % 2**32 for n in range(200)]
        return "".join(f"Frame {n} CRC={crcs[n]:08X}\n" for n in range(0, 200, 10))

    result = diff(log(133), log(999))
    assert (result.frame, result.dump) == (140, (130, 140)) and "130 to 140" in result.summary


def states(step, state, extra, spell=str):
    cells = []
    for frame in range(30):
        for _ in range(3 + frame % 4 + (extra if frame == 20 else 0)):
            state = step(state)
        cells.append(spell(state))
    return cells


def test_javas_state_may_be_logged_as_a_seed(diff):
    def log(extra):
        step, spell = (lambda s: (s * 0x5DEECE66D + 11) % 2**48), (lambda s: s ^ 0x5DEECE66D)
        return column(states(step, 42, extra, spell), "seed")

    assert (diff(log(700), log(0)).draws, diff(log(700), log(0)).generator) == (700, "Java")


def test_a_state_may_be_split_over_two_fields(diff):
    def log(extra):
        step, spell = (
            (lambda s: (s * 6364136223846793005 + 109) % 2**64),
            lambda s: divmod(s, 2**32),
        )
        return table("frame,hi,lo", [(n, *s) for n, s in enumerate(states(step, 5, extra, spell))])

    assert diff(log(-2), log(0)).draws == -2


def test_the_user_may_give_a_generator(logs, cli, tmp_path):
    paths = logs(*(column(states(lambda s: (s * 75 + 74) % 65537, 1, n), "r") for n in (2, 0)))
    (tmp_path / "own.py").write_text("def draw(state):\n    return (state * 75 + 74) % 65537\n")
    assert cli("diff", *paths, "--json").json["draws"] is None
    for rng in ("75,74,65537", "r=75,74,2^16+1", f"{tmp_path / 'own.py'}:draw"):
        assert cli("diff", *paths, "--rng", rng, "--json").json["draws"] == 2


def test_a_cut_last_line_is_never_the_same(diff):
    lines = "".join(json.dumps({"frame": n, "x": x}) + "\n" for n, x in enumerate(XS))
    assert diff(lines[:-9], lines[:-9]).status == "undecided"
    assert diff(lines[:-9], lines).frame == 59
    assert diff(GAME[:-15]).frame == 59 and "cut short" in str(diff(GAME[:-15]))


@pytest.mark.parametrize(
    ("mine", "options", "message"),
    [
        ("", {}, "is empty"),
        ("frame,x\n", {}, "has no rows"),
        ("hello there\nnothing here\n", {}, "found no table|has no rows"),
        ("frame,speed\n0,1\n", {}, "no field in common"),
        ("frame,x,x\n0,1,2\n", {}, "two columns"),
        (GAME.replace("\n9,", "\n9x,"), {}, "line 11: frame is '9x'"),
        (GAME.replace("\n9,", "\n9,5,"), {}, "line 11: 4 values"),
        ('{"frame": 0, "x": 1}\n{"frame": 1, "x": \n{"frame": 2, "x": 1}\n', {}, "line 2"),
        ('{"frame": 0, "x": 1}\n{"frame": 1, "x": 1, "x": 2}\n', {}, "one name"),
        ('[\n {\n  "frame": 0,\n  "x": 1\n }\n]\n', {}, "one object on each line"),
        (gzip.compress(GAME.encode()), {}, "gzipped"),
        (GAME, {"offset": 500}, "no row in common"),
        (GAME, {"ignore": "z"}, "to ignore"),
        (GAME, {"rename": {"q": "z"}}, "to rename"),
        (GAME, {"key": "nope"}, "nope"),
        (GAME, {"rng": "nope"}, "not a generator"),
    ],
)
def test_what_cannot_be_compared_is_refused(diff, mine, options, message):
    with pytest.raises(BadInput, match=message):
        diff(mine, **options)


def test_a_damaged_gzip_is_refused(logs, cli, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(GAME.encode())[:-20])
    outcome = cli("diff", tmp_path / "cut.gz", logs(GAME)[1])
    assert outcome.status == 2 and "gzip" in outcome.err


def test_the_command_gives_statuses_json_and_pictures(logs, cli, tmp_path):
    assert cli("diff", *logs(GAME)).status == 0
    game = GAME.replace(",y", ",<b>$y")
    paths = logs(game.replace(str(YS[7]), "1.5"), game)
    page, plot = tmp_path / "report.html", tmp_path / "plot.svg"
    outcome = cli("diff", *paths, "--json", "--html", page, "--plot", plot)
    keys = ("same", "frame", "fields", "entity", "offset", "draws")
    assert outcome.status == 1
    assert [outcome.json[key] for key in keys] == [False, 7, ["<b>$y"], None, 0, None]
    assert "&lt;b&gt;$y" in page.read_text() and "<b>" not in page.read_text()
    assert b"<svg" in plot.read_bytes()


@pytest.mark.parametrize("cell", ["(1.5)", "1.5-", "#DIV/0!"])
def test_a_cell_that_is_no_number_is_named_as_the_cause(diff, cell):
    result = diff(column([0.5, cell, 2.5]), column([0.5, -1.5, 2.5]))
    assert result.summary.startswith(f"In MINE, x is {cell!r}, which is not a number.")
