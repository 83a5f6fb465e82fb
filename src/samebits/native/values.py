"""What registers and memory hold while machine code is translated: a graph of pure values.

Equal values are one object, so a computation that the code repeats is shared, and one that nothing
uses, such as most of x86's flags, never reaches the IR. A value is a constant, an IR operator on
other values, or *pinned*: something that happens at a place, such as a load or a parameter.

Two kinds of node exist only here. `JOIN` puts two halves together, so that taking a register apart
again costs nothing. `OUTCOME` is a table of constants, chosen by whether one value is less than,
equal to, greater than or unordered with another. Any operation on such tables and constants is a
new table. That one rule turns `ucomiss; jbe`, `fnstsw; test ah, 5; jp` and PowerPC's condition
fields back into the comparison that the programmer wrote.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from itertools import count
from weakref import WeakValueDictionary

from samebits.bits.softfloat import DEFAULT_MODE, FloatMode
from samebits.ir.operators import COMPARISONS, FLOAT_COMPARISONS, SHIFTS
from samebits.ir.operators import Operator as Op
from samebits.ir.semantics import FLOAT_RELATIONS, evaluator
from samebits.ir.types import BOOL, I8, INTEGER_OF_SIZE, Type


class Special(Enum):
    CONSTANT = "constant"
    PINNED = "pinned"
    INTRINSIC = "intrinsic"
    JOIN = "join"
    """Its operands are the low half and the high half."""
    OUTCOME = "outcome"


class Order(Enum):
    SIGNED = "signed"
    UNSIGNED = "unsigned"
    FLOAT = "float"


Table = tuple[int, ...]
"""The words for less, equal, greater and unordered. For integers the last repeats the first."""

INTEGER_RELATIONS: dict[Op, tuple[Order, Table]] = {
    Op.EQ: (Order.UNSIGNED, (0, 1, 0, 0)),
    Op.NE: (Order.UNSIGNED, (1, 0, 1, 1)),
    Op.SLT: (Order.SIGNED, (1, 0, 0, 1)),
    Op.SLE: (Order.SIGNED, (1, 1, 0, 1)),
    Op.SGT: (Order.SIGNED, (0, 0, 1, 0)),
    Op.SGE: (Order.SIGNED, (0, 1, 1, 0)),
    Op.ULT: (Order.UNSIGNED, (1, 0, 0, 1)),
    Op.ULE: (Order.UNSIGNED, (1, 1, 0, 1)),
    Op.UGT: (Order.UNSIGNED, (0, 0, 1, 0)),
    Op.UGE: (Order.UNSIGNED, (0, 1, 1, 0)),
}
RELATIONS = INTEGER_RELATIONS | {
    op: (Order.FLOAT, tuple(int(outcome in holds) for outcome in (-1, 0, 1, None)))
    for op, holds in FLOAT_RELATIONS.items()
}
_COMMUTATIVE = frozenset({Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR})
_LOW_BITS_NEED_ONLY_LOW_BITS = _COMMUTATIVE | {Op.SUB}
_EXTENSIONS = (Op.ZEXT, Op.SEXT)
_SERIALS = count()


class Value:
    """Make one with the functions below. `+ - & | ^ ~ << >>` wrap, and `>>` brings in zeros."""

    def __init__(self, op: Op | Special, kind: Type, operands: tuple["Value", ...] = ()) -> None:
        self.op, self.type, self.operands = op, kind, operands
        self.serial = next(_SERIALS)
        """Above those of its operands."""
        self.is_constant = op is Special.CONSTANT
        self.word = 0
        """A constant's bits. For a pinned value, an address that it is likely to be near, or 0."""
        self.name = ""
        self.mode = DEFAULT_MODE
        self.order = Order.UNSIGNED
        self.table: Table = ()
        self.at: int | None = None
        """The instruction that first computed it."""

    def __repr__(self) -> str:
        detail = hex(self.word) if self.is_constant else self.name or f"#{self.serial}"
        return f"<{self.type!r} {self.op.value} {detail}>"

    def __add__(self, other: "Value | int") -> "Value":
        return apply(Op.ADD, self, other)

    def __sub__(self, other: "Value | int") -> "Value":
        return apply(Op.SUB, self, other)

    def __mul__(self, other: "Value | int") -> "Value":
        return apply(Op.MUL, self, other)

    def __and__(self, other: "Value | int") -> "Value":
        return apply(Op.AND, self, other)

    def __or__(self, other: "Value | int") -> "Value":
        return apply(Op.OR, self, other)

    def __xor__(self, other: "Value | int") -> "Value":
        return apply(Op.XOR, self, other)

    def __lshift__(self, other: "Value | int") -> "Value":
        return apply(Op.SHL, self, other)

    def __rshift__(self, other: "Value | int") -> "Value":
        return apply(Op.LSHR, self, other)

    def __invert__(self) -> "Value":
        return apply(Op.NOT, self)


_INTERNED: WeakValueDictionary[tuple[object, ...], Value] = WeakValueDictionary()


def _node(
    op: Op | Special,
    kind: Type,
    operands: tuple[Value, ...],
    mode: FloatMode = DEFAULT_MODE,
    detail: object = None,
) -> Value:
    key = (
        op,
        kind,
        operands,
        None if mode is DEFAULT_MODE or mode == DEFAULT_MODE else mode,
        detail,
    )
    if (value := _INTERNED.get(key)) is None:
        value = _INTERNED[key] = Value(op, kind, operands)
        value.mode = mode
    return value


def constant(word: int, kind: Type) -> Value:
    value = _node(Special.CONSTANT, kind, (), detail=word & kind.mask)
    value.word = word & kind.mask
    return value


TRUE, FALSE = constant(1, BOOL), constant(0, BOOL)


def pinned(kind: Type, name: str = "") -> Value:
    value = Value(Special.PINNED, kind)
    value.name = name
    return value


def intrinsic(name: str, kind: Type, *operands: Value) -> Value:
    value = _node(Special.INTRINSIC, kind, operands, detail=name)
    value.name = name
    return value


def apply(op: Op, *given: Value | int, mode: FloatMode = DEFAULT_MODE) -> Value:
    """Any operator but a conversion or a selection. An `int` takes the other operands' type."""
    source = next(each.type for each in given if isinstance(each, Value))
    operands = tuple(each if isinstance(each, Value) else constant(each, source) for each in given)
    result = BOOL if op in COMPARISONS else source
    if tabulated := _tabulated(evaluator(op, source, result, mode), result, operands):
        return tabulated
    if op in COMPARISONS:
        return _comparison(op, operands[0], operands[1], mode)
    if op in _COMMUTATIVE and operands[0].is_constant:
        operands = operands[::-1]
    return _simplified(op, operands) or _node(op, result, operands, mode)


def convert(op: Op, value: Value, kind: Type, mode: FloatMode = DEFAULT_MODE) -> Value:
    tabulated = _tabulated(evaluator(op, value.type, kind, mode), kind, (value,))
    return tabulated or _node(op, kind, (value,), mode)


def _tabulated(evaluate: Callable[..., int], kind: Type, operands: Sequence[Value]) -> Value | None:
    """The result if the operands are constants, or tables for one and the same comparison."""
    tables = [each for each in operands if not each.is_constant]
    if not tables:
        return constant(evaluate(*(each.word for each in operands)), kind)
    first = tables[0]
    if any(
        each.op is not Special.OUTCOME or (each.operands, each.mode) != (first.operands, first.mode)
        for each in tables
    ):
        return None
    # A table that does not tell less from greater suits either order.
    orders = {each.order for each in tables if each.table[0] != each.table[2]} or {first.order}
    if len(orders) > 1:
        return None
    columns = (each.table or (each.word,) * 4 for each in operands)
    table = tuple(evaluate(*words) for words in zip(*columns, strict=True))
    return _outcome(first.operands, orders.pop(), table, kind, first.mode)


def _outcome(
    operands: tuple[Value, ...], order: Order, table: Table, kind: Type, mode: FloatMode
) -> Value:
    if len(set(table)) == 1:
        return constant(table[0], kind)
    if order is Order.SIGNED and table[0] == table[2]:
        order = Order.UNSIGNED
    value = _node(Special.OUTCOME, kind, operands, mode, (order, table))
    value.order, value.table = order, table
    return value


def _comparison(op: Op, a: Value, b: Value, mode: FloatMode) -> Value:
    order, (less, equal, greater, unordered) = RELATIONS[op]
    if op in (Op.EQ, Op.NE):
        if (x := as_flag(a)) and (y := as_flag(b)):
            return x ^ y if op is Op.NE else ~(x ^ y)
        if b.is_constant and a.op is Op.ADD and a.operands[1].is_constant:
            return apply(op, a.operands[0], b - a.operands[1])
        if b.is_constant and b.word == 0 and a.op in (Op.SUB, Op.XOR):
            return apply(op, *a.operands)
    if a is b:
        less = greater = equal
    elif a.is_constant or (not b.is_constant and a.serial > b.serial):
        a, b, less, greater = b, a, greater, less
    if op not in FLOAT_COMPARISONS:
        unordered = less
    # Of a mode, only flushing changes a comparison.
    mode = FloatMode(flush=True, unit=mode.unit) if mode.flush else DEFAULT_MODE
    return _outcome((a, b), order, (less, equal, greater, unordered), BOOL, mode)


def compare(a: Value, b: Value, table: Table, kind: Type, mode: FloatMode = DEFAULT_MODE) -> Value:
    """One of four words, as the float `a` is less than, equal to, above or unordered with `b`."""
    result = constant(table[3], kind)
    for op, word in zip((Op.FLT, Op.FEQ, Op.FGT), table, strict=False):
        result = select(apply(op, a, b, mode=mode), constant(word, kind), result)
    return result


def outcome_is(value: Value, word: int) -> Value:
    """Whether a table gives this word."""
    table = tuple(int(each == word) for each in value.table)
    condition = _outcome(value.operands, value.order, table, BOOL, value.mode)
    condition.at = condition.at or value.at
    return condition


def as_flag(value: Value) -> Value | None:
    """The truth value that an integer holds, if it can only be 0 or 1."""
    if value.type is BOOL:
        return value
    if value.op is Op.ZEXT and value.operands[0].type is BOOL:
        return value.operands[0]
    if value.is_constant and value.word < 2:
        return constant(value.word, BOOL)
    if value.table and max(value.table) == 1:
        return _outcome(value.operands, value.order, value.table, BOOL, value.mode)
    return None


def is_set(value: Value) -> Value:
    return as_flag(value) or apply(Op.NE, value, 0)


def _as_mask(value: Value) -> Value | None:
    """The truth value that an integer holds, if its bits are all clear or all set."""
    if value.op is Op.SEXT and value.operands[0].type is BOOL:
        return value.operands[0]
    is_mask = value.type is not BOOL and set(value.table) == {0, value.type.mask}
    return apply(Op.NE, value, 0) if is_mask else None


def _simplified(op: Op, operands: tuple[Value, ...]) -> Value | None:
    a, kind = operands[0], operands[0].type
    if op in (Op.NOT, Op.FNEG) and a.op is op:
        return a.operands[0]
    if len(operands) != 2 or kind.is_float:
        return None
    b = operands[1]
    if b.is_constant:
        return _with_constant(op, a, b.word)
    if a is b and op in (Op.AND, Op.OR):
        return a
    if a is b and op in (Op.XOR, Op.SUB):
        return constant(0, kind)
    for x, y in ((a, b), (b, a)):
        if op is Op.XOR and y.op is Op.XOR and x in y.operands:
            return y.operands[1] if y.operands[0] is x else y.operands[0]
        if op is Op.AND and (condition := _as_mask(x)):
            return select(condition, y, constant(0, kind))
    if op in (Op.AND, Op.OR, Op.XOR) and kind is not BOOL and as_flag(a) and as_flag(b):
        return resize(apply(op, is_set(a), is_set(b)), kind)
    return _blend(a, b) or _halves(a, b) or _halves(b, a) if op is Op.OR else None


def _halves(high: Value, low: Value) -> Value | None:
    """`(high << 32) | low`, and the like."""
    if high.op is not Op.SHL or low.op is not Op.ZEXT or high.operands[0].op is not Op.ZEXT:
        return None
    (top,), (bottom,), count = high.operands[0].operands, low.operands, high.operands[1]
    is_half = top.type is bottom.type and 2 * top.type.bits == high.type.bits
    return join(bottom, top) if is_half and count is constant(top.type.bits, count.type) else None


def _blend(a: Value, b: Value) -> Value | None:
    """`(mask & x) | (~mask & y)`, which is how vector code chooses."""
    kind = a.type
    a, b = without_cast(a), without_cast(b)
    if a.op is not Op.SELECT or b.op is not Op.SELECT or a.operands[0] is not ~b.operands[0]:
        return None
    if not all(each.operands[2].is_constant and each.operands[2].word == 0 for each in (a, b)):
        return None
    return select(a.operands[0], bitcast(a.operands[1], kind), bitcast(b.operands[1], kind))


def _with_constant(op: Op, a: Value, word: int) -> Value | None:
    kind = a.type
    if op is Op.SUB:
        return a + -word
    if word == 0 and (op in (Op.ADD, Op.OR, Op.XOR) or op in SHIFTS):
        return a
    if (op, word) in ((Op.AND, kind.mask), (Op.MUL, 1)):
        return a
    if (op, word) in ((Op.AND, 0), (Op.MUL, 0), (Op.OR, kind.mask)):
        return constant(word, kind)
    if (op, word) == (Op.XOR, kind.mask):
        return ~a
    if op in _COMMUTATIVE and a.op is op and a.operands[1].is_constant:
        return apply(op, a.operands[0], apply(op, a.operands[1], word))
    if op is Op.AND and (flag := as_flag(a)):
        return resize(flag, kind) if word & 1 else constant(0, kind)
    if a.op is Op.BITCAST and (op, word) == (Op.XOR, kind.sign_bit):
        return bitcast(apply(Op.FNEG, a.operands[0]), kind)
    if a.op is Op.BITCAST and (op, word) == (Op.AND, kind.sign_bit - 1):
        return bitcast(apply(Op.FABS, a.operands[0]), kind)
    if op is Op.LSHR and a.op is Op.ZEXT and word >= a.operands[0].type.bits:
        return constant(0, kind)
    return None


def select(condition: Value, chosen: Value, otherwise: Value) -> Value:
    kind = chosen.type
    if condition.is_constant or chosen is otherwise:
        return chosen if condition is TRUE else otherwise
    operands = (condition, chosen, otherwise)
    if tabulated := _tabulated(evaluator(Op.SELECT, BOOL, kind), kind, operands):
        return tabulated
    arms = without_cast(chosen), without_cast(otherwise)
    floats = [arm.type for arm in arms if arm.type.is_float]
    if floats and not kind.is_float and all(arm.type.is_float or arm.is_constant for arm in arms):
        return bitcast(select(condition, *(bitcast(arm, floats[0]) for arm in arms)), kind)
    return _node(Op.SELECT, kind, operands)


def without_cast(value: Value) -> Value:
    return value.operands[0] if value.op is Op.BITCAST else value


def bitcast(value: Value, kind: Type) -> Value:
    """The same word as another type of its width, or as the same type."""
    value = without_cast(value)
    return value if value.type is kind else convert(Op.BITCAST, value, kind)


def as_integer(value: Value) -> Value:
    return bitcast(value, INTEGER_OF_SIZE[value.type.size]) if value.type.is_float else value


def resize(value: Value, kind: Type, *, signed: bool = False) -> Value:
    """An integer or a truth value, extended or cut to another width."""
    if value.type is kind:
        return value
    if kind.bits > value.type.bits:
        if value.op is Op.ZEXT or (signed and value.op is Op.SEXT):
            return resize(value.operands[0], kind, signed=value.op is Op.SEXT)
        return convert(Op.SEXT if signed else Op.ZEXT, value, kind)
    if value.op in (*_EXTENSIONS, Op.TRUNC, Special.JOIN):
        return resize(value.operands[0], kind, signed=value.op is Op.SEXT)
    if isinstance(value.op, Op) and _is_narrow_arithmetic(value, kind):
        return apply(value.op, *(resize(each, kind) for each in value.operands))
    return convert(Op.TRUNC, value, kind)


def _is_narrow_arithmetic(value: Value, kind: Type, depth: int = 3) -> bool:
    """Whether it was done in a wide register on narrow operands, as `lea eax, [rdi + rsi]` is."""
    if value.is_constant or value.op in _EXTENSIONS:
        return True
    if value.op is Op.SHL and value.operands[1].is_constant and value.operands[1].word < kind.bits:
        return depth > 0 and _is_narrow_arithmetic(value.operands[0], kind, depth - 1)
    return (
        depth > 0
        and value.op in _LOW_BITS_NEED_ONLY_LOW_BITS
        and all(_is_narrow_arithmetic(each, kind, depth - 1) for each in value.operands)
    )


def extract(value: Value, offset: int, size: int) -> Value:
    """`size` bytes, from the byte `offset` places above the least significant."""
    if size == value.type.size:
        return value
    value = as_integer(value)
    if value.op in (Special.JOIN, *_EXTENSIONS) and value.operands[0].type is not BOOL:
        low = value.operands[0]
        if offset + size <= low.type.size:
            return extract(low, offset, size)
        if value.op is Special.JOIN and offset >= low.type.size:
            return extract(value.operands[1], offset - low.type.size, size)
        if value.op is Op.SEXT and offset >= low.type.size:
            return resize(
                apply(Op.ASHR, low, low.type.bits - 1), INTEGER_OF_SIZE[size], signed=True
            )
    if value.op is Op.TRUNC:
        return extract(value.operands[0], offset, size)
    return resize(value >> 8 * offset, INTEGER_OF_SIZE[size])


def join(low: Value, high: Value) -> Value:
    """An integer twice as wide as each half."""
    low, high = as_integer(low), as_integer(high)
    bits, kind = low.type.bits, INTEGER_OF_SIZE[2 * low.type.size]
    if tabulated := _tabulated(lambda a, b: a | b << bits, kind, (low, high)):
        return tabulated
    if high.is_constant and high.word == 0:
        return resize(low, kind)
    for candidate in (resize(low, kind, signed=True), *low.operands[:1]):
        is_source = candidate.type.size >= kind.size and not candidate.type.is_float
        if is_source and lanes([resize(candidate, kind)], low.type) == [low, high]:
            return resize(candidate, kind)
    return _node(Special.JOIN, kind, (low, high))


Pieces = list[Value]
"""Any number of bytes, as values laid side by side, the least significant first."""


def size_of(pieces: Pieces) -> int:
    return sum(piece.type.size for piece in pieces)


def constant_pieces(number: int, size: int) -> Pieces:
    pieces, offset = [], 0
    while offset < size:
        kind = next(each for each in _WIDEST_FIRST if each.size <= size - offset)
        pieces.append(constant(number >> 8 * offset, kind))
        offset += kind.size
    return pieces


_WIDEST_FIRST = sorted(INTEGER_OF_SIZE.values(), key=lambda kind: -kind.size)


def cut(pieces: Pieces, offset: int, size: int) -> Pieces:
    """Some of the bytes. A piece that lies wholly among them stays whole."""
    kept = []
    for piece in pieces:
        start, end = max(offset, 0), min(offset + size, piece.type.size)
        if end - start == piece.type.size:
            kept.append(piece)
            start = end
        while start < end:
            kind = next(k for k in _WIDEST_FIRST if k.size <= end - start and start % k.size == 0)
            kept.append(extract(piece, start, kind.size))
            start += kind.size
        offset -= piece.type.size
    return kept


def whole(pieces: Pieces, kind: Type | None = None) -> Value:
    """One value of 1, 2, 4 or 8 bytes, by default an integer."""
    value = pieces[0]
    if len(pieces) > 1:
        half = size_of(pieces) // 2
        value = join(whole(cut(pieces, 0, half)), whole(cut(pieces, half, half)))
    return as_integer(value) if kind is None else bitcast(value, kind)


def lanes(pieces: Pieces, kind: Type) -> Pieces:
    return [whole(cut(pieces, at, kind.size), kind) for at in range(0, size_of(pieces), kind.size)]


def bitwise(combine: Callable[..., Value], *vectors: Pieces) -> Pieces:
    """A bit-by-bit operation, done in lanes of the size that its operands already have."""
    result, offset, size = [], 0, size_of(vectors[0])
    while offset < size:
        heads = [cut(vector, offset, size - offset)[0] for vector in vectors]
        step = min((each.type.size for each in heads if not each.is_constant), default=8)
        step = next(k.size for k in _WIDEST_FIRST if k.size <= min(step, size - offset))
        result.append(combine(*(whole(cut(vector, offset, step)) for vector in vectors)))
        offset += step
    return result


def as_byte(flag: Value) -> Value:
    return resize(flag, I8)
