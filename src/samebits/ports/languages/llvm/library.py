"""The functions that have no body in the compiled files: LLVM's intrinsics, and C's library.

One that IEEE 754 or the language fixes exactly, such as `sqrtf`, becomes operators. One whose last
bits depend on the library, such as `sinf`, becomes an `Intrinsic` under its C name, and its model
calls this machine's library, as the real build does.
"""

import ctypes
import math
import os
import re
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cache, partial

from samebits.bits import WordType, from_word, libm, to_word
from samebits.bits.softfloat import DEFAULT_MODE, Rounding
from samebits.ir import build
from samebits.ir.expressions import Const, Expr, Intrinsic, Operation
from samebits.ir.operators import Operator as Op
from samebits.ir.semantics import Evaluator, evaluator
from samebits.ir.statements import FaultKind
from samebits.ir.types import F32, F64, I32, INTEGER_OF_SIZE, Type
from samebits.ports.languages.llvm.arithmetic import float_constant, overflows, to_integer, wide
from samebits.ports.languages.llvm.emitter import Emitter, Words
from samebits.ports.languages.llvm.units import Definition
from samebits.symbolic.terms import Unmodelled

_ONE_OPERAND = (
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc", "tgamma",
)  # fmt: skip
_TWO_OPERANDS = ("atan2", "pow", "hypot", "fmod", "remainder", "fdim", "nextafter")
_SCALINGS = ("ldexp", "scalbn")
_EXACT = {"sqrt": (Op.FSQRT, 1), "fabs": (Op.FABS, 1), "fma": (Op.FMA, 3)}
_ROUNDINGS = {"floor": Rounding.DOWN, "ceil": Rounding.UP, "trunc": Rounding.ZERO}
_ROUNDINGS |= {"round": Rounding.AWAY} | dict.fromkeys(
    ("rint", "nearbyint", "roundeven"), Rounding.NEAREST
)
_TO_INTEGER = {"lrint": "rint", "llrint": "rint", "lround": "round", "llround": "round"}
_EXTREMES = {"fmin": Op.FLT, "minnum": Op.FLT, "minimumnum": Op.FLT}
_EXTREMES |= {"fmax": Op.FGT, "maxnum": Op.FGT, "maximumnum": Op.FGT}
_INTEGER_EXTREMES = {"smin": Op.SLT, "smax": Op.SGT, "umin": Op.ULT, "umax": Op.UGT}
_CHECKED = re.compile(r"([su])(add|sub|mul)\.(with\.overflow|sat)")
_TYPE_SUFFIXES = re.compile(r"(\.[ifpv]\d\w*)+$")
_C_TYPES: dict[Type, type[ctypes.c_float | ctypes.c_double | ctypes.c_int32]] = {
    F32: ctypes.c_float,
    F64: ctypes.c_double,
    I32: ctypes.c_int32,
}
_C_NAMES = {"minnum": "fmin", "maxnum": "fmax", "minimumnum": "fmin", "maximumnum": "fmax"}
_BUILT_IN = {"abs", "labs", "llabs"} | {
    name + suffix
    for name in (*_EXACT, *_ROUNDINGS, "fmin", "fmax", "copysign")
    for suffix in ("", "f")
}
NO_SIGNALLING_NAN = "no signalling NaN reaches a minimum or a maximum, on which libraries differ"


def is_built_in(function: Definition) -> bool:
    """Whether it defines a function of C's library that a compiler may expand without a call."""
    return function.symbol in _BUILT_IN and {each.type for each in function.formals} == {
        function.result
    }


class Library:
    def __init__(self, out: Emitter, defined: Container[str], *, is_optimised: bool) -> None:
        """`defined` has the functions that do have a body."""
        self._out, self._defined, self._is_optimised = out, defined, is_optimised
        self.models: dict[str, Evaluator] = {}
        self.assumptions: set[str] = set()

    def call(self, symbol: str, operands: Sequence[Expr], results: Sequence[Type]) -> Words:
        """Raises `Unmodelled` for a function that is not known, or not with these types."""
        is_intrinsic = symbol.startswith("llvm.")
        name = _TYPE_SUFFIXES.sub("", symbol.removeprefix("llvm."))
        words: Words | None = None
        c_name = _C_NAMES.get(name, name) + ("f" if results and results[0] is F32 else "")
        if is_intrinsic and c_name in self._defined:
            raise Unmodelled(f"the compiler may or may not call the port's own {c_name} here")
        if ".i128" in symbol:
            words = self._checked_wide(name, operands)
        elif is_intrinsic and name == "modf":
            words = self.split(operands[0])
        elif operands and operands[0].type.is_float and len(results) == 1:
            suffix = "" if is_intrinsic else {F32: "f", F64: ""}.get(operands[0].type, "l")
            if name.endswith(suffix):
                word = self._of_floats(name.removesuffix(suffix), operands, results[0])
                words = (word,) if word else None
        elif operands and (is_intrinsic or name in ("abs", "labs", "llabs")):
            words = self._of_integers(name, operands, results)
        if words is None or [each.type for each in words] != list(results):
            raise Unmodelled(f"{symbol} is not modelled, and no source file that was given has it")
        return words

    def _of_floats(self, name: str, operands: Sequence[Expr], result: Type) -> Expr | None:
        out, x, kinds = self._out, operands[0], [each.type for each in operands]
        count = len(kinds) if set(kinds) == {x.type} else None
        if name in _EXACT and count == _EXACT[name][1]:
            return out.apply(_EXACT[name][0], *operands)
        if name in _ROUNDINGS and count == 1:
            mode = replace(out.mode(x.type), rounding=_ROUNDINGS[name])
            return Operation(Op.FROUND, (x,), x.type, mode, out.at)
        if name in _TO_INTEGER and (whole := self._of_floats(_TO_INTEGER[name], operands, x.type)):
            return to_integer(out, out.named(whole), result, signed=True)
        if name in ("fptosi.sat", "fptoui.sat"):
            return out.convert(Op.FTOSI if name == "fptosi.sat" else Op.FTOUI, x, result)
        if name in _EXTREMES and count == 2:
            return self._extreme(_EXTREMES[name], *operands)
        if x.type not in (F32, F64):
            return None
        if name == "copysign" and count == 2:
            sign = out.apply(Op.AND, _bits(operands[1]), x.type.sign_bit)
            size = out.apply(Op.AND, _bits(x), x.type.sign_bit - 1)
            return build.bitcast(out.apply(Op.OR, size, sign), x.type, out.at)
        if name == "powi" and isinstance(operands[1], Const):
            return self._power(x, operands[1].signed)
        if name == "powi" and kinds[1] is I32:
            self.models[own := f"powi.{x.type.label}"] = partial(_whole_power, x.type)
            return Intrinsic(own, tuple(operands), x.type, out.at)
        if name == "is.fpclass" and isinstance(operands[1], Const):
            return self._is_of_class(x, operands[1].word)
        is_known = name in {1: _ONE_OPERAND, 2: _TWO_OPERANDS}.get(count or 0, ())
        if is_known or (name in _SCALINGS and kinds[1:] == [I32]):
            c_name = f"{name}f" if x.type is F32 else name
            self.models[c_name] = c_function(c_name, tuple(kinds))
            called = Intrinsic(c_name, tuple(operands), x.type, out.at)
            reason = f"the compiler may work this {c_name} out itself, to other bits"
            out.fault_if(self._may_be_replaced(name, called), FaultKind.UNTRANSLATED, reason)
            return called
        return None

    def _may_be_replaced(self, name: str, call: Intrinsic) -> Expr:
        """Where the real build may not call the library, and then gets another result.

        gcc rounds a function of constants correctly, and turns `pow(x, -1)` into a division even
        without optimising. Optimisers also know `pow(x, 2)`, `pow(x, 0.5)` and `pow(2, x)`.
        """
        kind: WordType = "f32" if call.type is F32 else "f64"
        words = [each.word for each in call.operands if isinstance(each, Const)]
        if len(words) == len(call.operands) and name in libm.FUNCTIONS:
            function = libm.math_function(name, libm.CORRECTLY_ROUNDED)
            exact = function(*(from_word(word, kind) for word in words))
            # A binary64 that is halfway between two binary32s does not say which is right.
            ends = (math.nextafter(exact, -math.inf), math.nextafter(exact, math.inf))
            folded = {
                to_word(each, kind) for each in (ends if kind == "f32" and exact else [exact])
            }
            return build.FALSE if folded == {self.models[call.name](*words)} else build.TRUE
        if name != "pow":
            return build.FALSE
        base, exponent = (
            from_word(each.word, kind) if isinstance(each, Const) else None
            for each in call.operands
        )
        is_known = exponent in (2, 0.5) or (base is not None and math.frexp(base)[0] == 0.5)
        return build.TRUE if exponent == -1 or (is_known and self._is_optimised) else build.FALSE

    def split(self, x: Expr) -> tuple[Expr, Expr]:
        """`modf`: the fraction and the whole part, each with the number's sign."""
        out, kinds = self._out, [x.type]
        whole = out.named(self.call("llvm.trunc", [x], kinds)[0])
        is_whole, zero = out.apply(Op.FEQ, x, whole), Const(0, x.type)
        rest = out.named(out.apply(Op.SELECT, is_whole, zero, out.apply(Op.FSUB, x, whole)))
        return out.named(self.call("llvm.copysign", [rest, x], kinds)[0]), whole

    def _extreme(self, beats: Op, a: Expr, b: Expr) -> Expr:
        """A NaN loses. Between 0 and -0 the library, or the optimiser, may choose either."""
        out, apply = self._out, build.apply
        if a.type not in (F32, F64):
            raise Unmodelled("a minimum or maximum of long doubles is not modelled")
        self.assumptions.add(NO_SIGNALLING_NAN)
        is_open = apply(Op.AND, apply(Op.FEQ, a, b), apply(Op.NE, _bits(a), _bits(b)))
        reason = "the minimum or maximum of 0 and -0 depends on the compiler"
        out.fault_if(is_open, FaultKind.UNTRANSLATED, reason)
        takes_b = out.apply(Op.OR, out.apply(beats, b, a), out.apply(Op.FUNORDERED, a, a))
        return out.apply(Op.SELECT, takes_b, b, a)

    def _power(self, base: Expr, exponent: int) -> Expr:
        """Rust's `powi`: squaring and multiplying from the lowest bit up, then a reciprocal."""
        out, one = self._out, float_constant(1, base.type)
        product: Expr | None = None
        for bit in range(abs(exponent).bit_length()):
            base = out.named(out.apply(Op.FMUL, base, base)) if bit else base
            if abs(exponent) >> bit & 1:
                product = out.named(out.apply(Op.FMUL, product, base)) if product else base
        return out.apply(Op.FDIV, one, product or one) if exponent < 0 else product or one

    def _is_of_class(self, x: Expr, classes: int) -> Expr:
        """`isnan` and its kin. Each of the ten classes is a range of words."""
        out, form, word = self._out, x.type.form, _bits(x)
        positive = [(0, 0), (1, form.leading_bit - 1), (form.leading_bit, form.infinity - 1)]
        positive.append((form.infinity, form.infinity))
        negative = [(low | form.sign_bit, high | form.sign_bit) for low, high in positive[::-1]]
        nans, numbers = classes & 3, classes >> 2
        if nans in (1, 2):
            raise Unmodelled("telling a signalling NaN from a quiet one is not modelled")
        holds: Expr = build.FALSE
        for bit, (low, high) in enumerate(negative + positive):
            if numbers >> bit & 1:
                inside = out.apply(Op.ULE, out.apply(Op.SUB, word, low), high - low)
                holds = out.apply(Op.OR, holds, inside)
        return out.apply(
            Op.SELECT, out.apply(Op.FUNORDERED, x, x), build.TRUE if nans else build.FALSE, holds
        )

    def _of_integers(
        self, name: str, operands: Sequence[Expr], results: Sequence[Type]
    ) -> Words | None:
        out, apply, a, b = self._out, self._out.apply, operands[0], operands[:2][-1]
        bits = a.type.bits
        if name == "is.constant":
            return (build.FALSE,)  # Its caller must give the same result for either answer.
        if name == "expect":
            return (a,)
        if not a.type.is_integer:
            return None
        if checked := _CHECKED.fullmatch(name):
            op, signed = Op(checked[2]), checked[1] == "s"
            result, failed = apply(op, a, b), overflows(op, a, b, signed=signed)
            if checked[3] != "sat":
                return result, failed
            limit: Expr = Const(a.type.mask if op is Op.ADD else 0, a.type)
            if signed:
                limit = apply(Op.XOR, apply(Op.ASHR, a, bits - 1), a.type.sign_bit - 1)
            return (apply(Op.SELECT, failed, limit, result),)
        if name in _INTEGER_EXTREMES:
            return (apply(Op.SELECT, apply(_INTEGER_EXTREMES[name], a, b), a, b),)
        if name in ("ctlz", "cttz") and b == build.TRUE:
            out.undefined_if(apply(Op.EQ, a, 0), "counting the zeros at one end of 0")
        match name:
            case "abs" | "labs" | "llabs":
                if b != build.FALSE:
                    out.undefined_if(apply(Op.EQ, a, a.type.sign_bit), "a signed integer overflow")
                return (apply(Op.SELECT, apply(Op.SLT, a, 0), apply(Op.NEG, a), a),)
            case "ctpop":
                return (apply(Op.POPCOUNT, a),)
            case "ctlz":
                return (apply(Op.CLZ, a),)
            case "cttz":
                return (apply(Op.POPCOUNT, apply(Op.AND, apply(Op.NOT, a), apply(Op.SUB, a, 1))),)
            case "fshl" | "fshr":
                count = apply(Op.AND, operands[2], bits - 1)
                rest = apply(Op.SUB, bits, count)
                left, right = (count, rest) if name == "fshl" else (rest, count)
                return (apply(Op.OR, apply(Op.SHL, a, left), apply(Op.LSHR, b, right)),)
            case "bswap" | "bitreverse":
                return (self._reversed(a, 8 if name == "bswap" else 1),)
            case "scmp" | "ucmp":
                above, below = (apply(Op(name[0] + test), a, b) for test in ("gt", "lt"))
                return (
                    apply(Op.SUB, out.resize(above, results[0]), out.resize(below, results[0])),
                )
        return None

    def _checked_wide(self, name: str, halves: Sequence[Expr]) -> Words | None:
        """Rust's `a as i128 * b as i128` and its kin, which cannot overflow."""
        out, checked = self._out, _CHECKED.fullmatch(name)
        if not checked or checked[3] == "sat" or checked.group(1, 2) == ("u", "sub"):
            return None
        a, b = tuple(halves[:2]), tuple(halves[2:])
        for low, high in (a, b):
            extension = out.apply(Op.ASHR, low, 63) if checked[1] == "s" else 0
            reason = "checked arithmetic on more than 64 bits is not modelled"
            out.fault_if(out.apply(Op.NE, high, extension), FaultKind.UNTRANSLATED, reason)
        return *wide(out, Op(checked[2]), a, b), build.FALSE

    def _reversed(self, word: Expr, width: int) -> Expr:
        apply = self._out.apply
        result: Expr = Const(0, word.type)
        for start in range(0, word.type.bits, width):
            piece = apply(Op.AND, apply(Op.LSHR, word, start), (1 << width) - 1)
            result = self._out.named(apply(Op.OR, apply(Op.SHL, result, width), piece))
        return result


def _whole_power(kind: Type, base: int, exponent: int) -> int:
    """`Library._power`, on words."""
    multiply, divide = (evaluator(op, kind, kind, DEFAULT_MODE) for op in (Op.FMUL, Op.FDIV))
    count, product = I32.signed(exponent), (one := kind.form.bias << kind.form.stored_bits)
    for bit in range(abs(count).bit_length()):
        product = multiply(product, base) if abs(count) >> bit & 1 else product
        base = multiply(base, base)
    return divide(one, product) if count < 0 else product


def _bits(value: Expr) -> Expr:
    return build.bitcast(value, INTEGER_OF_SIZE[value.type.size])


@cache
def c_function(name: str, kinds: tuple[Type, ...]) -> Evaluator:
    """A function of this machine's C library, on words. It returns its first operand's type."""
    library = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
    c_types, result = [_C_TYPES[kind] for kind in kinds], _C_TYPES[kinds[0]]
    try:
        function = ctypes.CFUNCTYPE(result, *c_types)((name, library))
    except AttributeError:
        raise Unmodelled(f"this machine's C library has no {name} to call") from None

    def evaluate(*words: int) -> int:
        values = (
            c_type.from_buffer_copy(word.to_bytes(ctypes.sizeof(c_type), "little"))
            for c_type, word in zip(c_types, words, strict=True)
        )
        return int.from_bytes(bytes(result(function(*values))), "little")

    return evaluate
