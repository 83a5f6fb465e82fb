import os
import re
import struct
import zipfile

import pytest

from samebits import BadInput
from samebits.qvm import Machine, assemble, load_image
from samebits.qvm.assembler import map_text
from samebits.qvm.flow import Exit, call_tree, function_at, functions
from samebits.qvm.image import parse_image
from samebits.support.pk3 import find_game_file
from tests.mutation import mutations
from tests.qvm.core.programs import EXAMPLE, EXAMPLES, arg, function

GOOD = load_image(EXAMPLE).content


def with_header(word, value, content=GOOD):
    return content[: 4 * word] + struct.pack("<i", value) + content[4 * word + 4 :]


def returning(value):
    return function(f"CONST {value} LEAVE").content


def pack(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"#!/bin/sh\n", "not a QVM"),
        (GOOD[:20], "ends inside the header"),
        (GOOD[:500], "It looks truncated"),
        (with_header(7, 2**31 - 1), "asks for 2,048 MiB"),
        (with_header(1, 2**31 - 1), "more than the limit"),
        (with_header(1, 5000), "the code ends after"),
        (with_header(5, -4), "negative size"),
        (GOOD[:32] + b"\xff" + GOOD[33:], "unknown opcode 255"),
        (b"NTVEpak0\0\0\0\0A\xd2\x93\xf7w\x1fKa", "stub for native code"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_clear_line(cli, tmp_path, content, message):
    (path := tmp_path / "bad.qvm").write_bytes(content)
    outcome = cli("qvm", "run", path, "--cases", EXAMPLES / "cases.jsonl")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


@pytest.mark.parametrize(
    "content",
    [
        GOOD + bytes(100),
        GOOD[:-1],
        with_header(3, 10_000),
        with_header(3, struct.unpack_from("<i", GOOD, 12)[0] - 3),
    ],
    ids=["trailing bytes", "lit padding cut", "code length too long", "code padding not counted"],
)
def test_padding_may_disagree_with_the_header(content):
    image, good = parse_image(content, "padded"), load_image(EXAMPLE)
    assert (image.ops, image.operands, image.data) == (good.ops, good.operands, good.data)


def test_version_2_lists_jump_targets_and_runs_alike():
    first, second = load_image(EXAMPLE), assemble(".version 2\n" + EXAMPLE.read_text())
    assert (first.version, second.version, second.data) == (1, 2, first.data)
    assert [Machine(image).call("grip", 2) for image in (first, second)] == [0x3F33_3333] * 2
    assert second.jump_targets == (83, 85, 87, 89)


def test_the_example_map_is_current(cli, tmp_path):
    assert (
        cli("qvm", "asm", EXAMPLE, "-o", tmp_path / "e.qvm", "--map", tmp_path / "e.map").status
        == 0
    )
    assert (tmp_path / "e.qvm").read_bytes() == GOOD
    assert (tmp_path / "e.map").read_text() == map_text(load_image(EXAMPLE))
    assert (EXAMPLES / "example.map").read_text() == map_text(load_image(EXAMPLE))


def test_a_pk3_may_spell_names_in_any_case_and_with_backslashes(tmp_path):
    path = pack(tmp_path / "A.PK3", {"VM\\QAGAME.QVM": returning(1), "vm/Ui.qvm": returning(2)})
    assert Machine(path).call(0) == 1
    assert (Machine(path, module="ui").call(0), load_image(path, module="ui").module) == (2, "ui")
    with pytest.raises(BadInput, match=r"holds no vm/cgame\.qvm"):
        load_image(path, module="cgame")


def test_a_game_folder_is_searched_in_the_engines_order(tmp_path):
    def add(name, value):
        if name.endswith(".pk3"):
            pack(tmp_path / name, {"vm/qagame.qvm": returning(value)})
        else:
            (tmp_path / name / "vm").mkdir(parents=True)
            (tmp_path / name / "vm/qagame.qvm").write_bytes(returning(value))

    rising = [
        "baseq3/zz.pk3",
        "mod/a.pk3",
        "mod/B.pk3",
        "mod/c.pk3dir",
        "mod/z.pk3",
        "mod/_.pk3",
        "mod",
    ]
    for value, name in enumerate(rising):
        add(name, value)
        assert Machine(tmp_path).call(0) == value
    assert Machine(f"{tmp_path / 'baseq3'}{os.pathsep}{tmp_path / 'mod'}").call(0) == 0
    add("other/a.pk3", 9)
    with pytest.raises(BadInput, match="several mods"):
        load_image(tmp_path)


def test_a_member_past_the_limit_is_not_inflated(tmp_path):
    path = pack(tmp_path / "big.pk3", {"maps/a.bsp": bytes(3 << 20)})
    with pytest.raises(BadInput, match="limit of 1 MiB"):
        find_game_file(path, "maps/a.bsp").read(limit=1 << 20)


@pytest.mark.parametrize("suffix", [".qvm", ".qasm", ".pk3"])
def test_a_damaged_file_runs_or_is_refused(tmp_path, suffix):
    content = {
        ".qvm": GOOD,
        ".qasm": EXAMPLE.read_bytes(),
        ".pk3": pack(tmp_path / "good.pk3", {"vm/qagame.qvm": GOOD}).read_bytes(),
    }[suffix]
    path, refused = tmp_path / f"damaged{suffix}", 0
    for damaged in mutations(content, 400):
        path.write_bytes(damaged)
        try:
            functions(load_image(path))
            Machine(path, budget=2000, strict=len(damaged) % 2, log=True).call(0, 1, 50)
        except BadInput:
            refused += 1
    assert 0 < refused < 400


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f: ENTER 8\nMULFF", "line 2: 'MULFF' is not an opcode. Did you mean MULF"),
        ("f: ENTER 8 CONST", "CONST needs an operand"),
        (
            "f: ENTER 8\n\nCONST trap_sqr",
            "line 3: 'trap_sqr' is not defined. Did you mean trap_sqrt",
        ),
        ("f: ENTER 8 f: PUSH", "f is defined twice"),
        ("f: ENTER 8 ARG 256", "from 0 to 255"),
        ("f: ENTER 8 CONST 0x100000000", "does not fit"),
        ("f: ENTER 8 @a: PUSH LEAVE g: ENTER 8 CONST @a", "'@a' is not defined"),
        ("; nothing", "no instructions"),
    ],
)
def test_assembly_errors_name_the_line_and_the_cause(text, message):
    with pytest.raises(BadInput, match=message):
        assemble(text)


def test_the_module_is_guessed_from_trap_calls():
    def guess(trap, count):
        passed = " ".join(f"CONST 0 ARG {8 + 4 * i}" for i in range(count))
        return function(f"{passed} CONST {-1 - trap} CALL POP").module

    assert [guess(24, 7), guess(25, 7), guess(3, 2), guess(106, 1)] == [
        "game",
        "cgame",
        "ui",
        "game",
    ]


def test_control_flow_finds_blocks_switches_and_callees():
    image = load_image(EXAMPLE)
    assert [each.entry for each in call_tree(image, [138], skip=[28])] == [66, 95, 138]
    grip = function_at(image, 70)
    (jump,) = (block for block in grip.blocks.values() if block.exit is Exit.COMPUTED)
    assert (jump.switch.low, jump.switch.targets) == (0, (83, 85, 87, 89))
    assert [block.start for block in grip.blocks.values() if block.depth is None] == [93]
    assert [(call.target, call.argument_count) for call in function_at(image, 138).calls] == [
        (28, 1),
        (-101, 3),
        (66, 1),
        (95, 3),
    ]


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("POP", "pops an empty"),
        ("CONST 1 CONST 2 LEAVE", "does not restore"),
        ("CONST 999 JUMP", "leaves the function"),
        (f"{arg(0)} CONST 0 EQ @join CONST 5 @join: CONST 1 LEAVE", "depths|restore"),
    ],
)
def test_code_that_no_compiler_emits_is_marked(body, problem):
    assert re.search(problem, function_at(function(body), 0).irregularity)


@pytest.mark.parametrize("name", ["urt434-qagame", "qvmd-cgame", "qvmd-ui", "defrag-qagame"])
def test_real_code_is_regular_and_every_switch_is_recognised(game_file, name):
    every = functions(load_image(game_file(name)))
    jumps = [b for each in every for b in each.blocks.values() if b.exit is Exit.COMPUTED]
    assert jumps and all(block.switch for block in jumps)
    assert not any(each.irregularity for each in every)
