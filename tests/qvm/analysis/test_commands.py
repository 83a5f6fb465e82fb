"""info, disasm, xref, strings and graph, through the command line."""

import random
import re
import subprocess
from dataclasses import replace
from itertools import pairwise

import pytest

from samebits.qvm import assemble, load_image
from samebits.qvm.analysis import graphs, listing, overview
from samebits.qvm.analysis.matcher import Matching
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.analysis.references import references
from samebits.qvm.analysis.targets import parse_target
from samebits.qvm.opcodes import Op
from tests import resources
from tests.qvm.analysis.sample import AT, IMAGE, named_program, write_sample


@pytest.fixture
def qvm(cli, tmp_path):
    binary, names = write_sample(tmp_path)
    return lambda command, *rest: cli("qvm", command, binary, *rest, "--names", names)


def comments(qvm, function):
    return [line["comment"] for line in qvm("disasm", function, "--json").json_lines]


def found(outcome):
    return [
        (line["function"], line["kind"] + "?" * (not line["certain"]), line["detail"])
        for line in outcome.json_lines
    ]


def test_the_whole_file_has_a_line_for_each_instruction(qvm):
    lines = [line.split() for line in qvm("disasm").out.splitlines() if line[0] != ";"]
    assert [(int(line[0]), Op[line[1]]) for line in lines] == list(enumerate(IMAGE.ops))


def test_a_function_is_headed_by_its_signature_note_and_callers(qvm):
    assert qvm("disasm", "fall").out.splitlines()[:3] == [
        f"; fall(who: *player_t, dt: f32): instructions {AT['fall']}-{AT['heal'] - 1}, frame 12",
        "; Gravity.",
        "; called by main",
    ]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("main", [r'"say \"hi\" & \u001b[31m\n"', "trap_Print", "&players[1]", "0.1", "dt"]),
        ("fall", ["who->velocity[2]", "who->velocity[2] = ...", "gravity starts as 800.0"]),
        ("fall", ["world->buttons", "0x100", "who->health = ..."]),
        ("heal", ["players[?].health = ..."]),
        ("think", ["&think", "world+20 = ..."]),
        (AT["clone"], ["*world; players[2] = ..."]),
        (AT["pick"], ["0.015384615"]),
    ],
)
def test_comments_say_what_words_are(qvm, function, expected):
    assert set(expected) <= set(comments(qvm, function))


def test_a_switch_lists_its_table_and_labels_its_cases(qvm):
    text = qvm("disasm", AT["pick"]).out
    one, two, _ = re.search(r"switch 1\.\.3, table at \d+: (\d+) (\d+) (\1)", text).groups()
    assert re.search(rf"^ +{one} .*case 1, 3 of .*16777216\.0$", text, re.MULTILINE)
    assert re.search(rf"^ +{two} .*case 2 of", text, re.MULTILINE)


def test_a_type_is_not_claimed_where_paths_disagree(qvm):
    assert "health" not in qvm("disasm", AT["either"]).out


@pytest.mark.parametrize("target", ["player_t.health", "player_t+12", "world->health", "world+12"])
def test_xref_of_a_field_follows_pointers_arrays_and_copies(qvm, target):
    either, clone = (f"sub_{AT[name]}" for name in ("either", "clone"))
    assert found(qvm("xref", target, "--json")) == [
        ("fall", "write", "who->health"),
        ("heal", "write", "players[?].health"),
        (clone, "read", "*world"),
        (clone, "write", "players[2]"),
        (either, "read?", "[?+12]"),
    ]


def test_xref_of_an_offset_needs_no_names(cli, tmp_path):
    outcome = cli("qvm", "xref", write_sample(tmp_path)[0], "--field", "16", "--json")
    assert (f"sub_{AT['fall']}", "read", "[?+16]") in found(outcome)


def test_xref_of_a_global_sees_an_index_that_can_reach_it(qvm):
    assert found(qvm("xref", "players[1].health", "--json")) == [
        ("heal", "write", "players[?].health")
    ]
    assert qvm("xref", "players[1].buttons").err == "no references\n"


def test_xref_of_a_bare_number_tries_every_meaning(qvm):
    assert found(qvm("xref", AT["gravity"], "--json")) == [("fall", "read", "gravity")]
    assert found(qvm("xref", AT["heal"], "--json")) == [("main", "call", "heal")]


def test_xref_of_a_constant_says_what_it_meets(qvm):
    assert found(qvm("xref", "--constant", "0x100", "--json")) == [
        ("fall", "constant", "BAND with world->buttons")
    ]
    assert found(qvm("xref", "0.1", "--json")) == [("main", "constant", "ARG of fall")]


def test_xref_of_a_function_includes_pointers_to_it(qvm):
    assert found(qvm("xref", "think", "--json")) == [
        ("think", "address?", "&think"),
        (None, "data?", ""),
    ]
    assert found(qvm("xref", "trap_Print", "--json")) == [("main", "call", "trap_Print")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["xref"], "nothing to look for"),
        (["xref", "gravty"], "Did you mean gravity"),
        (["xref", "player_t.helth"], "Did you mean health"),
        (["xref", "players[3]"], "has no part"),
        (["xref", "trap_sqr"], "trap_sqrt"),
        (["xref", "--constant", "9999999999"], "does not fit"),
        (["xref", "--constant", "one"], "not a number"),
        (["disasm", "99999"], "not 99999"),
    ],
)
def test_a_bad_request_gets_one_clear_line(qvm, arguments, message):
    outcome = qvm(*arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_strings_list_their_users_and_stay_text(qvm):
    assert [line["functions"] for line in qvm("strings", "--json").json_lines] == [["main"], []]
    assert qvm("strings", "SAY").out.endswith(r'"say \"hi\" & \u001b[31m\n"  ; main' + "\n")


def test_info_gives_identity_and_traps(qvm):
    info = qvm("info", "--functions", "--json").json
    assert (info["sha256"], info["functions"], info["named_functions"]) == (IMAGE.sha256, 8, 4)
    assert info["traps"] == [{"number": 0, "name": "trap_Print", "calls": 1}]
    assert info["function_list"][1]["float_operations"] == 2


def test_a_flow_graph_has_the_loop_and_the_switch(qvm):
    loop = AT["heal"] + 4
    assert f'{loop} -> {loop} [label="taken"]' in qvm("graph", "heal").out
    assert '[label="1, 3"]' in qvm("graph", AT["pick"]).out


def test_a_call_tree_stops_at_the_depth(cli):
    example = resources.REPOSITORY / "examples/qvm/example.qasm"

    def names(*options):
        graph = cli("qvm", "graph", example, "vmMain", "--json", *options).json
        return {node["lines"][0] for node in graph["nodes"]}

    assert names("--depth", 1) == {"vmMain", "trap_Print", "roll"}
    assert {"grip", "trap_sqrt"} <= names("--calls")


def test_a_hostile_name_stays_text_in_graphviz(cli, tmp_path, program):
    (tmp_path / "evil.map").write_text('0 0 a"];x[label="\\N&lt;\n')
    binary, _ = write_sample(tmp_path)
    text = cli("qvm", "graph", binary, 0, "--calls", "--names", tmp_path / "evil.map").out
    assert r'0 [label="a\"];x[label=\"\\N&amp;lt;\l"];' in text
    drawn = subprocess.run([program("dot"), "-Tsvg"], input=text, capture_output=True, text=True)
    assert ">a&quot;];x[label=&quot;\\N&amp;lt;</text>" in drawn.stdout


def test_code_that_no_compiler_would_emit_can_still_be_read(tmp_path):
    sound, generator = named_program(tmp_path), random.Random(0)
    for _ in range(60):
        ops, operands = bytearray(IMAGE.ops), list(IMAGE.operands)
        for index in generator.sample(range(1, AT["filler"]), 12):
            ops[index] = generator.choice([ops[index], generator.randrange(60)])
            operands[index] = generator.choice([-(2**31), -4, 0, 9, 2**31 - 1, *operands[:150]])
        image = replace(IMAGE, ops=bytes(ops[: AT["filler"]]), operands=operands[: AT["filler"]])
        program = NamedImage(image, sound.names)
        lines = [
            line for entry in image.entries for line in listing.function_records(program, entry)
        ]
        assert len(lines) == len(image.ops)
        for entry in image.entries:
            assert graphs.to_graphviz(graphs.flow_graph(program, entry)).endswith("}")
        assert graphs.call_graph(program, 0).nodes
        assert len(overview.strings(program)) == 2
        for target in ("player_t.health", "players", "12"):
            assert all(each.at >= 0 for each in references(program, parse_target(program, target)))
        assert len(Matching(sound, program).pairs) <= len(sound.entries)


@pytest.mark.parametrize(("count", "follows_temporaries"), [(3, True), (100, False)])
def test_a_loop_that_takes_too_long_to_settle_is_still_read(tmp_path, count, follows_temporaries):
    world, slots = f"CONST {AT['world']} LOAD4", [f"LOCAL {8 + 4 * n}" for n in range(count)]
    starts = " ".join(f"{slot} {world} STORE4" for slot in ["LOCAL 480", *slots])
    # An unknown word moves one slot further on each pass, and never reaches local 480.
    shifts = " ".join(f"{to} {source} LOAD4 STORE4" for to, source in pairwise(slots))
    image = assemble(
        f"f: ENTER 500 {starts} @again: {shifts} {slots[-1]} PUSH STORE4 PUSH PUSH EQ @again "
        f"LOCAL 480 LOAD4 CONST 12 ADD {world} LOAD4 STORE4 PUSH LEAVE"
    )
    text = listing.function_text(NamedImage(image, named_program(tmp_path).names), 0)
    assert "world->velocity[0]" in text
    assert ("world->health" in text) == follows_temporaries


@pytest.mark.parametrize("name", resources.GAME_FILE_HASHES)
def test_every_real_qvm_disassembles_whole(cli, game_file, name):
    outcome = cli("qvm", "disasm", game_file(name))
    count = len(load_image(game_file(name)).ops)
    assert outcome.status == 0
    assert sum(line[0] != ";" for line in outcome.out.splitlines()) == count


@pytest.mark.parametrize("name", resources.GAME_FILE_HASHES)
def test_the_module_is_guessed_without_the_files_name(cli, game_file, tmp_path, name):
    (tmp_path / "x.qvm").write_bytes(game_file(name).read_bytes())
    module = cli("qvm", "info", tmp_path / "x.qvm", "--json").json["module"]
    assert module == name.split("-")[1].removeprefix("qa")
