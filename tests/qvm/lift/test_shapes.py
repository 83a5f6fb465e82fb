"""What the output looks like. `SAMEBITS_REFRESH=1` rewrites the expected files: read the diff."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from samebits.decompile.layouts import FLOAT, Member, Parameter, Pointer, Struct
from samebits.qvm import assemble
from samebits.qvm.analysis.layouts import SCALARS
from samebits.qvm.analysis.names import FunctionName, GlobalName, Names
from samebits.qvm.lift.sources import lift_unit, source_of
from tests.qvm.lift.running import LANGUAGES, header_command

SHAPES = Path(__file__).with_name("shapes")


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_habit_of_the_compiler_is_undone(cli, language):
    source = cli("qvm", "lift", SHAPES / "shapes.qasm", "--to", language).out
    functions = source[re.search(r"^\S+ Instructions 0 to", source, re.MULTILINE).start() :]
    expected = SHAPES / f"{language}.txt"
    if os.environ.get("SAMEBITS_REFRESH"):
        expected.write_text(functions)
    assert functions == expected.read_text()


@pytest.mark.parametrize(
    ("language", "tool", "strictly"),
    [("c", "cc", ["-O2", "-Wall", "-Werror", "-c"]), ("rust", "rustc", ["-D", "warnings"])],
)
def test_the_output_compiles_without_a_warning(cli, program, tmp_path, language, tool, strictly):
    program(tool)
    path = tmp_path / f"shapes.{'c' if language == 'c' else 'rs'}"
    assert cli("qvm", "lift", SHAPES / "shapes.qasm", "-o", path).status == 0
    subprocess.run(header_command(path, *strictly), cwd=tmp_path, check=True)


def test_c_declares_a_variadic_function_that_only_the_dispatcher_calls(cli, program, tmp_path):
    program("cc")
    source, path = tmp_path / "game.qasm", tmp_path / "game.c"
    source.write_text(
        """.module game
        main: ENTER 16  LOCAL @args LOAD4 CALL LEAVE  PUSH LEAVE
        variadic: ENTER 16
            LOCAL @args LOAD4 ARG 8  LOCAL @args+4 ARG 12  CONST trap_Cvar_Set CALL POP
            PUSH LEAVE
        """
    )
    assert cli("qvm", "lift", source, "-o", path).status == 0
    assert "qvm_variadic(sp)" in path.read_text()
    subprocess.run(header_command(path, "-c"), cwd=tmp_path, check=True)


AWKWARD = ["class", "fn", "int", "f32", "memory", "g", "G", "sp", "vm", "copy", "abs", "strlen"]
AWKWARD += ["self", "address", "set_x", "x", "1st", "a b", "a_b", "", "__init__", "Fault", "View"]
AWKWARD += ["errno", "load", "range", "*/ #", '"; exit(', "x" * 500, "dispatch", "NULL", "Vm"]
AWKWARD += ["new", "constructor", "plus", "Math", "engine", "to_int", "«x»", "Floats"]


def awkwardly_named_unit():
    """Every name is a function, a parameter, a structure, a field and a global at once."""
    functions, globals_, texts = {}, {}, [f".space pointers {4 * len(AWKWARD)}"]
    for index in range(len(AWKWARD)):
        call = f"LOCAL 24 LOAD4 ARG 8 CONST f{index - 1} CALL POP" * bool(index)
        fields = f"LOCAL 24 LOAD4 CONST pointers+{4 * index} LOAD4 CONST 4 ADD LOAD4 STORE4"
        texts.append(f"f{index}: ENTER 16 {fields} {call} LOCAL 12 LOAD4 LEAVE")
    image = assemble("\n".join(texts), "coding: utf-7 \\\n*/ ??/")
    first = next(each.value for each in image.symbols if each.name == "pointers")
    for index, (name, entry) in enumerate(zip(AWKWARD, image.entries, strict=True)):
        struct = Struct(name, 8)
        struct.members.update(a=Member(name, 0, SCALARS["i32"]), b=Member(f"set_{name}", 4, FLOAT))
        note = "\nraise SystemExit */ \u202e \\"
        functions[entry] = FunctionName(
            name, entry, (Parameter(name, Pointer(struct)),), None, note
        )
        globals_[first + 4 * index] = GlobalName(name, first + 4 * index, Pointer(struct))
    return lift_unit(image, image.entries, Names(functions, globals_))


def test_names_stay_text_in_python():
    source, module = source_of(awkwardly_named_unit(), "python"), {}
    exec(compile(source.encode("ascii"), "lifted", "exec"), module)
    last = re.findall(r"^def (\w+)", source, re.MULTILINE)[-1]
    module["I32"][4], module["I32"][2004] = 2000, 77
    assert module[last](1000) == 0
    assert module["I32"][1000] == 77


def test_names_stay_text_in_typescript(program, tmp_path):
    source = source_of(awkwardly_named_unit(), "javascript")
    last = re.findall(r"^export function (\w+)", source, re.MULTILINE)[-1]
    use = f"I32.set(4, 2000); I32.set(2004, 77); {last}(1000); console.log(`${{I32.get(1000)}}`);"
    (path := tmp_path / "names.mjs").write_text(source + use, "ascii")
    assert subprocess.check_output([program("node"), path]) == b"77\n"


@pytest.mark.parametrize(
    ("language", "tool", "suffix"), [("c", "cc", "c"), ("rust", "rustc", "rs")]
)
def test_names_stay_text_in_compiled_languages(program, tmp_path, language, tool, suffix):
    program(tool)
    path = tmp_path / f"names.{suffix}"
    path.write_text(source_of(awkwardly_named_unit(), language), "ascii")
    subprocess.run(header_command(path, *["-c"] * (language == "c")), cwd=tmp_path, check=True)
