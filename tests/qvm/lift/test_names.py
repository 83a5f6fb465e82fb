"""What a names file adds to lifted code, and that none of it changes a result."""

import random
import re
import struct

import pytest

from samebits.qvm import assemble, load_image
from samebits.qvm.analysis.name_resolution import names_for
from samebits.qvm.analysis.names_toml import format_names_toml, read_names_toml
from samebits.qvm.cases import Case
from samebits.qvm.lift.sources import lift_unit, source_of
from samebits.support.errors import BadInput
from tests.qvm.lift.running import disagreements, expecting

A, B, OUT = (f"LOCAL @args+{at} LOAD4" for at in (0, 4, 8))
BODY = "CONST body LOAD4"
SPEED, MASS = f"{BODY} CONST 8 ADD", f"{BODY} CONST 20 ADD LOAD4"


def item(vector, axis):
    return f"{vector} CONST {4 * axis} ADD LOAD4"


def each_axis(out, value, axes=range(3)):
    return " ".join(f"{out} CONST {4 * i} ADD {value(i)} STORE4" for i in axes)


def dot(a, b):
    x, y, z = (f"{item(a, i)} {item(b, i)} MULF" for i in range(3))
    return f"{x} {y} ADDF {z} ADDF"


def normalising(vector, out, otherwise=""):
    scaling = each_axis(out, lambda i: f"{item(vector, i)} LOCAL 16 LOAD4 MULF")
    return f"""ENTER 24  {dot(vector, vector)} ARG 8  LOCAL 12 CONST trap_sqrt CALL STORE4
        LOCAL 12 LOAD4 CONST 0 EQF @zero
        LOCAL 16 CONST 1.0 LOCAL 12 LOAD4 DIVF STORE4 {scaling} CONST @end JUMP
        @zero: {otherwise} @end: CONST result LOCAL 12 LOAD4 STORE4 PUSH LEAVE"""


PROGRAM = f"""
.module game
.space body 4
.space result 4
.space heap 96
fill: ENTER 8  {each_axis(A, lambda i: f"CONST {i + 1}.5")} PUSH LEAVE
unit: {normalising(A, A)}
unit_into: {normalising(A, OUT, each_axis(OUT, lambda _: "CONST 0", (2, 1, 0)))}
move: ENTER 8
    {each_axis(OUT, lambda i: f"{item(A, i)} {item(B, i)} CONST 0.3 MULF SUBF")}
    {each_axis(A, lambda i: f"{item(OUT, i)} {item(B, i)} ADDF")}
    {dot(A, B)} LEAVE
shrink: ENTER 8  {each_axis(A, lambda i: f"{item(A, i)} {item(A, 0)} MULF")} PUSH LEAVE
push_body: ENTER 8  {each_axis(SPEED, lambda i: f"{item(SPEED, i)} {MASS} MULF")} PUSH LEAVE
mark: ENTER 8
    {BODY} CONST 4 ADD LOAD4 CONST 2 NE @end
    {BODY} {BODY} LOAD4 CONST -6 BAND STORE4  {BODY} {BODY} LOAD4 CONST 3 BOR STORE4
    @end: PUSH LEAVE
probe: ENTER 36
    LOCAL 28 {BODY} STORE4  LOCAL 32 LOCAL 28 LOAD4 CONST 20 ADD LOAD4 STORE4
    LOCAL 16 ARG 8  LOCAL 28 LOAD4 CONST 24 ADD LOAD4 CALL POP
    LOCAL 24 LOAD4 LOCAL 32 LOAD4 MULF LEAVE
rows: ENTER 48
    LOCAL 12 ARG 8 CONST fill CALL POP  LOCAL 24 ARG 8 CONST fill CALL POP
    LOCAL 28 CONST 9.0 STORE4  LOCAL 36 {A} CONST 16 RSHU CONST 1 BAND STORE4
    LOCAL 36 LOAD4 CONST 12 MULI LOCAL 16 ADD LOAD4  LOCAL 36 LOAD4 CVIF ADDF LEAVE
letters: ENTER 8  {A} LOAD4 {B} LOAD1 STORE1  {A} {A} LOAD4 CONST 1 ADD STORE4  PUSH LEAVE
"""
NAMES = """
[functions]
probe = {{ at = {probe} }}
letters = {{ at = {letters}, parameters = ["out: **char", "text: *u8"] }}
[functions.rows]
at = {rows}
locals = {{ planes = {{ at = 12, type = "vec3[2]" }}, row = 36 }}
[globals]
body = {{ at = {body}, type = "*body_t" }}
[structs.body_t]
size = 28
[structs.body_t.fields]
flags = {{ at = 0, flags = {{ RESTING = 1, WET = 4 }} }}
kind = {{ at = 4, values = {{ BALL = 2 }} }}
speed = {{ at = 8, type = "vec3" }}
mass = {{ at = 20, type = "f32", tentative = true }}
sense = {{ at = 24, parameters = ["found: *vec3"] }}
"""


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    image = assemble(PROGRAM)
    symbols = {each.name: each.value for each in image.symbols}
    (path := tmp_path_factory.mktemp("names") / "names.toml").write_text(NAMES.format(**symbols))
    return image, symbols, names_for(image, [path])


def python_of(game, **options):
    image, _, names = game
    return source_of(lift_unit(image, image.entries, names, **options), "python")


@pytest.mark.parametrize(
    "line",
    [
        "F32[ADDR_RESULT] = length",
        "length = normalise(vector)",
        "length = normalise_into(vector2, vector)",
        "subtract_scaled(vector3, vector, vector2, f32(0.3))",
        "add_vectors(vector, vector3, vector2)",
        "return dot_product(vector, vector2)",
        "vector[1] = f32(vector[1] * vector[0])",
        "scale_vector(g.body.speed, g.body.speed, g.body.mass)",
        "if g.body.kind == BALL:",
        "g.body.flags &= ~(RESTING | WET)",
        "g.body.flags |= 3",
        "call_sense(sp, g.body.sense, found)",
        "return f32(found[2] * mass)",
        "return f32(planes[row][1] + f32(row))",
        "Chars(out[0])[0] = text[0]",
    ],
)
def test_the_code_reads_as_its_source_did(game, line):
    assert line in map(str.strip, python_of(game).splitlines())


def test_whole_frames_assumes_nothing_of_layouts(game):
    source = python_of(game, whole_frames=True)
    assert "scale_vector(g.body" not in source
    assert "add_vectors(vector, vector3, vector2)" in source


def test_names_and_helpers_change_no_result_though_vectors_overlap(game, runnable):
    image, symbols, names = game
    heap, choices, cases = symbols["heap"], random.Random(0), []
    for entry in image.entries * 12:
        floats = [choices.choice([0.0, 0.0, choices.uniform(-9, 9)]) for _ in range(16)]
        body = struct.pack("<2i4fi", choices.randrange(8), choices.randrange(3), 1, 2, 3, 0.7, 0)
        pointers = [heap + 32 + 4 * choices.randrange(5) for _ in range(3)]
        content = body + struct.pack("<i16f", heap + 90, *floats)
        if entry == symbols["letters"]:
            pointers[0] = heap + 28
        if entry == symbols["rows"]:
            pointers[0] = choices.randrange(2) << 16
        memory = ((symbols["body"], struct.pack("<i", heap)), (heap, content))
        cases.append(Case(str(entry), entry, tuple(pointers), memory, ((symbols["result"], 100),)))
    expected = expecting(image, cases)
    assert all(each.expect for each in expected)
    assert disagreements(image, expected, runnable, names=names) == []


def test_the_new_keys_are_written_back(game, tmp_path):
    text = format_names_toml(game[2], game[0].sha256)
    (path := tmp_path / "again.toml").write_text(text)
    assert format_names_toml(read_names_toml(path).names, game[0].sha256) == text
    for kept in ("WET = 4", "BALL = 2", "found: *vec3", "tentative = true", "vec3[2]"):
        assert kept in text


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            '[structs.s]\nsize = 4\nfields.a = { at = 0, type = "f32", flags = { A = 1 } }',
            "integer",
        ),
        ("[structs.s]\nsize = 4\nfields.a = { at = 0, flags = {}, values = {} }", "only one"),
        ("[structs.s]\nsize = 4\nfields.a = { at = 0, values = { A = 0x100000000 } }", "32 bits"),
        ('[structs.s]\nsize = 4\nfields.a = { at = 0, values = { "a b" = 1 } }', "not a name"),
        ('[functions.f]\nat = 0\nlocals = { v = { at = 8, type = "vec3" }, n = 12 }', "overlap"),
        ("[functions.f]\nat = 0\nlocals.v = { at = 8, flags = {} }", "local v: unknown key"),
    ],
)
def test_a_mistake_in_the_new_keys_is_named(tmp_path, text, complaint):
    (path := tmp_path / "names.toml").write_text(text)
    with pytest.raises(BadInput, match=complaint):
        read_names_toml(path)


@pytest.mark.parametrize(
    ("name", "mins", "trace", "water_level"),
    [
        ("qvmd-cgame", 180, 224, 208),
        ("defrag-qagame", 184, 228, 212),
        ("urt434-qagame", 184, 224, None),
    ],
)
def test_quake_3s_layouts_follow_a_mods_fields(game_file, name, mins, trace, water_level):
    """Urban Terror adds a field before `mins` and drops one before `trace`."""
    move = names_for(load_image(game_file(name)), ["quake3"]).global_named("pm").type.target
    offsets = {name: member.offset for name, member in move.members.items()}
    assert [offsets.get(each) for each in ("mins", "trace", "water_level")] == [
        mins,
        trace,
        water_level,
    ]


def test_quake_3s_layouts_are_refused_without_movement_code(game):
    with pytest.raises(BadInput, match="no function calls a trace through a pointer"):
        names_for(game[0], ["quake3"])


def test_quake_3s_air_move_reads_with_field_names(cli, game_file):
    source = cli("qvm", "lift", game_file("qvmd-qagame"), 69914, "--names", "quake3").out
    function = source.partition("# Instructions 69914")[2]
    assert "g.pm.ps.velocity" in function
    assert re.findall(r"\b[FIU](?:32|16|8)\[\w*", function) == ["F32[5424"], "but for one constant"


def test_urban_terrors_movement_has_few_raw_accesses(cli, game_file):
    source = cli("qvm", "lift", game_file("urt434-qagame"), "pmove", "--with-callees").out
    assert len(re.findall(r"\b[FIU](?:32|16|8)\[", source.partition("# Instructions")[2])) <= 36
