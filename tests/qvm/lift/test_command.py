import platform
import re
import runpy
import subprocess

import pytest

from samebits.bits import f32
from samebits.qvm import Machine, load_image
from samebits.qvm.analysis.name_resolution import names_for
from samebits.qvm.lift.sources import lift_unit, source_of
from tests import resources
from tests.qvm.lift.running import header_command

EXAMPLES = resources.REPOSITORY / "examples" / "qvm"
EXAMPLE = EXAMPLES / "example.qasm"

# The callee reads 16 bytes through a pointer that it keeps, and the caller uses the last word
# just as it would use an integer that follows a vector.
MISLEADING = """
.module game
.space kept 4
last_word: ENTER 8
    CONST kept LOCAL @args LOAD4 STORE4  CONST kept LOAD4 CONST 12 ADD LOAD4 LEAVE
caller: ENTER 32
    LOCAL 16 LOCAL @args LOAD4 CVIF STORE4  LOCAL 20 CONST 0 STORE4  LOCAL 24 CONST 0 STORE4
    LOCAL 28 LOCAL @args LOAD4 CONST 1 BOR STORE4
    LOCAL 16 ARG 8  CONST last_word CALL  LOCAL 28 LOAD4 ADD LEAVE
asks_the_time: ENTER 12
    CONST 2.0 ARG 8  CONST trap_sqrt CALL POP  CONST trap_Milliseconds CALL LEAVE
deep_frame: ENTER 40000
    LOCAL 12 CONST 7 STORE4  CONST kept LOCAL 12 LOAD4 STORE4  PUSH LEAVE
always_faults: ENTER 8  CONST 1 CONST 0 DIVI LEAVE
unbalanced: ENTER 8  CONST 1 CONST 2 LEAVE
"""

# Each prints a result that needs only the named data, then a string's first byte once loaded.
MAINS = {
    "c": """
int main(int count, char **arguments) {
    static uint8_t file[4096];
    printf("%.9g ", qvm_slow_down(300.0f, 12.0f, 0.1f));
    if (count != 2 || !fread(file, 1, sizeof file, fopen(arguments[1], "rb"))) return 1;
    qvm_load(file);
    printf("%c", qvm_memory[24]);
}
""",
    "js": """
import { readFileSync } from "node:fs";
const speed = slow_down(300, 12, Math.fround(0.1));
load(readFileSync("game.qvm"));
console.log(speed + " " + String.fromCharCode(memory[24]));
""",
    "rs": """
fn main() {
    let vm = Vm::new();
    print!("{} ", slow_down(&vm, 300.0, 12.0, 0.1));
    vm.load(&std::fs::read(std::env::args().nth(1).unwrap()).unwrap());
    print!("{}", vm.u8(24) as u8 as char);
}
""",
}


@pytest.fixture
def misleading(tmp_path):
    (path := tmp_path / "misleading.qasm").write_text(MISLEADING)
    return path


def slowed_down():
    machine = Machine(EXAMPLE)
    machine.write("ball", machine.call("slow_down", 300.0, 12.0, 0.1))
    return machine.read("ball", "f32")


def test_python_runs_as_it_stands(cli, tmp_path):
    assert cli("qvm", "lift", EXAMPLE, "slow_down", "-o", tmp_path / "port.py").status == 0
    port = runpy.run_path(tmp_path / "port.py")
    assert port["slow_down"](300.0, 12.0, f32(0.1)) == slowed_down()
    port["load"](load_image(EXAMPLE).content)
    assert port["memory"][24:31] == b"example"


@pytest.mark.parametrize(("suffix", "tool"), [("c", "cc"), ("rs", "rustc")])
def test_compiled_code_runs_with_the_flags_of_its_header(cli, program, tmp_path, suffix, tool):
    program(tool)
    (tmp_path / "game.qvm").write_bytes(load_image(EXAMPLE).content)
    path = tmp_path / f"port.{suffix}"
    assert cli("qvm", "lift", EXAMPLE, "slow_down", "-o", path).status == 0
    path.write_text(path.read_text() + MAINS[suffix])
    command = [{"lib": "bin"}.get(word, word) for word in header_command(path, "-O", "-o", "port")]
    subprocess.run(command, cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "port", tmp_path / "game.qvm"])
    speed, letter = printed.split()
    assert (f32(float(speed)), letter) == (slowed_down(), b"e")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c_is_not_fused_under_ordinary_flags(cli, program, tmp_path, compiler):
    """The assembly shows it, so the processor need not have the instruction."""
    path = tmp_path / "port.c"
    assert cli("qvm", "lift", EXAMPLE, "roll", "--with-callees", "-o", path).status == 0
    flags = ["-O3", "-S", "-o-", *["-mfma"] * (platform.machine() == "x86_64")]

    def is_fused():
        return b"fmadd" in subprocess.check_output([program(compiler), *flags, path])

    assert not is_fused()
    path.write_text(re.sub("#pragma (STDC|GCC).*", "", path.read_text()))
    assert is_fused()


def test_callees_are_stubs_unless_asked_for(cli):
    alone = cli("qvm", "lift", EXAMPLE, "roll", "--json").json
    whole = cli("qvm", "lift", EXAMPLE, "roll", "--with-callees", "--json").json
    assert [each["name"] for each in alone["functions"]] == ["roll"]
    assert [each["name"] for each in whole["functions"]] == ["length", "grip", "slow_down", "roll"]
    module = {}
    exec(alone["source"], module)
    with pytest.raises(module["Fault"], match="function 28 was not lifted"):
        module["roll"](64, 0.5)


def test_verify_reports_the_cases_that_matched(cli, runnable):
    outcome = cli("qvm", "lift", EXAMPLE, "roll", "--to", runnable, "--verify", "--count", 40)
    assert outcome.status == 0
    assert "roll: matched 40 of 40 generated cases" in outcome.err


def test_a_profile_changes_the_code_and_what_it_is_verified_against(cli, tmp_path):
    (path := tmp_path / "negate.qasm").write_text("negate: ENTER 8 LOCAL @args LOAD4 NEGF LEAVE")
    outcome = cli("qvm", "lift", path, "--profile", "quake3e-jit", "--verify", "--json")
    assert (outcome.status, outcome.json["verified"][0]["first_failure"]) == (0, None)
    assert "under its quake3e-jit profile" in outcome.json["source"]
    assert "return f32(0.0 - arg0)" in outcome.json["source"]
    assert cli("qvm", "lift", path, "--profile", "quake4").status == 2


def test_typescript_runs_as_it_stands(program, tmp_path):
    image = load_image(EXAMPLE)
    unit = lift_unit(image, image.entries, names_for(image))
    (tmp_path / "port.mjs").write_text(source_of(unit, "javascript") + MAINS["js"])
    (tmp_path / "game.qvm").write_bytes(image.content)
    speed, letter = subprocess.check_output([program("node"), "port.mjs"], cwd=tmp_path).split()
    assert (float(speed), letter) == (slowed_down(), b"e")


def test_verify_finds_a_wrong_guess_and_whole_frames_mends_it(cli, misleading):
    guessed = cli("qvm", "lift", misleading, "caller", "--verify", "--count", 9, "--json")
    (verified,) = guessed.json["verified"]
    assert (guessed.status, verified["exact"]) == (1, 0)
    assert verified["first_failure"]["got"]["differences"][0].startswith("return: got")
    assert cli("qvm", "lift", misleading, "caller", "--verify", "--whole-frames").status == 0


@pytest.mark.parametrize("function", ["asks_the_time", "deep_frame"])
def test_verify_ignores_what_merely_lay_on_the_stack(cli, misleading, function):
    assert cli("qvm", "lift", misleading, function, "--verify").status == 0


def test_verify_without_a_case_is_undecided(cli, misleading):
    outcome = cli("qvm", "lift", misleading, "always_faults", "--verify")
    assert (outcome.status, "not verified" in outcome.err) == (3, True)


def test_a_function_that_cannot_be_lifted_is_named(cli, misleading):
    asked = cli("qvm", "lift", misleading, "unbalanced")
    assert (asked.status, asked.out) == (2, "")
    assert "does not restore the stacks" in asked.err
    everything = cli("qvm", "lift", misleading)
    assert (everything.status, "Left out unbalanced" in everything.err) == (0, True)


def test_the_input_is_never_overwritten(cli, misleading):
    assert cli("qvm", "lift", misleading, "caller", "-o", misleading).status == 2
    assert misleading.read_text() == MISLEADING


def test_run_takes_the_lifted_engines(cli, runnable):
    arguments = ("qvm", "run", EXAMPLE, "--cases", EXAMPLES / "cases.jsonl")
    lifted, reference = cli(*arguments, "--engine", f"lifted-{runnable}"), cli(*arguments)
    assert lifted.status == 0
    for got, expected in zip(lifted.json_lines, reference.json_lines, strict=True):
        expected.pop("depends_on", None)
        assert got == expected
