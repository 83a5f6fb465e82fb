"""The parts of the structured form that no decompiler makes: arrays, tables, several results."""

from samebits.bits import to_word
from samebits.decompile.expressions import (
    ArrayVariable,
    Invocation,
    Item,
    Linkage,
    Named,
    Routine,
    Variable,
    operation,
    plain,
)
from samebits.decompile.statements import (
    Assignment,
    Comment,
    CountedLoop,
    Declaration,
    Definition,
    Evaluation,
    If,
    Unpacking,
)
from samebits.emit import SourceFile, new_namespace, source_of
from samebits.ir import build
from samebits.ir.expressions import Const, Intrinsic, Operation
from samebits.ir.operators import Operator
from samebits.ir.statements import Abort, FaultKind, Return
from samebits.ir.types import F32, F64, I8, I32, I64
from tests.emit.running import printed_results, run_printed


def long(value):
    return build.constant(value, I64)


def sample_file():
    table = ArrayVariable(I64, "SQUARES", length=5, values=tuple(long(i * i) for i in range(5)))
    out, i = ArrayVariable(I64, "out", length=5, is_written=True), Variable(I64, "i")
    fill = Routine("fill", [out, first := Variable(I64, "first"), stop := Variable(I64, "stop")])
    scaled = plain(operation(Operator.MUL, Item(table, i), Named("SCALE", long(10))))
    filling = CountedLoop(i, first, stop, -2, (Assignment(Item(out, i), scaled),))

    given = ArrayVariable(I64, "given", length=5)
    ends = Routine("ends", [given], [Variable(I64, "low"), Variable(I64, "high")])
    giving = Return((Item(given, long(2)), Item(given, long(4))))

    x, byte = Variable(F32, "x"), Variable(I8, "byte", is_unsigned=True)
    results = [Variable(I32, "a word", is_unsigned=True), Variable(F32, "sine")]
    outer = Routine("outer", [x, byte], results, Linkage.FOREIGN)
    word = operation(Operator.NEG, build.resize(byte, I32))

    n, a, _, _ = parameters = [Variable(I64, name) for name in "nabc"]
    items, j = ArrayVariable(I64, "items", length=5), Variable(I64, "j")
    low, high = Variable(I64, "low"), Variable(I64, "high")
    power = Intrinsic("pow", tuple(Const(to_word(v, "f64"), F64) for v in (1.0, 1e999)), F64)
    total = operation(Operator.ADD, operation(Operator.MUL, low, 1000), high)
    body = (
        Comment("One \\\n*/ «line» ??/"),
        If(operation(Operator.SLT, n, 0), (Abort(FaultKind.INSTRUCTION, 'no "minus" {n} %s'),)),
        Declaration(items),
        CountedLoop(j, long(0), long(5), 1, (Assignment(Item(items, j), long(7)),)),
        Evaluation(Invocation(fill, (items, long(4), a))),
        Unpacking((low, high), Invocation(ends, (items,)), declares=True),
        Return((operation(Operator.ADD, total, Operation(Operator.FTOSI, (power,), I64)),)),
    )
    definitions = [
        Definition(fill, (filling,), ["Fills\nevery other item."]),
        Definition(ends, (giving,)),
        Definition(outer, (Return((word, Intrinsic("sinf", (x,), F32))),)),
        Definition(Routine("run", parameters, [Variable(I64)], Linkage.PUBLIC), body),
    ]
    return SourceFile(definitions, new_namespace())


def test_arrays_loops_and_several_results_run(language, tmp_path):
    rows = [(0, stop % (1 << 64), 0, 0) for stop in (-1, 2, (1 << 63) - 1)]
    assert printed_results(sample_file(), language, rows, tmp_path) == [40161, 7161, 7008]


def test_an_abort_stops_the_program(language, tmp_path):
    done = run_printed(sample_file(), language, [(1 << 63, 0, 0, 0)], tmp_path)
    assert (done.returncode != 0, done.stdout) == (True, "")


def test_a_foreign_function_has_each_languages_usual_signature():
    file = sample_file()
    assert "void outer(float x, uint8_t byte, uint32_t *out_a_word, float" in source_of(file, "c")
    assert 'extern "C" fn outer(x: f32, byte: u8, out_a_word: &mut u32' in source_of(file, "rust")
    assert '{ ["a word"]: number; sine: number }' in source_of(file, "typescript")
