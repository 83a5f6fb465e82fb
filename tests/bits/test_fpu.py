import math
import random
import shutil
import subprocess
from fractions import Fraction

import pytest

from samebits import BadInput, Fpu, math_function
from samebits.bits import softfloat

OPERATIONS = {
    Fpu.add: softfloat.add,
    Fpu.sub: softfloat.subtract,
    Fpu.mul: softfloat.multiply,
    Fpu.div: softfloat.divide,
}


@pytest.mark.parametrize("bits", [32, 64, 80])
@pytest.mark.parametrize("rounding", ["nearest", "zero", "up", "down"])
@pytest.mark.parametrize("flush", [False, True])
def test_the_shortcut_agrees_with_the_reference(bits, rounding, flush):
    fpu, choose = Fpu(bits, rounding, flush=flush), random.Random(bits)
    edges = [0.0, -0.0, 1.0, 3, 2.0**-24, 2.0**-53, 2.0**-126, 1e-40, 3e38, 1e308, 1e-310, math.inf]

    def operand():
        usual = choose.uniform(-2, 2) * 2.0 ** choose.choice([0, 0, 0, 30, -62, -125, 126, -1020])
        return choose.choice([usual, usual, choose.choice(edges), Fpu(80).div(usual, 3)])

    for _ in range(100):
        a, b = operand(), operand()
        for method, reference in OPERATIONS.items():
            assert repr(method(fpu, a, b)) == repr(fpu._apply(reference, a, b)), (a, b)


def test_the_x87_keeps_64_bits_and_a_store_rounds_again():
    total = Fpu(80).add(1.0, 2.0**-63)
    assert total == 1 + Fraction(1, 2**63)
    assert (float(total), Fpu(80).add(1.0, 2.0**-64)) == (1.0, 1.0)


def test_the_correctly_rounded_sine_is_the_nearest_to_the_series():
    for x in map(Fraction, (0.1, 0.7, 1.3, -2.9, 3.141592653589793)):
        terms = (x ** (2 * n + 1) / math.factorial(2 * n + 1) * (-1) ** n for n in range(40))
        assert math_function("sin", "correctly rounded")(float(x)) == float(sum(terms))
    assert math.isnan(math_function("log", "correctly rounded")(-1.0))
    assert math.copysign(1, math_function("sin", "correctly rounded")(-0.0)) == -1


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_javascript_s_function_is_node_s_own():
    script = "for (let i = 1; i < 200; i++) console.log(Math.pow(1.1, i / 7))"
    printed = subprocess.run(["node", "-e", script], capture_output=True, text=True, check=True)
    ours = [math_function("pow", "JavaScript Math")(1.1, i / 7) for i in range(1, 200)]
    assert ours == list(map(float, printed.stdout.split()))


def test_a_function_that_a_library_lacks_is_refused():
    with pytest.raises(BadInput, match="StrictMath has no function 'exp2'"):
        math_function("exp2", "StrictMath")
