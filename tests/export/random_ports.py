"""Seeded random ports that change shared lists and objects in the middle of expressions."""

import math
import random

from samebits import f32

HEAD = """
@dataclasses.dataclass
class Box:
    n: int
    v: float

    def bump(self, k):
        self.n = (self.n * 5 + k) & 255
        return self.n

def draw(box):
    if box.n & 1:
        box.v = f32(box.v * 0.5)
        return box.v
    box.n += 3
    return box.v

def add_into(target, source):
    for k in range(3):
        target[k] = f32(target[k] + source[2 - k])
    return target[0]

def turned(v):
    return [v[1], v[2], f32(v[0] + 1)]

def either(a, b, n):
    return a if n & 2 else b

def root(v):
    if v < 0:
        raise ValueError("negative")
    return math.sqrt(v)

def floored(v):
    if not v > 1:
        return 0
    return f32(v - 1)

def maybe(n):
    return None if n % 3 == 0 else n // 3

def port(x, y, n: int):
    a, b, i, j = x, y, n & 15, 0
    p, q = [x, y, 1.5], [y, 2.0, x]
    r, box, other = p, Box(n & 7, x), Box(1, y)
    held, table = box, {"a": x, "b": 0}
    def push(v):
        nonlocal a
        a = f32(a + v)
        return b
"""
TAIL = "    return a, b, i, j, *p, q[0], r[1], box.n, box.v, held.n, table['a'], table['b']\n"
SHORT_TAIL = "    return a, b, i, j, r[0], held.v\n"


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def fill(self, forms, depth):
        makers = {
            "F": lambda: self.real(depth - 1),
            "I": lambda: self.whole(depth - 1),
            "C": lambda: self.condition(depth - 1),
            "L": lambda: self.random.choice("pqr"),
            "O": lambda: self.random.choice(["box", "other", "held"]),
            "K": lambda: self.random.choice(["0", "1", "-1", "i % 3", "j % 3"]),
        }
        first, *pieces = self.random.choice(forms).split("$")
        return first + "".join(makers[piece[0]]() + piece[1:] for piece in pieces)

    def real(self, depth):
        forms = ["a", "b", "x", "0.25", "0", "$L[$K]", "$O.v", "table['a']", "table['b']"]
        if depth > 0:
            forms += ["f32($F + $F)", "($F - $F)", "($F * 2)", "(-$F)", "($F if $C else $F)"] * 2
            forms += ["draw($O)", "add_into($L, $L)", "push($F)", "floored($F)", "max($F, 0)"]
            forms += ["root($F)", "($F / ($I - 3))", "min($F, $F)", "($F or $F)", "float($I)"]
        return self.fill(forms, depth)

    def whole(self, depth):
        forms = ["i", "j", "3", "(n & 31)", "$O.n"]
        if depth > 0:
            forms += ["($I + $I)", "($I * 7 & 63)", "$O.bump($I)", "($I // 2)", "($I % 5)"]
            forms += ["(maybe($I) or 4)", "(7, 1, 4)[$I % 4]", "($I if $C else $I)", "(9 // $I)"]
        return self.fill(forms, depth)

    def condition(self, depth):
        forms = ["$F < $F", "$I & 1", "$I > 6", "x > 0", "y > 0"]
        if depth > 0:
            forms += ["($C and $C)", "($C or $C)", "(not $C)", "maybe($I) is None", "0 < $I < $I"]
        return self.fill(forms, depth)

    def block(self, depth, in_loop):
        count = self.random.randint(1, 3)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        kind = (
            self.random.choice(["if", "for", "while", "try", *["plain"] * 5]) if depth else "plain"
        )
        if kind == "plain":
            forms = ["a = $F", "b += $F", "i = $I & 63", "j += 1", "a, b = b, $F", "i, j = j, i"]
            forms += ["$L[$K] = $F", "$L[$K] += $F", "$L[$K], $L[$K] = $L[$K], $F", "r = $L"]
            forms += ["r = $L if $C else $L", "$L = turned($L)", "r = either($L, $L, $I)"]
            forms += ["q = $L[:]", "held = $O", "$O.v = $F", "$O.n += $I", "other = Box($I, $F)"]
            forms += ["table['a'] = $F", "table['b'] += $F", "add_into($L, $L)", "p, q = q, p"]
            forms += ["if $C: break", "if $C: continue"] * (2 if in_loop else 0)
            return [self.fill(forms, 3)]
        body = self.block(depth - 1, in_loop or kind in ("for", "while"))
        if kind == "try":
            errors = ["ValueError", "ArithmeticError", "(IndexError, ValueError)", "Exception"]
            return ["try:", *body, f"except {self.random.choice(errors)}:", *self.block(0, in_loop)]
        heads = {
            "if": ["if $C:"],
            "for": ["for j in range($I & 3):", "for j in range(3):", "for b in $L:"],
            "while": [f"while w{depth} < 3 and $C:"],
        }
        lines = [self.fill(heads[kind], 2), *body]
        if kind == "while":
            lines = [f"w{depth} = 0", lines[0], f"    w{depth} += 1", *body]
        has_else = self.random.random() < (0.5 if kind == "if" else 0.2)
        return [*lines, "else:", *self.block(depth - 1, in_loop)] if has_else else lines


def random_port(seed):
    """The source of a module whose function `port` takes x, y and n."""
    writer = _Writer(seed)
    lines = [*writer.block(2, in_loop=False), *writer.block(1, in_loop=False)]
    return HEAD + "".join(f"{line}\n" for line in lines) + writer.random.choice([TAIL, SHORT_TAIL])


def random_rows(seed, count=40):
    generator = random.Random(seed)

    def real():
        usual = f32(generator.uniform(-9, 9))
        return generator.choice([usual, usual, usual, usual, 0.0, -0.0, 1.0, math.inf, math.nan])

    return [(real(), real(), generator.randrange(-99, 99)) for _ in range(count)]
