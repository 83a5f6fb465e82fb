"""What translated code calls: the IR's operators on traced values, and the program's memory."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial

from samebits.bits.softfloat import DEFAULT_MODE
from samebits.ir.expressions import Intrinsic, Operation, Space
from samebits.ir.interpreter import Stopped
from samebits.ir.operators import Operator as Op
from samebits.ir.programs import RowProgram
from samebits.ir.semantics import Evaluator, evaluator
from samebits.ir.statements import Block, FaultKind
from samebits.ir.types import F32, F64, Type
from samebits.repair.languages.trace.memory import TracedMemory
from samebits.repair.languages.trace.values import (
    Float,
    Lane,
    Packed,
    Traced,
    Value,
    as_float,
    call,
    float_word,
    holds,
    plain,
    primitive,
    single,
    word_float,
)
from samebits.repair.tape.codes import Primitive

Function = Callable[..., Value]

TEMPLATES = {
    Op.ADD: "{0} + {1} & {mask}",
    Op.SUB: "{0} - {1} & {mask}",
    Op.MUL: "{0} * {1} & {mask}",
    Op.AND: "{0} & {1}",
    Op.OR: "{0} | {1}",
    Op.XOR: "{0} ^ {1}",
    Op.NOT: "{0} ^ {mask}",
    Op.SHL: "{0} << min({1}, 64) & {mask}",
    Op.LSHR: "{0} >> min({1}, 64)",
    Op.EQ: "{0} == {1}",
    Op.NE: "{0} != {1}",
    Op.ULT: "{0} < {1}",
    Op.ULE: "{0} <= {1}",
    Op.UGT: "{0} > {1}",
    Op.UGE: "{0} >= {1}",
    Op.SLT: "{0} ^ {sign} < {1} ^ {sign}",
    Op.SLE: "{0} ^ {sign} <= {1} ^ {sign}",
    Op.SGT: "{0} ^ {sign} > {1} ^ {sign}",
    Op.SGE: "{0} ^ {sign} >= {1} ^ {sign}",
    Op.ZEXT: "{0}",
    Op.SEXT: "({0} ^ {sign}) - {sign} & {mask}",
    Op.TRUNC: "{0} & {mask}",
    Op.SELECT: "{1} if {0} else {2}",
}
"""The commonest operators on integers, as Python. `ir.semantics` does the others."""
_PRIMITIVES = {
    Op.FADD: Primitive.ADD,
    Op.FSUB: Primitive.SUBTRACT,
    Op.FMUL: Primitive.MULTIPLY,
    Op.FDIV: Primitive.DIVIDE,
    Op.FSQRT: Primitive.SQRT,
    Op.FNEG: Primitive.NEGATE,
    Op.FABS: Primitive.ABS,
}
_RELATIONS: dict[Op, Callable[[Float, Float], bool]] = {
    Op.FLT: partial(holds, Primitive.LESS),
    Op.FLE: partial(holds, Primitive.LESS_OR_EQUAL),
    Op.FGT: lambda a, b: holds(Primitive.LESS, b, a),
    Op.FGE: lambda a, b: holds(Primitive.LESS_OR_EQUAL, b, a),
    Op.FEQ: partial(holds, Primitive.EQUAL),
    Op.FNE: lambda a, b: not holds(Primitive.EQUAL, a, b),
    Op.FLG: lambda a, b: holds(Primitive.LESS, a, b) or holds(Primitive.LESS, b, a),
    Op.FUNORDERED: lambda a, b: not (holds(Primitive.EQUAL, a, a) and holds(Primitive.EQUAL, b, b)),
}
_REMEMBERED_CALLS = 65_536
"""A model may ask another process. The working rows ask for the same few arguments again."""


class Operations:
    """The names that translated functions share."""

    def __init__(self, program: RowProgram, constants: Mapping[float, Float]) -> None:
        """`constants` gives the recorded value that stands for each loose constant."""
        self._program, self._constants = program, constants
        self.namespace: dict[str, object] = {}
        self.memories: dict[Space, TracedMemory] = {}
        self.coverage: dict[Block, int] | None = None
        """While it is set, it counts the statements that each block has run."""

    def name(self, thing: object) -> str:
        name = f"n{len(self.namespace)}"
        self.namespace[name] = thing
        return name

    def constant(self, value: float) -> str:
        return self.name(self._constants.get(value, value))

    def memory(self, space: Space) -> TracedMemory:
        if space not in self.memories:
            image = self._program.memory.get(space, b"")
            self.memories[space] = TracedMemory(space, image, self._constants)
        return self.memories[space]

    def on_entering(self, block: Block, size: int) -> list[str]:
        if self.coverage is None:
            return []
        return [f"{self.name(self.coverage)}[{self.name(block)}] += {size + 1}"]

    def function_for(self, expr: Operation | Intrinsic) -> Function:
        types = tuple(each.type for each in expr.operands)
        if isinstance(expr, Intrinsic):
            if expr.name in ("fmod", "fmodf"):
                return partial(primitive, Primitive.REMAINDER_TOWARD_ZERO)
            model = self._program.models.get(expr.name) or partial(_no_model, expr.name)
            return on_values(model, types, expr.type)
        if expr.op in (Op.FTOSI, Op.FTOUI, Op.FTOSI_OR_MIN) and types[0] in (F32, F64):
            return partial(_to_integer, expr.op, expr.type)
        if expr.mode == DEFAULT_MODE and (function := _native(expr.op, types[0], expr.type)):
            return function
        return on_values(evaluator(expr.op, types[0], expr.type, expr.mode), types, expr.type)


def _no_model(name: str, *words: int) -> int:
    raise Stopped(FaultKind.UNTRANSLATED, f"there is no model of {name}")


def _native(op: Op, source: Type, result: Type) -> Function | None:
    def narrowed(function: Callable[..., Float]) -> Function:
        return function if result is F64 else lambda *operands: single(function(*operands))

    if source in (F32, F64) and op in _RELATIONS:
        return _RELATIONS[op]
    if source in (F32, F64) and op is Op.BITCAST:
        return lambda number: Packed([Lane(0, source.size, number)])
    if result not in (F32, F64) or source is Type.F80:
        return None
    if op in _PRIMITIVES:
        exact = partial(primitive, _PRIMITIVES[op])
        return exact if op in (Op.FNEG, Op.FABS) else narrowed(exact)
    if op is Op.BITCAST:
        return lambda word: as_float(word, result.size)
    if op in (Op.SITOF, Op.UITOF) and source.bits <= 32:
        return narrowed(lambda word: float(source.signed(word) if op is Op.SITOF else word))
    return narrowed(lambda number: number) if op is Op.FCONVERT else None


def _to_integer(op: Op, result: Type, number: Float) -> int:
    """Only the whole part is guarded, so that the last bits may still change."""
    if isinstance(number, Traced) and abs(number.value) < 2.0**52:
        is_negative = holds(Primitive.LESS, number, 0.0)
        size = primitive(Primitive.NEGATE, number) if is_negative else number
        whole = plain(primitive(Primitive.FLOOR_DIVIDE, size, 1.0))
        number = -whole if is_negative else whole
    value = plain(number)
    if 0 <= value < result.sign_bit or (op is not Op.FTOUI and -result.sign_bit <= value < 0):
        return int(value) & result.mask
    return evaluator(op, F64, result)(float_word(value, 8))


@cache
def on_floats(model: Evaluator, types: tuple[Type, ...], result: Type) -> Callable[..., float]:
    """A function of words as a function of numbers."""

    @lru_cache(_REMEMBERED_CALLS)
    def answer(*words: int) -> float:
        word = model(*words)
        return word_float(word, result.size) if result in (F32, F64) else word

    def function(*numbers: float) -> float:
        pairs = zip(numbers, types, strict=True)
        return answer(
            *(
                float_word(each, kind.size) if kind in (F32, F64) else int(each)
                for each, kind in pairs
            )
        )

    return function


def on_values(model: Evaluator, types: tuple[Type, ...], result: Type) -> Function:
    if not any(each in (F32, F64) for each in (*types, result)):
        return lambda *words: model(*map(int, words))
    function = on_floats(model, types, result)
    if all(each in (F32, F64) for each in (*types, result)):
        return lambda *operands: call(function, operands)
    return lambda *operands: function(*map(plain, operands))
