"""Random pairs of a port and its original, with one or two causes of a mismatch between them.

A function is a few blocks of the kind that games have, each of which can hold certain causes. The
author writes it twice from one seed, and `has(cause)` is true only the second time. Nothing here
shares code with `explain`.
"""

import math
import random
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import add, mul

from tests.repair.causes.programs import (
    Assign,
    Discard,
    Expression,
    For,
    If,
    Program,
    is_float,
    literal,
    operation,
)

MODES = ("x87", "x87 at 53 bits", "toward zero", "flush")
BLOCKS = {
    "double literal": "motion", "fusion": "motion", "order": "dot", "reciprocal": "friction",
    "constant": "motion", "x87": "motion", "x87 at 53 bits": "motion", "toward zero": "motion",
    "flush": "decay", "libm": "wave", "exact libm": "wave", "sine table": "wave",
    "radians": "wave", "loop order": "weighted", "lerp": "lerp", "polynomial": "polynomial",
    "hypot": "length", "square": "length", "normalise": "normalise", "halves": "bonus",
    "conversion": "bonus", "wrap": "overflow", "hash": "hash", "extension": "unpack",
    "shift": "hash", "division": "divide", "remainder": "divide", "saturation": "narrow",
    "fixed point": "scale", "missing draw": "loot", "extra draw": "loot", "draw order": "loot",
}  # fmt: skip
"""By cause, the block that holds it."""
CAUSES = tuple(BLOCKS)
FILLERS = ("motion", "friction", "lerp", "dot", "length", "scale", "divide", "unpack")
NOT_CAUSES = ("missing term", "missing branch")
_RANGES = ((-10, 10), (0.01, 1), (1, 300), (-2, 2), (-400, 400))


@dataclass
class Case:
    seed: int
    causes: list
    port: Program
    original: Program


def make_case(seed, causes=None, among=CAUSES):
    """A third of the cases have two causes. One of `NOT_CAUSES` must never be repaired."""
    choose = random.Random(f"causes {seed}")
    while causes is None or len(set(causes) & set(MODES)) > 1:
        causes = choose.sample(among, choose.choice((1, 1, 2)))
    return Case(seed, causes, *(Author(seed, causes, each).program for each in (False, True)))


class Author:
    def __init__(self, seed, causes, is_original):
        self.causes, self.is_original = causes, is_original
        self.random = choose = random.Random(seed)
        """Both writings draw the same from it. `own` is for what only one of them needs."""
        self.own = random.Random(f"own {seed}")
        self.program = program = Program()
        self.body, self.count, self.unused, self.pending = program.body, 0, [], []
        is_double = choose.random() < (0.6 if "x87" in causes else 0.12) or "exact libm" in causes
        only_single = {"double literal", "x87 at 53 bits", "flush", "libm", "sine table"}
        self.real = "f64" if is_double and only_single.isdisjoint(causes) else "f32"
        program.mode = next((each for each in MODES if each in causes and is_original), None)
        blocks = {BLOCKS[cause]: None for cause in causes if cause in BLOCKS}
        fillers = FILLERS[:5] if not blocks or choose.random() < 0.7 else FILLERS
        plan = [(block, True) for block in blocks]
        plan += [(each, False) for each in choose.sample(fillers, choose.randint(not blocks, 2))]
        for block, has_causes in choose.sample(plan, len(plan)):
            self.pending = causes if has_causes else []
            self.unused += vars(Author)[block](self)
        self.finish()

    def has(self, cause):
        return self.is_original and cause in self.pending

    # Parts.

    def name(self, word):
        self.count += 1
        return f"{word}{self.count}"

    def input(self, word, kind, low, high):
        name = self.name(word)
        self.program.inputs[name] = kind, low, high
        return Expression("name", kind, (), name)

    def number(self, word="x"):
        """An earlier block's float, or a new input."""
        floats = [each for each in self.unused if is_float(each.type)]
        if floats and self.random.random() < 0.6:
            self.unused.remove(floats[-1])
            return floats[-1]
        return self.input(word, self.real, *self.random.choice(_RANGES))

    def whole(self, word, low, high):
        """A new input, perhaps moved a little by an earlier block's integer."""
        value = self.input(word, "i32", low, high)
        earlier = [each for each in self.unused if not is_float(each.type)]
        if earlier and self.random.random() < 0.4:
            self.unused.remove(earlier[-1])
            return self.let(word, value + (earlier[-1] & 255))
        return value

    def constant(self, value=None, kind=None):
        if value is None:
            value = float(f"{self.random.uniform(0.05, 3):.{self.random.randint(2, 3)}g}")
        made = literal(value, kind or self.real)
        if self.random.random() < 0.7:
            return made
        self.program.constants[name := self.name("K")] = made
        return Expression("name", made.type, (), name)

    def let(self, word, value, kind=None):
        kind = kind or (self.real if is_float(value.type) else value.type)
        variable = Expression("name", kind, (), self.name(word))
        self.body.append(Assign(variable, value.to(kind), True))
        return variable

    def set(self, variable, value):
        self.body.append(Assign(variable, value.to(variable.type), False))

    @contextmanager
    def inside(self, statement):
        self.body.append(statement)
        outer, self.body = self.body, statement.body
        yield
        self.body = outer

    def loop(self, count, backwards=False):
        return For(Expression("name", "i32", (), self.name("i")), count, [], backwards)

    def total(self, terms):
        terms = list(terms)
        if not self.has("order"):
            return reduce(add, terms)
        terms.append(terms.pop(self.own.randrange(2)) + terms.pop())
        while len(terms) > 1:
            self.own.shuffle(terms)
            terms.append(terms.pop() + terms.pop())
        return terms[0]

    def multiply_add(self, a, b, c):
        return operation("fma", a, b, c) if self.has("fusion") else c + a * b

    # Blocks of floats. Each gives its results.

    def motion(self):
        position, speed = self.number("p"), self.number("v")
        step = self.input("dt", self.real, 0.005, 0.1)
        value, digits = self.random.choice((math.pi, 2 / 3, math.sqrt(0.5), math.tau)), 4
        if "constant" in self.pending:
            pull = self.constant(value if self.is_original else round(value, digits))
        else:
            pull = self.constant()
        drag = self.constant(kind="f64" if self.has("double literal") else None)
        speed = self.let("v", self.multiply_add(pull, step, speed * drag))
        position = self.let("p", self.multiply_add(speed, step, position))
        if self.random.random() < 0.2:
            with self.inside(self.loop(self.random.choice((5, 20, 60)))):
                self.set(speed, speed - position * step * 0.3)
                self.set(position, self.multiply_add(speed, step, position))
        return [position, speed][: self.random.randint(1, 2)]

    def friction(self):
        speed, step = self.number("v"), self.input("dt", self.real, 0.005, 0.1)
        size = self.let("size", operation("abs", speed) + self.constant())
        left = self.let("left", size - operation("max", size, 2) * self.constant() * step)
        with self.inside(If(operation("<", left, 0), [])):
            self.set(left, literal(0, self.real))
        share = left * (1 / size) if self.has("reciprocal") else left / size
        return [self.let("v", speed * share)]

    def dot(self):
        terms = [self.number() * self.constant() for _ in range(self.random.randint(3, 4))]
        return [self.let("dot", self.total(terms))]

    def decay(self):
        value = self.let("level", self.input("x", self.real, 0.001, 5) * 1e-30)
        rate = self.input("rate", self.real, 0.05, 0.6)
        with self.inside(self.loop(self.random.randint(8, 14))):
            self.set(value, value * rate)
        self.program.outputs.append(value)
        return []

    def wave(self):
        choose, size = self.random, self.number("r")
        angle = self.input("angle", self.real, -3, 3)
        if "radians" in self.pending or choose.random() < 0.2:
            angle, pi = self.let("degrees", angle * 57), literal(math.pi, self.real)
            forms = angle * pi / 180, angle * literal(math.pi / 180, self.real), angle / 180 * pi
            form = choose.choice(forms)
            is_called = "radians" in self.pending and not self.is_original
            angle = self.let("angle", operation("radians", angle) if is_called else form)
        names = choose.choice((["sin"], ["cos"], ["sin", "cos"], ["exp"], ["atan2"], ["pow"]))
        if "sine table" in self.pending:
            names = choose.choice((["sin"], ["cos"], ["sin", "cos"]))
        entries, is_wide = 2 ** choose.randint(8, 16), choose.random() < 0.5
        results = []
        for name in names:
            args = {"atan2": (angle, size), "pow": (literal(0.9, self.real), angle)}.get(name)
            args = args or (angle,)
            if self.has("sine table"):
                place = angle * (entries / math.tau)
                place = place + entries // 4 if name == "cos" else place
                value = Expression("sine_table", "f32", (place.to("i32"),), entries)
            else:
                kind = "f64" if is_wide != self.has("libm") else self.real
                op = "exact_call" if self.has("exact libm") else "call"
                value = Expression(op, kind, tuple(each.to(kind) for each in args), name)
            results.append(self.let("w", size * value.to(self.real)))
        return results

    def weighted(self):
        weights = [round(self.random.uniform(-2, 2), 3) for _ in range(self.random.randint(3, 9))]
        self.program.tables[name := self.name("WEIGHTS")] = self.real, weights
        value, total = self.number(), self.let("total", literal(0, self.real))
        with self.inside(loop := self.loop(len(weights), self.has("loop order"))):
            weight = Expression("entry", self.real, (loop.counter,), name)
            self.set(total, total + weight * (value + loop.counter))
        return [total]

    def lerp(self):
        a, b, t = self.number("a"), self.number("b"), self.input("t", self.real, 0, 1)
        forms = self.random.sample([a + t * (b - a), a * (1 - t) + b * t, a - a * t + b * t], 2)
        return [self.let("mix", forms[self.has("lerp")])]

    def polynomial(self):
        x = self.input("x", self.real, -1.5, 1.5)
        factors = [self.constant() for _ in range(self.random.randint(3, 5))]
        horner = reduce(lambda total, factor: total * x + factor, factors)
        terms = [reduce(mul, [x] * power, each) for power, each in enumerate(factors[::-1])]
        spread = reduce(add, terms[:: self.random.choice((1, -1))])
        return [self.let("curve", self.random.sample([horner, spread], 2)[self.has("polynomial")])]

    def length(self):
        x, y = self.number("x"), self.number("y")
        squares = x * x + y * y
        if "square" in self.pending:
            # C's `pow(x, 2)` is a double, which widens the sum.
            powers = operation("square", x.to("f64")) + operation("square", y.to("f64"))
            squares = self.random.sample([squares, powers], 2)[self.is_original]
        is_called = "hypot" in self.pending and (self.random.random() < 0.8) != self.is_original
        value = operation("hypot", x, y) if is_called else operation("sqrt", squares)
        return [self.let("length", value)]

    def normalise(self):
        parts = [self.number(word) for word in "xyz"]
        length = self.let("length", operation("sqrt", reduce(add, (each * each for each in parts))))
        if (self.random.random() < 0.7) == self.has("normalise"):
            inverse = Expression("name", self.real, (), f"inverse{self.count}")
            self.body.append(Assign(inverse, 1 / length, True))
            return [self.let("n", each * inverse) for each in parts]
        return [self.let("n", each / length) for each in parts]

    def bonus(self):
        power, share = self.input("power", "i32", -900, 3000), self.input("share", "i32", 1, 200)
        value = power.to(self.real) * share / self.random.choice((100, 8, 20))
        kinds = self.random.sample(("nearest", "away", "half_up"), 2)
        if "conversion" in self.pending:
            kinds = self.random.sample(("floor", "ceil", "cast", kinds[0]), 2)
        kind = kinds[self.has("halves") or self.has("conversion")]
        rounded = value.to("i32") if kind == "cast" else Expression("round", "i32", (value,), kind)
        return [self.let("bonus", rounded + self.random.randint(1, 9))]

    # Blocks of integers.

    def overflow(self):
        kind = self.random.choice(("u32", "i32", "i16", "u16", "u8", "i8"))
        root = round(2 ** (int(kind[1:]) / 2))
        a, b = self.whole("attack", 1, 2 * root), self.input("might", "i32", 1, root)
        value = a.to("i64") * b + self.random.randint(1, 50)
        value = self.let("raw", value.to(kind) if self.has("wrap") else value, "i64")
        guard = self.input("guard", "i32", root // 8, root // 2)
        return [self.let("hit", operation("floor_div", value, guard) + 2, "i32")]

    def hash(self):
        choose = self.random
        x, y = self.whole("x", -500, 500), self.input("y", "i32", -500, 500)
        first, second = (choose.randrange(2**20, 2**22) | 1 for _ in range(2))
        state = self.let("h", (x * first) ^ (y * second))
        factor, count = choose.randrange(2**28, 2**31) | 1, choose.randint(7, 16)
        kinds = choose.sample(("i32", "u32"), 2)
        if "hash" in self.pending and not self.is_original:
            state = self.let("h", state.to("i64") * factor)
        else:
            state = self.let("h", (state * factor).wrapping())
        if "shift" in self.pending:
            shifted = (state.to(kinds[self.is_original]) >> count).to(state.type)
        else:
            shifted = state >> count
        self.set(state, state ^ shifted)
        return [self.let("cell", (state >> 12) & 0xFFFFF, "i32")]

    def unpack(self):
        tile, light = self.whole("tile", 0, 2**24), self.input("light", "i32", 0, 255)
        bits, shift = self.random.choice((8, 8, 16)), self.random.choice((0, 4, 8))
        sign = self.random.sample("iu", 2)[self.has("extension")]
        height = self.let("height", (tile >> shift if shift else tile).to(f"{sign}{bits}"), "i32")
        return [self.let("shade", ((height * light) >> self.random.randint(3, 9)) + 40)]

    def divide(self):
        value, mass = self.whole("v", -200_000, 200_000), self.input("mass", "i32", 1, 900)
        divisions = self.random.sample(("/", "floor_div"), 2)
        remainders = self.random.sample(("%", "floor_mod"), 2)
        size = self.random.choice((16, 60, 360, 4096))
        quotient = operation(divisions[self.has("division")], value * 7, mass)
        remainder = operation(remainders[self.has("remainder")], value, size)
        return [self.let("step", self.let("push", quotient) + self.let("phase", remainder) * 3)]

    def narrow(self):
        kind, low, high = self.random.choice((("u8", 0, 255), ("i16", -32768, 32767)))
        value = self.whole("a", -high // 2, high) + self.input("b", "i32", low // 2, high // 2)
        clamped = operation("max", low, operation("min", value, high))
        forms = self.random.sample([clamped, self.random.choice((value.to(kind), value))], 2)
        if forms[1] is value:
            forms.reverse()  # To lack a clamp altogether would be to lack a branch.
        return [self.let("level", self.let("sum", forms[self.has("saturation")], "i32") * 3 + 1)]

    def scale(self):
        bits, value = self.random.choice((8, 12, 16)), self.whole("damage", 0, 9000)
        factor = int(self.random.uniform(0.3, 2.5) * 2**bits) + self.has("fixed point")
        product = value * self.constant(factor, "i32")
        rounded = product + 2 ** (bits - 1) if self.random.random() < 0.5 else product
        return [self.let("scaled", rounded >> bits)]

    def loot(self):
        choose = self.random
        self.program.inputs["seed"] = "i32", -(2**31), 2**31 - 1
        self.program.generator = choose.choice(((1664525, 1013904223), (1103515245, 12345)))

        def draw(bound):
            return Expression("draw", "i32", (literal(bound, "i32"),))

        bounds = [choose.choice((6, 20, 100, 256, 1000)) for _ in range(choose.randint(2, 4))]
        names = [Expression("name", "i32", (), self.name("roll")) for _ in bounds]
        lines = [
            Assign(name, draw(bound) + 1, True) for name, bound in zip(names, bounds, strict=True)
        ]
        at, in_loop = choose.randrange(len(lines) - 1), choose.random() < 0.3
        if self.has("draw order"):
            lines[at : at + 2] = lines[at + 1], lines[at]
        extra = self.has("missing draw") + ("extra draw" in self.pending and not self.is_original)
        lines[at + 1 : at + 1] = [Discard(draw(4))] * (0 if in_loop else extra)
        if in_loop:
            gold = self.let("gold", literal(0, "i32"))
            with self.inside(self.loop(choose.randint(2, 4) + extra)):
                self.set(gold, gold + draw(8))
            names.append(gold)
        self.body += lines
        if choose.random() < 0.3:
            return [self.let("spread", names[0].to(self.real) * self.constant()), *names[1:]]
        return names

    def finish(self):
        """Give the results one by one, or their sum, or only a whole number made from them."""
        choose, results = self.random, self.unused
        floats = [each for each in results if is_float(each.type)]
        wholes = [each for each in results if not is_float(each.type)]
        if len(wholes) > 1 and choose.random() < 0.5:
            wholes = [reduce(lambda total, each: total * 3 + each, wholes)]
        if len(floats) > 1 and choose.random() < 0.4:
            floats = [reduce(add, floats)]
        if set(NOT_CAUSES) & set(self.causes):
            floats, wholes = self.spoilt(floats, wholes)
        elif floats and self.real == "f32" and choose.random() < 0.12:
            bounded = operation("max", -1e5, operation("min", floats[0], 1e5))
            floats[0] = (bounded * 10_000).to("i32")
        self.program.outputs += [*floats, *wholes]

    def spoilt(self, floats, wholes):
        results = floats or wholes
        value = self.let("result", results[0])
        x = self.input("z", value.type, 1, 100)
        term = value * x * 10 ** self.random.uniform(-6, -3) if floats else x / 40
        edge = self.random.choice((70, 90, 97))
        if self.is_original and "missing term" in self.causes:
            self.set(value, value + term)
        elif self.is_original:
            with self.inside(If(operation(">", x, edge), [])):
                self.set(value, value * 0.98 if floats else value + 1)
        results[0] = value
        return floats, wholes
