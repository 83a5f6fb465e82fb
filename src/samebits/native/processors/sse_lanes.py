"""The SSE and AVX instructions that move, shuffle and compute on integers."""

import re
from collections.abc import Callable
from functools import partial, reduce

from samebits.ir.operators import Operator as Op
from samebits.ir.types import F32, F64, I8, I16, I32, I64, INTEGER_OF_SIZE, Type
from samebits.native import values
from samebits.native.processors import lanes
from samebits.native.processors.sse import HALF, VectorInstruction
from samebits.native.processors.x86_operands import is_memory
from samebits.native.values import Pieces, Value, apply, cut, resize, select

Rule = Callable[..., None]
"""Takes the instruction, and the groups of the pattern that its name matched."""

_RULES: list[tuple[re.Pattern[str], Rule]] = []
_TYPES = {"b": I8, "w": I16, "d": I32, "q": I64, "ps": F32, "pd": F64, "ss": F32, "sd": F64}


def translate_lanes(vector: VectorInstruction) -> bool:
    for pattern, rule in _RULES:
        if found := pattern.fullmatch(vector.name):
            rule(vector, *found.groups())
            return True
    return False


def _for_names(pattern: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.append((re.compile(pattern), rule))
        return rule

    return register


# Moves


@_for_names("mov(?:[au]p[sd]|dq[au]|ntp[sd]|ntdqa?)|lddqu")
def _move_all(vector: VectorInstruction) -> None:
    vector.put(vector.pieces(vector.operands[-1], vector.width))


@_for_names("mov(ss|sd|d|q)")
def _move_one(vector: VectorInstruction, size: str) -> None:
    source, kind = vector.operands[-1], _TYPES[size]
    if vector.size_of(source) == I64.size or vector.size_of(vector.destination) == I64.size:
        kind = kind if kind.is_float else I64
    if kind.is_float and not any(map(is_memory, vector.operands)):
        vector.put_low(vector.scalar(source, kind))
    else:
        vector.put(
            [vector.scalar(source, kind)] if kind.is_float else vector.pieces(source, kind.size)
        )


@_for_names("mov(l|h|hl|lh)p[sd]")
def _move_half(vector: VectorInstruction, which: str) -> None:
    source = vector.operands[-1]
    if is_memory(vector.destination):
        vector.put(cut(vector.pieces(source), 8 if which == "h" else 0, 8))
        return
    moved = cut(vector.pieces(source), 8, 8) if which == "hl" else vector.pieces(source, 8)
    kept = vector.pieces(vector.sources[0])
    vector.put(moved + cut(kept, 8, 8) if which in ("l", "hl") else cut(kept, 0, 8) + moved)


@_for_names("mov(d|sl|sh)dup")
def _duplicate(vector: VectorInstruction, which: str) -> None:
    count = 1 if which == "d" and vector.width == HALF else None
    row = vector.lanes(vector.operands[-1], F64 if which == "d" else F32, count)
    chosen = row[1::2] if which == "sh" else row[::2]
    vector.put(lanes.interleaved(chosen, chosen))


@_for_names("p?broadcast(ss|sd|[bwdq]|[fi]128)")
def _broadcast(vector: VectorInstruction, size: str) -> None:
    source = vector.operands[-1]
    piece = [vector.scalar(source, _TYPES[size])] if size in _TYPES else vector.pieces(source, HALF)
    vector.put(piece * (vector.width // values.size_of(piece)))


@_for_names("movmsk(ps|pd)|pmovmsk(b)")
def _gather_signs(vector: VectorInstruction, floats: str | None, integers: str | None) -> None:
    row = vector.lanes(vector.operands[-1], _TYPES[floats or integers or ""])
    signs = (resize(_is_negative(lane), I32) << number for number, lane in enumerate(row))
    vector.put([reduce(Value.__or__, signs)])


def _is_negative(lane: Value) -> Value:
    return apply(Op.SLT, values.as_integer(lane), 0)


@_for_names("pextr([bwdq])|extract(ps|[fi]128)")
def _extract(vector: VectorInstruction, integer: str | None, other: str | None) -> None:
    size = _TYPES[name].size if (name := integer or other or "") in _TYPES else HALF
    source = vector.pieces(vector.operands[-1])
    vector.put(cut(source, vector.bits(0, 8) * size % values.size_of(source), size))


@_for_names("pinsr([bwdq])|insert[fi]128")
def _insert(vector: VectorInstruction, integer: str | None) -> None:
    size = _TYPES[integer].size if integer else HALF
    kept, start = vector.pieces(vector.sources[0]), vector.bits(0, 8) * size % vector.width
    after = cut(kept, start + size, vector.width - start - size)
    vector.put(cut(kept, 0, start) + vector.pieces(vector.operands[-1], size) + after)


@_for_names("insertps")
def _insert_float(vector: VectorInstruction) -> None:
    source, row = vector.operands[-1], vector.lanes(vector.sources[0], F32)
    chosen = 0 if is_memory(source) else vector.bits(6, 2)
    row[vector.bits(4, 2)] = vector.lanes(source, F32, chosen + 1)[chosen]
    vector.put([values.constant(0, F32) if vector.bits(n) else lane for n, lane in enumerate(row)])


# Shuffles


@_for_names("shufps")
def _shuffle_floats(vector: VectorInstruction) -> None:
    vector.by_halves(
        F32, lambda a, b, _: [row[vector.bits(2 * n, 2)] for n, row in enumerate((a, a, b, b))]
    )


@_for_names("shufpd")
def _shuffle_doubles(vector: VectorInstruction) -> None:
    vector.by_halves(F64, lambda a, b, n: [a[vector.bits(2 * n)], b[vector.bits(2 * n + 1)]])


@_for_names("pshuf(d|lw|hw)|permil(ps|pd)")
def _permute(vector: VectorInstruction, integers: str | None, floats: str | None) -> None:
    kind = _TYPES[floats] if floats else I32 if integers == "d" else I16

    def by_immediate(_: Pieces, row: Pieces, half: int) -> Pieces:
        if kind is F64:
            return [row[vector.bits(2 * half + n)] for n in range(2)]
        start = 4 if integers == "hw" else 0
        chosen = [row[start + vector.bits(2 * n, 2)] for n in range(4)]
        return row[:start] + chosen + row[start + 4 :]

    def by_register(row: Pieces, indexes: Pieces, _: int) -> Pieces:
        numbers = map(values.as_integer, indexes)
        return [lanes.looked_up(row, i >> 1 & 1 if kind is F64 else i & 3, row[0]) for i in numbers]

    vector.by_halves(kind, by_register if vector.immediate is None else by_immediate)


@_for_names("pshufb")
def _shuffle_bytes(vector: VectorInstruction) -> None:
    zero = values.constant(0, I8)
    vector.by_halves(I8, lambda a, b, _: [lanes.looked_up(a, index & 0x8F, zero) for index in b])


@_for_names("perm(pd|q|ps|d)")
def _permute_across(vector: VectorInstruction, size: str) -> None:
    row = vector.lanes(vector.operands[-1], _TYPES[size])
    if vector.immediate is None:
        indexes = vector.lanes(vector.sources[0], I32)
        vector.put([lanes.looked_up(row, index & 7, row[0]) for index in indexes])
    else:
        vector.put([row[vector.bits(2 * n, 2)] for n in range(4)])


@_for_names("perm2[fi]128")
def _permute_halves(vector: VectorInstruction) -> None:
    both = vector.pieces(vector.sources[0]) + vector.pieces(vector.sources[1])
    result = []
    for at in (0, 4):
        chosen = cut(both, HALF * vector.bits(at, 2), HALF)
        result += values.constant_pieces(0, HALF) if vector.bits(at + 3) else chosen
    vector.put(result)


@_for_names("p?unpck([lh])(ps|pd|b|w|d|q)(?:w|d|q|dq)?")
def _unpack(vector: VectorInstruction, which: str, size: str) -> None:
    count = HALF // _TYPES[size].size // 2
    part = slice(count) if which == "l" else slice(count, None)
    vector.by_halves(_TYPES[size], lambda a, b, _: lanes.interleaved(a[part], b[part]))


@_for_names("p?blend(v?)(ps|pd|b|w|d)")
def _blend(vector: VectorInstruction, by_register: str, size: str) -> None:
    kind = _TYPES[size]
    first, second = (vector.lanes(each, kind) for each in vector.sources[:2])
    if by_register:
        chooser = vector.sources[2] if vector.is_avx else "xmm0"
        conditions = list(map(_is_negative, vector.lanes(chooser, kind)))
    else:
        conditions = [
            values.TRUE if vector.bits(n % 8) else values.FALSE for n in range(len(first))
        ]
    vector.put(list(map(select, conditions, second, first)))


@_for_names("palignr|ps([lr])ldq")
def _shift_bytes(vector: VectorInstruction, direction: str | None) -> None:
    zeros, count = values.constant_pieces(0, 256), vector.bits(0, 8)

    def shifted(high: Pieces, low: Pieces, _: int) -> Pieces:
        if direction == "l":
            return cut(zeros + low, 256 - count, HALF)
        return cut(low + ([] if direction else high) + zeros + zeros, count, HALF)

    vector.by_halves(I32, shifted)


@_for_names("pmov([sz])x([bwd])([wdq])")
def _extend(vector: VectorInstruction, sign: str, before: str, after: str) -> None:
    row = vector.lanes(vector.operands[-1], _TYPES[before], vector.width // _TYPES[after].size)
    vector.put([resize(lane, _TYPES[after], signed=sign == "s") for lane in row])


@_for_names("pack([su])s([wd])([bw])")
def _pack(vector: VectorInstruction, sign: str, before: str, after: str) -> None:
    narrowed = partial(lanes.saturated, kind=_TYPES[after], signed=sign == "s")
    vector.by_halves(_TYPES[before], lambda a, b, _: list(map(narrowed, a + b)))


# Integers and bits

_BITWISE: dict[str, Callable[[Value, Value], Value]] = {
    "and": Value.__and__,
    "andn": lambda a, b: ~a & b,
    "or": Value.__or__,
    "xor": Value.__xor__,
}


@_for_names("p?(andn|and|or|xor)(?:p[sd])?")
def _bitwise(vector: VectorInstruction, name: str) -> None:
    first, second = (vector.pieces(each, vector.width) for each in vector.sources)
    vector.put(values.bitwise(_BITWISE[name], first, second))


@_for_names("ptest|test(ps|pd)")
def _test(vector: VectorInstruction, floats: str | None) -> None:
    kind = INTEGER_OF_SIZE[_TYPES[floats].size] if floats else I32
    first, second = (vector.lanes(each, kind) for each in vector.operands)
    for flag, name in (("zf", "and"), ("cf", "andn")):
        bits = reduce(Value.__or__, map(_BITWISE[name], first, second))
        vector.cpu.set(flag, apply(Op.EQ, bits & kind.sign_bit if floats else bits, 0))
    for flag in ("of", "sf", "af", "pf"):
        vector.cpu.set(flag, 0)


_LANEWISE: dict[str, Callable[[Value, Value], Value]] = {
    "add": Value.__add__,
    "sub": Value.__sub__,
    "mull": Value.__mul__,
    "mulh": partial(apply, Op.SMULH),
    "mulhu": partial(apply, Op.UMULH),
    "adds": partial(lanes.saturating, Op.ADD, signed=True),
    "addus": partial(lanes.saturating, Op.ADD, signed=False),
    "subs": partial(lanes.saturating, Op.SUB, signed=True),
    "subus": partial(lanes.saturating, Op.SUB, signed=False),
    "mins": partial(lanes.minimum, signed=True),
    "minu": partial(lanes.minimum, signed=False),
    "maxs": partial(lanes.maximum, signed=True),
    "maxu": partial(lanes.maximum, signed=False),
    "cmpeq": lambda a, b: lanes.mask(apply(Op.EQ, a, b), a.type),
    "cmpgt": lambda a, b: lanes.mask(apply(Op.SGT, a, b), a.type),
    "sllv": Value.__lshift__,
    "srlv": Value.__rshift__,
    "srav": partial(apply, Op.ASHR),
}


@_for_names(f"p({'|'.join(_LANEWISE)})([bwdq])")
def _lanewise(vector: VectorInstruction, name: str, size: str) -> None:
    first, second = (vector.lanes(each, _TYPES[size]) for each in vector.sources)
    vector.put(list(map(_LANEWISE[name], first, second)))


@_for_names("pabs([bwd])")
def _absolute(vector: VectorInstruction, size: str) -> None:
    vector.put(list(map(lanes.absolute, vector.lanes(vector.operands[-1], _TYPES[size]))))


@_for_names("ph(add|sub)([wd])")
def _horizontal(vector: VectorInstruction, name: str, size: str) -> None:
    combine = _LANEWISE[name]
    vector.by_halves(_TYPES[size], lambda a, b, _: list(map(combine, (a + b)[::2], (a + b)[1::2])))


def _products(first: Pieces, second: Pieces, kind: Type, *, signed: bool) -> Pieces:
    pairs = zip(first, second, strict=True)
    return [resize(a, kind, signed=signed) * resize(b, kind, signed=signed) for a, b in pairs]


@_for_names("pmul(u?)dq")
def _multiply_wide(vector: VectorInstruction, unsigned: str) -> None:
    vector.by_halves(I32, lambda a, b, _: _products(a[::2], b[::2], I64, signed=not unsigned))


@_for_names("pmaddwd")
def _multiply_and_add(vector: VectorInstruction) -> None:
    first, second = (vector.lanes(each, I16) for each in vector.sources)
    products = _products(first, second, I32, signed=True)
    vector.put(list(map(Value.__add__, products[::2], products[1::2])))


@_for_names("ps(ll|rl|ra)([wdq])")
def _shift(vector: VectorInstruction, how: str, size: str) -> None:
    kind = _TYPES[size]
    count = values.constant(vector.bits(0, 8), I64)
    if vector.immediate is None:
        count = vector.scalar(vector.operands[-1], I64)
    count = resize(lanes.minimum(count, values.constant(kind.bits, I64), signed=False), kind)
    row = vector.lanes(vector.sources[0], kind)
    vector.put([_LANEWISE[f"s{how}v"](lane, count) for lane in row])
