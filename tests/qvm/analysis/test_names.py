from pathlib import Path

import pytest

from samebits import BadInput
from samebits.qvm import load_image
from samebits.qvm.analysis.layouts import leaves, place_at
from samebits.qvm.analysis.listing import function_text
from samebits.qvm.analysis.name_resolution import find_function, names_for
from samebits.qvm.analysis.named_image import open_program
from samebits.qvm.analysis.names_toml import format_names_toml
from samebits.qvm.assembler import map_text
from samebits.qvm.image import parse_image
from samebits.urt import layouts
from tests.mutation import mutations
from tests.qvm.analysis.sample import AT, IMAGE, NAMES

NAMELESS = parse_image(IMAGE.content, "sample.qvm")


@pytest.fixture
def read(tmp_path):
    def names(content, suffix=".toml"):
        path = tmp_path / f"names{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return names_for(NAMELESS, [path])

    return names


def test_a_toml_gives_signatures_globals_and_fields(read):
    names = read(NAMES)
    assert names.function_named("fall").signature == "fall(who: *player_t, dt: f32)"
    players = names.global_holding(AT["players"] + 95)
    assert place_at(players.type, 36, 4).path == "[1].velocity[1]"
    assert names.global_holding(AT["players"] + 96) is None
    assert [leaf.offset for leaf in leaves(names.struct_named("player_t"))] == [0, 4, 8, 12, 16]


def test_version_1_stays_readable():
    folder = Path(__file__).with_name("data")
    names = names_for(NAMELESS, [folder / "names-v1.toml"])
    assert names.functions[0].signature == "main(first: *node_t, scale: f32) -> f32"
    assert names.field("node_t", "corners[1][2]").offset == 28
    assert names.globals[4].note == "The first."


def test_written_names_read_back(read):
    names = read(NAMES.replace("Gravity.", r"\"quoted\" \\ \n \u007f \U0001F600"))
    text = format_names_toml(names, NAMELESS.sha256)
    again = read(text)
    assert again.function_named("fall").note == '"quoted" \\ \n \x7f \U0001f600'
    assert format_names_toml(again, NAMELESS.sha256) == text


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")])
def test_a_map_counts_from_each_segment(read, saved):
    names = read(saved(map_text(IMAGE) + "0 ffffff95 trap_root\n0 1f00 _stackEnd\n"), ".MAP")
    for name in ("gravity", "hello", "players"):
        assert names.global_named(name).address == AT[name]
    assert (names.label(AT["heal"]), names.label(-107)) == ("heal", "trap_root")
    assert names.global_holding(AT["players"] + 40).name == "players"


def test_a_later_file_wins_and_may_use_earlier_layouts(tmp_path):
    first, second = tmp_path / "a.toml", tmp_path / "b.toml"
    first.write_text(NAMES)
    second.write_text(f'[globals]\nme = {{ at = {AT["world"]}, type = "*player_t" }}')
    assert names_for(NAMELESS, [first, second]).globals[AT["world"]].name == "me"


def test_a_name_given_again_moves(tmp_path):
    first, second = tmp_path / "a.toml", tmp_path / "b.toml"
    first.write_text(f"[functions]\nheal = {AT['think']}")
    second.write_text(f"[functions]\nheal = {AT['heal']}")
    names = names_for(NAMELESS, [first, second])
    assert [function.entry for function in names.functions.values()] == [AT["heal"]]


CHAIN = "".join(f'[structs.s{i}]\nsize=4\nfields.x={{at=0,type="s{i + 1}"}}\n' for i in range(2000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[function]\na = 0", "Did you mean functions"),
        ("[functions]\na = 1", "no function of sample.qvm starts at 1"),
        ("[functions]\na = 0\nb = 0", "0 is already named a"),
        ("[functions]\na = true", "'at' must be a whole number"),
        ("[functions]\n'a b' = 0", "is not a name"),
        ("[functions]\n40275 = 'accelerate'", "Write accelerate = 40275"),
        ("[functions]\na = {at = 0, parameters = ['v: vec3']}", r"passed as \*vec3"),
        ("[functions]\na = {at = 0, parameters = ['v', 'v']}", "same name"),
        ("[globals]\na = {at = 4, type = 'flaot'}", "global a: no type is named 'flaot'"),
        ("[globals]\na = {at = 4, type = 'i32[999999][999999]'}", "more than any QVM"),
        ("[globals]\na = 999999999", "outside the memory"),
        ("[structs.s]\nsize = 8\nfields.a = 6", "outside its 8 bytes"),
        ("[structs.s]\nsize = 8\nfields = {a = 0, b = 2}", "a and b overlap"),
        ("[structs.s]\nsize = 8\nfields.a = {at = 0, type = 's[1]'}", "contains itself"),
        pytest.param(CHAIN + "[structs.s2000]\nsize=4", "nests over 32", id="deep"),
        ("sha256 = 'abc'", "is for the binary with sha256 abc"),
        ("", "has no names"),
        ("version = 2", "newer than this release"),
    ],
)
def test_a_bad_toml_is_told_where_and_why(read, text, message):
    with pytest.raises(BadInput, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "has no names"), ("0 0 a\nmain", "line 2: expected"), ("0 1 a", "another build")],
)
def test_a_bad_map_is_told_where_and_why(read, text, message):
    with pytest.raises(BadInput, match=message):
        read(text, ".map")


@pytest.mark.parametrize(
    ("text", "suffix"), [(NAMES, ".toml"), (map_text(IMAGE), ".map")], ids="ab"
)
def test_damaged_names_give_a_listing_or_a_clear_error(tmp_path, text, suffix):
    path, accepted = tmp_path / f"names{suffix}", 0
    for damaged in mutations(text.encode(), 600):
        path.write_bytes(damaged)
        try:
            program = open_program(NAMELESS, names=[path])
        except BadInput:
            continue
        accepted += "STORE4" in function_text(program, AT["fall"])
    assert 10 < accepted < 600


def test_a_function_is_found_by_name_or_by_any_instruction(read):
    names, entry = read(NAMES), AT["heal"]
    for text in ("heal", str(entry + 3), hex(entry), f"sub_{entry}"):
        assert find_function(NAMELESS, names, text) == entry
    with pytest.raises(BadInput, match="Did you mean heal"):
        find_function(NAMELESS, names, "heel")


def test_shipped_names_are_chosen_by_hash(game_file):
    image = load_image(game_file("urt434-qagame"))
    assert names_for(image).label(40275) == "accelerate"
    assert set(layouts.NAMES.functions) <= set(image.entries)
    assert not names_for(load_image(game_file("defrag-qagame"))).functions


def test_urban_terrors_fields_are_where_the_captures_have_them():
    assert layouts.field_at("ps.stamina") == (36_479_184, "i32")
    assert layouts.field_at("pm.cmd.up") == (36_478_027, "i8")
    assert layouts.field_at("pml.frame_time") == (35_023_928, "f32")
