import pytest

from tests.proofs.layers import CATALOGUE, check_layers
from tests.proofs.writing import functions


@pytest.mark.parametrize("expression", CATALOGUE)
def test_every_layer_computes_what_python_does(expression, tmp_path):
    (function,) = functions(tmp_path, f"def f(x, y, i, j):\n    return {expression}", "f")
    known = check_layers(function, terms=150, ranged=3, solver=0, compiled=1)
    assert known >= 20


@pytest.mark.parametrize(
    "expression",
    [
        *("f32(x + y)", "f32(x * y)", "f32(x * 0.1)", "f32(i)", "math.floor(x)", "round(x) & 255"),
        *("x <= y", "min(x, y)", "i % j", "i >> j", "(i << j) & 0xFFFF", "math.copysign(x, y)"),
    ],
)
def test_the_solver_computes_what_python_does(expression, tmp_path):
    (function,) = functions(tmp_path, f"def f(x, y, i, j):\n    return {expression}", "f")
    assert check_layers(function, terms=30, ranged=0, solver=12, compiled=0) >= 12
