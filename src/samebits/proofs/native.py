"""Running a condition on every input, as native code compiled from its terms."""

import ctypes
import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce

from llvmlite import binding, ir

from samebits.codegen.llvm import Library, Source
from samebits.ports.symbolic.library import C_LIBRARY_FUNCTIONS
from samebits.support.cores import thread_count
from samebits.support.terminal import progress
from samebits.symbolic.circuits import Circuit, Wire
from samebits.symbolic.paths import Row
from samebits.symbolic.semantics import float_word, word_float, wrapped
from samebits.symbolic.terms import FLOAT_BITS, Term, Unmodelled, signed_width

_BLOCK = 1 << 22
"""Inputs for one call: a few milliseconds, so that progress shows and Ctrl-C is heard."""
_INDEX, _WORD, _BIT = ir.IntType(64), ir.IntType(32), ir.IntType(1)
_FLOATS = {"f32": ir.FloatType(), "f64": ir.DoubleType()}
_INSTRUCTIONS = {
    "add": ir.IRBuilder.add,
    "sub": ir.IRBuilder.sub,
    "mul": ir.IRBuilder.mul,
    "and": ir.IRBuilder.and_,
    "or": ir.IRBuilder.or_,
    "xor": ir.IRBuilder.xor,
    "shl": ir.IRBuilder.shl,
    "shr": ir.IRBuilder.ashr,
    "quot": ir.IRBuilder.sdiv,
    "rem": ir.IRBuilder.srem,
}
_FLOAT_INSTRUCTIONS = {
    "add": ir.IRBuilder.fadd,
    "mul": ir.IRBuilder.fmul,
    "div": ir.IRBuilder.fdiv,
    "neg": ir.IRBuilder.fneg,
}
_RELATIONS = {"eq": "==", "lt": "<", "le": "<="}
_INTRINSICS = {"abs": "fabs", "rint": "roundeven"}
LIBRARY = {vars(math)[name] for name in C_LIBRARY_FUNCTIONS}
_HAVE_POLES = (math.log, math.log2, math.log10, math.log1p, math.pow)


@dataclass(frozen=True)
class Axis:
    """The values of one input, numbered in rising order. Floats go by their ordered words."""

    variable: Term
    first: int
    size: int

    def value(self, position: int) -> float:
        rank = self.first + position
        return rank if self.variable.sort == "int" else word_float(_flipped(rank), "f32")


def _flipped(word: int) -> int:
    return word ^ 0x7FFF_FFFF if word < 0 else word


def axis_of(variable: Term) -> Axis:
    low, high, may_be_nan = variable.range
    if variable.sort == "f64":
        return Axis(variable, 0, 1 << 64)
    if variable.sort == "f32":
        ends = (float_word(end, "f32") for end in (low or -0.0, high or 0.0))
        low, high = (_flipped(wrapped(word, 32, signed=True)) for word in ends)
    return (
        Axis(variable, -(1 << 31), 1 << 32) if may_be_nan else Axis(variable, low, high - low + 1)
    )


def row_at(axes: Sequence[Axis], index: int) -> Row:
    row = {}
    for axis in axes:
        index, position = divmod(index, axis.size)
        row[axis.variable.detail] = axis.value(position)
    return row


class _Code(Circuit):
    def __init__(self, builder: ir.IRBuilder) -> None:
        super().__init__()
        self.inputs: dict[Term, Wire] = {}
        self._builder = builder

    def word(self, value: int, width: int) -> Wire:
        return ir.IntType(width)(wrapped(value, width, signed=True))

    def width(self, wire: Wire) -> int:
        return int(wire.type.width)

    def fit(self, wire: Wire, width: int, *, signed: bool = True) -> Wire:
        extend = self._builder.sext if signed else self._builder.zext
        return (self._builder.trunc if width < wire.type.width else extend)(wire, ir.IntType(width))

    def _natural(self, a: Wire, b: Wire) -> list[Wire]:
        """Processors have no 37-bit registers, and odd widths keep a loop from being vectorised."""
        width = max(32, 1 << (a.type.width - 1).bit_length())
        return [self.fit(wire, width) for wire in (a, b)]

    def operate(self, op: str, a: Wire, b: Wire) -> Wire:
        result = _INSTRUCTIONS[op](self._builder, *self._natural(a, b))
        return self.fit(result, a.type.width)

    def test(self, op: str, a: Wire, b: Wire) -> Wire:
        return self._builder.icmp_signed(_RELATIONS[op], *self._natural(a, b))

    def select(self, condition: Wire, a: Wire, b: Wire) -> Wire:
        return self._builder.select(condition, a, b)

    def float_word(self, wire: Wire) -> Wire:
        return self._builder.bitcast(wire, _WORD if wire.type == _FLOATS["f32"] else _INDEX)

    def other(self, term: Term, args: Sequence[Wire]) -> Wire:
        builder, kind = self._builder, _FLOATS.get(term.sort, _BIT)
        match term.op:
            case "const":
                return kind(term.detail)
            case "var":
                return self.inputs[term]
            case "not":
                return builder.not_(args[0])
            case "all" | "any":
                return reduce(builder.and_ if term.op == "all" else builder.or_, args)
            case "eq" | "lt" | "le":
                return builder.fcmp_ordered(_RELATIONS[term.op], *args)
            case "same":
                nans = [builder.fcmp_unordered("!=", arg, arg) for arg in args]
                return builder.or_(
                    self.test("eq", *map(self.float_word, args)), builder.and_(*nans)
                )
            case "min" | "max":
                beyond = builder.fcmp_ordered("<" if term.op == "min" else ">", args[1], args[0])
                return self.select(beyond, args[1], args[0])
            case "add" | "mul" | "div" | "neg":
                return _FLOAT_INSTRUCTIONS[term.op](builder, *args)
            case "bits":
                word = self.float_word(args[0])
                return self.fit(word, word.type.width + 1, signed=False)
            case "from_bits":
                return builder.bitcast(self.fit(args[0], FLOAT_BITS[term.sort]), kind)
            case "convert" if term.args[0].sort == "int":
                return builder.sitofp(self._natural(args[0], args[0])[0], kind)
            case "convert":
                return (builder.fpext if term.sort == "f64" else builder.fptrunc)(args[0], kind)
            case "opaque":
                raise Unmodelled(f"{term.function_name} cannot be run natively")
            case "call":
                return self._library(term.detail, args)
        return self._call(f"llvm.{_INTRINSICS.get(term.op, term.op)}.{term.sort}", args)

    def _call(self, name: str, args: Sequence[Wire]) -> Wire:
        module, kind = self._builder.module, args[0].type
        signature = ir.FunctionType(kind, [kind] * len(args))
        return self._builder.call(
            module.globals.get(name) or ir.Function(module, signature, name), args
        )

    def is_opaque(self, term: Term) -> bool:
        return term.op == "opaque"

    def _library(self, function: Callable[..., float], args: Sequence[Wire]) -> Wire:
        """The very function that Python's `math` calls, under a name that LLVM will not rewrite."""
        name, builder = function.__name__, self._builder
        address = binding.address_of_symbol(name) if function in LIBRARY else None
        if not address or (function is math.log and len(args) > 1):
            raise Unmodelled(f"{name} cannot be run natively")
        binding.add_symbol(f"samebits.{name}", address)
        result = self._call(f"samebits.{name}", args)
        # Python raises at a pole, which the terms hold as a NaN, and at an overflow of either sign.
        infinity = result.type(math.inf)
        is_infinite, *given = (
            builder.fcmp_ordered("==", self._call("llvm.fabs.f64", [each]), infinity)
            for each in (result, *args)
        )
        raises = builder.and_(is_infinite, builder.not_(reduce(builder.or_, given)))
        at_pole = _BIT(function in _HAVE_POLES)
        if function is math.pow:
            at_pole = builder.fcmp_ordered("==", args[0], result.type(0))
        return self.select(raises, self.select(at_pole, result.type(math.nan), infinity), result)


def _counting_loop(condition: Term, axes: Sequence[Axis]) -> ir.Module:
    """A module whose `count(start, stop)` says on how many of those inputs the condition holds."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(_WORD, [_WORD, _WORD]), "count")
    entry, loop, done = (function.append_basic_block() for _ in range(3))
    ir.IRBuilder(entry).branch(loop)
    builder = ir.IRBuilder(loop)
    index, total = builder.phi(_WORD), builder.phi(_WORD)
    code, rest = _Code(builder), index
    for axis in axes:
        position = rest
        if axis.size < 1 << 32:
            position, rest = (
                builder.urem(rest, _WORD(axis.size)),
                builder.udiv(rest, _WORD(axis.size)),
            )
        else:
            rest = _WORD(0)
        rank = builder.add(builder.zext(position, _INDEX), _INDEX(axis.first))
        if axis.variable.sort == "int":
            code.inputs[axis.variable] = code.fit(rank, signed_width(axis.variable.range))
        else:
            rank = builder.trunc(rank, _WORD)
            word = builder.xor(rank, builder.lshr(builder.ashr(rank, _WORD(31)), _WORD(1)))
            code.inputs[axis.variable] = builder.bitcast(word, _FLOATS["f32"])
    counted = builder.add(total, builder.zext(code.build(condition)[0], _WORD))
    following = builder.add(index, _WORD(1))
    for phi, first, later in ((index, function.args[0], following), (total, _WORD(0), counted)):
        phi.add_incoming(first, entry)
        phi.add_incoming(later, loop)
    builder.cbranch(builder.icmp_unsigned("!=", following, function.args[1]), loop, done)
    ir.IRBuilder(done).ret(counted)
    return module


def search(condition: Term, axes: Sequence[Axis]) -> Row | None:
    """The first input on which a normalised condition holds. The axes span 32 bits at most."""
    library = Library(None, lambda: Source(str(_counting_loop(condition, axes)), vectorize=True))
    signature = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint32, ctypes.c_uint32)
    count = signature(library.address("count"))
    total = math.prod(axis.size for axis in axes)
    blocks = [range(start, min(start + _BLOCK, total)) for start in range(0, total, _BLOCK)]
    pool = ThreadPoolExecutor(thread_count())
    try:
        with progress("Running every input", total) as advance:
            for block, hits in zip(
                blocks, pool.map(lambda b: count(b.start, b.stop), blocks), strict=True
            ):
                if hits:
                    first = bisect_left(block, 1, key=lambda end: count(block.start, end + 1))
                    return row_at(axes, block[first])
                advance(len(block))
    finally:
        pool.shutdown(cancel_futures=True)
    return None
