"""The decompiler and the printers together give what the IR's interpreter gives."""

import platform
from functools import cache

import pytest

from samebits.bits.softfloat import FloatMode, Rounding
from samebits.decompile.modules import decompile_module
from samebits.emit import SourceFile, new_namespace, source_of
from samebits.ir import build
from samebits.ir.expressions import BadAddress, Const, Intrinsic, Load, Operation, Space, Var
from samebits.ir.interpreter import Interpreter
from samebits.ir.modules import Function
from samebits.ir.operators import Operator
from samebits.ir.statements import Block, Return
from samebits.ir.types import F32, F64, F80, I32, I64
from samebits.support.errors import BadInput
from tests.emit import programs
from tests.emit.running import printed_results, run_printed

SPACES = [
    Space("memory", 1024, I32, "little", BadAddress.WRAP),
    Space("memory", 1000, I64, "little", BadAddress.FAULT, base=0x7FFF_0000_1000),
    Space("memory", 1000, I32, "big", BadAddress.FAULT, base=0x8000_0400),
]


def decompiled(module):
    namespace = new_namespace()
    definitions = decompile_module(module, [programs.RUN], namespace)
    return SourceFile(definitions, namespace, memory=module.spaces[0] if module.spaces else None)


def interpreted(module, rows):
    interpreter = Interpreter(module, {s.name: bytearray(s.size + 4) for s in module.spaces})
    return [interpreter.run(module.functions[programs.RUN], row).values[0] for row in rows]


@cache
def sample(seed=None):
    module, rows = (
        programs.every_operator()
        if seed is None
        else programs.random_programs(seed, SPACES[seed % 3])
    )
    return decompiled(module), rows, interpreted(module, rows)


def disagreements(seed, language, folder):
    file, rows, expected = sample(seed)
    got = printed_results(file, language, rows, folder)
    return [row for row, a, b in zip(rows, got, expected, strict=True) if a != b]


def test_every_operator_agrees_at_its_edges(language, tmp_path):
    wrong = disagreements(None, language, tmp_path)
    assert {programs.SIGNATURES[row[0]][:3] for row in wrong} == set()
    assert {each[0] for each in programs.SIGNATURES} == set(Operator) - {
        Operator.SELECT,
        Operator.BITCAST,
    }


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_agree_in_each_kind_of_memory(language, tmp_path, seed):
    assert disagreements(seed, language, tmp_path) == []


def one_function(value_of, spaces=()):
    a, b, c = parameters = tuple(Var(I64) for _ in range(3))
    body = Block(0, [Return((programs.to_long(value_of(a, b, c)),))])
    return programs.module_of([Function("only", 0, parameters, (I64,), body)], spaces)


def test_an_address_outside_memory_faults(language, tmp_path):
    space = SPACES[1]
    file = decompiled(one_function(lambda a, *_: Load(space, a, I32), [space]))
    done = run_printed(file, language, [(0, space.base - 1, 0, 0)], tmp_path)
    assert (done.returncode != 0, "outside memory" in done.stderr) == (True, True)


def extended_sum(a, b, _):
    wide = [build.convert(Operator.SITOF, each, F80) for each in (a, b)]
    total = build.apply(
        Operator.FADD, build.apply(Operator.FADD, *wide), 0x3FFF_C000_0000_0000_0000
    )
    return build.convert(Operator.FTOSI_OR_MIN, total, I64)


def test_c_has_the_x87s_floats(program, tmp_path):
    program("cc")
    if platform.machine() != "x86_64":
        pytest.skip("long double has 80 bits only on x86")
    module, rows = one_function(extended_sum), [(0, (1 << 62) + 1, 2, 0), (0, 1 << 62, 1 << 62, 0)]
    assert printed_results(decompiled(module), "c", rows, tmp_path) == interpreted(module, rows)


def rounded(mode):
    def value(a, *_):
        x = programs.from_long(a, F64)
        return Operation(Operator.FMUL, (x, x), F64, mode)

    return value


@pytest.mark.parametrize(
    "value_of",
    [
        extended_sum,
        rounded(FloatMode(Rounding.ZERO)),
        rounded(FloatMode(precision=24)),
        rounded(FloatMode(flush=True)),
    ],
)
def test_a_float_unit_that_the_language_lacks_is_done_in_software(value_of, tmp_path):
    # As binary64, these have an inexact square and a subnormal one.
    rows = [(0, 0x3FFB_B67A_E858_4CAB, 2, 0), (0, 0x1F00_0000_0000_0001, 1 << 62, 0)]
    module = one_function(value_of)
    got = printed_results(decompiled(module), "python", rows, tmp_path)
    assert got == interpreted(module, rows)


@pytest.mark.parametrize("target", ["python", "c", "rust", "typescript"])
def test_a_function_that_a_language_lacks_is_refused_by_name(target):
    module = one_function(lambda *_: Intrinsic("tgammaf", (Const(1, F32),), F32))
    with pytest.raises(BadInput, match="only needs the function tgammaf"):
        source_of(decompiled(module), target)
