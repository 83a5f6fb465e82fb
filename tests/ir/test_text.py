"""The text form, and through it the verifier and the interpreter's own rules."""

import pytest

from samebits.ir import text, verifier
from samebits.ir.interpreter import Interpreter, Stopped
from samebits.ir.statements import FaultKind

PROGRAM = """\
space rom i64 size 0x20 big fault base 0x1000 read_only 0x1000 0x1010

function third at 0x10 (%x: f32) -> (f32) {
b0:
    set %wide: f80 = fconvert.f80[x87](%x) @"port.c" 3 5
    return fconvert.f32[x87](fdiv.f80[x87 zero 24](%wide, f80 0x4000c000000000000000)) @0x14
}

function main at 0x20 (%at: i64) -> (i16 f32) {
b0:
    store rom %at, i32 0x1020304
    call %third: f32 = i64 0x10 (intrinsic.f32 "one"())
    return load.i16 rom(%at), %third
}
"""


def run(address, models=None):
    module = text.parse(PROGRAM)
    models = {"one": lambda: 0x3F80_0000} if models is None else models
    interpreter = Interpreter(module, {"rom": bytearray(0x24)}, models=models)
    return interpreter.run(module.functions[0x20], [address]).values


def test_text_reads_back():
    assert text.show(text.parse(PROGRAM)) == PROGRAM


def test_byte_order_and_float_mode_decide_the_result():
    assert run(0x1010) == (0x0102, 0x3EAA_AAAA)


@pytest.mark.parametrize("address", [0, 0xFFF, 0x100E, 0x1020])
def test_a_store_outside_memory_or_to_read_only_memory_faults(address):
    with pytest.raises(Stopped) as stop:
        run(address)
    assert stop.value.kind is FaultKind.ADDRESS


def test_an_intrinsic_without_a_model_stops_the_run():
    with pytest.raises(Stopped, match="no model of one"):
        run(0x1010, models={})


@pytest.mark.parametrize(
    ("sound", "broken", "complaint"),
    [
        ("%wide: f80", "%wide: f64", "a f80 is assigned to a f64"),
        ("fconvert.f80", "bitcast.f80", "bitcast cannot make"),
        ("zero 24", "zero 65", "cannot be rounded to 65 bits"),
        ("i32 0x1020304", "i16 0x1020304", "is no word of i16"),
        ("rom(%at)", "rom(i32 0)", "does not suit the space"),
        ("intrinsic.f32", "intrinsic.f64", "does not suit third"),
        ("load.i16", "load.i8", "it returns"),
        ("%third\n", "%third\n goto b0\n", "jumps to the entry"),
    ],
)
def test_the_verifier_names_each_fault(sound, broken, complaint):
    def problems(source):
        module = text.parse(source)
        return [each for f in module.functions.values() for each in verifier.problems(f, module)]

    assert problems(PROGRAM) == []
    assert any(complaint in each for each in problems(PROGRAM.replace(sound, broken)))
