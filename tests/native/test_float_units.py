"""Compiled batches and each language's software float unit, against the IR's own semantics."""

import numpy as np
import pytest

from samebits import Capture, capture, check
from samebits.bits import to_words
from samebits.emit.languages import PRINTERS
from samebits.native import NativeFunction
from samebits.native.lifter import lift
from tests.native.edges import edge_rows
from tests.native.machines import ARM64, AVX2, I386, MIPS

SOURCE = """
void f(double a, double b, float *s, double *d, long long *n) {
    float x = a, y = b;
    s[0] = x + y; s[1] = x * y; s[2] = x / y; s[3] = __builtin_sqrtf(x); s[4] = x < y ? a : b;
    d[0] = a - b; d[1] = a * b; d[2] = a / b; d[3] = __builtin_sqrt(a); d[4] = x;
#if defined __FMA__ || defined __aarch64__
    s[0] = __builtin_fmaf(x, y, x); d[0] = __builtin_fma(a, b, -a); d[4] += __builtin_rint(b);
#endif
#ifndef __mips__
    s[4] += *n; *n = a * b;
#endif
}"""
SIGNATURE = "void f(double a, double b, out float s[5], out double d[5], long long *n)"
UNITS = {
    "x87": (I386, {}),
    "x87-24-up": (I386, {"x87": 24, "rounding": "up"}),
    "sse-down-flush": (AVX2, {"rounding": "down", "flush_subnormals": True}),
    "arm-flush": (ARM64, {"flush_subnormals": True}),
    "mips-zero-flush": (MIPS, {"rounding": "zero", "flush_subnormals": True}),
}


@pytest.mark.parametrize("language", ["python", "c", "rust", "typescript"])
@pytest.mark.parametrize("unit", UNITS)
def test_lifted_code_computes_as_the_unit_does_on_edge_values(build, tmp_path, unit, language):
    target, mode = UNITS[unit]
    function = NativeFunction(build(SOURCE, target, "-c", "-fno-pic"), "f", SIGNATURE, **mode)
    rows = edge_rows(function.inputs, np.random.default_rng(2))
    lifted = lift(function, language)
    (path := tmp_path / f"lifted{PRINTERS[language].suffix}").write_text(lifted.source)
    expected = capture(function, rows=Capture(rows))
    verdict = check(f"{path}:f", expected, ignore_nan_payload=True)
    assert verdict.same, verdict


@pytest.mark.parametrize("unit", UNITS)
def test_a_compiled_batch_equals_the_interpreter(build, unit):
    target, mode = UNITS[unit]
    function = NativeFunction(build(SOURCE, target, "-c", "-fno-pic"), "f", SIGNATURE, **mode)
    rows = edge_rows(function.inputs, np.random.default_rng(2))
    compiled = zip(
        *(to_words(each).tolist() for each in function.run_fields(rows).values()), strict=True
    )
    arguments = zip(*(to_words(each).tolist() for each in rows.values()), strict=True)
    program = function.program()
    interpreter = program.interpreter()
    assert list(compiled) == [interpreter.run(program.entry, each).values for each in arguments]
