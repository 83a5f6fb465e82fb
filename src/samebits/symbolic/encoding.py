"""Terms as bit-vector formulas for z3, with float arithmetic left uninterpreted until asked for.

A float is its word, with one word for all NaNs. Comparisons, signs and integers are exact. The
result of each rounding operation is a fresh word, of which only a few true facts are stated.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import z3

from samebits.symbolic.circuits import FRACTION_BITS, Circuit, Wire
from samebits.symbolic.semantics import float_word, word_float, wrapped
from samebits.symbolic.terms import FLOAT_BITS, Scalar, Sort, Term, signed_width

_WORD_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "lt", "le")},
    "and": operator.and_,
    "or": operator.or_,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "quot": operator.truediv,
    "rem": z3.SRem,
}
_ARITHMETIC = {
    "add": z3.fpAdd,
    "mul": z3.fpMul,
    "div": z3.fpDiv,
    "sqrt": z3.fpSqrt,
    "fma": z3.fpFMA,
}
_WIDEST_DIVISION = 72
"""A little over 64 bits. A divider's size is the square of its width."""
_DIRECTIONS = {"floor": z3.RTN, "ceil": z3.RTP, "trunc": z3.RTZ, "rint": z3.RNE}


def is_abstracted(term: Term) -> bool:
    is_rounded = term.sort != "int" and term.op in (*_ARITHMETIC, *_DIRECTIONS, "convert")
    return is_rounded or has_no_circuit(term)


def has_no_circuit(term: Term) -> bool:
    """The solver learns these point by point. A divider for `int(x) % 7` would take gigabytes."""
    if term.op in ("quot", "rem"):
        return any(signed_width(arg.range) > _WIDEST_DIVISION for arg in term.args)
    return term.op in ("call", "opaque")


class Encoding(Circuit):
    def __init__(self) -> None:
        super().__init__()
        self.context = z3.Context()
        self.facts: list[Wire] = []
        """True statements that the solver has yet to be given."""
        self.variables: dict[Term, Wire] = {}
        self.operands: dict[Term, Sequence[Wire]] = {}
        """Of each abstracted operation."""
        self._fresh: dict[Term, Wire] = {}

    def word(self, value: int, width: int) -> Wire:
        return z3.BitVecVal(value % (1 << width), width, self.context)

    def width(self, wire: Wire) -> int:
        return int(wire.size())

    def fit(self, wire: Wire, width: int, *, signed: bool = True) -> Wire:
        extra = width - wire.size()
        if extra > 0:
            return (z3.SignExt if signed else z3.ZeroExt)(extra, wire)
        return z3.Extract(width - 1, 0, wire) if extra else wire

    def operate(self, op: str, a: Wire, b: Wire) -> Wire:
        return _WORD_OPERATIONS[op](a, b)

    test = operate

    def select(self, condition: Wire, a: Wire, b: Wire) -> Wire:
        return z3.If(condition, a, b, self.context)

    def is_opaque(self, term: Term) -> bool:
        return has_no_circuit(term)

    def float_word(self, wire: Wire) -> Wire:
        return wire

    def literal(self, value: float, sort: Sort) -> Wire:
        if value != value:
            return self.word(_infinity(sort) | 1 << FRACTION_BITS[sort] - 1, FLOAT_BITS[sort])
        return self.word(float_word(value, sort), FLOAT_BITS[sort])

    def read(self, model: Any, wire: Wire, sort: Sort) -> Any:
        value = model.eval(wire, model_completion=True)
        if sort == "bool":
            return z3.is_true(value)
        word = value.as_long()
        return wrapped(word, value.size(), True) if sort == "int" else word_float(word, sort)

    def other(self, term: Term, args: Sequence[Wire]) -> Wire:
        sort = term.args[0].sort if term.args else term.sort
        match term.op:
            case "const" if sort == "bool":
                return z3.BoolVal(term.detail, self.context)
            case "const":
                return self.literal(term.detail, sort)
            case "var":
                return self.variables.setdefault(term, self._unknown(term))
            case "not":
                return z3.Not(args[0])
            case "all" | "any":
                return (z3.And if term.op == "all" else z3.Or)(*args)
            case "same":
                return args[0] == args[1]
            case "eq" | "lt" | "le":
                return self._compare(term.op, args[0], args[1], sort)
            case "min" | "max":
                a, b = args
                lower, upper = (b, a) if term.op == "min" else (a, b)
                return self.select(self._compare("lt", lower, upper, sort), b, a)
            case "neg":
                flipped = args[0] ^ self.literal(-0.0, sort)
                return self.select(self._is_nan(args[0], sort), args[0], flipped)
            case "abs":
                return _magnitude(args[0])
            case "bits":
                return self._bits(term, args[0], sort)
            case "from_bits":
                word = self.fit(args[0], FLOAT_BITS[term.sort])
                return self.select(self._is_nan(word, term.sort), self._nan(term.sort), word)
        assert is_abstracted(term), term.op
        self.operands[term] = args
        result = self._unknown(term)
        self.facts.extend(self._known_of(term, result, args))
        return result

    def _nan(self, sort: Sort) -> Wire:
        return self.literal(float("nan"), sort)

    def _is_nan(self, word: Wire, sort: Sort) -> Wire:
        return z3.UGT(_magnitude(word), _infinity(sort))

    def _compare(self, op: str, a: Wire, b: Wire, sort: Sort) -> Wire:
        ordered = z3.Not(z3.Or(self._is_nan(a, sort), self._is_nan(b, sort)))
        if a.eq(b):
            return z3.And(ordered, op != "lt")
        zeros = _magnitude(a | b) == 0
        if op == "eq":
            return z3.And(ordered, z3.Or(a == b, zeros))
        if op == "lt":
            return z3.And(ordered, _rank(a) < _rank(b), z3.Not(zeros))
        return z3.And(ordered, z3.Or(_rank(a) <= _rank(b), zeros))

    def _unknown(self, term: Term) -> Wire:
        """A fresh word that keeps to the term's range."""
        if term in self._fresh:
            return self._fresh[term]
        low, high, may_be_nan = term.range
        width = signed_width(term.range) if term.sort == "int" else FLOAT_BITS[term.sort]
        word = self._fresh[term] = z3.BitVec(f"w{len(self._fresh)}", width, self.context)
        if term.sort == "int":
            self.facts += [self.word(low, width) <= word, word <= self.word(high, width)]
            return word
        lowest = self.literal(low or -0.0, term.sort)
        highest = self.literal(high or 0.0, term.sort)
        within = z3.And(_rank(lowest) <= _rank(word), _rank(word) <= _rank(highest))
        self.facts.append(z3.Or(within, word == self._nan(term.sort)) if may_be_nan else within)
        return word

    def _bits(self, term: Term, word: Wire, sort: Sort) -> Wire:
        if term.args[0].range.nan:
            any_nan = self.fit(self._unknown(term), FLOAT_BITS[sort])
            self.facts.append(self._is_nan(any_nan, sort))
            word = self.select(self._is_nan(word, sort), any_nan, word)
        return z3.ZeroExt(1, word)

    def _known_of(self, term: Term, result: Wire, args: Sequence[Wire]) -> list[Wire]:
        """When the result is a NaN, its sign, and what zeros and infinities make of it."""
        sort, a, b = term.args[0].sort, args[0], args[-1]
        if term.sort == "int" or term.op == "opaque":
            return []
        if sort == "int":
            return [(result == 0) == (a == 0), _sign(result) == _sign(a)]
        is_nan = result == self._nan(term.sort)
        given_nan = z3.Or(*(self._is_nan(arg, sort) for arg in args))
        zero_a, zero_b, zero = (_magnitude(word) == 0 for word in (a, b, result))
        inf_a, inf_b = (_magnitude(word) == _infinity(sort) for word in (a, b))
        infinite = _magnitude(result) == _infinity(term.sort)
        differ = _sign(a) != _sign(b)
        invalid: Wire = False
        match term.op:
            case "call":
                return [z3.Implies(given_nan, is_nan)] if len(args) == 1 else []
            case "fma":
                return [z3.Implies(given_nan, is_nan)]
            case "add":
                invalid = z3.And(inf_a, inf_b, differ)
                facts = [
                    z3.Implies(z3.And(zero_a, z3.Not(zero_b)), result == b),
                    z3.Implies(z3.And(zero_b, z3.Not(zero_a)), result == a),
                    z3.Implies(z3.And(zero_a, zero_b), result == a & b),
                    z3.Implies(z3.Or(inf_a, inf_b), infinite),
                    z3.Or(differ, _sign(result) == _sign(a)),
                ]
            case "mul" | "div":
                if term.op == "div":
                    zero_b, inf_b = inf_b, zero_b
                invalid = z3.Or(z3.And(zero_a, inf_b), z3.And(inf_a, zero_b))
                facts = [
                    _sign(result) == differ,
                    z3.Implies(z3.Or(zero_a, zero_b), zero),
                    z3.Implies(z3.Or(inf_a, inf_b), infinite),
                    z3.Implies(b == self.literal(1.0, sort), result == a),
                ]
            case _:
                facts = [_sign(result) == _sign(a), z3.Implies(zero_a, zero)]
                overflows = (term.op, term.sort) == ("convert", "f32")
                facts.append(z3.Implies(inf_a, infinite) if overflows else inf_a == infinite)
                if term.op == "sqrt":
                    invalid = z3.And(_sign(a), z3.Not(zero_a))
                if term.op == "sqrt" or (term.sort != sort and not overflows):
                    facts.append(z3.Implies(zero, zero_a))
        return [is_nan == z3.Or(given_nan, invalid), z3.Or(is_nan, z3.And(*facts))]

    def congruence(self, first: Term, second: Term) -> Wire:
        """Two uses of one operation agree wherever their operands do."""
        ours, theirs = self.operands[first], self.operands[second]
        orders = [theirs]
        if first.op in ("add", "mul", "fma"):
            orders.append([theirs[1], theirs[0], *theirs[2:]])
        alike = [
            z3.And(*(operator.eq(*self._aligned(pair)) for pair in zip(ours, order, strict=True)))
            for order in orders
        ]
        return z3.Implies(
            z3.Or(*alike), operator.eq(*self._aligned([self._fresh[first], self._fresh[second]]))
        )

    def at_point(self, term: Term, operands: Sequence[float], value: float) -> Wire:
        def holds(wire: Wire, known: Scalar, sort: Sort) -> Wire:
            return wire == (known if sort == "int" else self.literal(known, sort))

        known = zip(self.operands[term], operands, term.args, strict=True)
        here = z3.And(*(holds(wire, operand, arg.sort) for wire, operand, arg in known))
        return z3.Implies(here, holds(self._fresh[term], value, term.sort))

    def definition(self, term: Term) -> Wire:
        """All that IEEE 754 says of an operation, in bit-vectors."""
        nearest, sort = z3.RNE(self.context), self._float_sort(term.sort)
        wires, source = self.operands[term], term.args[0].sort
        if source == "int":
            # z3's conversion needs a word that is wider than the result's exponent.
            word = self.fit(wires[0], max(wires[0].size(), 64))
            exact = z3.fpSignedToFP(nearest, word, sort, self.context)
        else:
            args = [z3.fpBVToFP(wire, self._float_sort(source), self.context) for wire in wires]
            if term.op == "convert":
                exact = z3.fpFPToFP(nearest, args[0], sort, self.context)
            elif term.op in _DIRECTIONS:
                exact = z3.fpRoundToIntegral(
                    _DIRECTIONS[term.op](self.context), args[0], self.context
                )
            else:
                exact = _ARITHMETIC[term.op](nearest, *args, self.context)
        goal = z3.Goal(ctx=self.context)
        goal.add(z3.fpBVToFP(self._fresh[term], sort, self.context) == exact)
        return z3.Tactic("fpa2bv", self.context)(goal).as_expr()

    def _float_sort(self, sort: Sort) -> Any:
        return (z3.Float32 if sort == "f32" else z3.Float64)(self.context)


def _infinity(sort: Sort) -> int:
    return float_word(float("inf"), sort)


def _magnitude(word: Wire) -> Wire:
    return word & (1 << word.size() - 1) - 1


def _sign(word: Wire) -> Wire:
    return word < 0


def _rank(word: Wire) -> Wire:
    """A signed integer that rises with the float, with -0 just below 0."""
    return word ^ z3.LShR(word >> word.size() - 1, 1)
