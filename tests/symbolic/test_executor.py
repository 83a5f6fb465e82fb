"""The symbolic executor against the IR's interpreter, which shares none of its code."""

import math
import random
from itertools import product

import pytest

from samebits.bits.softfloat import DEFAULT_MODE, FloatMode, Rounding, Unit
from samebits.ir import build as ir
from samebits.ir import operators
from samebits.ir.expressions import BadAddress, Const, Intrinsic, Load, Operation, Space, Var
from samebits.ir.interpreter import SPARE_BYTES, Interpreter, Stopped
from samebits.ir.modules import Function, Module
from samebits.ir.operators import Operator as Op
from samebits.ir.statements import Assign, Block, Call, Copy, FaultIf, FaultKind, Return, Store
from samebits.ir.statements import Test as Branch
from samebits.ir.types import BOOL, F32, F64, F80, I8, I16, I32, I64
from samebits.symbolic import build, floats, words
from samebits.symbolic.executor import Environment, execute
from samebits.symbolic.memory import SymbolicMemory
from samebits.symbolic.normal_form import Normaliser, reads_nan_word
from samebits.symbolic.paths import Explorer
from samebits.symbolic.semantics import evaluate, float_word, same, word_float
from samebits.symbolic.solver import GaveUp, Solver
from samebits.symbolic.terms import subterms, word_range
from tests.proofs.layers import FLOATS

INTEGERS = (I8, I16, I32, I64)
X87 = {bits: FloatMode(precision=bits, unit=Unit.X87) for bits in (None, 53, 24)}
MODES = [DEFAULT_MODE, *(FloatMode(each) for each in Rounding), FloatMode(flush=True)]


def variables_for(types):
    return [
        build.variable(str(at), kind.label)
        if kind.is_float
        else build.variable(str(at), "int", word_range(kind.bits, signed=True))
        for at, kind in enumerate(types)
    ]


def run(module, function, environment=None, assume=lambda *_: build.TRUE):
    variables = variables_for(each.type for each in function.parameters)
    solver = Solver(variables, assume(*variables), math.inf)
    memory = [SymbolicMemory(space, bytes(range(space.size))) for space in module.spaces]
    summary, endings = execute(
        module, function, variables, memory, Explorer(solver, 20), environment
    )
    (kind,) = function.results
    term = endings[0].values[0]
    return summary, floats.value(term, kind) if kind.is_float else words.as_int(term), solver


def returning(make, *types):
    parameters = tuple(Var(kind) for kind in types)
    value = make(*parameters)
    return Function("f", 0, parameters, (value.type,), Block(0, [Return((value,))]))


def sample(kind, generator):
    if kind.is_float:
        any_word = word_float(generator.getrandbits(kind.bits), kind.label)
        usual = word_float(float_word(generator.uniform(-300, 300), kind.label), kind.label)
        return generator.choice([any_word, usual, *generator.choices(FLOATS, k=2)])
    edges = (0, 1, -1, kind.sign_bit, kind.bits, generator.randrange(12), generator.randrange(12))
    return kind.signed(generator.choice([*edges, generator.getrandbits(64)]) & kind.mask)


def assert_agrees(function, module=None, environment=None, rows=40, at_least=10):
    module = module or Module(())
    summary, result, _ = run(module, function, environment)
    roots = [summary.fails, result, *map(Normaliser(), (summary.fails, result))]
    unknown = build.any_of(summary.in_gap, reads_nan_word(roots))
    ordered, generator, compared = subterms([unknown, *roots]), random.Random(0), 0
    types, (kind,) = [each.type for each in function.parameters], function.results
    for _ in range(rows):
        row = [sample(each, generator) for each in types]
        values = evaluate(ordered, {str(at): value for at, value in enumerate(row)})
        assert all(term.range.holds(value) for term, value in values.items())
        given = [
            float_word(value, each.label) if each.is_float else value & each.mask
            for value, each in zip(row, types, strict=True)
        ]
        memory = {s.name: bytearray(range(s.size)) + bytes(SPARE_BYTES) for s in module.spaces}
        interpreter = Interpreter(module, memory, models=environment and environment.models)
        try:
            (word,), _ = interpreter.run(function, given, budget=10_000)
        except Stopped as stop:
            assert values[summary.fails if stop.kind is FaultKind.DIVIDE else summary.in_gap], row
            continue
        if not values[unknown]:
            compared += 1
            expected = word_float(word, kind.label) if kind.is_float else kind.signed(word)
            expected = word if kind is BOOL else expected
            assert not values[roots[0]] and not values[roots[2]], row
            assert same(values[roots[1]], expected) and same(values[roots[3]], expected), row
    assert compared >= at_least


def operation(op, result, mode=DEFAULT_MODE):
    return lambda *operands: Operation(op, operands, result, mode)


def by_name(ops):
    return pytest.mark.parametrize("op", sorted(ops, key=lambda op: op.value), ids=repr)


@by_name(operators.INTEGER_ARITHMETIC | operators.INTEGER_COMPARISONS)
def test_integer_operators_at_every_width(op):
    for kind in INTEGERS:
        result = BOOL if op in operators.COMPARISONS else kind
        assert_agrees(returning(operation(op, result), *[kind] * operators.OPERAND_COUNTS[op]))


@by_name(operators.LOGICAL | {Op.EQ, Op.NE})
def test_operators_on_truth_values(op):
    def make(*operands):
        truths = tuple(ir.apply(Op.SGT, each, 1) for each in operands)
        return Operation(Op.SEXT, (Operation(op, truths, BOOL),), I8)

    assert_agrees(returning(make, *[I8] * operators.OPERAND_COUNTS[op]))


@by_name(operators.FLOAT_ARITHMETIC | operators.FLOAT_COMPARISONS)
def test_float_operators_in_every_mode(op):
    for kind, mode in product((F32, F64), MODES):
        result = BOOL if op in operators.COMPARISONS else kind
        types = [kind] * operators.OPERAND_COUNTS[op]
        assert_agrees(returning(operation(op, result, mode), *types))


CONVERTED = {
    Op.ZEXT: [(I8, I32), (I32, I64)],
    Op.SEXT: [(I16, I64)],
    Op.TRUNC: [(I64, I16)],
    Op.BITCAST: [(I32, F32), (F64, I64)],
    Op.FCONVERT: [(F32, F64), (F64, F32)],
    **dict.fromkeys((Op.SITOF, Op.UITOF), tuple(product((I16, I32, I64), (F32, F64)))),
    **dict.fromkeys((Op.FTOSI, Op.FTOUI, Op.FTOSI_OR_MIN), tuple(product((F32, F64), INTEGERS))),
}


@by_name(operators.CONVERSIONS)
def test_conversions(op):
    for (source, result), mode in product(CONVERTED[op], MODES[::2]):
        assert_agrees(returning(operation(op, result, mode), source))


def on_x87(ops, mode, result):
    """`a op b`, then `op c` and so on, in f80."""

    def make(*operands):
        total, *rest = (Operation(Op.FCONVERT, (each,), F80) for each in operands)
        for op, operand in zip(ops, rest, strict=True):
            total = Operation(op, (total, operand), F80, mode)
        return Operation(Op.FCONVERT, (total,), result)

    return make


@pytest.mark.parametrize("bits", X87)
def test_x87_arithmetic_at_each_precision(bits):
    for ops, kind in product(product((Op.FSUB, Op.FMUL, Op.FDIV), repeat=2), (F32, F64)):
        assert_agrees(returning(on_x87(ops, X87[bits], kind), kind, kind, kind), at_least=5)
        assert_agrees(returning(on_x87(ops[:1], X87[bits], kind), F32, F32), at_least=5)


def test_x87_code_becomes_plain_terms_where_that_is_exact():
    a, b, c = variables_for([F32] * 3)
    summary, term, _ = run(Module(()), returning(on_x87([Op.FDIV], X87[None], F32), F32, F32))
    assert (term, summary.gaps) == (build.apply("div", a, b), {})
    ops = Op.FMUL, Op.FADD
    summary, term, _ = run(Module(()), returning(on_x87(ops, X87[53], F64), F32, F32, F32))
    x, y, z = (build.convert(each, "f64") for each in (a, b, c))
    assert (term, summary.gaps) == (build.apply("add", build.apply("mul", x, y), z), {})
    summary, term, _ = run(Module(()), returning(on_x87(ops, X87[24], F32), F32, F32, F32))
    assert term is build.apply("add", build.apply("mul", a, b), c)
    assert all("at 24 bits that is outside the range of f32" in reason for reason in summary.gaps)


def test_an_unusual_mode_is_equal_to_itself_and_otherwise_undecided_by_name():
    toward_zero = operation(Op.FADD, F32, FloatMode(Rounding.ZERO))
    _, term, solver = run(Module(()), returning(toward_zero, F32, F32))
    assert run(Module(()), returning(toward_zero, F32, F32))[1] is term
    swapped = run(Module(()), returning(lambda a, b: toward_zero(b, a), F32, F32))[1]
    assert solver.find(build.negate(build.compare("same", term, swapped))) is None
    plus_zero = returning(
        lambda a, b: toward_zero(toward_zero(a, b), Const(1 << 31, F32)), F32, F32
    )
    with pytest.raises(GaveUp, match=r"fadd of f32 \(zero\)"):
        solver.find(build.negate(build.compare("same", term, run(Module(()), plus_zero)[1])))


def test_intrinsics_are_uninterpreted_and_need_a_model():
    function = returning(lambda x, n: Intrinsic("estimate", (x, n), F32), F32, I8)
    assert_agrees(function, environment=Environment(models={"estimate": lambda x, n: x & ~n}))
    summary, endings = execute(
        Module(()), function, variables_for([F32, I8]), [], Explorer(None, 1)
    )
    assert (endings, list(summary.gaps)) == (
        [],
        ["an unknown place: there is no model of estimate"],
    )
    sine = returning(lambda x: Intrinsic("sin", (x,), F64), F64)
    term = run(Module(()), sine, Environment(models={"sin": math.sin}))[1]
    assert term is build.make("call", "f64", variables_for([F64]), math.sin)


def test_masks_on_floats_leave_floats():
    def make(x, y):
        a, b = ir.bitcast(x, I32), ir.bitcast(y, I32)
        mask = Operation(Op.SEXT, (ir.apply(Op.FLT, x, y),), I32)
        negated, size = ir.apply(Op.XOR, a, 1 << 31), ir.apply(Op.AND, b, (1 << 31) - 1)
        rest = ir.apply(Op.AND, ir.apply(Op.NOT, mask), size)
        return ir.bitcast(ir.apply(Op.OR, ir.apply(Op.AND, mask, negated), rest), F32)

    assert_agrees(function := returning(make, F32, F32))
    assert not [term for term in subterms([run(Module(()), function)[1]]) if term.op == "bits"]


SPACES = (
    Space("wrapping", 32, I32, bad_address=BadAddress.WRAP),
    Space("big", 48, I64, "big", base=0x1000, read_only=(range(0x1028, 0x1030),)),
)


def random_program(generator):
    """Stores of all widths in two spaces, under a branch, in a loop and in a callee."""
    choice = generator.choice
    parameters = tuple(Var(kind) for kind in (I8, I16, I32, I64, F32, F64))
    count, total = Var(I8), Var(I64)

    def address(space):
        fixed = Const(space.base + generator.randrange(34), space.address_type)
        index = ir.resize(ir.apply(Op.AND, parameters[0], 3), space.address_type)
        return choice([fixed, fixed, ir.apply(Op.ADD, fixed, index)])

    def statement():
        space, kind = choice(SPACES), choice(INTEGERS)
        values = [*parameters, Load(space, address(space), kind), Const(0x7F80_0001, I32)]
        if generator.random() < 0.2:
            ends = (Const(space.base + generator.randrange(24), space.address_type) for _ in "ab")
            return Copy(space, *ends, Const(9, space.address_type), by_words=choice([True, False]))
        return Store(space, address(space), choice(values))

    def block(start, *ending):
        return Block(start, [*(statement() for _ in range(generator.randrange(3))), *ending])

    space = choice(SPACES)
    loaded = Load(space, address(space), I64)
    callee = Function("g", 9, parameters, (I64,), block(0, Return((loaded,))))
    entry = block(0, Assign(count, ir.apply(Op.AND, parameters[0], 3)))
    head = Block(1, [Branch(ir.apply(Op.NE, count, 0))])
    body = Block(
        2, [Assign(count, ir.apply(Op.SUB, count, 1)), Branch(parameters[1])], cases=[(1, 2), (3,)]
    )
    arms = [
        block(3),
        block(4, FaultIf(ir.apply(Op.EQ, parameters[2], 1), FaultKind.DIVIDE, "")),
        block(5),
    ]
    end = block(6, Call((total,), Const(9, I32), parameters), Return((total,)))
    entry.successors, head.successors, body.successors = [head], [body, end], arms
    for arm in arms:
        arm.successors = [choice([head, head, end])]
    return Module(SPACES, {9: callee}), Function("f", 0, parameters, (I64,), entry)


ALWAYS_STOPS = 6
"""The seed of a program that faults on every path."""


def assert_always_stops(function, module):
    types, generator = [each.type for each in function.parameters], random.Random(0)
    variables = variables_for(types)
    memory = [SymbolicMemory(space, bytes(range(space.size))) for space in module.spaces]
    explorer = Explorer(Solver(variables, build.TRUE, math.inf), 20)
    assert execute(module, function, variables, memory, explorer)[1] == []
    for _ in range(200):
        given = [generator.getrandbits(generator.choice([2, each.bits])) for each in types]
        memory = {s.name: bytearray(range(s.size)) + bytes(SPARE_BYTES) for s in module.spaces}
        with pytest.raises(Stopped):
            Interpreter(module, memory).run(function, given, budget=10_000)


@pytest.mark.parametrize("seed", range(12))
def test_memory_branches_loops_and_calls(seed):
    module, function = random_program(random.Random(seed))
    if seed == ALWAYS_STOPS:
        assert_always_stops(function, module)
    else:
        assert_agrees(function, module, at_least=3)
