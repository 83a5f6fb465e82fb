"""Terms as expressions of the IR. `widths` explains how an integer gets its type."""

import math
from collections.abc import Callable

from samebits.bits.softfloat import FloatMode, Rounding
from samebits.decompile.expressions import Variable, operation, plain
from samebits.export import python_operators as python
from samebits.export.draft import Item, Local, Outcome, Whole
from samebits.export.number_slots import INT32, INT64
from samebits.export.python_operators import PythonOperators, number
from samebits.export.widths import is_low_bits, is_truncation, whole_operands, word_for
from samebits.ir.build import resize
from samebits.ir.expressions import Expr, Intrinsic, Operation
from samebits.ir.operators import Operator
from samebits.ir.types import BOOL, F32, F64, I32, I64, INTEGER_OF_SIZE, Type
from samebits.ports.symbolic.library import C_LIBRARY_FUNCTIONS
from samebits.symbolic import build
from samebits.symbolic.terms import Range, Sort, Term, Unmodelled

TYPES: dict[Sort, Type] = {"bool": BOOL, "f32": F32, "f64": F64}
_FLOAT_OPERATORS = {
    "add": Operator.FADD,
    "sub": Operator.FSUB,
    "mul": Operator.FMUL,
    "div": Operator.FDIV,
    "neg": Operator.FNEG,
    "abs": Operator.FABS,
    "sqrt": Operator.FSQRT,
    "fma": Operator.FMA,
}
_ROUNDINGS = {
    "floor": Rounding.DOWN,
    "ceil": Rounding.UP,
    "trunc": Rounding.ZERO,
    "rint": Rounding.NEAREST,
}
_WRAPPING = {"add": Operator.ADD, "sub": Operator.SUB, "mul": Operator.MUL, "neg": Operator.NEG}
_BITWISE = {"and": Operator.AND, "or": Operator.OR, "xor": Operator.XOR}
_OF_PYTHON: dict[str, python.Maker] = {
    "min": python.minimum,
    "max": python.maximum,
    "abs": python.absolute,
    "floordiv": python.floor_div,
    "mod": python.floor_mod,
}
_COMPARISONS = {
    # For floats, for signed integers, and for unsigned ones.
    "eq": (Operator.FEQ, Operator.EQ, Operator.EQ),
    "ne": (Operator.FNE, Operator.NE, Operator.NE),
    "lt": (Operator.FLT, Operator.SLT, Operator.ULT),
    "le": (Operator.FLE, Operator.SLE, Operator.ULE),
    "gt": (Operator.FGT, Operator.SGT, Operator.UGT),
    "ge": (Operator.FGE, Operator.SGE, Operator.UGE),
}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_OPPOSITE = {"eq": "ne", "lt": "ge", "le": "gt"}
_LIBRARY = (*C_LIBRARY_FUNCTIONS, "hypot", "asinh", "acosh", "atanh")
_OF_TWO = ("atan2", "pow", "fmod", "hypot")
_LARGEST_TREE = 50_000
"""In nodes. Terms share their parts and expressions do not, so a few terms can make a vast one."""


class Arithmetic:
    def __init__(
        self, read: Callable[[Local | Item | Outcome], Expr], operators: PythonOperators
    ) -> None:
        self._read, self._python = read, operators
        self.library_calls: set[str] = set()
        self.nodes = 0
        """In the statement so far."""

    def value(self, term: Term, kind: Type | None = None) -> Expr:
        """An integer comes as the low bits that `kind` holds, or else in the narrowest type."""
        self.nodes += 1
        if self.nodes > _LARGEST_TREE:
            raise Unmodelled("an expression is too large; give its parts names")
        if term.sort == "int":
            kind = kind or word_for([term.range]).type
            return number(term.detail, kind) if term.is_constant else self._integer(term, kind)
        if term.is_constant:
            return number(term.detail, TYPES[term.sort])
        if term.op == "var":
            return self._read(term.detail)
        if term.op == "ite":
            return operation(Operator.SELECT, *map(self.value, term.args))
        return self._truth(term) if term.sort == "bool" else self._float(term)

    def _truth(self, term: Term) -> Expr:
        if term.op in ("all", "any"):
            op = Operator.AND if term.op == "all" else Operator.OR
            return operation(op, *map(self.value, term.args))
        if term.op != "not":
            return self._compare(term.op, *term.args)
        (inner,) = term.args
        # The opposite of an ordering of floats is no ordering, since a NaN fails both.
        if inner.op == "eq" or (inner.op in _OPPOSITE and inner.args[0].sort == "int"):
            return self._compare(_OPPOSITE[inner.op], *inner.args)
        return operation(Operator.NOT, self.value(inner))

    def _compare(self, op: str, a: Term, b: Term) -> Expr:
        if op == "same":
            raise Unmodelled("a comparison of words is not modelled")
        if a is b and (pole := _pole(a)):
            # The model takes a pole for a NaN, as Python does. C's library gives an infinity.
            itself = operation(_COMPARISONS[op][0], self.value(a), self.value(a))
            if op == "ne":
                return operation(Operator.OR, self.value(pole), itself)
            return operation(Operator.AND, self.value(build.negate(pole)), itself)
        if _is_fixed(a) and not _is_fixed(b):
            op, a, b = _MIRRORED[op], b, a
        for_floats, signed, unsigned = _COMPARISONS[op]
        if a.sort != "int":
            return operation(
                signed if a.sort == "bool" else for_floats, self.value(a), self.value(b)
            )
        word = word_for([a.range, b.range])
        operands = (self.value(each, word.type) for each in (a, b))
        return operation(signed if word.is_signed else unsigned, *operands)

    def _float(self, term: Term) -> Expr:
        kind, first = TYPES[term.sort], term.args[0]
        if term.op == "convert":
            return self._converted(term, kind)
        if term.op == "from_bits":
            word = self.value(first, INTEGER_OF_SIZE[kind.size])
            return Operation(Operator.BITCAST, (word,), kind)
        operands = tuple(map(self.value, term.args))
        if term.op in _FLOAT_OPERATORS:
            return operation(_FLOAT_OPERATORS[term.op], *operands)
        if term.op in _ROUNDINGS:
            return Operation(Operator.FROUND, operands, kind, FloatMode(_ROUNDINGS[term.op]))
        if term.op in _OF_PYTHON:
            return self._python.call(_OF_PYTHON[term.op], *operands)
        return Intrinsic(self._library_name(term) if term.op == "call" else term.op, operands, kind)

    def _converted(self, term: Term, kind: Type) -> Expr:
        (source,) = term.args
        if source.sort != "int":
            return Operation(Operator.FCONVERT, (self.value(source),), kind)
        word = word_for([source.range])
        if is_truncation(term) and not word.is_enough:
            (real,) = source.args
            whole = real if real.op in _ROUNDINGS else build.apply("trunc", real)
            # Adding zero turns -0.0 into the 0.0 that an integer gives.
            unsigned_zero = build.apply("add", whole, build.constant(0, real.sort))
            return self.value(build.convert(unsigned_zero, term.sort))
        op = Operator.SITOF if word.is_signed else Operator.UITOF
        return Operation(op, (self.value(source, word.type),), kind)

    def _library_name(self, term: Term) -> str:
        name: str = term.detail.__name__.replace("arc", "a").replace("power", "pow")
        if name == "fma32":
            raise Unmodelled(
                "fma(..., bits=32) of an operand that is not binary32; round it with f32"
            )
        if name not in _LIBRARY or len(term.args) != (2 if name in _OF_TWO else 1):
            raise Unmodelled(f"{name} with {len(term.args)} arguments is not in other languages")
        if name != "fmod":
            self.library_calls.add(name)
        return name

    def _integer(self, term: Term, kind: Type) -> Expr:
        if term.op == "var" and not isinstance(term.detail, Whole):
            expr = self._read(term.detail)
            is_unsigned = isinstance(expr, Variable) and expr.is_unsigned
            return resize(expr, kind, signed=not is_unsigned)
        if kind.bits < I32.bits:
            return resize(self.value(term, I32), kind)
        # Either the whole value fits 32 bits, or only those are wanted.
        narrow = I32 if kind is I32 or term.range.within(*INT32[:2]) else I64
        return resize(self._computed(term, narrow), kind, signed=True)

    def _computed(self, term: Term, kind: Type) -> Expr:
        """In `kind`, or in a wider type if the operands need one."""
        args = term.args
        if is_low_bits(term) and (args[0].range.low < 0 or args[0].range.high > INT64.high):
            return operation(Operator.AND, self.value(args[0], kind), args[1].range.low - 1)
        if term.op in _WRAPPING:
            expr = operation(_WRAPPING[term.op], *(self.value(arg, kind) for arg in args))
            limits = INT32 if kind is I32 else INT64
            return plain(expr) if all(t.range.within(*limits[:2]) for t in (term, *args)) else expr
        if term.op in _BITWISE:
            return operation(_BITWISE[term.op], *(self.value(arg, kind) for arg in args))
        match term.op:
            case "ite":
                arms = (self.value(arg, kind) for arg in args[1:])
                return operation(Operator.SELECT, self.value(args[0]), *arms)
            case "var" | "to_int":
                return self._truncated(args[0] if args else term.detail.value, term.range)
            case "bits":
                real = self.value(args[0])
                word = Operation(Operator.BITCAST, (real,), INTEGER_OF_SIZE[real.type.size])
                return resize(word, kind)
            case "wrap":
                return self._wrapped(args[0], kind, *term.detail)
            case "shl" | "shr":
                return self._shifted(term, kind)
        return self._of_whole_operands(term)

    def _truncated(self, real: Term, bounds: Range) -> Expr:
        word = word_for([bounds])
        if not word.is_enough:
            return self._python.call(python.wrap_to_int, self.value(build.convert(real, "f64")))
        op = Operator.FTOSI if word.is_signed else Operator.FTOUI
        expr = Operation(op, (self.value(real),), word.type)
        return expr if real.range.nan else plain(expr)

    def _wrapped(self, value: Term, kind: Type, bits: int, is_signed: bool) -> Expr:
        if bits >= kind.bits:
            return self.value(value, kind)
        if bits // 8 in INTEGER_OF_SIZE:
            return resize(self.value(value, INTEGER_OF_SIZE[bits // 8]), kind, signed=is_signed)
        low, sign = operation(Operator.AND, self.value(value, kind), (1 << bits) - 1), 1 << bits - 1
        return (
            operation(Operator.SUB, operation(Operator.XOR, low, sign), sign) if is_signed else low
        )

    def _shifted(self, term: Term, kind: Type) -> Expr:
        value, count = term.args
        if term.op == "shl":
            op, kind = Operator.SHL, kind if count.range.within(*INT32[:2]) else I64
        else:
            word = word_for(each.range for each in whole_operands(term))
            op, kind = Operator.ASHR if word.is_signed else Operator.LSHR, word.type
        expr = operation(op, self.value(value, kind), self.value(count, kind))
        fits = term.op == "shr" or word_for([term.range]).type.bits <= kind.bits
        is_plain = count.range.within(0, kind.bits - 1) and fits and term.range.within(*INT64[:2])
        return plain(expr) if is_plain else expr

    def _of_whole_operands(self, term: Term) -> Expr:
        """`abs`, `min`, `max`, `//` or `%`."""
        word = word_for([arg.range for arg in term.args])
        kind = word.type if term.range.within(*INT32[:2]) else I64
        operands = [self.value(arg, kind) for arg in term.args]
        if term.op == "abs" and not word.is_signed:
            return operands[0]
        if term.op in ("min", "max") and not word.is_signed:
            keeps_first = operation(Operator.ULT if term.op == "min" else Operator.UGT, *operands)
            return operation(Operator.SELECT, keeps_first, *operands)
        are_positive = term.args[0].range.low >= 0 and term.args[-1].range.low > 0
        if term.op in ("floordiv", "mod") and (are_positive or not word.is_signed):
            signed, unsigned = (
                (Operator.SDIV, Operator.UDIV)
                if term.op == "floordiv"
                else (Operator.SREM, Operator.UREM)
            )
            expr = operation(signed if word.is_signed else unsigned, *operands)
            return plain(expr) if are_positive else expr
        return self._python.call(_OF_PYTHON[term.op], *operands)


def _pole(term: Term) -> Term | None:
    """Where a function of `math` has a finite argument and an infinite limit."""
    function = term.detail if term.op == "call" else None
    if function in (math.log, math.log2, math.log10, math.log1p):
        return build.compare_with("eq", term.args[0], -1 if function is math.log1p else 0)
    if function is math.atanh:
        return build.compare_with("eq", build.apply("abs", term.args[0]), 1)
    if function is not math.pow:
        return None
    base, power = term.args
    is_negative = build.all_of(build.compare_with("lt", power, 0), build.is_finite(power))
    return build.all_of(build.compare_with("eq", base, 0), is_negative)


def _is_fixed(term: Term) -> bool:
    named = (term.args[0] if term.op == "convert" else term).detail
    return term.is_constant or (isinstance(named, Local) and named.values is not None)
