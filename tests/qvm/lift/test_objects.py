"""Lifted code with real structures computes what the bytecode does, or is refused."""

import random
import struct
import subprocess

import pytest

from samebits import emit
from samebits.decompile.layouts import Member, Pointer, Struct
from samebits.decompile.objects.conversion import Homes
from samebits.decompile.objects.pipeline import with_objects
from samebits.emit.c_projects import CProjectPrinter
from samebits.emit.projects import Project, ProjectModule
from samebits.emit.rust_projects import RustProjectPrinter
from samebits.qvm import Machine, assemble
from samebits.qvm.analysis.layouts import parse_type
from samebits.qvm.analysis.name_resolution import names_for
from samebits.qvm.lift.functions import Lifter
from samebits.qvm.profiles import DEFAULT
from samebits.support.errors import BadInput
from samebits.urt.export.engine_calls import EngineCalls
from samebits.urt.export.tables import Constants
from tests.qvm.lift.test_names import A, B, dot, each_axis, item, normalising

BODY = "CONST body LOAD4"
SPEED, PLACE, COUNT = BODY, f"{BODY} CONST 12 ADD", f"{BODY} CONST 24 ADD"
LOCAL = "LOCAL 20"


def cross(a, b, axis):
    i, j = (axis + 1) % 3, (axis + 2) % 3
    return f"{item(a, i)} {item(b, j)} MULF {item(a, j)} {item(b, i)} MULF SUBF"


PROGRAM = f"""
.module game
.space body 4
.space heap 28
unit: {normalising(A, A).replace("CONST result LOCAL 12 LOAD4 STORE4", "")}
is_fast: ENTER 8  {dot(SPEED, SPEED)} CONST 30.0 LEF @slow  CONST 1 LEAVE  @slow: CONST 0 LEAVE
mix: ENTER 8  {each_axis(A, lambda i: f"{item(B, (i + 1) % 3)} {item(A, i)} ADDF")} PUSH LEAVE
step: ENTER 40
    {each_axis(LOCAL, lambda i: cross(SPEED, PLACE, i))}
    {LOCAL} ARG 8 CONST unit CALL POP
    CONST is_fast CALL CONST 0 EQ @slow
    {COUNT} {COUNT} LOAD4 CONST 69069 MULI STORE4
    @slow:
    {each_axis(PLACE, lambda i: f"{item(PLACE, i)} CONST 0.3 {item(LOCAL, i)} MULF ADDF")}
    {each_axis(SPEED, lambda i: f"{item(SPEED, i)} {item(SPEED, 0)} MULF")}
    {SPEED} ARG 8 {LOCAL} ARG 12 CONST mix CALL POP
    PUSH LEAVE
twice: ENTER 16  {SPEED} ARG 8 {SPEED} ARG 12 CONST mix CALL POP  PUSH LEAVE
wild: ENTER 8  {COUNT} LOAD4 CONST 1 STORE4  PUSH LEAVE
leak: ENTER 8  {COUNT} {PLACE} STORE4  PUSH LEAVE
"""
NAMES = """
[functions]
unit = {{ at = {unit}, parameters = ["v: *vec3"] }}
mix = {{ at = {mix}, parameters = ["a: *vec3", "b: *vec3"] }}
is_fast = {is_fast}
step = {step}
[globals]
body = {{ at = {body}, type = "*body_t" }}
[structs.body_t]
size = 28
fields = {{ speed = {{ at = 0, type = "vec3" }}, place = {{ at = 12, type = "vec3" }}, count = 24 }}
"""
IMAGE = assemble(PROGRAM)
SYMBOLS = {each.name: each.value for each in IMAGE.symbols}


def project_of(function, folder):
    (folder / "names.toml").write_text(NAMES.format(**SYMBOLS))
    names, namespace = names_for(IMAGE, [folder / "names.toml"]), emit.new_namespace()
    lifter, engine = Lifter(IMAGE, DEFAULT, names, namespace, False), EngineCalls("game", DEFAULT)
    for entry in lifter.callees_first([SYMBOLS[function]]):
        lifter.lift(entry)
    for each in (*lifter.definitions.values(), *lifter.vectors.definitions.values()):
        each.body = engine.replaced_in(each.body)
    body = names.structs["body_t"]
    context = Struct("context", 0, {"body": Member("body", 0, Pointer(body))})
    homes = Homes(context, lifter.globals, {}, Constants(b"", namespace).value_of, {}, lambda _: {})
    entry, *rest = with_objects(
        lifter.definitions[SYMBOLS[function]].routine,
        list(lifter.definitions.values()),
        lifter.vectors,
        homes,
        namespace,
    )
    own = [entry, *(each for each in rest if each.routine.address is not None)]
    helpers = [each for each in rest if each.routine.address is None]
    modules = [ProjectModule("game", "", own), ProjectModule("math", "", helpers)]
    structs = {body: list(body.members.values())}
    return Project(modules, entry.routine, namespace, context, structs, {}, {}, (), {}, [], "game_")


def cases():
    """Each start, with the words that the interpreter makes of it."""
    generator, machine = random.Random(0), Machine(IMAGE)
    machine.write(SYMBOLS["body"], SYMBOLS["heap"])
    for _ in range(30):
        start = [generator.randrange(-40, 40) / 8 for _ in range(6)], generator.randrange(1 << 30)
        machine.write(SYMBOLS["heap"], struct.pack("<6fi", *start[0], start[1]))
        machine.call(SYMBOLS["step"])
        yield start, machine.read(SYMBOLS["heap"], "u32", 7)


def test_rust_has_the_interpreters_bits_and_no_warnings(tmp_path, program):
    modules = RustProjectPrinter(project_of("step", tmp_path)).files()
    starts, expected = zip(*cases(), strict=True)
    for name, text in modules.items():
        (tmp_path / f"{name}.rs").write_text(text)
    (tmp_path / "main.rs").write_text(f"""
        {" ".join(f"pub mod {name};" for name in modules)}
        fn main() {{
            for (v, count) in {list(starts)} {{
                let vector = |at: usize| vector::Vec3::new(v[at], v[at + 1], v[at + 2]);
                let mut b = types::Body {{ speed: vector(0), place: vector(3), count }};
                game::step(&mut types::Context {{ body: &mut b }});
                for v in [b.speed, b.place] {{
                    for i in 0..3 {{ println!("{{}}", v[i].to_bits()) }}
                }}
                println!("{{}}", b.count as u32);
            }}
        }}""")
    subprocess.run(
        [program("rustc"), "--edition=2021", "-Dwarnings", "main.rs"], cwd=tmp_path, check=True
    )
    printed = subprocess.check_output([tmp_path / "main"], text=True)
    assert list(map(int, printed.split())) == [word for each in expected for word in each]
    for line in (
        "cross_product(m.body.speed, m.body.place)",
        "if is_fast(m) {",
        "m.body.place += ",
    ):
        assert line in modules["game"]
    # Each of these stores reads the first component, so they must stay apart.
    assert "m.body.speed.y *= m.body.speed.x;" in modules["game"]


def test_c_has_the_interpreters_bits_and_no_warnings(tmp_path, program):
    printer = CProjectPrinter(project_of("step", tmp_path))
    starts, expected = zip(*cases(), strict=True)
    bodies = ("{{{{{{{},{},{}}}}}, {{{{{},{},{}}}}}, {}}}".format(*v, count) for v, count in starts)
    files = {"public.h": printer.public_declarations(), **printer.files("public.h")}
    files["main.c"] = f"""
        #include <stdio.h>
        #include "internal.h"
        int main(void) {{
            Body bodies[] = {{{", ".join(bodies)}}};
            for (int i = 0; i < {len(starts)}; i++) game_step(&(Context){{&bodies[i]}});
            return !fwrite(bodies, sizeof bodies, 1, stdout);
        }}"""
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    command = [
        program("cc"),
        "-Wall",
        "-Werror",
        "-fwrapv",
        "main.c",
        "game.c",
        "-o",
        "main",
        "-lm",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "main"])
    assert list(map(list, struct.iter_unpack("<7I", printed))) == list(expected)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("twice", "passes one object to mix in two ways"),
        ("wild", "computes with an address"),
        ("leak", "computes with an address"),
    ],
)
def test_what_needs_the_memory_is_refused(function, message, tmp_path):
    with pytest.raises(BadInput, match=message):
        project_of(function, tmp_path)


@pytest.mark.parametrize("spelling", ["i32[2][80]", "vec3[5]", "*char[3][4]"])
def test_an_arrays_type_is_written_as_it_is_read(spelling):
    assert str(parse_type(spelling, {})) == spelling
