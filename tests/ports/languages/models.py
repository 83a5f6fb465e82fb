"""Running a port's model, to compare it with the real build."""

import shutil

import pytest

from samebits.bits import to_words
from samebits.ir.interpreter import Stopped
from samebits.ir.verifier import problems

needs_compilers = pytest.mark.skipif(
    not all(map(shutil.which, ("clang", "c++", "rustc"))), reason="clang, c++ or rustc is missing"
)


def run_model(program, words):
    """The outputs' words, or the `Stopped` that ended the run."""
    try:
        return program.run(words)
    except Stopped as stop:
        return stop


def assert_model_agrees(port, inputs):
    program, arguments = port.program(), port.arguments(inputs)
    for function in program.module.functions.values():
        assert problems(function, program.module) == []
    rows = zip(*(to_words(column).tolist() for column in arguments.values()), strict=True)
    real = zip(
        *(to_words(column).tolist() for column in port.run_fields(arguments).values()), strict=True
    )
    for row, expected in zip(rows, real, strict=True):
        got = run_model(program, row)
        assert got == expected, (row, got, expected, getattr(got, "at", None))
