"""Small typed programs in no particular language. A printer turns one into source.

Every conversion is a node, so a printer needs no rules of promotion. Types are "f32", "f64", "bool"
and "i8" to "u64". The operators of an `Expression`:

    name, literal    its `value`
    + - * / % neg    on integers, `/` and `%` truncate. `value` is WRAPS if the result may overflow
    << >> & | ^      `>>` is arithmetic on a signed type
    floor_div, floor_mod, min, max, abs, sqrt, fma, hypot, radians, square (as `pow(x, 2)`)
    < >              comparisons
    cast             an integer wraps, and a float truncates
    round            to "i32", as `value` says: floor, ceil, nearest (even), away or half_up
    call             of the math function `value`, at the node's type
    exact_call       the same, correctly rounded. Only originals have it, and the next
    sine_table       entry `args[0]` of a table of `value` sines
    entry            of the table named `value`
    draw             the generator's next number below `args[0]`
"""

from dataclasses import dataclass, field

WRAPS = "wraps"


def is_float(kind):
    return kind[0] == "f"


def _binary(op):
    return lambda a, b: operation(op, a, b), lambda a, b: operation(op, b, a)


@dataclass(frozen=True, eq=False)
class Expression:
    op: str
    type: str
    args: tuple = ()
    value: object = None

    __add__, __radd__ = _binary("+")
    __sub__, __rsub__ = _binary("-")
    __mul__, __rmul__ = _binary("*")
    __truediv__, __rtruediv__ = _binary("/")
    __mod__, __and__, __xor__, __or__ = (_binary(op)[0] for op in "%&^|")

    def __lshift__(self, count):
        return Expression("<<", self.type, (self, literal(count, "i32")))

    def __rshift__(self, count):
        return Expression(">>", self.type, (self, literal(count, "i32")))

    def __neg__(self):
        return Expression("neg", self.type, (self,))

    def to(self, kind):
        return self if kind == self.type else Expression("cast", kind, (self,))

    def wrapping(self):
        return Expression(self.op, self.type, self.args, WRAPS)


def literal(value, kind):
    return Expression("literal", kind, (), float(value) if is_float(kind) else value)


def operation(op, *operands):
    """On the widest of the operands' types, which a plain number takes too."""
    kinds = [each.type for each in operands if isinstance(each, Expression)]
    kind = max(kinds, key=lambda each: (is_float(each), int(each[1:]), each[0] == "u"))
    args = (
        each.to(kind) if isinstance(each, Expression) else literal(each, kind) for each in operands
    )
    return Expression(op, "bool" if op in "<>" else kind, tuple(args))


@dataclass(frozen=True)
class Assign:
    variable: Expression
    value: Expression
    declares: bool


@dataclass(frozen=True)
class If:
    test: Expression
    body: list


@dataclass(frozen=True)
class For:
    """`counter` goes from 0 to `count - 1`. Only an original's loop runs backwards."""

    counter: Expression
    count: int
    body: list
    backwards: bool = False


@dataclass(frozen=True)
class Discard:
    """A draw whose result is not used."""

    value: Expression


@dataclass
class Program:
    inputs: dict = field(default_factory=dict)
    """By name: the type, and the least and the greatest value."""
    constants: dict = field(default_factory=dict)
    """By name, a literal."""
    tables: dict = field(default_factory=dict)
    """By name: the type, and the entries."""
    generator: tuple | None = None
    """A and C of `state = state * A + C` on a u32, which starts as the i32 input `seed`. A draw
    below `n` steps it and gives `(state >> 8) % n` as an i32."""
    body: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    mode: str | None = None
    """Of an original's floating-point unit: "x87", "x87 at 53 bits", "toward zero" or "flush"."""
