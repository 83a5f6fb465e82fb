"""Lanes that hold 32-bit words, and sixteen taus88 generators side by side in them.

Such lanes have the type of binary32 numbers, so that `load`, `store` and `where` serve them too.
Nothing but the functions here may do arithmetic on them.
"""

from llvmlite import ir

from samebits.factorio.kernels.lanes import (
    DOUBLES,
    LANES,
    SINGLES,
    WORDS,
    Emit,
    Lanes,
    binary,
    floor,
    unary,
)
from samebits.factorio.kernels.pointers import Intrinsic, inlined_kernel

Streams = tuple[Lanes, Lanes, Lanes]

_HALVES = ir.VectorType(ir.IntType(16), 2 * LANES)
_WIDE_HALVES = ir.VectorType(ir.IntType(32), 2 * LANES)


def _on_words(emit: Emit) -> Emit:
    def emit_on_lanes(builder: ir.IRBuilder, *lanes: ir.Value) -> ir.Value:
        words = emit(builder, *(builder.bitcast(each, WORDS) for each in lanes))
        return builder.bitcast(words, lanes[0].type)

    return emit_on_lanes


def _each(word: int) -> ir.Constant:
    return WORDS([word] * LANES)


def _least(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def _paired(builder: ir.IRBuilder, low: ir.Value, high: ir.Value) -> ir.Value:
    return builder.or_(low, builder.shl(high, _each(16)))


def _squared_gap(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """Written so that LLVM finds the processor's instruction that multiplies and adds pairs."""
    gaps = builder.sub(builder.bitcast(a, _HALVES), builder.bitcast(b, _HALVES))
    wide = builder.sext(gaps, _WIDE_HALVES)
    squares = builder.mul(wide, wide)
    evens, odds = (WORDS(list(range(start, 2 * LANES, 2))) for start in (0, 1))
    return builder.add(*(builder.shuffle_vector(squares, squares, it) for it in (evens, odds)))


def _component(kept: int, left: int, mixed: int, right: int) -> Intrinsic:
    """One of the three lines of `taus88.draw`, with its mask and its shifts."""

    def emit(builder: ir.IRBuilder, words: ir.Value) -> ir.Value:
        high = builder.shl(builder.and_(words, _each(kept)), _each(left))
        low = builder.xor(builder.shl(words, _each(mixed)), words)
        return builder.xor(high, builder.lshr(low, _each(right)))

    return unary(_on_words(emit))


word_xor = binary(_on_words(ir.IRBuilder.xor))
word_and = binary(_on_words(ir.IRBuilder.and_))
least_word = binary(_on_words(_least))
# A point whose x and y are below 2^15 is one word. The second gives two such points' distance.
paired = binary(_on_words(_paired))
squared_gap = binary(_on_words(_squared_gap))

_value = unary(
    lambda builder, v: builder.uitofp(builder.bitcast(v, WORDS), DOUBLES.vector), DOUBLES
)
_word = unary(lambda builder, v: builder.bitcast(builder.fptosi(v, WORDS), SINGLES.vector), SINGLES)
_next_a = _component(~1, 12, 13, 19)
_next_b = _component(~7, 4, 2, 25)
_next_c = _component(~15, 17, 3, 11)


@inlined_kernel
def draw_words(streams: Streams) -> tuple[Streams, Lanes]:
    a, b, c = _next_a(streams[0]), _next_b(streams[1]), _next_c(streams[2])
    return (a, b, c), word_xor(word_xor(a, b), c)


@inlined_kernel
def remainder(words: Lanes, divisor: Lanes) -> Lanes:
    """Each word modulo a whole number, as a word.

    Adding a half keeps the quotient further from any whole number than binary64 can be off by.
    """
    value = _value(words)
    return _word(value - floor((value + 0.5) * (1.0 / divisor)) * divisor)
