from samebits.qvm import assemble
from samebits.qvm.analysis.matcher import Matching
from samebits.qvm.analysis.name_resolution import names_for
from samebits.qvm.analysis.named_image import open_program
from tests import resources
from tests.resources import NotDistributed

EXAMPLE = resources.REPOSITORY / "examples/qvm/example.qasm"
NAMES = resources.REPOSITORY / "examples/qvm/porting/names.toml"
NEW_FUNCTION = "twice: ENTER 8  LOCAL @args  LOAD4  CONST 1  LSH  LEAVE  PUSH  LEAVE\n"


def test_names_move_to_a_release_that_shifts_code_and_data_and_edits_a_function(cli, tmp_path):
    source = EXAMPLE.read_text()
    edited = (
        source.replace(".words  air_drag", ".words table 1 2 3\n.words  air_drag")
        .replace("length: ENTER", NEW_FUNCTION + "length: ENTER")
        .replace("CONST 90.0", "CONST 95.0  CONST 1.0  ADDF")
    )
    old, new, carried = (tmp_path / name for name in ("old.qvm", "new.qvm", "new.toml"))
    release = assemble(edited)
    old.write_bytes(assemble(source).content)
    new.write_bytes(release.content)
    truth = {symbol.name: symbol.value for symbol in release.symbols}

    pairs = cli("qvm", "match", old, new, "--names", NAMES, "--write", carried, "--json").json_lines
    assert {pair["name"]: pair["b"] for pair in pairs} == {
        name: truth[name] for name in ("vmMain", "length", "grip", "slow_down", "roll")
    }
    code = {pair["name"]: pair["code"] for pair in pairs}
    assert (code["slow_down"], code["roll"], code["grip"]) == ("identical", "identical", "similar")
    assert names_for(release, [carried]).global_named("air_drag").address == truth["air_drag"]
    listing = cli("qvm", "disasm", new, "roll", "--names", carried).out
    assert "ball->velocity[?]" in listing
    assert "another" in cli("qvm", "disasm", old, "--names", carried).err


def test_the_names_that_were_given_are_not_overwritten(cli, tmp_path):
    names = tmp_path / "names.toml"
    names.write_text(NAMES.read_text())
    assert cli("qvm", "match", EXAMPLE, EXAMPLE, "--names", names, "--write", names).status == 2
    assert names.read_text() == NAMES.read_text()


def with_its_map(path):
    if not path.with_suffix(".map").exists():
        raise NotDistributed(f"there is no .map file beside {path.name}")
    return open_program(path, names=[path.with_suffix(".map")])


def test_the_code_that_two_real_modules_share_is_paired_with_its_namesake(game_file):
    game, cgame = (with_its_map(game_file(name)) for name in ("qvmd-qagame", "qvmd-cgame"))
    shared_names = {*map(game.label, game.entries)} & {*map(cgame.label, cgame.entries)}
    shared_names.remove("vmMain")
    partners = {game.label(p.first): cgame.label(p.second) for p in Matching(game, cgame).pairs}
    assert len(shared_names) > 200
    assert {name for name in shared_names if partners.get(name) != name} == set()
    # The others are copies under another prefix, such as G_RotatePoint and CG_RotatePoint.
    assert len(partners) - len(shared_names) < 10


def test_quake_3s_names_reach_a_mod_that_changed_the_code(game_file):
    quake, mod = with_its_map(game_file("qvmd-qagame")), open_program(game_file("urt434-qagame"))
    carried = Matching(quake, mod).carried_names()
    assert [carried.label(entry) for entry in (39988, 40275, 40397, 45461, 45912)] == [
        "PM_Friction",
        "PM_Accelerate",
        "PM_CmdScale",
        "PM_NoclipMove",
        "PM_CrashLand",
    ]
