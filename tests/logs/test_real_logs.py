"""Logs as real programs write them."""

import importlib.util
import json
import re
import struct
import subprocess

import pytest

import samebits
from samebits import f32
from samebits.bsp import load_map
from tests.resources import REPOSITORY

VALUES = [f32(0.1), -0.0, f32(1e-40), f32(16777218), f32(3.4e38), f32(-10.0000105), f32(1 / 3)]
# For each language: the file, a program around the tutorial's line, and the commands that run it.
PROGRAMS = {
    "C, C++": (
        "log.cpp",
        "#include <cstdio>\nint main() { int frame = 0, id = 7; "
        "for (double d : (double[]){VALUES}) { float x = d; LINE frame++; } }",
        ["g++ log.cpp -o log", "./log"],
    ),
    "Rust": (
        "log.rs",
        "fn main() { let id = 7; for (frame, d) in [VALUES].iter().enumerate() "
        "{ let x = { let wide: f64 = *d; wide as f32 }; LINE } }",
        ["rustc log.rs", "./log"],
    ),
    "C#": (
        "log.cs",
        "using System; class Log { static void Main() { int frame = 0, id = 7; "
        "foreach (double d in new double[]{VALUES}) { float x = (float)d; LINE frame++; } } }",
        ["mcs log.cs", "mono log.exe"],
    ),
    "Java": (
        "Log.java",
        "class Log { public static void main(String[] a) { int frame = 0, id = 7; "
        "for (double d : new double[]{VALUES}) { float x = (float)d; LINE frame++; } } }",
        ["java Log.java"],
    ),
    "JavaScript": (
        "log.js",
        "const id = 7; [VALUES].forEach((x, frame) => { LINE });",
        ["node log.js"],
    ),
    "Lua": (
        "log.lua",
        "local id = 7 for at, x in ipairs({VALUES}) do local frame = at - 1 LINE end",
        ["lua5.4 log.lua"],
    ),
}


@pytest.mark.parametrize("language", PROGRAMS)
def test_the_tutorials_line_keeps_every_bit(language, tmp_path, program):
    page = (REPOSITORY / "docs/logs.md").read_text(encoding="utf-8")
    line = re.search(rf"^\| {re.escape(language)} \| (`+)(.+?)\1 ", page, re.MULTILINE)[2]
    name, source, commands = PROGRAMS[language]
    source = source.replace("VALUES", ", ".join(map(repr, VALUES))).replace("LINE", line)
    (tmp_path / name).write_text(source)
    for first, *rest in map(str.split, commands):
        words = [first if "/" in first else program(first), *rest]
        printed = subprocess.run(words, cwd=tmp_path, check=True, capture_output=True).stdout
    (tmp_path / "mine.log").write_bytes(printed)
    rows = (f"{n},7,0x{struct.pack('>f', value).hex()}\n" for n, value in enumerate(VALUES))
    (tmp_path / "game.csv").write_text("frame,id,x\n" + "".join(rows))
    result = samebits.diff(tmp_path / "mine.log", tmp_path / "game.csv")
    assert result.same and not result.as_printed and result.frames == len(VALUES), str(result)


def test_urban_terrors_frames_against_the_falling_port(tmp_path, cli, game_file, openarena_maps):
    examples, level = REPOSITORY / "examples/urt", f"{openarena_maps}:oa_dm3"
    for name in ("game.csv", "game.jsonl"):
        options = ["--qvm", game_file("urt434-qagame"), "--map", level, "--spawn", 1]
        cli("urt", "move", examples / "strafe.txt", *options, "-o", tmp_path / name)
    spec = importlib.util.spec_from_file_location("falling", examples / "falling.py")
    spec.loader.exec_module(falling := importlib.util.module_from_spec(spec))
    world = load_map(level)
    falling.ask = lambda message: {"trace": {"end": list(world.trace(**message["trace"]).end)}}
    ps = {
        "origin": [-640.0, -704.0, -7.0],
        "velocity": [0, 0, 0],
        "gravity": 800,
        "command_time": 0,
    }
    with (tmp_path / "mine.jsonl").open("w") as jsonl, (tmp_path / "mine.log").open("w") as text:
        for frame in range(1, 31):
            moved = falling.move(ps, {"server_time": 8})
            ps |= moved
            print(json.dumps({"frame": frame, **moved}), file=jsonl)
            print(f"[INFO] Frame={frame} Z={ps['origin'][2]} VZ={ps['velocity'][2]}", file=text)
    for mine, game, order in (
        ("mine.log", "game.csv", ["vz", "z"]),
        ("mine.jsonl", "game.jsonl", ["ps.velocity[2]", "ps.origin[2]"]),
    ):
        result = samebits.diff(tmp_path / mine, tmp_path / game)
        assert (result.frame, result.offset, result.kind) == (1, 0, "jump")
        assert [(each.frame, each.field) for each in result.differences] == [*enumerate(order, 1)]
        assert (result.differences[0].mine, result.differences[0].game) == ("-6.4", "-6.0")
    assert samebits.diff(tmp_path / "game.csv", tmp_path / "game.jsonl").same
