"""What can be told about an address that is not constant."""

from itertools import product

from samebits.ir.operators import Operator as Op
from samebits.ir.semantics import evaluator
from samebits.native.values import Special, Value

_DEPTH = 8
"""How far into an expression to look. Address arithmetic is shallow."""
MOST_CHOICES = 512
"""More cases than the switch statements of real programs have."""


def nearby_address(value: Value, depth: int = _DEPTH) -> int:
    """A guess: the value with every index taken as 0. Its user must check it at run time."""
    if not value.operands or not depth:
        return value.word
    guesses = [nearby_address(each, depth - 1) for each in value.operands]
    match value.op:
        case Op.ADD:
            return sum(guesses) & value.type.mask
        case Op.SUB | Op.ZEXT | Op.TRUNC | Op.AND | Op.OR | Special.JOIN:
            return guesses[0]
        case Op.SELECT:
            return guesses[1] or guesses[2]
    return value.table[0] if value.table else 0


def bounds(value: Value, depth: int = _DEPTH) -> range:
    """Unsigned words among which the value is certain to be."""
    anything = range(value.type.mask + 1)
    if value.is_constant or value.table:
        words = value.table or (value.word,)
        return range(min(words), max(words) + 1)
    if not value.operands or not depth or value.type.is_float:
        return anything
    spans = [bounds(each, depth - 1) for each in value.operands]
    lows, highs = [span.start for span in spans], [span.stop - 1 for span in spans]
    by_constant = value.operands[-1].is_constant
    match value.op:
        case Op.ZEXT | Op.TRUNC:
            low, high = lows[0], highs[0]
        case Op.SEXT if highs[0] < value.operands[0].type.sign_bit:
            low, high = lows[0], highs[0]
        case Op.ADD:
            low, high = sum(lows), sum(highs)
        case Op.MUL:
            low, high = lows[0] * lows[1], highs[0] * highs[1]
        case Op.AND:
            low, high = 0, min(highs)
        case Op.SHL if by_constant and highs[1] < value.type.bits:
            low, high = lows[0] << highs[1], highs[0] << highs[1]
        case Op.LSHR if by_constant and highs[1] < value.type.bits:
            low, high = lows[0] >> highs[1], highs[0] >> highs[1]
        case Op.UREM if lows[1] > 0:
            low, high = 0, highs[1] - 1
        case Op.SELECT:
            low, high = min(lows[1:]), max(highs[1:])
        case _:
            return anything
    return range(low, high + 1) if high <= value.type.mask else anything


def likely_values(value: Value, known: dict[Value, set[int]], depth: int = _DEPTH) -> set[int]:
    """A guess at a jump's targets, from the few words that some of its operands were seen to have.

    It is empty if nothing is known.
    """
    if value.is_constant or value.table:
        return set(value.table or (value.word,))
    if value in known:
        return known[value]
    if isinstance(value.op, Op) and depth:
        choices = [likely_values(each, known, depth - 1) for each in value.operands]
        if value.op is Op.SELECT:
            return choices[1] | choices[2]
        if all(choices) and sum(len(each) > 1 for each in choices) <= 1:
            evaluate = evaluator(value.op, value.operands[0].type, value.type, value.mode)
            return {evaluate(*words) for words in product(*choices)}
    span = bounds(value)
    return set(span) if span.stop - span.start <= MOST_CHOICES else set()
