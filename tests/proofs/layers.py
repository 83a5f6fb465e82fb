"""Holds every layer under a proof to real Python: terms, ranges, normal forms, z3, native code."""

import math
import random
from itertools import combinations, pairwise

import z3

from samebits.bits import f32, from_word
from samebits.ports.python import PythonPort
from samebits.ports.symbolic.trials import Failure
from samebits.proofs import native
from samebits.proofs.sides import PythonSide
from samebits.symbolic import build
from samebits.symbolic.encoding import Encoding, has_no_circuit, is_abstracted
from samebits.symbolic.normal_form import Normaliser, reads_nan_word
from samebits.symbolic.paths import Explorer
from samebits.symbolic.semantics import evaluate, same
from samebits.symbolic.solver import Solver
from samebits.symbolic.terms import Range, subterms, word_range

FLOATS = [
    *(0.0, 1.0, 0.5, 1.5, 2.5, 2.0, 3.0, f32(0.1), f32(0.3), 360.0, 2.0**-149, 2.0**-126),
    *(2.0**24, 2.0**31, 2.0**32, 2.0**63, f32(1e30), f32(3.4028235e38), math.inf),
]
FLOATS += [-value for value in FLOATS] + [math.nan]
INTEGERS = [0, 1, -1, 2, 3, -3, 7, 31, 32, 33, 127, -128, 255, 256, 2**24 + 1, 2**31 - 1, -(2**31)]
WHOLE = dict.fromkeys("xy") | {name: word_range(32, signed=True) for name in "ij"}


def rows(count, seed):
    generator = random.Random(seed)

    def real():
        word, usual = from_word(generator.getrandbits(32)), f32(generator.uniform(-9, 9))
        return generator.choice([word, usual, *generator.choices(FLOATS, k=3)])

    def whole():
        word, usual = generator.randrange(-(2**31), 2**31), generator.randrange(-9, 9)
        return generator.choice([word, usual, *generator.choices(INTEGERS, k=2)])

    return [{"x": real(), "y": real(), "i": whole(), "j": whole()} for _ in range(count)]


def ranges_around(row, other):
    """Bounds that hold the row, so that the simplifications which rest on ranges are tried too."""
    return {
        name: Range(*sorted((row[name], other[name])))
        if not math.isnan(row[name] + other[name] * 0)
        else WHOLE[name]
        for name in row
    }


class Model:
    """A function of x, y, i and j."""

    def __init__(self, function, ranges=WHOLE):
        self.side = PythonSide(
            PythonPort(function), {n: n for n in WHOLE}, {"result": "number"}, {}
        )
        self.variables = {
            n: build.variable(n, "f32" if n in "xy" else "int", ranges[n]) for n in WHOLE
        }
        oracle = Solver(self.variables.values(), build.TRUE, math.inf)
        model = self.side.run_symbolically(self.variables, Explorer(oracle, unroll=12))
        run, result = model.summary, build.constant(0, "f64")
        for each in model.results:
            wide = build.convert(each.terms[0], "f64")
            result = (
                build.choose(each.reached, wide, result) if model.results[1:] else each.terms[0]
            )
        self.roots = [run.fails, result]
        self.failures = run.failures
        self.normal = list(map(Normaliser(), self.roots))
        self.unknown = build.any_of(*run.gaps.values(), reads_nan_word(self.normal))
        self.gaps = list(run.gaps)
        self.ordered = subterms([*self.roots, *self.normal, self.unknown, *run.failures.values()])

    def check_terms(self, row):
        """The values of all terms, or None where the model says that it does not know."""
        values = evaluate(self.ordered, row)
        for term, value in values.items():
            assert term.range.holds(value), (row, term, value)
        if values[self.unknown]:
            return None
        (real,) = self.side.run([row])
        raised = [kind for kind, term in self.failures.items() if values[term]]
        assert raised == ([real.error] if isinstance(real, Failure) else []), (row, real)
        for fails, result in (self.roots, self.normal):
            assert values[fails] == isinstance(real, Failure), (row, real)
            assert values[fails] or same(values[result], real.numbers[0]), (
                row,
                real,
                values[result],
            )
        return values

    def check_solver(self, known):
        """With all that can be said of each operation said, the true values are the only model."""
        encoding = Encoding()
        wires = encoding.build(*self.normal, *self.variables.values())
        solver = z3.SolverFor("QF_BV", ctx=encoding.context)
        solver.set("timeout", 120_000)
        abstracted = [term for term in subterms(self.normal) if is_abstracted(term)]
        solver.add(*encoding.facts)
        solver.add(*(encoding.definition(term) for term in abstracted if not has_no_circuit(term)))
        for a, b in combinations(abstracted, 2):
            if (a.op, a.sort, a.detail, a.args[0].sort) == (b.op, b.sort, b.detail, b.args[0].sort):
                solver.add(encoding.congruence(a, b))
        for row, values in known:
            solver.push()
            for (name, variable), wire in zip(self.variables.items(), wires[2:], strict=True):
                value = row[name]
                solver.add(
                    wire == (value if name in "ij" else encoding.literal(value, variable.sort))
                )
            for term in filter(has_no_circuit, abstracted):
                solver.add(
                    encoding.at_point(term, [values[arg] for arg in term.args], values[term])
                )
            assert solver.check() == z3.sat, row
            for term, wire in zip(self.normal, wires, strict=False):
                assert same(encoding.read(solver.model(), wire, term.sort), values[term]), (
                    row,
                    term,
                )
            solver.pop()

    def check_native(self, row, values):
        axes = []
        for name, variable in self.variables.items():
            value = row[name]
            point = build.variable(name, variable.sort, Range(value, value))
            first = 0x7FC0_0000 if value != value else native.axis_of(point).first
            is_plus_zero = name in "xy" and same(value, 0.0)
            axes.append(native.Axis(variable, first + is_plus_zero, 1))
        fails, result = self.normal
        expected = build.compare("same", result, build.constant(values[result], result.sort))
        agrees = fails if values[fails] else build.all_of(build.negate(fails), expected)
        assert native.search(agrees, axes) is not None, row


def check_layers(function, *, terms, ranged, solver, compiled, seed=0):
    """How many rows to try at each layer. Returns how many the model knew."""
    model, all_rows = Model(function), rows(terms, seed)
    known = [(row, values) for row in all_rows if (values := model.check_terms(row))]
    for row, other in pairwise(all_rows[: ranged + 1]):
        Model(function, ranges_around(row, other)).check_terms(row)
    if solver:
        model.check_solver(known[:solver])
    if all(t.op != "call" or t.detail in native.LIBRARY for t in subterms(model.normal)):
        for row, values in known[:compiled]:
            model.check_native(row, values)
    return len(known)


EXPRESSIONS = """
x + y; x - y; x * y; x / y; x // y; x % y; x // 1; -x; abs(x); x ** 2; x ** y; x ** 0.5; x * x
f32(x + y); f32(x - y); f32(x * y); f32(x / y); f32(-x * -3); f32(x / 8); f32(x * 2); f32(x * 0.1)
f32(x / 2.0 ** -140); f32(x + 0.0); f32(x - 0.0); f32(-(x * y)); f32(abs(x * 0.1)); f32(x * i)
i + j; i - j; i * j % 1000; i // j; i % j; i / j; i // 8; i % 8; i % -8; i // -3; -i; ~i; abs(i)
i & j; i | j; i ^ j; i >> j; (i << j) % 251; i >> 3; i & 0xFF; (i * j * 40503 >> 7) & 0xFFFFFFFF
((i * j + 2**31) & 0xFFFFFFFF) - 2**31; f32(x * y if i else x + 0.1)
x * (1, -2, 0.5)[i & 1 + (j > 0)]
i ** 3 % 1009; 2 ** j % 1021; (i & 255) - (j | 4); f32(i); f32(i * j); divmod(i, j)[1]; i and x
x < y; x <= y; x == y; x != y; x > 0.1; x >= 0.1; 0.3 < x; x <= 0.3; x == 0.1; x < 1e300; x > -1e-60
i < x; i == j; 0 <= i < j; not x; x or i; i in (1, 3, 7); i in range(2, 9); (x > 0) + (i > 0)
min(x, y); max(x, y); max(0, x); min(i, j, 3); max(abs(i), abs(j)); min(1.0, max(x, -1.0))
x if x < y else y; y if x < y else x; (x > 0) ^ (y > 0); all(v > 0 for v in (x, y, i)); x * (y > 0)
int(x) % 1000; int(x) & 0xFFFF; round(x); math.floor(x); math.ceil(x); x - math.floor(x)
int(x * y) >> 40
int(x // 1); int(x * 0.1 // 1)
float(int(x)); math.trunc(x * 0.1) % 7; math.sqrt(x); f32(math.sqrt(x)); math.sqrt(i); math.fabs(x)
math.copysign(x, y); math.fmod(x, y); math.sin(x); math.cos(i); math.atan2(x, y); math.acos(x)
math.exp(x); math.log(x); math.pow(x, y); math.sinh(x); math.hypot(x, y); math.radians(x)
math.degrees(x)
math.isnan(x); math.isinf(x); math.isfinite(x * y); fma(x, y, 0.1); fma(x, y, x, bits=32)
fma(x, 0.1, y, bits=32)
x.is_integer(); sum([i, j, 3]); math.prod((x, y, 2)); (1.5, 2, -0.0)[i]; {1: 2.5, 3: 4.0}[i]
{1: 2.5}.get(i, x)
np.float32(x) * y; np.float32(x) * 0.1; np.float32(x) / np.float32(y); np.float32(x) + i
np.float32(x) < 0.1
np.float64(x) / y; np.float32(x) * np.float64(0.1); np.float32(x) % y; np.float32(x) // y
np.float32(x) ** 2
np.float32(i * j); np.float32(np.int32(i)); np.int32(i) * np.float32(x); np.int32(i) * np.int32(j)
np.int32(i) + 1
np.int32(i) // np.int32(j); np.int32(i) % np.int32(j); np.int32(i) / j; np.uint8(i); np.int32(x)
-np.int32(i)
np.int32(i) >> np.int32(j); np.int32(i) << np.int32(j); np.uint32(i & 0xFFFF) - 70000
abs(np.int32(i))
np.int32(np.float32(x)); np.int32(i).astype(np.uint8); np.float32(x).view(np.uint32)
np.int32(i).view(np.float32)
np.sqrt(np.float32(x)); np.sqrt(x); np.floor(np.float32(x)); np.rint(x); np.round(np.float32(x))
np.abs(np.float32(x))
np.sin(np.float32(x)); np.minimum(np.float32(x), y); np.maximum(i, j); np.square(np.float32(x))
np.isnan(x)
round(np.float32(x)); math.floor(np.float32(x)); np.float32(x).item() * 0.1; ~(np.float32(x) > 0)
np.divide(x, y)
np.clip(np.float32(x), -1, 1); np.sign(x); np.fmod(np.float32(x), y); np.float32(x) == i
np.radians(np.float32(x))
struct.unpack("f", struct.pack("f", x * y))[0]; struct.unpack("<f", struct.pack("<f", x * y))[0]
struct.unpack("<i", struct.pack("<f", x))[0]; struct.unpack("<f", struct.pack("<I", i))[0]
struct.unpack(">hh", struct.pack("<i", i))[1]
struct.unpack("<q", struct.pack("<d", x * 0.1))[0] >> 20
int.from_bytes(struct.pack(">f", x), "little")
struct.unpack("<f", i.to_bytes(4, "little", signed=True))[0]
ctypes.c_float(x * y).value; ctypes.c_int32(i * j).value; ctypes.c_uint8(i).value; to_word(x)
from_word(i)
"""
CATALOGUE = [each.strip() for line in EXPRESSIONS.strip().splitlines() for each in line.split(";")]
